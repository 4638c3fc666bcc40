#include "kernels/cpu/copy.h"

#include "kernels/cpu/block.h"
#include "kernels/cpu/convolution/zip.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-shuffle.h"
#include "kernels/cpu/vector-wide.h"

#define TILE_BYTES 32768
/* From here on the C library's copy repays the call. */
#define LONG_ROW_BYTES 2048

/* Lets elements of any four-byte type move as floats. */
typedef float Word __attribute__ ((may_alias));

/* Copies rows of at least @piece bytes, with a last piece that may overlap the one before. */
VEC_INLINE void
copy_in_pieces (char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step, ptrdiff_t rows,
                size_t size, size_t piece)
{
  size_t last = size - piece;

  for (ptrdiff_t row = 0; row < rows; row++, to += to_step, from += from_step) {
    if (piece < sizeof (Vec))
      memcpy (to, from, piece);
    else
      for (size_t i = 0; i < last; i += piece) {
        memcpy (to + i, from + i, piece);
        /* Keeps the compiler from turning the loop into a call. */
        __asm__("");
      }
    memcpy (to + last, from + last, piece);
  }
}

static void
copy_rows (char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step, ptrdiff_t rows,
           size_t size)
{
  if (size >= LONG_ROW_BYTES)
    for (ptrdiff_t row = 0; row < rows; row++)
      memcpy (to + row * to_step, from + row * from_step, size);
  else if (size >= sizeof (Vec))
    copy_in_pieces (to, to_step, from, from_step, rows, size, sizeof (Vec));
  else if (size >= 32)
    copy_in_pieces (to, to_step, from, from_step, rows, size, 32);
  else if (size >= 16)
    copy_in_pieces (to, to_step, from, from_step, rows, size, 16);
  else if (size >= 8)
    copy_in_pieces (to, to_step, from, from_step, rows, size, 8);
  else if (size >= 4)
    copy_in_pieces (to, to_step, from, from_step, rows, size, 4);
  else if (size >= 2)
    copy_in_pieces (to, to_step, from, from_step, rows, size, 2);
  else
    copy_in_pieces (to, to_step, from, from_step, rows, size, 1);
}

VEC_INLINE void
copy_elements (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t size)
{
  for (ptrdiff_t row = 0; row < rows; row++) {
    char *target = (char *) to.data + row * to.row_stride * size;
    const char *source = (const char *) from.data + row * from.row_stride * size;

#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < columns; i++)
      memcpy (target + i * to.column_stride * size, source + i * from.column_stride * size, size);
  }
}

VEC_INLINE void
repeat_across (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t size)
{
  const uint64_t spread = size == 8 ? 1 : UINT64_MAX / ((1ULL << 8 * size % 64) - 1);

  for (ptrdiff_t row = 0; row < rows; row++) {
    char *target = (char *) to.data + row * to.row_stride * size;
    uint64_t element = 0;
    ptrdiff_t i = 0;

    memcpy (&element, (const char *) from.data + row * from.row_stride * size, size);

    Vec repeated = (Vec) (element * spread + (WideBits){0});
    for (; i + (ptrdiff_t) sizeof (Vec) <= columns * size; i += sizeof (Vec))
      vec_store_bytes (target + i, repeated, sizeof (Vec));
    vec_store_bytes (target + i, repeated, (int) (columns * size - i) & ~3);
    for (i = columns * size & ~3; size < 4 && i < columns * size; i += size)
      memcpy (target + i, &element, size);
  }
}

/* Needs a vector of columns. The last in each row overlaps the one before. */
VEC_INLINE void
take_every_other (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t size)
{
  const ptrdiff_t last = columns * size - (ptrdiff_t) sizeof (Vec);

  for (ptrdiff_t row = 0; row < rows; row++) {
    char *target = (char *) to.data + row * to.row_stride * size;
    const char *source = (const char *) from.data + row * from.row_stride * size;

    for (ptrdiff_t i = 0; i < last; i += sizeof (Vec))
      vec_store_bytes (target + i, vec_load_every_other (source + 2 * i, size), sizeof (Vec));
    vec_store_bytes (target + last, vec_load_every_other (source + 2 * last, size), sizeof (Vec));
  }
}

/* With a constant number of planes, compilers turn these two into the set's own shuffles. */
VEC_INLINE void
interleave (Word *restrict to, const Word *restrict from, ptrdiff_t plane_stride, ptrdiff_t count,
            int n_planes)
{
  for (ptrdiff_t i = 0; i < count; i++)
    for (int plane = 0; plane < n_planes; plane++)
      to[i * n_planes + plane] = from[plane * plane_stride + i];
}

VEC_INLINE void
deinterleave (Word *restrict to, const Word *restrict from, ptrdiff_t plane_stride, ptrdiff_t count,
              int n_planes)
{
  for (ptrdiff_t i = 0; i < count; i++)
    for (int plane = 0; plane < n_planes; plane++)
      to[plane * plane_stride + i] = from[i * n_planes + plane];
}

/* Writes four rows of @columns, which is at most VEC_LANES. */
VEC_INLINE void
transpose_piece (float *to, ptrdiff_t to_stride, const float *from, ptrdiff_t from_stride,
                 int columns)
{
  Vec x[4];

  VEC_UNROLL
  for (int i = 0; i < 4; i++) {
    const float *quads[VEC_LANES / 4];

    VEC_UNROLL
    for (int quad = 0; quad < VEC_LANES / 4; quad++)
      quads[quad] = from + clika_min (4 * quad + i, columns - 1) * from_stride;
    x[i] = vec_load_quads (quads);
  }
  vec_transpose_quads (x);
  VEC_UNROLL
  for (int i = 0; i < 4; i++)
    vec_store_part (to + i * to_stride, x[i], columns);
}

/* Needs four rows. The last piece in each direction overlaps the one before. */
static void
transpose_block (float *to, ptrdiff_t to_stride, const float *from, ptrdiff_t from_stride,
                 ptrdiff_t rows, ptrdiff_t columns)
{
  for (ptrdiff_t next_row = 0; next_row < rows; next_row += 4) {
    ptrdiff_t row = clika_min (next_row, rows - 4);

    if (columns < VEC_LANES) {
      transpose_piece (to + row * to_stride, to_stride, from + row, from_stride, (int) columns);
      continue;
    }
    for (ptrdiff_t next = 0; next < columns; next += VEC_LANES) {
      ptrdiff_t column = clika_min (next, columns - VEC_LANES);

      transpose_piece (to + row * to_stride + column, to_stride, from + column * from_stride + row,
                       from_stride, VEC_LANES);
    }
  }
}

/* For rows that are contiguous in @to, and columns that are in @from. */
static bool
try_transpose (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns)
{
  ptrdiff_t to_planes = from.column_stride == rows ? rows : 0;
  ptrdiff_t from_planes = to.row_stride == columns ? columns : 0;

  if (from_planes == 2)
    interleave (to.data, from.data, from.column_stride, rows, 2);
  else if (from_planes == 3)
    interleave (to.data, from.data, from.column_stride, rows, 3);
  else if (from_planes == 4)
    interleave (to.data, from.data, from.column_stride, rows, 4);
  else if (to_planes == 2)
    deinterleave (to.data, from.data, to.row_stride, columns, 2);
  else if (to_planes == 3)
    deinterleave (to.data, from.data, to.row_stride, columns, 3);
  else if (rows >= 4 && columns >= 4)
    transpose_block (to.data, to.row_stride, from.data, from.column_stride, rows, columns);
  else
    return false;
  return true;
}

typedef uint8_t Sixteen __attribute__ ((vector_size (16)));

#define ZIP_BYTE(byte, size, half) \
  ((half) *8 + (byte) / (2 * (size)) * (size) + (byte) % (size) + (byte) / (size) % 2 * 16)
#define ZIP_FOUR(byte, size, half)                                \
  ZIP_BYTE (byte, size, half), ZIP_BYTE ((byte) + 1, size, half), \
      ZIP_BYTE ((byte) + 2, size, half), ZIP_BYTE ((byte) + 3, size, half)
#define ZIP_AS(a, b, size, half)                                                     \
  __builtin_shufflevector (a, b, ZIP_FOUR (0, size, half), ZIP_FOUR (4, size, half), \
                           ZIP_FOUR (8, size, half), ZIP_FOUR (12, size, half))
#define ZIP_SIXTEEN(a, b, size, half)     \
  ((size) == 1   ? ZIP_AS (a, b, 1, half) \
   : (size) == 2 ? ZIP_AS (a, b, 2, half) \
                 : ZIP_AS (a, b, 8, half))

/* As transpose_block(), for elements of other sizes, in squares whose side is 16 bytes. */
VEC_INLINE void
transpose_squares (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns, int size)
{
  const ptrdiff_t side = 16 / size;

  for (ptrdiff_t next_column = 0; next_column < columns; next_column += side)
    for (ptrdiff_t next_row = 0; next_row < rows; next_row += side) {
      ptrdiff_t row = clika_min (next_row, rows - side),
                column = clika_min (next_column, columns - side);
      const char *source = (const char *) from.data + (column * from.column_stride + row) * size;
      char *target = (char *) to.data + (row * to.row_stride + column) * size;
      Sixteen square[16], zipped[16];

      VEC_UNROLL
      for (ptrdiff_t i = 0; i < side; i++)
        memcpy (&square[i], source + i * from.column_stride * size, 16);
      VEC_UNROLL
      for (int round = 1; round < side; round *= 2) {
        VEC_UNROLL
        for (ptrdiff_t i = 0; i < side / 2; i++) {
          zipped[2 * i] = ZIP_SIXTEEN (square[i], square[i + side / 2], size, 0);
          zipped[2 * i + 1] = ZIP_SIXTEEN (square[i], square[i + side / 2], size, 1);
        }
        VEC_UNROLL
        for (ptrdiff_t i = 0; i < side; i++)
          square[i] = zipped[i];
      }
      VEC_UNROLL
      for (ptrdiff_t i = 0; i < side; i++)
        memcpy (target + i * to.row_stride * size, &square[i], 16);
    }
}

/* With a constant @step and @size, compilers turn this into the set's own shuffles. */
VEC_INLINE void
gather_rows (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t step,
             ptrdiff_t size)
{
  for (ptrdiff_t row = 0; row < rows; row++) {
    char *restrict target = (char *) to.data + row * to.row_stride * size;
    const char *restrict source = (const char *) from.data + row * from.row_stride * size;

    for (ptrdiff_t i = 0; i < columns; i++)
      memcpy (target + i * size, source + i * step * size, size);
  }
}

/* Takes the layouts that can be written a row at a time in more than single elements. */
VEC_INLINE bool
try_rows (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t size)
{
  if (to.column_stride != 1 || columns == 1)
    return false;
  if (from.column_stride == 1) {
    copy_rows (to.data, to.row_stride * size, from.data, from.row_stride * size, rows,
               columns * size);
    return true;
  }
  if (from.column_stride == 0) {
    repeat_across (to, from, rows, columns, size);
    return true;
  }
  if (size == sizeof (float) && from.row_stride == 1 && rows > 1)
    return try_transpose (to, from, rows, columns);
  if (size >= 4 && from.column_stride == 2 && columns * size >= (ptrdiff_t) sizeof (Vec))
    take_every_other (to, from, rows, columns, size);
  else if (size != sizeof (float) && from.row_stride == 1 && clika_min (rows, columns) * size >= 16)
    transpose_squares (to, from, rows, columns, (int) size);
  else if (columns >= CLIKA_TILE_STEP && from.column_stride == -1)
    gather_rows (to, from, rows, columns, -1, size);
  else if (size < 4 && columns >= CLIKA_TILE_STEP && from.column_stride == 2)
    gather_rows (to, from, rows, columns, 2, size);
  else if (columns >= CLIKA_TILE_STEP && from.column_stride == 3)
    gather_rows (to, from, rows, columns, 3, size);
  else
    return false;
  return true;
}

VEC_INLINE void
copy_block (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t size)
{
  /* Rows are tried as they are, and then turned. Single elements go along the longer side. */
#pragma GCC unroll 1
  for (int turns = 0; turns < 3; turns++) {
    ptrdiff_t turned_rows = columns;

    if (turns < 2 && try_rows (to, from, rows, columns, size))
      return;
    if (turns == 2 && !(columns < CLIKA_TILE_STEP && columns < rows))
      break;
    to = clika_block_transposed (to);
    from = clika_block_transposed (from);
    columns = rows;
    rows = turned_rows;
  }
  copy_elements (to, from, rows, columns, size);
}

#define DEFINE_SIZE(size)                                                                \
  static __attribute__ ((noinline)) void copy_##size (ClikaBlock to, ClikaBlock from,    \
                                                      ptrdiff_t rows, ptrdiff_t columns) \
  {                                                                                      \
    copy_block (to, from, rows, columns, size);                                          \
  }
DEFINE_SIZE (1)
DEFINE_SIZE (2)
DEFINE_SIZE (4)
DEFINE_SIZE (8)

void
clika_block_copy (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns,
                  size_t element_size)
{
  (element_size == 4   ? copy_4
   : element_size == 8 ? copy_8
   : element_size == 2 ? copy_2
                       : copy_1) (to, from, rows, columns);
}

static void
copy_tile (const void *args, const ClikaTile *tile, int member)
{
  const size_t *element_size = args;

  (void) member;
  clika_block_copy (tile->blocks[0], tile->blocks[1], tile->rows, tile->columns, *element_size);
}

/* Each element of the tile stands for two in the output, whose sources are *@args apart. */
static void
zip_tile (const void *args, const ClikaTile *tile, int member)
{
  ptrdiff_t gap = *(const ptrdiff_t *) args;

  (void) member;
  for (ptrdiff_t row = 0; row < tile->rows; row++) {
    float *to = block_row (tile->blocks[0], row);
    const float *from = block_row (tile->blocks[1], row);

    for (ptrdiff_t i = 0; i < tile->columns; i += VEC_LANES) {
      int count = vec_count (tile->columns - i), first = vec_count (2L * count);
      Vec a = vec_load_part (from + i, count), b = vec_load_part (from + i + gap, count);

      vec_store_part (to + 2 * i, zip_low (a, b), first);
      vec_store_part (to + 2 * i + first, zip_high (a, b), 2 * count - first);
    }
  }
}

/* As a channel shuffle does: too short for the tiles to take as a transposition of its own. */
static bool
zips_two_rows (const ClikaLoops *loops, size_t element_size)
{
  const ptrdiff_t *to = loops->operands[0].strides, *from = loops->operands[1].strides;
  int last = loops->rank - 1;

  return element_size == sizeof (float) && last > 0 && loops->shape[last] == 2 && to[last] == 1 &&
         to[last - 1] == 2 && from[last - 1] == 1 && loops->shape[last - 1] >= 4;
}

static void
run (const ClikaLoops *loops, size_t element_size, ClikaTeam *team)
{
  ClikaTileWork work = {
      .func = copy_tile,
      .args = &element_size,
      .element_size = element_size,
      .capacity = (ptrdiff_t) (TILE_BYTES / element_size),
      .element_cost = 2,
  };
  ClikaLoops walked = *loops;

  if (zips_two_rows (loops, element_size)) {
    walked.rank--;
    work.func = zip_tile;
    work.args = &loops->operands[1].strides[walked.rank];
    work.element_cost *= 2;
  }
  clika_loops_run (&walked, &work, team);
}

const ClikaCopyKernels CLIKA_PER_SET (clika_copy_kernels) = {run};
