/* The sliding window that convolution and pooling share. */
#pragma once

#include "engine/graph/graph.h"

#define CLIKA_MAX_SPATIAL_RANK 3

/* auto_pad is resolved into the pads. Those of a transposed convolution may be negative. */
typedef struct {
  guint rank;
  gint64 kernel[CLIKA_MAX_SPATIAL_RANK];
  gint64 stride[CLIKA_MAX_SPATIAL_RANK];
  gint64 dilation[CLIKA_MAX_SPATIAL_RANK];
  ClikaDim pad_begin[CLIKA_MAX_SPATIAL_RANK];
  ClikaDim pad_end[CLIKA_MAX_SPATIAL_RANK];
} ClikaWindow;
