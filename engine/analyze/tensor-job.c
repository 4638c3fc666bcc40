#include <clika/tensor-job.h>

#include "engine/core/error.h"
#include "engine/describe/description.h"
#include "engine/describe/state.h"
#include "engine/results/builder.h"

struct ClikaTensorJob {
  ClikaModel *model;
  ClikaDescription *description;
  ClikaRequest *request;
  ClikaLabels *output_names;

  /* For the number of tensors that came last. */
  guint n_tensors;
  ClikaWiring *wiring;
  ClikaState *state;

  ClikaTensorJobCallback callback;
  gpointer user_data;
};

ClikaTensorJob *
clika_tensor_job_new (ClikaModel *model, GHashTable *settings, GError **error)
{
  if (!CLIKA_GIVEN (model, error))
    return NULL;

  g_autoptr (GHashTable) chosen = g_hash_table_new (g_str_hash, g_str_equal);
  GHashTableIter iter;
  gpointer name, value;

  if (settings)
    for (g_hash_table_iter_init (&iter, settings); g_hash_table_iter_next (&iter, &name, &value);)
      g_hash_table_insert (chosen, name, value);
  g_hash_table_insert (chosen, "media", "tensors");
  ClikaDescription *description = clika_model_check_support (model, error)
                                      ? clika_description_new (model, chosen, error)
                                      : NULL;
  if (!description)
    return NULL;

  ClikaTensorJob *job = g_new0 (ClikaTensorJob, 1);
  job->model = clika_model_ref (model);
  job->description = description;
  job->request = clika_request_new (model);
  job->output_names = clika_labels_new_for_outputs (model);
  return job;
}

void
clika_tensor_job_free (ClikaTensorJob *job)
{
  if (!job)
    return;
  g_clear_pointer (&job->state, clika_state_free);
  g_clear_pointer (&job->wiring, clika_wiring_unref);
  clika_labels_unref (job->output_names);
  clika_request_free (job->request);
  clika_description_unref (job->description);
  clika_model_unref (job->model);
  g_free (job);
}

static const char *
get_text (const ClikaTensorJob *job, ClikaKey key)
{
  const ClikaSetting *setting = clika_description_get (job->description, key);

  return setting ? setting->text : NULL;
}

static gboolean
wire (ClikaTensorJob *job, guint n_tensors, GError **error)
{
  if (job->state && n_tensors == job->n_tensors)
    return TRUE;
  if (n_tensors == 0 || n_tensors > MIN (clika_model_get_n_inputs (job->model), 63))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the stream has %u tensors, and the model takes %u",
                       n_tensors, clika_model_get_n_inputs (job->model));

  const ClikaWiringOptions options = {.fed = ((guint64) 1 << n_tensors) - 1,
                                      .state = get_text (job, CLIKA_KEY_STATE),
                                      .inputs = get_text (job, CLIKA_KEY_INPUTS)};
  g_autoptr (GPtrArray) missing = g_ptr_array_new_with_free_func (g_free);
  g_clear_pointer (&job->state, clika_state_free);
  g_clear_pointer (&job->wiring, clika_wiring_unref);
  job->wiring = clika_wiring_new (job->model, &options, missing, error);
  if (!job->wiring || !clika_description_check_missing (missing, error))
    return FALSE;
  job->state = clika_state_new (job->wiring);
  job->n_tensors = n_tensors;
  return TRUE;
}

static void
collect_outputs (ClikaRequest *request, const GError *error, gpointer user_data)
{
  ClikaTensorJob *job = user_data;
  g_autoptr (ClikaResults) results = error ? NULL : clika_results_new (0, 0, CLIKA_RESULTS_TENSORS);

  if (results) {
    clika_results_hold_labels (results, job->output_names);
    for (guint slot = 0; slot < job->output_names->count; slot++)
      if (!clika_wiring_carries (job->wiring, slot))
        clika_results_add_tensor (results, job->output_names->names[slot],
                                  clika_tensor_ref (clika_request_get_output (request, slot)));
    clika_state_keep (job->state, request);
  }
  job->callback (results, error, job->user_data);
}

void
clika_tensor_job_submit (ClikaTensorJob *job, ClikaTensor *const *tensors, guint n_tensors,
                         ClikaTensorJobCallback callback, gpointer user_data)
{
  if (!callback)
    return;

  g_autoptr (GError) error = NULL;
  gboolean fed = CLIKA_GIVEN (job, &error) && (n_tensors == 0 || CLIKA_GIVEN (tensors, &error)) &&
                 wire (job, n_tensors, &error);

  for (guint slot = 0; fed && slot < n_tensors; slot++)
    fed = clika_request_set_input (job->request, slot, tensors[slot], &error);
  if (!fed) {
    callback (NULL, error, user_data);
    return;
  }
  job->callback = callback;
  job->user_data = user_data;
  clika_state_feed (job->state, job->request);
  clika_request_submit (job->request, collect_outputs, job);
}

void
clika_tensor_job_cancel (ClikaTensorJob *job)
{
  if (job)
    clika_request_cancel (job->request);
}

void
clika_tensor_job_reset (ClikaTensorJob *job)
{
  if (job && job->state)
    clika_state_reset (job->state);
}
