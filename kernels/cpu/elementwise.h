/* Element-wise float32 arithmetic on any strides. The output may be one of the inputs. */
#pragma once

#include "kernels/common/activation.h"
#include "kernels/cpu/loops.h"

typedef enum {
  CLIKA_BINARY_ADD,
  CLIKA_BINARY_SUBTRACT,
  CLIKA_BINARY_MULTIPLY,
  CLIKA_BINARY_DIVIDE,
  CLIKA_BINARY_POWER,
  CLIKA_BINARY_MAX, /* NaN if either is */
  CLIKA_BINARY_MIN,
  CLIKA_BINARY_PRELU, /* the product where the first is negative, and the first elsewhere */
} ClikaBinary;

typedef struct {
  /* Operand 0 from operands 1 and 2. */
  void (*combine) (const ClikaLoops *loops, ClikaBinary binary, ClikaTeam *team);
  /* Operand 0 from operand 1. */
  void (*activate) (const ClikaLoops *loops, ClikaActivation activation, ClikaTeam *team);
} ClikaElementwiseKernels;
