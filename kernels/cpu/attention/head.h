/* What the ways of computing attention share. */
#pragma once

#include <float.h>

#include "kernels/cpu/attention.h"
#include "kernels/cpu/convolution/algorithm.h"
#include "kernels/cpu/vector-math.h"

/* Where a search for the largest score starts. Being finite, it gives hidden keys no NaN. */
#define LEAST_PEAK (-FLT_MAX)

/* The matrices of one head. */
typedef struct {
  const float *queries, *keys, *values, *mask;
  float *output;
} Head;

/* Keys @first to @end - 1. */
typedef struct {
  ptrdiff_t first, end;
} KeyRange;

static inline float *
find_matrix (const ClikaHeads *heads, ptrdiff_t item, ptrdiff_t head)
{
  return heads->data ? heads->data + item * heads->batch_stride + head * heads->head_stride : NULL;
}

/* @index counts the heads of the whole batch. */
static inline Head
find_head (const ClikaAttention *attention, ptrdiff_t index)
{
  ptrdiff_t item = index / attention->n_heads, head = index % attention->n_heads;
  ptrdiff_t key_head = head / (attention->n_heads / attention->n_key_heads);

  return (Head){
      find_matrix (&attention->queries, item, head), find_matrix (&attention->keys, item, key_head),
      find_matrix (&attention->values, item, key_head), find_matrix (&attention->mask, item, head),
      find_matrix (&attention->output, item, head)};
}

static inline KeyRange
find_seen_keys (const ClikaAttention *attention, ptrdiff_t query)
{
  ptrdiff_t position = attention->position + query, n_keys = attention->n_keys;

  return (KeyRange){attention->before < 0 ? 0 : clamp (position - attention->before, 0, n_keys),
                    attention->after < 0 ? n_keys
                                         : clamp (position + attention->after + 1, 0, n_keys)};
}

VEC_INLINE Vec
cap_scores (Vec scores, float cap)
{
  return vec_tanh (scores / cap) * cap;
}

/* What turns the weighted sums into outputs, given the sums of the weights. */
VEC_INLINE Vec
invert_totals (const ClikaAttention *attention, Vec totals)
{
  return attention->zero_when_blind ? vec_select (totals == 0.0f, vec_zero (), 1 / totals)
                                    : 1 / totals;
}

#define clika_attention_by_blocks CLIKA_PER_SET (clika_attention_by_blocks)
#define clika_attention_by_rows CLIKA_PER_SET (clika_attention_by_rows)
extern const ClikaAttentionKernels clika_attention_by_blocks, clika_attention_by_rows;
