/* How one picture becomes one batch slot of a model's input. All of it is run-time data, so one
 * plan serves every camera and region, and no kernel knows a pixel format by name. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Positions among a component's samples are fixed-point numbers with this many fraction bits. */
#define CLIKA_FRAME_POSITION_BITS 32

/* A 16-bit sample is little-endian, and its value is what remains after this right shift. */
#define CLIKA_FRAME_WIDE_SAMPLE_SHIFT 6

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

/* What the caller will read of a picture's outputs, which is for the plan and not for a kernel:
 * of the table called @output, only the columns with a score of @threshold or more. */
typedef struct {
  const char *output; /* NULL for everything */
  ClikaScoreRange scores;
  float threshold;
} ClikaFrameInterest;

/* Channel c of a pixel in the rectangle, whose components were interpolated to s, is
 *   clamp (matrix[c] . s + offset[c], 0, 255) * gain[c] + bias[c]
 * and outside the rectangle it is fill[c]. Components past @n_components count as 0. */
typedef struct {
  ClikaFrameComponent components[3];
  int32_t n_components; /* 1 or 3 */
  int32_t sample_size;  /* 1 or 2 bytes */
  int32_t left, top, width, height;
  float matrix[3][3], offset[3];
  float gain[3], bias[3];
  float fill[3];
  ClikaFrameInterest interest;
} ClikaFrameSampling;

/* The two samples around a position. They are the same one when the position is on it. */
typedef struct {
  int32_t first, second;
  float weight; /* of the second */
} ClikaFrameTaps;

#ifdef __CUDACC__
__host__ __device__
#endif
    static inline ClikaFrameTaps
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
