/* A long contiguous row is taken a vector at a time. Any other rows are taken side by side, one in
 * each lane, which needs no sums across lanes. */
#include "kernels/cpu/softmax.h"

#include "kernels/cpu/block.h"
#include "kernels/cpu/doubles.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-functions.h"

#define TILE_ELEMENTS 2048
#define LONG_ROW ((ptrdiff_t) 3 * VEC_LANES)

typedef struct {
  float *scratch;
  ptrdiff_t member_floats;
  bool is_log;
} Job;

static void
softmax_row (float *output, const float *input, ptrdiff_t length)
{
  ptrdiff_t whole = length - length % VEC_LANES;
  int rest = (int) (length - whole);
  Vec peaks = vec_select (vec_lane_numbers () < rest, vec_load_part (input + whole, rest),
                          vec_splat (-INFINITY));
  Vec sums = vec_zero ();

  for (ptrdiff_t i = 0; i < whole; i += VEC_LANES)
    peaks = vec_max (peaks, vec_load (input + i));

  float peak = vec_largest (peaks);
  for (ptrdiff_t i = 0; i < whole; i += VEC_LANES) {
    Vec power = vec_exp (vec_load (input + i) - peak);

    vec_store (output + i, power);
    sums += power;
  }

  Vec tail = vec_keep (vec_exp (vec_load_part (input + whole, rest) - peak), rest);
  float scale = 1 / vec_sum (sums + tail);
  for (ptrdiff_t i = 0; i < whole; i += VEC_LANES)
    vec_store (output + i, vec_load (output + i) * scale);
  vec_store_part (output + whole, tail * scale, rest);
}

/* Down @count neighbouring columns, from column @x on. */
VEC_INLINE void
softmax_columns (ClikaBlock output, ClikaBlock input, ptrdiff_t length, ptrdiff_t x, int count)
{
  Vec peak = vec_load_part (block_row (input, 0) + x, count), sum = vec_zero ();

  for (ptrdiff_t i = 1; i < length; i++)
    peak = vec_max (peak, vec_load_part (block_row (input, i) + x, count));
  for (ptrdiff_t i = 0; i < length; i++) {
    Vec power = vec_exp (vec_load_part (block_row (input, i) + x, count) - peak);

    vec_store_part (block_row (output, i) + x, power, count);
    sum += power;
  }

  Vec scale = 1.0f / sum;
  for (ptrdiff_t i = 0; i < length; i++) {
    float *values = block_row (output, i) + x;

    vec_store_part (values, vec_load_part (values, count) * scale, count);
  }
}

/* Of @length elements that lie @step apart. With @is_along, a vector holds neighbours among them,
 * and otherwise one from each of @count rows. The peak's own 1 stays out of the sum, where it would
 * round small terms away. */
VEC_INLINE void
log_softmax (float *output, ptrdiff_t output_step, const float *input, ptrdiff_t step,
             ptrdiff_t length, int count, bool is_along)
{
  ptrdiff_t width = is_along ? VEC_LANES : 1;
  Vec peak = vec_splat (-INFINITY), rest = vec_zero (), n_peaks = vec_zero ();

  for (ptrdiff_t i = 0; i < length; i += width)
    peak = vec_max (peak, vec_load_part (input + clika_min (i, length - width) * step, count));
  peak = is_along ? vec_splat (vec_largest (peak)) : peak;
  for (ptrdiff_t i = 0; i < length; i += width) {
    int lanes = is_along ? vec_count (length - i) : count;
    Vec x = vec_load_part (input + i * step, lanes) - peak;

    rest += vec_keep (vec_select (x == 0.0f, vec_zero (), vec_exp (x)), lanes);
    n_peaks -= vec_keep (vec_from_int (x == 0.0f), lanes);
  }

  Vec shift = vec_log1p (is_along ? vec_splat (vec_sum (rest) + (vec_sum (n_peaks) - 1))
                                  : rest + (n_peaks - 1.0f));
  for (ptrdiff_t i = 0; i < length; i += width) {
    int lanes = is_along ? vec_count (length - i) : count;

    vec_store_part (output + i * output_step,
                    (vec_load_part (input + i * step, lanes) - peak) - shift, lanes);
  }
}

static void
run_long_rows (const void *args, const ClikaTile *tile, int member)
{
  (void) member;
  for (ptrdiff_t row = 0; row < tile->rows; row++) {
    float *output = block_row (tile->blocks[0], row), *input = block_row (tile->blocks[1], row);

    if (((const Job *) args)->is_log)
      log_softmax (output, 1, input, 1, tile->columns, VEC_LANES, true);
    else
      softmax_row (output, input, tile->columns);
  }
}

static void
run_side_by_side (const void *args, const ClikaTile *tile, int member)
{
  const Job *job = args;
  ptrdiff_t length = tile->columns, count = tile->rows, x = 0;
  ClikaBlock buffer = {job->scratch + member * job->member_floats, count, 1};
  ClikaBlock target = clika_block_transposed (tile->blocks[0]);
  ClikaBlock input = clika_block_transposed (tile->blocks[1]);
  ClikaBlock output = target.column_stride == 1 ? target : buffer;

  if (input.column_stride != 1) {
    block_copy_floats (buffer, input, length, count);
    input = buffer;
  }
  for (; job->is_log && x < count; x += VEC_LANES)
    log_softmax (block_row (output, 0) + x, output.row_stride, block_row (input, 0) + x,
                 input.row_stride, length, vec_count (count - x), false);
  for (; x + VEC_LANES <= count; x += VEC_LANES)
    softmax_columns (output, input, length, x, VEC_LANES);
  if (x < count)
    softmax_columns (output, input, length, x, (int) (count - x));
  if (target.column_stride != 1)
    block_copy_floats (target, buffer, length, count);
}

/* 0 for rows that need no buffer. */
static ptrdiff_t
count_buffer_floats (const ClikaLoops *loops, bool is_log)
{
  int last = loops->rank - 1;
  bool are_few = !is_log && last < 2 && loops->shape[0] <= VEC_LANES / 2;

  if ((loops->shape[last] >= LONG_ROW || are_few) && loops->operands[0].strides[last] == 1 &&
      loops->operands[1].strides[last] == 1)
    return 0;
  return clika_max (TILE_ELEMENTS, loops->shape[last] * CLIKA_TILE_STEP);
}

static size_t
scratch_size (const ClikaLoops *loops, int team_size)
{
  return count_buffer_floats (loops, true) * sizeof (float) * team_size;
}

static void
run_job (const ClikaLoops *loops, bool is_log, void *scratch, ClikaTeam *team)
{
  Job job = {scratch, count_buffer_floats (loops, is_log), is_log};
  ClikaTileWork work = {
      .func = job.member_floats ? run_side_by_side : run_long_rows,
      .args = &job,
      .element_size = sizeof (float),
      .capacity = TILE_ELEMENTS,
      .whole_rows = job.member_floats ? CLIKA_TILE_STEP : 1,
      .element_cost = 6,
  };

  clika_loops_run (loops, &work, team);
}

static void
run (const ClikaLoops *loops, void *scratch, ClikaTeam *team)
{
  run_job (loops, false, scratch, team);
}

static void
run_log (const ClikaLoops *loops, void *scratch, ClikaTeam *team)
{
  run_job (loops, true, scratch, team);
}

static void
run_rows_of_doubles (const void *args, const ClikaTile *tile, int member)
{
  (void) args;
  (void) member;
  for (ptrdiff_t row = 0; row < tile->rows; row++)
    clika_doubles_softmax ((double *) tile->blocks[0].data + row * tile->blocks[0].row_stride,
                           (double *) tile->blocks[1].data + row * tile->blocks[1].row_stride,
                           tile->columns);
}

static void
run_doubles (const ClikaLoops *loops, ClikaTeam *team)
{
  ClikaTileWork work = {.func = run_rows_of_doubles,
                        .element_size = sizeof (double),
                        .capacity = TILE_ELEMENTS,
                        .whole_rows = 1,
                        .element_cost = 12};

  clika_loops_run (loops, &work, team);
}

const ClikaSoftmaxKernels CLIKA_PER_SET (clika_softmax_kernels) = {scratch_size, run, run_log,
                                                                   run_doubles};
