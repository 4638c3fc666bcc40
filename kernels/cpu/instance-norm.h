/* Normalising each channel, or each group of channels, of each picture over its pixels. */
#pragma once

#include "kernels/common/image.h"
#include "kernels/common/team.h"

/* The images have the same sizes, and none is zero. */
typedef struct {
  ClikaImage input, output;
  const float *scale, *bias; /* an entry serves @channels_in_entry neighbours */
  float epsilon;
  ptrdiff_t channels_in_group, channels_in_entry;
} ClikaInstanceNorm;

typedef struct {
  size_t (*scratch_size) (const ClikaImage *input);
  void (*run) (const ClikaInstanceNorm *norm, void *scratch, ClikaTeam *team);
} ClikaInstanceNormKernels;
