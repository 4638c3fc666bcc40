/* ReduceSum, ReduceMean and the others. GlobalAveragePool and GlobalMaxPool have these params too,
 * with every axis from 2 on. */
#pragma once

#include "engine/graph/graph.h"

typedef enum {
  CLIKA_REDUCE_SUM,
  CLIKA_REDUCE_MEAN,
  CLIKA_REDUCE_MAX,
  CLIKA_REDUCE_MIN,
  CLIKA_REDUCE_PRODUCT,
  CLIKA_REDUCE_L1,
  CLIKA_REDUCE_L2,
  CLIKA_REDUCE_SUM_SQUARE,
  CLIKA_REDUCE_LOG_SUM,
  CLIKA_REDUCE_LOG_SUM_EXP,
} ClikaReduction;

typedef struct {
  ClikaReduction reduction;
  guint axes; /* a bit for each axis of the input that is reduced; there may be none */
  gboolean keep_dims;
} ClikaReduceParams;
