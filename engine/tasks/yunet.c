/* YuNet: class, objectness, box and five landmarks, each as one output for each of three strides.
 */
#include <math.h>

#include "engine/tasks/candidates.h"
#include "engine/tasks/grid.h"

#define LEVELS 3
#define LANDMARKS 5
#define FIRST_STRIDE 8

/* Where each kind's outputs start. */
enum {
  CLASS = 0,
  OBJECTNESS = LEVELS,
  BOX = 2 * LEVELS,
  KEYPOINTS = 3 * LEVELS
};

G_STATIC_ASSERT (LANDMARKS <= CLIKA_MAX_KEYPOINTS);

static ClikaFit
fit_yunet (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  static const int lengths[] = {1, 1, 4, 2 * LANDMARKS};

  decoder->n_rows = 0;
  for (guint level = 0; level < LEVELS; level++) {
    const gint64 cells = clika_grid_count_cells (decoder, FIRST_STRIDE << level);

    for (guint kind = 0; kind < G_N_ELEMENTS (lengths); kind++) {
      const ClikaPort *port = evidence->outputs[kind * LEVELS + level];
      if (port->rank != 3 || port->shape[0] != decoder->batch || port->shape[1] != cells ||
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
scan_yunet (const ClikaDecoder *decoder, const ClikaOutputs *outputs, ClikaScratch *scratch)
{
  /* The score is a square root, which only the few that pass need. */
  const float least_product = nextafterf (decoder->threshold * decoder->threshold, 0);
  gint64 row = 0;

  for (guint level = 0; level < LEVELS; level++) {
    const gint64 cells = clika_grid_count_cells (decoder, FIRST_STRIDE << level);

    for (gint64 i = 0; i < cells; i++, row++) {
      const float product = outputs->data[CLASS + level][i] * outputs->data[OBJECTNESS + level][i];
      if (!clika_may_pass (product, least_product))
        continue;

      const ClikaCell cell = clika_grid_locate (decoder, row);
      const ClikaCandidate candidate = {
          .box = clika_cell_read_box (&cell, outputs->data[BOX + level] + 4 * i),
          .score = sqrtf (product),
          .row = row};
      clika_candidates_offer (scratch, decoder, &candidate);
    }
  }
}

/* Landmarks have no score of their own, so they take the face's. */
static guint
read_landmarks (const ClikaDecoder *decoder, const ClikaOutputs *outputs,
                const ClikaCandidate *candidate, ClikaKeypoint *keypoints)
{
  const ClikaCell cell = clika_grid_locate (decoder, candidate->row);
  const float *offsets = outputs->data[KEYPOINTS + cell.level] + cell.index * 2 * LANDMARKS;

  for (guint i = 0; i < LANDMARKS; i++, offsets += 2)
    keypoints[i] = (ClikaKeypoint){(cell.x + offsets[0]) * cell.stride,
                                   (cell.y + offsets[1]) * cell.stride, candidate->score};
  return LANDMARKS;
}

const ClikaOutputLayout clika_layout_yunet = {
    .name = "yunet",
    .shapes = "[batch,cells,1], [batch,cells,1], [batch,cells,4] and [batch,cells,10], each for "
              "strides 8, 16 and 32",
    .n_outputs = 4 * LEVELS,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_yunet,
    .scan = scan_yunet,
    .read_keypoints = read_landmarks,
};
