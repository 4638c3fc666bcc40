/* Dense detectors give a row for each cell of each feature map, finest map first. */
#pragma once

#include "engine/tasks/decoder.h"

#define CLIKA_FACE_LANDMARKS 5

typedef struct {
  float x, y, stride;
  guint level;  /* which feature map */
  gint64 index; /* the row, within that map */
} ClikaCell;

/* The cells of one feature map over the model's input. */
gint64 clika_grid_count_cells (const ClikaDecoder *decoder, int stride);

/* Looks for the usual feature maps that give @n_rows rows at @anchors to a cell. */
gboolean clika_grid_find (const ClikaDecoder *decoder, gint64 n_rows, int anchors, ClikaGrid *grid);

/* The cell of a row, in the decoder's grid. */
ClikaCell clika_grid_locate (const ClikaDecoder *decoder, gint64 row, int anchors);

/* Decodes an offset from the cell's corner and the logarithm of a size, both in cells. */
ClikaBox clika_cell_read_box (const ClikaCell *cell, const float *values);
/* Reads the cell's row of @table, which has offsets from the cell's corner, in cells. Landmarks
 * have no score of their own, so they take the face's. */
void clika_cell_add_landmarks (ClikaDecoding *decoding, const ClikaCell *cell, const float *table,
                               ClikaObject *face);
