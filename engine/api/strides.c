/* Questions about symbolic sizes and strides, as expressions. */
#include <clika/symbolic.h>

#define APPLY(a, operation, b) clika_expr_combine (a, CLIKA_EXPR_##operation, b)

typedef struct {
  guint rank;
  const ClikaExpr *const *sizes, *const *strides;
  const ClikaExpr *one;
} Axes;

static const ClikaExpr *
has_stride (const Axes *axes, guint axis, const ClikaExpr *stride)
{
  return APPLY (APPLY (axes->sizes[axis], EQUAL, axes->one), OR,
                APPLY (axes->strides[axis], EQUAL, stride));
}

static const ClikaExpr *
is_compact (const Axes *axes, gboolean channels_last)
{
  const ClikaExpr *holds = axes->one, *stride = axes->one;

  for (guint place = axes->rank; place-- > 0;) {
    guint axis = !channels_last || place == 0 ? place : place + 1 < axes->rank ? place + 1 : 1;

    holds = APPLY (holds, AND, has_stride (axes, axis, stride));
    stride = APPLY (stride, MULTIPLY, axes->sizes[axis]);
  }
  return holds;
}

/* Each stride is the product of the sizes of the axes with smaller ones, so nothing is sorted. */
static const ClikaExpr *
is_compact_in_any_order (const Axes *axes)
{
  const ClikaExpr *holds = axes->one;

  for (guint axis = 0; axis < axes->rank; axis++) {
    const ClikaExpr *stride = axes->one;

    for (guint other = 0; other < axes->rank; other++) {
      const ClikaExpr *is_inner = clika_expr_combine (
          axes->strides[other], other > axis ? CLIKA_EXPR_LESS_OR_EQUAL : CLIKA_EXPR_LESS,
          axes->strides[axis]);

      stride = APPLY (stride, MULTIPLY,
                      APPLY (APPLY (is_inner, MULTIPLY, axes->sizes[other]), MAX, axes->one));
    }
    holds = APPLY (holds, AND, has_stride (axes, axis, stride));
  }
  return holds;
}

const ClikaExpr *
clika_scope_test_strides (ClikaScope *scope, ClikaStridesTest test, guint rank,
                          const ClikaExpr *const *sizes, const ClikaExpr *const *strides)
{
  const Axes axes = {rank, sizes, strides, clika_expr_int (scope, 1)};
  const ClikaExpr *zero = clika_expr_int (scope, 0);

  if (rank > CLIKA_MAX_RANK || (rank > 0 && (!sizes || !strides)) ||
      (guint) test > CLIKA_STRIDES_NON_OVERLAPPING_AND_DENSE)
    return NULL;
  if ((test == CLIKA_STRIDES_CHANNELS_LAST_2D && rank != 4) ||
      (test == CLIKA_STRIDES_CHANNELS_LAST_3D && rank != 5))
    return zero;

  const ClikaExpr *holds = test == CLIKA_STRIDES_NON_OVERLAPPING_AND_DENSE
                               ? is_compact_in_any_order (&axes)
                               : is_compact (&axes, test != CLIKA_STRIDES_CONTIGUOUS);
  for (guint axis = 0; axis < rank; axis++)
    holds = APPLY (holds, OR, APPLY (sizes[axis], EQUAL, zero));
  return holds;
}
