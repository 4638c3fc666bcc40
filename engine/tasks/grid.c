#include "engine/tasks/grid.h"

#include "engine/tasks/candidates.h"

static gint64
cells_along (int pixels, int stride)
{
  return (pixels + stride - 1) / stride;
}

gint64
clika_grid_count_cells (const ClikaDecoder *decoder, int stride)
{
  return cells_along (decoder->given.input.width, stride) *
         cells_along (decoder->given.input.height, stride);
}

gboolean
clika_grid_find (const ClikaDecoder *decoder, gint64 n_rows, int anchors, ClikaGrid *grid)
{
  static const ClikaGrid usual[] = {{8, 32}, {8, 64}, {4, 32}, {16, 32}};

  for (guint i = 0; i < G_N_ELEMENTS (usual); i++) {
    gint64 cells = 0;
    for (int stride = usual[i].first_stride; stride <= usual[i].last_stride; stride *= 2)
      cells += clika_grid_count_cells (decoder, stride);
    if (cells * anchors == n_rows) {
      *grid = usual[i];
      return TRUE;
    }
  }
  return FALSE;
}

ClikaCell
clika_grid_locate (const ClikaDecoder *decoder, gint64 row, int anchors)
{
  int stride = decoder->grid.first_stride;
  guint level = 0;

  for (; row >= anchors * clika_grid_count_cells (decoder, stride); stride *= 2, level++)
    row -= anchors * clika_grid_count_cells (decoder, stride);

  const gint64 columns = cells_along (decoder->given.input.width, stride),
               y = row / anchors / columns;
  return (ClikaCell){(float) (row / anchors % columns), (float) y, (float) stride, level, row};
}

ClikaBox
clika_cell_read_box (const ClikaCell *cell, const float *values)
{
  return clika_box_from_centre ((cell->x + values[0]) * cell->stride,
                                (cell->y + values[1]) * cell->stride,
                                expf (values[2]) * cell->stride, expf (values[3]) * cell->stride);
}

void
clika_cell_add_landmarks (ClikaDecoding *decoding, const ClikaCell *cell, const float *table,
                          ClikaObject *face)
{
  const float *offsets = table + cell->index * 2 * CLIKA_FACE_LANDMARKS;
  ClikaKeypoint *points = clika_decoding_reserve (decoding, CLIKA_BUFFER_KEYPOINTS,
                                                  CLIKA_FACE_LANDMARKS, sizeof *points);

  for (face->keypoints = points; points && face->n_keypoints < CLIKA_FACE_LANDMARKS; offsets += 2)
    points[face->n_keypoints++] =
        (ClikaKeypoint){(cell->x + offsets[0]) * cell->stride,
                        (cell->y + offsets[1]) * cell->stride, face->category.score};
}
