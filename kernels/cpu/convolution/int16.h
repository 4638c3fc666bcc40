/* Scaled int16, which multiplies twice as fast as float32 and needs no calibration. Two
 * neighbouring input channels share the 32 bits of a lane, so a panel or a row is half as deep.
 *
 * Each input channel is multiplied by its equaliser, the norm of its weights, and its weights are
 * divided by it. Every row of inputs and every column of weights is then scaled to a fixed norm. A
 * sum is at most the product of the two norms, which fits 32 bits.
 *
 * Where the CPU has adders beside its multipliers, the terms go in triples, and two of each three
 * share a multiplication, by Winograd's identity for inner products:
 *
 *   a u + b v = (a + v) (b + u) - a b - u v
 *
 * The sum of the a b is a row's excess, and that of the u v a column's. Integers make this exact,
 * provided that a + v fits 16 bits, so inputs and weights then keep to half the range. */
#pragma once

#include "kernels/cpu/convolution/panel.h"
#include "kernels/cpu/vector-int16.h"

/* A triple needs three rows of weights in registers. */
#define CAN_TAKE_TRIPLES (HAS_INT16 && VEC_REGISTERS == 32)
#define INT16_PANEL_VECTORS 2
#define INT16_TILE_ROWS (VEC_REGISTERS == 32 ? 10 : 6)

#define INT16_HALF_RANGE 16380.0f
#define INT16_ROW_NORM 32700.0f
#define INT16_COLUMN_NORM 65000.0f
/* Rounding adds to both norms. Up to this many terms, their product still fits. */
#define INT16_MAX_DEPTH 200000

#define clika_int16_suits CLIKA_PER_SET (clika_int16_suits)
#define clika_int16_make_form CLIKA_PER_SET (clika_int16_make_form)
#define clika_int16_get_form CLIKA_PER_SET (clika_int16_get_form)
#define clika_int16_finish_panel CLIKA_PER_SET (clika_int16_finish_panel)
#define clika_int16_multiply CLIKA_PER_SET (clika_int16_multiply)
#define clika_int16_multiply_row CLIKA_PER_SET (clika_int16_multiply_row)
#define clika_int16_equalise CLIKA_PER_SET (clika_int16_equalise)
#define clika_int16_pack_panel CLIKA_PER_SET (clika_int16_pack_panel)
#define clika_int16_quantise CLIKA_PER_SET (clika_int16_quantise)

/* Whether the layer may be computed in int16, and this CPU can. */
bool clika_int16_suits (const ClikaConv *conv);

/* A sum has @depth terms, each a pair of channels. Triple i is terms i, i + @n_triples and
 * i + 2 * @n_triples. A panel has a row of negated excesses, the terms triple by triple, the other
 * terms, and a row of scales. */
typedef struct {
  ptrdiff_t depth, n_triples;
} Int16Form;

/* It has triples if they are @wanted, and this CPU gains by them. */
Int16Form clika_int16_make_form (ptrdiff_t depth, bool wanted);
Int16Form clika_int16_get_form (const ClikaConv *conv, ptrdiff_t n_taps);

static inline ptrdiff_t
find_panel_row (Int16Form form, ptrdiff_t term)
{
  ptrdiff_t third = (term >= form.n_triples) + (term >= 2 * form.n_triples);

  return 1 + (term < 3 * form.n_triples ? 3 * (term - third * form.n_triples) + third : term);
}

/* Packed weights: @n_columns columns in panels of @panel_depth rows, then in int16 an equaliser for
 * each input channel at each tap. Places are in floats from the start. */
typedef struct {
  Int16Form form;
  ptrdiff_t panel_depth, equalisers, end;
} PackedLayout;

static inline PackedLayout
lay_out_packed (const ClikaConv *conv, ptrdiff_t n_columns, ptrdiff_t n_taps)
{
  PackedLayout layout = {.panel_depth = n_taps * conv->input.channels / conv->groups};

  if (conv->method.is_int16) {
    layout.form = clika_int16_get_form (conv, n_taps);
    layout.panel_depth = layout.form.depth + 2;
    layout.end = round_up (n_taps * conv->input.channels, VEC_LANES);
  }
  layout.equalisers = n_columns * layout.panel_depth;
  layout.end += layout.equalisers;
  return layout;
}

/* The rows of a full tile of the layer's panels. */
static inline ptrdiff_t
count_tile_rows (const ClikaConv *conv)
{
  return conv->method.is_int16 ? INT16_TILE_ROWS : TILE_ROWS (conv->method.panel_vectors);
}

/* Where its rows may be cut. The int16 tiles even themselves out. */
static inline ptrdiff_t
count_granule_rows (const ClikaConv *conv)
{
  return conv->method.is_int16 ? 2 : count_tile_rows (conv);
}

/* The multiplications' worth of time that a row takes with a vector of columns. */
static inline double
count_multiplies (const PackedLayout *layout)
{
  return (double) layout->panel_depth - 0.7 * (double) layout->form.n_triples;
}

/* Finds an equaliser for each run of @n_taps terms. */
void clika_int16_equalise (const PanelSource *source, ptrdiff_t n_taps, float *equalisers);

/* A vector of columns is packed in two passes over its equalised weights: one measures them, and
 * after columns_choose_scales() one stores them. It starts as zeros, and ends with
 * clika_int16_finish_panel(). */
typedef struct {
  Vec squares, largest, scale, factor;
} Int16Columns;

VEC_INLINE void
columns_measure (Int16Columns *columns, Vec weights)
{
  columns->squares = vec_fma (weights, weights, columns->squares);
  columns->largest = vec_max (columns->largest, vec_abs (weights));
}

VEC_INLINE void
columns_choose_scales (Int16Columns *columns, Int16Form form)
{
  /* The small addend gives a column of zeros a scale. */
  columns->scale = vec_max (columns->largest / (form.n_triples ? INT16_HALF_RANGE : INT16_MAX),
                            vec_sqrt (columns->squares + 1e-20f) / INT16_COLUMN_NORM);
  columns->factor = 1 / columns->scale;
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

/* Fills in the excesses and scales of the vector of columns at @panel, whose rows have @width. */
void clika_int16_finish_panel (const Int16Columns *columns, Int16Form form, float *panel,
                               ptrdiff_t width);

/* As clika_panel_pack(). */
void clika_int16_pack_panel (const PanelSource *source, ptrdiff_t n_taps, const float *equalisers,
                             Int16Form form, float *panel);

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

/* Rounded rows, and what to multiply each by. That is NaN for a row that is not finite, and so is
 * everything computed from it. */
typedef struct {
  Int16Form form;
  float *terms, *scales;
  uint32_t *excesses;
} Int16Rows;

/* Writes the rows to @to, from its row @first_row on. */
void clika_int16_quantise (const FloatRows *from, const Int16Rows *to, ptrdiff_t first_row);

/* As clika_panel_multiply(), with @from in place of the product's input and its tables. */
void clika_int16_multiply (const PanelProduct *product, const Int16Rows *from);

/* The same for one row and so many full panels. */
#define INT16_ROW_PANELS 4
void clika_int16_multiply_row (const PanelProduct *products, const Int16Rows *from);

/* The cycles that a row takes to quantise and its sums to scale back. */
static inline double
estimate_scaling (ptrdiff_t n_taps, ptrdiff_t inputs, ptrdiff_t outputs)
{
  double quantising = 3 + 4.5 * (double) (n_taps * clika_ceil_div (inputs, VEC_LANES));

  return quantising + 2.5 * (double) clika_ceil_div (outputs, VEC_LANES);
}
