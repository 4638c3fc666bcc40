/* The YOLO layouts: one table, in which a row is a box, perhaps an objectness, and class scores. */
#include "engine/tasks/candidates.h"
#include "engine/tasks/grid.h"

#define BOX_VALUES 4
#define OBJECTNESS BOX_VALUES
#define YOLOV5_ANCHORS 3
/* Rows that are searched together: long runs for the prefetcher, with marks that stay in L1. */
#define BLOCK_ROWS 4096

/* Reads the table's shape, with @lead values before the class scores. */
static gboolean
fit_table (ClikaDecoder *decoder, const ClikaEvidence *evidence, gboolean transposed, int lead)
{
  const ClikaPort *table = evidence->outputs[0];

  if (table->rank != 3 || table->shape[0] != decoder->batch)
    return FALSE;
  decoder->transposed = transposed;
  decoder->n_rows = table->shape[transposed ? 2 : 1];
  decoder->row_length = table->shape[transposed ? 1 : 2];

  const gint64 room = decoder->row_length - lead - evidence->n_mask_coefficients;
  if (room < MAX (evidence->n_classes, 1) || room > CLIKA_MAX_CLASSES)
    return FALSE;
  decoder->n_classes = evidence->n_classes ? evidence->n_classes : room;
  return TRUE;
}

static gboolean
has_grid (ClikaDecoder *decoder, int anchors)
{
  return clika_grid_find (decoder, decoder->n_rows, anchors, &decoder->grid);
}

/* A stated class count makes the labels fit any wide table, so they prove nothing then. */
static gboolean
matches_labels (const ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  return !evidence->n_classes && decoder->n_classes == evidence->n_labels;
}

static ClikaFit
fit_yolov8 (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (fit_table (decoder, evidence, TRUE, BOX_VALUES) &&
      (matches_labels (decoder, evidence) ||
       (decoder->n_rows > decoder->row_length && has_grid (decoder, 1))))
    return CLIKA_FIT_CERTAIN;

  /* Some exports turn the table, which then looks much like those of other families. */
  if (fit_table (decoder, evidence, FALSE, BOX_VALUES)) {
    if (has_grid (decoder, 1) && matches_labels (decoder, evidence))
      return CLIKA_FIT_CERTAIN;
    if (matches_labels (decoder, evidence) || decoder->n_rows > decoder->row_length)
      return CLIKA_FIT_POSSIBLE;
  }
  return fit_table (decoder, evidence, TRUE, BOX_VALUES) ? CLIKA_FIT_POSSIBLE : CLIKA_FIT_NONE;
}

static ClikaFit
fit_yolov5 (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (!fit_table (decoder, evidence, FALSE, BOX_VALUES + 1))
    return CLIKA_FIT_NONE;
  if (has_grid (decoder, YOLOV5_ANCHORS))
    return CLIKA_FIT_CERTAIN;
  /* With one row to a cell, the boxes may not be decoded yet. */
  return matches_labels (decoder, evidence) && !has_grid (decoder, 1) ? CLIKA_FIT_CERTAIN
                                                                      : CLIKA_FIT_POSSIBLE;
}

static ClikaFit
fit_yolox (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (!fit_table (decoder, evidence, FALSE, BOX_VALUES + 1) || !has_grid (decoder, 1))
    return CLIKA_FIT_NONE;
  /* One label more, and what looks like objectness is a class. */
  return decoder->n_classes + 1 == evidence->n_labels ? CLIKA_FIT_POSSIBLE : CLIKA_FIT_CERTAIN;
}

/* @values are those of one row, @step apart. */
static void
offer_yolov8_row (const ClikaDecoder *decoder, const float *values, gint64 step, gint64 row,
                  ClikaScratch *scratch)
{
  const float *scores = values + BOX_VALUES * step;
  const guint best = clika_find_best (scores, decoder->n_classes, step);
  const ClikaCandidate candidate = {
      clika_box_from_centre (values[0], values[step], values[2 * step], values[3 * step]),
      scores[best * step], best, row};

  clika_candidates_offer (scratch, decoder, &candidate);
}

/* Marks the rows in which some class passes. It takes four classes at a time, repeating the last
 * as needed, and has no branch, so that the compiler turns it into vector code. */
static void
mark_rows (const ClikaDecoder *decoder, const float *scores, gint64 count, gint32 *restrict marks)
{
  const gint64 step = decoder->n_rows, last = decoder->n_classes - 1;
  const float threshold = decoder->threshold;

  memset (marks, 0, count * sizeof *marks);
  for (gint64 k = 0; k <= last; k += 4) {
    const float *a = scores + k * step, *b = scores + MIN (k + 1, last) * step;
    const float *c = scores + MIN (k + 2, last) * step, *d = scores + MIN (k + 3, last) * step;

    for (gint64 i = 0; i < count; i++)
      marks[i] |= -(clika_may_pass (a[i], threshold) | clika_may_pass (b[i], threshold) |
                    clika_may_pass (c[i], threshold) | clika_may_pass (d[i], threshold));
  }
}

static void
scan_yolov8 (const ClikaDecoder *decoder, const ClikaOutputs *outputs, ClikaScratch *scratch)
{
  const float *table = outputs->data[0];
  const gint64 n_rows = decoder->n_rows;

  if (!decoder->transposed) {
    for (gint64 row = 0; row < n_rows; row++)
      offer_yolov8_row (decoder, table + row * decoder->row_length, 1, row, scratch);
    return;
  }
  for (gint64 first = 0; first < n_rows; first += BLOCK_ROWS) {
    const gint64 count = MIN (BLOCK_ROWS, n_rows - first);
    gint32 marks[BLOCK_ROWS];

    mark_rows (decoder, table + BOX_VALUES * n_rows + first, count, marks);
    for (gint64 i = 0; i < count; i++)
      if (marks[i])
        offer_yolov8_row (decoder, table + first + i, n_rows, first + i, scratch);
  }
}

/* A score is objectness times the class's, so objectness alone rules out nearly every row. */
static void
scan_with_objectness (const ClikaDecoder *decoder, const ClikaOutputs *outputs,
                      ClikaScratch *scratch)
{
  for (gint64 row = 0; row < decoder->n_rows; row++) {
    const float *values = outputs->data[0] + row * decoder->row_length;
    if (!clika_may_pass (values[OBJECTNESS], decoder->threshold))
      continue;

    const float *scores = values + OBJECTNESS + 1;
    const guint best = clika_find_best (scores, decoder->n_classes, 1);
    ClikaCandidate candidate = {
        .score = values[OBJECTNESS] * scores[best], .category = best, .row = row};
    if (decoder->layout == &clika_layout_yolox) {
      const ClikaCell cell = clika_grid_locate (decoder, row);
      candidate.box = clika_cell_read_box (&cell, values);
    } else {
      candidate.box = clika_box_from_centre (values[0], values[1], values[2], values[3]);
    }
    clika_candidates_offer (scratch, decoder, &candidate);
  }
}

const ClikaOutputLayout clika_layout_yolov8 = {
    .name = "yolov8",
    .shapes = "[batch,4+classes,rows]",
    .n_outputs = 1,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_yolov8,
    .scan = scan_yolov8,
};

const ClikaOutputLayout clika_layout_yolov5 = {
    .name = "yolov5",
    .shapes = "[batch,rows,5+classes]",
    .n_outputs = 1,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_yolov5,
    .scan = scan_with_objectness,
};

const ClikaOutputLayout clika_layout_yolox = {
    .name = "yolox",
    .shapes = "[batch,cells,5+classes]",
    .n_outputs = 1,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_yolox,
    .scan = scan_with_objectness,
};
