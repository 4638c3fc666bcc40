/* Layouts with scores in one output and boxes in another. */
#include "engine/tasks/candidates.h"

/* The DETRs that score by sigmoid, with no background, have more queries. */
#define DETR_QUERIES 100
/* Keeps rounding from losing a score that is right at the threshold. */
#define LOGIT_SLACK 0.01f
/* What an SSD's offsets are multiplied by, in Caffe, TensorFlow and their ports alike. */
#define CENTRE_VARIANCE 0.1f
#define SIZE_VARIANCE 0.2f

enum {
  SCORES,
  BOXES
};

static gboolean
fit_pair (ClikaDecoder *decoder, const ClikaEvidence *evidence, int n_backgrounds)
{
  const ClikaPort *scores = evidence->outputs[SCORES], *boxes = evidence->outputs[BOXES];

  if (scores->rank != 3 || boxes->rank != 3 || scores->shape[0] != decoder->given.batch ||
      boxes->shape[0] != decoder->given.batch || scores->shape[1] != boxes->shape[1] ||
      boxes->shape[2] != 4 || scores->shape[2] <= n_backgrounds ||
      scores->shape[2] > CLIKA_MAX_CLASSES)
    return FALSE;
  decoder->n_rows = scores->shape[1];
  decoder->row_length = scores->shape[2];
  decoder->n_classes = decoder->row_length - n_backgrounds;
  return TRUE;
}

static ClikaFit
fit_ssd (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (!fit_pair (decoder, evidence, 1) ||
      (decoder->anchors && clika_tensor_get_count (decoder->anchors) != 4 * decoder->n_rows))
    return CLIKA_FIT_NONE;
  return decoder->n_classes == 1 ? CLIKA_FIT_CERTAIN : CLIKA_FIT_POSSIBLE;
}

static ClikaFit
fit_detr (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (!fit_pair (decoder, evidence, 1))
    return CLIKA_FIT_NONE;
  return decoder->n_rows == DETR_QUERIES || decoder->n_classes == decoder->given.n_labels
             ? CLIKA_FIT_CERTAIN
             : CLIKA_FIT_POSSIBLE;
}

static ClikaFit
fit_boxes (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  return fit_pair (decoder, evidence, 0) ? CLIKA_FIT_POSSIBLE : CLIKA_FIT_NONE;
}

static ClikaFit
fit_rtdetr (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  if (!fit_pair (decoder, evidence, 0))
    return CLIKA_FIT_NONE;
  return decoder->n_rows != DETR_QUERIES && decoder->n_classes == decoder->given.n_labels
             ? CLIKA_FIT_CERTAIN
             : CLIKA_FIT_POSSIBLE;
}

static ClikaBox
read_box (const ClikaDecoding *decoding, gint64 row)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const float *box = decoding->data[BOXES] + row * 4;

  if (!decoder->anchors)
    return clika_box_from_corners (box[0], box[1], box[2], box[3]);

  const float *anchor = (const float *) clika_tensor_get_data (decoder->anchors) + row * 4;
  const int x = decoder->y_first, y = !x, width = 2 + x, height = 2 + y;
  return clika_box_from_centre (anchor[x] + CENTRE_VARIANCE * box[x] * anchor[width],
                                anchor[y] + CENTRE_VARIANCE * box[y] * anchor[height],
                                anchor[width] * expf (SIZE_VARIANCE * box[width]),
                                anchor[height] * expf (SIZE_VARIANCE * box[height]));
}

static float
find_least_logit (const ClikaDecoder *decoder)
{
  return logf (decoder->threshold / (1 - decoder->threshold)) - LOGIT_SLACK;
}

/* Scores, after the background's if there is one, and corners or offsets from anchors. */
static void
scan_corners (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const gboolean exclusive = decoder->scores == CLIKA_SCORES_LOGITS;
  /* Nearly every row loses to its background by too much, which saves its softmax. */
  const gboolean has_rival = exclusive && decoder->row_length > decoder->n_classes;
  const float least = decoder->scores == CLIKA_SCORES_PROBABILITIES ? decoder->threshold
                      : exclusive && !has_rival                     ? -INFINITY
                                                                    : find_least_logit (decoder);

  for (gint64 row = 0; row < decoder->n_rows; row++) {
    const float *all = decoding->data[SCORES] + row * decoder->row_length;
    const float *scores = all + decoder->row_length - decoder->n_classes;

    if (!clika_any_may_pass (scores, decoder->n_classes, least + (has_rival ? all[0] : 0)))
      continue;

    const guint best = clika_find_best (scores, decoder->n_classes, 1);
    const ClikaScoreScale scale = clika_score_scale_new (decoder->scores, all, decoder->row_length);
    const float score = clika_score_scale_apply (&scale, scores[best]);

    if (clika_may_pass (score, decoder->threshold))
      clika_candidates_offer (decoding,
                              &(ClikaCandidate){read_box (decoding, row), score, best, row, 0});
  }
}

/* Logits with the background last, and centres and sizes. */
static void
scan_detr (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const float least = find_least_logit (decoder);

  for (gint64 row = 0; row < decoder->n_rows; row++) {
    const float *logits = decoding->data[SCORES] + row * decoder->row_length;
    const float *box = decoding->data[BOXES] + row * 4;

    if (!clika_any_may_pass (logits, decoder->n_classes, least + logits[decoder->n_classes]))
      continue;

    const guint best = clika_find_best (logits, decoder->n_classes, 1);
    const float peak = MAX (logits[best], logits[decoder->n_classes]);
    const ClikaCandidate candidate = {
        clika_box_from_centre (box[0], box[1], box[2], box[3]),
        expf (logits[best] - peak) / clika_sum_exponentials (logits, decoder->row_length, peak),
        best, row, 0};

    clika_candidates_offer (decoding, &candidate);
  }
}

/* A logit for each class by itself, so that a query may yield several; centres and sizes. */
static void
scan_rtdetr (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const float least = find_least_logit (decoder);

  for (gint64 row = 0; row < decoder->n_rows; row++) {
    const float *logits = decoding->data[SCORES] + row * decoder->row_length;
    const float *box = decoding->data[BOXES] + row * 4;

    for (guint k = 0; k < decoder->n_classes; k++)
      if (clika_may_pass (logits[k], least))
        clika_candidates_offer (
            decoding, &(ClikaCandidate){clika_box_from_centre (box[0], box[1], box[2], box[3]),
                                        clika_sigmoid (logits[k]), k, row, 0});
  }
}

const ClikaOutputLayout clika_layout_ssd = {
    .name = "ssd",
    .shapes = "scores [batch,rows,1+classes] and boxes [batch,rows,4]",
    .tasks = CLIKA_TASK_BIT (DETECT),
    .n_outputs = 2,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fractions = TRUE,
    .fit = fit_ssd,
    .scan = scan_corners,
};

const ClikaOutputLayout clika_layout_detr = {
    .name = "detr",
    .shapes = "logits [batch,rows,classes+1] and boxes [batch,rows,4]",
    .tasks = CLIKA_TASK_BIT (DETECT),
    .n_outputs = 2,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fractions = TRUE,
    .fit = fit_detr,
    .scan = scan_detr,
};

const ClikaOutputLayout clika_layout_rtdetr = {
    .name = "rtdetr",
    .shapes = "logits [batch,rows,classes] and boxes [batch,rows,4]",
    .tasks = CLIKA_TASK_BIT (DETECT),
    .n_outputs = 2,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fractions = TRUE,
    .fit = fit_rtdetr,
    .scan = scan_rtdetr,
};

const ClikaOutputLayout clika_layout_boxes = {
    .name = "boxes",
    .shapes = "scores [batch,rows,classes] and boxes [batch,rows,4]",
    .tasks = CLIKA_TASK_BIT (DETECT),
    .n_outputs = 2,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_boxes,
    .scan = scan_corners,
};
