/* The samples of one component of a frame that an area of pixels touches. */
#pragma once

#include "elements/common/picture.h"

typedef struct {
  guint8 *first; /* the most significant byte of the first sample */
  gssize step, stride;
  int columns, rows;
  int shift_x, shift_y; /* from samples to pixels */
  int x, y;             /* of the first sample's first pixel, in the view */
  gboolean wide;        /* 16 bits a sample, little-endian */
} ClikaSamples;

/* Fails if @area, which is clipped to the view, is empty. */
gboolean clika_samples_find (const ClikaPicture *picture, guint component, GstVideoRectangle area,
                             ClikaSamples *samples);

/* @coverage is how much of @over there is, in 0..255. */
static inline guint8
clika_sample_blend (guint8 under, guint8 over, guint8 coverage)
{
  const guint16 sum = under * (255 - coverage) + over * coverage + 128;

  return (guint16) (sum + (sum >> 8)) >> 8;
}
