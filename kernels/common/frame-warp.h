/* A turned part of a picture, as an upright one of RGB bytes. */
#pragma once

#include "kernels/common/frame-sampling.h"

struct ClikaFrameWarp {
  ClikaFrameSampling source;    /* at its own size, to RGB in 0..255 */
  float xx, xy, x0, yx, yy, y0; /* from the upright picture to that */
  int32_t width, height;
};

/* The taps at the centre of a pixel that lies @position pixels into a picture of @size. */
CLIKA_FRAME_INLINE ClikaFrameTaps
clika_frame_axis_taps_at (const ClikaFrameAxis *axis, float position, int32_t size)
{
  const float inside = position > 0 ? position < (float) size ? position : (float) size : 0;
  const ClikaFrameAxis moved = {
      axis->start + (int64_t) ((double) (inside - 0.5f) * (double) axis->step), 0, axis->size};

  return clika_frame_axis_taps (&moved, 0);
}

/* Past the source's edges, they repeat. */
CLIKA_FRAME_INLINE void
clika_frame_warp_pixel (const ClikaFrameWarp *warp, int column, int row, uint8_t *rgb)
{
  const ClikaFrameSampling *source = &warp->source;
  const float u = (float) column + 0.5f, v = (float) row + 0.5f;
  const float x = warp->xx * u + warp->xy * v + warp->x0,
              y = warp->yx * u + warp->yy * v + warp->y0;
  float samples[3] = {0};

  for (int i = 0; i < source->n_components; i++) {
    const ClikaFrameComponent *component = &source->components[i];

    samples[i] = clika_frame_interpolate (
        source, component, clika_frame_axis_taps_at (&component->x, x, source->width),
        clika_frame_axis_taps_at (&component->y, y, source->height));
  }
  for (int c = 0; c < 3; c++)
    rgb[c] = (uint8_t) (int) (clika_frame_mix (source, c, samples) + 0.5f);
}
