/* Depthwise convolution, with channels in the lanes. Its weights are packed vector by vector of
 * channels, with a vector for each tap.
 *
 * Small groups are computed alike, as a sum of depthwise layers: the i-th
 * has each group's i-th input in all the lanes of its outputs, and the i-th set of taps. So is a
 * volume, whose i-th layer reads the i-th slice of the window. */
#pragma once

#include "kernels/cpu/convolution/epilogue.h"
#include "kernels/cpu/convolution/split.h"

/* Where rows are too few to share, members take at least this many channels each. */
#define SHARED_CHANNELS 64

/* The first channel of the vector that covers those from @channel on. A last vector overlaps the
 * one before, and so needs no mask. */
VEC_INLINE ptrdiff_t
find_vector_start (ptrdiff_t channel, ptrdiff_t channels)
{
  return clika_max (clika_min (channel, channels - VEC_LANES), 0);
}

/* Sets @first to the first vector of inputs that the outputs from @channel on read, and returns how
 * far from it each one's group starts. */
static inline VecInt
find_groups (const ClikaConv *conv, ptrdiff_t channel, ptrdiff_t *first)
{
  int inputs = (int) (conv->input.channels / conv->groups);
  ptrdiff_t outputs = conv->output.channels / conv->groups, start = channel / outputs * inputs;
  Vec places = vec_from_int (vec_lane_numbers ()) + ((float) (channel % outputs) + 0.5f);

  *first = find_vector_start (start, conv->input.channels);
  return vec_to_int (places / (float) outputs) * inputs + (int) (start - *first);
}

/* The depthwise layers in that sum. */
static inline ptrdiff_t
count_planes (const ClikaConv *conv)
{
  return conv->z.kernel > 0 ? conv->z.kernel : conv->input.channels / conv->groups;
}

/* The first @count lanes of @x, again and again. */
static inline Vec
repeat_lanes (Vec x, ptrdiff_t count)
{
  for (ptrdiff_t i = count; i < VEC_LANES; i++)
    x[i] = x[i - count];
  return x;
}

#define clika_depthwise_has_small_pixels CLIKA_PER_SET (clika_depthwise_has_small_pixels)
#define clika_depthwise_patches_size CLIKA_PER_SET (clika_depthwise_patches_size)
#define clika_depthwise_run_patches CLIKA_PER_SET (clika_depthwise_run_patches)
#define clika_depthwise_can_slide CLIKA_PER_SET (clika_depthwise_can_slide)
#define clika_depthwise_slide CLIKA_PER_SET (clika_depthwise_slide)

/* Some of one image's output. @first_channel is a multiple of VEC_LANES. */
typedef struct {
  ptrdiff_t n, first_row, end_row, first_channel, end_channel;
} DepthwisePart;

static inline ClikaSplit
split_rows_and_channels (const ClikaConv *conv, ptrdiff_t n_rows, double cycles)
{
  return (ClikaSplit){.n_rows = n_rows,
                      .n_panels = clika_max (conv->output.channels / SHARED_CHANNELS, 1),
                      .max_rows = n_rows,
                      .granule = 1,
                      .cycles = cycles};
}

/* A part with the channels of @share, and no rows yet. */
static inline DepthwisePart
take_channels (const ClikaConv *conv, const ClikaSplit *split, const ClikaShare *share)
{
  return (DepthwisePart){.first_channel = share->first_panel * SHARED_CHANNELS,
                         .end_channel = share->end_panel == split->n_panels
                                            ? conv->output.channels
                                            : share->end_panel * SHARED_CHANNELS};
}

/* The way for any layer. Where it has small pixels, a vector holds several that follow one another.
 */
bool clika_depthwise_has_small_pixels (const ClikaConv *conv);
size_t clika_depthwise_patches_size (const ClikaConv *conv, int team_size);
void clika_depthwise_run_patches (const ClikaConv *conv, double cycles, void *scratch,
                                  ClikaTeam *team);

/* The fast way, for the usual square kernels. */
bool clika_depthwise_can_slide (const ClikaConv *conv);
void clika_depthwise_slide (const ClikaConv *conv, const DepthwisePart *part);
