/* Normalising each channel of each picture over its pixels. */
#pragma once

#include "kernels/common/image.h"
#include "kernels/common/team.h"

/* The images have the same sizes, and none is zero. */
typedef struct {
  ClikaImage input, output;
  const float *scale, *bias; /* for each channel */
  float epsilon;
} ClikaInstanceNorm;

typedef struct {
  size_t (*scratch_size) (const ClikaImage *input);
  void (*run) (const ClikaInstanceNorm *norm, void *scratch, ClikaTeam *team);
} ClikaInstanceNormKernels;
