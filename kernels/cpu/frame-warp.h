/* A turned part of a picture, made upright. */
#pragma once

#include "kernels/common/frame-warp.h"

typedef struct {
  /* Fills @rgb, which is dense. */
  void (*run) (const ClikaFrameWarp *warp, uint8_t *rgb);
} ClikaWarpKernels;
