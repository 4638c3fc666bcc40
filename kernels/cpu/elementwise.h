/* Element-wise float32 arithmetic on any strides. The output may be one of the inputs. */
#pragma once

#include "kernels/common/activation.h"
#include "kernels/common/binary.h"
#include "kernels/cpu/loops.h"

typedef struct {
  /* Operand 0 from operands 1 and 2. */
  void (*combine) (const ClikaLoops *loops, ClikaBinary binary, ClikaTeam *team);
  /* Operand 0 from operand 1. */
  void (*activate) (const ClikaLoops *loops, ClikaActivation activation, ClikaTeam *team);
} ClikaElementwiseKernels;
