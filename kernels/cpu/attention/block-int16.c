/* A block's products in scaled int16, as in convolution/int16.h. The rows are the keys, and then
 * the channels of a batch's values; the columns are the queries, and then their weights. The
 * softmax between them stays float32. */
#include "kernels/cpu/convolution/int16.h"

#include <math.h>

#include "kernels/cpu/attention/block.h"
#include "kernels/cpu/block.h"
#include "kernels/cpu/vector-reduce.h"

/* Rounding moves a score by about 1e-5 of the product of the query's and the key's norms, and its
 * weight by as much of itself. Past this product, float32 is used. */
#define MAX_NORMS 300

typedef struct {
  float largest_key_scale;
  Int16Rows keys;
  Int16Rows values; /* the channels of each batch in turn; each batch has its own form */
  ptrdiff_t batch_floats;
  float *queries, *weights; /* panels */
  /* For rounding rows. */
  float *ones, *transposed;
  ptrdiff_t *rows, *terms;
} Own;

static Int16Form
get_form (ptrdiff_t depth)
{
  return clika_int16_make_form (clika_ceil_div (depth, 2), true);
}

static Int16Rows
carve_rows (Carver *carver, ptrdiff_t n_rows, ptrdiff_t depth)
{
  Int16Rows rows = {.form = get_form (depth)};

  rows.terms = carve (carver, n_rows * int16_row_stride (rows.form.depth), sizeof (float));
  rows.scales = carve (carver, n_rows, sizeof (float));
  rows.excesses = carve (carver, n_rows, sizeof (uint32_t));
  return rows;
}

static size_t
lay_out (const ClikaAttention *attention, char *memory)
{
  const size_t row_size = INT16_PANEL_VECTORS * sizeof (Vec);
  ptrdiff_t longest = round_up (
      clika_max (BATCH_KEYS, clika_max (attention->depth, attention->value_depth)), 2L * VEC_LANES);
  Carver carver = {memory, 0};
  Own own = {0}, *place = carve (&carver, 1, sizeof own);

  own.keys = carve_rows (&carver, attention->n_keys, attention->depth);
  own.values = carve_rows (
      &carver, clika_ceil_div (attention->n_keys, BATCH_KEYS) * attention->value_depth, BATCH_KEYS);
  own.batch_floats = attention->value_depth * int16_row_stride (own.values.form.depth);
  own.queries = carve (&carver, own.keys.form.depth + 2, row_size);
  own.weights = carve (&carver, own.values.form.depth + 2, row_size);
  own.ones = carve (&carver, longest, sizeof (float));
  own.transposed = carve (&carver, attention->value_depth * BATCH_KEYS, sizeof (float));
  own.rows = carve (&carver, longest, sizeof (ptrdiff_t));
  own.terms = carve (&carver, longest, sizeof (ptrdiff_t));
  if (place) {
    *place = own;
    fill_sequence (own.terms, longest, 0, 1);
    for (ptrdiff_t i = 0; i < longest; i++)
      own.ones[i] = 1;
  }
  return carver.size;
}

static Int16Rows
find_values (const Block *block, KeyRange keys)
{
  const Own *own = block->own;
  ptrdiff_t batch = keys.first / block->batch_keys, row = batch * block->attention->value_depth;

  return (Int16Rows){get_form (keys.end - keys.first),
                     own->values.terms + batch * own->batch_floats, own->values.scales + row,
                     own->values.excesses + row};
}

static void
round_rows (const Own *own, const float *rows, ptrdiff_t stride, ptrdiff_t n_rows, ptrdiff_t depth,
            const Int16Rows *to, ptrdiff_t first_row)
{
  fill_sequence (own->rows, n_rows, 0, stride);
  clika_int16_quantise (&(FloatRows){rows, own->rows, own->terms, n_rows, 1, depth, own->ones}, to,
                        first_row);
}

static void
take_head (const Block *block)
{
  const ClikaAttention *attention = block->attention;
  ptrdiff_t key_stride = attention->keys.row_stride, value_stride = attention->values.row_stride;
  Own *own = block->own;

  for (ptrdiff_t first = 0; first < attention->n_keys; first += block->batch_keys) {
    ptrdiff_t count = clika_min (block->batch_keys, attention->n_keys - first);
    Int16Rows values = find_values (block, (KeyRange){first, first + count});

    round_rows (own, block->head.keys + first * key_stride, key_stride, count, attention->depth,
                &own->keys, first);
    block_copy_floats (
        (ClikaBlock){own->transposed, BATCH_KEYS, 1},
        (ClikaBlock){(float *) block->head.values + first * value_stride, 1, value_stride},
        attention->value_depth, count);
    round_rows (own, own->transposed, BATCH_KEYS, attention->value_depth, count, &values, 0);
  }

  own->largest_key_scale = 0;
  for (ptrdiff_t key = 0; key < attention->n_keys; key++)
    if (own->keys.scales[key] > own->largest_key_scale || isnan (own->keys.scales[key]))
      own->largest_key_scale = own->keys.scales[key];
}

/* Rounds a vector of the columns of a float32 panel, whose rows have @width vectors. */
VEC_INLINE void
round_columns (Int16Columns *columns, Vec *from, ptrdiff_t n_rows, ptrdiff_t width, Vec *to)
{
  Int16Form form = get_form (n_rows);
  const Vec *pair = from;

  from[n_rows * width] = vec_zero ();
  columns_choose_scales (columns, form);
  for (ptrdiff_t term = 0; term < form.depth; term++, pair += 2 * width) {
    VecBits low = (VecBits) round_to_low_half (pair[0], columns->factor);
    VecBits high = (VecBits) round_to_low_half (pair[width], columns->factor);

    to[find_panel_row (form, term) * width] = (Vec) ((low & 0xffff) | high << 16);
  }
  clika_int16_finish_panel (columns, form, (float *) to, width * VEC_LANES);
}

static bool
take_queries (const Block *block)
{
  const Own *own = block->own;
  ptrdiff_t depth = block->attention->depth, width = block->n_vectors;

  for (ptrdiff_t v = 0; v < width; v++) {
    Int16Columns columns = {0};

    for (ptrdiff_t i = 0; i < depth; i++)
      columns_measure (&columns, block->queries[i * width + v]);
    if (!isfinite (vec_sum (columns.squares)) ||
        !(sqrtf (vec_largest (columns.squares)) * own->largest_key_scale * INT16_ROW_NORM <=
          MAX_NORMS))
      return false;
    round_columns (&columns, block->queries + v, depth, width, (Vec *) own->queries + v);
  }
  return true;
}

static void
score (const Block *block, KeyRange keys)
{
  const Own *own = block->own;
  Int16Rows rows = {own->keys.form,
                    own->keys.terms + keys.first * int16_row_stride (own->keys.form.depth),
                    own->keys.scales + keys.first, own->keys.excesses + keys.first};
  PanelProduct product =
      describe_product (block, keys.end - keys.first, (const Vec *) own->queries, block->scores);

  clika_int16_multiply (&product, &rows);
}

static void
mix (const Block *block, KeyRange keys, const Vec *peaks, Vec *totals)
{
  const Own *own = block->own;
  Int16Rows rows = find_values (block, keys);
  PanelProduct product = describe_product (block, block->attention->value_depth,
                                           (const Vec *) own->weights, block->batch_sums);

  weigh_scores (block, keys.end - keys.first, peaks, totals, false);
  /* No weight is over 1, so their total bounds that of their squares. */
  for (ptrdiff_t v = 0; v < block->n_vectors; v++)
    round_columns (&(Int16Columns){.squares = totals[v], .largest = vec_splat (1)},
                   block->scores + v, keys.end - keys.first, block->n_vectors,
                   (Vec *) own->weights + v);
  clika_int16_multiply (&product, &rows);
}

const Arithmetic clika_attention_in_int16 = {INT16_PANEL_VECTORS, lay_out, take_head,
                                             take_queries,        score,   mix};
