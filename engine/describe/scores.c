/* Whether a model gives probabilities or logits. It is decided once, so that the scores of
 * one stream are all of a kind. */
#include <math.h>

#include "engine/describe/description.h"
#include "engine/model/model.h"

/* Room for a softmax in float16, or quantised to eight bits. */
#define SUM_TOLERANCE 0.02

static const char *const give_probabilities[] = {"Softmax", "Sigmoid", NULL};
static const char *const give_logits[] = {"Conv", "Gemm", "LogSoftmax", "MatMul", "Relu", NULL};

gboolean
clika_scores_show_kind (const ClikaModel *model, guint slot, gboolean *found)
{
  const char *last = clika_model_get_last_operator (model, slot);

  if (!g_strv_contains (give_probabilities, last) && !g_strv_contains (give_logits, last))
    return FALSE;
  *found = g_strv_contains (give_probabilities, last);
  return TRUE;
}

gboolean
clika_scores_are_probabilities (const ClikaTensor *scores, gint64 n_summed)
{
  if (!scores || clika_tensor_get_element_type (scores) != CLIKA_TYPE_FLOAT32)
    return FALSE;

  const float *values = clika_tensor_get_data (scores);
  double sum = 0;
  for (gint64 i = 0; i < clika_tensor_get_count (scores); i++) {
    if (values[i] < 0 || values[i] > 1 + SUM_TOLERANCE)
      return FALSE;
    sum += i < n_summed ? values[i] : 0;
  }
  return n_summed == 0 || fabs (sum - 1) <= SUM_TOLERANCE;
}

gboolean
clika_description_find_probabilities (const ClikaDescription *description, ClikaModel *model,
                                      gboolean *found, GError **error)
{
  const ClikaDecoder *decoder = &description->decoder;

  if (clika_scores_show_kind (model, decoder->slots[0], found))
    return TRUE;

  /* A softmax that the exporter spelt out shows in any result. */
  g_autoptr (ClikaRequest) request = clika_picture_prepare (&description->picture, model, error);
  if (!request || !clika_request_run (request, error))
    return FALSE;
  *found = clika_scores_are_probabilities (
      clika_request_get_output (request, decoder->slots[0]),
      decoder->layout == &clika_layout_matte ? 0 : decoder->n_classes);
  return TRUE;
}
