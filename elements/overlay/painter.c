#include "elements/overlay/painter.h"

#include <math.h>

#define MIN_KEYPOINT_SCORE 0.3f

enum {
  NEAR_BLACK = 0x111111,
};

/* Neighbouring classes get distant hues. All are light enough to carry dark text. */
static const guint32 palette[] = {
    0x3ddc84, 0xffb020, 0x4cc2ff, 0xff7a90, 0xc69cff, 0xf4e04d, 0x2ee6d6,
    0xff8f4d, 0x9db4ff, 0xb5e84a, 0xff8fe0, 0xe0c39a, 0x8fe9ff,
};

typedef struct {
  const ClikaPicture *picture;
  ClikaStencils *stencils;
  int line_width, font_pixels;
  /* Edges lie on multiples of this, where colour does not bleed across them. */
  int grid;
} Painter;

static int
snap (const Painter *painter, float position)
{
  return (int) lroundf (position / (float) painter->grid) * painter->grid;
}

static ClikaInk
get_class_ink (const Painter *painter, const ClikaClass *category)
{
  return clika_canvas_mix_ink (painter->picture,
                               palette[(guint) category->index % G_N_ELEMENTS (palette)]);
}

static void
paint_box (const Painter *painter, const ClikaObject *object)
{
  const ClikaBox *box = &object->box;
  int line = painter->line_width;
  int x = snap (painter, box->x), y = snap (painter, box->y);
  int width = MAX (snap (painter, box->x + box->width) - x, line);
  int height = MAX (snap (painter, box->y + box->height) - y, line);
  ClikaInk ink = get_class_ink (painter, &object->category);
  GstVideoRectangle sides[] = {
      {x, y, width, line},
      {x, y + height - line, width, line},
      {x, y, line, height},
      {x + width - line, y, line, height},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (sides); i++)
    clika_canvas_fill (painter->picture, sides[i], ink);
}

static void
paint_dot (const Painter *painter, const ClikaKeypoint *point, int radius, ClikaInk ink)
{
  clika_canvas_stamp (painter->picture, clika_stencils_get_dot (painter->stencils, radius),
                      (int) lroundf (point->x) - radius, (int) lroundf (point->y) - radius, ink);
}

static void
paint_keypoints (const Painter *painter, const ClikaObject *object)
{
  const GstVideoRectangle *view = &painter->picture->view;
  /* Small faces get small dots. */
  int fitting = (int) (fminf (object->box.width, object->box.height) / 24);
  int radius = CLAMP (fitting, 1, painter->line_width + 1);
  ClikaInk rim = clika_canvas_mix_ink (painter->picture, NEAR_BLACK);
  ClikaInk centre = get_class_ink (painter, &object->category);

  for (guint i = 0; i < object->n_keypoints; i++) {
    const ClikaKeypoint *point = &object->keypoints[i];

    if (point->score < MIN_KEYPOINT_SCORE || point->x < 0 || point->x > (float) view->w ||
        point->y < 0 || point->y > (float) view->h)
      continue;
    paint_dot (painter, point, radius + 1, rim);
    paint_dot (painter, point, radius, centre);
  }
}

/* A plate with the label and the score. It stands on @y, or hangs from it where the frame has no
 * room above. The two texts are rendered apart, so that each is found in the cache. */
static void
paint_caption (const Painter *painter, const ClikaClass *category, ClikaShow show, int x, int y)
{
  const ClikaStencil *texts[2];
  int n_texts = 0, padding = painter->font_pixels / 3, width = padding, height = 0;
  char score[16];

  g_snprintf (score, sizeof score, "%ld%%", lroundf (CLAMP (category->score, -99, 99) * 100));
  if (show & CLIKA_SHOW_LABELS)
    texts[n_texts++] = clika_stencils_get_text (painter->stencils, category->label);
  if (show & CLIKA_SHOW_SCORES)
    texts[n_texts++] = clika_stencils_get_text (painter->stencils, score);
  if (n_texts == 0)
    return;
  for (int i = 0; i < n_texts; i++) {
    width += texts[i]->width + padding;
    height = MAX (height, texts[i]->height + padding / 2);
  }

  GstVideoRectangle plate = {.w = snap (painter, (float) width),
                             .h = snap (painter, (float) height)};
  plate.x = MAX (MIN (x, painter->picture->view.w - plate.w), 0);
  plate.y = y >= plate.h ? y - plate.h : y;
  clika_canvas_fill (painter->picture, plate, get_class_ink (painter, category));

  ClikaInk ink = clika_canvas_mix_ink (painter->picture, NEAR_BLACK);
  x = plate.x + padding;
  for (int i = 0; i < n_texts; i++) {
    clika_canvas_stamp (painter->picture, texts[i], x, plate.y + (plate.h - texts[i]->height) / 2,
                        ink);
    x += texts[i]->width + padding;
  }
}

void
clika_paint_results (const ClikaPicture *picture, const ClikaResults *results, ClikaShow show,
                     const char *font, ClikaStencils *stencils)
{
  float scale = sqrtf ((float) picture->view.w * (float) picture->view.h);
  Painter painter = {
      .picture = picture,
      .stencils = stencils,
      .font_pixels = MAX ((int) (scale / 52), 12),
      .grid = 1 << picture->mapped.info.finfo->w_sub[1],
  };
  guint n_objects = clika_results_get_n_objects (results);

  painter.line_width = MAX (snap (&painter, scale / 400), 2);
  clika_stencils_begin (stencils, font, painter.font_pixels);

  /* Captions lie over every box, and the best object's over the rest. */
  for (guint i = n_objects; i-- > 0;) {
    if (show & CLIKA_SHOW_BOXES)
      paint_box (&painter, clika_results_get_object (results, i));
    if (show & CLIKA_SHOW_KEYPOINTS)
      paint_keypoints (&painter, clika_results_get_object (results, i));
  }
  for (guint i = n_objects; i-- > 0;) {
    const ClikaObject *object = clika_results_get_object (results, i);

    paint_caption (&painter, &object->category, show, snap (&painter, object->box.x),
                   snap (&painter, object->box.y));
  }

  /* At the bottom, since the captions of large objects gather at the top. */
  const ClikaClass *top_class = clika_results_get_class (results, 0);
  if (top_class && show & CLIKA_SHOW_CLASSES) {
    int margin = snap (&painter, (float) painter.font_pixels / 2);

    paint_caption (&painter, top_class, show | CLIKA_SHOW_LABELS, margin,
                   snap (&painter, (float) (picture->view.h - margin)));
  }
}
