/* Layouts with scores in one output and boxes, as fractions of the input, in another. One of the
 * scores stands for the background. */
#include <math.h>

#include "engine/tasks/candidates.h"

/* The DETRs that score by sigmoid, with no background, have more queries. */
#define DETR_QUERIES 100

enum {
  SCORES,
  BOXES
};

static gboolean
fit_pair (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const ClikaPort *scores = evidence->outputs[SCORES], *boxes = evidence->outputs[BOXES];

  if (scores->rank != 3 || boxes->rank != 3 || scores->shape[0] != decoder->batch ||
      boxes->shape[0] != decoder->batch || scores->shape[1] != boxes->shape[1] ||
      boxes->shape[2] != 4 || scores->shape[2] < 2 || scores->shape[2] > CLIKA_MAX_CLASSES)
    return FALSE;
  decoder->n_rows = scores->shape[1];
  decoder->row_length = scores->shape[2];
  decoder->n_classes = decoder->row_length - 1;
  return TRUE;
}

static ClikaFit
fit_ssd (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (!fit_pair (decoder, evidence))
    return CLIKA_FIT_NONE;
  return decoder->n_classes == 1 ? CLIKA_FIT_CERTAIN : CLIKA_FIT_POSSIBLE;
}

static ClikaFit
fit_detr (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (!fit_pair (decoder, evidence))
    return CLIKA_FIT_NONE;
  return decoder->n_rows == DETR_QUERIES || decoder->n_classes == evidence->n_labels
             ? CLIKA_FIT_CERTAIN
             : CLIKA_FIT_POSSIBLE;
}

/* Probabilities with the background first, and corners. */
static void
scan_ssd (const ClikaDecoder *decoder, const ClikaOutputs *outputs, ClikaScratch *scratch)
{
  for (gint64 row = 0; row < decoder->n_rows; row++) {
    const float *scores = outputs->data[SCORES] + row * decoder->row_length + 1;
    const guint best = clika_find_best (scores, decoder->n_classes, 1);
    if (!clika_may_pass (scores[best], decoder->threshold))
      continue;

    const float *box = outputs->data[BOXES] + row * 4;
    const ClikaCandidate candidate = {clika_box_from_corners (box[0], box[1], box[2], box[3]),
                                      scores[best], best, row};
    clika_candidates_offer (scratch, decoder, &candidate);
  }
}

/* Logits with the background last, and centres and sizes. */
static void
scan_detr (const ClikaDecoder *decoder, const ClikaOutputs *outputs, ClikaScratch *scratch)
{
  for (gint64 row = 0; row < decoder->n_rows; row++) {
    const float *logits = outputs->data[SCORES] + row * decoder->row_length;
    const float *box = outputs->data[BOXES] + row * 4;
    const guint best = clika_find_best (logits, decoder->n_classes, 1);
    const float peak = MAX (logits[best], logits[decoder->n_classes]);
    const ClikaCandidate candidate = {
        clika_box_from_centre (box[0], box[1], box[2], box[3]),
        expf (logits[best] - peak) / clika_sum_exponentials (logits, decoder->row_length, peak),
        best, row};

    clika_candidates_offer (scratch, decoder, &candidate);
  }
}

const ClikaOutputLayout clika_layout_ssd = {
    .name = "ssd",
    .shapes = "scores [batch,rows,1+classes] and boxes [batch,rows,4]",
    .n_outputs = 2,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fractions = TRUE,
    .fit = fit_ssd,
    .scan = scan_ssd,
};

const ClikaOutputLayout clika_layout_detr = {
    .name = "detr",
    .shapes = "logits [batch,rows,classes+1] and boxes [batch,rows,4]",
    .n_outputs = 2,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fractions = TRUE,
    .fit = fit_detr,
    .scan = scan_detr,
};
