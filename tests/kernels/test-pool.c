#include <float.h>
#include <math.h>

#include "tests/kernels/harness.h"

/* Returns the output's size, with the last window sometimes past the end pad, as in ceil_mode. */
static ptrdiff_t
random_axis (ClikaPoolAxis *axis, ptrdiff_t input_size, bool whole)
{
  ptrdiff_t room;

  do {
    int size = test_random_int (1, test_random_int (0, 3) ? 5 : 13);
    int max_pad = test_random_int (0, 2) ? size - test_random_int (0, 1) : 0;

    *axis = (ClikaPoolAxis){size, test_random_int (0, 1) ? 1 : test_random_int (2, 3),
                            test_random_int (0, 4) ? 1 : test_random_int (2, 3),
                            test_random_int (0, max_pad), test_random_int (0, max_pad)};
    if (whole)
      *axis = (ClikaPoolAxis){input_size, 1, 1, 0, 0};
    room = input_size + axis->pad_begin + axis->pad_end - (axis->size - 1) * axis->dilation - 1;
  } while (room < 0);
  return (room + test_random_int (0, 1) * (axis->stride - 1)) / axis->stride + 1;
}

static double
pool_element (const ClikaPool *pool, ptrdiff_t n, ptrdiff_t y, ptrdiff_t x, ptrdiff_t c)
{
  const ClikaImage *input = &pool->input;
  double sum = 0, max = -INFINITY;
  int inside = 0, padded = 0;

  for (ptrdiff_t i = 0; i < pool->y.size; i++) {
    for (ptrdiff_t j = 0; j < pool->x.size; j++) {
      ptrdiff_t v = y * pool->y.stride - pool->y.pad_begin + i * pool->y.dilation;
      ptrdiff_t u = x * pool->x.stride - pool->x.pad_begin + j * pool->x.dilation;

      padded += v < input->height + pool->y.pad_end && u < input->width + pool->x.pad_end;
      if (v < 0 || u < 0 || v >= input->height || u >= input->width)
        continue;
      inside++;
      sum += *test_image_at (input, n, v, u, c);
      max = fmax (max, *test_image_at (input, n, v, u, c));
    }
  }
  if (pool->kind == CLIKA_POOL_MAX)
    return inside == 0 ? -FLT_MAX : isnan (sum) ? NAN : max;
  if (pool->kind == CLIKA_POOL_SUM || inside == 0)
    return sum;
  return sum / (pool->kind == CLIKA_POOL_MEAN ? inside : padded);
}

static void
test_pool (const ClikaCpuKernels *kernels)
{
  int batch = test_random_int (1, 2), height = test_random_int (1, 12);
  int width = test_random_int (1, 20);
  int channels = test_random_int (1, test_random_int (0, 3) ? 20 : 150);
  bool whole = test_random_int (0, 5) == 0;
  ClikaPool pool = {.kind = test_random_int (0, 2) ? test_random_int (0, 3) : CLIKA_POOL_MAX};
  ptrdiff_t output_height = random_axis (&pool.y, height, whole);
  ptrdiff_t output_width = random_axis (&pool.x, width, whole);
  ClikaTeam *team = test_team ();

  test_describe ("kind %d, %tdx%td on %dx%dx%d", pool.kind, pool.x.size, pool.y.size, width, height,
                 channels);
  pool.input = test_image_new (batch, height, width, channels);
  pool.output = test_image_new (batch, output_height, output_width, channels);
  *test_image_at (&pool.input, 0, test_random_int (0, height - 1), width / 2, channels / 2) = NAN;
  kernels->pool->run (&pool, test_alloc_aligned (kernels->pool->scratch_size (&pool, team->size)),
                      team);

  double tolerance = pool.kind == CLIKA_POOL_MAX ? 0 : pool.kind == CLIKA_POOL_SUM ? 2e-5 : 1e-6;
  for (ptrdiff_t n = 0; n < batch; n++)
    for (ptrdiff_t y = 0; y < output_height; y++)
      for (ptrdiff_t x = 0; x < output_width; x++)
        for (ptrdiff_t c = 0; c < channels; c++)
          test_check_close (*test_image_at (&pool.output, n, y, x, c),
                            pool_element (&pool, n, y, x, c), tolerance);
  test_image_check_canaries (&pool.output);
}

int
main (void)
{
  test_run ("pool", test_pool, 400);
  return 0;
}
