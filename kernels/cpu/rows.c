#include "kernels/cpu/rows.h"

#include <math.h>
#include <stdatomic.h>

#include "kernels/cpu/convolution/zip.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-reduce.h"

#define CHAINS 4
/* A core reads several places at once faster than one. */
#define SEARCH_STREAMS 4L
/* Short rows are measured so many at a time, which share their sums across lanes and their root. */
#define GROUP_ROWS (VEC_LANES == 4 ? 4 : 8)
#define MAX_SHORT_LENGTH 512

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

/* The same for a group of rows, with a lane for each. */
VEC_INLINE Vec
sum_group (const float *rows, ptrdiff_t length, const float *centers, bool squared)
{
  Vec sums[VEC_LANES] = {0};

  for (ptrdiff_t i = 0; i < length; i += VEC_LANES) {
    int count = vec_count (length - i);

    VEC_UNROLL
    for (int r = 0; r < GROUP_ROWS; r++) {
      Vec x = vec_load_part (rows + r * length + i, count);

      if (squared)
        x = vec_keep (x - centers[r], count);
      sums[r] = squared ? vec_fma (x, x, sums[r]) : sums[r] + x;
    }
  }
  return sum_each (sums, GROUP_ROWS);
}

VEC_INLINE void
write_rows (const Job *job, ptrdiff_t first, int n_rows, const float *means, const float *gains)
{
  const float *scale = job->scale, *bias = job->bias;
  ptrdiff_t length = job->rows->length;
  const float *input = job->rows->input + first * length;
  float *output = job->rows->output + first * length;

  for (ptrdiff_t i = 0; i < length; i += VEC_LANES) {
    int count = vec_count (length - i);
    Vec factor = vec_load_part (scale + i, count);
    Vec shift = bias ? vec_load_part (bias + i, count) : vec_zero ();

    VEC_UNROLL
    for (int r = 0; r < n_rows; r++) {
      Vec x = (vec_load_part (input + r * length + i, count) - means[r]) * gains[r];

      vec_store_part (output + r * length + i, vec_fma (x, factor, shift), count);
    }
  }
}

/* Two passes measure a row, since the mean of the squares cancels for values far from zero. */
static void
normalize_rows (const void *args, ptrdiff_t row, ptrdiff_t end, int member)
{
  const Job *job = args;
  ptrdiff_t length = job->rows->length;

  (void) member;
  for (; length <= MAX_SHORT_LENGTH && row + GROUP_ROWS <= end; row += GROUP_ROWS) {
    const float *input = job->rows->input + row * length;
    float means[VEC_LANES], gains[VEC_LANES];

    vec_store (means, job->keeps_mean ? vec_zero ()
                                      : sum_group (input, length, NULL, false) / (float) length);
    vec_store (gains, 1 / vec_sqrt (sum_group (input, length, means, true) / (float) length +
                                    job->epsilon));
    write_rows (job, row, GROUP_ROWS, means, gains);
  }
  for (; row < end; row++) {
    const float *input = job->rows->input + row * length;
    float mean = job->keeps_mean ? 0 : sum_row (input, length, 0, false) / (float) length;
    float gain = 1 / sqrtf (sum_row (input, length, mean, true) / (float) length + job->epsilon);

    write_rows (job, row, 1, &mean, &gain);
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
  ptrdiff_t run = (end - begin) / (SEARCH_STREAMS * VEC_LANES) * VEC_LANES;

  (void) member;
  for (ptrdiff_t i = begin; i < begin + run; i += VEC_LANES) {
    VEC_UNROLL
    for (ptrdiff_t stream = 0; stream < SEARCH_STREAMS; stream++) {
      clika_prefetch_ahead (search->values + i + stream * run);
      marks |= below - (VecInt) vec_abs (vec_load (search->values + i + stream * run));
    }
  }
  for (ptrdiff_t i = begin + SEARCH_STREAMS * run; i < end; i += VEC_LANES)
    marks |= below - (VecInt) vec_abs (vec_load_part (search->values + i, vec_count (end - i)));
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
