#include "elements/overlay/samples.h"

#include <string.h>

typedef guint8 Bytes __attribute__ ((vector_size (CLIKA_RUN)));
typedef guint16 Words __attribute__ ((vector_size (CLIKA_RUN)));
typedef guint32 Quarters __attribute__ ((vector_size (CLIKA_RUN)));
typedef guint64 Halves __attribute__ ((vector_size (CLIKA_RUN)));

static ClikaSamples
locate_component (const ClikaPicture *picture, guint component, GstVideoRectangle area)
{
  const GstVideoFrame *frame = &picture->mapped;
  const int shift_x = (int) frame->info.finfo->w_sub[component];
  const int shift_y = (int) frame->info.finfo->h_sub[component];
  const int column = area.x >> shift_x, row = area.y >> shift_y;
  const int size = GST_VIDEO_FRAME_COMP_PSTRIDE (frame, component);
  const gssize stride = GST_VIDEO_FRAME_COMP_STRIDE (frame, component);
  guint8 *plane = frame->data[GST_VIDEO_FRAME_COMP_PLANE (frame, component)];

  return (ClikaSamples){.first = plane + row * stride + (gssize) column * size,
                        .stride = stride,
                        .size = size,
                        .woven = GST_VIDEO_INFO_IS_YUV (&frame->info) &&
                                 GST_VIDEO_FRAME_N_PLANES (frame) == 1,
                        .columns = ((area.x + area.w - 1) >> shift_x) + 1 - column,
                        .rows = ((area.y + area.h - 1) >> shift_y) + 1 - row,
                        .room = ((picture->view.x + picture->view.w - 1) >> shift_x) + 1 - column,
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
  const gboolean wide = format->depth[0] > 8;
  guint count = 0;

  for (guint i = 0; width > 0 && height > 0 && i < format->n_components; i++) {
    if (i == 0 || format->plane[i] != format->plane[i - 1] ||
        format->w_sub[i] != format->w_sub[i - 1]) {
      groups[count] = locate_component (picture, i, seen);
      memset (groups[count++].components, wide ? CLIKA_LOW_BYTE : GST_VIDEO_COMP_A,
              CLIKA_MAX_SAMPLE_SIZE);
    }

    ClikaSamples *group = &groups[count - 1];
    /* GStreamer puts the second chroma sample of P010 one byte after the first, not two. */
    const guint place = wide ? GST_ROUND_UP_2 (format->poffset[i]) + 1 : format->poffset[i];
    group->components[place] = i;
    for (guint byte = place; byte < CLIKA_MAX_SAMPLE_SIZE; byte += group->size)
      group->own[byte] = 255;
  }
  return count;
}

G_ALWAYS_INLINE static inline void
write_rows (int size, gboolean woven, const ClikaSamples *samples, ClikaRows values)
{
  const ClikaSamples to = *samples;

  for (int row = 0; row < to.rows; row++, values.first += values.stride) {
    guint8 *restrict first = to.first + row * to.stride;

    if (!woven)
      memcpy (first, values.first, (gsize) to.columns * size);
    else
      for (gssize i = 0; i < to.columns; i++)
        clika_sample_write (first + i * size, values.first + i * size, size, to.own);
  }
}

void
clika_samples_write (const ClikaSamples *samples, ClikaRows values)
{
  CLIKA_FOR_FORM (write_rows, samples, values);
}

static inline Bytes
load (const guint8 *from)
{
  Bytes bytes;

  memcpy (&bytes, from, sizeof bytes);
  return bytes;
}

static inline void
blend_bytes (guint8 *bytes, const guint8 *values, Bytes coverage)
{
  const Words under = (Words) load (bytes), over = (Words) load (values), share = (Words) coverage;
  const Words blended = CLIKA_BLEND (under & 255, over & 255, share & 255) |
                        CLIKA_BLEND (under >> 8, over >> 8, share >> 8) << 8;

  memcpy (bytes, &blended, sizeof blended);
}

static inline void
double_each (Bytes x, Bytes doubled[2])
{
  doubled[0] = __builtin_shufflevector (x, x, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
  doubled[1] =
      __builtin_shufflevector (x, x, 8, 8, 9, 9, 10, 10, 11, 11, 12, 12, 13, 13, 14, 14, 15, 15);
}

/* SSE2 has no shuffle for this. */
static inline void
triple_eight (guint64 bytes, guint64 tripled[3])
{
  guint64 t[8];

  for (int i = 0; i < 8; i++)
    t[i] = (bytes >> 8 * i & 255) * 0x010101;
  tripled[0] = t[0] | t[1] << 24 | t[2] << 48;
  tripled[1] = t[2] >> 16 | t[3] << 8 | t[4] << 32 | t[5] << 56;
  tripled[2] = t[5] >> 8 | t[6] << 16 | t[7] << 40;
}

/* Gives each byte of a run the coverage of its sample. */
G_ALWAYS_INLINE static inline void
spread (Bytes coverage, int size, Bytes shares[CLIKA_MAX_SAMPLE_SIZE])
{
  guint64 tripled[6];

  if (size == 3) {
    triple_eight (((Halves) coverage)[0], tripled);
    triple_eight (((Halves) coverage)[1], tripled + 3);
    for (gsize i = 0; i < 3; i++)
      shares[i] = (Bytes) (Halves){tripled[2 * i], tripled[2 * i + 1]};
    return;
  }
  double_each (coverage, shares);
  if (size == 4) {
    double_each (shares[1], shares + 2);
    double_each (shares[0], shares);
  }
}

G_ALWAYS_INLINE static inline void
blend_run (int size, Bytes own, guint8 *samples, const guint8 *values, Bytes coverage)
{
  const guint64 first = ((Halves) coverage)[0], second = ((Halves) coverage)[1];
  Bytes shares[CLIKA_MAX_SAMPLE_SIZE] = {coverage, coverage, coverage};

  /* Away from edges, a run has one coverage. To look costs more than it saves for small samples. */
  if (size >= 3 && (first | second) == 0)
    return;
  if (size == 3 ? first != second || first << 8 != (first & ~(guint64) 255) : size > 1)
    spread (coverage, size, shares);
  for (gssize i = 0; i < size; i++)
    blend_bytes (samples + i * CLIKA_RUN, values + i * CLIKA_RUN, shares[i] & own);
}

/* A last, partial run takes in samples further right, if the view has them, with no coverage. */
G_ALWAYS_INLINE static inline void
blend_rows (int size, gboolean woven, const ClikaSamples *samples, ClikaRows values,
            ClikaRows coverage)
{
  static const Bytes lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const ClikaSamples to = *samples;
  const gssize whole = (gssize) to.columns / CLIKA_RUN * CLIKA_RUN;
  const gboolean has_part = whole < to.columns && whole + CLIKA_RUN <= to.room;
  const Bytes in_part = (Bytes) (lanes < (guint8) (to.columns % CLIKA_RUN));
  guint32 four = G_MAXUINT32;

  if (woven)
    memcpy (&four, to.own, sizeof four);

  const Bytes own = (Bytes) (Quarters){four, four, four, four};
  for (int row = 0; row < to.rows; row++) {
    guint8 *first = to.first + row * to.stride;

    for (gssize i = 0; i < whole; i += CLIKA_RUN)
      blend_run (size, own, first + i * size, values.first + i * size, load (coverage.first + i));
    if (has_part)
      blend_run (size, own, first + whole * size, values.first + whole * size,
                 load (coverage.first + whole) & in_part);
    for (gssize i = whole; !has_part && i < to.columns; i++)
      clika_sample_blend (first + i * size, values.first + i * size, size, woven ? to.own : NULL,
                          coverage.first[i]);
    values.first += values.stride;
    coverage.first += coverage.stride;
  }
}

void
clika_samples_blend (const ClikaSamples *samples, ClikaRows values, ClikaRows coverage)
{
  CLIKA_FOR_FORM (blend_rows, samples, values, coverage);
}
