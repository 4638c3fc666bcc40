/* Attention for a few queries, as when a decoder adds a token. It is bound by memory, so the keys
 * and the values are read once, where they lie, with the lanes along a row. */
#include <math.h>

#include "kernels/cpu/attention/head.h"
#include "kernels/cpu/convolution/zip.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/subnormals.h"
#include "kernels/cpu/vector-reduce.h"

/* Vectors of a row of values that are summed in one pass over the keys. */
#define STRIP_VECTORS (64 / VEC_LANES > 8 ? 8 : 64 / VEC_LANES)

typedef struct {
  const ClikaAttention *attention;
  float *scores; /* a row for each member */
} Job;

static ptrdiff_t
count_row_floats (const ClikaAttention *attention)
{
  return round_up (attention->n_keys, CACHE_LINE);
}

static size_t
scratch_size (const ClikaAttention *attention, int team_size)
{
  return team_size * count_row_floats (attention) * sizeof (float);
}

/* A lane for each of @count keys. The others repeat the last. */
VEC_INLINE Vec
multiply_keys (const float *query, const float *keys, ptrdiff_t stride, ptrdiff_t depth, int count)
{
  Vec sums[VEC_LANES] = {0};

  for (ptrdiff_t i = 0; i < depth; i += VEC_LANES) {
    int lanes = vec_count (depth - i);
    Vec part = vec_load_part (query + i, lanes);

    VEC_UNROLL
    for (int key = 0; key < VEC_LANES; key++) {
      const float *row = keys + clika_min (key, count - 1) * stride + i;

      clika_prefetch_ahead (row);
      sums[key] = vec_fma (part, vec_load_part (row, lanes), sums[key]);
    }
  }
  return sum_each (sums, VEC_LANES);
}

/* Writes the scores of the keys in @range, and returns the largest. */
static float
score (const ClikaAttention *attention, const Head *head, ptrdiff_t query, KeyRange range,
       float *scores)
{
  const float *row = head->queries + query * attention->queries.row_stride;
  ptrdiff_t stride = attention->keys.row_stride;
  Vec peaks = vec_splat (LEAST_PEAK);

  for (ptrdiff_t key = range.first; key < range.end; key += VEC_LANES, scores += VEC_LANES) {
    int count = vec_count (range.end - key);
    const float *keys = head->keys + key * stride;
    Vec x = attention->scale * (count == VEC_LANES
                                    ? multiply_keys (row, keys, stride, attention->depth, VEC_LANES)
                                    : multiply_keys (row, keys, stride, attention->depth, count));

    vec_store (scores, attention->cap > 0 ? cap_scores (x, attention->cap) : x);
    for (int i = 0; head->mask && i < count; i++)
      scores[i] +=
          head->mask[query * attention->mask.row_stride + (key + i) * attention->mask_key_stride];
    for (int i = count; i < VEC_LANES; i++)
      scores[i] = -INFINITY;
    peaks = vec_max (peaks, vec_load (scores));
  }
  return vec_largest (peaks);
}

/* Up to a strip of columns of the output. */
VEC_INLINE void
mix_values (const float *weights, ptrdiff_t n_keys, const float *values, ptrdiff_t stride,
            ptrdiff_t n_columns, Vec factor, float *output)
{
  Vec sums[STRIP_VECTORS] = {0};

  for (ptrdiff_t key = 0; key < n_keys; key++, values += stride) {
    VEC_UNROLL
    for (ptrdiff_t v = 0; v < STRIP_VECTORS; v++)
      if (v * VEC_LANES < n_columns) {
        clika_prefetch_ahead (values + v * VEC_LANES);
        sums[v] = vec_fma (
            vec_splat (weights[key]),
            vec_load_part (values + v * VEC_LANES, vec_count (n_columns - v * VEC_LANES)), sums[v]);
      }
  }
  VEC_UNROLL
  for (ptrdiff_t v = 0; v < STRIP_VECTORS; v++)
    if (v * VEC_LANES < n_columns)
      vec_store_part (output + v * VEC_LANES, sums[v] * factor,
                      vec_count (n_columns - v * VEC_LANES));
}

static void
attend (const ClikaAttention *attention, const Head *head, ptrdiff_t query, float *scores)
{
  const ptrdiff_t strip = (ptrdiff_t) STRIP_VECTORS * VEC_LANES,
                  stride = attention->values.row_stride;
  KeyRange range = find_seen_keys (attention, query);
  ptrdiff_t n_keys = range.end - range.first;
  float peak = score (attention, head, query, range, scores);
  Vec totals = vec_zero ();

  for (ptrdiff_t i = 0; i < n_keys; i += VEC_LANES) {
    Vec weights = vec_exp2 ((vec_load (scores + i) - peak) * VEC_LOG2_E, true);

    vec_store (scores + i, weights);
    totals += weights;
  }

  Vec factor = invert_totals (attention, vec_splat (vec_sum (totals)));
  for (ptrdiff_t column = 0; column < attention->value_depth; column += strip) {
    const float *values = head->values + range.first * stride + column;
    float *output = head->output + query * attention->output.row_stride + column;

    if (attention->value_depth - column >= strip)
      mix_values (scores, n_keys, values, stride, strip, factor, output);
    else
      mix_values (scores, n_keys, values, stride, attention->value_depth - column, factor, output);
  }
}

static void
run_heads (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  ClikaFloatMode mode = clika_flush_subnormals ();

  for (ptrdiff_t index = begin; index < end; index++) {
    Head head = find_head (job->attention, index);

    for (ptrdiff_t query = 0; query < job->attention->n_queries; query++)
      attend (job->attention, &head, query,
              job->scores + member * count_row_floats (job->attention));
  }
  clika_set_float_mode (mode);
}

static void
run (const ClikaAttention *attention, void *scratch, ClikaTeam *team)
{
  clika_share (team, run_heads, &(Job){attention, scratch}, attention->batch * attention->n_heads,
               attention->n_queries * attention->n_keys *
                   (attention->depth + attention->value_depth));
}

const ClikaAttentionKernels clika_attention_by_rows = {scratch_size, run};
