#include "engine/model/request.h"

#include <clika/views.h>
#include <string.h>

#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/media/frame.h"
#include "engine/model/batcher.h"
#include "engine/model/model.h"
#include "engine/model/outliers.h"
#include "engine/operators/interpreter.h"

static void run_job (ClikaPoolJob *job, ClikaTeam *team);
static void finish_job (ClikaPoolJob *job);

ClikaRequest *
clika_request_new (ClikaModel *model)
{
  if (!model)
    return NULL;

  guint n_inputs = clika_model_get_n_inputs (model), n_outputs = clika_model_get_n_outputs (model);
  ClikaRequest *request = g_new (ClikaRequest, 1);

  *request = (ClikaRequest){
      .job = {clika_model_get_quota (model), TRUE, run_job, .finish = finish_job},
      .model = clika_model_ref (model),
      .feeds = g_new0 (ClikaFeed, n_inputs),
      .inputs = g_new0 (ClikaTensor *, n_inputs),
      .outputs = g_new0 (ClikaTensor *, n_outputs),
  };
  if (clika_model_get_program (model)) {
    request->runner = clika_runner_new (clika_model_get_program (model));
    request->runner->feeds = request->feeds;
  }
  return request;
}

void
clika_request_free (ClikaRequest *request)
{
  if (!request)
    return;
  clika_tensors_clear (request->inputs, clika_model_get_n_inputs (request->model));
  clika_tensors_clear (request->outputs, clika_model_get_n_outputs (request->model));
  if (request->buffers)
    clika_tensors_clear (request->buffers, clika_model_get_n_outputs (request->model));
  g_free (request->buffers);
  g_clear_pointer (&request->runner, clika_runner_free);
  g_clear_pointer (&request->step_shapes, g_string_chunk_free);
  g_free (request->outputs);
  g_free (request->inputs);
  g_free (request->feeds);
  clika_model_unref (request->model);
  g_free (request);
}

static gboolean
check_slot (const ClikaRequest *request, guint slot, GError **error)
{
  if (!CLIKA_GIVEN (request, error))
    return FALSE;

  guint n_inputs = clika_model_get_n_inputs (request->model);
  return slot < n_inputs || CLIKA_FAIL (error, INVALID_ARGUMENT,
                                        "there is no input %u; the model has %u", slot, n_inputs);
}

/* Takes @tensor. @feed says only what kind of pictures it stands for, if any. */
static void
feed_slot (ClikaRequest *request, guint slot, ClikaTensor *tensor, ClikaFeed feed)
{
  if (tensor)
    clika_feed_describe (&feed, tensor);
  if (memcmp (&feed, &request->feeds[slot], sizeof feed) != 0)
    request->is_prepared = FALSE;
  request->feeds[slot] = feed;
  clika_tensor_unref (request->inputs[slot]);
  request->inputs[slot] = tensor;
}

gboolean
clika_request_set_input (ClikaRequest *request, guint slot, ClikaTensor *tensor, GError **error)
{
  if (!check_slot (request, slot, error))
    return FALSE;
  if (!tensor && error && *error)
    return FALSE;
  if (!tensor && !clika_model_get_input (request->model, slot)->is_optional)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "no tensor was given for input %u", slot);

  ClikaTensor *dense = tensor ? clika_tensor_to_dense (tensor, error) : NULL;
  if (tensor && !dense)
    return FALSE;
  feed_slot (request, slot, dense, (ClikaFeed){0});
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
    if (!clika_model_check_frame (request->model, &frames[i], error) ||
        !clika_frame_sampling_init (&samplings[i], &frames[i], input, error))
      return FALSE;

  ClikaFeed feed = {.picture = {input->width, input->height,
                                input->color == CLIKA_COLOR_GRAY ? 1 : 3, !!input->channels_last}};
  feed_slot (request, slot, g_steal_pointer (&tensor), feed);
  return TRUE;
}

/* Plain tensors are checked by the plan that takes them. */
static gboolean
check_input (const ClikaPort *port, const ClikaTensor *input, GError **error)
{
  if (!input)
    return port->is_optional ||
           CLIKA_FAIL (error, INVALID_ARGUMENT, "input \"%s\" has not been given", port->name);
  if (!port->is_sequence && !port->is_optional)
    return TRUE;

  gboolean is_sequence = clika_tensor_get_element_type (input) == CLIKA_TYPE_SEQUENCE;
  const ClikaTensor *first = is_sequence ? clika_tensor_get_item (input, 0) : input;
  return (is_sequence == port->is_sequence &&
          (!first || clika_tensor_get_element_type (first) == port->type)) ||
         CLIKA_FAIL (error, TYPE_MISMATCH, "input \"%s\" takes a %s of %s", port->name,
                     port->is_sequence ? "sequence" : "tensor", clika_type_name (port->type));
}

static gboolean
hand_over_inputs (ClikaRequest *request, GError **error)
{
  guint n_inputs = clika_model_get_n_inputs (request->model);

  /* A refusal must not leave the last run's outputs to be taken for this one's. */
  clika_tensors_clear (request->outputs, clika_model_get_n_outputs (request->model));
  if (!clika_model_check_support (request->model, error) ||
      (request->buffers && !clika_request_check_buffers (request, error)))
    return FALSE;
  for (guint slot = 0; slot < n_inputs; slot++)
    if (!check_input (clika_model_get_input (request->model, slot), request->inputs[slot], error))
      return FALSE;
  for (guint slot = 0; slot < n_inputs; slot++)
    request->runner->registers[slot] = clika_tensor_ref (request->inputs[slot]);
  return TRUE;
}

gboolean
clika_request_prepare (ClikaRequest *request, GError **error)
{
  if (!CLIKA_GIVEN (request, error))
    return FALSE;

  ClikaContext *context = clika_model_choose_context (request->model, request->wants_exact);

  request->is_prepared =
      clika_pool_start (error) && hand_over_inputs (request, error) &&
      (clika_runner_prepare (request->runner, context, request->outputs, error) ||
       clika_model_blame (request->model, error));
  if (request->is_prepared)
    request->job.wants_team = clika_runner_wants_team (request->runner);
  return request->is_prepared;
}

/* Returns whether it has to be run again, in float32. */
static gboolean
run_once (ClikaRequest *request, ClikaTeam *team)
{
  ClikaProgramRun run = {.context =
                             clika_model_choose_context (request->model, request->wants_exact),
                         .team = team,
                         .cancelled = &request->cancelled,
                         .is_timed = request->is_timed,
                         .replay_only = request->replay_only};

  if (!hand_over_inputs (request, &request->error))
    return FALSE;
  request->is_prepared =
      clika_runner_run (request->runner, &run, request->outputs, &request->error);
  request->job.wants_team = clika_runner_wants_team (request->runner);
  clika_model_count_traffic (request->model, run.traffic);
  if (request->error)
    return clika_model_blame (request->model, &request->error);
  if (run.overflowed)
    clika_model_note_overflow (request->model);
  return run.overflowed;
}

/* A tensor that wraps NULL will do to prepare a request, but not to run it. */
static gboolean
check_elements (ClikaRequest *request)
{
  for (guint slot = 0; slot < clika_model_get_n_inputs (request->model); slot++) {
    const ClikaTensor *input = request->inputs[slot];

    if (clika_tensor_get_size (input) == 0 || clika_tensor_get_data (input))
      continue;
    clika_tensors_clear (request->outputs, clika_model_get_n_outputs (request->model));
    return CLIKA_FAIL (&request->error, INVALID_ARGUMENT, "input \"%s\" wraps NULL",
                       clika_model_get_input (request->model, slot)->name);
  }
  return TRUE;
}

/* Sixteen-bit arithmetic keeps an outlier's neighbours right in each layer, but a network blows its
 * rounding error up until it spoils whatever sees it. Pictures cannot have one. */
static gboolean
needs_exact (const ClikaRequest *request, ClikaTeam *team)
{
  const ClikaContext *context = clika_model_get_context (request->model);
  const ClikaPlan *plan = clika_runner_get_sole_plan (request->runner);

  /* A plan that magnifies errors is in float32 already. */
  if (context->precision == CLIKA_PRECISION_EXACT || clika_model_is_part (request->model) ||
      (plan && !plan->accelerator && plan->magnifies_errors))
    return FALSE;
  for (guint slot = 0; slot < clika_model_get_n_inputs (request->model); slot++)
    if (request->inputs[slot] && clika_tensor_has_outlier (request->inputs[slot], context, team))
      return TRUE;
  return FALSE;
}

void
clika_request_keep_exact (ClikaRequest *request)
{
  request->keeps_exact = request->wants_exact = TRUE;
}

static void
run_alone (ClikaRequest *request, ClikaTeam *team)
{
  gint64 start = g_get_monotonic_time ();

  if (!check_elements (request))
    return;
  request->wants_exact = request->keeps_exact || needs_exact (request, team);
  while (run_once (request, team))
    continue;
  if (request->error ||
      (request->buffers && !clika_request_fill_buffers (request, &request->error)))
    return;

  GTimeSpan time = g_get_monotonic_time () - start;
  clika_model_count_run (request->model, 1, time);
  if (request->batcher && team->size == 1)
    clika_batcher_note_single (request->batcher, request, time);
}

static void
run_job (ClikaPoolJob *job, ClikaTeam *team)
{
  ClikaRequest *first = (ClikaRequest *) job;

  if (job->mate && clika_batcher_run (first->batcher, first, team))
    return;
  for (; job; job = job->mate)
    run_alone ((ClikaRequest *) job, team);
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
  if (!CLIKA_GIVEN (request, error))
    return FALSE;

  /* Prepared first, so that no helper waits for the compiler. */
  if (!(request->is_prepared ? clika_pool_start (error) : clika_request_prepare (request, error)))
    return FALSE;

  g_atomic_int_set (&request->cancelled, FALSE);
  clika_pool_run (&request->job);
  if (!request->error)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&request->error));
  return FALSE;
}

/* A callback that submits again gets a worker, so that calls do not nest without end. */
static gboolean
run_directly (ClikaRequest *request)
{
  static _Thread_local gboolean is_inside;

  if (is_inside || !request->is_prepared || !clika_model_runs_directly (request->model))
    return FALSE;
  is_inside = TRUE;
  clika_pool_run (&request->job);
  finish_job (&request->job);
  is_inside = FALSE;
  return TRUE;
}

void
clika_request_submit (ClikaRequest *request, ClikaRequestCallback callback, gpointer user_data)
{
  if (!callback)
    return;
  if (!request) {
    g_autoptr (GError) error = NULL;

    clika_report_missing ("request", &error);
    callback (NULL, error, user_data);
    return;
  }
  request->callback = callback;
  request->user_data = user_data;
  g_atomic_int_set (&request->cancelled, FALSE);
  clika_model_enrol (request->model, request);
  if (!clika_pool_start (&request->error))
    finish_job (&request->job);
  else if (!run_directly (request))
    clika_pool_submit (&request->job);
}

void
clika_request_cancel (ClikaRequest *request)
{
  if (!request)
    return;
  g_atomic_int_set (&request->cancelled, TRUE);
  clika_pool_hurry (&request->job);
}

void
clika_request_set_destination (ClikaRequest *request, guint slot, ClikaTensor *tensor)
{
  if (request->runner)
    clika_runner_set_destination (request->runner, slot, tensor);
}

ClikaTensor *
clika_request_get_output (const ClikaRequest *request, guint slot)
{
  return request && slot < clika_model_get_n_outputs (request->model) ? request->outputs[slot]
                                                                      : NULL;
}

ClikaFrameSampling *
clika_request_get_samplings (const ClikaRequest *request, guint slot)
{
  return clika_tensor_get_data (request->inputs[slot]);
}
