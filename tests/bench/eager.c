/* The time of eager operations on small tensors, with the result's allocation and release. */
#include <clika/clika.h>

#include "timing.h"

#define CALLS 20000

#define TIME(label, call)                                           \
  do {                                                              \
    double times[BENCH_RUNS];                                       \
    for (int run = 0; run < BENCH_RUNS; run++) {                    \
      double start = bench_seconds ();                              \
      for (int i = 0; i < CALLS; i++)                               \
        (call);                                                     \
      times[run] = (bench_seconds () - start) / CALLS;              \
    }                                                               \
    printf ("%-24s %5.0f ns\n", label, 1e9 * bench_median (times)); \
  } while (0)
#define TIME_NEW(label, call) TIME (label, clika_tensor_unref (call))

int
main (void)
{
  ClikaTensor *x = clika_tensor_new_ones (NULL, CLIKA_TYPE_FLOAT32, 2, (gint64[]){4, 4}, NULL);
  ClikaTensor *row = clika_tensor_select (x, 0, 0, NULL), *own = clika_tensor_copy (x, NULL);
  ClikaTensor *whole = clika_tensor_cast (x, CLIKA_TYPE_INT64, NULL);

  TIME_NEW ("x + x", clika_combine (NULL, x, CLIKA_ADD, x, NULL));
  TIME_NEW ("x + row", clika_combine (NULL, x, CLIKA_ADD, row, NULL));
  TIME_NEW ("x * 2", clika_combine_scalar (NULL, x, CLIKA_MULTIPLY, 2, NULL));
  TIME_NEW ("x + x, int64", clika_combine (NULL, whole, CLIKA_ADD, whole, NULL));
  TIME ("x += x", own = clika_combine_take (NULL, own, CLIKA_ADD, x, NULL));
  TIME_NEW ("-x", clika_apply (NULL, CLIKA_NEGATE, x, NULL));
  TIME_NEW ("relu (x)", clika_apply (NULL, CLIKA_RELU, x, NULL));
  TIME_NEW ("sigmoid (x)", clika_apply (NULL, CLIKA_SIGMOID, x, NULL));
  TIME_NEW ("softmax (x)", clika_apply (NULL, CLIKA_SOFTMAX, x, NULL));
  TIME_NEW ("sum (x)", clika_reduce (NULL, CLIKA_SUM, x, 0, NULL, FALSE, NULL));
  TIME_NEW ("sum (x, 1)", clika_reduce (NULL, CLIKA_SUM, x, 1, (int[]){1}, FALSE, NULL));
  TIME_NEW ("x @ x", clika_matmul (NULL, x, x, NULL));
  clika_tensor_unref (whole);
  clika_tensor_unref (own);
  clika_tensor_unref (row);
  clika_tensor_unref (x);
  return 0;
}
