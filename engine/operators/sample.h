/* Operators that read an image between its pixels, at places that are data. */
#pragma once

#include "engine/graph/call.h"
#include "engine/operators/resize.h"
#include "engine/operators/window.h"

enum {
  CLIKA_OUTSIDE_ZEROS,
  CLIKA_OUTSIDE_BORDER,
  CLIKA_OUTSIDE_REFLECTION,
};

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
void clika_grid_find_taps (const ClikaGridParams *params, double coordinate, gint64 size,
                           ClikaTaps *taps);

/* Linear, at @position in pixels, with zeros outside. */
static inline void
clika_taps_set_between (ClikaTaps *taps, double position, gint64 size)
{
  taps->count = 0;
  if (!(position > -1 && position < (double) size))
    return;

  /* Rounding down by conversion saves a call. */
  gint64 below = (gint64) position - (position < 0);
  float share = (float) (position - (double) below);

  taps->position[0] = MAX (below, 0);
  taps->weight[0] = below < 0 ? share : 1 - share;
  taps->position[1] = below + 1;
  taps->weight[1] = share;
  taps->count = below >= 0 && below + 1 < size ? 2 : 1;
}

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
/* Fills @taps for each spatial axis, for position @tap of the kernel, and returns the factor at the
 * mask's @channel. */
double clika_deform_find_taps (const ClikaCall *call, const ClikaDeformedPixel *pixel,
                               gint64 channel, const gint64 *tap, ClikaTaps *taps);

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
void clika_roi_find_taps (const ClikaRoi *roi, guint axis, gint64 bin, gint64 sample, gint64 size,
                          ClikaTaps *taps);
