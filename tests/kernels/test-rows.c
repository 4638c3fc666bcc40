#include <math.h>

#include "tests/kernels/harness.h"

static ClikaRows
random_rows (float center)
{
  ptrdiff_t rows = test_random_int (1, 100);
  ptrdiff_t length = test_random_int (1, test_random_int (0, 2) ? 70 : 1500);
  float *input = test_random_floats (rows * length);

  test_describe ("%td rows of %td", rows, length);
  for (ptrdiff_t i = 0; i < rows * length; i++)
    input[i] += center;
  return (ClikaRows){NULL, input, rows, length};
}

static double
mean_power (const float *row, ptrdiff_t length, double center, int exponent)
{
  double sum = 0;

  for (ptrdiff_t i = 0; i < length; i++)
    sum += exponent == 1 ? row[i] - center : (row[i] - center) * (row[i] - center);
  return sum / (double) length;
}

static void
test_normalize (const ClikaCpuKernels *kernels)
{
  /* Far from zero, a variance taken from the mean of the squares would be noise. */
  float center = test_random_int (0, 1) ? 0 : 1000, epsilon = 0.1f;
  ClikaRows rows = random_rows (center);
  bool keeps_mean = test_random_int (0, 3) == 0;
  const float *scale = test_random_floats (rows.length);
  const float *bias = test_random_int (0, 1) ? test_random_floats (rows.length) : NULL;

  rows.output = test_alloc (rows.rows * rows.length * sizeof (float));
  kernels->rows->normalize (&rows, scale, bias, epsilon, keeps_mean, test_team ());
  for (ptrdiff_t row = 0; row < rows.rows; row++) {
    const float *input = rows.input + row * rows.length;
    double mean = keeps_mean ? 0 : mean_power (input, rows.length, 0, 1);
    double deviation = sqrt (mean_power (input, rows.length, mean, 2) + epsilon);

    for (ptrdiff_t i = 0; i < rows.length; i++)
      test_check_close (rows.output[row * rows.length + i],
                        (input[i] - mean) / deviation * scale[i] + (bias ? bias[i] : 0),
                        2e-6 * (1 + center));
  }
}

static void
test_all_below (const ClikaCpuKernels *kernels)
{
  const float too_large[] = {2, -2, 1e30f, INFINITY, NAN, -NAN};
  int count = test_random_int (1, test_random_int (0, 3) ? 100 : 200000);
  float *values = test_random_floats (count);

  TEST_CHECK (kernels->rows->all_below (values, count, 2, test_team ()));
  TEST_CHECK (!kernels->rows->all_below (values, count, NAN, test_team ()));
  values[test_random_int (0, count - 1)] = too_large[test_random_int (0, 5)];
  TEST_CHECK (!kernels->rows->all_below (values, count, 2, test_team ()));
}

int
main (void)
{
  test_run ("normalize", test_normalize, 100);
  test_run ("all below", test_all_below, 100);
  return 0;
}
