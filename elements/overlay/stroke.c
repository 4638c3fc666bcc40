/* Straight lines with smooth edges. Cairo would have to draw on a stencil as large as the line's
 * box, and this touches only the line. */
#include <math.h>

#include "elements/overlay/canvas.h"
#include "elements/overlay/samples.h"

/* A stroke in the samples of one component. It is walked along the axis on which it is longer. */
typedef struct {
  float from, to;      /* along that axis, rising */
  float centre, slope; /* across it, at @from */
  float half_width;    /* across it */
  int length, breadth; /* of the samples */
  gssize step_along, step_across;
} Walk;

static void
walk (guint8 *first, const Walk *line, guint8 value)
{
  const int start = (int) CLAMP (line->from + 0.5f, 0, (float) line->length);
  const int end = (int) CLAMP (line->to + 0.5f, 0, (float) line->length);
  const gssize step = line->step_across;

  for (int i = start; i < end; i++) {
    const float centre = line->centre + line->slope * ((float) i + 0.5f - line->from);
    const float low = MAX (centre - line->half_width, 0);
    const float high = MIN (centre + line->half_width, (float) line->breadth - 0.01f);
    guint8 *samples = first + i * line->step_along;

    if (!(low < high))
      continue;
    const int near = (int) low, far = (int) high;
    const float near_share = MIN ((float) near + 1, high) - low, far_share = high - (float) far;
    samples[near * step] =
        clika_sample_blend (samples[near * step], value, (guint8) (near_share * 255));
    for (int j = near + 1; j < far; j++)
      samples[j * step] = value;
    if (far > near)
      samples[far * step] =
          clika_sample_blend (samples[far * step], value, (guint8) (far_share * 255));
  }
}

static void
stroke_samples (const ClikaSamples *samples, ClikaPoint from, ClikaPoint to, float width,
                guint8 value)
{
  const float per_x = 1.0f / (float) (1 << samples->shift_x),
              per_y = 1.0f / (float) (1 << samples->shift_y);
  const float x = (from.x - (float) samples->x) * per_x, dx = (to.x - from.x) * per_x;
  const float y = (from.y - (float) samples->y) * per_y, dy = (to.y - from.y) * per_y;
  const float area = hypotf (to.x - from.x, to.y - from.y) * width * per_x * per_y;
  Walk line = fabsf (dx) >= fabsf (dy) ? (Walk){x,
                                                x + dx,
                                                y,
                                                dy / dx,
                                                0,
                                                samples->columns,
                                                samples->rows,
                                                samples->step,
                                                samples->stride}
                                       : (Walk){y,
                                                y + dy,
                                                x,
                                                dx / dy,
                                                0,
                                                samples->rows,
                                                samples->columns,
                                                samples->stride,
                                                samples->step};

  if (line.to < line.from) {
    const float end = line.from;

    line.centre += line.slope * (line.to - line.from);
    line.from = line.to;
    line.to = end;
  }
  line.half_width = area / (line.to - line.from) / 2;
  if (isfinite (line.centre + line.slope + line.half_width))
    walk (samples->first, &line, value);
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
  ClikaSamples samples;

  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS (&picture->mapped);
       component++)
    if (clika_samples_find (picture, component, whole, &samples))
      stroke_samples (&samples, start, end, width, ink.components[component]);
}
