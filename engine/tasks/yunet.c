/* YuNet: class, objectness, box and five landmarks, each as one output for each of three strides.
 */
#include "engine/tasks/candidates.h"
#include "engine/tasks/grid.h"

#define LEVELS 3
#define FIRST_STRIDE 8

/* Where each kind's outputs start. */
enum {
  CLASS = 0,
  OBJECTNESS = LEVELS,
  BOX = 2 * LEVELS,
  KEYPOINTS = 3 * LEVELS
};

static ClikaFit
fit_yunet (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  static const int lengths[] = {1, 1, 4, 2 * CLIKA_FACE_LANDMARKS};

  decoder->n_rows = 0;
  for (guint level = 0; level < LEVELS; level++) {
    const gint64 cells = clika_grid_count_cells (decoder, FIRST_STRIDE << level);

    for (guint kind = 0; kind < G_N_ELEMENTS (lengths); kind++) {
      const ClikaPort *port = evidence->outputs[kind * LEVELS + level];
      if (port->rank != 3 || port->shape[0] != decoder->given.batch || port->shape[1] != cells ||
          port->shape[2] != lengths[kind])
        return CLIKA_FIT_NONE;
    }
    decoder->n_rows += cells;
  }
  decoder->grid = (ClikaGrid){FIRST_STRIDE, FIRST_STRIDE << (LEVELS - 1)};
  decoder->n_classes = 1;
  return CLIKA_FIT_CERTAIN;
}

static void
scan_yunet (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  /* The score is a square root, which only the few that pass need. */
  const float least_product = nextafterf (decoder->threshold * decoder->threshold, 0);
  gint64 row = 0;

  for (guint level = 0; level < LEVELS; level++) {
    const gint64 cells = clika_grid_count_cells (decoder, FIRST_STRIDE << level);

    for (gint64 i = 0; i < cells; i++, row++) {
      const float product =
          decoding->data[CLASS + level][i] * decoding->data[OBJECTNESS + level][i];
      if (!clika_may_pass (product, least_product))
        continue;

      const ClikaCell cell = clika_grid_locate (decoder, row, 1);
      const ClikaCandidate candidate = {
          .box = clika_cell_read_box (&cell, decoding->data[BOX + level] + 4 * i),
          .score = sqrtf (product),
          .row = row};
      clika_candidates_offer (decoding, &candidate);
    }
  }
}

static void
add_landmarks (ClikaDecoding *decoding, const ClikaCandidate *candidate, ClikaObject *object)
{
  const ClikaCell cell = clika_grid_locate (decoding->decoder, candidate->row, 1);

  clika_cell_add_landmarks (decoding, &cell, decoding->data[KEYPOINTS + cell.level], object);
}

const ClikaOutputLayout clika_layout_yunet = {
    .name = "yunet",
    .shapes = "[batch,cells,1], [batch,cells,1], [batch,cells,4] and [batch,cells,10], each for "
              "strides 8, 16 and 32",
    .tasks = CLIKA_TASK_BIT (DETECT) | CLIKA_TASK_BIT (POSE),
    .n_outputs = 4 * LEVELS,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_yunet,
    .scan = scan_yunet,
    .complete = add_landmarks,
};
