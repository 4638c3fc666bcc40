/* The pixels of a turned row lie in different rows of the frame, so each has its own loads: eight
 * bytes from two rows of each component, which hold its left and right samples. */
#include "kernels/cpu/frame-warp.h"

#include "kernels/cpu/vector-math.h"
#include "kernels/cpu/vector-pick.h"

#define ROWS_AHEAD 6

/* Whether the offset of any sample fits a lane, and there are two rows to load from. */
static bool
suits_vectors (const ClikaFrameSampling *source)
{
  bool suits = true;

  for (int i = 0; i < source->n_components; i++) {
    const ClikaFrameComponent *component = &source->components[i];
    ptrdiff_t extent = component->stride * component->y.size;

    suits &= component->y.size > 1 && extent > INT32_MIN && extent < INT32_MAX;
  }
  return suits;
}

/* From pixels into a picture of @size to samples, as in clika_frame_axis_taps_at(). */
VEC_INLINE Vec
locate (const ClikaFrameAxis *axis, Vec position, int32_t size)
{
  const float unit = 1.0f / (float) ((int64_t) 1 << CLIKA_FRAME_POSITION_BITS);
  Vec inside = vec_min (vec_splat ((float) size), vec_select (position > 0, position, vec_zero ()));

  return vec_clip ((inside - 0.5f) * ((float) axis->step * unit) + (float) axis->start * unit, 0,
                   (float) (axis->size - 1));
}

/* The sample in the lowest bytes of each lane. */
VEC_INLINE Vec
read_samples (const ClikaFrameSampling *source, VecBits bytes)
{
  return vec_from_int ((VecInt) (source->sample_size == 1
                                     ? bytes & 0xff
                                     : bytes >> source->sample_shift & CLIKA_FRAME_WIDE_MASK));
}

/* Fails where a load would pass the end of its row. */
VEC_INLINE bool
interpolate (const ClikaFrameSampling *source, const ClikaFrameComponent *component, Vec x, Vec y,
             Vec *samples)
{
  Vec across = locate (&component->x, x, source->width);
  Vec down = locate (&component->y, y, source->height);
  VecInt column = vec_to_int (across);
  VecInt row = vec_to_int (vec_min (vec_splat ((float) (component->y.size - 2)), down));
  VecInt offsets = column * component->step;
  int32_t last = clika_frame_row_size (component, source->sample_size) - VEC_PAIR_BYTES;
  int32_t places[VEC_LANES];
  Vec pairs[4], rows[2];

  if (vec_sum (vec_from_int (offsets > last)) != 0)
    return false;
  offsets += row * (int32_t) component->stride;
  memcpy (places, &offsets, sizeof places);
  /* A region is seldom in this core's cache, and seldom far from upright. */
  __builtin_prefetch (component->data + places[0] + ROWS_AHEAD * component->stride);
  vec_load_pairs (component->data, component->data + component->stride, places, pairs);
  VEC_UNROLL
  for (ptrdiff_t i = 0; i < 2; i++) {
    VecBits first = (VecBits) pairs[2 * i];
    Vec left = read_samples (source, first);
    Vec right = read_samples (source, component->step == 4 ? (VecBits) pairs[2 * i + 1]
                                                           : first >> 8 * component->step);

    rows[i] = vec_fma (right - left, across - vec_from_int (column), left);
  }
  *samples = vec_fma (rows[1] - rows[0], down - vec_from_int (row), rows[0]);
  return true;
}

VEC_INLINE bool
warp_vector (const ClikaFrameWarp *warp, int column, int row, int count, uint8_t *rgb)
{
  const ClikaFrameSampling *source = &warp->source;
  Vec u = vec_from_int (vec_lane_numbers () + column) + 0.5f, samples[3] = {0};
  float v = (float) row + 0.5f;
  Vec x = warp->xx * u + warp->xy * v + warp->x0, y = warp->yx * u + warp->yy * v + warp->y0;
  VecInt pixels = {0};

  for (int i = 0; i < source->n_components; i++)
    if (!interpolate (source, &source->components[i], x, y, &samples[i]))
      return false;
  for (int c = 0; c < 3; c++) {
    const float *mix = source->matrix[c];
    Vec value = mix[0] * samples[0] + mix[1] * samples[1] + mix[2] * samples[2] + source->offset[c];

    pixels |= vec_to_int (vec_clip (value, 0, 255) + 0.5f) << 8 * c;
  }
  for (ptrdiff_t i = 0; i < count; i++)
    memcpy (rgb + 3 * i, (const int32_t *) &pixels + i, 3);
  return true;
}

static void
run (const ClikaFrameWarp *given, uint8_t *rgb)
{
  /* A copy, which the stores cannot be thought to change. */
  const ClikaFrameWarp warp = *given;
  bool suits = suits_vectors (&warp.source);

  for (int row = 0; row < warp.height; row++)
    for (int column = 0; column < warp.width; column += VEC_LANES) {
      int count = vec_count (warp.width - column);

      if (!suits || !warp_vector (&warp, column, row, count, rgb))
        for (ptrdiff_t i = 0; i < count; i++)
          clika_frame_warp_pixel (given, column + (int) i, row, rgb + 3 * i);
      rgb += 3 * (ptrdiff_t) count;
    }
}

const ClikaWarpKernels CLIKA_PER_SET (clika_warp_kernels) = {run};
