#include "elements/overlay/samples.h"

#include <string.h>

/* Samples that are blended together, in vector code. */
#define RUN 16

static ClikaSamples
locate_component (const ClikaPicture *picture, guint component, GstVideoRectangle area)
{
  const GstVideoFrame *frame = &picture->mapped;
  const int shift_x = (int) frame->info.finfo->w_sub[component];
  const int shift_y = (int) frame->info.finfo->h_sub[component];
  const int column = area.x >> shift_x, row = area.y >> shift_y;
  const int step = GST_VIDEO_FRAME_COMP_PSTRIDE (frame, component);
  const gssize stride = GST_VIDEO_FRAME_COMP_STRIDE (frame, component);
  guint8 *plane = frame->data[GST_VIDEO_FRAME_COMP_PLANE (frame, component)];

  return (ClikaSamples){.first = plane + row * stride + (gssize) column * step,
                        .stride = stride,
                        .size = step,
                        .step = step,
                        .columns = ((area.x + area.w - 1) >> shift_x) + 1 - column,
                        .rows = ((area.y + area.h - 1) >> shift_y) + 1 - row,
                        .shift_x = shift_x,
                        .shift_y = shift_y,
                        .x = (column << shift_x) - picture->view.x,
                        .y = (row << shift_y) - picture->view.y};
}

guint
clika_samples_find (const ClikaPicture *picture, GstVideoRectangle area,
                    ClikaSamples groups[CLIKA_MAX_SAMPLE_GROUPS])
{
  const GstVideoFormatInfo *format = picture->mapped.info.finfo;
  const GstVideoRectangle *view = &picture->view;
  const int left = MAX (area.x, 0), width = MIN (area.x + area.w, view->w) - left;
  const int top = MAX (area.y, 0), height = MIN (area.y + area.h, view->h) - top;
  const GstVideoRectangle seen = {view->x + left, view->y + top, width, height};
  /* As in YUY2, where luma and chroma share a plane at different rates. */
  const gboolean woven = GST_VIDEO_FORMAT_INFO_IS_YUV (format) && format->n_planes == 1;
  const gboolean wide = format->depth[0] > 8;
  guint count = 0;

  for (guint i = 0; width > 0 && height > 0 && i < format->n_components; i++) {
    if (i == 0 || woven || format->plane[i] != format->plane[i - 1]) {
      groups[count] = locate_component (picture, i, seen);
      memset (groups[count++].components, wide ? CLIKA_LOW_BYTE : GST_VIDEO_COMP_A,
              CLIKA_MAX_SAMPLE_SIZE);
    }

    ClikaSamples *group = &groups[count - 1];
    if (woven) {
      group->first += format->poffset[i];
      group->size = 1;
    }
    /* GStreamer puts the second chroma sample of P010 one byte after the first, not two. */
    group->components[woven  ? 0
                      : wide ? GST_ROUND_UP_2 (format->poffset[i]) + 1
                             : format->poffset[i]] = i;
  }
  return count;
}

ClikaSamples
clika_samples_cut (const ClikaSamples *samples, int column, int row, int columns, int rows)
{
  ClikaSamples part = *samples;

  part.first += row * part.stride + (gssize) column * part.step;
  part.columns = MIN (columns, part.columns - column);
  part.rows = MIN (rows, part.rows - row);
  part.x += column << part.shift_x;
  part.y += row << part.shift_y;
  return part;
}

void
clika_samples_write (const ClikaSamples *samples, ClikaRows values)
{
  const ClikaSamples to = *samples;

  for (int row = 0; row < to.rows; row++, values.first += values.stride) {
    guint8 *first = to.first + row * to.stride;

    if (to.step == to.size)
      memcpy (first, values.first, (gsize) to.columns * to.size);
    else
      for (gssize i = 0; i < to.columns; i++)
        first[i * to.step] = values.first[i];
  }
}

G_ALWAYS_INLINE static inline void
blend_each (int size, gssize step, guint8 *restrict samples, const guint8 *restrict values,
            const guint8 *restrict coverage, gssize count)
{
  for (gssize i = 0; i < count; i++)
    clika_sample_blend (samples + i * step, values + i * size, size, coverage[i]);
}

/* Away from edges, the samples of a run have one coverage, which is mostly none or all. */
G_ALWAYS_INLINE static inline void
blend_run (int size, gssize step, guint8 *restrict samples, const guint8 *restrict values,
           const guint8 *restrict coverage)
{
  guint64 halves[2];

  memcpy (halves, coverage, sizeof halves);
  const gboolean even = halves[0] == halves[1] && halves[0] == coverage[0] * (G_MAXUINT64 / 255);
  if (even && coverage[0] == 0)
    return;
  if (step != size) {
    blend_each (size, step, samples, values, coverage, RUN);
  } else if (even && coverage[0] == 255) {
    memcpy (samples, values, (gsize) RUN * size);
  } else if (even) {
    clika_sample_blend (samples, values, RUN * size, coverage[0]);
  } else {
    guint8 spread[RUN * CLIKA_MAX_SAMPLE_SIZE];

    /* One store of four bytes is cheaper than three of one. */
    for (gssize i = 0; i < RUN; i++)
      memset (spread + i * size, coverage[i], size == 3 ? 4 : size);
    blend_each (1, 1, samples, values, spread, (gssize) RUN * size);
  }
}

G_ALWAYS_INLINE static inline void
blend_rows (int size, gssize step, const ClikaSamples *samples, ClikaRows values,
            ClikaRows coverage)
{
  const ClikaSamples to = *samples;

  for (int row = 0; row < to.rows; row++) {
    guint8 *first = to.first + row * to.stride;
    gssize i = 0;

    for (; i + RUN <= to.columns; i += RUN)
      blend_run (size, step, first + i * step, values.first + i * size, coverage.first + i);
    for (; i < to.columns; i++)
      clika_sample_blend (first + i * step, values.first + i * size, size, coverage.first[i]);
    values.first += values.stride;
    coverage.first += coverage.stride;
  }
}

void
clika_samples_blend (const ClikaSamples *samples, ClikaRows values, ClikaRows coverage)
{
  CLIKA_FOR_FORM (blend_rows, samples, values, coverage);
}
