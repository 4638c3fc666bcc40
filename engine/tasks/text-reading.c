/* Text recognition by connectionist temporal classification: a score for each character at each
 * step along the line. A run of one character counts once, and the blank, class 0, parts runs. */
#include "engine/tasks/candidates.h"

static ClikaFit
fit_ctc (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const ClikaPort *scores = evidence->outputs[0];
  const guint batch = decoder->given.batch;

  if (scores->rank != 3 || scores->shape[2] < 2 || scores->shape[2] > CLIKA_MAX_CLASSES)
    return CLIKA_FIT_NONE;
  /* PyTorch's models have the steps first, which for one line is the same in memory. */
  if (scores->shape[0] != batch && (batch > 1 || scores->shape[1] != 1))
    return CLIKA_FIT_NONE;
  decoder->n_rows = scores->shape[0] * scores->shape[1] / batch;
  decoder->n_classes = scores->shape[2];
  return CLIKA_FIT_POSSIBLE;
}

/* The line's score is the mean of its characters'. */
static void
scan_ctc (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  char *text = NULL;
  gsize length = 0;
  guint previous = 0, n_characters = 0;
  float sum = 0;

  for (gint64 step = 0; step < decoder->n_rows; step++) {
    const float *scores = decoding->data[0] + step * decoder->n_classes;
    const guint best = clika_find_best (scores, decoder->n_classes, 1);

    if (!isfinite (scores[best])) {
      clika_results_add_flags (decoding->results, CLIKA_RESULTS_NON_FINITE);
      return;
    }
    if (best != 0 && best != previous) {
      const char *character = decoder->labels->names[best];

      text =
          clika_decoding_reserve (decoding, CLIKA_BUFFER_CELLS, length + strlen (character) + 1, 1);
      if (!text)
        return;
      length = g_stpcpy (text + length, character) - text;
      sum += decoder->scores != CLIKA_SCORES_PROBABILITIES
                 ? 1 / clika_sum_exponentials (scores, decoder->n_classes, scores[best])
                 : scores[best];
      n_characters++;
    }
    previous = best;
  }
  if (text && sum >= decoder->threshold * (float) n_characters)
    clika_results_set_text (decoding->results, text);
}

const ClikaOutputLayout clika_layout_ctc = {
    .name = "ctc",
    .shapes = "[batch,steps,1+characters]",
    .tasks = CLIKA_TASK_BIT (TEXT),
    .n_outputs = 1,
    .defaults = "[clika]\nthreshold=0.5\n",
    .fit = fit_ctc,
    .scan = scan_ctc,
};
