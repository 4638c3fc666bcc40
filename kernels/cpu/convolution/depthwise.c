/* The depthwise and grouped algorithms: their weights, and the choice of the way to run them. */
#include "kernels/cpu/convolution/depthwise.h"

#include <math.h>

#include "kernels/cpu/convolution/panel.h"

/* More fill the vectors of a plain product. */
#define MAX_GROUP_INPUTS 16
#define MAX_GROUP_OUTPUTS 32
/* So many rows go through all slices of a volume, since neighbouring ones read the same inputs. */
#define VOLUME_ROWS 4

typedef struct {
  const ClikaConv *conv;
  ClikaSplit split;
} Sliding;

static void
run_sliding (const void *args, ptrdiff_t task, int member)
{
  const Sliding *sliding = args;
  const ClikaConv *conv = sliding->conv;
  ClikaShare share = clika_split_get_share (&sliding->split, task);
  ptrdiff_t height = conv->output.height, end = share.first_row + share.n_rows;
  ptrdiff_t step = conv->z.kernel > 0 ? VOLUME_ROWS : height;
  DepthwisePart part = take_channels (conv, &sliding->split, &share);

  (void) member;
  for (ptrdiff_t top = 0; top < height; top += step)
    for (part.n = share.first_row / height; part.n * height < end; part.n++) {
      part.first_row = clika_max (share.first_row - part.n * height, top);
      part.end_row = clika_min (end - part.n * height, clika_min (top + step, height));
      clika_depthwise_slide (conv, &part);
    }
}

static size_t
packed_size (const ClikaConv *conv)
{
  return conv->y.kernel * conv->x.kernel * count_planes (conv) *
         round_up (conv->output.channels, VEC_LANES) * sizeof (float);
}

static double
estimate (const ClikaConv *conv)
{
  if (conv->transposed || !has_one_channel_a_group (conv))
    return INFINITY;
  return (conv->is_pooled ? 2.4 : 0.7) * (double) count_pixels (&conv->output) *
         (double) packed_size (conv) / sizeof (Vec);
}

static double
grouped_estimate (const ClikaConv *conv)
{
  ptrdiff_t inputs = conv->input.channels / conv->groups,
            outputs = conv->output.channels / conv->groups;
  double n_vectors =
      (double) (count_pixels (&conv->output) * clika_ceil_div (conv->output.channels, VEC_LANES));
  double n_taps = (double) (conv->y.kernel * conv->x.kernel);

  if (conv->transposed || conv->groups == 1 || has_one_channel_a_group (conv) ||
      inputs > MAX_GROUP_INPUTS || outputs > MAX_GROUP_OUTPUTS)
    return INFINITY;
  if (clika_depthwise_can_slide (conv))
    return n_vectors * (double) inputs * 0.53 * n_taps;

  /* Each pixel is shuffled into each plane of a patch, from every vector that has inputs for it. */
  double n_shuffles = (double) (conv->y.stride * conv->x.stride * clika_ceil_div (inputs, outputs));
  return n_vectors * (2 + (double) inputs * (0.6 * n_taps + 2 * n_shuffles));
}

/* A group's weights lie right after the last group's, so that all channels are evenly apart. */
static void
grouped_pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  ptrdiff_t channels = conv->output.channels;
  ptrdiff_t depth = conv->y.kernel * conv->x.kernel * count_planes (conv);

  for (ptrdiff_t next = 0; next < channels; next += VEC_LANES)
    clika_panel_pack (
        &(PanelSource){weights->data + find_vector_start (next, channels) * weights->output_stride,
                       vec_count (channels), depth, weights->output_stride, 1, NULL},
        1, packed + next * depth);
}

static void
pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  float *start = packed;

  if (conv->z.kernel > 0) {
    grouped_pack (conv, weights, packed);
    return;
  }
  for (ptrdiff_t next = 0; next < conv->groups; next += VEC_LANES) {
    const float *kernels =
        weights->data + find_vector_start (next, conv->groups) * weights->group_stride;

    for (ptrdiff_t ky = 0; ky < conv->y.kernel; ky++, packed += conv->x.kernel * VEC_LANES)
      clika_panel_pack (&(PanelSource){kernels + ky * weights->y_stride, vec_count (conv->groups),
                                       conv->x.kernel, weights->group_stride, weights->x_stride,
                                       NULL},
                        1, packed);
  }
  /* For small pixels. Other forms never store the lanes past the last channel. */
  for (float *tap = start; conv->groups < VEC_LANES && tap < packed; tap += VEC_LANES)
    vec_store (tap, repeat_lanes (vec_load (tap), conv->groups));
}

static size_t
scratch_size (const ClikaConv *conv, int team_size)
{
  /* A phase of a transposed layer may have no outputs. */
  if (count_pixels (&conv->output) == 0 ||
      (clika_depthwise_can_slide (conv) && conv->input.channels >= VEC_LANES))
    return 0;
  return clika_depthwise_patches_size (conv, team_size);
}

static void
run (const ClikaConv *conv, void *scratch, ClikaTeam *team)
{
  double cycles = has_one_channel_a_group (conv) ? estimate (conv) : grouped_estimate (conv);

  if (!clika_depthwise_can_slide (conv) || clika_depthwise_has_small_pixels (conv)) {
    clika_depthwise_run_patches (conv, cycles, scratch, team);
    return;
  }

  Sliding sliding = {
      conv, split_rows_and_channels (conv, conv->output.batch * conv->output.height, cycles)};
  clika_split_run (&sliding.split, team, run_sliding, &sliding);
}

const ClikaConvAlgorithm clika_conv_depthwise = {"depthwise",  estimate, packed_size, pack,
                                                 scratch_size, run,      NULL,        NULL};
const ClikaConvAlgorithm clika_conv_grouped = {
    "grouped", grouped_estimate, packed_size, grouped_pack, scratch_size, run, NULL, NULL};
