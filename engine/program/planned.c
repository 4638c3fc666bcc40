/* Runs a stage that is compiled: finds a plan for its inputs, and tensors for its outputs. */
#include <string.h>

#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/graph/layout.h"
#include "engine/plan/execution.h"
#include "engine/program/runner.h"

void
clika_stage_state_drop_plan (ClikaStageState *state)
{
  if (state->plan)
    clika_plan_remove_request (state->plan);
  g_clear_pointer (&state->plan, clika_plan_unref);
  g_clear_pointer (&state->seconds, g_free);
  state->plan_serves = FALSE;
}

static gboolean
update_feed (ClikaStageState *state, const ClikaRunner *runner, guint slot, GError **error)
{
  const ClikaTensor *tensor = state->inputs[slot];
  guint reg = g_array_index (state->stage->inputs, guint, slot);
  ClikaFeed feed = {0};

  if (!tensor || clika_tensor_get_element_type (tensor) == CLIKA_TYPE_SEQUENCE)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "\"%s\" is %s, and is used as a tensor",
                       g_array_index (state->stage->ports, ClikaPort, slot).name,
                       tensor ? "a sequence" : "an empty optional");
  if (runner->feeds && reg < runner->program->n_inputs)
    feed = runner->feeds[reg];
  else
    clika_feed_describe (&feed, tensor);
  if (memcmp (&feed, &state->feeds[slot], sizeof feed) != 0) {
    state->feeds[slot] = feed;
    state->plan_serves = FALSE;
  }
  return TRUE;
}

static gboolean
find_plan (ClikaStageState *state, ClikaContext *context, GError **error)
{
  const ClikaPlan *plan = state->plan;

  if (plan && plan->context == context &&
      ((state->plan_serves &&
        clika_plan_sees_same_elements (plan, state->inputs, state->dim_values)) ||
       clika_plan_serves (plan, state->feeds, state->inputs, state->dim_values)))
    return TRUE;

  clika_stage_state_drop_plan (state);
  state->plan = clika_stage_get_plan (state->stage, context, state->feeds, state->inputs,
                                      state->dim_values, error);
  return state->plan &&
         clika_plan_add_request (state->plan, (gint64 *) state->dim_values->data, error);
}

gboolean
clika_stage_state_prepare_plan (ClikaStageState *state, const ClikaRunner *runner,
                                ClikaContext *context, GError **error)
{
  for (guint slot = 0; slot < state->stage->inputs->len; slot++)
    if (!update_feed (state, runner, slot, error))
      return FALSE;
  state->plan_serves = find_plan (state, context, error);
  if (!state->plan_serves)
    return FALSE;

  for (guint slot = 0; slot < state->stage->outputs->len; slot++) {
    ClikaView view = clika_value_to_view (state->plan->graph->outputs->pdata[slot],
                                          (gint64 *) state->dim_values->data);

    ClikaTensor *destination =
        runner->destinations[g_array_index (state->stage->outputs, guint, slot)];
    gboolean suits = destination && state->plan->bounded_outputs->len == 0 &&
                     clika_tensor_get_element_type (destination) == view.type &&
                     clika_tensor_has_shape (destination, view.rank, view.shape);

    state->recyclers[slot].allocator = context->allocator;
    state->outputs[slot] = suits ? clika_tensor_ref (destination)
                                 : clika_recycler_take (&state->recyclers[slot], view.type,
                                                        view.rank, view.shape, error);
    if (!state->outputs[slot])
      return FALSE;
  }
  return TRUE;
}

static void
cut_to_size (ClikaTensor *const *outputs, const ClikaBoundedOutput *bounded)
{
  ClikaView view = clika_view_of_tensor (outputs[bounded->slot]);

  view.shape[bounded->axis] = *(const gint64 *) clika_tensor_get_data (outputs[bounded->size_slot]);
  clika_tensor_resize (outputs[bounded->slot], view.type, view.rank, view.shape, 0, NULL);
}

gboolean
clika_stage_state_run_plan (ClikaStageState *state, ClikaProgramRun *run, GError **error)
{
  const GArray *bounded = state->plan->bounded_outputs;

  if (run->is_timed && !state->seconds)
    state->seconds = g_new0 (double, state->plan->steps->len);

  ClikaRun plan_run = {.dim_values = (gint64 *) state->dim_values->data,
                       .inputs = state->inputs,
                       .outputs = state->outputs,
                       .team = run->team,
                       .cancelled = run->cancelled,
                       .seconds = run->is_timed ? state->seconds : NULL,
                       .replay_only = run->replay_only};
  if (!clika_plan_run (state->plan, &plan_run, error))
    return FALSE;
  run->overflowed = plan_run.outcome.overflowed;
  run->traffic.uploaded += plan_run.outcome.traffic.uploaded;
  run->traffic.downloaded += plan_run.outcome.traffic.downloaded;
  for (guint i = 0; i < bounded->len; i++)
    cut_to_size (state->outputs, &g_array_index (bounded, ClikaBoundedOutput, i));
  return !run->overflowed;
}
