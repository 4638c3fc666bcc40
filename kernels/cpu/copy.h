/* Copying between any two layouts. */
#pragma once

#include "kernels/cpu/loops.h"

typedef struct {
  /* From operand 1 to operand 0, which do not overlap. An element has 1, 2, 4 or 8 bytes. */
  void (*run) (const ClikaLoops *loops, size_t element_size, ClikaTeam *team);
} ClikaCopyKernels;
