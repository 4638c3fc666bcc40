/* What the two algorithms for a quantised layer share. Both multiply the bytes as they are, and
 * make up for the zero points in the value at which a sum starts. */
#pragma once

#include "kernels/cpu/convolution/algorithm.h"
#include "kernels/cpu/int8.h"
#include "kernels/cpu/int8/dot.h"

typedef struct {
  size_t (*packed_size) (const ClikaInt8Layer *layer);
  void (*pack) (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights, void *packed);
  size_t (*scratch_size) (const ClikaInt8Layer *layer, int team_size);
  void (*run) (const ClikaInt8Layer *layer, void *scratch, ClikaTeam *team);
} Int8Algorithm;

#define clika_int8_direct CLIKA_PER_SET (clika_int8_direct)
#define clika_int8_depthwise CLIKA_PER_SET (clika_int8_depthwise)
extern const Int8Algorithm clika_int8_direct, clika_int8_depthwise;

/* The widest panel. With 16 registers, wider ones leave too few rows. */
#define INT8_PANEL_VECTORS (VEC_REGISTERS == 32 ? 4 : 2)

/* What staging takes off each input. */
static inline int
get_input_shift (const ClikaInt8Layer *layer)
{
  return (layer->method.lane_terms == 4) * QUAD_SHIFT;
}

/* Packed with each vector of output channels. */
typedef struct {
  VecSums totals; /* of the weights, less their zero point */
  VecSums zeros;  /* the zero point of the weights as they are packed */
  Vec scales, biases;
} PackedColumns;

/* One output channel's weights, as @n_runs of @run_length. They fill the lanes' places in that
 * order, and each run takes @run_places. */
typedef struct {
  ptrdiff_t channel, n_lanes;
  ptrdiff_t n_runs, run_length, run_places;
  ptrdiff_t run_stride, step; /* in the weights */
} Column;

#define clika_int8_pack_column CLIKA_PER_SET (clika_int8_pack_column)
/* Fills lane @lane of @columns, and of each vector of @panel, which are @step apart. */
void clika_int8_pack_column (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights,
                             const Column *column, int lane, PackedColumns *columns, VecInt *panel,
                             ptrdiff_t step);

/* A rectangle of one input image, which may reach beyond it. */
typedef struct {
  ptrdiff_t n, top, left, height, width;
} Patch;

/* The patch that a rectangle of outputs reads. */
static inline Patch
find_patch (const ClikaConv *conv, Patch outputs)
{
  const ClikaConvAxis *y = &conv->y, *x = &conv->x;

  return (Patch){outputs.n, outputs.top * y->stride - y->pad, outputs.left * x->stride - x->pad,
                 (outputs.height - 1) * y->stride + (y->kernel - 1) * y->dilation + 1,
                 (outputs.width - 1) * x->stride + (x->kernel - 1) * x->dilation + 1};
}

/* The elements from one staged pixel to the next. Planes are interleaved into whole lanes. */
static inline ptrdiff_t
get_staged_pitch (const ClikaConv *conv)
{
  ptrdiff_t channels = conv->input.channels;

  return conv->input.channel_stride == 1 || channels == 1 ||
                 channels > CLIKA_CONV_STRIDED_CHANNELS || has_one_channel_a_group (conv)
             ? channels
             : round_up (channels, 4);
}

/* There is room for a vector after any element. */
static inline ptrdiff_t
get_staged_size (const ClikaConv *conv, Patch outputs, ptrdiff_t element_size)
{
  Patch patch = find_patch (conv, outputs);

  return round_up ((patch.height * patch.width * get_staged_pitch (conv) + VEC_BYTES) *
                       element_size,
                   CACHE_LINE);
}

#define clika_int8_stage CLIKA_PER_SET (clika_int8_stage)
/* Copies a patch with its padding, so that every window is read alike, in elements of one byte or
 * of two. */
void clika_int8_stage (const ClikaInt8Layer *layer, Patch patch, ptrdiff_t element_size,
                       uint8_t *to);
