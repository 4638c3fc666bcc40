/* The register tile: the one place where convolutions and matrix products multiply. It finds its
 * left operand through two tables of offsets, so a window of an image, a transposed matrix and
 * Winograd's tiles are all read where they lie. */
#pragma once

#include "kernels/cpu/convolution/algorithm.h"
#include "kernels/cpu/convolution/epilogue.h"
#include "kernels/cpu/convolution/fetch.h"

#define MAX_PANEL_VECTORS (VEC_REGISTERS == 32 ? 5 : 3)

/* Narrower sets seldom meet a panel of one vector. See has_paired_terms(). */
#define CAN_PAIR_TERMS (VEC_LANES == 16)

/* Whether the set can multiply pairs of int16 faster than floats. See int16.h. */
#if defined(CLIKA_SET_AVX512) || defined(CLIKA_SET_AVX2)
#define HAS_INT16 true
#else
#define HAS_INT16 false
#endif
/* AVX2 needs a register for the products. */
#define MAX_INT16_PANEL_VECTORS (VEC_REGISTERS == 32 ? 5 : 2)

typedef uint32_t VecBits __attribute__ ((vector_size (sizeof (Vec))));

/* The rows of a full tile that is @vectors wide: its sums, a row of weights and one input fill the
 * registers. More than 8 would run out of the integer registers that point to them. */
#define TILE_ROWS(vectors)                             \
  ((VEC_REGISTERS - 1 - (vectors)) / (vectors) > 8 ? 8 \
                                                   : (VEC_REGISTERS - 1 - (vectors)) / (vectors))

/* Output (r, c) = bias[c] + the sum over k of input[rows[r] + terms[k]] * weights[k][c]. */
typedef struct {
  const float *input;
  const ptrdiff_t *rows, *terms;
  ptrdiff_t n_rows, depth;
  /* A panel: @depth rows of @channels weights, each padded to whole vectors. */
  const float *weights;
  ptrdiff_t channels;
  bool paired;       /* the panel went through clika_panel_pair_terms() */
  const float *bias; /* or NULL */
  /* NULL for float32. Otherwise each input and weight is a pair of int16, the rows are as
   * clika_int16_quantise() leaves them, with no tables, and a sum is multiplied by both scales. */
  const float *row_scales, *column_scales;
  Destination to;
  const float *next_weights; /* the panel to fetch meanwhile, or NULL */
  Fetcher *fetcher;          /* takes a step with each full tile; may be NULL */
} PanelProduct;

#define clika_panel_multiply CLIKA_PER_SET (clika_panel_multiply)
void clika_panel_multiply (const PanelProduct *product);

/* The same, but the weights are @depth for each channel in turn, and the terms must come in whole
 * vectors of neighbours. */
#define clika_narrow_multiply CLIKA_PER_SET (clika_narrow_multiply)
void clika_narrow_multiply (const PanelProduct *product);
