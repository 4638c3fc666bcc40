#include "kernels/cpu/copy.h"

#include "kernels/cpu/block.h"
#include "kernels/cpu/convolution/zip.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-shuffle.h"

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

static void
repeat_across (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns)
{
  for (ptrdiff_t row = 0; row < rows; row++) {
    int32_t bits;

    memcpy (&bits, block_row (from, row), sizeof bits);
    for (ptrdiff_t i = 0; i < columns; i += VEC_LANES)
      vec_store_part (block_row (to, row) + i, (Vec) (bits + (VecInt){0}), vec_count (columns - i));
  }
}

static void
take_every_other (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns)
{
#define EVEN_LANE(lane, unused) (2 * (lane))
  for (ptrdiff_t row = 0; row < rows; row++) {
    for (ptrdiff_t i = 0; i < columns; i += VEC_LANES) {
      const float *source = block_row (from, row) + 2 * i;
      int count = vec_count (columns - i), first = vec_count (2L * count - 1);
      Vec a = vec_load_part (source, first),
          b = vec_load_part (source + first, 2 * count - 1 - first);

      vec_store_part (block_row (to, row) + i,
                      __builtin_shufflevector (a, b, VEC_EACH_LANE (EVEN_LANE, 0)), count);
    }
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

/* Takes the layouts that can be written a row at a time in more than single elements. */
static bool
try_rows (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t size)
{
  if (to.column_stride != 1 || columns == 1)
    return false;
  if (from.column_stride == 1) {
    copy_rows (to.data, to.row_stride * size, from.data, from.row_stride * size, rows,
               columns * size);
    return true;
  }
  if (size == sizeof (float) && from.column_stride == 0) {
    repeat_across (to, from, rows, columns);
    return true;
  }
  if (size == sizeof (float) && from.row_stride == 1)
    return try_transpose (to, from, rows, columns);
  if (size == sizeof (float) && from.column_stride == 2 && columns >= 4) {
    take_every_other (to, from, rows, columns);
    return true;
  }
  return false;
}

static void
copy_any (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns, size_t size)
{
  if (size == 1)
    copy_elements (to, from, rows, columns, 1);
  else if (size == 2)
    copy_elements (to, from, rows, columns, 2);
  else if (size == 4)
    copy_elements (to, from, rows, columns, 4);
  else
    copy_elements (to, from, rows, columns, 8);
}

void
CLIKA_PER_SET (clika_block_copy) (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns,
                                  size_t element_size)
{
  ClikaBlock turned_to = clika_block_transposed (to), turned_from = clika_block_transposed (from);
  ptrdiff_t turned_rows = columns, turned_columns = rows, size = (ptrdiff_t) element_size;

  if (try_rows (to, from, rows, columns, size) ||
      try_rows (turned_to, turned_from, turned_rows, turned_columns, size))
    return;
  if (columns < CLIKA_TILE_STEP && columns < rows)
    copy_any (turned_to, turned_from, turned_rows, turned_columns, element_size);
  else
    copy_any (to, from, rows, columns, element_size);
}

static void
copy_tile (const void *args, const ClikaTile *tile, int member)
{
  const size_t *element_size = args;

  (void) member;
  CLIKA_PER_SET (clika_block_copy)
  (tile->blocks[0], tile->blocks[1], tile->rows, tile->columns, *element_size);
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
