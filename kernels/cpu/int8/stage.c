#include "kernels/cpu/int8/layer.h"

/* These write whole vectors, and so must be called from the first pixel to the last. */

VEC_INLINE void
put (uint8_t *to, VecBytes x, ptrdiff_t element_size, uint8_t shift)
{
  typedef uint16_t VecWide __attribute__ ((vector_size (2 * VEC_BYTES)));

  if (element_size == 1) {
    x -= shift;
    memcpy (to, &x, sizeof x);
  } else {
    VecWide wide = __builtin_convertvector(x, VecWide);
    memcpy (to, &wide, sizeof wide);
  }
}

VEC_INLINE void
put_padding (uint8_t *to, ptrdiff_t count, uint8_t zero, ptrdiff_t element_size, uint8_t shift)
{
  for (ptrdiff_t i = 0; i < count; i += VEC_BYTES)
    put (to + i * element_size, zero + (VecBytes){0}, element_size, shift);
}

VEC_INLINE void
put_run (uint8_t *to, const uint8_t *from, ptrdiff_t count, ptrdiff_t element_size, uint8_t shift)
{
  ptrdiff_t i = 0;

  for (; count - i > VEC_BYTES; i += VEC_BYTES) {
    put (to + i * element_size, bytes_load (from + i), element_size, shift);
    /* Keeps the compiler from turning the loop into a call. */
    __asm__("");
  }
  put (to + i * element_size, bytes_load_part (from + i, (int) (count - i)), element_size, shift);
}

/* Up to four planes become pixels of four elements. */
VEC_INLINE void
put_planes (uint8_t *to, const uint8_t *from, const ClikaImage *input, ptrdiff_t n_pixels,
            ptrdiff_t element_size, uint8_t shift)
{
  for (ptrdiff_t x = 0; x < n_pixels; x += VEC_BYTES) {
    int count = bytes_count (n_pixels - x);
    VecBytes planes[4];
    VecInt pixels[4];

    VEC_UNROLL
    for (ptrdiff_t c = 0; c < 4; c++)
      planes[c] =
          c < input->channels
              ? bytes_to_blocked (bytes_load_part (from + c * input->channel_stride + x, count))
              : (VecBytes){0};
    bytes_interleave (planes[0], planes[1], planes[2], planes[3], pixels);
    VEC_UNROLL
    for (ptrdiff_t i = 0; i < 4; i++)
      if (i * VEC_LANES < count)
        put (to + (4 * x + i * VEC_BYTES) * element_size, (VecBytes) pixels[i], element_size,
             shift);
  }
}

VEC_INLINE void
put_pixels (uint8_t *to, const uint8_t *from, const ClikaImage *input, ptrdiff_t n_pixels,
            ptrdiff_t pitch, ptrdiff_t element_size, uint8_t shift)
{
  ptrdiff_t channels = input->channels;
  ptrdiff_t pixel_stride = input->pixel_stride, channel_stride = input->channel_stride;

  if ((channel_stride == 1 || channels == 1) && pixel_stride == pitch) {
    put_run (to, from, (n_pixels - 1) * pitch + channels, element_size, shift);
  } else if (pitch == 4 && pixel_stride == 1) {
    put_planes (to, from, input, n_pixels, element_size, shift);
  } else if (channel_stride == 1) {
    for (ptrdiff_t x = 0; x < n_pixels; x++)
      put_run (to + x * pitch * element_size, from + x * pixel_stride, channels, element_size,
               shift);
  } else {
    for (ptrdiff_t x = 0; x < n_pixels; x++) {
      VecBytes pixel = {0};
      for (ptrdiff_t c = 0; c < channels; c++)
        pixel[c] = from[x * pixel_stride + c * channel_stride];
      put (to + x * pitch * element_size, pixel, element_size, shift);
    }
  }
}

VEC_INLINE void
stage (const ClikaInt8Layer *layer, Patch patch, ptrdiff_t element_size, uint8_t *to)
{
  ClikaImage input = layer->conv.input;
  uint8_t zero = (uint8_t) layer->input.zero, shift = (uint8_t) get_input_shift (layer);
  ptrdiff_t pitch = get_staged_pitch (&layer->conv), step = pitch * element_size;
  ptrdiff_t first = clamp (-patch.left, 0, patch.width);
  ptrdiff_t end = clamp (input.width - patch.left, first, patch.width);

  for (ptrdiff_t y = patch.top; y < patch.top + patch.height; y++, to += patch.width * step) {
    if (!is_within (y, input.height) || first == end) {
      put_padding (to, patch.width * pitch, zero, element_size, shift);
      continue;
    }
    put_padding (to, first * pitch, zero, element_size, shift);
    put_pixels (to + first * step,
                (const uint8_t *) input.data +
                    pixel_offset (&input, patch.n, y, patch.left + first),
                &input, end - first, pitch, element_size, shift);
    put_padding (to + end * step, (patch.width - end) * pitch, zero, element_size, shift);
  }
}

void
clika_int8_stage (const ClikaInt8Layer *layer, Patch patch, ptrdiff_t element_size, uint8_t *to)
{
  if (element_size == 1)
    stage (layer, patch, 1, to);
  else
    stage (layer, patch, 2, to);
}
