/* The register tile for scaled int16. */
#include "kernels/cpu/convolution/int16.h"

/* For each triple of terms. */
#define PREFETCHES 3

/* A tile's rows are found from two pointers, since one for each would leave no integer register. */
typedef struct {
  const float *upper, *lower;
} Cursor;

typedef struct {
  int n_rows, n_vectors;
  ptrdiff_t stride;
} Tile;

VEC_INLINE Cursor
find_term (const Tile *tile, const float *term)
{
  return (Cursor){term, term + (tile->n_rows + 1) / 2 * tile->stride};
}

VEC_INLINE void
advance (Cursor *cursor)
{
  cursor->upper++;
  cursor->lower++;
  KEEP_IN_REGISTER (cursor->upper);
  KEEP_IN_REGISTER (cursor->lower);
}

VEC_INLINE Vec
splat_term (const Tile *tile, Cursor cursor, int row)
{
  int half = (tile->n_rows + 1) / 2;
  int32_t bits;

  memcpy (&bits, (row < half ? cursor.upper : cursor.lower) + row % half * tile->stride,
          sizeof bits);
  return pin ((Vec) (bits + (VecInt){0}));
}

VEC_INLINE Vec
add_halves (Vec a, Vec b)
{
  return pin ((Vec) ((VecHalves) a + (VecHalves) b));
}

VEC_INLINE const float *
multiply_triples (const Tile *tile, const float *rows, ptrdiff_t n_triples, const float *weights,
                  Lookahead *ahead, Vec *sums)
{
  Cursor first = find_term (tile, rows), second = find_term (tile, rows + n_triples),
         third = find_term (tile, rows + 2 * n_triples);
  int width = tile->n_vectors;

  for (const float *end = rows + n_triples; first.upper != end;) {
    Vec w[3 * INT16_PANEL_VECTORS];

    look_ahead (ahead, PREFETCHES);
    VEC_UNROLL
    for (int v = 0; v < 3 * width; v++, weights += VEC_LANES)
      w[v] = pin (vec_load (weights));
    VEC_UNROLL
    for (int r = 0; r < tile->n_rows; r++) {
      /* A sum's two multiplications are kept far apart, so that neither waits for the other. */
      int other = (r + tile->n_rows / 2) % tile->n_rows;
      Vec a = splat_term (tile, first, r), b = splat_term (tile, second, r);
      Vec c = splat_term (tile, third, other);

      VEC_UNROLL
      for (int v = 0; v < width; v++) {
        sums[r * width + v] = add_int16_products (add_halves (a, w[width + v]),
                                                  add_halves (b, w[v]), sums[r * width + v]);
        sums[other * width + v] = add_int16_products (c, w[2 * width + v], sums[other * width + v]);
      }
    }
    advance (&first);
    advance (&second);
    advance (&third);
  }
  return weights;
}

VEC_INLINE const float *
multiply_terms (const Tile *tile, const float *rows, const float *end, const float *weights,
                Lookahead *ahead, Vec *sums)
{
  for (Cursor term = find_term (tile, rows); term.upper != end; advance (&term)) {
    Vec w[INT16_PANEL_VECTORS];

    look_ahead (ahead, 1);
    VEC_UNROLL
    for (int v = 0; v < tile->n_vectors; v++, weights += VEC_LANES)
      w[v] = pin (vec_load (weights));
    VEC_UNROLL
    for (int r = 0; r < tile->n_rows; r++) {
      Vec input = splat_term (tile, term, r);

      VEC_UNROLL
      for (int v = 0; v < tile->n_vectors; v++)
        sums[r * tile->n_vectors + v] =
            add_int16_products (input, w[v], sums[r * tile->n_vectors + v]);
    }
  }
  return weights;
}

VEC_INLINE void
multiply_tile (const PanelProduct *product, const Int16Rows *from, ptrdiff_t first_row, int n_rows,
               int n_vectors, bool has_triples, Lookahead *ahead)
{
  Tile tile = {n_rows, n_vectors, int16_row_stride (from->form.depth)};
  const float *rows = from->terms + first_row * tile.stride, *weights = product->weights;
  ptrdiff_t n_triples = has_triples ? from->form.n_triples : 0;
  const uint32_t *excesses = from->excesses + first_row;
  Vec sums[MAX_SUMS];

  KEEP_IN_REGISTER (excesses);
  VEC_UNROLL
  for (int v = 0; v < n_vectors; v++, weights += VEC_LANES) {
    VEC_UNROLL
    for (int r = 0; r < n_rows; r++)
      sums[r * n_vectors + v] =
          has_triples ? (Vec) ((VecBits) vec_load (weights) - excesses[r]) : vec_zero ();
  }
  weights = multiply_triples (&tile, rows, n_triples, weights, ahead, sums);
  weights =
      multiply_terms (&tile, rows + 3 * n_triples, rows + from->form.depth, weights, ahead, sums);

  const float *row_scales = from->scales + first_row;
  KEEP_IN_REGISTER (row_scales);
  VEC_UNROLL
  for (int v = 0; v < n_vectors; v++, weights += VEC_LANES) {
    Vec bias = load_bias (product, v, n_vectors), scales = vec_load (weights);

    VEC_UNROLL
    for (int r = 0; r < n_rows; r++) {
      Vec *sum = &sums[r * n_vectors + v];
      *sum = pin (vec_fma (vec_from_int ((VecInt) *sum), scales * row_scales[r], bias));
    }
  }
  finish_tile (product, first_row, n_rows, n_vectors, sums);
}

/* The last tiles are evened out, and the very last may overlap the one before. */
VEC_INLINE void
multiply_rows (const PanelProduct *product, const Int16Rows *from, int n_vectors, bool has_triples)
{
  const int full = INT16_TILE_ROWS, less = full - 2, few = less / 2;
  ptrdiff_t n_rows = product->n_rows;
  Lookahead ahead = start_lookahead (product, n_vectors, clika_ceil_div (n_rows, full));
  /* Up to four smaller tiles take the place of a last one that would be mostly overlap. */
  ptrdiff_t n_tiles = clika_ceil_div (n_rows, full), n_smaller = (n_tiles * full - n_rows) / 2;
  ptrdiff_t row = 0, end = n_rows < full ? 0 : (n_tiles - n_smaller) * full;

  for (; row < end; row += full) {
    fetcher_step (product->fetcher);
    multiply_tile (product, from, clika_min (row, n_rows - full), full, n_vectors, has_triples,
                   &ahead);
  }
  for (; n_rows >= less && n_rows - row > few; row += less) {
    fetcher_step (product->fetcher);
    multiply_tile (product, from, clika_min (row, n_rows - less), less, n_vectors, has_triples,
                   &ahead);
  }
  for (; n_rows >= few && n_rows - row > 1; row += few)
    multiply_tile (product, from, clika_min (row, n_rows - few), few, n_vectors, has_triples,
                   &ahead);
  for (; row < n_rows; row++)
    multiply_tile (product, from, row, 1, n_vectors, has_triples, &ahead);
}

#define DEFINE_FORM(name, vectors, has_triples)                                            \
  ONE_REGISTER_A_SUM static void name (const PanelProduct *product, const Int16Rows *from) \
  {                                                                                        \
    if ((has_triples) ? CAN_TAKE_TRIPLES : HAS_INT16)                                      \
      multiply_rows (product, from, vectors, has_triples);                                 \
  }
DEFINE_FORM (int16_1, 1, false)
DEFINE_FORM (int16_2, 2, false)
DEFINE_FORM (triples_1, 1, true)
DEFINE_FORM (triples_2, 2, true)

void
clika_int16_multiply (const PanelProduct *product, const Int16Rows *from)
{
  static void (*const forms[2][INT16_PANEL_VECTORS]) (const PanelProduct *, const Int16Rows *) = {
      {int16_1, int16_2}, {triples_1, triples_2}};

  forms[from->form.n_triples > 0][product->channels > VEC_LANES](product, from);
}
