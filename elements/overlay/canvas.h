/* Draws on a mapped frame in its own format, and touches only the pixels drawn. Positions count
 * from the corner of the picture's view, and everything is clipped to it. */
#pragma once

#include "elements/common/picture.h"
#include "elements/overlay/sheet.h"

/* A colour as the frame's components. */
typedef struct {
  guint8 components[GST_VIDEO_MAX_COMPONENTS];
} ClikaInk;

/* @rgb is 0xRRGGBB. */
ClikaInk clika_canvas_mix_ink (const ClikaPicture *picture, guint32 rgb);

void clika_canvas_fill (const ClikaPicture *picture, GstVideoRectangle area, ClikaInk ink);
void clika_canvas_stamp (const ClikaPicture *picture, const ClikaStencil *stencil, int x, int y,
                         ClikaInk ink);
void clika_canvas_stroke (const ClikaPicture *picture, ClikaPoint from, ClikaPoint to, float width,
                          ClikaInk ink);
/* Mixes into each pixel of the view the ink that @numbers names for it. Number 0 is none. */
void clika_canvas_tint_by_number (const ClikaPicture *picture, const ClikaStencil *numbers,
                                  const ClikaInk inks[256], guint8 coverage);
