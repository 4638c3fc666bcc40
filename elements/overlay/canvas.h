/* Draws on a mapped frame in its own format, and touches only the pixels drawn. Positions count
 * from the corner of the picture's view, and everything is clipped to it. */
#pragma once

#include "elements/common/picture.h"

/* A colour as the frame's components. */
typedef struct {
  guint8 components[GST_VIDEO_MAX_COMPONENTS];
} ClikaInk;

/* How much ink each pixel gets, in 0..255. */
typedef struct {
  int width, height, stride;
  guint8 coverage[];
} ClikaStencil;

/* @rgb is 0xRRGGBB. */
ClikaInk clika_canvas_mix_ink (const ClikaPicture *picture, guint32 rgb);

void clika_canvas_fill (const ClikaPicture *picture, GstVideoRectangle area, ClikaInk ink);
void clika_canvas_stamp (const ClikaPicture *picture, const ClikaStencil *stencil, int x, int y,
                         ClikaInk ink);
