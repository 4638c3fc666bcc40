#include "elements/overlay/canvas.h"

#include <math.h>
#include <string.h>

/* The rows of subsampled coverage that are prepared at a time. */
#define BAND_ROWS 16

typedef guint8 Strip[CLIKA_STRIP_WIDTH * CLIKA_MAX_SAMPLE_SIZE];

static guint8
to_byte (double value)
{
  return (guint8) lround (CLAMP (value, 0, 255));
}

ClikaInk
clika_canvas_mix_ink (const ClikaPicture *picture, guint32 rgb)
{
  const GstVideoInfo *info = &picture->mapped.info;
  guint8 red = rgb >> 16, green = rgb >> 8, blue = rgb;
  double kr, kb;

  if (GST_VIDEO_INFO_IS_RGB (info))
    return (ClikaInk){{red, green, blue, 255}};

  if (!gst_video_color_matrix_get_Kr_Kb (info->colorimetry.matrix, &kr, &kb))
    gst_video_color_matrix_get_Kr_Kb (GST_VIDEO_COLOR_MATRIX_BT601, &kr, &kb);
  gboolean full_range = clika_video_info_is_full_range (info);
  double luma = kr * red + (1 - kr - kb) * green + kb * blue;
  double chroma_scale = full_range ? 0.5 : 112.0 / 255;
  return (ClikaInk){{
      to_byte (full_range ? luma : 16 + luma * 219 / 255),
      to_byte (128 + chroma_scale * (blue - luma) / (1 - kb)),
      to_byte (128 + chroma_scale * (red - luma) / (1 - kr)),
  }};
}

static ClikaRows
repeat_ink (const ClikaSamples *samples, const ClikaInk *ink, Strip strip)
{
  const gssize count = MIN (samples->columns, CLIKA_STRIP_WIDTH), size = samples->size;
  guint8 value[CLIKA_MAX_SAMPLE_SIZE];

  clika_ink_pack (ink, samples, value);
  for (gssize i = 0; i < count; i++)
    memcpy (strip + i * size, value, sizeof value);
  return (ClikaRows){strip, 0};
}

static void
fill_samples (const ClikaSamples *samples, const ClikaInk *ink)
{
  Strip strip;
  const ClikaRows values = repeat_ink (samples, ink, strip);

  for (int left = 0; left < samples->columns; left += CLIKA_STRIP_WIDTH) {
    const ClikaSamples part = clika_samples_cut (samples, left, 0, CLIKA_STRIP_WIDTH, G_MAXINT);

    clika_samples_write (&part, values);
  }
}

void
clika_canvas_fill (const ClikaPicture *picture, GstVideoRectangle area, ClikaInk ink)
{
  ClikaSamples groups[CLIKA_MAX_SAMPLE_GROUPS];

  for (guint i = clika_samples_find (picture, area, groups); i-- > 0;)
    fill_samples (&groups[i], &ink);
}

/* The mean of each two by two, for whole runs. They are read as words, for better vector code. */
static inline void
halve_rows (const guint8 *upper, const guint8 *lower, gssize count, guint8 *restrict means)
{
  for (gssize run = 0; run < count; run += CLIKA_RUN)
#pragma GCC unroll 1
    for (gssize i = run; i < run + CLIKA_RUN; i++) {
      guint16 a, b;

      memcpy (&a, upper + 2 * i, sizeof a);
      memcpy (&b, lower + 2 * i, sizeof b);
      means[i] = (guint16) ((a & 255) + (a >> 8) + (b & 255) + (b >> 8)) / 4;
    }
}

void
clika_canvas_blend (const ClikaSamples *samples, ClikaRows values, const ClikaStencil *stencil,
                    int x, int y)
{
  const int left = samples->x - x, top = samples->y - y, last = stencil->width - 1;
  guint8 means[BAND_ROWS][CLIKA_STRIP_WIDTH + CLIKA_RUN];

  if (samples->shift_x == 0) {
    clika_samples_blend (samples, values,
                         (ClikaRows){clika_stencil_get_row (stencil, top) + left, stencil->stride});
    return;
  }
  /* A sample at either end may be only half under the stencil. */
  const gssize first = left < 0, end = MIN (samples->columns, (stencil->width - left) / 2);
  for (int band = 0; band < samples->rows; band += BAND_ROWS) {
    const ClikaSamples part = clika_samples_cut (samples, 0, band, G_MAXINT, BAND_ROWS);

    for (int row = 0; row < part.rows; row++) {
      const int line = top + ((band + row) << part.shift_y);
      const guint8 *upper = clika_stencil_get_row (stencil, line);
      const guint8 *lower = clika_stencil_get_row (stencil, line + part.shift_y);
      guint8 *restrict mean = means[row];

      halve_rows (upper + left + 2 * first, lower + left + 2 * first, end - first, mean + first);
      if (first > 0)
        mean[0] = (upper[0] + lower[0]) / 2;
      if (end < part.columns)
        mean[end] = (upper[last] + lower[last]) / 2;
    }
    clika_samples_blend (&part, values, (ClikaRows){means[0], sizeof *means});
    values.first += BAND_ROWS * values.stride;
  }
}

void
clika_canvas_stamp (const ClikaPicture *picture, const ClikaStencil *stencil, int x, int y,
                    ClikaInk ink)
{
  const GstVideoRectangle area = {x, y, stencil->width, stencil->height};
  ClikaSamples groups[CLIKA_MAX_SAMPLE_GROUPS];
  Strip strip;

  for (guint i = clika_samples_find (picture, area, groups); i-- > 0;) {
    const ClikaRows values = repeat_ink (&groups[i], &ink, strip);

    for (int left = 0; left < groups[i].columns; left += CLIKA_STRIP_WIDTH) {
      const ClikaSamples part =
          clika_samples_cut (&groups[i], left, 0, CLIKA_STRIP_WIDTH, G_MAXINT);

      clika_canvas_blend (&part, values, stencil, x, y);
    }
  }
}

typedef struct {
  const ClikaStencil *numbers;
  guint8 values[256][CLIKA_MAX_SAMPLE_SIZE];
  guint8 coverage;
} Tint;

/* An enlarged map repeats its rows, and one that is the same as the last is not looked up again. */
static void
tint_strip (const ClikaSamples *samples, const Tint *tint)
{
  const int left = MAX (samples->x, 0);
  const gsize width = MIN (samples->columns << samples->shift_x, tint->numbers->width - left);
  const guint8 *last = NULL;
  guint8 coverage[CLIKA_STRIP_WIDTH];
  Strip values;

  for (int row = 0; row < samples->rows; row++) {
    const ClikaSamples part = clika_samples_cut (samples, 0, row, G_MAXINT, 1);
    const guint8 *numbers = clika_stencil_get_row (tint->numbers, part.y);

    if (!last || memcmp (numbers + left, last + left, width) != 0)
      for (gssize i = 0; i < part.columns; i++) {
        const guint8 number = numbers[MAX (part.x + (i << part.shift_x), 0)];

        memcpy (values + i * part.size, tint->values[number], CLIKA_MAX_SAMPLE_SIZE);
        coverage[i] = number ? tint->coverage : 0;
      }
    clika_samples_blend (&part, (ClikaRows){values, 0}, (ClikaRows){coverage, 0});
    last = numbers;
  }
}

void
clika_canvas_tint_by_number (const ClikaPicture *picture, const ClikaStencil *numbers,
                             const ClikaInk inks[256], guint8 coverage)
{
  const GstVideoRectangle whole = {0, 0, numbers->width, numbers->height};
  ClikaSamples groups[CLIKA_MAX_SAMPLE_GROUPS];
  Tint tint = {numbers, .coverage = coverage};

  for (guint i = clika_samples_find (picture, whole, groups); i-- > 0;) {
    for (gsize number = 0; number < G_N_ELEMENTS (tint.values); number++)
      clika_ink_pack (&inks[number], &groups[i], tint.values[number]);
    for (int left = 0; left < groups[i].columns; left += CLIKA_STRIP_WIDTH) {
      const ClikaSamples part =
          clika_samples_cut (&groups[i], left, 0, CLIKA_STRIP_WIDTH, G_MAXINT);

      tint_strip (&part, &tint);
    }
  }
}
