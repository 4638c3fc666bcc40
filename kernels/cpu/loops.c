#include "kernels/cpu/loops.h"

#include "kernels/cpu/share.h"

/* A tile with fewer elements spends most of its time starting. */
#define SMALL_TILE 256
/* But even this few are better transposed in registers than moved one by one. */
#define SMALL_TRANSPOSING_TILE 64
/* A transposing tile takes the whole of an axis up to this long, so that it leaves no cache line
 * half used. */
#define SHORT_AXIS 128
#define LEAST_CAPACITY 2048
#define TILES_PER_MEMBER 16L

typedef struct {
  const ClikaLoops *loops;
  const ClikaTileWork *work;
  int row_axis;                           /* -1 when there is only one axis */
  ptrdiff_t extent[CLIKA_LOOPS_MAX_RANK]; /* of a tile */
  ptrdiff_t count[CLIKA_LOOPS_MAX_RANK];  /* of tiles */
} Grid;

/* An axis other than the last along which some operand is contiguous, or -1. */
static int
find_transposed_axis (const ClikaLoops *loops)
{
  int last = loops->rank - 1;

  for (int i = 0; i < loops->n_operands; i++) {
    const ptrdiff_t *strides = loops->operands[i].strides;

    for (int axis = 0; axis < last && strides[last] != 0 && strides[last] != 1; axis++)
      if (strides[axis] == 1 && loops->shape[axis] * loops->shape[last] >= SMALL_TRANSPOSING_TILE)
        return axis;
  }
  return -1;
}

/* The innermost axis that makes a worthwhile tile, or else the longest. */
static int
find_long_axis (const ClikaLoops *loops)
{
  int last = loops->rank - 1, longest = last - 1;

  for (int axis = last - 1; axis >= 0; axis--) {
    if (loops->shape[axis] >= CLIKA_TILE_STEP &&
        loops->shape[axis] * loops->shape[last] >= SMALL_TILE)
      return axis;
    if (loops->shape[axis] > loops->shape[longest])
      longest = axis;
  }
  return longest;
}

/* How long one side of a tile can be, given the other. */
static ptrdiff_t
fit_side (ptrdiff_t capacity, ptrdiff_t other_side)
{
  ptrdiff_t side = capacity / other_side;

  return side > CLIKA_TILE_STEP ? side - side % CLIKA_TILE_STEP : side;
}

static void
choose_tiles (Grid *grid)
{
  const ClikaLoops *loops = grid->loops;
  const ClikaTileWork *work = grid->work;
  int last = loops->rank - 1;
  ptrdiff_t columns = loops->shape[last], max_columns = work->capacity;

  grid->row_axis = find_transposed_axis (loops);
  if (grid->row_axis >= 0 && columns > SHORT_AXIS)
    max_columns = fit_side (work->capacity, clika_min (loops->shape[grid->row_axis], SHORT_AXIS));
  if (grid->row_axis < 0)
    grid->row_axis = columns < SMALL_TILE || work->whole_rows ? find_long_axis (loops) : last - 1;
  if (!work->whole_rows)
    columns = clika_min (columns, max_columns);

  for (int axis = 0; axis <= last; axis++) {
    ptrdiff_t extent = axis == last ? columns : 1;

    if (axis == grid->row_axis)
      extent = loops->shape[axis] * columns <= work->capacity
                   ? loops->shape[axis]
                   : clika_max (fit_side (work->capacity, columns), work->whole_rows);
    extent = clika_min (extent, loops->shape[axis]);
    grid->extent[axis] = extent > 1 ? extent : 1;
    grid->count[axis] = clika_ceil_div (loops->shape[axis], grid->extent[axis]);
  }
}

static ClikaTile
get_tile (const Grid *grid, const ptrdiff_t *position)
{
  const ClikaLoops *loops = grid->loops;
  int last = loops->rank - 1, row_axis = grid->row_axis;
  ClikaTile tile;

  tile.rows = 1;
  tile.columns =
      clika_min (grid->extent[last], loops->shape[last] - position[last] * grid->extent[last]);
  if (row_axis >= 0)
    tile.rows = clika_min (grid->extent[row_axis],
                           loops->shape[row_axis] - position[row_axis] * grid->extent[row_axis]);
  for (int i = 0; i < loops->n_operands; i++) {
    const ptrdiff_t *strides = loops->operands[i].strides;
    size_t size =
        grid->work->element_size ? grid->work->element_size : loops->operands[i].element_size;
    ptrdiff_t offset = 0;

    for (int axis = 0; axis <= last; axis++)
      offset += position[axis] * grid->extent[axis] * strides[axis];
    tile.blocks[i] = (ClikaBlock){(char *) loops->operands[i].data + offset * (ptrdiff_t) size,
                                  row_axis >= 0 ? strides[row_axis] : 0, strides[last]};
  }
  return tile;
}

static void
run_tiles (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Grid *grid = args;
  int last = grid->loops->rank - 1;
  ptrdiff_t position[CLIKA_LOOPS_MAX_RANK] = {0}, rest = begin;

  for (int axis = last; axis >= 0 && rest > 0; axis--) {
    position[axis] = rest % grid->count[axis];
    rest /= grid->count[axis];
  }
  for (ptrdiff_t i = begin; i < end; i++) {
    ClikaTile tile = get_tile (grid, position);

    grid->work->func (grid->work->args, &tile, member);
    for (int axis = last; axis >= 0 && ++position[axis] == grid->count[axis]; axis--)
      position[axis] = 0;
  }
}

ptrdiff_t
clika_loops_find_unbuffered_capacity (const ClikaLoops *loops, ptrdiff_t min_columns,
                                      const ClikaTeam *team)
{
  int last = loops->rank - 1;
  ptrdiff_t n_elements = 1;

  if (loops->shape[last] < min_columns || loops->operands[0].strides[last] != 1)
    return 0;
  for (int i = 1; i < loops->n_operands; i++)
    if (loops->operands[i].strides[last] != 0 && loops->operands[i].strides[last] != 1)
      return 0;
  for (int axis = 0; axis <= last; axis++)
    n_elements *= loops->shape[axis];
  /* A tile is a multiple of a cache line, and a member has enough of them for even shares. */
  if (team->size > 1)
    n_elements = n_elements / (TILES_PER_MEMBER * team->size) / 64 * 64;
  return clika_max (n_elements, LEAST_CAPACITY);
}

void
clika_loops_run (const ClikaLoops *loops, const ClikaTileWork *work, ClikaTeam *team)
{
  int last = loops->rank - 1;
  ptrdiff_t rows = last > 0 ? loops->shape[0] : 1;

  /* What fits one tile takes less time than cutting it up. */
  if (last < 2 && rows * loops->shape[last] <= work->capacity) {
    ClikaTile tile;

    tile.rows = rows;
    tile.columns = loops->shape[last];
    for (int i = 0; i < loops->n_operands; i++) {
      const ptrdiff_t *strides = loops->operands[i].strides;

      tile.blocks[i] = (ClikaBlock){loops->operands[i].data, last ? strides[0] : 0, strides[last]};
    }
    if (rows * tile.columns > 0)
      work->func (work->args, &tile, 0);
    return;
  }

  Grid grid = {.loops = loops, .work = work};
  ptrdiff_t n_tiles = 1, n_elements = 1;

  for (int axis = 0; axis < loops->rank; axis++)
    n_elements *= loops->shape[axis];
  if (n_elements == 0)
    return;
  choose_tiles (&grid);
  for (int axis = 0; axis < loops->rank; axis++)
    n_tiles *= grid.count[axis];
  clika_share (team, run_tiles, &grid, n_tiles, n_elements / n_tiles * work->element_cost);
}
