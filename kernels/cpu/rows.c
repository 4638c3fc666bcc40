#include "kernels/cpu/rows.h"

#include <math.h>
#include <stdatomic.h>

#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-reduce.h"

#define CHAINS 4

typedef struct {
  const ClikaRows *rows;
  const float *scale, *bias;
  float epsilon;
  bool keeps_mean;
} Job;

/* The sum of the elements' distances from @center, or of the squares of those. */
VEC_INLINE float
sum_row (const float *row, ptrdiff_t length, float center, bool squared)
{
  const ptrdiff_t step = (ptrdiff_t) CHAINS * VEC_LANES;
  Vec sums[CHAINS] = {0};
  ptrdiff_t i = 0;

  for (; i + step <= length; i += step) {
    VEC_UNROLL
    for (ptrdiff_t chain = 0; chain < CHAINS; chain++) {
      Vec x = vec_load (row + i + chain * VEC_LANES) - center;

      sums[chain] = squared ? vec_fma (x, x, sums[chain]) : sums[chain] + x;
    }
  }
  for (; i < length; i += VEC_LANES) {
    int count = vec_count (length - i);
    Vec x = vec_keep (vec_load_part (row + i, count) - center, count);

    sums[0] = squared ? vec_fma (x, x, sums[0]) : sums[0] + x;
  }
  return vec_sum ((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void
normalize_rows (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const float *scale = job->scale, *bias = job->bias;
  ptrdiff_t length = job->rows->length;

  (void) member;
  for (ptrdiff_t row = begin; row < end; row++) {
    const float *input = job->rows->input + row * length;
    float *output = job->rows->output + row * length;
    /* Two passes, since the mean of the squares cancels for values far from zero. */
    float mean = job->keeps_mean ? 0 : sum_row (input, length, 0, false) / (float) length;
    float gain = 1 / sqrtf (sum_row (input, length, mean, true) / (float) length + job->epsilon);

    for (ptrdiff_t i = 0; i < length; i += VEC_LANES) {
      int count = vec_count (length - i);
      Vec x = (vec_load_part (input + i, count) - mean) * gain;
      Vec shift = bias ? vec_load_part (bias + i, count) : vec_zero ();

      vec_store_part (output + i, vec_fma (x, vec_load_part (scale + i, count), shift), count);
    }
  }
}

static void
normalize (const ClikaRows *rows, const float *scale, const float *bias, float epsilon,
           bool keeps_mean, ClikaTeam *team)
{
  clika_share (team, normalize_rows,
               &(Job){rows, scale, bias, .epsilon = epsilon, .keeps_mean = keeps_mean}, rows->rows,
               4 * rows->length);
}

typedef struct {
  const float *values;
  float limit;
  atomic_bool *found;
} Search;

static void
search_range (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Search *search = args;
  /* Magnitudes are in the order of their bits, with NaN last. So a sign marks those not below. */
  VecInt below = (VecInt) vec_splat (search->limit) - 1, marks = {0};
  ptrdiff_t i = begin;

  (void) member;
#pragma GCC unroll 4
  for (; i <= end - VEC_LANES; i += VEC_LANES)
    marks |= below - (VecInt) vec_abs (vec_load (search->values + i));
  marks |= below - (VecInt) vec_abs (vec_load_part (search->values + i, (int) (end - i)));
  if (vec_sum (vec_from_int (marks < 0)) != 0)
    *search->found = true;
}

static bool
all_below (const float *values, ptrdiff_t count, float limit, ClikaTeam *team)
{
  atomic_bool found = !(limit > 0);

  if (!found)
    clika_share (team, search_range, &(Search){values, limit, &found}, count, 1);
  return !found;
}

const ClikaRowKernels CLIKA_PER_SET (clika_row_kernels) = {normalize, all_below};
