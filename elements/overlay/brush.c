#include "elements/overlay/brush.h"

#include <math.h>

enum {
  NEAR_BLACK = 0x111111,
};

static const guint32 palette[] = {
    0x3ddc84, 0xffb020, 0x4cc2ff, 0xff7a90, 0xc69cff, 0xf4e04d, 0x2ee6d6,
    0xff8f4d, 0x9db4ff, 0xb5e84a, 0xff8fe0, 0xe0c39a, 0x8fe9ff,
};

static int
snap (const ClikaBrush *brush, float position)
{
  return (int) lroundf (position / (float) brush->grid) * brush->grid;
}

ClikaBrush
clika_brush_new (const ClikaPicture *picture, const char *font, ClikaStencils *stencils)
{
  const float scale = sqrtf ((float) picture->view.w * (float) picture->view.h);
  ClikaBrush brush = {
      .picture = picture,
      .stencils = stencils,
      .font_pixels = MAX ((int) (scale / 52), 12),
      .grid = 1 << picture->mapped.info.finfo->w_sub[1],
      .dark = clika_canvas_mix_ink (picture, NEAR_BLACK),
  };

  brush.line_width = MAX (snap (&brush, scale / 400), 2);
  clika_stencils_begin (stencils, font, brush.font_pixels);
  return brush;
}

ClikaInk
clika_brush_pick_ink (const ClikaBrush *brush, guint64 number)
{
  return clika_canvas_mix_ink (brush->picture, palette[number % G_N_ELEMENTS (palette)]);
}

void
clika_brush_draw_box (const ClikaBrush *brush, const ClikaBox *box, ClikaInk ink)
{
  int line = brush->line_width;
  int x = snap (brush, box->x), y = snap (brush, box->y);
  int width = MAX (snap (brush, box->x + box->width) - x, line);
  int height = MAX (snap (brush, box->y + box->height) - y, line);
  GstVideoRectangle sides[] = {
      {x, y, width, line},
      {x, y + height - line, width, line},
      {x, y, line, height},
      {x + width - line, y, line, height},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (sides); i++)
    clika_canvas_fill (brush->picture, sides[i], ink);
}

void
clika_brush_draw_path (const ClikaBrush *brush, const ClikaPoint *points, guint count,
                       gboolean closed, ClikaInk ink)
{
  for (guint i = 0; i + !closed < count; i++)
    clika_canvas_stroke (brush->picture, points[i], points[(i + 1) % count],
                         (float) brush->line_width, ink);
}

static void
stamp_dot (const ClikaBrush *brush, ClikaPoint centre, int radius, ClikaInk ink)
{
  clika_canvas_stamp (brush->picture, clika_stencils_get_dot (brush->stencils, radius),
                      (int) lroundf (centre.x) - radius, (int) lroundf (centre.y) - radius, ink);
}

void
clika_brush_draw_dot (const ClikaBrush *brush, ClikaPoint centre, int radius, ClikaInk ink)
{
  stamp_dot (brush, centre, radius + 1, brush->dark);
  stamp_dot (brush, centre, radius, ink);
}

void
clika_caption_add (ClikaCaption *caption, const ClikaBrush *brush, const char *text)
{
  if (text && *text && caption->count < G_N_ELEMENTS (caption->texts))
    caption->texts[caption->count++] = clika_stencils_get_text (brush->stencils, text);
}

void
clika_brush_draw_caption (const ClikaBrush *brush, const ClikaCaption *caption, ClikaPoint corner,
                          ClikaInk ink)
{
  const GstVideoRectangle *view = &brush->picture->view;
  const int padding = brush->font_pixels / 3;
  const int y = snap (brush, CLAMP (corner.y, 0, (float) view->h));
  int x = snap (brush, CLAMP (corner.x, 0, (float) view->w)), width = padding, height = 0;

  if (caption->count == 0)
    return;
  for (guint i = 0; i < caption->count; i++) {
    width += caption->texts[i]->width + padding;
    height = MAX (height, caption->texts[i]->height + padding / 2);
  }

  GstVideoRectangle plate = {.w = snap (brush, (float) width), .h = snap (brush, (float) height)};
  plate.x = MAX (MIN (x, view->w - plate.w), 0);
  plate.y = y >= plate.h ? y - plate.h : y;
  clika_canvas_fill (brush->picture, plate, ink);

  x = plate.x + padding;
  for (guint i = 0; i < caption->count; i++) {
    const ClikaStencil *text = caption->texts[i];

    clika_canvas_stamp (brush->picture, text, x, plate.y + (plate.h - text->height) / 2,
                        brush->dark);
    x += text->width + padding;
  }
}
