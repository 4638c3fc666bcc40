#include "elements/overlay/canvas.h"

#include <math.h>
#include <string.h>

#include "elements/overlay/samples.h"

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

static void
fill_samples (ClikaSamples samples, guint8 value)
{
  for (int row = 0; row < samples.rows; row++) {
    guint8 *sample = samples.first + row * samples.stride;

    if (samples.step == 1) {
      memset (sample, value, samples.columns);
      continue;
    }
    for (int column = 0; column < samples.columns; column++, sample += samples.step) {
      *sample = value;
      if (samples.wide)
        sample[-1] = 0;
    }
  }
}

/* Of whole pixels in one plane: the first row is made, and the others are copies of it. */
static void
fill_pixels (const ClikaPicture *picture, GstVideoRectangle area, ClikaInk ink)
{
  const GstVideoFrame *frame = &picture->mapped;
  ClikaSamples samples;

  if (!clika_samples_find (picture, 0, area, &samples))
    return;
  guint8 *first = samples.first - GST_VIDEO_FRAME_COMP_POFFSET (frame, 0);
  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS (frame); component++)
    for (int column = 0; column < samples.columns; column++)
      first[column * samples.step + GST_VIDEO_FRAME_COMP_POFFSET (frame, component)] =
          ink.components[component];
  for (int row = 1; row < samples.rows; row++)
    memcpy (first + row * samples.stride, first, samples.columns * samples.step);
}

void
clika_canvas_fill (const ClikaPicture *picture, GstVideoRectangle area, ClikaInk ink)
{
  ClikaSamples samples;

  if (GST_VIDEO_INFO_IS_RGB (&picture->mapped.info)) {
    fill_pixels (picture, area, ink);
    return;
  }
  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS (&picture->mapped);
       component++)
    if (clika_samples_find (picture, component, area, &samples))
      fill_samples (samples, ink.components[component]);
}

/* Called with constants, so that each form is vectorised. A subsampled sample takes the mean of the
 * stencil's two rows, which may be the same, over its pixels. */
static inline void
stamp_row (guint8 *restrict sample, gssize step, const guint8 *upper, const guint8 *lower,
           int shift, int count, guint8 value)
{
  for (gssize i = 0; i < count; i++) {
    const guint8 coverage =
        shift ? (upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1]) / 4 : upper[i];

    sample[i * step] = clika_sample_blend (sample[i * step], value, coverage);
  }
}

static gboolean
is_blank (const guint8 *coverage, int count)
{
  guint8 any = 0;

  for (int i = 0; i < count; i++)
    any |= coverage[i];
  return !any;
}

/* @left and @top place the first sample in the stencil. A sample that is only half under it is left
 * alone. */
static void
stamp_samples (ClikaSamples samples, const ClikaStencil *stencil, int left, int top, guint8 value)
{
  const int shift = samples.shift_x, first = left < 0;
  const int count = MIN (samples.columns, (stencil->width - left) >> shift) - first;

  for (int row = 0; row < samples.rows; row++) {
    guint8 *sample = samples.first + row * samples.stride + first * samples.step;
    const int y = top + (row << samples.shift_y);
    const guint8 *column = &stencil->coverage[left + (first << shift)];
    const guint8 *upper = column + (gssize) MAX (y, 0) * stencil->stride;
    const guint8 *lower =
        column + (gssize) MIN (y + samples.shift_y, stencil->height - 1) * stencil->stride;

    if (upper == lower && is_blank (upper, count << shift))
      continue;
    if (samples.step == 1 && shift == 0)
      stamp_row (sample, 1, upper, lower, 0, count, value);
    else if (samples.step == 1)
      stamp_row (sample, 1, upper, lower, 1, count, value);
    else if (samples.step == 2 && shift == 1)
      stamp_row (sample, 2, upper, lower, 1, count, value);
    else if (samples.step == 4 && shift == 0)
      stamp_row (sample, 4, upper, lower, 0, count, value);

    else
      stamp_row (sample, samples.step, upper, lower, shift, count, value);
  }
}

void
clika_canvas_stamp (const ClikaPicture *picture, const ClikaStencil *stencil, int x, int y,
                    ClikaInk ink)
{
  GstVideoRectangle area = {x, y, stencil->width, stencil->height};
  ClikaSamples samples;

  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS (&picture->mapped);
       component++)
    if (clika_samples_find (picture, component, area, &samples))
      stamp_samples (samples, stencil, samples.x - x, samples.y - y, ink.components[component]);
}

void
clika_canvas_tint_by_number (const ClikaPicture *picture, const ClikaStencil *numbers,
                             const ClikaInk inks[256], guint8 coverage)
{
  const GstVideoRectangle whole = {0, 0, numbers->width, numbers->height};
  ClikaSamples samples;

  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS (&picture->mapped) &&
                            clika_samples_find (picture, component, whole, &samples);
       component++) {
    for (int row = 0; row < samples.rows; row++) {
      guint8 *sample = samples.first + row * samples.stride;
      const guint8 *line =
          &numbers
               ->coverage[(gsize) MAX (samples.y + (row << samples.shift_y), 0) * numbers->stride];

      for (int column = 0; column < samples.columns; column++, sample += samples.step) {
        const guint8 number = line[MAX (samples.x + (column << samples.shift_x), 0)];

        if (number)
          *sample = clika_sample_blend (*sample, inks[number].components[component], coverage);
      }
    }
  }
}
