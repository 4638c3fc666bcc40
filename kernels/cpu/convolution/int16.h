/* Scaled int16, which multiplies twice as fast as float32 and needs no calibration. Two
 * neighbouring input channels share the 32 bits of a lane, so a panel or a row is half as deep.
 *
 * Each input channel is multiplied by its equaliser, the norm of its weights, and its weights are
 * divided by it. Every row of inputs and every column of weights is then scaled to a fixed norm. A
 * sum is at most the product of the two norms, which fits 32 bits. */
#pragma once

#include "kernels/cpu/convolution/panel.h"

#define INT16_ROW_NORM 32700.0f
#define INT16_COLUMN_NORM 65000.0f
/* Rounding adds to both norms. Up to this many terms, their product still fits. */
#define INT16_MAX_DEPTH 200000

#define clika_int16_suits CLIKA_PER_SET (clika_int16_suits)
#define clika_int16_equalise CLIKA_PER_SET (clika_int16_equalise)
#define clika_int16_pack_panel CLIKA_PER_SET (clika_int16_pack_panel)
#define clika_int16_quantise CLIKA_PER_SET (clika_int16_quantise)

/* Whether the layer may be computed in int16, and this CPU can. */
bool clika_int16_suits (const ClikaConv *conv);

/* How many rows of a panel a group's input channels take. */
static inline ptrdiff_t
count_input_terms (const ClikaConv *conv)
{
  ptrdiff_t inputs = conv->input.channels / conv->groups;
  return conv->method.is_int16 ? clika_ceil_div (inputs, 2) : inputs;
}

/* Packed weights, in floats from their start: panels, then in int16 a scale for each of their
 * @n_columns columns, and an equaliser for each input channel at each tap. */
typedef struct {
  ptrdiff_t scales, equalisers, end;
} PackedLayout;

static inline PackedLayout
lay_out_packed (const ClikaConv *conv, ptrdiff_t n_columns, ptrdiff_t n_taps)
{
  ptrdiff_t panels = n_columns * n_taps * count_input_terms (conv);

  if (!conv->method.is_int16)
    return (PackedLayout){panels, panels, panels};
  return (PackedLayout){panels, panels + n_columns,
                        panels + n_columns + round_up (n_taps * conv->input.channels, VEC_LANES)};
}

/* Finds an equaliser for each run of @n_taps terms. */
void clika_int16_equalise (const PanelSource *source, ptrdiff_t n_taps, float *equalisers);

/* A vector of columns is packed in two passes over its equalised weights: one measures them, and
 * after columns_choose_scales() one stores them. It starts as zeros. */
typedef struct {
  Vec squares, largest, factor;
} Int16Columns;

VEC_INLINE void
columns_measure (Int16Columns *columns, Vec weights)
{
  columns->squares = vec_fma (weights, weights, columns->squares);
  columns->largest = vec_max (columns->largest, vec_abs (weights));
}

VEC_INLINE void
columns_choose_scales (Int16Columns *columns, float *scales)
{
  /* The small addend gives a column of zeros a scale. */
  Vec scale = vec_max (columns->largest / (float) INT16_MAX,
                       vec_sqrt (columns->squares + 1e-20f) / INT16_COLUMN_NORM);

  vec_store (scales, scale);
  columns->factor = 1 / scale;
}

/* The low half of each lane is @x * @factor, rounded: adding 1.5 * 2^23 leaves no fraction. */
VEC_INLINE VecInt
round_to_low_half (Vec x, Vec factor)
{
  return (VecInt) vec_fma (x, factor, vec_splat (0x1.8p23f));
}

/* Stores input channel @input in its half of the lanes at @pair. The even channel comes first. */
VEC_INLINE void
columns_store (const Int16Columns *columns, Vec weights, ptrdiff_t input, float *pair)
{
  VecBits bits = (VecBits) round_to_low_half (weights, columns->factor);

  vec_store (pair, (Vec) (input % 2 ? (VecBits) vec_load (pair) | bits << 16 : bits & 0xffff));
}

/* As clika_panel_pack(). */
void clika_int16_pack_panel (const PanelSource *source, ptrdiff_t n_taps, const float *equalisers,
                             float *scales, float *panel);

/* Float32 rows, found as in a PanelProduct. Their terms come in @n_taps runs of @channels, and in a
 * run, each whole vector of them lies side by side. */
typedef struct {
  const float *input;
  const ptrdiff_t *rows, *terms;
  ptrdiff_t n_rows, n_taps, channels;
  const float *equalisers;
} FloatRows;

/* The floats from one int16 row to the next. There is room for a vector after any term, and
 * an odd number of vectors spreads the rows over the sets of the cache. */
static inline ptrdiff_t
int16_row_stride (ptrdiff_t depth)
{
  return ((clika_ceil_div (depth, VEC_LANES) + 1) | 1) * VEC_LANES;
}

/* Writes the rows to @to, and to @scales what to multiply each by. That is NaN for a row that is
 * not finite, and so is everything computed from it. */
void clika_int16_quantise (const FloatRows *from, float *to, float *scales);

/* The cycles that a row takes to quantise and its sums to scale back. */
static inline double
estimate_scaling (ptrdiff_t n_taps, ptrdiff_t inputs, ptrdiff_t outputs)
{
  return 5 + 2.0 * (double) (n_taps * clika_ceil_div (inputs, VEC_LANES)) +
         1.75 * (double) clika_ceil_div (outputs, VEC_LANES);
}
