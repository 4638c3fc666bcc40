/* A block of queries meets the keys a batch at a time. Everything about the block is a panel, with
 * a lane for each query: the queries themselves, the scores, and the sums of the values. So both
 * products are the convolutions' own, and the softmax needs nothing across lanes. */
#pragma once

#include "kernels/cpu/attention/head.h"
#include "kernels/cpu/convolution/panel.h"

#define BLOCK_VECTORS (VEC_REGISTERS == 32 ? 4 : 2)
/* Their scores stay in the nearest cache.  */
#define BATCH_KEYS 210

typedef struct Arithmetic Arithmetic;

/* One member's work. A panel's rows have @n_vectors each. */
typedef struct {
  const ClikaAttention *attention;
  Head head;
  ptrdiff_t first_query, n_queries;
  int n_vectors;
  ptrdiff_t batch_keys;  /* in every batch but the last */
  ptrdiff_t *panel_rows; /* the offset of each row of a panel */
  Vec *queries, *scores, *sums, *batch_sums;
  void *own; /* the arithmetic's */
} Block;

/* A way of multiplying. It may hold a head's keys and values in a form of its own. */
struct Arithmetic {
  int n_vectors; /* of its widest panel */
  /* Sets up a block's own memory, unless that is NULL, and returns its size. */
  size_t (*lay_out) (const ClikaAttention *attention, char *memory);
  void (*take_head) (const Block *block);
  /* Returns whether it is precise enough for the block's queries. */
  bool (*take_queries) (const Block *block);
  /* Fills the block's scores. */
  void (*score) (const Block *block, KeyRange keys);
  /* Turns the scores into weights, of which @peaks get 1. Gives their @totals, and fills the
   * batch's sums. */
  void (*mix) (const Block *block, KeyRange keys, const Vec *peaks, Vec *totals);
};

#define clika_attention_in_float CLIKA_PER_SET (clika_attention_in_float)
#define clika_attention_in_int16 CLIKA_PER_SET (clika_attention_in_int16)
extern const Arithmetic clika_attention_in_float, clika_attention_in_int16;

/* Hands out the parts of a piece of scratch, or with no memory, only adds up their sizes. */
typedef struct {
  char *memory;
  size_t size;
} Carver;

static inline void *
carve (Carver *carver, ptrdiff_t count, size_t element_size)
{
  size_t start = carver->size;

  carver->size += round_up (count * (ptrdiff_t) element_size, CACHE_LINE);
  return carver->memory ? carver->memory + start : NULL;
}

/* A product of @n_rows rows with @panel, into the panel @to. */
static inline PanelProduct
describe_product (const Block *block, ptrdiff_t n_rows, const Vec *panel, Vec *to)
{
  static const ClikaEpilogue plain;

  return (PanelProduct){
      .n_rows = n_rows,
      .weights = (const float *) panel,
      .channels = (ptrdiff_t) block->n_vectors * VEC_LANES,
      .to = {.output = (float *) to,
             .output_pixels = block->panel_rows,
             .output_step = VEC_LANES,
             .epilogue = &plain},
  };
}

VEC_INLINE void
weigh_scores (const Block *block, ptrdiff_t n_keys, const Vec *peaks, Vec *totals, bool is_precise)
{
  ptrdiff_t width = block->n_vectors;

  for (ptrdiff_t v = 0; v < width; v++) {
    Vec peak = peaks[v], total = vec_zero ();

    for (Vec *score = block->scores + v, *end = score + n_keys * width; score < end; score += width)
      total += *score = vec_exp2 ((*score - peak) * VEC_LOG2_E, is_precise);
    totals[v] = total;
  }
}
