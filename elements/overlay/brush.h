/* The marks that results are drawn with, in sizes that follow the frame's. */
#pragma once

#include "elements/overlay/stencils.h"

typedef struct {
  const ClikaPicture *picture;
  ClikaStencils *stencils;
  int line_width, font_pixels;
  /* Edges lie on multiples of this, where colour does not bleed across them. */
  int grid;
  ClikaInk dark; /* of text, and around dots */
} ClikaBrush;

/* Texts that are rendered apart, so that each is found in the cache. */
typedef struct {
  const ClikaStencil *texts[6];
  guint count;
} ClikaCaption;

/* Begins a frame. */
ClikaBrush clika_brush_new (const ClikaPicture *picture, const char *font, ClikaStencils *stencils);

/* Neighbouring numbers get distant hues. All are light enough to carry dark text. */
ClikaInk clika_brush_pick_ink (const ClikaBrush *brush, guint64 number);

void clika_brush_draw_box (const ClikaBrush *brush, const ClikaBox *box, ClikaInk ink);
void clika_brush_draw_path (const ClikaBrush *brush, const ClikaPoint *points, guint count,
                            gboolean closed, ClikaInk ink);
void clika_brush_draw_dot (const ClikaBrush *brush, ClikaPoint centre, int radius, ClikaInk ink);

/* Leaves out a @text that is NULL or empty, or for which there is no room. */
void clika_caption_add (ClikaCaption *caption, const ClikaBrush *brush, const char *text);
/* A plate that stands on @corner, or hangs from it where the frame has no room above. */
void clika_brush_draw_caption (const ClikaBrush *brush, const ClikaCaption *caption,
                               ClikaPoint corner, ClikaInk ink);
