#include <math.h>

#include "tests/kernels/harness.h"

static float *
find_pixel (const ClikaImage *image, ptrdiff_t n, ptrdiff_t pixel, ptrdiff_t c)
{
  return test_image_at (image, n, pixel / image->width, pixel % image->width, c);
}

static void
check_plane (const ClikaInstanceNorm *norm, ptrdiff_t n, ptrdiff_t c, double tolerance)
{
  ptrdiff_t n_pixels = norm->input.height * norm->input.width;
  double mean = 0, variance = 0;

  for (ptrdiff_t i = 0; i < n_pixels; i++)
    mean += *find_pixel (&norm->input, n, i, c) / (double) n_pixels;
  for (ptrdiff_t i = 0; i < n_pixels; i++)
    variance += pow (*find_pixel (&norm->input, n, i, c) - mean, 2) / (double) n_pixels;

  double gain = norm->scale[c] / sqrt (variance + norm->epsilon);
  for (ptrdiff_t i = 0; i < n_pixels; i++)
    test_check_close (*find_pixel (&norm->output, n, i, c),
                      (*find_pixel (&norm->input, n, i, c) - mean) * gain + norm->bias[c],
                      tolerance);
}

static void
test_instance_norm (const ClikaCpuKernels *kernels)
{
  ptrdiff_t batch = test_random_int (1, 2), height = test_random_int (1, 6);
  ptrdiff_t width = test_random_int (1, test_random_int (0, 3) ? 20 : 700);
  ptrdiff_t channels = test_random_int (1, 40);
  /* Far from zero, a variance taken from the mean of the squares would be noise. */
  float center = test_random_int (0, 1) ? 0 : 1000, spread = test_random_int (0, 3) ? 1 : 0;
  ClikaInstanceNorm norm = {.epsilon = 0.1f, .channels_in_group = 1, .channels_in_entry = 1};

  norm.input = test_image_new (batch, height, width, channels);
  norm.output = test_image_new (batch, height, width, channels);
  norm.scale = test_random_floats (channels);
  norm.bias = test_random_floats (channels);
  test_describe ("%td of %td by %td by %td", batch, height, width, channels);
  for (ptrdiff_t plane = 0; plane < batch * channels; plane++)
    for (ptrdiff_t i = 0; i < height * width; i++) {
      float *element = find_pixel (&norm.input, plane / channels, i, plane % channels);

      *element = *element * spread + center + (float) (plane % 3) * 0.3f;
    }
  if (test_random_int (0, 3) == 0)
    *find_pixel (&norm.input, 0, height * width / 2, 0) = test_random_int (0, 1) ? NAN : INFINITY;

  void *scratch = test_alloc (kernels->instance_norm->scratch_size (&norm.input));
  kernels->instance_norm->run (&norm, scratch, test_team ());
  for (ptrdiff_t plane = 0; plane < batch * channels; plane++)
    check_plane (&norm, plane / channels, plane % channels, 2e-6 * (1 + center * spread));
  test_image_check_canaries (&norm.output);
}

int
main (void)
{
  test_run ("instance norm", test_instance_norm, 100);
  return 0;
}
