#include "elements/overlay/smear.h"

#include "elements/overlay/samples.h"

enum {
  MOST_CELLS = 96,   /* along one side */
  LEAST_POINTS = 12, /* that are averaged along one side of a cell */
  BLOCK_WIDTH = 256,
  BLOCK_HEIGHT = 64,
};

typedef struct {
  int width, height;
  guint8 means[MOST_CELLS][MOST_CELLS];
} Grid;

static guint8
find_mean (const ClikaSamples *samples, int left, int top, int right, int bottom)
{
  const int skip = MAX (MIN (right - left, bottom - top) / LEAST_POINTS, 1);
  guint64 sum = 0, count = 0;

  for (int y = top; y < bottom; y += skip)
    for (int x = left; x < right; x += skip, count++)
      sum += samples->first[y * samples->stride + x * samples->step];
  return (sum + count / 2) / MAX (count, 1);
}

/* Mixes each of @count cells with its neighbours, which hides the grid. */
static void
soften (guint8 *cells, int count, gssize step)
{
  for (int i = 0, before = cells[0]; i < count; i++) {
    const int own = cells[i * step], after = cells[MIN (i + 1, count - 1) * step];

    cells[i * step] = (before + 2 * own + after + 2) / 4;
    before = own;
  }
}

static void
fill_grid (const ClikaSamples *samples, int cell, Grid *grid)
{
  const int columns = samples->columns, rows = samples->rows;

  grid->width = CLAMP ((columns << samples->shift_x) / cell, 1, MIN (columns, MOST_CELLS));
  grid->height = CLAMP ((rows << samples->shift_y) / cell, 1, MIN (rows, MOST_CELLS));
  for (int y = 0; y < grid->height; y++) {
    for (int x = 0; x < grid->width; x++)
      grid->means[y][x] =
          find_mean (samples, x * columns / grid->width, y * rows / grid->height,
                     (x + 1) * columns / grid->width, (y + 1) * rows / grid->height);
    soften (grid->means[y], grid->width, 1);
  }
  for (int x = 0; x < grid->width; x++)
    soften (&grid->means[0][x], grid->height, MOST_CELLS);
}

static inline void
blend_row (guint8 *restrict sample, gssize step, const guint8 *restrict values,
           const guint8 *restrict coverage, int shift, int count)
{
  for (int i = 0; i < count; i++)
    sample[i * step] = clika_sample_blend (sample[i * step], values[i], coverage[i << shift]);
}

/* Replaces @count samples from (@column, @row) on. */
static void
replace_row (const ClikaSamples *samples, int column, int row, const guint8 *values, int count,
             const ClikaStencil *where)
{
  const gssize step = samples->step;
  guint8 *sample = samples->first + row * samples->stride + column * step;

  if (!where) {
    for (int i = 0; i < count; i++)
      sample[i * step] = values[i];
    for (int i = 0; samples->wide && i < count; i++)
      sample[i * step - 1] = 0;
    return;
  }

  /* A view that begins on an odd pixel has one sample more than its pixels say. */
  const int y = MIN (row << samples->shift_y, where->height - 1), shift = samples->shift_x;
  const int within = MIN (count, ((where->width - 1) >> shift) + 1 - column);
  const guint8 *coverage = &where->coverage[(gsize) y * where->stride + (column << shift)];

  if (step == 1 && shift == 0)
    blend_row (sample, 1, values, coverage, 0, within);
  else
    blend_row (sample, step, values, coverage, shift, within);
  for (int i = 0; samples->wide && i < within; i++)
    if (coverage[i << shift])
      sample[i * step - 1] = 0;
}

static void
smear_samples (const ClikaSamples *samples, int cell, const ClikaStencil *where)
{
  Grid grid = {0};
  guint8 block[BLOCK_HEIGHT][BLOCK_WIDTH];

  fill_grid (samples, cell, &grid);
  const ClikaMap map = {.kind = CLIKA_MAP_MATTE,
                        .type = CLIKA_TYPE_UINT8,
                        .data = grid.means,
                        .width = grid.width,
                        .height = grid.height,
                        .column_stride = 1,
                        .row_stride = MOST_CELLS,
                        .to_frame = {.xx = (float) samples->columns / (float) grid.width,
                                     .yy = (float) samples->rows / (float) grid.height}};

  for (int top = 0; top < samples->rows; top += BLOCK_HEIGHT) {
    for (int left = 0; left < samples->columns; left += BLOCK_WIDTH) {
      const int width = MIN (samples->columns - left, BLOCK_WIDTH);
      const int height = MIN (samples->rows - top, BLOCK_HEIGHT);

      clika_map_sample (&map, left, top, width, height, block[0], BLOCK_WIDTH);
      for (int y = 0; y < height; y++)
        replace_row (samples, left, top + y, block[y], width, where);
    }
  }
}

void
clika_smear (const ClikaPicture *picture, GstVideoRectangle area, int cell,
             const ClikaStencil *where)
{
  ClikaSamples samples;

  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS (&picture->mapped);
       component++)
    if (clika_samples_find (picture, component, area, &samples))
      smear_samples (&samples, cell, where);
}
