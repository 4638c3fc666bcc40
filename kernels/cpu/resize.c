/* Linear resizing stretches each input row once, and blends output rows from the two latest. */
#include "kernels/cpu/resize.h"

#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-shuffle.h"

/* How a vector of outputs of one channel comes from the vector of inputs at @start. */
typedef struct {
  VecInt firsts, seconds;
  Vec weights;
  ptrdiff_t start;
} Spread;

typedef struct {
  const ClikaResizing *resizing;
  const Spread *spreads; /* along a row, or NULL */
  float *scratch;
} Job;

/* Two input rows at the output's width. A row's parity says which of them holds it. */
typedef struct {
  float *values[2];
  const float *sources[2];
} RowCache;

VEC_INLINE void
blend_vector (float *output, const float *a, const float *b, float weight, int count)
{
  Vec first = vec_load_part (a, count);

  clika_prefetch_ahead (output);
  vec_store_part (output, vec_fma (vec_load_part (b, count) - first, vec_splat (weight), first),
                  count);
}

/* A weight of 0 makes it a copy, which does not read @b. */
VEC_INLINE void
blend (float *output, const float *a, const float *b, float weight, ptrdiff_t length)
{
  ptrdiff_t i = 0;

  if (weight == 0) {
    for (; i < length; i += VEC_LANES) {
      int count = vec_count (length - i);

      clika_prefetch_ahead (output + i);
      vec_store_part (output + i, vec_load_part (a + i, count), count);
    }
    return;
  }
  for (; i + VEC_LANES <= length; i += VEC_LANES)
    blend_vector (output + i, a + i, b + i, weight, VEC_LANES);
  if (i < length)
    blend_vector (output + i, a + i, b + i, weight, (int) (length - i));
}

static void
spread_row (const Job *job, float *output, const float *input)
{
  const ClikaResizing *resizing = job->resizing;
  const Spread *spread = job->spreads;

  for (ptrdiff_t x = 0; x < resizing->output.width; x += VEC_LANES, spread++) {
    Vec near =
        vec_load_part (input + spread->start, vec_count (resizing->input.width - spread->start));
    Vec left = vec_permute (near, spread->firsts), right = vec_permute (near, spread->seconds);

    vec_store_part (
        output + x,
        vec_select (spread->weights == 0.0f, left, vec_fma (right - left, spread->weights, left)),
        vec_count (resizing->output.width - x));
  }
}

static void
stretch_row (const Job *job, float *output, ptrdiff_t output_step, const float *input)
{
  const ClikaResizing *resizing = job->resizing;
  ptrdiff_t channels = resizing->input.channels, step = resizing->input.pixel_stride;

  if (job->spreads && output_step == 1) {
    spread_row (job, output, input);
    return;
  }
  for (ptrdiff_t x = 0; x < resizing->output.width; x++) {
    ClikaResizeTaps taps = resizing->columns[x];
    const float *left = input + taps.first * step, *right = input + taps.second * step;
    float weight = resizing->linear ? taps.weight : 0;

    if (channels == 1)
      output[x * output_step] = weight == 0 ? *left : *left + (*right - *left) * weight;
    else
      blend (output + x * output_step, left, right, weight, channels);
  }
}

static const float *
get_stretched_row (const Job *job, RowCache *cache, const float *picture, ptrdiff_t y)
{
  const float *source = picture + y * job->resizing->input.row_stride;

  if (cache->sources[y & 1] != source)
    stretch_row (job, cache->values[y & 1], job->resizing->input.channels, source);
  cache->sources[y & 1] = source;
  return cache->values[y & 1];
}

static void
blend_rows (const ClikaImage *image, float *output, const float *upper, const float *lower,
            float weight)
{
  ptrdiff_t channels = image->channels;

  if (image->pixel_stride == channels)
    blend (output, upper, lower, weight, image->width * channels);
  else
    for (ptrdiff_t x = 0; x < image->width; x++)
      blend (output + x * image->pixel_stride, upper + x * channels, lower + x * channels, weight,
             channels);
}

static ptrdiff_t
count_row_floats (const ClikaImage *output)
{
  return clika_ceil_div (output->width * output->channels, VEC_LANES) * VEC_LANES;
}

static ptrdiff_t
member_scratch_size (const ClikaResizing *resizing)
{
  return resizing->linear ? 2 * count_row_floats (&resizing->output) * (ptrdiff_t) sizeof (float)
                          : 0;
}

static void
run_rows (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const ClikaResizing *resizing = job->resizing;
  const ClikaImage *input = &resizing->input, *output = &resizing->output;
  RowCache cache = {0};

  for (int i = 0; i < 2 && resizing->linear; i++)
    cache.values[i] =
        (float *) clika_scratch_of_member (job->scratch, member_scratch_size (resizing), member) +
        i * count_row_floats (output);

  for (ptrdiff_t row = begin; row < end; row++) {
    ptrdiff_t n = row / output->height, y = row % output->height;
    const float *picture = (const float *) input->data + n * input->batch_stride;
    float *target = (float *) output->data + n * output->batch_stride + y * output->row_stride;
    ClikaResizeTaps taps = resizing->rows[y];

    if (resizing->linear)
      blend_rows (output, target, get_stretched_row (job, &cache, picture, taps.first),
                  get_stretched_row (job, &cache, picture, taps.second), taps.weight);
    else
      stretch_row (job, target, output->pixel_stride, picture + taps.first * input->row_stride);
  }
}

static ptrdiff_t
spreads_size (const ClikaImage *output)
{
  /* In whole cache lines. */
  ptrdiff_t size = clika_ceil_div (output->width, VEC_LANES) * (ptrdiff_t) sizeof (Spread);

  return output->channels == 1 ? clika_ceil_div (size, 64) * 64 : 0;
}

/* Fails unless each vector of outputs finds its inputs in one, as when a plane is enlarged. */
static bool
fill_spreads (const ClikaResizing *resizing, Spread *spreads)
{
  if (resizing->input.channels > 1 || resizing->input.pixel_stride != 1)
    return false;
  for (ptrdiff_t x = 0; x < resizing->output.width; x++) {
    ClikaResizeTaps taps = resizing->columns[x];
    Spread *spread = &spreads[x / VEC_LANES];

    if (x % VEC_LANES == 0)
      *spread = (Spread){.start = taps.first};
    if (taps.first < spread->start || taps.second >= spread->start + VEC_LANES)
      return false;
    spread->firsts[x % VEC_LANES] = (int32_t) (taps.first - spread->start);
    spread->seconds[x % VEC_LANES] = (int32_t) (taps.second - spread->start);
    spread->weights[x % VEC_LANES] = resizing->linear ? taps.weight : 0;
  }
  return true;
}

static size_t
scratch_size (const ClikaResizing *resizing, int team_size)
{
  return spreads_size (&resizing->output) +
         clika_scratch_for_team (member_scratch_size (resizing), team_size);
}

static void
run (const ClikaResizing *resizing, void *scratch, ClikaTeam *team)
{
  const ClikaImage *output = &resizing->output;
  Job job = {resizing, fill_spreads (resizing, scratch) ? scratch : NULL,
             (float *) ((char *) scratch + spreads_size (output))};

  clika_share (team, run_rows, &job, output->batch * output->height,
               2 * output->width * output->channels);
}

const ClikaResizeKernels CLIKA_PER_SET (clika_resize_kernels) = {scratch_size, run};
