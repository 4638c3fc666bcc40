#include "kernels/cpu/convolution/tile.h"

#include "kernels/cpu/convolution/int16.h"
#include "kernels/cpu/convolution/zip.h"

typedef enum {
  TERMS_FLOAT,
  TERMS_PAIRED,
  TERMS_INT16,
} Terms;

/* Walks over the next panel while this one is in use, @step bytes at a time. */
typedef struct {
  const char *next;
  ptrdiff_t step;
} Lookahead;

/* For each row of weights. A tile of one vector is bound by its loads, and has few weights. */
#define PREFETCHES(n_vectors) ((n_vectors) > 2 ? 2 : (n_vectors) -1)

VEC_INLINE Vec
splat_terms (Terms kind, const float *from)
{
  int32_t bits;

  if (kind != TERMS_INT16)
    return kind == TERMS_PAIRED ? splat_pair (from) : vec_splat (*from);
  memcpy (&bits, from, sizeof bits);
  return (Vec) (bits + (VecInt){0});
}

/* Adds the two int16 products of each lane to its int32 sum. As assembly, it needs no compiler flag
 * that would let VNNI into other code, and keeps the sums in their registers. */
VEC_INLINE Vec
add_int16_products (Vec a, Vec b, Vec sums)
{
#if defined(CLIKA_SET_AVX512)
  __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#elif defined(CLIKA_SET_AVX2)
  Vec products;
  __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
          : "+x"(sums), "=&x"(products)
          : "x"(a), "x"(b));
#else
  (void) a, (void) b;
#endif
  return sums;
}

VEC_INLINE Vec
load_bias (const PanelProduct *product, int vector, int n_vectors)
{
  ptrdiff_t first = (ptrdiff_t) vector * VEC_LANES;
  int lanes = vector + 1 < n_vectors ? VEC_LANES : (int) (product->channels - first);

  return product->bias ? vec_load_part (product->bias + first, lanes) : vec_zero ();
}

VEC_INLINE void
scale_sums (const PanelProduct *product, ptrdiff_t first_row, int n_rows, int n_vectors, Vec *sums)
{
  VEC_UNROLL
  for (int v = 0; v < n_vectors; v++) {
    Vec bias = load_bias (product, v, n_vectors);
    Vec scales = vec_load (product->column_scales + (ptrdiff_t) v * VEC_LANES);
    VEC_UNROLL
    for (int r = 0; r < n_rows; r++) {
      Vec *sum = &sums[r * n_vectors + v];
      *sum = pin (vec_fma (vec_from_int ((VecInt) *sum),
                           scales * product->row_scales[first_row + r], bias));
    }
  }
}

VEC_INLINE void
multiply_tile (const PanelProduct *product, ptrdiff_t first_row, int n_rows, int n_vectors,
               Terms kind, Lookahead *ahead)
{
  bool paired = kind == TERMS_PAIRED, is_int16 = kind == TERMS_INT16;
  int last_lanes = (int) product->channels - (n_vectors - 1) * VEC_LANES;
  const float *rows[TILE_ROWS (1)], *weights = product->weights;
  Vec sums[MAX_SUMS];

  VEC_UNROLL
  for (int r = 0; r < n_rows; r++) {
    rows[r] = product->input + (is_int16 ? (first_row + r) * int16_row_stride (product->depth)
                                         : product->rows[first_row + r]);
    KEEP_IN_REGISTER (rows[r]);
  }
  VEC_UNROLL
  for (int v = 0; v < n_vectors; v++) {
    Vec bias = is_int16 ? vec_zero () : load_bias (product, v, n_vectors);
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
    VEC_UNROLL
    for (int i = 0; i < PREFETCHES (n_vectors); i++, ahead->next += ahead->step)
      __builtin_prefetch (ahead->next, 0, 2);
    VEC_UNROLL
    for (int v = 0; v < width; v++, weights += VEC_LANES)
      row_of_weights[v] = vec_load (weights);
    VEC_UNROLL
    for (int r = 0; r < n_rows; r++) {
      Vec input = splat_terms (kind, rows[r] + (is_int16 ? k : terms[k]));
      VEC_UNROLL
      for (int v = 0; v < width; v++) {
        Vec *sum = &sums[paired ? v * n_rows + r : r * n_vectors + v];
        *sum = is_int16 ? add_int16_products (input, row_of_weights[v], *sum)
                        : vec_fma (input, row_of_weights[v], *sum);
      }
    }
  } while ((k += paired ? 2 : 1) < depth);

  VEC_UNROLL
  for (int r = 0; paired && r < n_rows; r++)
    sums[r] += swap_neighbours (sums[n_rows + r]);
  if (is_int16)
    scale_sums (product, first_row, n_rows, n_vectors, sums);

  Destination to = product->to;
  to.output_pixels += first_row;
  if (to.residual)
    to.residual_pixels += first_row;
  finish_sums (sums, (SumsShape){n_rows, n_vectors, ALL_PRESENT, last_lanes}, &to);
}

VEC_INLINE void
multiply_rows (const PanelProduct *product, int n_vectors, Terms kind)
{
  int full = TILE_ROWS (n_vectors);
  ptrdiff_t row = 0, n_rows = product->n_rows;
  Lookahead ahead = {(const char *) product->weights, 0};

  if (product->next_weights && PREFETCHES (n_vectors) > 0)
    ahead = (Lookahead){
        (const char *) product->next_weights,
        clika_min (clika_ceil_div (n_vectors * (ptrdiff_t) sizeof (Vec),
                                   PREFETCHES (n_vectors) * clika_ceil_div (n_rows, full)),
                   CACHE_LINE)};

  for (; n_rows - row >= full; row += full) {
    fetcher_step (product->fetcher);
    multiply_tile (product, row, full, n_vectors, kind, &ahead);
  }
  if (full > 4 && n_rows - row >= 4) {
    multiply_tile (product, row, 4, n_vectors, kind, &ahead);
    row += 4;
  }
  if (n_rows - row >= 2) {
    multiply_tile (product, row, 2, n_vectors, kind, &ahead);
    row += 2;
  }
  if (n_rows - row >= 1)
    multiply_tile (product, row, 1, n_vectors, kind, &ahead);
}

/* Otherwise GCC keeps two copies of each sum that assembly updates, and spills them. */
#if defined(__clang__)
#define ONE_REGISTER_A_SUM
#else
#define ONE_REGISTER_A_SUM __attribute__ ((optimize ("no-tree-coalesce-vars")))
#endif

#define DEFINE_WIDTH(vectors)                                                           \
  static void multiply_##vectors (const PanelProduct *product)                          \
  {                                                                                     \
    if ((vectors) <= MAX_PANEL_VECTORS)                                                 \
      multiply_rows (product, vectors, TERMS_FLOAT);                                    \
  }                                                                                     \
  ONE_REGISTER_A_SUM static void multiply_int16_##vectors (const PanelProduct *product) \
  {                                                                                     \
    if (HAS_INT16 && (vectors) <= MAX_INT16_PANEL_VECTORS)                              \
      multiply_rows (product, vectors, TERMS_INT16);                                    \
  }
DEFINE_WIDTH (1)
DEFINE_WIDTH (2)
DEFINE_WIDTH (3)
DEFINE_WIDTH (4)
DEFINE_WIDTH (5)

static void
multiply_paired (const PanelProduct *product)
{
  multiply_rows (product, 1, TERMS_PAIRED);
}

void
clika_panel_multiply (const PanelProduct *product)
{
  static void (*const by_width[]) (const PanelProduct *) = {multiply_1, multiply_2, multiply_3,
                                                            multiply_4, multiply_5};
  static void (*const int16_by_width[]) (const PanelProduct *) = {
      multiply_int16_1, multiply_int16_2, multiply_int16_3, multiply_int16_4, multiply_int16_5};

  if (CAN_PAIR_TERMS && product->paired)
    multiply_paired (product);
  else if (product->n_rows > 0)
    (product->row_scales ? int16_by_width : by_width)[(product->channels - 1) / VEC_LANES](product);
}
