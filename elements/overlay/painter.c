#include "elements/overlay/painter.h"

#include <math.h>

#include "elements/overlay/brush.h"

#define MIN_KEYPOINT_SCORE 0.3f

enum {
  TINT = 110, /* how much of a mask's colour covers the picture, of 255 */
  WHITE = 0xffffff,
  BODY_KEYPOINTS = 17,
  HAND_KEYPOINTS = 21,
};

/* Two keypoints, and a number that picks the colour. */
typedef guint8 Bone[3];

/* COCO's order: the nose, then the left and right eye, ear, shoulder, elbow, wrist, hip, knee and
 * ankle. */
static const Bone body[] = {
    {0, 1, 0}, {0, 2, 0}, {1, 3, 0}, {2, 4, 0},  {5, 6, 5},   {5, 11, 5},  {6, 12, 5},  {11, 12, 5},
    {5, 7, 2}, {7, 9, 2}, {6, 8, 3}, {8, 10, 3}, {11, 13, 2}, {13, 15, 2}, {12, 14, 3}, {14, 16, 3},
};

struct ClikaPainter {
  ClikaStencils *stencils;
  ClikaSheet sheet;
};

ClikaPainter *
clika_painter_new (void)
{
  ClikaPainter *painter = g_new0 (ClikaPainter, 1);

  painter->stencils = clika_stencils_new ();
  return painter;
}

void
clika_painter_free (ClikaPainter *painter)
{
  clika_stencils_free (painter->stencils);
  clika_sheet_clear (&painter->sheet);
  g_free (painter);
}

/* A tracked object keeps a colour of its own. */
static ClikaInk
get_object_ink (const ClikaBrush *brush, const ClikaObject *object, ClikaShow show)
{
  const ClikaClass *category = &object->category;

  if (object->track && show & CLIKA_SHOW_IDS)
    return clika_brush_pick_ink (brush, object->track - 1);
  return clika_brush_pick_ink (brush, category->index >= 0 ? (guint) category->index
                                                           : g_str_hash (category->label));
}

static void
paint_matte (const ClikaBrush *brush, ClikaSheet *sheet, const ClikaMap *matte,
             GstVideoRectangle area, ClikaInk ink)
{
  ClikaStencil *stencil = clika_sheet_sample (sheet, matte, area);

  if (!stencil)
    return;
  /* A short ramp around the middle leaves a crisp edge that is not jagged. */
  for (gsize i = 0, count = (gsize) stencil->stride * stencil->height; i < count; i++) {
    const gint16 ramp = (gint16) ((stencil->coverage[i] - 128) * 8 + TINT / 2);
    stencil->coverage[i] = CLAMP (ramp, 0, TINT);
  }
  clika_canvas_stamp (brush->picture, stencil, area.x, area.y, ink);
}

/* Class 0 is the background. */
static void
paint_class_map (const ClikaBrush *brush, ClikaSheet *sheet, const ClikaMap *map,
                 GstVideoRectangle whole)
{
  const ClikaStencil *numbers = clika_sheet_sample (sheet, map, whole);
  ClikaInk inks[256];

  for (guint i = 0; i < G_N_ELEMENTS (inks); i++)
    inks[i] = clika_brush_pick_ink (brush, i);
  if (numbers)
    clika_canvas_tint_by_number (brush->picture, numbers, inks, TINT);
}

static void
paint_masks (const ClikaBrush *brush, ClikaSheet *sheet, const ClikaResults *results,
             ClikaShow show)
{
  const GstVideoRectangle whole = {0, 0, brush->picture->view.w, brush->picture->view.h};

  for (guint i = 0; i < clika_results_get_n_maps (results); i++) {
    const ClikaMap *map = clika_results_get_map (results, i);

    if (map->kind == CLIKA_MAP_CLASSES)
      paint_class_map (brush, sheet, map, whole);
    else if (map->kind == CLIKA_MAP_MATTE)
      paint_matte (brush, sheet, map, whole, clika_brush_pick_ink (brush, 0));
  }
  for (guint i = clika_results_get_n_objects (results); i-- > 0;) {
    const ClikaObject *object = clika_results_get_object (results, i);

    if (object->mask)
      paint_matte (brush, sheet, object->mask,
                   clika_box_to_area (&object->box, 0, whole.w, whole.h),
                   get_object_ink (brush, object, show));
  }
}

static gboolean
is_visible (const ClikaBrush *brush, const ClikaKeypoint *point)
{
  const GstVideoRectangle *view = &brush->picture->view;

  return point->score >= MIN_KEYPOINT_SCORE && point->x >= 0 && point->x <= (float) view->w &&
         point->y >= 0 && point->y <= (float) view->h;
}

static void
paint_bone (const ClikaBrush *brush, const ClikaObject *object, const Bone bone)
{
  const ClikaKeypoint *from = &object->keypoints[bone[0]], *to = &object->keypoints[bone[1]];
  const float width = CLAMP (object->box.height / 120, 1.5f, (float) brush->line_width + 1);

  if (is_visible (brush, from) && is_visible (brush, to))
    clika_canvas_stroke (brush->picture, (ClikaPoint){from->x, from->y}, (ClikaPoint){to->x, to->y},
                         width, clika_brush_pick_ink (brush, bone[2]));
}

static void
paint_skeleton (const ClikaBrush *brush, const ClikaObject *object)
{
  for (gsize i = 0; object->n_keypoints == BODY_KEYPOINTS && i < G_N_ELEMENTS (body); i++)
    paint_bone (brush, object, body[i]);
  /* The wrist, then four joints for each finger. */
  for (guint8 i = 1; object->n_keypoints == HAND_KEYPOINTS && i < HAND_KEYPOINTS; i++)
    paint_bone (brush, object, (Bone){i % 4 == 1 ? 0 : i - 1, i, (i - 1) / 4});
}

static void
paint_keypoints (const ClikaBrush *brush, const ClikaObject *object, ClikaInk ink)
{
  /* Small faces get small dots. */
  const int fitting = (int) (fminf (object->box.width, object->box.height) / 24);

  for (guint i = 0; i < object->n_keypoints; i++)
    if (is_visible (brush, &object->keypoints[i]))
      clika_brush_draw_dot (brush, (ClikaPoint){object->keypoints[i].x, object->keypoints[i].y},
                            CLAMP (fitting, 1, brush->line_width + 1), ink);
}

/* Such as a turned box, or a line of text. */
static gboolean
is_outlined_by_polygon (const ClikaObject *object)
{
  return object->n_polygon > 0 && !object->mask;
}

static void
paint_shape (const ClikaBrush *brush, const ClikaObject *object, ClikaShow show)
{
  const ClikaInk ink = get_object_ink (brush, object, show);

  if (show & CLIKA_SHOW_BOXES && is_outlined_by_polygon (object))
    clika_brush_draw_path (brush, object->polygon, object->n_polygon, TRUE, ink);
  else if (show & CLIKA_SHOW_BOXES)
    clika_brush_draw_box (brush, &object->box, ink);
  if (show & CLIKA_SHOW_SKELETONS)
    paint_skeleton (brush, object);
  if (show & CLIKA_SHOW_KEYPOINTS)
    paint_keypoints (brush, object, ink);
}

static void
add_number (ClikaCaption *caption, const ClikaBrush *brush, const char *before, gint64 number,
            const char *after)
{
  char text[32];

  g_snprintf (text, sizeof text, "%s%" G_GINT64_FORMAT "%s", before, number, after);
  clika_caption_add (caption, brush, text);
}

static void
add_score (ClikaCaption *caption, const ClikaBrush *brush, const ClikaClass *category,
           ClikaShow show)
{
  if (show & CLIKA_SHOW_SCORES)
    add_number (caption, brush, "", lroundf (CLAMP (category->score, -99, 99) * 100), "%");
}

static void
add_findings (ClikaCaption *caption, const ClikaBrush *brush, const ClikaResults *findings,
              const ClikaClass *top, ClikaShow show)
{
  if (top && show & CLIKA_SHOW_CLASSES) {
    clika_caption_add (caption, brush, top->label);
    add_score (caption, brush, top, show);
  }
  if (show & CLIKA_SHOW_TEXT)
    clika_caption_add (caption, brush, clika_results_get_text (findings));
}

static ClikaPoint
find_top (const ClikaPoint *points, guint count)
{
  ClikaPoint top = points[0];

  for (guint i = 1; i < count; i++)
    if (points[i].y < top.y || (points[i].y == top.y && points[i].x < top.x))
      top = points[i];
  return top;
}

static void
paint_object_caption (const ClikaBrush *brush, const ClikaObject *object, ClikaShow show)
{
  /* What was read says more than that it is text. */
  const gboolean was_read =
      show & CLIKA_SHOW_TEXT && object->findings && clika_results_get_text (object->findings);
  ClikaCaption caption = {0};
  ClikaPoint corner = {object->box.x, object->box.y};

  if (show & CLIKA_SHOW_LABELS && !was_read)
    clika_caption_add (&caption, brush, object->category.label);
  if (show & CLIKA_SHOW_IDS && object->track)
    add_number (&caption, brush, "#", (gint64) object->track, "");
  if (!was_read)
    add_score (&caption, brush, &object->category, show);
  if (object->findings)
    add_findings (&caption, brush, object->findings, clika_results_get_class (object->findings, 0),
                  show);
  if (object->oriented && object->n_polygon > 0 && !was_read)
    corner = find_top (object->polygon, object->n_polygon);
  clika_brush_draw_caption (brush, &caption, corner, get_object_ink (brush, object, show));
}

/* An arrowhead on the middle of the first stretch points to the side that counts as in. */
static void
paint_direction (const ClikaBrush *brush, const ClikaCounter *line, ClikaInk ink)
{
  const ClikaPoint a = line->points[0], b = line->points[1];
  const float scale = 0.6f * (float) brush->font_pixels / MAX (hypotf (b.x - a.x, b.y - a.y), 1);
  const ClikaPoint middle = {(a.x + b.x) / 2, (a.y + b.y) / 2};
  const ClikaPoint along = {(b.x - a.x) * scale, (b.y - a.y) * scale};
  const ClikaPoint head[] = {{middle.x - along.x, middle.y - along.y},
                             {middle.x - along.y, middle.y + along.x},
                             {middle.x + along.x, middle.y + along.y}};

  clika_brush_draw_path (brush, head, G_N_ELEMENTS (head), FALSE, ink);
}

static void
paint_counter (const ClikaBrush *brush, const ClikaCounter *counter, ClikaShow show)
{
  const ClikaInk ink = clika_canvas_mix_ink (brush->picture, WHITE);
  ClikaCaption caption = {0};

  if (show & CLIKA_SHOW_ZONES) {
    clika_brush_draw_path (brush, counter->points, counter->n_points, counter->is_zone, ink);
    if (!counter->is_zone)
      paint_direction (brush, counter, ink);
  }
  if (!(show & CLIKA_SHOW_COUNTS))
    return;
  clika_caption_add (&caption, brush, counter->name);
  if (counter->is_zone) {
    add_number (&caption, brush, " ", counter->occupancy, "");
  } else {
    add_number (&caption, brush, " in ", (gint64) counter->in, "");
    add_number (&caption, brush, " out ", (gint64) counter->out, "");
  }
  clika_brush_draw_caption (brush, &caption, find_top (counter->points, counter->n_points), ink);
}

/* The classes of a map are its colours, and no verdict on the frame. */
static const ClikaClass *
find_verdict (const ClikaResults *results)
{
  guint index = 0;

  for (guint i = 0; i < clika_results_get_n_maps (results); i++)
    if (clika_results_get_map (results, i)->first_class == index)
      index += clika_results_get_map (results, i)->n_classes;
  return clika_results_get_class (results, index);
}

static void
paint_legend (const ClikaBrush *brush, const ClikaResults *results, const ClikaMap *map,
              ClikaPoint *corner)
{
  for (guint i = 0; i < map->n_classes && corner->y > 2 * (float) brush->font_pixels; i++) {
    const ClikaClass *category = clika_results_get_class (results, map->first_class + i);
    ClikaCaption caption = {0};

    if (category->index == 0)
      continue;
    clika_caption_add (&caption, brush, category->label);
    clika_brush_draw_caption (brush, &caption, *corner,
                              clika_brush_pick_ink (brush, (guint) category->index));
    corner->y -= 1.6f * (float) brush->font_pixels;
  }
}

/* At the bottom, since the captions of large objects gather at the top. */
static void
paint_frame_caption (const ClikaBrush *brush, const ClikaResults *results, ClikaShow show)
{
  const float margin = (float) brush->font_pixels / 2;
  const ClikaClass *top = find_verdict (results);
  ClikaPoint corner = {margin, (float) brush->picture->view.h - margin};
  ClikaCaption caption = {0};

  for (guint i = 0; show & CLIKA_SHOW_CLASSES && i < clika_results_get_n_maps (results); i++)
    paint_legend (brush, results, clika_results_get_map (results, i), &corner);
  add_findings (&caption, brush, results, top, show);
  clika_brush_draw_caption (brush, &caption, corner,
                            clika_brush_pick_ink (brush, top ? (guint) top->index : 0));
}

void
clika_painter_paint (ClikaPainter *painter, const ClikaPicture *picture,
                     const ClikaResults *results, ClikaShow show, const char *font)
{
  const ClikaBrush brush = clika_brush_new (picture, font, painter->stencils);
  const guint n_objects = clika_results_get_n_objects (results);

  if (show & CLIKA_SHOW_MASKS)
    paint_masks (&brush, &painter->sheet, results, show);
  /* Captions lie over every box, and the best object's over the rest. */
  for (guint i = n_objects; i-- > 0;)
    paint_shape (&brush, clika_results_get_object (results, i), show);
  for (guint i = n_objects; i-- > 0;)
    paint_object_caption (&brush, clika_results_get_object (results, i), show);
  for (guint i = 0; i < clika_results_get_n_counters (results); i++)
    paint_counter (&brush, clika_results_get_counter (results, i), show);
  paint_frame_caption (&brush, results, show);
}
