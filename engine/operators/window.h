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

/* The input positions from a window's first tap to its last. */
static inline gint64
clika_window_span (const ClikaWindow *window, guint axis)
{
  return (window->kernel[axis] - 1) * window->dilation[axis] + 1;
}

/* Reads the window's attributes for an input [N,C,...]. @weights gives the kernel's sizes, or is
 * NULL for the attribute alone. Sets the rank, batch and spatial sizes of @output. */
gboolean clika_window_infer (ClikaNode *node, const ClikaShape *weights, gboolean ceil_mode,
                             ClikaWindow *window, ClikaShape *output, GError **error);
/* The same for another image than input 0. */
gboolean clika_window_infer_over (ClikaNode *node, const ClikaValue *input,
                                  const ClikaShape *weights, gboolean ceil_mode,
                                  ClikaWindow *window, ClikaShape *output, GError **error);
/* The same for ConvTranspose. Its output_padding is taken off the end pads. */
gboolean clika_window_infer_transposed (ClikaNode *node, const ClikaShape *weights,
                                        ClikaWindow *window, ClikaShape *output, GError **error);
