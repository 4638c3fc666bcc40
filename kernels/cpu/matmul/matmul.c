/* Cuts a product into pieces that suit the cache, and copies an operand only where the tiles cannot
 * read it well as it lies. */
#include "kernels/cpu/matmul.h"

#include <stdlib.h>

#include "kernels/cpu/block.h"
#include "kernels/cpu/matmul/tiles.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/subnormals.h"

/* Of a copy of a part of b, and of a. Both stay in a core's own cache. */
#define PANEL_BYTES (256L << 10)
#define SLAB_BYTES (480L << 10)
#define SLAB_ROWS (11L * ROW_GRANULE)
/* An operand up to this size is in the nearest cache, whatever its strides. */
#define SMALL_BYTES (32L << 10)
/* With no more rows than this, copying b takes longer than it saves. */
#define FEW_ROWS 16
/* A large b that is not copied is read from end to end, this many rows at a time for each of a. */
#define STREAMED_DEPTH 8
/* Up to this depth, writing c from end to end matters more than where b lies. */
#define SHALLOW 32
/* Setting the floating-point mode takes as long as this many multiplications. */
#define MIN_FLUSHED_PRODUCTS 4096

typedef struct {
  ClikaMatMul product;
  ptrdiff_t size; /* of an element */
  bool takes_dots, copies_a, copies_b;
  bool sweeps;                                      /* a piece takes all whole panels at once */
  ptrdiff_t block_rows, block_depth, block_columns; /* of a piece */
  ptrdiff_t b_bytes, member_bytes;
  /* A matrix is cut into parts, along its rows or else its columns. */
  ptrdiff_t n_parts;
  bool cuts_rows, flushes;
  char *scratch;
} Plan;

static ClikaMatrices
turn (ClikaMatrices matrices)
{
  return (ClikaMatrices){matrices.data, matrices.batch_stride, matrices.column_stride,
                         matrices.row_stride};
}

static void
transpose_product (ClikaMatMul *product)
{
  *product = (ClikaMatMul){product->batch,    product->columns,  product->depth,    product->rows,
                           turn (product->b), turn (product->a), turn (product->c), product->type};
}

/* Where one side is thin, a tile would leave lanes idle, or wait for b to be transposed. */
static bool
orient_for_dots (ClikaMatMul *product, ptrdiff_t lanes)
{
  if (product->type > CLIKA_NUMBER_FLOAT64 || product->depth < 2 * lanes)
    return false;
  if (product->a.column_stride == 1 && product->columns <= lanes / 2)
    return true;
  if (product->b.row_stride != 1 || product->rows > FEW_ROWS)
    return false;
  transpose_product (product);
  return true;
}

static void
lay_out (Plan *plan, const ClikaMatMul *given)
{
  ClikaMatMul *product = &plan->product;
  const ptrdiff_t size = plan->size = clika_number_size (given->type);
  const ptrdiff_t lanes = size == 4 ? VEC_LANES : VEC_LANES / 2;

  *product = *given;
  plan->takes_dots = orient_for_dots (product, lanes);
  if (!plan->takes_dots && product->columns == 1 && product->a.row_stride == 1 &&
      product->c.row_stride == 1)
    transpose_product (product);

  plan->block_rows = product->rows;
  plan->block_depth = product->depth;
  plan->block_columns = plan->takes_dots ? product->columns : PANEL_VECTORS (product->type) * lanes;
  plan->copies_a = plan->sweeps = false;
  ptrdiff_t row_bytes = clika_min (plan->block_columns, product->columns) * size;
  if (plan->takes_dots) {
    plan->copies_b = product->b.row_stride != 1;
  } else {
    bool is_large = product->depth * labs (product->b.row_stride) * size > SMALL_BYTES;
    bool has_panels = product->columns > plan->block_columns;

    row_bytes = (row_bytes + (ptrdiff_t) sizeof (Vec) - 1) & -(ptrdiff_t) sizeof (Vec);
    plan->copies_b =
        (product->b.column_stride != 1 && product->columns > 1) ||
        (is_large && has_panels && product->rows > FEW_ROWS && product->depth > SHALLOW);
    plan->copies_a = labs (product->a.column_stride) * size > 256 && product->rows > FEW_ROWS &&
                     product->rows * product->depth * size > SMALL_BYTES;
    plan->sweeps = !plan->copies_b && has_panels && (is_large || product->depth <= SHALLOW);
    if (plan->sweeps && product->depth > SHALLOW)
      plan->block_depth = clika_min (STREAMED_DEPTH * product->rows, 16);
  }
  if (plan->block_depth * row_bytes > PANEL_BYTES)
    plan->block_depth = PANEL_BYTES / row_bytes;
  if (plan->copies_a) {
    plan->block_rows = clika_min (product->rows, SLAB_ROWS);
    plan->block_depth = clika_min (plan->block_depth, SLAB_BYTES / (SLAB_ROWS * size));
  }
  plan->b_bytes = plan->copies_b ? (plan->block_depth * row_bytes + 63) & -64 : 0;
  plan->member_bytes = plan->b_bytes + (plan->copies_a ? SLAB_BYTES : 0);
}

static size_t
scratch_size (const ClikaMatMul *product, int team_size)
{
  Plan plan;

  lay_out (&plan, product);
  return team_size * plan.member_bytes;
}

/* Its strides count elements. */
static ClikaBlock
find_block (const Plan *plan, const ClikaMatrices *matrices, ptrdiff_t n, ptrdiff_t row,
            ptrdiff_t column)
{
  ptrdiff_t offset =
      n * matrices->batch_stride + row * matrices->row_stride + column * matrices->column_stride;

  return (ClikaBlock){(char *) matrices->data + offset * plan->size, matrices->row_stride,
                      matrices->column_stride};
}

static ClikaBlock
in_bytes (const Plan *plan, ClikaBlock block)
{
  return (ClikaBlock){block.data, block.row_stride * plan->size, block.column_stride * plan->size};
}

static ClikaBlock
copy_to (const Plan *plan, ClikaBlock copy, ClikaBlock block, ptrdiff_t rows, ptrdiff_t columns)
{
  clika_block_copy (copy, block, rows, columns, plan->size);
  return copy;
}

/* Rows and columns of one matrix of c. */
typedef struct {
  ptrdiff_t n, row, end_row, column, end_column;
} Part;

/* Of a piece that starts at @b. A b that streams from memory does so in aligned vectors. */
static ptrdiff_t
count_columns (const Plan *plan, ClikaBlock b, ptrdiff_t remaining)
{
  if (!plan->sweeps || remaining <= plan->block_columns)
    return clika_min (plan->block_columns, remaining);

  ptrdiff_t unaligned = (ptrdiff_t) (-(uintptr_t) b.data % sizeof (Vec));
  return unaligned >= plan->size && plan->product.depth > SHALLOW
             ? unaligned / plan->size
             : remaining & -plan->block_columns;
}

static void
multiply_part (const Plan *plan, Part part, char *scratch)
{
  const ClikaMatMul *product = &plan->product;
  const ptrdiff_t lanes = plan->size == 4 ? VEC_LANES : VEC_LANES / 2;
  Piece piece;

  piece.type = product->type;
  for (ptrdiff_t row = part.row; row < part.end_row; row += plan->block_rows)
    for (ptrdiff_t k = 0; k < product->depth; k += plan->block_depth) {
      ClikaBlock a = find_block (plan, &product->a, part.n, row, k);

      piece.rows = clika_min (plan->block_rows, part.end_row - row);
      piece.depth = clika_min (plan->block_depth, product->depth - k);
      piece.adds = k > 0;
      if (plan->copies_a)
        a = copy_to (plan, (ClikaBlock){scratch + plan->b_bytes, 1, piece.rows}, a, piece.rows,
                     piece.depth);
      piece.a = in_bytes (plan, a);
      for (ptrdiff_t column = part.column; column < part.end_column; column += piece.columns) {
        ClikaBlock b = find_block (plan, &product->b, part.n, k, column);

        piece.columns = count_columns (plan, b, part.end_column - column);
        if (plan->copies_b)
          b = copy_to (plan,
                       plan->takes_dots
                           ? (ClikaBlock){scratch, 1, piece.depth}
                           : (ClikaBlock){scratch, (piece.columns + lanes - 1) & -lanes, 1},
                       b, piece.depth, piece.columns);
        piece.b = in_bytes (plan, b);
        piece.c = in_bytes (plan, find_block (plan, &product->c, part.n, row, column));
        (plan->takes_dots ? clika_piece_take_dots : clika_piece_multiply) (&piece);
      }
    }
}

/* Where part @index of @n_parts begins along @length, at a multiple of @granule. */
static ptrdiff_t
find_cut (ptrdiff_t length, ptrdiff_t granule, ptrdiff_t index, ptrdiff_t n_parts)
{
  return clika_min (clika_ceil_div (length, granule) * index / n_parts * granule, length);
}

static void
run_parts (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Plan *plan = args;
  const ClikaMatMul *product = &plan->product;
  ClikaFloatMode mode = plan->flushes ? clika_flush_subnormals () : 0;

  for (ptrdiff_t item = begin; item < end; item++) {
    Part part = {item, 0, product->rows, 0, product->columns};

    if (plan->n_parts > 1) {
      ptrdiff_t index = item % plan->n_parts;
      ptrdiff_t length = plan->cuts_rows ? product->rows : product->columns;
      ptrdiff_t granule = !plan->cuts_rows             ? plan->block_columns
                          : length > 16L * ROW_GRANULE ? ROW_GRANULE
                                                       : 4;

      part.n = item / plan->n_parts;
      *(plan->cuts_rows ? &part.row : &part.column) =
          find_cut (length, granule, index, plan->n_parts);
      *(plan->cuts_rows ? &part.end_row : &part.end_column) =
          find_cut (length, granule, index + 1, plan->n_parts);
    }
    multiply_part (plan, part,
                   plan->member_bytes ? plan->scratch + member * plan->member_bytes : NULL);
  }
  if (plan->flushes)
    clika_set_float_mode (mode);
}

static void
run (const ClikaMatMul *given, void *scratch, ClikaTeam *team)
{
  Plan plan;
  const ClikaMatMul *product = &plan.product;
  double products = (double) given->rows * (double) given->depth * (double) given->columns;

  lay_out (&plan, given);
  plan.scratch = scratch;
  plan.flushes = given->type == CLIKA_NUMBER_FLOAT32 &&
                 products * (double) given->batch >= MIN_FLUSHED_PRODUCTS;
  plan.n_parts = 1;
  if (team->size == 1) {
    run_parts (&plan, 0, given->batch, 0);
    return;
  }

  /* Parts that share their columns each have to copy b, so whole panels are shared out first. */
  ptrdiff_t n_panels = clika_ceil_div (product->columns, plan.block_columns);
  if (given->batch % team->size != 0 && given->batch < 4L * team->size)
    plan.n_parts = team->size;
  plan.cuts_rows = n_panels < plan.n_parts ||
                   (n_panels % plan.n_parts != 0 && n_panels < 4 * plan.n_parts) ||
                   (plan.copies_a && product->rows >= product->columns);

  double cost = (products / 8 + (double) (given->rows + given->columns) * (double) given->depth) /
                (double) plan.n_parts;
  clika_share (team, run_parts, &plan, given->batch * plan.n_parts, (ptrdiff_t) cost);
}

const ClikaMatMulKernels CLIKA_PER_SET (clika_matmul_kernels) = {scratch_size, run};
