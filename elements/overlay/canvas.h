/* Draws on a mapped frame in its own format, and touches only the pixels drawn. Positions count
 * from the corner of the picture's view, and everything is clipped to it. */
#pragma once

#include "elements/overlay/samples.h"
#include "elements/overlay/sheet.h"

/* A colour as the frame's components. */
typedef struct {
  guint8 components[CLIKA_LOW_BYTE + 1];
} ClikaInk;

/* Writes it as one of @samples. */
static inline void
clika_ink_pack (const ClikaInk *ink, const ClikaSamples *samples,
                guint8 value[CLIKA_MAX_SAMPLE_SIZE])
{
  for (int i = 0; i < CLIKA_MAX_SAMPLE_SIZE; i++)
    value[i] = ink->components[samples->components[i]];
}

/* @rgb is 0xRRGGBB. */
ClikaInk clika_canvas_mix_ink (const ClikaPicture *picture, guint32 rgb);

void clika_canvas_fill (const ClikaPicture *picture, GstVideoRectangle area, ClikaInk ink);
void clika_canvas_stamp (const ClikaPicture *picture, const ClikaStencil *stencil, int x, int y,
                         ClikaInk ink);
/* Mixes @values into at most a strip of samples, which lie under a stencil at (@x, @y). */
void clika_canvas_blend (const ClikaSamples *samples, ClikaRows values, const ClikaStencil *stencil,
                         int x, int y);
void clika_canvas_stroke (const ClikaPicture *picture, ClikaPoint from, ClikaPoint to, float width,
                          ClikaInk ink);
/* Mixes into each pixel of the view the ink that @numbers names for it. Number 0 is none. */
void clika_canvas_tint_by_number (const ClikaPicture *picture, const ClikaStencil *numbers,
                                  const ClikaInk inks[256], guint8 coverage);
