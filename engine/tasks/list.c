/* Finished detections, one to a row: corners, a score and a class, in any order. */
#include <math.h>

#include "engine/tasks/candidates.h"
#include "engine/tasks/grid.h"

static ClikaFit
fit_list (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const ClikaPort *list = evidence->outputs[0];

  if (list->rank < 2 || (list->rank == 2 && decoder->batch > 1))
    return CLIKA_FIT_NONE;
  for (int axis = 0; axis < list->rank - 2; axis++)
    if (list->shape[axis] != (axis == 0 ? decoder->batch : 1))
      return CLIKA_FIT_NONE;
  decoder->n_rows = list->shape[list->rank - 2];
  decoder->row_length = list->shape[list->rank - 1];
  decoder->n_classes = evidence->n_classes;
  if (decoder->row_length != decoder->columns.count + evidence->n_mask_coefficients)
    return CLIKA_FIT_NONE;

  /* A table with a score for each class is as narrow only if the classes are very few. */
  const gboolean too_narrow_for_a_table = evidence->n_labels + 4 > decoder->columns.count;
  const gboolean dense = clika_grid_find (decoder, decoder->n_rows, 1, &decoder->grid) ||
                         clika_grid_find (decoder, decoder->n_rows, 3, &decoder->grid);
  return list->rank == 3 && too_narrow_for_a_table && !dense ? CLIKA_FIT_CERTAIN
                                                             : CLIKA_FIT_POSSIBLE;
}

static void
scan_list (const ClikaDecoder *decoder, const ClikaOutputs *outputs, ClikaScratch *scratch)
{
  const guint *at = decoder->columns.positions;

  for (gint64 row = 0; row < outputs->n_rows; row++) {
    const float *values = outputs->data[0] + row * decoder->row_length;
    const float score = values[at[CLIKA_COLUMN_SCORE]], category = values[at[CLIKA_COLUMN_CLASS]];

    /* Lists of a fixed length are padded with low scores or negative classes. */
    if (!clika_may_pass (score, decoder->threshold) || category < 0)
      continue;
    if (!isfinite (category)) {
      scratch->non_finite = TRUE;
    } else if (category >= (float) decoder->labels->count) {
      scratch->unlabelled = TRUE;
      scratch->unlabelled_class = category;
    } else {
      const ClikaCandidate candidate = {
          clika_box_from_corners (values[at[CLIKA_COLUMN_X1]], values[at[CLIKA_COLUMN_Y1]],
                                  values[at[CLIKA_COLUMN_X2]], values[at[CLIKA_COLUMN_Y2]]),
          score, (guint) category, row};
      clika_candidates_offer (scratch, decoder, &candidate);
    }
  }
}

const ClikaOutputLayout clika_layout_list = {
    .name = "list",
    .shapes = "[batch,rows,columns] or [rows,columns], as the setting 'columns' names them",
    .n_outputs = 1,
    .yields = CLIKA_RESULTS_OBJECTS,
    .any_row_count = TRUE,
    .fit = fit_list,
    .scan = scan_list,
};
