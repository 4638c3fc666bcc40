/* How one picture becomes one batch slot of a model's input. All of it is run-time data, so one
 * plan serves every camera and region, and no kernel knows a pixel format by name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Positions among a component's samples are fixed-point numbers with this many fraction bits. */
#define CLIKA_FRAME_POSITION_BITS 32

/* A 16-bit sample is little-endian, and its value is these bits of it, after a right shift. */
#define CLIKA_FRAME_WIDE_MASK 0x3ff

/* Pixel i of the destination rectangle lies at sample @start + i * @step, kept within the @size
 * samples that there are. */
typedef struct {
  int64_t start, step;
  int32_t size;
} ClikaFrameAxis;

/* The samples of Y, U or V, or of R, G or B, that cover the crop. Sample (x, y) is at
 * @data + y * @stride + x * @step. A kernel may read from a row's first sample to its last, in the
 * rows that it samples, and nowhere else. */
typedef struct {
  const uint8_t *data;
  ptrdiff_t stride;
  int32_t step;
  ClikaFrameAxis x, y;
} ClikaFrameComponent;

/* Entries @first to @first + @count - 1 along @axis of a detector's table. */
typedef struct {
  int32_t axis, first, count;
} ClikaScoreRange;

typedef struct ClikaFrameWarp ClikaFrameWarp;   /* see frame-warp.h */
typedef struct ClikaPassedRows ClikaPassedRows; /* see sieve.h */

/* What the caller will read of a picture's outputs, which is for the plan and not for a kernel:
 * of the table called @output, only the columns with a score of @threshold or more. */
typedef struct {
  const char *output; /* NULL for everything */
  ClikaScoreRange scores;
  float threshold;
  ClikaPassedRows *passed; /* optional: where an accelerator may put them, in place of the table */
} ClikaFrameInterest;

/* Channel c of a pixel in the rectangle, whose components were interpolated to s, is
 *   clamp (matrix[c] . s + offset[c], 0, 255) * gain[c] + bias[c]
 * and outside the rectangle it is fill[c]. Components past @n_components count as 0. */
typedef struct {
  ClikaFrameComponent components[3];
  int32_t n_components; /* 1 or 3 */
  int32_t sample_size;  /* 1 or 2 bytes */
  int32_t sample_shift; /* for 2 */
  int32_t left, top, width, height;
  float matrix[3][3], offset[3];
  float gain[3], bias[3];
  float fill[3];
  ClikaFrameInterest interest;

  /* For an accelerator. */
  bool on_device;             /* the samples are not in system memory */
  bool repeats;               /* it is the one before it again, and its outputs are not read */
  const ClikaFrameWarp *warp; /* if not NULL, the picture is yet to be made from this */
} ClikaFrameSampling;

/* The two samples around a position. They are the same one when the position is on it. */
typedef struct {
  int32_t first, second;
  float weight; /* of the second */
} ClikaFrameTaps;

#ifdef __CUDACC__
#define CLIKA_FRAME_INLINE static inline __host__ __device__
#else
#define CLIKA_FRAME_INLINE static inline
#endif

CLIKA_FRAME_INLINE ClikaFrameTaps
clika_frame_axis_taps (const ClikaFrameAxis *axis, ptrdiff_t pixel)
{
  const int64_t one = (int64_t) 1 << CLIKA_FRAME_POSITION_BITS;
  int64_t last = (axis->size - 1) * one;
  int64_t position = axis->start + pixel * axis->step;

  position = position < 0 ? 0 : position > last ? last : position;
  int32_t first = (int32_t) (position >> CLIKA_FRAME_POSITION_BITS);
  int64_t fraction = position & (one - 1);
  ClikaFrameTaps taps = {first, first + (fraction != 0), (float) fraction / (float) one};
  return taps;
}

/* The bytes of a row that may be read. */
CLIKA_FRAME_INLINE int32_t
clika_frame_row_size (const ClikaFrameComponent *component, int sample_size)
{
  return (component->x.size - 1) * component->step + sample_size;
}

CLIKA_FRAME_INLINE float
clika_frame_read_sample (const ClikaFrameSampling *sampling, const ClikaFrameComponent *component,
                         ptrdiff_t x, ptrdiff_t y)
{
  const uint8_t *at = component->data + y * component->stride + x * component->step;

  return (float) (sampling->sample_size == 1
                      ? at[0]
                      : (at[0] | at[1] << 8) >> sampling->sample_shift & CLIKA_FRAME_WIDE_MASK);
}

CLIKA_FRAME_INLINE float
clika_frame_interpolate (const ClikaFrameSampling *sampling, const ClikaFrameComponent *component,
                         ClikaFrameTaps x, ClikaFrameTaps y)
{
  float rows[2];

  for (int i = 0; i < 2; i++) {
    const int32_t row = i ? y.second : y.first;
    const float left = clika_frame_read_sample (sampling, component, x.first, row);

    rows[i] =
        left + x.weight * (clika_frame_read_sample (sampling, component, x.second, row) - left);
  }
  return rows[0] + y.weight * (rows[1] - rows[0]);
}

/* A channel in 0..255. */
CLIKA_FRAME_INLINE float
clika_frame_mix (const ClikaFrameSampling *sampling, int channel, const float samples[3])
{
  const float *mix = sampling->matrix[channel];
  const float value =
      mix[0] * samples[0] + mix[1] * samples[1] + mix[2] * samples[2] + sampling->offset[channel];

  return value > 0 ? value < 255 ? value : 255 : 0;
}
