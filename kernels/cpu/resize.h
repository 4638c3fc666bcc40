/* Nearest and linear resizing of a channels-last image. */
#pragma once

#include <stdbool.h>

#include "kernels/common/image.h"
#include "kernels/common/resize-taps.h"
#include "kernels/common/team.h"

typedef struct {
  bool linear; /* otherwise each pixel is a copy of its first tap */
  const ClikaResizeTaps *rows, *columns;
  ClikaImage input, output;
} ClikaResizing;

typedef struct {
  /* Does not read the taps. */
  size_t (*scratch_size) (const ClikaResizing *resizing, int team_size);
  void (*run) (const ClikaResizing *resizing, void *scratch, ClikaTeam *team);
} ClikaResizeKernels;
