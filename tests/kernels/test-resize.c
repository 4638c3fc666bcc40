#include "tests/kernels/harness.h"

/* In order, or in none, since the kernel may assume none. */
static const ClikaResizeTaps *
random_taps (ptrdiff_t output_size, int input_size)
{
  ClikaResizeTaps *taps = test_alloc (output_size * sizeof *taps);
  bool in_order = test_random_int (0, 1);

  for (ptrdiff_t i = 0; i < output_size; i++) {
    int first =
        in_order ? (int) (i * input_size / output_size) : test_random_int (0, input_size - 1);
    bool between = first + 1 < input_size && test_random_int (0, 3);

    taps[i] = (ClikaResizeTaps){first, first + between, between ? test_random_float (0, 1) : 0};
  }
  return taps;
}

static double
resize_element (const ClikaResizing *resizing, ptrdiff_t n, ptrdiff_t y, ptrdiff_t x, ptrdiff_t c)
{
  ClikaResizeTaps down = resizing->rows[y], across = resizing->columns[x];
  const ClikaImage *input = &resizing->input;
  double u = resizing->linear ? across.weight : 0, v = resizing->linear ? down.weight : 0;

  return *test_image_at (input, n, down.first, across.first, c) * (1 - u) * (1 - v) +
         *test_image_at (input, n, down.first, across.second, c) * u * (1 - v) +
         *test_image_at (input, n, down.second, across.first, c) * (1 - u) * v +
         *test_image_at (input, n, down.second, across.second, c) * u * v;
}

static void
test_resize (const ClikaCpuKernels *kernels)
{
  int batch = test_random_int (1, 2), height = test_random_int (1, 9);
  int width = test_random_int (1, 20);
  int channels =
      test_random_int (0, 2) ? test_random_int (1, test_random_int (0, 2) ? 24 : 100) : 1;
  int output_height = test_random_int (1, 24), output_width = test_random_int (1, 30);
  ClikaResizing resizing = {.linear = test_random_int (0, 2)};
  ClikaTeam *team = test_team ();

  test_describe ("%dx%dx%d to %dx%d", width, height, channels, output_width, output_height);
  resizing.rows = random_taps (output_height, height);
  resizing.columns = random_taps (output_width, width);
  resizing.input = test_image_new (batch, height, width, channels);
  resizing.output = test_image_new (batch, output_height, output_width, channels);
  kernels->resize->run (
      &resizing, test_alloc_aligned (kernels->resize->scratch_size (&resizing, team->size)), team);

  for (ptrdiff_t n = 0; n < batch; n++)
    for (ptrdiff_t y = 0; y < output_height; y++)
      for (ptrdiff_t x = 0; x < output_width; x++)
        for (ptrdiff_t c = 0; c < channels; c++)
          test_check_close (*test_image_at (&resizing.output, n, y, x, c),
                            resize_element (&resizing, n, y, x, c), resizing.linear ? 1e-6 : 0);
  test_image_check_canaries (&resizing.output);
}

int
main (void)
{
  test_run ("resize", test_resize, 200);
  return 0;
}
