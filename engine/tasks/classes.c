/* Layouts with one vector: a score for each class, or an embedding. */
#include "engine/tasks/candidates.h"

#define MAX_EMBEDDING (1 << 24)

/* The length of each item's vector, or 0 if the items are not vectors. */
static gint64
measure_vector (const ClikaDecoder *decoder, const ClikaPort *port)
{
  const gboolean batched = port->rank > 0 && port->shape[0] == decoder->given.batch;
  gint64 count = 1;

  if (!batched && decoder->given.batch > 1)
    return 0;
  for (int axis = batched ? 1 : 0; axis < port->rank; axis++) {
    if (port->shape[axis] == 1)
      continue;
    if (count != 1)
      return 0;
    count = port->shape[axis];
  }
  return count;
}

static ClikaFit
fit_classes (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const gint64 count = measure_vector (decoder, evidence->outputs[0]);

  if (count < 1 || count > CLIKA_MAX_CLASSES)
    return CLIKA_FIT_NONE;
  decoder->n_rows = decoder->n_classes = count;
  /* An embedding or a regression has the same shape. */
  return CLIKA_FIT_POSSIBLE;
}

static void
scan_classes (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const float *scores = decoding->data[0];
  const guint count = decoder->n_classes;
  const ClikaScoreScale scale = clika_score_scale_new (decoder->scores, scores, count);

  for (guint i = 0; i < count; i++) {
    const ClikaCandidate candidate = {
        .score = clika_score_scale_apply (&scale, scores[i]), .category = i, .row = i};
    clika_candidates_offer (decoding, &candidate);
  }
}

/* Takes the first output that is a vector. Failing that, a transformer's first token sums the
 * picture up. */
static ClikaFit
fit_embedding (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const ClikaPort *first = evidence->outputs[0];

  decoder->order[0] = 0;
  decoder->row_length = 0;
  for (guint i = 0; i < decoder->n_outputs && decoder->row_length == 0; i++)
    if (evidence->outputs[i]->type == CLIKA_TYPE_FLOAT32) {
      decoder->row_length = measure_vector (decoder, evidence->outputs[i]);
      decoder->order[0] = decoder->row_length ? i : 0;
    }
  if (decoder->row_length == 0 && first->type == CLIKA_TYPE_FLOAT32 && first->rank == 3 &&
      first->shape[0] == decoder->given.batch && first->shape[1] > 0)
    decoder->row_length = first->shape[2];
  return decoder->row_length > 0 && decoder->row_length <= MAX_EMBEDDING ? CLIKA_FIT_POSSIBLE
                                                                         : CLIKA_FIT_NONE;
}

void
clika_decoding_set_embedding (ClikaDecoding *decoding, const float *values, guint length)
{
  if (decoding && values)
    clika_results_set_embedding (decoding->results, values, length);
}

static void
scan_embedding (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;

  clika_decoding_set_embedding (decoding, decoding->data[decoder->order[0]], decoder->row_length);
}

const ClikaOutputLayout clika_layout_classes = {
    .name = "classes",
    .shapes = "[batch,classes]",
    .tasks = CLIKA_TASK_BIT (CLASSIFY),
    .n_outputs = 1,
    .yields = CLIKA_RESULTS_CLASSES,
    .defaults = "[clika]\nthreshold=0\ntop=5\n",
    .fit = fit_classes,
    .scan = scan_classes,
};

const ClikaOutputLayout clika_layout_embedding = {
    .name = "embedding",
    .shapes = "[batch,values] or [batch,tokens,values]",
    .tasks = CLIKA_TASK_BIT (EMBED),
    .any_type = TRUE,
    .fit = fit_embedding,
    .scan = scan_embedding,
};
