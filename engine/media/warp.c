#include "engine/media/warp.h"

#include "engine/media/frame.h"

/* The taps at the centre of a pixel that lies @position pixels into the picture. */
static ClikaFrameTaps
find_taps (const ClikaFrameAxis *axis, float position)
{
  const ClikaFrameAxis moved = {
      axis->start + (gint64) ((double) (position - 0.5f) * (double) axis->step), 0, axis->size};

  return clika_frame_axis_taps (&moved, 0);
}

static float
read_sample (const guint8 *at, int size)
{
  return (float) (size == 1 ? at[0] : (at[0] | at[1] << 8) >> CLIKA_FRAME_WIDE_SAMPLE_SHIFT);
}

static float
blend_row (const ClikaFrameComponent *component, gint64 row, ClikaFrameTaps x, int size)
{
  const guint8 *samples = component->data + row * component->stride;
  const float left = read_sample (samples + (gint64) x.first * component->step, size);

  return left +
         x.weight * (read_sample (samples + (gint64) x.second * component->step, size) - left);
}

static void
sample_pixel (const ClikaFrameSampling *sampling, float x, float y, guint8 *rgb)
{
  float samples[3] = {0};

  for (int i = 0; i < sampling->n_components; i++) {
    const ClikaFrameComponent *component = &sampling->components[i];
    const ClikaFrameTaps columns = find_taps (&component->x, x),
                         rows = find_taps (&component->y, y);
    const float upper = blend_row (component, rows.first, columns, sampling->sample_size);

    samples[i] =
        upper +
        rows.weight * (blend_row (component, rows.second, columns, sampling->sample_size) - upper);
  }
  for (int c = 0; c < 3; c++) {
    const float *mix = sampling->matrix[c];

    rgb[c] = clika_to_byte (mix[0] * samples[0] + mix[1] * samples[1] + mix[2] * samples[2] +
                            sampling->offset[c]);
  }
}

gboolean
clika_frame_warp (const ClikaFrame *frame, const ClikaAffine *to_frame, guint8 *rgb, int width,
                  int height, GError **error)
{
  ClikaFrameInput unscaled = {.std = {1, 1, 1}};
  ClikaFrameSampling sampling;

  if (!clika_frame_measure (frame, &unscaled.width, &unscaled.height, error) ||
      !clika_frame_sampling_init (&sampling, frame, &unscaled, error))
    return FALSE;
  for (int row = 0; row < height; row++)
    for (int column = 0; column < width; column++, rgb += 3) {
      const float u = (float) column + 0.5f, v = (float) row + 0.5f;
      const float x = to_frame->xx * u + to_frame->xy * v + to_frame->x0;
      const float y = to_frame->yx * u + to_frame->yy * v + to_frame->y0;

      sample_pixel (&sampling, x > 0 ? MIN (x, (float) unscaled.width) : 0,
                    y > 0 ? MIN (y, (float) unscaled.height) : 0, rgb);
    }
  return TRUE;
}
