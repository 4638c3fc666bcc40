/* Reductions along any axes, on any strides. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "kernels/common/number.h"
#include "kernels/cpu/loops.h"

typedef enum {
  CLIKA_FOLD_SUM,
  CLIKA_FOLD_SUM_OF_SIZES,
  CLIKA_FOLD_SUM_OF_SQUARES,
  CLIKA_FOLD_PRODUCT,
  CLIKA_FOLD_MAX,
  CLIKA_FOLD_MIN,
  CLIKA_FOLD_LOG_SUM_EXP,
  /* These give an int64 position, along one axis of under 2^31. NaN is the greatest. */
  CLIKA_FOLD_ARG_MAX,
  CLIKA_FOLD_ARG_MIN,
} ClikaFoldKind;

typedef enum {
  CLIKA_FOLD_AS_IS,
  CLIKA_FOLD_THEN_MEAN,
  CLIKA_FOLD_THEN_ROOT,
  CLIKA_FOLD_THEN_LOG,
} ClikaFoldFinish;

/* No size is zero. Only float32 has the sum of sizes, logarithms, and ties that the last wins. */
typedef struct {
  ClikaFoldKind kind;
  ClikaFoldFinish finish;
  bool last_wins_ties;
  ClikaLoops kept;    /* operand 0 is the input here, and operand 1 the output */
  ClikaLoops reduced; /* its one operand has the input's strides */
  ClikaNumber type;
} ClikaFold;

static inline float
clika_fold_get_neutral (ClikaFoldKind kind)
{
  return kind == CLIKA_FOLD_PRODUCT ? 1
         : kind == CLIKA_FOLD_MAX   ? -INFINITY
         : kind == CLIKA_FOLD_MIN   ? INFINITY
                                    : 0;
}

typedef struct {
  void (*run) (const ClikaFold *fold, ClikaTeam *team);
} ClikaReductionKernels;
