/* From a decoder's planes to a model's input in one pass: scaling, colour and normalisation. */
#pragma once

#include "kernels/common/frame-sampling.h"
#include "kernels/common/image.h"
#include "kernels/common/team.h"

/* The output has 1 or 3 channels, and each row is dense, in planes or interleaved. There is
 * a sampling for each picture of its batch. */
typedef struct {
  size_t (*scratch_size) (const ClikaImage *output, int team_size);
  void (*run) (const ClikaFrameSampling *samplings, const ClikaImage *output, void *scratch,
               ClikaTeam *team);
} ClikaFrameKernels;
