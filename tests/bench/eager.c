/* The time of eager operations on 4×4 tensors, with the result's allocation and release. */
#include <clika/clika.h>

#include "timing.h"

#define CALLS 2000

static const ClikaType types[] = {CLIKA_TYPE_FLOAT32, CLIKA_TYPE_FLOAT64, CLIKA_TYPE_INT32,
                                  CLIKA_TYPE_UINT8};
#define N_TYPES G_N_ELEMENTS (types)

typedef struct {
  ClikaTensor *x, *row, *column, *turned;
  ClikaTensor *own; /* nobody else holds it */
} Operands;

/* @call uses `t`, the operands of one type, and gives a tensor or fails. */
#define TIME(label, call, release)                                    \
  do {                                                                \
    printf ("| %s |", label);                                         \
    for (Operands *t = all; t < all + N_TYPES; t++) {                 \
      double times[BENCH_RUNS];                                       \
      ClikaTensor *result = NULL;                                     \
      for (int run = 0; run < BENCH_RUNS; run++) {                    \
        double start = bench_seconds ();                              \
        for (int i = 0; i < CALLS && (result = (call)); i++)          \
          (release);                                                  \
        times[run] = (bench_seconds () - start) / CALLS;              \
      }                                                               \
      printf (result ? " %.0f |" : " |", 1e9 * bench_median (times)); \
    }                                                                 \
    printf ("\n");                                                    \
  } while (0)
#define TIME_NEW(label, call) TIME (label, call, clika_tensor_unref (result))
#define COMBINE(label, a, how, b) TIME_NEW (label, clika_combine (NULL, t->a, how, t->b, NULL))
#define APPLY(label, function) TIME_NEW (label, clika_apply (NULL, function, t->x, NULL))
#define REDUCE(label, how, n_axes, axis) \
  TIME_NEW (label, clika_reduce (NULL, how, t->x, n_axes, (int[]){axis}, FALSE, NULL))

int
main (void)
{
  Operands all[N_TYPES];

  printf ("| ns |");
  for (gsize i = 0; i < N_TYPES; i++) {
    ClikaTensor *x = clika_tensor_new_full (NULL, types[i], 2, (gint64[]){4, 4}, 2, NULL);

    all[i] =
        (Operands){x, clika_tensor_select (x, 0, 0, NULL), clika_tensor_slice (x, 1, 0, 1, 1, NULL),
                   clika_tensor_permute (x, NULL, NULL), clika_tensor_copy (x, NULL)};
    printf (" %s |", clika_type_name (types[i]));
  }
  printf ("\n|---|--:|--:|--:|--:|\n");

  COMBINE ("x + x", x, CLIKA_ADD, x);
  COMBINE ("x / x", x, CLIKA_DIVIDE, x);
  COMBINE ("x ** x", x, CLIKA_POWER, x);
  COMBINE ("x < x", x, CLIKA_LESS, x);
  COMBINE ("x + row", x, CLIKA_ADD, row);
  COMBINE ("x + column", x, CLIKA_ADD, column);
  COMBINE ("x + x.T", x, CLIKA_ADD, turned);
  TIME_NEW ("x * 2", clika_combine_scalar (NULL, t->x, CLIKA_MULTIPLY, 2, NULL));
  TIME ("x += x", clika_combine_take (NULL, t->own, CLIKA_ADD, t->x, NULL), t->own = result);
  APPLY ("-x", CLIKA_NEGATE);
  APPLY ("relu", CLIKA_RELU);
  APPLY ("log", CLIKA_LOG);
  APPLY ("sigmoid", CLIKA_SIGMOID);
  APPLY ("gelu", CLIKA_GELU);
  APPLY ("softmax", CLIKA_SOFTMAX);
  TIME_NEW ("to int64", clika_convert (NULL, t->x, CLIKA_TYPE_INT64, NULL));
  REDUCE ("sum()", CLIKA_SUM, 0, 0);
  REDUCE ("sum(0)", CLIKA_SUM, 1, 0);
  REDUCE ("sum(1)", CLIKA_SUM, 1, 1);
  REDUCE ("mean(1)", CLIKA_MEAN, 1, 1);
  REDUCE ("max()", CLIKA_LARGEST, 0, 0);
  REDUCE ("argmax(1)", CLIKA_ARG_MAX, 1, 1);
  TIME_NEW ("x @ x", clika_matmul (NULL, t->x, t->x, NULL));
  TIME_NEW ("x @ x.T", clika_matmul (NULL, t->x, t->turned, NULL));
  TIME_NEW ("x @ row", clika_matmul (NULL, t->x, t->row, NULL));

  for (Operands *t = all; t < all + N_TYPES; t++) {
    clika_tensor_unref (t->own);
    clika_tensor_unref (t->turned);
    clika_tensor_unref (t->column);
    clika_tensor_unref (t->row);
    clika_tensor_unref (t->x);
  }
  return 0;
}
