/* Evaluating a formula on any strides. Operand 0 of the loops is the result, and the formula's
 * inputs follow. Each operand has its element size set, or 0 if no term reads it. */
#pragma once

#include "kernels/common/formula.h"
#include "kernels/cpu/loops.h"

typedef struct {
  size_t (*scratch_size) (int team_size);
  /* False if an integer is divided by zero. */
  bool (*run) (const ClikaFormula *formula, const ClikaLoops *loops, void *scratch,
               ClikaTeam *team);
} ClikaFormulaKernels;
