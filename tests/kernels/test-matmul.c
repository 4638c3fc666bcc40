/* Products of small whole numbers, which every type and order of summing gives exactly. */
#include "tests/kernels/harness.h"

static void *
find_element (const ClikaMatrices *matrices, ClikaNumber type, ptrdiff_t n, ptrdiff_t row,
              ptrdiff_t column)
{
  return (char *) matrices->data + (n * matrices->batch_stride + row * matrices->row_stride +
                                    column * matrices->column_stride) *
                                       clika_number_size (type);
}

static double
read_element (ClikaNumber type, const void *element)
{
  return type == CLIKA_NUMBER_FLOAT32   ? *(const float *) element
         : type == CLIKA_NUMBER_FLOAT64 ? *(const double *) element
         : type == CLIKA_NUMBER_INT32   ? *(const int32_t *) element
                                        : (double) *(const int64_t *) element;
}

static void *
random_elements (ClikaNumber type, ptrdiff_t count)
{
  void *data = test_alloc (count * clika_number_size (type));

  for (ptrdiff_t i = 0; i < count; i++) {
    int value = test_random_int (-9, 9);

    if (type == CLIKA_NUMBER_FLOAT32)
      ((float *) data)[i] = (float) value;
    else if (type == CLIKA_NUMBER_FLOAT64)
      ((double *) data)[i] = value;
    else if (type == CLIKA_NUMBER_INT32)
      ((int32_t *) data)[i] = value;
    else
      ((int64_t *) data)[i] = value;
  }
  return data;
}

static ClikaMatrices
random_matrices (ClikaNumber type, ptrdiff_t batch, ptrdiff_t rows, ptrdiff_t columns)
{
  ptrdiff_t step = test_random_int (0, 5) ? 1 : 2, size = rows * columns * step;
  bool is_turned = test_random_int (0, 1);

  return (ClikaMatrices){random_elements (type, batch * size), test_random_int (0, 3) ? size : 0,
                         is_turned ? step : columns * step, is_turned ? rows * step : step};
}

static ptrdiff_t
random_size (ptrdiff_t budget)
{
  static const int longest[] = {1, 4, 20, 90, 300, 3000};
  int most = longest[test_random_int (0, 5)];

  return test_random_int (1, budget < most ? (int) budget + 1 : most);
}

static void
test_matmul (const ClikaCpuKernels *kernels)
{
  const ptrdiff_t budget = 600000;
  ClikaNumber type = test_random_int (0, 2) ? test_random_int (0, 1) : test_random_int (2, 3);
  ptrdiff_t batch = test_random_int (0, 2) ? 1 : 3, depth = random_size (budget);
  ptrdiff_t rows = random_size (budget / depth), columns = random_size (budget / depth / rows);
  ptrdiff_t gap = test_random_int (0, 1), pitch = columns + gap;
  ClikaMatMul product = {batch, rows, depth, columns, .type = type};
  ClikaTeam *team = test_team ();

  product.a = random_matrices (type, batch, rows, depth);
  product.b = random_matrices (type, batch, depth, columns);
  product.c = (ClikaMatrices){test_alloc (batch * rows * pitch * clika_number_size (type)),
                              rows * pitch, pitch, 1};
  test_describe ("type %d, %td of %td x %td x %td", type, batch, rows, depth, columns);

  const int32_t canary = *(const int32_t *) product.c.data;
  kernels->matmul->run (
      &product, test_alloc_aligned (kernels->matmul->scratch_size (&product, team->size)), team);
  for (ptrdiff_t i = 0; i < batch * rows; i++) {
    ptrdiff_t n = i / rows, row = i % rows;

    TEST_CHECK (!gap ||
                *(const int32_t *) find_element (&product.c, type, n, row, columns) == canary);
    for (ptrdiff_t column = 0; column < columns; column++) {
      double sum = 0;

      for (ptrdiff_t k = 0; k < depth; k++)
        sum += read_element (type, find_element (&product.a, type, n, row, k)) *
               read_element (type, find_element (&product.b, type, n, k, column));
      test_check_close (read_element (type, find_element (&product.c, type, n, row, column)), sum,
                        0);
    }
  }
}

int
main (void)
{
  test_run ("matmul", test_matmul, 400);
  return 0;
}
