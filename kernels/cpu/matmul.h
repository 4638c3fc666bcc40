/* The product of two matrices of which neither is known in advance. */
#pragma once

#include "kernels/common/number.h"
#include "kernels/common/team.h"

/* Strides count elements. */
typedef struct {
  void *data;
  ptrdiff_t batch_stride, row_stride, column_stride;
} ClikaMatrices;

/* c = a b for each of @batch pairs. Strides are free, but for c's column stride, which is 1. No
 * size is zero, and c overlaps nothing. Integers wrap. */
typedef struct {
  ptrdiff_t batch, rows, depth, columns;
  ClikaMatrices a, b, c;
  ClikaNumber type; /* of four or eight bytes */
} ClikaMatMul;

typedef struct {
  size_t (*scratch_size) (const ClikaMatMul *product, int team_size);
  /* @scratch is aligned to 64 bytes. A long product of float32 takes subnormals as zeros. */
  void (*run) (const ClikaMatMul *product, void *scratch, ClikaTeam *team);
} ClikaMatMulKernels;
