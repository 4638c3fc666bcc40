#include "elements/overlay/canvas.h"

#include <math.h>
#include <string.h>

/* The samples of one component that an area of pixels touches. */
typedef struct {
  guint8 *first; /* the most significant byte of the first sample */
  gssize step, stride;
  int columns, rows;
  int shift_x, shift_y; /* from samples to pixels */
  int x, y;             /* of the first sample's first pixel, in the view */
  gboolean wide;        /* 16 bits a sample, little-endian */
} Samples;

static gboolean
find_samples (const ClikaPicture *picture, guint component, GstVideoRectangle area,
              Samples *samples)
{
  const GstVideoFrame *frame = &picture->mapped;
  const GstVideoRectangle *view = &picture->view;
  int left = view->x + MAX (area.x, 0), right = view->x + MIN (area.x + area.w, view->w);
  int top = view->y + MAX (area.y, 0), bottom = view->y + MIN (area.y + area.h, view->h);
  if (left >= right || top >= bottom)
    return FALSE;

  int shift_x = (int) frame->info.finfo->w_sub[component];
  int shift_y = (int) frame->info.finfo->h_sub[component];
  int column = left >> shift_x, row = top >> shift_y;
  *samples = (Samples){
      .step = GST_VIDEO_FRAME_COMP_PSTRIDE (frame, component),
      .stride = GST_VIDEO_FRAME_COMP_STRIDE (frame, component),
      .columns = ((right - 1) >> shift_x) + 1 - column,
      .rows = ((bottom - 1) >> shift_y) + 1 - row,
      .shift_x = shift_x,
      .shift_y = shift_y,
      .x = (column << shift_x) - view->x,
      .y = (row << shift_y) - view->y,
      .wide = GST_VIDEO_FRAME_COMP_DEPTH (frame, component) > 8,
  };
  /* GStreamer puts the second chroma sample of P010 one byte after the first, not two. */
  guint offset = GST_VIDEO_FRAME_COMP_POFFSET (frame, component);
  guint8 *plane = frame->data[GST_VIDEO_FRAME_COMP_PLANE (frame, component)];
  samples->first = plane + row * samples->stride + column * samples->step +
                   (samples->wide ? GST_ROUND_UP_2 (offset) + 1 : offset);
  return TRUE;
}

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
fill_samples (Samples samples, guint8 value)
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

void
clika_canvas_fill (const ClikaPicture *picture, GstVideoRectangle area, ClikaInk ink)
{
  Samples samples;

  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS (&picture->mapped);
       component++)
    if (find_samples (picture, component, area, &samples))
      fill_samples (samples, ink.components[component]);
}

/* The mean over the pixels of a subsampled sample, some of which may lie outside the stencil. */
static guint
get_mean_coverage (const ClikaStencil *stencil, int left, int top, int shift_x, int shift_y)
{
  int right = MIN (left + (1 << shift_x), stencil->width);
  int bottom = MIN (top + (1 << shift_y), stencil->height);
  guint sum = 0;

  for (int y = MAX (top, 0); y < bottom; y++)
    for (int x = MAX (left, 0); x < right; x++)
      sum += stencil->coverage[y * stencil->stride + x];
  return sum >> (shift_x + shift_y);
}

static guint8
blend (guint8 under, guint8 over, guint coverage)
{
  return (under * (255 - coverage) + over * coverage + 127) / 255;
}

/* @left and @top place the first sample in the stencil. */
static void
stamp_samples (Samples samples, const ClikaStencil *stencil, int left, int top, guint8 value)
{
  for (int row = 0; row < samples.rows; row++) {
    guint8 *sample = samples.first + row * samples.stride;
    int y = top + (row << samples.shift_y);

    if (samples.shift_x == 0 && samples.shift_y == 0) {
      const guint8 *coverage = &stencil->coverage[y * stencil->stride + left];

      for (int column = 0; column < samples.columns; column++, sample += samples.step)
        *sample = blend (*sample, value, coverage[column]);
      continue;
    }
    for (int column = 0; column < samples.columns; column++, sample += samples.step)
      *sample = blend (*sample, value,
                       get_mean_coverage (stencil, left + (column << samples.shift_x), y,
                                          samples.shift_x, samples.shift_y));
  }
}

void
clika_canvas_stamp (const ClikaPicture *picture, const ClikaStencil *stencil, int x, int y,
                    ClikaInk ink)
{
  GstVideoRectangle area = {x, y, stencil->width, stencil->height};
  Samples samples;

  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS (&picture->mapped);
       component++)
    if (find_samples (picture, component, area, &samples))
      stamp_samples (samples, stencil, samples.x - x, samples.y - y, ink.components[component]);
}
