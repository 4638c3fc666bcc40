#include "elements/overlay/smear.h"

#include <string.h>

enum {
  MOST_CELLS = 96, /* along one side */
  LEAST_ROWS = 12, /* of a cell that are averaged; under twice as many are */
  BLOCK_BYTES = 1 << 16,
};

typedef struct {
  int width, height;
  guint8 means[MOST_CELLS][MOST_CELLS][CLIKA_MAX_SAMPLE_SIZE];
} Grid;

/* Adds up every @skip-th row of a strip, byte by byte. */
static void
sum_rows (const ClikaSamples *strip, int skip, guint16 *restrict sums)
{
  const int n_bytes = strip->columns * strip->size;

  memset (sums, 0, n_bytes * sizeof *sums);
  for (int row = 0; row < strip->rows; row += skip) {
    const guint8 *bytes = strip->first + row * strip->stride;

    for (int i = 0; i < n_bytes; i++)
      sums[i] += bytes[i];
  }
}

/* @band is the samples of one row of cells. */
static void
find_means (const ClikaSamples *band, int n_cells, guint8 means[][CLIKA_MAX_SAMPLE_SIZE])
{
  const int skip = MAX (band->rows / LEAST_ROWS, 1), n_rows = (band->rows + skip - 1) / skip;
  guint16 sums[(CLIKA_STRIP_WIDTH + 1) * CLIKA_MAX_SAMPLE_SIZE] = {0};

  for (int cell = 0, x = 0; cell < n_cells; cell++) {
    const int end = (cell + 1) * band->columns / n_cells;
    const guint count = (end - x) * n_rows;
    guint totals[CLIKA_MAX_SAMPLE_SIZE] = {0};

    for (; x < end; x++) {
      if (x % CLIKA_STRIP_WIDTH == 0) {
        const ClikaSamples strip = clika_samples_cut (band, x, 0, CLIKA_STRIP_WIDTH, G_MAXINT);

        sum_rows (&strip, skip, sums);
      }
      /* Those past the sample's size are not used, and cost nothing in a vector. */
      for (int i = 0; i < CLIKA_MAX_SAMPLE_SIZE; i++)
        totals[i] += sums[x % CLIKA_STRIP_WIDTH * band->size + i];
    }
    for (int i = 0; i < band->size; i++)
      means[cell][i] =
          band->components[i] == CLIKA_LOW_BYTE ? 0 : (totals[i] + count / 2) / MAX (count, 1);
  }
}

/* Mixes each of @count cells with its neighbours, which hides the grid. */
static void
soften (guint8 *cells, int count, gssize step)
{
  for (int i = 0, before = 0; i < count; i++) {
    const int own = cells[i * step], after = cells[MIN (i + 1, count - 1) * step];

    cells[i * step] = ((i > 0 ? before : own) + 2 * own + after + 2) / 4;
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
    const int top = y * rows / grid->height;
    const ClikaSamples band =
        clika_samples_cut (samples, 0, top, columns, (y + 1) * rows / grid->height - top);

    find_means (&band, grid->width, grid->means[y]);
  }
  for (int i = 0; i < samples->size; i++) {
    for (int y = 0; y < grid->height; y++)
      soften (&grid->means[y][0][i], grid->width, sizeof grid->means[0][0]);
    for (int x = 0; x < grid->width; x++)
      soften (&grid->means[0][x][i], grid->height, sizeof grid->means[0]);
  }
}

static void
smear_samples (const ClikaSamples *samples, GstVideoRectangle area, int cell,
               const ClikaStencil *where)
{
  Grid grid;
  guint8 block[BLOCK_BYTES + CLIKA_RUN * CLIKA_MAX_SAMPLE_SIZE];

  fill_grid (samples, cell, &grid);
  const ClikaMap map = {.kind = CLIKA_MAP_PICTURE,
                        .type = CLIKA_TYPE_UINT8,
                        .data = grid.means,
                        .width = grid.width,
                        .height = grid.height,
                        .channels = samples->size,
                        .channel_stride = 1,
                        .column_stride = sizeof grid.means[0][0],
                        .row_stride = sizeof grid.means[0],
                        .to_frame = {.xx = (float) samples->columns / (float) grid.width,
                                     .yy = (float) samples->rows / (float) grid.height}};
  if (!where && !samples->woven) {
    clika_map_sample_pixels (&map, 0, 0, samples->columns, samples->rows, samples->first,
                             samples->stride);
    return;
  }

  const int stride = MIN (samples->columns, CLIKA_STRIP_WIDTH) * samples->size;
  const ClikaRows values = {block, stride};
  for (int top = 0; top < samples->rows; top += BLOCK_BYTES / stride)
    for (int left = 0; left < samples->columns; left += CLIKA_STRIP_WIDTH) {
      const ClikaSamples part =
          clika_samples_cut (samples, left, top, CLIKA_STRIP_WIDTH, BLOCK_BYTES / stride);

      clika_map_sample_pixels (&map, left, top, part.columns, part.rows, block, stride);
      if (where)
        clika_canvas_blend (&part, values, where, area.x, area.y);
      else
        clika_samples_write (&part, values);
    }
}

void
clika_smear (const ClikaPicture *picture, GstVideoRectangle area, int cell,
             const ClikaStencil *where)
{
  ClikaSamples groups[CLIKA_MAX_SAMPLE_GROUPS];

  for (guint i = clika_samples_find (picture, area, groups); i-- > 0;)
    smear_samples (&groups[i], area, cell, where);
}
