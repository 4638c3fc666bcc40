#include "kernels/cpu/pool.h"

#include <float.h>

#include "kernels/cpu/block.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-reduce.h"

/* Vectors in flight, to hide the latency of each one's chain. */
#define CHAINS 4
/* The channels that are taken together where a row is buffered, or rows are too few to share. */
#define CHANNEL_BLOCK ((ptrdiff_t) CHAINS * CLIKA_TILE_STEP)

/* Some of a window's taps along one axis: @count of them, @step floats apart. */
typedef struct {
  ptrdiff_t count, step;
} Taps;

/* Neighbouring pixels whose windows all have the same shape. */
typedef struct {
  float *output;
  const float *input;
  ptrdiff_t output_step, input_step, pixels, channels;
  Taps down, across;
  float scale;
} Run;

/* The taps of one window that fall inside the image. */
typedef struct {
  ptrdiff_t first, count, divisor;
} Span;

typedef struct {
  const ClikaPool *pool;
  float *scratch; /* NULL unless the two axes are pooled one after the other */
  ptrdiff_t block_channels, n_blocks;
} Job;

VEC_INLINE Vec
load_tap (const float *tap, int count)
{
  clika_prefetch_ahead (tap);
  return vec_load_part (tap, count);
}

/* Pools @n vectors, whose inputs and outputs are the given steps apart. */
VEC_INLINE void
pool_vectors (const Run *run, float *output, ptrdiff_t output_step, const float *input,
              ptrdiff_t input_step, int n, int count, bool is_max)
{
  Vec totals[CHAINS];

  VEC_UNROLL
  for (int i = 0; i < n; i++)
    totals[i] = vec_splat (is_max ? -__builtin_inff () : 0);
  for (ptrdiff_t y = 0; y < run->down.count; y++) {
    const float *tap = input + y * run->down.step;
    /* A sum for each row keeps the rounding error of a large window small. */
    Vec row[CHAINS];

    VEC_UNROLL
    for (int i = 0; i < n; i++)
      row[i] = load_tap (tap + i * input_step, count);
    for (ptrdiff_t x = 1; x < run->across.count; x++) {
      tap += run->across.step;
      VEC_UNROLL
      for (int i = 0; i < n; i++) {
        Vec value = load_tap (tap + i * input_step, count);

        row[i] = is_max ? vec_max_or_nan (value, row[i]) : row[i] + value;
      }
    }
    VEC_UNROLL
    for (int i = 0; i < n; i++)
      totals[i] = is_max ? vec_max_or_nan (row[i], totals[i]) : totals[i] + row[i];
  }
  VEC_UNROLL
  for (int i = 0; i < n; i++)
    vec_store_part (output + i * output_step, is_max ? totals[i] : totals[i] * run->scale, count);
}

/* Takes @count channels from @channel on, of several pixels at a time. */
VEC_INLINE void
pool_narrow (const Run *run, ptrdiff_t channel, int count, bool is_max)
{
  float *output = run->output + channel;
  const float *input = run->input + channel;
  ptrdiff_t x = 0;

  for (; x + CHAINS <= run->pixels; x += CHAINS)
    pool_vectors (run, output + x * run->output_step, run->output_step, input + x * run->input_step,
                  run->input_step, CHAINS, count, is_max);
  for (; x < run->pixels; x++)
    pool_vectors (run, output + x * run->output_step, 0, input + x * run->input_step, 0, 1, count,
                  is_max);
}

VEC_INLINE void
pool_run_as (Run run, bool is_max)
{
  const ptrdiff_t step = (ptrdiff_t) CHAINS * VEC_LANES;
  ptrdiff_t wide = run.channels - run.channels % step, c = wide;

  for (ptrdiff_t x = 0; x < run.pixels && wide > 0; x++)
    for (ptrdiff_t i = 0; i < wide; i += step)
      pool_vectors (&run, run.output + x * run.output_step + i, VEC_LANES,
                    run.input + x * run.input_step + i, VEC_LANES, CHAINS, VEC_LANES, is_max);
  for (; c + VEC_LANES <= run.channels; c += VEC_LANES)
    pool_narrow (&run, c, VEC_LANES, is_max);
  if (c < run.channels)
    pool_narrow (&run, c, (int) (run.channels - c), is_max);
}

/* The usual maxima, of a few taps. Their sum is NaN if any of them is, or if infinities of both
 * signs meet, so the sum of all only says whether to go the careful way. */
VEC_INLINE bool
try_square_max (Run run, int side)
{
  VecInt any_nan = {0};

  for (ptrdiff_t x = 0; x < run.pixels;
       x++, run.input += run.input_step, run.output += run.output_step) {
    for (ptrdiff_t next = 0; next < run.channels; next += VEC_LANES) {
      /* A last vector overlaps the one before. */
      ptrdiff_t c = clika_min (next, run.channels - VEC_LANES);
      Vec largest = vec_load (run.input + c), sum = largest;

      VEC_UNROLL
      for (int tap = 1; tap < side * side; tap++) {
        Vec value =
            vec_load (run.input + c + tap / side * run.down.step + tap % side * run.across.step);

        largest = vec_max (largest, value);
        sum += value;
      }
      any_nan |= (VecInt) vec_splat (__builtin_inff ()) - (VecInt) vec_abs (sum);
      vec_store (run.output + c, largest);
    }
  }
  return vec_sum (vec_from_int (any_nan < 0)) == 0;
}

static bool
try_max (const Run *run)
{
  if (run->channels < VEC_LANES || run->down.count != run->across.count)
    return false;
  return run->down.count == 2 ? try_square_max (*run, 2)
                              : run->down.count == 3 && try_square_max (*run, 3);
}

static void
pool_run (const Run *run, ClikaPoolKind kind)
{
  float nothing = kind == CLIKA_POOL_MAX ? -FLT_MAX : 0;

  if (run->down.count == 0 || run->across.count == 0)
    block_copy_floats ((ClikaBlock){run->output, run->output_step, 1}, (ClikaBlock){&nothing, 0, 0},
                       run->pixels, run->channels);
  else if (kind != CLIKA_POOL_MAX)
    pool_run_as (*run, false);
  else if (!try_max (run))
    pool_run_as (*run, true);
}

/* How many taps of a window that starts at @start come before @limit. */
static ptrdiff_t
count_taps_before (const ClikaPoolAxis *axis, ptrdiff_t start, ptrdiff_t limit)
{
  ptrdiff_t distance = clika_max (limit - start, 0);

  return clika_min (axis->dilation == 1 ? distance : clika_ceil_div (distance, axis->dilation),
                    axis->size);
}

static Span
get_span (const ClikaPoolAxis *axis, ptrdiff_t input_size, ptrdiff_t position, ClikaPoolKind kind)
{
  ptrdiff_t start = position * axis->stride - axis->pad_begin;
  ptrdiff_t skipped = count_taps_before (axis, start, 0);
  ptrdiff_t count = count_taps_before (axis, start, input_size) - skipped;
  Span span = {count ? start + skipped * axis->dilation : 0, count, 1};

  if (kind == CLIKA_POOL_MEAN)
    span.divisor = count;
  else if (kind == CLIKA_POOL_MEAN_WITH_PADS)
    span.divisor = count_taps_before (axis, start, input_size + axis->pad_end);
  return span;
}

/* Finishes @row, whose input is the first pixel of its first tap row. */
static void
pool_across (const ClikaPool *pool, Run row, ptrdiff_t divisor)
{
  const ClikaPoolAxis *axis = &pool->x;
  ptrdiff_t width = pool->input.width, extent = (axis->size - 1) * axis->dilation + 1;
  Run run = row;

  run.input_step *= axis->stride;
  for (ptrdiff_t x = 0; x < pool->output.width; x += run.pixels) {
    Span span = get_span (axis, width, x, pool->kind);

    run.pixels = 1;
    if (span.count == axis->size)
      run.pixels =
          clika_min ((width - extent - span.first) / axis->stride + 1, pool->output.width - x);
    run.output = row.output + x * row.output_step;
    run.input = row.input + span.first * row.input_step;
    run.across = (Taps){span.count, axis->dilation * row.input_step};
    run.scale = 1 / (float) clika_max (divisor * span.divisor, 1);
    pool_run (&run, pool->kind);
  }
}

/* Pools @row down into @buffer, and makes that its input. */
static void
pool_down (const ClikaPool *pool, Run *row, float *buffer)
{
  Run run = *row;

  run.output = buffer;
  run.output_step = CHANNEL_BLOCK;
  run.pixels = pool->input.width;
  run.across = row->down;
  run.down = (Taps){1, 0};
  run.scale = 1;
  pool_run (&run, pool->kind);
  row->input = buffer;
  row->input_step = CHANNEL_BLOCK;
  row->down = run.down;
}

static ptrdiff_t
row_buffer_size (const ClikaPool *pool)
{
  return pool->input.width * CHANNEL_BLOCK * (ptrdiff_t) sizeof (float);
}

static void
run_rows (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const ClikaPool *pool = job->pool;
  const ClikaImage *input = &pool->input, *output = &pool->output;

  for (ptrdiff_t item = begin; item < end; item++) {
    ptrdiff_t channel = item % job->n_blocks * job->block_channels;
    ptrdiff_t y = item / job->n_blocks % output->height, n = item / job->n_blocks / output->height;
    Span span = get_span (&pool->y, input->height, y, pool->kind);
    Run row = {
        .output =
            (float *) output->data + n * output->batch_stride + y * output->row_stride + channel,
        .input = (const float *) input->data + n * input->batch_stride +
                 span.first * input->row_stride + channel,
        .output_step = output->pixel_stride,
        .input_step = input->pixel_stride,
        .channels = clika_min (job->block_channels, input->channels - channel),
        .down = {span.count, pool->y.dilation * input->row_stride},
    };

    if (job->scratch && span.count > 1)
      pool_down (pool, &row,
                 clika_scratch_of_member (job->scratch, row_buffer_size (pool), member));
    pool_across (pool, row, span.divisor);
  }
}

/* Whether windows overlap enough to repay a pass down and a pass across. */
static bool
is_worth_separating (const ClikaPool *pool)
{
  ptrdiff_t down = clika_min (pool->y.size, pool->input.height);
  ptrdiff_t across = clika_min (pool->x.size, pool->input.width);

  return down * across > 9 && (down + 2) * pool->input.width + across * pool->output.width <
                                  down * across * pool->output.width;
}

static size_t
scratch_size (const ClikaPool *pool, int team_size)
{
  return is_worth_separating (pool) ? clika_scratch_for_team (row_buffer_size (pool), team_size)
                                    : 0;
}

static void
run (const ClikaPool *pool, void *scratch, ClikaTeam *team)
{
  const ClikaImage *input = &pool->input;
  ptrdiff_t rows = pool->output.batch * pool->output.height;
  Job job = {pool, is_worth_separating (pool) ? scratch : NULL, input->channels, 1};

  if (job.scratch || rows < team->size) {
    job.block_channels = clika_min (input->channels, CHANNEL_BLOCK);
    job.n_blocks = clika_ceil_div (input->channels, CHANNEL_BLOCK);
  }
  clika_share (team, run_rows, &job, rows * job.n_blocks,
               clika_min (pool->y.size, input->height) * input->width * job.block_channels);
}

const ClikaPoolKernels CLIKA_PER_SET (clika_pool_kernels) = {scratch_size, run};
