/* The YOLO layouts: one table, in which a row is a box, perhaps an objectness, and class scores. */
#include "engine/tasks/candidates.h"
#include "engine/tasks/extras.h"
#include "engine/tasks/grid.h"

#define BOX_VALUES 4
#define OBJECTNESS BOX_VALUES
#define YOLOV5_ANCHORS 3
#define RTDETR_QUERIES 300
/* Rows that are searched together: long runs for the prefetcher, with marks that stay in L1. */
#define BLOCK_ROWS 4096

/* Reads the table's shape, with @lead values before the class scores. */
static gboolean
fit_table (ClikaDecoder *decoder, const ClikaEvidence *evidence, gboolean transposed, int lead)
{
  const ClikaPort *table = evidence->outputs[0];

  if (table->rank != 3 || table->shape[0] != decoder->given.batch)
    return FALSE;
  decoder->transposed = transposed;
  decoder->n_rows = table->shape[transposed ? 2 : 1];
  decoder->row_length = table->shape[transposed ? 1 : 2];

  const gint64 room = decoder->row_length - lead - evidence->n_extras;
  if (room < MAX (decoder->given.n_classes, 1) || room > CLIKA_MAX_CLASSES)
    return FALSE;
  decoder->n_classes = decoder->given.n_classes ? decoder->given.n_classes : room;
  decoder->first_extra = decoder->row_length - evidence->n_extras;
  return TRUE;
}

static gboolean
has_grid (ClikaDecoder *decoder, int anchors)
{
  return clika_grid_find (decoder, decoder->n_rows, anchors, &decoder->grid);
}

/* A stated class count makes the labels fit any wide table, so they prove nothing then. */
static gboolean
matches_labels (const ClikaDecoder *decoder)
{
  return !decoder->given.n_classes && decoder->n_classes == decoder->given.n_labels;
}

static ClikaFit
fit_yolov8 (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (fit_table (decoder, evidence, TRUE, BOX_VALUES) &&
      (matches_labels (decoder) ||
       (decoder->n_rows > decoder->row_length && has_grid (decoder, 1))))
    return CLIKA_FIT_CERTAIN;

  /* Some exports turn the table, which then looks much like those of other families. */
  if (fit_table (decoder, evidence, FALSE, BOX_VALUES)) {
    if (has_grid (decoder, 1) && matches_labels (decoder))
      return CLIKA_FIT_CERTAIN;
    if (matches_labels (decoder) || decoder->n_rows > decoder->row_length)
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
  return matches_labels (decoder) && !has_grid (decoder, 1) ? CLIKA_FIT_CERTAIN
                                                            : CLIKA_FIT_POSSIBLE;
}

static ClikaFit
fit_yolox (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (!fit_table (decoder, evidence, FALSE, BOX_VALUES + 1) || !has_grid (decoder, 1))
    return CLIKA_FIT_NONE;
  /* One label more, and what looks like objectness is a class. */
  return decoder->n_classes + 1 == decoder->given.n_labels ? CLIKA_FIT_POSSIBLE : CLIKA_FIT_CERTAIN;
}

/* Ultralytics' RT-DETR has a row for each query, however large the picture is. */
static ClikaFit
fit_queries (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (!fit_table (decoder, evidence, FALSE, BOX_VALUES) || decoder->n_rows != RTDETR_QUERIES)
    return CLIKA_FIT_NONE;
  /* With two classes, it is as wide as a list of finished detections. */
  return matches_labels (decoder) && decoder->n_classes != 2 ? CLIKA_FIT_CERTAIN
                                                             : CLIKA_FIT_POSSIBLE;
}

/* @values are those of one row, @step apart. */
static void
offer_yolov8_row (ClikaDecoding *decoding, const float *values, gint64 step, gint64 row)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const float *scores = values + BOX_VALUES * step;
  const guint best = clika_find_best (scores, decoder->n_classes, step);
  const ClikaCandidate candidate = {
      clika_box_from_centre (values[0], values[step], values[2 * step], values[3 * step]),
      scores[best * step], best, row, clika_extras_read_angle (decoding, row)};

  clika_candidates_offer (decoding, &candidate);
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
scan_yolov8 (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const float *table = decoding->data[0];
  const gint64 n_rows = decoder->n_rows;

  if (!decoder->transposed) {
    for (gint64 row = 0; row < n_rows; row++, table += decoder->row_length)
      if (clika_any_may_pass (table + BOX_VALUES, decoder->n_classes, decoder->threshold))
        offer_yolov8_row (decoding, table, 1, row);
    return;
  }
  for (gint64 first = 0; first < n_rows; first += BLOCK_ROWS) {
    const gint64 count = MIN (BLOCK_ROWS, n_rows - first);
    gint32 marks[BLOCK_ROWS];

    mark_rows (decoder, table + BOX_VALUES * n_rows + first, count, marks);
    for (gint64 i = 0; i < count; i++)
      if (marks[i])
        offer_yolov8_row (decoding, table + first + i, n_rows, first + i);
  }
}

/* A score is objectness times the class's, so objectness alone rules out nearly every row. */
static void
scan_with_objectness (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;

  for (gint64 row = 0; row < decoder->n_rows; row++) {
    const float *values = decoding->data[0] + row * decoder->row_length;
    if (!clika_may_pass (values[OBJECTNESS], decoder->threshold))
      continue;

    const float *scores = values + OBJECTNESS + 1;
    const guint best = clika_find_best (scores, decoder->n_classes, 1);
    ClikaCandidate candidate = {.score = values[OBJECTNESS] * scores[best],
                                .category = best,
                                .row = row,
                                .angle = clika_extras_read_angle (decoding, row)};
    if (decoder->layout == &clika_layout_yolox) {
      const ClikaCell cell =
          clika_grid_locate (decoder, decoder->passed ? decoder->passed->numbers[row] : row, 1);
      candidate.box = clika_cell_read_box (&cell, values);
    } else {
      candidate.box = clika_box_from_centre (values[0], values[1], values[2], values[3]);
    }
    clika_candidates_offer (decoding, &candidate);
  }
}

static ClikaScoreRange
find_class_scores (const ClikaDecoder *decoder)
{
  return (ClikaScoreRange){decoder->transposed ? 1 : 2, BOX_VALUES, (int) decoder->n_classes};
}

static ClikaScoreRange
find_objectness (G_GNUC_UNUSED const ClikaDecoder *decoder)
{
  return (ClikaScoreRange){2, OBJECTNESS, 1};
}

const ClikaOutputLayout clika_layout_yolov8 = {
    .name = "yolov8",
    .shapes = "[batch,4+classes,rows]",
    .tasks = CLIKA_OBJECT_TASKS,
    .n_outputs = 1,
    .extras = TRUE,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_yolov8,
    .find_deciding_scores = find_class_scores,
    .scan = scan_yolov8,
    .complete = clika_extras_complete,
};

const ClikaOutputLayout clika_layout_yolov5 = {
    .name = "yolov5",
    .shapes = "[batch,rows,5+classes]",
    .tasks = CLIKA_OBJECT_TASKS,
    .n_outputs = 1,
    .extras = TRUE,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_yolov5,
    .find_deciding_scores = find_objectness,
    .scan = scan_with_objectness,
    .complete = clika_extras_complete,
};

const ClikaOutputLayout clika_layout_yolox = {
    .name = "yolox",
    .shapes = "[batch,cells,5+classes]",
    .tasks = CLIKA_OBJECT_TASKS,
    .n_outputs = 1,
    .extras = TRUE,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_yolox,
    .find_deciding_scores = find_objectness,
    .scan = scan_with_objectness,
    .complete = clika_extras_complete,
};

const ClikaOutputLayout clika_layout_queries = {
    .name = "queries",
    .shapes = "[batch,300,4+classes]",
    .tasks = CLIKA_TASK_BIT (DETECT),
    .n_outputs = 1,
    .fractions = TRUE,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_queries,
    .find_deciding_scores = find_class_scores,
    .scan = scan_yolov8,
};
