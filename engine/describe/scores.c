/* Whether a classifier gives probabilities or logits. It is decided once, so that the scores of
 * one stream are all of a kind. */
#include <math.h>

#include "engine/describe/description.h"
#include "engine/model/model.h"

/* Room for a softmax in float16, or quantised to eight bits. */
#define SUM_TOLERANCE 0.02

static const char *const give_probabilities[] = {"Softmax", "Sigmoid", NULL};
static const char *const give_logits[] = {"Conv", "Gemm", "LogSoftmax", "MatMul", NULL};

static gboolean
is_distribution (const float *scores, gint64 count)
{
  double sum = 0;

  for (gint64 i = 0; i < count; i++) {
    if (scores[i] < 0)
      return FALSE;
    sum += scores[i];
  }
  return fabs (sum - 1) <= SUM_TOLERANCE;
}

gboolean
clika_description_find_probabilities (const ClikaDescription *description, ClikaModel *model,
                                      gboolean *found, GError **error)
{
  const ClikaDecoder *decoder = &description->decoder;
  const char *last = clika_model_get_last_operator (model, decoder->slots[0]);

  *found = g_strv_contains (give_probabilities, last);
  if (*found || g_strv_contains (give_logits, last))
    return TRUE;

  /* A softmax that the exporter spelt out shows in any result. */
  g_autoptr (ClikaRequest) request = clika_picture_prepare (&description->picture, model, error);
  if (!request || !clika_request_run (request, error))
    return FALSE;

  const ClikaTensor *scores = clika_request_get_output (request, decoder->slots[0]);
  *found = clika_tensor_get_element_type (scores) == CLIKA_TYPE_FLOAT32 &&
           is_distribution (clika_tensor_get_data (scores),
                            clika_tensor_get_count (scores) / decoder->batch);
  return TRUE;
}
