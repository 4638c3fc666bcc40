#include "kernels/cpu/int8/tile.h"

#include "kernels/cpu/convolution/epilogue.h"

/* Walks over the next panel while this one is in use, @step bytes at a time. */
typedef struct {
  const char *next;
  ptrdiff_t step;
} Lookahead;

VEC_INLINE VecInt
splat_lane (const uint8_t *from)
{
  int32_t bits;

  memcpy (&bits, from, sizeof bits);
  return bits + (VecInt){0};
}

/* Four vectors of sums make one of bytes, so narrow panels round several pixels at once. */
VEC_INLINE void
round_tile (const Int8Product *product, ptrdiff_t first_row, int n_rows, int n_vectors,
            const VecSums *sums)
{
  int n_pixels = n_rows == 1 ? 1 : 4 / n_vectors;
  Outlet outlet = get_outlet (&product->columns);
  Places places = product->places;

  VEC_UNROLL
  for (int r = 0; r < n_rows; r += n_pixels) {
    VecInt lanes[4] = {0};

    VEC_UNROLL
    for (int i = 0; i < n_pixels * n_vectors; i++)
      lanes[i] =
          vec_round_to_int (scale_sums (&product->columns, i % n_vectors, sums[r * n_vectors + i]));
    store_bytes (&outlet, bytes_narrow_in_order (lanes, outlet.zero), &places, first_row + r,
                 n_pixels);
  }
}

VEC_INLINE bool
stays_in_floats (const ClikaInt8Layer *layer)
{
  return layer->result != CLIKA_INT8_BYTES && layer->residual.scale == 0;
}

/* Such a layer ends as a float32 one does. */
VEC_INLINE void
finish_floats (const Int8Product *product, ptrdiff_t first_row, int n_rows, int n_vectors,
               Vec *values)
{
  const Columns *columns = &product->columns;
  const ClikaConv *conv = &columns->layer->conv;
  Destination to = {
      .output = (float *) conv->output.data + columns->first,
      .output_pixels = product->places.output + first_row,
      .output_step = VEC_LANES,
      .residual = conv->residual.data ? (const float *) conv->residual.data + columns->first : NULL,
      .residual_pixels = product->places.residual + first_row,
      .epilogue = &conv->epilogue};

  finish_sums (values,
               (SumsShape){n_rows, n_vectors, ALL_PRESENT,
                           (int) columns->count - (n_vectors - 1) * VEC_LANES},
               &to);
}

VEC_INLINE void
multiply_tile (const Int8Product *product, ptrdiff_t first_row, int n_rows, int n_vectors,
               int lane_terms, Lookahead *ahead)
{
  const VecInt *weights = (const VecInt *) (product->panel + n_vectors);
  const uint8_t *rows[INT8_TILE_ROWS (1)];
  VecSums sums[MAX_INT8_SUMS];

  VEC_UNROLL
  for (int r = 0; r < n_rows; r++) {
    rows[r] = product->input + product->rows[first_row + r];
    KEEP_IN_REGISTER (rows[r]);
    VEC_UNROLL
    for (int v = 0; v < n_vectors; v++)
      sums[r * n_vectors + v] = product->columns.starts[v];
  }

  const ptrdiff_t *term = product->terms, *end = term + product->depth;
  do {
    VecInt row_of_weights[INT8_PANEL_VECTORS];

    if (n_vectors == INT8_PANEL_VECTORS) {
      __builtin_prefetch (ahead->next, 0, 2);
      ahead->next += ahead->step;
    }
    VEC_UNROLL
    for (int v = 0; v < n_vectors; v++)
      row_of_weights[v] = *weights++;
    VEC_UNROLL
    for (int r = 0; r < n_rows; r++) {
      VecInt input = splat_lane (rows[r] + *term);
      VEC_UNROLL
      for (int v = 0; v < n_vectors; v++)
        sums[r * n_vectors + v] =
            add_products (lane_terms, sums[r * n_vectors + v], input, row_of_weights[v]);
    }
  } while (++term < end);

  if (lane_terms == 4 && product->window_sums) {
    VEC_UNROLL
    for (int i = 0; i < n_rows * n_vectors; i++)
      sums[i] -=
          product->panel[i % n_vectors].zeros * product->window_sums[first_row + i / n_vectors];
  }
  if (product->columns.is_plain) {
    round_tile (product, first_row, n_rows, n_vectors, sums);
    return;
  }

  Vec values[MAX_INT8_SUMS];
  VEC_UNROLL
  for (int i = 0; i < n_rows * n_vectors; i++)
    values[i] = get_values (&product->columns, i % n_vectors, sums[i]);
  if (n_rows > 1 && stays_in_floats (product->columns.layer)) {
    finish_floats (product, first_row, n_rows, n_vectors, values);
    return;
  }

  /* Passing on @values would pin them in memory. */
  Vec copy[MAX_INT8_SUMS];
  VEC_UNROLL
  for (int i = 0; i < n_rows * n_vectors; i++)
    copy[i] = values[i];
  clika_int8_finish (&product->columns, copy, n_vectors, &product->places, first_row, n_rows);
}

VEC_INLINE void
multiply_rows (const Int8Product *product, int n_vectors, int lane_terms)
{
  int full = INT8_TILE_ROWS (n_vectors);
  ptrdiff_t row = 0, n_rows = product->n_rows;
  Lookahead ahead = {(const char *) product->panel, 0};

  if (product->next_panel)
    ahead = (Lookahead){
        product->next_panel,
        clika_min (clika_ceil_div ((ptrdiff_t) n_vectors * VEC_BYTES, clika_max (n_rows / full, 1)),
                   CACHE_LINE)};
  /* A single row takes about a third of a tile's time. */
  for (; n_rows - row > 2; row += full)
    multiply_tile (product, row, full, n_vectors, lane_terms, &ahead);
  for (; row < n_rows; row++)
    multiply_tile (product, row, 1, n_vectors, lane_terms, &ahead);
}

#define DEFINE_TILE(vectors, terms)                                                        \
  ONE_REGISTER_A_SUM static void multiply_##vectors##_##terms (const Int8Product *product) \
  {                                                                                        \
    if ((vectors) <= INT8_PANEL_VECTORS && ((terms) == 2 || MAY_HAVE_QUADS))               \
      multiply_rows (product, vectors, terms);                                             \
  }
#define DEFINE_WIDTH(vectors) DEFINE_TILE (vectors, 2) DEFINE_TILE (vectors, 4)
DEFINE_WIDTH (1)
DEFINE_WIDTH (2)
DEFINE_WIDTH (3)
DEFINE_WIDTH (4)

void
clika_int8_multiply (const Int8Product *product)
{
  static void (*const tiles[][4]) (const Int8Product *) = {
      {multiply_1_2, multiply_2_2, multiply_3_2, multiply_4_2},
      {multiply_1_4, multiply_2_4, multiply_3_4, multiply_4_4},
  };
  const Columns *columns = &product->columns;

  tiles[columns->layer->method.lane_terms == 4][(columns->count - 1) / VEC_LANES](product);
}
