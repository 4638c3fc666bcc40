/* Straight lines with smooth edges. Cairo would have to draw on a stencil as large as the line's
 * box, and this touches only the line. */
#include <math.h>

#include "elements/overlay/canvas.h"

/* A sample, in the fixed-point positions across a stroke. */
#define ONE ((gint64) 1 << 24)
#define FARTHEST 1e9f

/* A stroke in one group of samples. It is walked along the axis on which it is longer. */
typedef struct {
  float from, to;      /* along that axis, rising */
  float centre, slope; /* across it, at @from */
  float half_width;    /* across it */
  int length, breadth; /* of the samples */
  gssize step_along, step_across;
} Walk;

static inline gint64
to_fixed (float position)
{
  return (gint64) (CLAMP (position, -FARTHEST, FARTHEST) * (float) ONE);
}

/* In 0..255, of a position that is not negative. */
static inline guint8
get_fraction (guint64 position)
{
  return (guint8) (position / (ONE / 256));
}

G_ALWAYS_INLINE static inline void
walk (int size, gboolean woven, const ClikaSamples *samples, Walk line, const ClikaInk *ink)
{
  const int start = (int) CLAMP (line.from + 0.5f, 0, (float) line.length);
  const int end = (int) CLAMP (line.to + 0.5f, 0, (float) line.length);
  guint8 value[CLIKA_MAX_SAMPLE_SIZE], *row = samples->first + start * line.step_along;
  const ClikaSamples to = *samples;
  const guint8 *own = woven ? to.own : NULL;
  const gint64 width = to_fixed (2 * line.half_width), slope = to_fixed (line.slope);
  const gint64 limit = line.breadth * ONE - 1;
  gint64 edge =
      to_fixed (line.centre + line.slope * ((float) start + 0.5f - line.from) - line.half_width);

  clika_ink_pack (ink, samples, value);
  for (int i = start; i < end; i++, row += line.step_along, edge += slope) {
    const gint64 low = MAX (edge, 0), high = MIN (edge + width, limit);
    const gint64 near = low / ONE, far = high / ONE;

    if (low >= high)
      continue;
    clika_sample_blend (row + near * line.step_across, value, size, own,
                        get_fraction (MIN (high, low | (ONE - 1)) - low));
    for (gint64 j = near + 1; j < far; j++)
      clika_sample_write (row + j * line.step_across, value, size, own);
    clika_sample_blend (row + far * line.step_across, value, size, own,
                        far > near ? get_fraction (high) : 0);
  }
}

/* Makes the line rise along its axis, and gives it the width that covers @area. */
static gboolean
settle (Walk *line, float area)
{
  if (line->to < line->from) {
    const float end = line->from;

    line->centre += line->slope * (line->to - line->from);
    line->from = line->to;
    line->to = end;
  }
  line->half_width = area / (line->to - line->from) / 2;
  return isfinite (line->centre + line->slope + line->half_width);
}

static void
stroke_samples (const ClikaSamples *samples, ClikaPoint from, ClikaPoint to, float area,
                const ClikaInk *ink)
{
  const float per_x = 1.0f / (float) (1 << samples->shift_x),
              per_y = 1.0f / (float) (1 << samples->shift_y);
  const float x = (from.x - (float) samples->x) * per_x, dx = (to.x - from.x) * per_x;
  const float y = (from.y - (float) samples->y) * per_y, dy = (to.y - from.y) * per_y;
  const int columns = samples->columns, rows = samples->rows;
  Walk line;

  if (fabsf (dx) >= fabsf (dy))
    line = (Walk){x, x + dx, y, dy / dx, 0, columns, rows, samples->size, samples->stride};
  else
    line = (Walk){y, y + dy, x, dx / dy, 0, rows, columns, samples->stride, samples->size};
  if (settle (&line, area * per_x * per_y))
    CLIKA_FOR_FORM (walk, samples, line, ink);
}

void
clika_canvas_stroke (const ClikaPicture *picture, ClikaPoint from, ClikaPoint to, float width,
                     ClikaInk ink)
{
  const GstVideoRectangle whole = {0, 0, picture->view.w, picture->view.h};
  /* Longer at both ends, which closes the corners of a path. */
  const float more = width / 3 / MAX (hypotf (to.x - from.x, to.y - from.y), 1);
  const ClikaPoint start = {from.x - (to.x - from.x) * more, from.y - (to.y - from.y) * more};
  const ClikaPoint end = {to.x + (to.x - from.x) * more, to.y + (to.y - from.y) * more};
  const float area = hypotf (end.x - start.x, end.y - start.y) * width;
  ClikaSamples groups[CLIKA_MAX_SAMPLE_GROUPS];

  for (guint i = clika_samples_find (picture, whole, groups); i-- > 0;)
    stroke_samples (&groups[i], start, end, area, &ink);
}
