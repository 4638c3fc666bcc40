/* Resize and Upsample. All inputs but the first are read by the shape rule alone. */
#pragma once

#include "engine/graph/call.h"
#include "engine/graph/graph.h"
#include "kernels/common/resize-taps.h"

typedef enum {
  CLIKA_INTERPOLATION_NEAREST,
  CLIKA_INTERPOLATION_LINEAR,
  CLIKA_INTERPOLATION_CUBIC,
} ClikaInterpolation;

typedef enum {
  CLIKA_COORDINATES_HALF_PIXEL,
  CLIKA_COORDINATES_HALF_PIXEL_SYMMETRIC,
  CLIKA_COORDINATES_PYTORCH_HALF_PIXEL,
  CLIKA_COORDINATES_ALIGN_CORNERS,
  CLIKA_COORDINATES_ASYMMETRIC,
  CLIKA_COORDINATES_TF_HALF_PIXEL_FOR_NN,
  CLIKA_COORDINATES_TF_CROP_AND_RESIZE, /* alone uses the region and the extrapolation value */
} ClikaCoordinates;

typedef enum {
  CLIKA_ROUND_PREFER_FLOOR,
  CLIKA_ROUND_PREFER_CEIL,
  CLIKA_ROUND_FLOOR,
  CLIKA_ROUND_CEIL,
  CLIKA_ROUND_BY_SCALE, /* before opset 11: down when enlarging, up when shrinking */
} ClikaRounding;

typedef struct {
  ClikaInterpolation interpolation;
  ClikaCoordinates coordinates;
  ClikaRounding rounding;
  gboolean antialias, exclude_outside;
  float cubic_coefficient, extrapolation_value;
  /* For each axis of the input. A scale of 0 stands for the output's size over the input's. An
   * axis that the node leaves alone has the scale 1, or 0 and equal sizes. */
  float scale[CLIKA_MAX_RANK];
  float region_start[CLIKA_MAX_RANK], region_end[CLIKA_MAX_RANK];
} ClikaResizeParams;

/* Where output @position of @axis lies in the input, in elements and not clamped. Plain linear
 * interpolation clamps it to [0, @input_size - 1] and blends the two neighbours. */
float clika_resize_source (const ClikaResizeParams *params, guint axis, gint64 input_size,
                           gint64 output_size, gint64 position);

/* That coordinate rounded as the node asks, and clamped to the input. */
gint64 clika_resize_nearest (const ClikaResizeParams *params, guint axis, gint64 input_size,
                             gint64 output_size, gint64 position);

/* Keys' cubic filter with the coefficient @a, which is this unless a node says otherwise. */
#define CLIKA_CUBIC_COEFFICIENT (-0.75F)
double clika_cubic_weight (double distance, double a);

/* For a linear or cubic filter: how many inputs an output blends along @axis, at most; and that
 * many shares for output @position, where the inputs lie @stride apart. */
gint64 clika_resize_count_taps (const ClikaCall *call, guint axis);
void clika_resize_list_shares (const ClikaCall *call, guint axis, gint64 position, gint64 stride,
                               ClikaBlendShare *shares);

/* The reference kernel. */
gboolean clika_resize_run (const ClikaCall *call, GError **error);
