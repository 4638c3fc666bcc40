/* The inner loops of operators whose places are data: blending pixels, and comparing boxes. */
#pragma once

#include "kernels/common/boxes.h"
#include "kernels/common/resize-taps.h"

typedef struct {
  /* @length results, each the weighted sum of its place in the runs. With @adds they are added to
   * what is there. */
  void (*blend) (float *result, const float *image, const ClikaBlendShare *shares,
                 ptrdiff_t n_shares, ptrdiff_t length, bool adds);
  ClikaOverlapFunc overlaps;
} ClikaSamplingKernels;
