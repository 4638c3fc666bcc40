/* What layouts share: offering candidates, and choosing among them. */
#pragma once

#include <math.h>

#include "engine/tasks/decoder.h"

/* Suppression looks at this many of the best candidates, which bounds its time. */
#define CLIKA_MAX_CANDIDATES 30000

/* True of NaN too, so that a scan passes it on to be noticed. */
static inline gboolean
clika_may_pass (float score, float threshold)
{
  return !(score < threshold);
}

/* It has no branch, so that it becomes vector code. */
static inline gboolean
clika_any_may_pass (const float *scores, guint count, float threshold)
{
  int n_passing = 0;

  for (gsize i = 0; i < count; i++)
    n_passing += clika_may_pass (scores[i], threshold);
  return n_passing > 0;
}

static inline float
clika_sigmoid (float logit)
{
  return 1 / (1 + expf (-logit));
}

static inline gboolean
clika_decoder_wants (const ClikaDecoder *decoder, guint category)
{
  return clika_labels_want (decoder->labels, category);
}

static inline gboolean
clika_decoder_has_fractions (const ClikaDecoder *decoder)
{
  return decoder->fractions || decoder->layout->fractions;
}

static inline gboolean
clika_decoder_reports_boxes (const ClikaDecoder *decoder)
{
  return decoder->layout->yields == CLIKA_RESULTS_OBJECTS && !decoder->scores_only;
}

static inline gboolean
clika_decoder_turns_boxes (const ClikaDecoder *decoder)
{
  return decoder->task == CLIKA_TASK_ORIENTED || decoder->layout->turned;
}

static inline ClikaBox
clika_box_from_centre (float x, float y, float width, float height)
{
  return (ClikaBox){x - width / 2, y - height / 2, width, height};
}

static inline ClikaBox
clika_box_from_corners (float x1, float y1, float x2, float y2)
{
  return (ClikaBox){x1, y1, x2 - x1, y2 - y1};
}

/* The index of the first NaN among @count scores that lie @stride apart, or else of the best. */
guint clika_find_best (const float *scores, guint count, gint64 stride);
/* The softmax of @logits is exp (logit - @peak) over this. */
float clika_sum_exponentials (const float *logits, guint count, float peak);

/* What makes probabilities of one row of scores. */
typedef struct {
  ClikaScoreKind kind;
  float peak, sum;
} ClikaScoreScale;

ClikaScoreScale clika_score_scale_new (ClikaScoreKind kind, const float *row, guint count);
float clika_score_scale_apply (const ClikaScoreScale *scale, float score);

/* The class that a model or a registered decoder names by @number, or -1 if it has no label, which
 * is a failure, or is not finite. */
int clika_decoding_find_class (ClikaDecoding *decoding, float number);

/* Keeps @candidate if it reaches the threshold, is of a wanted class and is finite. */
void clika_candidates_offer (ClikaDecoding *decoding, const ClikaCandidate *candidate);

/* Greedy suppression: leaves the best "top" candidates, best first, but for those that overlap a
 * better one of their class by more than "iou". Equal scores keep the order of their rows. */
void clika_candidates_select (ClikaDecoding *decoding);
