/* Gemm: alpha * A B + beta * C, where the optional C broadcasts to the result. MatMul, which is
 * NumPy's with its vectors and broadcast batches, has no params.
 *
 * clika.FusedMatMul multiplies rows by one constant matrix. Its optional addend is a constant bias
 * for each column, and its epilogue's optional residual has the output's shape. */
#pragma once

#include "engine/graph/graph.h"
#include "kernels/common/activation.h"

enum {
  CLIKA_PRODUCT_LEFT,
  CLIKA_PRODUCT_RIGHT,
  CLIKA_PRODUCT_ADDEND,
  CLIKA_PRODUCT_RESIDUAL,
};

typedef struct {
  float alpha, beta;
  gboolean transpose_a, transpose_b;
  ClikaEpilogue epilogue; /* of clika.FusedMatMul */
} ClikaGemmParams;
