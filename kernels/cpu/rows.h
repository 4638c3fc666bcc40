/* Statistics along each row of a dense float32 matrix. */
#pragma once

#include <stdbool.h>

#include "kernels/common/team.h"

typedef struct {
  float *output;
  const float *input;
  ptrdiff_t rows, length;
} ClikaRows;

typedef struct {
  /* Layer normalisation. @scale has an element for each column; so has @bias, unless NULL. If it
   * @keeps_mean, it only divides by the root of the mean square. */
  void (*normalize) (const ClikaRows *rows, const float *scale, const float *bias, float epsilon,
                     bool keeps_mean, ClikaTeam *team);
  /* Whether every magnitude is under @limit, which NaN is not. */
  bool (*all_below) (const float *values, ptrdiff_t count, float limit, ClikaTeam *team);
} ClikaRowKernels;
