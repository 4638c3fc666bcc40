/* NNStreamer's tensors: each buffer is the model's inputs, read in place. */
#include <clika/tensor-job.h>
#include <gst/clika/meta.h>

#include "elements/infer/handler.h"
#include "elements/interop/nnstreamer.h"

typedef struct {
  ClikaHandler handler;
  ClikaTensorJob *job;
  ClikaTensorsInfo info;
} Tensors;

typedef struct {
  ClikaWork work;
  ClikaResults *results;
  gint64 submitted;
} Step;

static gboolean
claims (const ClikaHandlerSource *source)
{
  g_autoptr (GstCaps) offered = gst_pad_peer_query_caps (source->sink_pad, NULL);

  return g_strcmp0 (g_hash_table_lookup (source->settings, "media"), "tensors") == 0 ||
         (gst_caps_get_size (offered) > 0 &&
          g_str_has_prefix (gst_structure_get_name (gst_caps_get_structure (offered, 0)),
                            "other/tensor"));
}

static gboolean
open_tensors (ClikaHandler *handler, const ClikaHandlerSource *source, GError **error)
{
  Tensors *self = (Tensors *) handler;

  self->job = clika_tensor_job_new (source->model, source->settings, error);
  return self->job != NULL;
}

static void
close_tensors (ClikaHandler *handler)
{
  g_clear_pointer (&((Tensors *) handler)->job, clika_tensor_job_free);
}

static gboolean
set_setting (ClikaHandler *handler G_GNUC_UNUSED, const char *name, const char *value G_GNUC_UNUSED,
             GError **error)
{
  g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_INVALID_ARGUMENT,
               "%s does not apply to plain tensors", name);
  return FALSE;
}

static gboolean
set_caps (ClikaHandler *handler, GstCaps *caps, GError **error)
{
  return clika_tensors_info_from_structure (&((Tensors *) handler)->info,
                                            gst_caps_get_structure (caps, 0), error);
}

static void
reset (ClikaHandler *handler)
{
  clika_tensor_job_reset (((Tensors *) handler)->job);
}

static void
keep_results (ClikaResults *results, const GError *error, gpointer user_data)
{
  Step *step = user_data;

  step->results = results ? clika_results_ref (results) : NULL;
  step->work.error = error ? g_error_copy (error) : NULL;
  step->work.seconds.inference =
      (double) (g_get_monotonic_time () - step->submitted) / G_USEC_PER_SEC;
  clika_work_end (&step->work);
}

static void
start_step (ClikaWork *work)
{
  Tensors *self = (Tensors *) work->handler;
  ClikaTensor *tensors[CLIKA_MAX_STREAM_TENSORS] = {0};

  if (!work->buffer) {
    reset (work->handler);
    clika_work_end (work);
    return;
  }

  const guint count = self->info.flexible ? gst_buffer_n_memory (work->buffer) : self->info.count;
  for (guint i = 0; i < count && !work->error; i++) {
    const ClikaPort *port = clika_model_get_input (work->handler->model, i);

    tensors[i] = clika_tensors_wrap (&self->info, work->buffer, i, port ? MAX (port->rank, 0) : 0,
                                     &work->error);
  }
  ((Step *) work)->submitted = g_get_monotonic_time ();
  if (work->error)
    clika_work_end (work);
  else
    clika_tensor_job_submit (self->job, tensors, count, keep_results, work);
  for (guint i = 0; i < count; i++)
    g_clear_pointer (&tensors[i], clika_tensor_unref);
}

static void
cancel_step (ClikaHandler *handler)
{
  clika_tensor_job_cancel (((Tensors *) handler)->job);
}

static void
finish_step (ClikaWork *work)
{
  g_autoptr (ClikaResults) results = ((Step *) work)->results;

  if (!results || work->dropped)
    return;
  clika_work_make_writable (work);
  clika_buffer_set_results (work->buffer, results);
}

const ClikaHandlerClass clika_tensors = {
    .name = "tensors",
    .caps = CLIKA_TENSORS_IN_CAPS,
    .size = sizeof (Tensors),
    .work_size = sizeof (Step),
    .claims = claims,
    .open = open_tensors,
    .close = close_tensors,
    .set = set_setting,
    .set_caps = set_caps,
    .reset = reset,
    .start = start_step,
    .cancel = cancel_step,
    .finish = finish_step,
};
