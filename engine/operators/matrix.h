/* Gemm: alpha * A B + beta * C, where the optional C broadcasts to the result. MatMul, which is
 * NumPy's with its vectors and broadcast batches, has no params. */
#pragma once

#include "engine/graph/graph.h"

typedef struct {
  float alpha, beta;
  gboolean transpose_a, transpose_b;
} ClikaGemmParams;
