/* Rows are cut into runs that fit the cache. Each run is measured about its own mean, so nothing
 * cancels for values far from zero, and the result does not depend on the team. */
#include "kernels/cpu/instance-norm.h"

#include <math.h>

#include "kernels/cpu/share.h"
#include "kernels/cpu/vector.h"

#define RUN_PIXELS 256
#define CHAINS 4

typedef struct {
  const ClikaInstanceNorm *norm;
  ptrdiff_t runs_in_row, runs_in_picture;
  float *run_means, *run_squares; /* for each run and channel */
  float *means, *gains, *biases;  /* for each picture and channel */
} Job;

static ptrdiff_t
count_pixels (const Job *job, ptrdiff_t run)
{
  return clika_min (RUN_PIXELS, job->norm->input.width - run % job->runs_in_row * RUN_PIXELS);
}

static float *
find_run (const Job *job, const ClikaImage *image, ptrdiff_t run)
{
  return (float *) image->data + run / job->runs_in_picture * image->batch_stride +
         run % job->runs_in_picture / job->runs_in_row * image->row_stride +
         run % job->runs_in_row * RUN_PIXELS * image->pixel_stride;
}

/* For @lanes channels, the sum of the pixels' distances from @center, or of their squares. */
VEC_INLINE Vec
sum_pixels (const float *first, ptrdiff_t stride, ptrdiff_t n_pixels, int lanes, Vec center,
            bool squared)
{
  Vec sums[CHAINS] = {0};

  for (ptrdiff_t i = 0; i < n_pixels; i += CHAINS) {
    VEC_UNROLL
    for (ptrdiff_t chain = 0; chain < CHAINS; chain++)
      if (i + chain < n_pixels) {
        Vec x = vec_load_part (first + (i + chain) * stride, lanes) - center;

        sums[chain] = squared ? vec_fma (x, x, sums[chain]) : sums[chain] + x;
      }
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void
measure_runs (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const ClikaImage *input = &job->norm->input;
  ptrdiff_t channels = input->channels, stride = input->pixel_stride;

  (void) member;
  for (ptrdiff_t run = begin; run < end; run++) {
    const float *pixels = find_run (job, input, run);
    ptrdiff_t n_pixels = count_pixels (job, run);

    for (ptrdiff_t c = 0; c < channels; c += VEC_LANES) {
      int lanes = vec_count (channels - c);
      /* Counting from the first pixel gives a flat channel its exact mean. */
      Vec mean = vec_load_part (pixels + c, lanes);

      mean += sum_pixels (pixels + c, stride, n_pixels, lanes, mean, false) / (float) n_pixels;
      vec_store_part (job->run_means + run * channels + c, mean, lanes);
      vec_store_part (job->run_squares + run * channels + c,
                      sum_pixels (pixels + c, stride, n_pixels, lanes, mean, true), lanes);
    }
  }
}

/* An item is one group of one picture. */
static void
merge_runs (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const ClikaInstanceNorm *norm = job->norm;
  const ClikaImage *input = &norm->input;
  ptrdiff_t channels = input->channels, in_group = norm->channels_in_group;
  double n_elements = (double) (input->height * input->width * in_group);

  (void) member;
  for (ptrdiff_t first = begin * in_group; first < end * in_group; first += in_group) {
    ptrdiff_t at = first / channels * job->runs_in_picture * channels + first % channels;
    double center = job->run_means[at], sum = 0, squares = 0;

    for (ptrdiff_t y = 0; y < input->height; y++)
      for (ptrdiff_t left = input->width; left > 0; left -= RUN_PIXELS, at += channels)
        for (ptrdiff_t i = at; i < at + in_group; i++) {
          double count = (double) clika_min (left, RUN_PIXELS);
          double distance = job->run_means[i] - center;

          sum += count * distance;
          squares += job->run_squares[i] + count * distance * distance;
        }

    double variance = (squares - sum * sum / n_elements) / n_elements;
    for (ptrdiff_t i = first; i < first + in_group; i++) {
      ptrdiff_t entry = i % channels / norm->channels_in_entry;

      job->means[i] = (float) (center + sum / n_elements);
      job->gains[i] = (float) (norm->scale[entry] / sqrt (variance + norm->epsilon));
      job->biases[i] = norm->bias[entry];
    }
  }
}

static void
normalize_runs (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const ClikaImage input = job->norm->input, output = job->norm->output;

  (void) member;
  for (ptrdiff_t run = begin; run < end; run++) {
    const float *from = find_run (job, &input, run);
    float *to = find_run (job, &output, run);
    const float *means = job->means + run / job->runs_in_picture * input.channels;
    const float *gains = job->gains + (means - job->means),
                *bias = job->biases + (means - job->means);

    for (ptrdiff_t i = 0, n_pixels = count_pixels (job, run); i < n_pixels; i++)
      for (ptrdiff_t c = 0; c < input.channels; c += VEC_LANES) {
        int lanes = vec_count (input.channels - c);
        Vec x = vec_load_part (from + i * input.pixel_stride + c, lanes) -
                vec_load_part (means + c, lanes);

        x = vec_fma (x, vec_load_part (gains + c, lanes), vec_load_part (bias + c, lanes));
        vec_store_part (to + i * output.pixel_stride + c, x, lanes);
      }
  }
}

static size_t
scratch_size (const ClikaImage *input)
{
  ptrdiff_t runs_in_picture = input->height * clika_ceil_div (input->width, RUN_PIXELS);

  return sizeof (float) * input->batch * (2 * runs_in_picture + 3) * input->channels;
}

static void
run (const ClikaInstanceNorm *norm, void *scratch, ClikaTeam *team)
{
  const ClikaImage *input = &norm->input;
  Job job = {.norm = norm, .runs_in_row = clika_ceil_div (input->width, RUN_PIXELS)};

  job.runs_in_picture = input->height * job.runs_in_row;

  ptrdiff_t n_runs = input->batch * job.runs_in_picture, n_planes = input->batch * input->channels;
  ptrdiff_t run_cost = 2 * clika_min (input->width, RUN_PIXELS) * input->channels;

  job.run_means = scratch;
  job.run_squares = job.run_means + n_runs * input->channels;
  job.means = job.run_squares + n_runs * input->channels;
  job.gains = job.means + n_planes;
  job.biases = job.gains + n_planes;
  clika_share (team, measure_runs, &job, n_runs, run_cost);
  clika_share (team, merge_runs, &job, n_planes / norm->channels_in_group,
               2 * job.runs_in_picture * norm->channels_in_group);
  clika_share (team, normalize_runs, &job, n_runs, run_cost);
}

const ClikaInstanceNormKernels CLIKA_PER_SET (clika_instance_norm_kernels) = {scratch_size, run};
