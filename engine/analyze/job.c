#include <clika/analyzer.h>

#include "engine/core/error.h"
#include "engine/describe/description.h"
#include "engine/describe/text.h"

struct ClikaJob {
  ClikaAnalyzer *analyzer;
  ClikaRequest *request;
  ClikaLabels *output_names;
  ClikaTensor **outputs; /* the request's, after a run */
  ClikaScratch scratch;

  /* The last submission. */
  ClikaDescription *description;
  ClikaFrameMapping mapping;
  ClikaJobCallback callback;
  gpointer user_data;
  gint64 start_time;

  /* Its outcome. */
  ClikaResults *results;
  GError *error;
  ClikaJobSeconds seconds;
};

ClikaJob *
clika_job_new (ClikaAnalyzer *analyzer, GError **error)
{
  ClikaModel *model = clika_analyzer_get_model (analyzer);
  g_autoptr (ClikaJob) job = g_new0 (ClikaJob, 1);

  job->analyzer = clika_analyzer_ref (analyzer);
  job->description = clika_analyzer_get_description (analyzer);
  job->output_names = clika_labels_new_for_outputs (model);
  job->outputs = g_new0 (ClikaTensor *, job->output_names->count);
  if (job->description->medium != CLIKA_MEDIUM_PICTURE) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "the model does not take pictures");
    return NULL;
  }
  job->request = clika_picture_prepare (&job->description->picture, model, error);
  if (!job->request ||
      !clika_scratch_reserve (&job->scratch, job->description->decoder.n_rows, error))
    return NULL;
  return g_steal_pointer (&job);
}

static void
clear_outcome (ClikaJob *job)
{
  g_clear_pointer (&job->results, clika_results_unref);
  g_clear_error (&job->error);
  job->seconds = (ClikaJobSeconds){0};
}

void
clika_job_free (ClikaJob *job)
{
  clear_outcome (job);
  g_clear_pointer (&job->request, clika_request_free);
  clika_scratch_clear (&job->scratch);
  g_free (job->outputs);
  clika_labels_unref (job->output_names);
  clika_description_unref (job->description);
  clika_analyzer_unref (job->analyzer);
  g_free (job);
}

ClikaAnalyzer *
clika_job_get_analyzer (const ClikaJob *job)
{
  return job->analyzer;
}

/* A model with a fixed batch saw the frame several times, and one answer is enough. */
static ClikaTensor *
take_first_item (ClikaTensor *tensor, guint batch, GError **error)
{
  const guint rank = clika_tensor_get_rank (tensor);
  gint64 shape[CLIKA_MAX_RANK];

  if (batch == 1 || rank == 0 || clika_tensor_get_shape (tensor)[0] != batch)
    return clika_tensor_ref (tensor);
  memcpy (shape, clika_tensor_get_shape (tensor), rank * sizeof *shape);
  shape[0] = 1;
  return clika_tensor_wrap (clika_tensor_get_element_type (tensor), rank, shape,
                            clika_tensor_get_data (tensor), (GDestroyNotify) clika_tensor_unref,
                            clika_tensor_ref (tensor), error);
}

static ClikaResults *
collect_tensors (const ClikaJob *job, GError **error)
{
  g_autoptr (ClikaResults) results = clika_results_new (
      (int) job->mapping.width, (int) job->mapping.height, CLIKA_RESULTS_TENSORS);

  clika_results_hold_labels (results, job->output_names);
  for (guint slot = 0; slot < job->output_names->count; slot++) {
    ClikaTensor *tensor =
        take_first_item (job->outputs[slot], job->description->picture.batch, error);
    if (!tensor)
      return NULL;
    clika_results_add_tensor (results, job->output_names->names[slot], tensor);
  }
  return g_steal_pointer (&results);
}

/* The decoder trusts the shapes that it was fitted to, and a file may declare them wrongly. */
static gboolean
check_output (const ClikaPort *expected, const ClikaTensor *tensor, gboolean any_row_count,
              GError **error)
{
  const gint64 *shape = clika_tensor_get_shape (tensor);
  const guint rank = clika_tensor_get_rank (tensor);
  gboolean same =
      clika_tensor_get_element_type (tensor) == expected->type && (int) rank == expected->rank;

  for (guint axis = 0; same && axis < rank; axis++)
    same = shape[axis] == expected->shape[axis] || (any_row_count && axis + 2 == rank);
  if (same)
    return TRUE;

  g_autofree char *declared = clika_text_list_ports (expected, 1);
  g_autofree char *actual = clika_format_shape (rank, shape);
  return CLIKA_FAIL (error, INVALID_MODEL, "the model declares its output as %s, but gives %s %s",
                     declared, actual, clika_type_name (clika_tensor_get_element_type (tensor)));
}

static ClikaResults *
decode (ClikaJob *job, GError **error)
{
  const ClikaDescription *description = job->description;
  const ClikaDecoder *decoder = &description->decoder;

  for (guint slot = 0; slot < job->output_names->count; slot++)
    job->outputs[slot] = clika_request_get_output (job->request, slot);
  if (description->task == CLIKA_TASK_RAW)
    return collect_tensors (job, error);

  for (guint i = 0; i < decoder->layout->n_outputs; i++)
    if (!check_output (&g_array_index (description->outputs, ClikaPort, decoder->slots[i]),
                       job->outputs[decoder->slots[i]], decoder->layout->any_row_count, error))
      return NULL;
  return clika_decode (decoder, job->outputs, &job->mapping, &job->scratch, error);
}

static void
on_outputs (G_GNUC_UNUSED ClikaRequest *request, const GError *error, gpointer user_data)
{
  ClikaJob *job = user_data;
  const gint64 outputs_time = g_get_monotonic_time ();

  if (error)
    job->error = g_error_copy (error);
  else
    job->results = decode (job, &job->error);
  job->seconds.inference = (double) (outputs_time - job->start_time) / G_USEC_PER_SEC;
  job->seconds.decoding = (double) (g_get_monotonic_time () - outputs_time) / G_USEC_PER_SEC;
  job->callback (job, job->user_data);
}

void
clika_job_submit (ClikaJob *job, const ClikaFrame *frame, ClikaJobCallback callback,
                  gpointer user_data)
{
  clear_outcome (job);
  clika_description_unref (job->description);
  job->description = clika_analyzer_get_description (job->analyzer);
  job->callback = callback;
  job->user_data = user_data;
  job->start_time = g_get_monotonic_time ();

  if (!clika_picture_feed (&job->description->picture, job->request, frame, &job->error)) {
    callback (job, user_data);
    return;
  }
  clika_frame_get_mapping (frame, &job->description->picture.input, &job->mapping);
  clika_request_submit (job->request, on_outputs, job);
}

void
clika_job_cancel (ClikaJob *job)
{
  clika_request_cancel (job->request);
}

ClikaResults *
clika_job_finish (ClikaJob *job, ClikaJobSeconds *seconds, GError **error)
{
  if (seconds)
    *seconds = job->seconds;
  if (job->error)
    g_propagate_error (error, g_steal_pointer (&job->error));
  else if (!job->results)
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "the job has no finished submission");
  return g_steal_pointer (&job->results);
}
