#include <math.h>

#include "tests/kernels/harness.h"

#define ONE ldexp (1, CLIKA_FRAME_POSITION_BITS)

/* Enlarges or shrinks, sometimes by a whole factor, and may start and end outside the samples. */
static ClikaFrameAxis
random_axis (int pixels, int max_size)
{
  int size = test_random_int (1, test_random_int (0, 3) ? max_size : 9);
  double step = test_random_int (0, 3) ? (double) size / pixels : test_random_int (1, 3);
  double start = test_random_int (0, 1) ? step / 2 - 0.5 : test_random_float (-1, 1);

  return (ClikaFrameAxis){(int64_t) (start * ONE), (int64_t) (step * ONE), size};
}

/* Its memory ends with the last sample of the first or the last row, or of the two more that a
 * @packed one makes room for. */
static ClikaFrameComponent
random_component (const ClikaFrameSampling *sampling, bool packed)
{
  ClikaFrameComponent component = {
      .step = sampling->sample_size == 1 ? test_random_int (packed ? 3 : 1, 4)
                                         : 2 * test_random_int (1, 2),
      .x = random_axis (sampling->width, test_random_int (0, 3) ? 300 : 3000),
      .y = random_axis (sampling->height, 12),
  };
  ptrdiff_t row_size =
      (component.x.size - 1) * component.step + (packed ? 3 : sampling->sample_size);
  ptrdiff_t stride = row_size + test_random_int (0, 5);
  ptrdiff_t last_row = (component.y.size - 1) * stride;
  uint8_t *bytes = test_alloc (last_row + row_size);
  bool bottom_up = test_random_int (0, 3) == 0;

  for (ptrdiff_t i = 0; i < last_row + row_size; i++)
    bytes[i] = (uint8_t) test_random_int (0, 255);
  component.data = bottom_up ? bytes + last_row : bytes;
  component.stride = bottom_up ? -stride : stride;
  return component;
}

static void
random_span (int size, int32_t *start, int32_t *length)
{
  *start = test_random_int (0, 1) ? 0 : test_random_int (0, size - 1);
  *length = test_random_int (0, 1) ? size - *start : test_random_int (1, size - *start);
}

static ClikaFrameSampling
random_sampling (const ClikaImage *output)
{
  ClikaFrameSampling sampling = {
      .n_components = test_random_int (0, 3) ? 3 : 1,
      .sample_size = test_random_int (0, 3) ? 1 : 2,
      .sample_shift = test_random_int (0, 1) ? 6 : 0,
  };
  float level = sampling.sample_size == 1 ? 1 : 4;

  random_span ((int) output->width, &sampling.left, &sampling.width);
  random_span ((int) output->height, &sampling.top, &sampling.height);
  bool packed = sampling.n_components == 3 && sampling.sample_size == 1 && test_random_int (0, 1);
  for (int i = 0; i < sampling.n_components; i++)
    sampling.components[i] =
        packed && i > 0 ? sampling.components[0] : random_component (&sampling, packed);
  for (int i = 0, reversed = test_random_int (0, 1); packed && i < 3; i++)
    sampling.components[i].data += reversed ? 2 - i : i;
  for (int c = 0; c < 3; c++) {
    for (int i = 0; i < 3; i++)
      sampling.matrix[c][i] = test_random_float (-0.5f, 1) / level;
    sampling.offset[c] = test_random_float (0, 100);
    sampling.gain[c] = test_random_float (0.5f, 1);
    sampling.bias[c] = test_random_float (-100, 100);
    sampling.fill[c] = test_random_float (-100, 100);
  }
  return sampling;
}

static double
locate (const ClikaFrameAxis *axis, double pixel)
{
  return fmin (fmax (((double) axis->start + pixel * (double) axis->step) / ONE, 0),
               axis->size - 1);
}

static double
interpolate (const ClikaFrameSampling *sampling, const ClikaFrameComponent *component, double x,
             double y)
{
  double u = locate (&component->x, x), v = locate (&component->y, y), sum = 0;

  for (ptrdiff_t row = (ptrdiff_t) v; row <= (ptrdiff_t) ceil (v); row++) {
    for (ptrdiff_t column = (ptrdiff_t) u; column <= (ptrdiff_t) ceil (u); column++) {
      const uint8_t *bytes = component->data + row * component->stride + column * component->step;
      int sample = sampling->sample_size == 1 ? bytes[0]
                   : sampling->sample_shift   ? bytes[1] * 4 + bytes[0] / 64
                                              : bytes[1] % 4 * 256 + bytes[0];

      sum += sample * (1 - fabs (v - (double) row)) * (1 - fabs (u - (double) column));
    }
  }
  return sum;
}

/* In 0..255. */
static double
mix_channel (const ClikaFrameSampling *sampling, ptrdiff_t channel, double x, double y)
{
  double value = sampling->offset[channel];

  for (int i = 0; i < sampling->n_components; i++)
    value += sampling->matrix[channel][i] * interpolate (sampling, &sampling->components[i], x, y);
  return fmin (fmax (value, 0), 255);
}

static void
check_pixel (const ClikaFrameSampling *sampling, const ClikaImage *output, ptrdiff_t n, ptrdiff_t y,
             ptrdiff_t x)
{
  ptrdiff_t u = x - sampling->left, v = y - sampling->top;
  bool inside = u >= 0 && v >= 0 && u < sampling->width && v < sampling->height;

  for (ptrdiff_t c = 0; c < output->channels; c++) {
    double value =
        mix_channel (sampling, c, (double) u, (double) v) * sampling->gain[c] + sampling->bias[c];

    /* Weights of 14 bits put each of three components within 255 / 2^15 of a level. */
    test_check_close (*test_image_at (output, n, y, x, c), inside ? value : sampling->fill[c],
                      inside ? 0.025 : 0);
  }
}

static void
test_frame (const ClikaCpuKernels *kernels)
{
  ptrdiff_t batch = test_random_int (1, 3), channels = test_random_int (0, 3) ? 3 : 1;
  bool large = test_random_int (0, 19) == 0, channels_last = test_random_int (0, 1);
  ptrdiff_t height = test_random_int (1, large ? 90 : 6);
  ptrdiff_t width = test_random_int (1, large ? 400 : 70);
  ClikaImage output = {test_alloc (batch * height * width * channels * sizeof (float)),
                       batch,
                       height,
                       width,
                       channels,
                       .batch_stride = height * width * channels,
                       .row_stride = channels_last ? width * channels : width,
                       .pixel_stride = channels_last ? channels : 1,
                       .channel_stride = channels_last ? 1 : height * width};
  ClikaFrameSampling samplings[3];
  ClikaTeam *team = test_team ();

  test_describe ("%td of %tdx%tdx%td", batch, width, height, channels);
  for (ptrdiff_t n = 0; n < batch; n++)
    samplings[n] = random_sampling (&output);
  kernels->frame->run (samplings, &output,
                       test_alloc_aligned (kernels->frame->scratch_size (&output, team->size)),
                       team);
  for (ptrdiff_t n = 0; n < batch; n++)
    for (ptrdiff_t y = 0; y < height; y++)
      for (ptrdiff_t x = 0; x < width; x++)
        check_pixel (&samplings[n], &output, n, y, x);
}

/* Part of the picture may lie outside the frame, on any side. */
static void
test_warp (const ClikaCpuKernels *kernels)
{
  ClikaImage frame = {.height = test_random_int (1, 40), .width = test_random_int (1, 200)};
  float angle = test_random_float (-4, 4), zoom = test_random_float (0.1f, 2);
  ClikaFrameWarp warp = {random_sampling (&frame), .xx = zoom * cosf (angle),
                         .xy = -zoom * sinf (angle), .yx = zoom * sinf (angle),
                         .yy = zoom * cosf (angle)};
  const ClikaFrameSampling *source = &warp.source;

  warp.x0 = test_random_float (-2, (float) source->width);
  warp.y0 = test_random_float (-2, (float) source->height);
  warp.width = test_random_int (1, 50);
  warp.height = test_random_int (1, 8);

  uint8_t *rgb = test_alloc ((size_t) 3 * warp.width * warp.height);
  kernels->warp->run (&warp, rgb);
  for (int row = 0; row < warp.height; row++)
    for (int column = 0; column < warp.width; column++) {
      double x = warp.xx * (column + 0.5) + warp.xy * (row + 0.5) + warp.x0;
      double y = warp.yx * (column + 0.5) + warp.yy * (row + 0.5) + warp.y0;

      x = fmin (fmax (x, 0), source->width) - 0.5;
      y = fmin (fmax (y, 0), source->height) - 0.5;
      /* Half a level of rounding, and positions among 3,000 samples of noise in floats. */
      for (int c = 0; c < 3; c++)
        test_check_close (*rgb++, mix_channel (source, c, x, y), 0.75);
    }
}

int
main (void)
{
  test_run ("frame", test_frame, 400);
  test_run ("warp", test_warp, 400);
  return 0;
}
