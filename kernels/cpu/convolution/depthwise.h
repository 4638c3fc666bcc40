/* Depthwise convolution, with channels in the lanes. Its weights are packed vector by vector of
 * channels, with a vector for each tap.
 *
 * Small groups that fit within a vector are computed alike, as a sum of depthwise layers: the i-th
 * has each group's i-th input in all the lanes of its outputs, and the i-th set of taps. */
#pragma once

#include "kernels/cpu/convolution/epilogue.h"

/* The first channel of the vector that covers those from @channel on. A last vector overlaps the
 * one before, and so needs no mask. */
VEC_INLINE ptrdiff_t
find_vector_start (ptrdiff_t channel, ptrdiff_t channels)
{
  return clika_max (clika_min (channel, channels - VEC_LANES), 0);
}

#define clika_depthwise_can_slide CLIKA_PER_SET (clika_depthwise_can_slide)
#define clika_depthwise_slide CLIKA_PER_SET (clika_depthwise_slide)

/* Some of one image's output. @first_channel is a multiple of VEC_LANES. */
typedef struct {
  ptrdiff_t n, first_row, end_row, first_channel, end_channel;
} DepthwisePart;

/* The fast way, for the usual square kernels. */
bool clika_depthwise_can_slide (const ClikaConv *conv);
void clika_depthwise_slide (const ClikaConv *conv, const DepthwisePart *part);
