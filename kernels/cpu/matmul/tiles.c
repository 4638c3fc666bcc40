/* A Vec carries the bits of every type. With a constant type, only its arithmetic remains. */
#include "kernels/cpu/matmul/tiles.h"

#include "kernels/cpu/convolution/algorithm.h"
#include "kernels/cpu/convolution/zip.h"
#include "kernels/cpu/vector-wide.h"

#define BYTES ((ptrdiff_t) sizeof (Vec))
#define MAX_ROWS 8
#define MAX_VECTORS 4
#define DOT_ROWS (VEC_REGISTERS / 8)
#define DOT_COLUMNS 4

VEC_INLINE ptrdiff_t
size_of (ClikaNumber type)
{
  return type == CLIKA_NUMBER_FLOAT64 || type == CLIKA_NUMBER_INT64 ? 8 : 4;
}

VEC_INLINE Vec
splat (ClikaNumber type, const char *element)
{
  switch (type) {
  case CLIKA_NUMBER_FLOAT32:
    return vec_splat (*(const float *) element);
  case CLIKA_NUMBER_FLOAT64:
    return (Vec) wide_splat (*(const double *) element);
  case CLIKA_NUMBER_INT64:
    return (Vec) (*(const uint64_t *) element + (WideBits){0});
  default:
    return (Vec) (*(const uint32_t *) element + (VecBits){0});
  }
}

VEC_INLINE Vec
multiply_add (ClikaNumber type, Vec a, Vec b, Vec c)
{
  switch (type) {
  case CLIKA_NUMBER_FLOAT32:
    return vec_fma (a, b, c);
  case CLIKA_NUMBER_FLOAT64:
    return (Vec) wide_fma ((Wide) a, (Wide) b, (Wide) c);
  case CLIKA_NUMBER_INT64:
    return (Vec) ((WideBits) a * (WideBits) b + (WideBits) c);
  default:
    return (Vec) ((VecBits) a * (VecBits) b + (VecBits) c);
  }
}

/* @offset is that of its columns, in bytes. */
VEC_INLINE void
multiply_tile (ClikaNumber type, const Piece *piece, ptrdiff_t first_row, ptrdiff_t offset,
               int n_rows, int n_vectors)
{
  const ptrdiff_t a_step = piece->a.column_stride, b_step = piece->b.row_stride;
  const ptrdiff_t a_gap = piece->a.row_stride, c_gap = piece->c.row_stride;
  const ptrdiff_t row_bytes = piece->columns * size_of (type);
  const int last_bytes = (int) clika_min (row_bytes - (n_vectors - 1) * BYTES, BYTES);
  const char *a = (const char *) piece->a.data + first_row * a_gap;
  const char *b = (const char *) piece->b.data + offset;
  char *c = (char *) piece->c.data + first_row * c_gap + offset;
  Vec sums[MAX_ROWS][MAX_VECTORS];

#define BYTES_OF(vector) ((vector) + 1 < n_vectors ? (int) BYTES : last_bytes)
#define EACH_SUM                         \
  VEC_UNROLL                             \
  for (ptrdiff_t r = 0; r < n_rows; r++) \
    VEC_UNROLL                           \
  for (ptrdiff_t v = 0; v < n_vectors; v++)

  if (piece->adds) {
    EACH_SUM sums[r][v] = vec_load_bytes (c + r * c_gap + v * BYTES, BYTES_OF (v));
  } else {
    EACH_SUM sums[r][v] = vec_zero ();
  }
  ptrdiff_t k = piece->depth;
  do {
    Vec row_of_b[MAX_VECTORS];

    VEC_UNROLL
    for (ptrdiff_t v = 0; v < n_vectors; v++)
      row_of_b[v] = n_rows == 1 ? vec_load_swept (b + v * BYTES, BYTES_OF (v))
                                : vec_load_bytes (b + v * BYTES, BYTES_OF (v));
    EACH_SUM sums[r][v] = multiply_add (type, splat (type, a + r * a_gap), row_of_b[v], sums[r][v]);
    a += a_step;
    b += b_step;
  } while (--k > 0);
  EACH_SUM vec_store_swept (c + r * c_gap + v * BYTES, sums[r][v], BYTES_OF (v));
}

VEC_INLINE void
multiply_band (ClikaNumber type, const Piece *piece, ptrdiff_t first_row, int n_rows, int n_vectors)
{
  ptrdiff_t offset = 0;

  do
    multiply_tile (type, piece, first_row, offset, n_rows, n_vectors);
  while (n_vectors == PANEL_VECTORS (type) &&
         (offset += n_vectors * BYTES) < piece->columns * size_of (type));
}

VEC_INLINE void
multiply_rows (ClikaNumber type, const Piece *piece, int n_vectors)
{
  const int full = n_vectors * MAX_ROWS <= VEC_REGISTERS * 3 / 4 ? MAX_ROWS : 6;
  const bool is_float = type <= CLIKA_NUMBER_FLOAT64;
  ptrdiff_t row = 0, rows = piece->rows;

  /* Two tiles of four rows are faster than a full one and a short one. */
  for (; is_float && rows - row >= full && (full == MAX_ROWS || rows - row != 8); row += full)
    multiply_band (type, piece, row, full, n_vectors);
  for (; rows - row >= 4; row += 4)
    multiply_band (type, piece, row, 4, n_vectors);
  if (is_float && rows - row == 3)
    multiply_band (type, piece, row, 3, n_vectors);
  else if (is_float && rows - row == 2)
    multiply_band (type, piece, row, 2, n_vectors);
  else
    for (; row < rows; row++)
      multiply_band (type, piece, row, 1, n_vectors);
}

#define DEFINE_WIDTH(name, vectors)                            \
  static void multiply_##name##_##vectors (const Piece *piece) \
  {                                                            \
    if ((vectors) <= PANEL_VECTORS (CLIKA_NUMBER_##name))      \
      multiply_rows (CLIKA_NUMBER_##name, piece, vectors);     \
  }
#define DEFINE_TYPE(name) \
  DEFINE_WIDTH (name, 1) DEFINE_WIDTH (name, 2) DEFINE_WIDTH (name, 3) DEFINE_WIDTH (name, 4)
#define WIDTHS(name)                                                                   \
  {                                                                                    \
    multiply_##name##_1, multiply_##name##_2, multiply_##name##_3, multiply_##name##_4 \
  }

DEFINE_TYPE (FLOAT32)
DEFINE_TYPE (FLOAT64)
DEFINE_TYPE (INT32)
DEFINE_TYPE (INT64)

void
clika_piece_multiply (const Piece *piece)
{
  static void (*const by_type_and_width[][MAX_VECTORS]) (const Piece *) = {
      [CLIKA_NUMBER_FLOAT32] = WIDTHS (FLOAT32), [CLIKA_NUMBER_FLOAT64] = WIDTHS (FLOAT64),
      [CLIKA_NUMBER_INT32] = WIDTHS (INT32),     [CLIKA_NUMBER_INT64] = WIDTHS (INT64),
      [CLIKA_NUMBER_UINT32] = WIDTHS (INT32),
  };
  ptrdiff_t n_vectors = clika_ceil_div (piece->columns * size_of (piece->type), BYTES);

  by_type_and_width[piece->type][clika_min (n_vectors, PANEL_VECTORS (piece->type)) - 1](piece);
}

/* Of @sums, which is overwritten, @n_rows times @n_columns exist. */
VEC_INLINE void
store_dots (ClikaNumber type, const Piece *piece, char *c, Vec *sums, int full_rows,
            int full_columns, ptrdiff_t n_rows, ptrdiff_t n_columns)
{
  const int count = full_rows * full_columns, at_once = count < VEC_LANES ? count : VEC_LANES;
  float floats[DOT_ROWS * DOT_COLUMNS + VEC_LANES] = {0};
  double doubles[DOT_ROWS * DOT_COLUMNS] = {0};

  VEC_UNROLL
  for (int i = 0; i < count; i++)
    if (type == CLIKA_NUMBER_FLOAT64)
      doubles[i] = wide_sum ((Wide) sums[i]);
    else if (i % at_once == 0)
      vec_store (floats + i, sum_each (sums + i, at_once));
  for (ptrdiff_t r = 0; r < n_rows; r++)
    for (ptrdiff_t j = 0; j < n_columns; j++) {
      void *to = c + r * piece->c.row_stride + j * piece->c.column_stride;

      if (type == CLIKA_NUMBER_FLOAT64)
        *(double *) to = doubles[r * full_columns + j] + (piece->adds ? *(double *) to : 0);
      else
        *(float *) to = floats[r * full_columns + j] + (piece->adds ? *(float *) to : 0);
    }
}

VEC_INLINE Vec
add (ClikaNumber type, Vec a, Vec b)
{
  return type == CLIKA_NUMBER_FLOAT64 ? (Vec) ((Wide) a + (Wide) b) : a + b;
}

VEC_INLINE void
add_products (ClikaNumber type, Vec *sums, const char *const *a, int n_rows, const char *const *b,
              int n_columns, ptrdiff_t offset, int n_bytes)
{
  Vec of_b[DOT_COLUMNS];

  VEC_UNROLL
  for (int j = 0; j < n_columns; j++)
    of_b[j] = pin (vec_load_bytes (b[j] + offset, n_bytes));
  VEC_UNROLL
  for (int r = 0; r < n_rows; r++) {
    Vec of_a = pin (vec_load_bytes (a[r] + offset, n_bytes));

    VEC_UNROLL
    for (int j = 0; j < n_columns; j++)
      sums[r * n_columns + j] = multiply_add (type, of_a, of_b[j], sums[r * n_columns + j]);
  }
}

/* A tile that reaches past the piece repeats its last row or column. Each sum has @n_chains. */
VEC_INLINE void
take_dots (ClikaNumber type, const Piece *piece, int n_rows, int n_columns, int n_chains)
{
  const ptrdiff_t length = piece->depth * size_of (type);

  for (ptrdiff_t row = 0; row < piece->rows; row += n_rows)
    for (ptrdiff_t column = 0; column < piece->columns; column += n_columns) {
      const char *a[MAX_ROWS], *b[DOT_COLUMNS];
      Vec sums[DOT_ROWS * DOT_COLUMNS];
      ptrdiff_t k = 0;

      VEC_UNROLL
      for (int i = 0; i < n_rows * n_columns * n_chains; i++)
        sums[i] = vec_zero ();
      VEC_UNROLL
      for (int r = 0; r < n_rows; r++)
        a[r] = (const char *) piece->a.data +
               clika_min (row + r, piece->rows - 1) * piece->a.row_stride;
      VEC_UNROLL
      for (int j = 0; j < n_columns; j++)
        b[j] = (const char *) piece->b.data +
               clika_min (column + j, piece->columns - 1) * piece->b.column_stride;

      for (; k + n_chains * BYTES <= length; k += n_chains * BYTES) {
        VEC_UNROLL
        for (ptrdiff_t chain = 0; chain < n_chains; chain++)
          add_products (type, sums + chain * n_rows * n_columns, a, n_rows, b, n_columns,
                        k + chain * BYTES, BYTES);
      }
      for (; k < length; k += BYTES)
        add_products (type, sums, a, n_rows, b, n_columns, k, (int) clika_min (length - k, BYTES));
      VEC_UNROLL
      for (int i = n_rows * n_columns * n_chains; i-- > n_rows * n_columns;)
        sums[i - n_rows * n_columns] = add (type, sums[i], sums[i - n_rows * n_columns]);
      store_dots (type, piece,
                  (char *) piece->c.data + row * piece->c.row_stride +
                      column * piece->c.column_stride,
                  sums, n_rows, n_columns, clika_min (piece->rows - row, n_rows),
                  clika_min (piece->columns - column, n_columns));
    }
}

VEC_INLINE void
take_dots_as (ClikaNumber type, const Piece *piece)
{
  if (piece->columns > 1)
    take_dots (type, piece, DOT_ROWS, DOT_COLUMNS, 1);
  else if (piece->rows > 1)
    take_dots (type, piece, 4, 1, 2);
  else
    take_dots (type, piece, 1, 1, 4);
}

void
clika_piece_take_dots (const Piece *piece)
{
  if (piece->type == CLIKA_NUMBER_FLOAT32)
    take_dots_as (CLIKA_NUMBER_FLOAT32, piece);
  else
    take_dots_as (CLIKA_NUMBER_FLOAT64, piece);
}
