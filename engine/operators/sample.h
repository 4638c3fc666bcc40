/* Operators that read an image between its pixels, at places that are data. */
#pragma once

#include "engine/graph/call.h"
#include "engine/operators/resize.h"
#include "engine/operators/window.h"

typedef enum {
  CLIKA_OUTSIDE_ZEROS,
  CLIKA_OUTSIDE_BORDER,
  CLIKA_OUTSIDE_REFLECTION,
} ClikaOutside;

/* GridSample's params. */
typedef struct {
  ClikaInterpolation interpolation;
  guint outside;
  gboolean align_corners;
} ClikaGridParams;

/* The positions along one axis that a sample blends. Those outside the image are left out. */
typedef struct {
  int count;
  gint64 position[4];
  float weight[4];
} ClikaTaps;

/* For @coordinate of a grid, which is -1 to 1 across @size. */
ClikaTaps clika_grid_find_taps (const ClikaGridParams *params, double coordinate, gint64 size);

/* Linear, at @position in pixels, with zeros outside. */
ClikaTaps clika_taps_between (double position, gint64 size);

/* The blend of the elements of @image from @offset on, with @taps for its last @rank axes. */
double clika_taps_blend (const ClikaTaps *taps, guint rank, const ClikaView *image, gint64 offset);

/* The params of clika.DeformedColumns, which gives the samples that DeformConv multiplies: from
 * an image, offsets and an optional mask to [N, pixels, taps, C]. */
typedef struct {
  ClikaWindow window;
  gint64 offset_groups;
} ClikaDeformParams;

/* What the samples of one pixel of the result share: offsets in the three inputs, which may have
 * any strides, and where its window starts. */
typedef struct {
  gint64 image, offsets, mask;
  gint64 start[CLIKA_MAX_SPATIAL_RANK];
} ClikaDeformedPixel;

/* @index counts through the whole batch. */
ClikaDeformedPixel clika_deform_find_pixel (const ClikaCall *call, gint64 index);
/* Fills @taps for each spatial axis, and returns the mask's factor. */
double clika_deform_find_taps (const ClikaCall *call, const ClikaDeformedPixel *pixel, gint64 group,
                               gint64 tap, ClikaTaps *taps);

/* RoiAlign's params, and MaxRoiPool's. */
typedef struct {
  guint takes_maximum;
  gboolean half_pixel;
  gint64 sampling_ratio;
  float scale;
} ClikaRoiParams;

/* One region of RoiAlign: the image, and for y and x its bins and the samples in each. */
typedef struct {
  gint64 item;
  float start[2], bin[2];
  gint64 samples[2];
} ClikaRoi;

gboolean clika_roi_read (const ClikaCall *call, gint64 index, ClikaRoi *roi, GError **error);
ClikaTaps clika_roi_find_taps (const ClikaRoi *roi, guint axis, gint64 bin, gint64 sample,
                               gint64 size);
