/* A block's products in float32. */
#include "kernels/cpu/attention/block.h"
#include "kernels/cpu/block.h"

/* The keys and values are copied side by side, since the rows of a head are often a large power of
 * two apart, and would then share a few sets of the cache. */
typedef struct {
  float *keys, *values;
  ptrdiff_t *key_rows, *value_rows, *neighbours;
} Own;

static size_t
lay_out (const ClikaAttention *attention, char *memory)
{
  ptrdiff_t longest = clika_max (attention->depth, attention->value_depth);
  Carver carver = {memory, 0};
  Own own, *place = carve (&carver, 1, sizeof own);

  own.keys = carve (&carver, attention->n_keys * attention->depth, sizeof (float));
  own.values = carve (&carver, attention->n_keys * attention->value_depth, sizeof (float));
  own.key_rows = carve (&carver, BATCH_KEYS, sizeof (ptrdiff_t));
  own.value_rows = carve (&carver, BATCH_KEYS, sizeof (ptrdiff_t));
  own.neighbours = carve (&carver, longest, sizeof (ptrdiff_t));
  if (place) {
    *place = own;
    fill_sequence (own.key_rows, BATCH_KEYS, 0, attention->depth);
    fill_sequence (own.value_rows, BATCH_KEYS, 0, attention->value_depth);
    fill_sequence (own.neighbours, longest, 0, 1);
  }
  return carver.size;
}

static void
take_head (const Block *block)
{
  const ClikaAttention *attention = block->attention;
  const Own *own = block->own;

  block_copy_floats ((ClikaBlock){own->keys, attention->depth, 1},
                     (ClikaBlock){(float *) block->head.keys, attention->keys.row_stride, 1},
                     attention->n_keys, attention->depth);
  block_copy_floats ((ClikaBlock){own->values, attention->value_depth, 1},
                     (ClikaBlock){(float *) block->head.values, attention->values.row_stride, 1},
                     attention->n_keys, attention->value_depth);
}

static bool
take_queries (const Block *block)
{
  (void) block;
  return true;
}

static void
score (const Block *block, KeyRange keys)
{
  const Own *own = block->own;
  PanelProduct product =
      describe_product (block, keys.end - keys.first, block->queries, block->scores);

  product.depth = block->attention->depth;
  product.input = own->keys + keys.first * product.depth;
  product.rows = own->key_rows;
  product.terms = own->neighbours;
  clika_panel_multiply (&product);
}

static void
mix (const Block *block, KeyRange keys, const Vec *peaks, Vec *totals)
{
  const Own *own = block->own;
  PanelProduct product =
      describe_product (block, block->attention->value_depth, block->scores, block->batch_sums);

  product.depth = keys.end - keys.first;
  product.input = own->values + keys.first * product.n_rows;
  product.rows = own->neighbours;
  product.terms = own->value_rows;
  weigh_scores (block, product.depth, peaks, totals, true);
  clika_panel_multiply (&product);
}

const Arithmetic clika_attention_in_float = {BLOCK_VECTORS, lay_out, take_head,
                                             take_queries,  score,   mix};
