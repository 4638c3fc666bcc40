/* Sums, means and maxima over windows of a channels-last image. */
#pragma once

#include "kernels/common/image.h"
#include "kernels/common/team.h"

typedef enum {
  CLIKA_POOL_MAX, /* NaN if any element is */
  CLIKA_POOL_SUM,
  CLIKA_POOL_MEAN,           /* of the elements inside the image */
  CLIKA_POOL_MEAN_WITH_PADS, /* pads count as zeros, but what lies past them does not count */
} ClikaPoolKind;

typedef struct {
  ptrdiff_t size, stride, dilation, pad_begin, pad_end;
} ClikaPoolAxis;

/* A window with no element gives the lowest finite float as its maximum, and otherwise 0. */
typedef struct {
  ClikaPoolKind kind;
  ClikaPoolAxis y, x;
  ClikaImage input, output;
} ClikaPool;

typedef struct {
  size_t (*scratch_size) (const ClikaPool *pool, int team_size);
  void (*run) (const ClikaPool *pool, void *scratch, ClikaTeam *team);
} ClikaPoolKernels;
