#include "engine/model/request.h"

#include <string.h>

#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/graph/layout.h"
#include "engine/media/frame.h"
#include "engine/model/model.h"
#include "engine/model/outliers.h"
#include "engine/plan/execution.h"

/* More than a pipeline's queues hold by default; past it, outputs are allocated and freed. */
#define MAX_SPARE_OUTPUTS 256

static void run_job (ClikaPoolJob *job, ClikaTeam *team);
static void finish_job (ClikaPoolJob *job);

ClikaRequest *
clika_request_new (ClikaModel *model)
{
  guint n_inputs = clika_model_get_n_inputs (model), n_outputs = clika_model_get_n_outputs (model);
  ClikaRequest *request = g_new (ClikaRequest, 1);

  *request = (ClikaRequest){
      .job = {clika_model_get_quota (model), TRUE, run_job, finish_job, {0}},
      .model = clika_model_ref (model),
      .feeds = g_new0 (ClikaFeed, n_inputs),
      .inputs = g_new0 (ClikaTensor *, n_inputs),
      .outputs = g_new0 (ClikaTensor *, n_outputs),
      .spare_outputs = g_new (GPtrArray *, n_outputs),
      .dim_values = g_array_new (FALSE, TRUE, sizeof (gint64)),
  };
  for (guint slot = 0; slot < n_outputs; slot++)
    request->spare_outputs[slot] =
        g_ptr_array_new_with_free_func ((GDestroyNotify) clika_tensor_unref);
  return request;
}

static void
drop_plan (ClikaRequest *request)
{
  if (request->plan)
    clika_plan_remove_request (request->plan);
  g_clear_pointer (&request->plan, clika_plan_unref);
  request->plan_serves = FALSE;
}

void
clika_request_free (ClikaRequest *request)
{
  if (!request)
    return;
  for (guint slot = 0; slot < clika_model_get_n_inputs (request->model); slot++)
    clika_tensor_unref (request->inputs[slot]);
  for (guint slot = 0; slot < clika_model_get_n_outputs (request->model); slot++) {
    clika_tensor_unref (request->outputs[slot]);
    g_ptr_array_unref (request->spare_outputs[slot]);
  }
  drop_plan (request);
  g_array_unref (request->dim_values);
  g_clear_pointer (&request->step_shapes, g_string_chunk_free);
  g_free (request->spare_outputs);
  g_free (request->outputs);
  g_free (request->inputs);
  g_free (request->feeds);
  clika_model_unref (request->model);
  g_free (request);
}

static gboolean
check_slot (const ClikaRequest *request, guint slot, GError **error)
{
  guint n_inputs = clika_model_get_n_inputs (request->model);
  return slot < n_inputs || CLIKA_FAIL (error, INVALID_ARGUMENT,
                                        "there is no input %u; the model has %u", slot, n_inputs);
}

/* Takes @tensor. @feed says only what kind of pictures it stands for, if any. */
static void
feed_slot (ClikaRequest *request, guint slot, ClikaTensor *tensor, ClikaFeed feed)
{
  feed.type = clika_tensor_get_element_type (tensor);
  feed.rank = clika_tensor_get_rank (tensor);
  memcpy (feed.shape, clika_tensor_get_shape (tensor), feed.rank * sizeof *feed.shape);
  if (memcmp (&feed, &request->feeds[slot], sizeof feed) != 0)
    request->plan_serves = FALSE;
  request->feeds[slot] = feed;
  clika_tensor_unref (request->inputs[slot]);
  request->inputs[slot] = tensor;
}

gboolean
clika_request_set_input (ClikaRequest *request, guint slot, ClikaTensor *tensor, GError **error)
{
  if (!check_slot (request, slot, error))
    return FALSE;
  if (!tensor)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "no tensor was given for input %u", slot);
  feed_slot (request, slot, clika_tensor_ref (tensor), (ClikaFeed){0});
  return TRUE;
}

gboolean
clika_request_set_frames (ClikaRequest *request, guint slot, const ClikaFrameInput *input,
                          const ClikaFrame *frames, guint n_frames, GError **error)
{
  if (!check_slot (request, slot, error))
    return FALSE;

  /* Out of the request until it is whole, so that a failure leaves no stale picture to read. */
  g_autoptr (ClikaTensor) tensor = g_steal_pointer (&request->inputs[slot]);
  gint64 shape[] = {n_frames, sizeof (ClikaFrameSampling)};
  if (!tensor || request->feeds[slot].picture.channels == 0 ||
      !clika_tensor_has_shape (tensor, 2, shape)) {
    clika_tensor_unref (tensor);
    tensor = clika_tensor_new (CLIKA_TYPE_UINT8, 2, shape, error);
    if (!tensor)
      return FALSE;
  }

  ClikaFrameSampling *samplings = clika_tensor_get_data (tensor);
  for (guint i = 0; i < n_frames; i++)
    if (!clika_frame_sampling_init (&samplings[i], &frames[i], input, error))
      return FALSE;

  ClikaFeed feed = {.picture = {input->width, input->height,
                                input->color == CLIKA_COLOR_GRAY ? 1 : 3, !!input->channels_last}};
  feed_slot (request, slot, g_steal_pointer (&tensor), feed);
  return TRUE;
}

static gboolean
find_plan (ClikaRequest *request, GError **error)
{
  for (guint slot = 0; slot < clika_model_get_n_inputs (request->model); slot++)
    if (!request->inputs[slot])
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "input \"%s\" has not been given",
                         clika_model_get_input (request->model, slot)->name);

  ClikaContext *context = clika_model_choose_context (request->model, request->wants_exact);
  if (request->plan && request->plan->reads_elements)
    request->plan_serves = FALSE;
  if (request->plan && request->plan->context == context &&
      (request->plan_serves ||
       clika_plan_serves (request->plan, request->feeds, request->inputs, request->dim_values)))
    return TRUE;

  drop_plan (request);
  if (!clika_pool_start (error))
    return FALSE;
  request->plan = clika_model_get_plan (request->model, context, request->feeds, request->inputs,
                                        request->dim_values, error);
  return request->plan &&
         clika_plan_add_request (request->plan, (gint64 *) request->dim_values->data, error);
}

/* Puts a tensor of the right shape, that nobody else holds, into the output's slot. */
static gboolean
provide_output (ClikaRequest *request, guint slot, GError **error)
{
  ClikaTensor **output = &request->outputs[slot];
  GPtrArray *spares = request->spare_outputs[slot];

  if (!request->plan_serves) {
    ClikaView view = clika_value_to_view (request->plan->graph->outputs->pdata[slot],
                                          (gint64 *) request->dim_values->data);
    if (!*output || !clika_tensor_has_shape (*output, view.rank, view.shape)) {
      g_ptr_array_set_size (spares, 0);
      clika_tensor_unref (*output);
      *output = clika_tensor_new (view.type, view.rank, view.shape, error);
      return *output != NULL;
    }
  }
  if (clika_tensor_is_exclusive (*output))
    return TRUE;

  ClikaTensor *held = *output, *fresh = NULL;
  for (guint i = 0; !fresh && i < spares->len; i++)
    if (clika_tensor_is_exclusive (spares->pdata[i]))
      fresh = g_ptr_array_steal_index_fast (spares, i);
  if (!fresh)
    fresh = clika_tensor_new (clika_tensor_get_element_type (held), clika_tensor_get_rank (held),
                              clika_tensor_get_shape (held), error);
  if (!fresh)
    return FALSE;

  *output = fresh;
  if (spares->len < MAX_SPARE_OUTPUTS)
    g_ptr_array_add (spares, held);
  else
    clika_tensor_unref (held);
  return TRUE;
}

gboolean
clika_request_prepare (ClikaRequest *request, GError **error)
{
  gboolean prepared = find_plan (request, error);

  for (guint slot = 0; prepared && slot < clika_model_get_n_outputs (request->model); slot++)
    prepared = provide_output (request, slot, error);
  request->plan_serves = prepared;
  if (prepared)
    request->job.wants_team = request->plan->has_host_steps;

  return prepared;
}

/* Returns whether it has to be run again, in float32. */
static gboolean
run_once (ClikaRequest *request, ClikaTeam *team)
{

  ClikaRun run = {.dim_values = (gint64 *) request->dim_values->data,
                  .inputs = request->inputs,
                  .outputs = request->outputs,
                  .team = team,
                  .cancelled = &request->cancelled,
                  .seconds = request->plan == request->profiled ? request->step_seconds : NULL};

  if (!clika_plan_run (request->plan, &run, &request->error) || !run.overflowed)
    return FALSE;
  clika_model_note_overflow (request->model);
  return TRUE;
}

/* Sixteen-bit arithmetic keeps an outlier's neighbours right in each layer, but a network blows its
 * rounding error up until it spoils whatever sees it. Pictures cannot have one. */
static gboolean
needs_exact (const ClikaRequest *request)
{
  if (clika_model_get_context (request->model)->precision == CLIKA_PRECISION_EXACT)
    return FALSE;
  for (guint slot = 0; slot < clika_model_get_n_inputs (request->model); slot++)
    if (request->inputs[slot] && clika_tensor_has_outlier (request->inputs[slot]))
      return TRUE;
  return FALSE;
}

static void
run_job (ClikaPoolJob *job, ClikaTeam *team)
{
  ClikaRequest *request = (ClikaRequest *) job;

  request->wants_exact = needs_exact (request);

  while (clika_request_prepare (request, &request->error) && run_once (request, team))
    continue;
}

static void
finish_job (ClikaPoolJob *job)
{
  ClikaRequest *request = (ClikaRequest *) job;
  g_autoptr (GError) error = g_steal_pointer (&request->error);

  request->callback (request, error, request->user_data);
}

gboolean
clika_request_run (ClikaRequest *request, GError **error)
{
  /* Prepared first, so that no helper waits for the compiler. */
  if (!clika_request_prepare (request, error))
    return FALSE;

  g_atomic_int_set (&request->cancelled, FALSE);
  clika_pool_run (&request->job);
  if (!request->error)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&request->error));
  return FALSE;
}

void
clika_request_submit (ClikaRequest *request, ClikaRequestCallback callback, gpointer user_data)
{
  request->callback = callback;
  request->user_data = user_data;
  g_atomic_int_set (&request->cancelled, FALSE);
  if (request->plan || clika_pool_start (&request->error))
    clika_pool_submit (&request->job);
  else
    finish_job (&request->job);
}

void
clika_request_cancel (ClikaRequest *request)
{
  g_atomic_int_set (&request->cancelled, TRUE);
}

ClikaTensor *
clika_request_get_output (const ClikaRequest *request, guint slot)
{
  return slot < clika_model_get_n_outputs (request->model) ? request->outputs[slot] : NULL;
}
