/* A frame's samples that an area of pixels touches. Components that lie side by side, as red, green
 * and blue do, count as one sample of several bytes. Where luma and chroma share a plane at
 * different rates, as in YUY2, they are woven: a sample of each takes in the other's bytes, and
 * leaves them as they are. */
#pragma once

#include "elements/common/picture.h"

enum {
  CLIKA_MAX_SAMPLE_SIZE = 4,
  CLIKA_MAX_SAMPLE_GROUPS = 3,
  /* Samples that are blended together, in vector code. */
  CLIKA_RUN = 16,
  /* The most samples of a row that are prepared at a time. */
  CLIKA_STRIP_WIDTH = 512,
  /* In place of a component: the less significant byte of a 16-bit one. */
  CLIKA_LOW_BYTE = GST_VIDEO_MAX_COMPONENTS,
};

typedef struct {
  guint8 *first;
  gssize stride;
  int size; /* in bytes */
  gboolean woven;
  int columns, rows;
  int room;                                 /* the columns up to the right edge of the view */
  int shift_x, shift_y;                     /* from samples to pixels */
  int x, y;                                 /* of the first sample's first pixel, in the view */
  guint8 components[CLIKA_MAX_SAMPLE_SIZE]; /* that of each byte */
  guint8 own[CLIKA_MAX_SAMPLE_SIZE];        /* if woven: 255 for a byte of its own, over and over */
} ClikaSamples;

/* Bytes for each of some samples, without gaps in a row. With a @stride of 0, all rows are alike.
 */
typedef struct {
  const guint8 *first;
  gssize stride;
} ClikaRows;

/* Calls @function with the size and "woven" as constants, so that each form gets its own code. */
#define CLIKA_FOR_FORM(function, samples, ...)                                  \
  ((samples)->size == 1   ? function (1, FALSE, samples, __VA_ARGS__)           \
   : (samples)->size == 3 ? function (3, FALSE, samples, __VA_ARGS__)           \
   : (samples)->size == 2 ? CLIKA_FOR_WEAVE (function, 2, samples, __VA_ARGS__) \
                          : CLIKA_FOR_WEAVE (function, 4, samples, __VA_ARGS__))
#define CLIKA_FOR_WEAVE(function, size, samples, ...)             \
  ((samples)->woven ? function (size, TRUE, samples, __VA_ARGS__) \
                    : function (size, FALSE, samples, __VA_ARGS__))

/* Returns how many @groups the picture has, or 0 if @area, which is clipped to the view, is empty.
 */
guint clika_samples_find (const ClikaPicture *picture, GstVideoRectangle area,
                          ClikaSamples groups[CLIKA_MAX_SAMPLE_GROUPS]);

/* At most @columns by @rows of them, from the one at (@column, @row) on. */
static inline ClikaSamples
clika_samples_cut (const ClikaSamples *samples, int column, int row, int columns, int rows)
{
  ClikaSamples part = *samples;

  part.first += row * part.stride + (gssize) column * part.size;
  part.columns = MIN (columns, part.columns - column);
  part.rows = MIN (rows, part.rows - row);
  part.room -= column;
  part.x += column << part.shift_x;
  part.y += row << part.shift_y;
  return part;
}

void clika_samples_write (const ClikaSamples *samples, ClikaRows values);
/* @coverage has a byte for each sample: how much of its value there is, in 0..255. The rows of both
 * are read up to a multiple of CLIKA_RUN samples. */
void clika_samples_blend (const ClikaSamples *samples, ClikaRows values, ClikaRows coverage);

/* For bytes, each in 16 bits: numbers or vectors of them. */
#define CLIKA_BLEND(under, over, coverage) \
  CLIKA_DIVIDE_BY_255 ((under) * (255 - (coverage)) + (over) * (coverage) + 128)
#define CLIKA_DIVIDE_BY_255(sum) (((sum) + ((sum) >> 8)) >> 8)

/* For these two, @own is NULL unless the sample is woven. */
G_ALWAYS_INLINE static inline void
clika_sample_write (guint8 *restrict sample, const guint8 *restrict value, int size,
                    const guint8 *own)
{
  for (int i = 0; i < size; i++)
    sample[i] = own ? (sample[i] & ~own[i]) | (value[i] & own[i]) : value[i];
}

G_ALWAYS_INLINE static inline void
clika_sample_blend (guint8 *restrict sample, const guint8 *restrict value, int size,
                    const guint8 *own, int coverage)
{
  for (int i = 0; i < size; i++)
    if (!own || own[i])
      sample[i] = CLIKA_BLEND (sample[i], value[i], coverage);
}
