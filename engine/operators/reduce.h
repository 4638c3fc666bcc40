/* ReduceSum, ReduceMean and the others. GlobalAveragePool and GlobalMaxPool have these params too,
 * with every axis from 2 on. */
#pragma once

#include "engine/graph/graph.h"
#include "kernels/common/reduction.h"

typedef struct {
  ClikaReduction reduction;
  guint axes; /* a bit for each axis of the input that is reduced; there may be none */
  gboolean keep_dims;
} ClikaReduceParams;
