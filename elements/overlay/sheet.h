/* Stencils that are made anew for each frame, from its maps and masks. */
#pragma once

#include <clika/results.h>

#include "elements/overlay/samples.h"

/* How much ink each pixel gets, in 0..255. */
typedef struct {
  int width, height, stride;
  guint8 coverage[];
} ClikaStencil;

/* A row may be read a little past its end. */
static inline gsize
clika_stencil_get_size (int stride, int height)
{
  return sizeof (ClikaStencil) + (gsize) stride * height + (gsize) 2 * CLIKA_RUN;
}

/* The row that is nearest to @y. */
static inline const guint8 *
clika_stencil_get_row (const ClikaStencil *stencil, int y)
{
  return stencil->coverage + (gssize) CLAMP (y, 0, stencil->height - 1) * stencil->stride;
}

/* Room for one stencil, which is kept from use to use. It begins zeroed. */
typedef struct {
  ClikaStencil *stencil;
  gsize room;
} ClikaSheet;

void clika_sheet_clear (ClikaSheet *sheet);
/* These return the sheet's stencil, or NULL for lack of memory. */
ClikaStencil *clika_sheet_resize (ClikaSheet *sheet, int width, int height);
ClikaStencil *clika_sheet_sample (ClikaSheet *sheet, const ClikaMap *map, GstVideoRectangle area);

/* The pixels that @box touches once it has grown by @margin times its size on each side, within a
 * frame of @width by @height. */
GstVideoRectangle clika_box_to_area (const ClikaBox *box, float margin, int width, int height);
