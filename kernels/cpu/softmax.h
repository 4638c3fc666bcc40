/* Softmax along the last axis of the loops, from operand 1 to operand 0, on any strides. */
#pragma once

#include "kernels/cpu/loops.h"

typedef struct {
  size_t (*scratch_size) (const ClikaLoops *loops, int team_size);
  void (*run) (const ClikaLoops *loops, void *scratch, ClikaTeam *team);
  void (*run_log) (const ClikaLoops *loops, void *scratch, ClikaTeam *team);
  /* Of float64, whose rows are contiguous. */
  void (*run_doubles) (const ClikaLoops *loops, ClikaTeam *team);
} ClikaSoftmaxKernels;
