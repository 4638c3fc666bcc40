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

/* What follows is for the tiles themselves. */

/* Walks over the next panel while this one is in use, @step bytes at a time. */
typedef struct {
  const char *next;
  ptrdiff_t step;
} Lookahead;

/* For a product that takes @n_steps steps for each row of its panel. */
VEC_INLINE Lookahead
start_lookahead (const PanelProduct *product, int n_vectors, ptrdiff_t n_steps)
{
  if (!product->next_weights)
    return (Lookahead){(const char *) product->weights, 0};
  return (Lookahead){
      (const char *) product->next_weights,
      clika_min (clika_ceil_div (n_vectors * (ptrdiff_t) sizeof (Vec), n_steps), CACHE_LINE)};
}

VEC_INLINE void
look_ahead (Lookahead *ahead, int n_steps)
{
  VEC_UNROLL
  for (int i = 0; i < n_steps; i++) {
    __builtin_prefetch (ahead->next, 0, 2);
    ahead->next += ahead->step;
    KEEP_IN_REGISTER (ahead->next);
  }
}

VEC_INLINE Vec
load_bias (const PanelProduct *product, int vector, int n_vectors)
{
  ptrdiff_t first = (ptrdiff_t) vector * VEC_LANES;
  int lanes = vector + 1 < n_vectors ? VEC_LANES : (int) (product->channels - first);

  return product->bias ? vec_load_part (product->bias + first, lanes) : vec_zero ();
}

VEC_INLINE void
finish_tile (const PanelProduct *product, ptrdiff_t first_row, int n_rows, int n_vectors, Vec *sums)
{
  int last_lanes = (int) product->channels - (n_vectors - 1) * VEC_LANES;
  Destination to = product->to;

  to.output_pixels += first_row;
  if (to.residual)
    to.residual_pixels += first_row;
  finish_sums (sums, (SumsShape){n_rows, n_vectors, ALL_PRESENT, last_lanes}, &to);
}
