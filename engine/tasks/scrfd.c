/* SCRFD: scores, distances to the box's sides and perhaps five landmarks, each as one output for
 * each stride. Exports number their outputs and differ in their order, so shapes tell them apart.
 */
#include "engine/tasks/candidates.h"
#include "engine/tasks/grid.h"

#define FIRST_STRIDE 8
#define MAX_LEVELS 5

enum {
  SCORES,
  DISTANCES,
  LANDMARKS,
  N_KINDS
};

G_STATIC_ASSERT (N_KINDS *MAX_LEVELS <= CLIKA_MAX_LAYOUT_OUTPUTS);

/* Three strides with two anchors, or five with one. */
static int
count_levels (const ClikaDecoder *decoder)
{
  return decoder->n_outputs % MAX_LEVELS == 0 ? MAX_LEVELS : 3;
}

static int
count_anchors (const ClikaDecoder *decoder)
{
  return count_levels (decoder) == MAX_LEVELS ? 1 : 2;
}

static gboolean
has_shape (const ClikaDecoder *decoder, const ClikaPort *port, gint64 n_rows, gint64 length)
{
  if (port->rank == 2)
    return decoder->given.batch == 1 && port->shape[0] == n_rows && port->shape[1] == length;
  return port->rank == 3 && port->shape[0] == decoder->given.batch && port->shape[1] == n_rows &&
         port->shape[2] == length;
}

static ClikaFit
fit_scrfd (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  static const int lengths[N_KINDS] = {1, 4, 2 * CLIKA_FACE_LANDMARKS};
  const guint n_levels = count_levels (decoder), n_kinds = decoder->n_outputs / n_levels;

  if (n_kinds * n_levels != decoder->n_outputs || n_kinds < LANDMARKS || n_kinds > N_KINDS)
    return CLIKA_FIT_NONE;
  for (guint level = 0; level < n_levels; level++) {
    const gint64 n_rows =
        count_anchors (decoder) * clika_grid_count_cells (decoder, FIRST_STRIDE << level);

    for (guint kind = 0; kind < n_kinds; kind++) {
      guint found = 0;

      while (found < decoder->n_outputs &&
             !has_shape (decoder, evidence->outputs[found], n_rows, lengths[kind]))
        found++;
      if (found == decoder->n_outputs)
        return CLIKA_FIT_NONE;
      decoder->order[kind * MAX_LEVELS + level] = found;
    }
  }
  decoder->grid = (ClikaGrid){FIRST_STRIDE, FIRST_STRIDE << (n_levels - 1)};
  decoder->n_classes = 1;
  return CLIKA_FIT_CERTAIN;
}

static const float *
get_table (const ClikaDecoding *decoding, guint kind, guint level)
{
  return decoding->data[decoding->decoder->order[kind * MAX_LEVELS + level]];
}

static void
scan_scrfd (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const int anchors = count_anchors (decoder);
  gint64 row = 0;

  for (int level = 0; level < count_levels (decoder); level++) {
    const gint64 n_rows = anchors * clika_grid_count_cells (decoder, FIRST_STRIDE << level);
    const float *scores = get_table (decoding, SCORES, level);

    for (gint64 i = 0; i < n_rows; i++, row++) {
      if (!clika_may_pass (scores[i], decoder->threshold))
        continue;

      const ClikaCell cell = clika_grid_locate (decoder, row, anchors);
      const float *to = get_table (decoding, DISTANCES, level) + 4 * i;
      const ClikaBox box =
          clika_box_from_corners ((cell.x - to[0]) * cell.stride, (cell.y - to[1]) * cell.stride,
                                  (cell.x + to[2]) * cell.stride, (cell.y + to[3]) * cell.stride);
      clika_candidates_offer (decoding,
                              &(ClikaCandidate){.box = box, .score = scores[i], .row = row});
    }
  }
}

static void
add_landmarks (ClikaDecoding *decoding, const ClikaCandidate *candidate, ClikaObject *object)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const ClikaCell cell = clika_grid_locate (decoder, candidate->row, count_anchors (decoder));

  if (decoder->n_outputs / count_levels (decoder) > LANDMARKS)
    clika_cell_add_landmarks (decoding, &cell, get_table (decoding, LANDMARKS, cell.level), object);
}

const ClikaOutputLayout clika_layout_scrfd = {
    .name = "scrfd",
    .shapes = "[rows,1], [rows,4] and perhaps [rows,10], each for strides 8 to 32 or 8 to 128",
    .tasks = CLIKA_TASK_BIT (DETECT) | CLIKA_TASK_BIT (POSE),
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_scrfd,
    .scan = scan_scrfd,
    .complete = add_landmarks,
};
