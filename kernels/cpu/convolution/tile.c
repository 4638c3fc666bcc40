#include "kernels/cpu/convolution/tile.h"

#include "kernels/cpu/convolution/zip.h"

/* For each row of weights. A tile of one vector is bound by its loads, and has few weights. */
#define PREFETCHES(n_vectors) ((n_vectors) > 2 ? 2 : (n_vectors) -1)

VEC_INLINE void
multiply_tile (const PanelProduct *product, ptrdiff_t first_row, int n_rows, int n_vectors,
               bool paired, Lookahead *ahead)
{
  const float *rows[TILE_ROWS (1)], *weights = product->weights;
  Vec sums[MAX_SUMS];

  VEC_UNROLL
  for (int r = 0; r < n_rows; r++) {
    rows[r] = product->input + product->rows[first_row + r];
    KEEP_IN_REGISTER (rows[r]);
  }
  VEC_UNROLL
  for (int v = 0; v < n_vectors; v++) {
    Vec bias = load_bias (product, v, n_vectors);
    VEC_UNROLL
    for (int r = 0; r < n_rows; r++)
      sums[r * n_vectors + v] = bias;
  }

  /* A pair of terms is like one term of a panel twice as wide, whose halves are added at the end.
   */
  int width = paired ? 2 : n_vectors;
  VEC_UNROLL
  for (int r = 0; paired && r < n_rows; r++)
    sums[n_rows + r] = vec_zero ();

  const ptrdiff_t *terms = product->terms, depth = product->depth;
  ptrdiff_t k = 0;
  do {
    Vec row_of_weights[MAX_PANEL_VECTORS];

    look_ahead (ahead, PREFETCHES (n_vectors));
    VEC_UNROLL
    for (int v = 0; v < width; v++, weights += VEC_LANES)
      row_of_weights[v] = vec_load (weights);
    VEC_UNROLL
    for (int r = 0; r < n_rows; r++) {
      Vec input = paired ? splat_pair (rows[r] + terms[k]) : vec_splat (rows[r][terms[k]]);
      VEC_UNROLL
      for (int v = 0; v < width; v++) {
        Vec *sum = &sums[paired ? v * n_rows + r : r * n_vectors + v];
        *sum = vec_fma (input, row_of_weights[v], *sum);
      }
    }
  } while ((k += paired ? 2 : 1) < depth);

  VEC_UNROLL
  for (int r = 0; paired && r < n_rows; r++)
    sums[r] += swap_neighbours (sums[n_rows + r]);
  finish_tile (product, first_row, n_rows, n_vectors, sums);
}

VEC_INLINE void
multiply_rows (const PanelProduct *product, int n_vectors, bool paired)
{
  int full = TILE_ROWS (n_vectors);
  ptrdiff_t row = 0, n_rows = product->n_rows;
  Lookahead ahead = start_lookahead (
      product, n_vectors, clika_max (PREFETCHES (n_vectors), 1) * clika_ceil_div (n_rows, full));

  for (; n_rows - row >= full; row += full) {
    fetcher_step (product->fetcher);
    multiply_tile (product, row, full, n_vectors, paired, &ahead);
  }
  if (full > 4 && n_rows - row >= 4) {
    multiply_tile (product, row, 4, n_vectors, paired, &ahead);
    row += 4;
  }
  if (n_rows - row >= 2) {
    multiply_tile (product, row, 2, n_vectors, paired, &ahead);
    row += 2;
  }
  if (n_rows - row >= 1)
    multiply_tile (product, row, 1, n_vectors, paired, &ahead);
}

#define DEFINE_WIDTH(vectors)                                  \
  static void multiply_##vectors (const PanelProduct *product) \
  {                                                            \
    if ((vectors) <= MAX_PANEL_VECTORS)                        \
      multiply_rows (product, vectors, false);                 \
  }
DEFINE_WIDTH (1)
DEFINE_WIDTH (2)
DEFINE_WIDTH (3)
DEFINE_WIDTH (4)
DEFINE_WIDTH (5)

static void
multiply_paired (const PanelProduct *product)
{
  multiply_rows (product, 1, true);
}

void
clika_panel_multiply (const PanelProduct *product)
{
  static void (*const by_width[]) (const PanelProduct *) = {multiply_1, multiply_2, multiply_3,
                                                            multiply_4, multiply_5};

  if (CAN_PAIR_TERMS && product->paired)
    multiply_paired (product);
  else if (product->n_rows > 0)
    by_width[(product->channels - 1) / VEC_LANES](product);
}
