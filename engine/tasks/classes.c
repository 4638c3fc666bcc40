/* A classifier: one score for each class. */
#include <math.h>

#include "engine/tasks/candidates.h"

static ClikaFit
fit_classes (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const ClikaPort *scores = evidence->outputs[0];
  const gboolean batched = scores->rank > 0 && scores->shape[0] == decoder->batch;
  gint64 count = 1;

  if (!batched && decoder->batch > 1)
    return CLIKA_FIT_NONE;
  for (int axis = batched ? 1 : 0; axis < scores->rank; axis++) {
    if (scores->shape[axis] == 1)
      continue;
    if (count != 1)
      return CLIKA_FIT_NONE;
    count = scores->shape[axis];
  }
  if (count < 1 || count > CLIKA_MAX_CLASSES)
    return CLIKA_FIT_NONE;
  decoder->n_rows = decoder->n_classes = count;
  /* An embedding or a regression has the same shape. */
  return CLIKA_FIT_POSSIBLE;
}

static void
scan_classes (const ClikaDecoder *decoder, const ClikaOutputs *outputs, ClikaScratch *scratch)
{
  const float *scores = outputs->data[0];
  const guint count = decoder->n_classes;
  float peak = 0, sum = 1;

  if (decoder->logits) {
    peak = scores[clika_find_best (scores, count, 1)];
    sum = clika_sum_exponentials (scores, count, peak);
    /* A lone logit stands against zero, which makes the softmax a sigmoid. */
    if (count == 1)
      sum += expf (-peak);
  }
  for (guint i = 0; i < count; i++) {
    const ClikaCandidate candidate = {.score = decoder->logits ? expf (scores[i] - peak) / sum
                                                               : scores[i],
                                      .category = i,
                                      .row = i};
    clika_candidates_offer (scratch, decoder, &candidate);
  }
}

const ClikaOutputLayout clika_layout_classes = {
    .name = "classes",
    .shapes = "[batch,classes]",
    .n_outputs = 1,
    .yields = CLIKA_RESULTS_CLASSES,
    .fit = fit_classes,
    .scan = scan_classes,
};
