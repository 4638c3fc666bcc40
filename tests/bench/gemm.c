/* Times the product of two run-time matrices beside OpenBLAS's. */
#include <cblas.h>

#include "tests/bench/timing.h"

static void
time_product (const ClikaConvKernels *kernels, int rows, int depth, int columns, bool transpose_b)
{
  ClikaMatMul product = {
      1,
      rows,
      depth,
      columns,
      {bench_floats ((size_t) rows * depth), 0, depth, 1},
      {bench_floats ((size_t) depth * columns), 0, transpose_b ? 1 : columns,
       transpose_b ? depth : 1},
      {bench_floats ((size_t) rows * columns), 0, columns, 1},
  };
  float *scratch = bench_floats (kernels->multiply_scratch_size (&product, 1) / sizeof (float));
  double ours[BENCH_RUNS], theirs[BENCH_RUNS], operations = 2.0 * rows * depth * columns;

  for (int run = 0; run < BENCH_RUNS; run++) {
    double start = bench_seconds ();
    kernels->multiply (&product, scratch, BENCH_TEAM);
    double middle = bench_seconds ();
    cblas_sgemm (CblasRowMajor, CblasNoTrans, transpose_b ? CblasTrans : CblasNoTrans, rows,
                 columns, depth, 1, product.a.data, depth, product.b.data,
                 transpose_b ? depth : columns, 0, product.c.data, columns);
    ours[run] = middle - start;
    theirs[run] = bench_seconds () - middle;
  }
  printf ("%5d %5d %7d %10s %6.0f %8.0f\n", rows, depth, columns, transpose_b ? "yes" : "no",
          operations / bench_median (ours) / 1e9, operations / bench_median (theirs) / 1e9);
  free (product.a.data);
  free (product.b.data);
  free (product.c.data);
  free (scratch);
}

int
main (void)
{
  static const int sizes[][3] = {{1, 512, 512},  {100, 32, 100},   {197, 64, 197},
                                 {197, 197, 64}, {197, 384, 1536}, {850, 32, 850},
                                 {850, 850, 32}, {850, 2048, 256}, {1024, 1024, 1024}};
  const ClikaCpuKernels *kernels = bench_kernels ();

  printf ("Gop/s with %s, and with OpenBLAS's %s kernels\n", kernels->name,
          openblas_get_corename ());
  puts (" rows depth columns transposed  Clika OpenBLAS");
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
    for (int transpose_b = 0; transpose_b < 2; transpose_b++)
      time_product (kernels->convolution, sizes[i][0], sizes[i][1], sizes[i][2], transpose_b);
  return 0;
}
