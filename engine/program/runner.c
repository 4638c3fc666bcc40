#include "engine/program/runner.h"

#include "engine/graph/attribute.h"
#include "engine/operators/interpreter.h"

void
clika_tensors_clear (ClikaTensor **tensors, guint count)
{
  for (guint i = 0; i < count; i++)
    g_clear_pointer (&tensors[i], clika_tensor_unref);
}

static void
state_init (ClikaStageState *state, ClikaStage *stage)
{
  guint n_inputs = stage->inputs->len, n_outputs = stage->outputs->len, n_passed = 0;

  for (guint i = 0; i < stage->bodies->len; i++) {
    const ClikaGraph *body = clika_node_body (stage->node, i);
    n_passed = MAX (n_passed, body ? MAX (body->n_declared, body->outputs->len) : 0);
  }
  *state = (ClikaStageState){
      .stage = stage,
      .inputs = g_new0 (ClikaTensor *, n_inputs),
      .outputs = g_new0 (ClikaTensor *, n_outputs),
      .recyclers = g_new0 (ClikaRecycler, n_outputs + n_inputs + 1),
      .feeds = g_new0 (ClikaFeed, stage->ports->len),
      .dim_values = g_array_new (FALSE, TRUE, sizeof (gint64)),
      .bodies = g_new0 (ClikaRunner *, stage->bodies->len),
      .n_passed = n_passed,
      .passed = g_new0 (ClikaTensor *, 2 * n_passed + 1),
  };
}

static void
state_clear (ClikaStageState *state)
{
  const ClikaStage *stage = state->stage;

  clika_stage_state_drop_plan (state);
  for (guint i = 0; i < stage->bodies->len; i++)
    g_clear_pointer (&state->bodies[i], clika_runner_free);
  for (guint i = 0; i < stage->outputs->len + stage->inputs->len; i++)
    clika_recycler_clear (&state->recyclers[i]);
  g_array_unref (state->dim_values);
  g_free (state->passed);
  g_free (state->bodies);
  g_free (state->feeds);
  g_free (state->recyclers);
  g_free (state->outputs);
  g_free (state->inputs);
}

ClikaRunner *
clika_runner_new (const ClikaProgram *program)
{
  ClikaRunner *runner = g_new (ClikaRunner, 1);

  *runner = (ClikaRunner){
      .program = program,
      .registers = g_new0 (ClikaTensor *, program->registers->len),
      .destinations = g_new0 (ClikaTensor *, program->registers->len),
      .states = g_new (ClikaStageState, program->stages->len),
  };
  for (guint i = 0; i < program->stages->len; i++)
    state_init (&runner->states[i], program->stages->pdata[i]);
  return runner;
}

void
clika_runner_free (ClikaRunner *runner)
{
  for (guint i = 0; i < runner->program->stages->len; i++)
    state_clear (&runner->states[i]);
  clika_tensors_clear (runner->destinations, runner->program->registers->len);
  g_free (runner->destinations);
  g_free (runner->states);
  g_free (runner->registers);
  g_free (runner);
}

void
clika_runner_set_destination (ClikaRunner *runner, guint slot, ClikaTensor *tensor)
{
  ClikaTensor **destination =
      &runner->destinations[g_array_index (runner->program->outputs, guint, slot)];

  clika_tensor_ref (tensor);
  clika_tensor_unref (*destination);
  *destination = tensor;
}

static ClikaTensor *
read_register (const ClikaRunner *runner, const GArray *registers, guint index)
{
  guint reg = g_array_index (registers, guint, index);

  if (reg == CLIKA_NO_REGISTER)
    return NULL;
  return runner->registers[reg] ? runner->registers[reg] : runner->program->registers->pdata[reg];
}

static ClikaStageState *
enter_stage (ClikaRunner *runner, guint index)
{
  ClikaStageState *state = &runner->states[index];

  for (guint i = 0; i < state->stage->inputs->len; i++)
    state->inputs[i] = read_register (runner, state->stage->inputs, i);
  return state;
}

static void
leave_stage (ClikaRunner *runner, ClikaStageState *state)
{
  const GArray *outputs = state->stage->outputs;

  for (guint i = 0; i < outputs->len; i++)
    runner->registers[g_array_index (outputs, guint, i)] = g_steal_pointer (&state->outputs[i]);
}

static gboolean
finish (ClikaRunner *runner, gboolean succeeded, ClikaTensor **outputs)
{
  const ClikaProgram *program = runner->program;

  for (guint i = 0; succeeded && i < program->outputs->len; i++)
    outputs[i] = clika_tensor_ref (read_register (runner, program->outputs, i));
  clika_tensors_clear (runner->registers, program->registers->len);
  return succeeded;
}

static gboolean
starts_with_plan (const ClikaRunner *runner)
{
  return runner->program->stages->len > 0 && !runner->states[0].stage->node;
}

gboolean
clika_runner_prepare (ClikaRunner *runner, ClikaContext *context, ClikaTensor **outputs,
                      GError **error)
{
  gboolean prepared = TRUE;

  clika_tensors_clear (outputs, runner->program->outputs->len);
  if (starts_with_plan (runner)) {
    ClikaStageState *state = enter_stage (runner, 0);

    prepared = clika_stage_state_prepare_plan (state, runner, context, error);
    for (guint i = 0; prepared && i < state->plan->bounded_outputs->len; i++)
      clika_tensors_clear (
          &state->outputs[g_array_index (state->plan->bounded_outputs, ClikaBoundedOutput, i).slot],
          1);
    leave_stage (runner, state);
  }
  return finish (runner, prepared, outputs);
}

gboolean
clika_runner_run (ClikaRunner *runner, ClikaProgramRun *run, ClikaTensor **outputs, GError **error)
{
  gboolean done = TRUE;

  clika_tensors_clear (outputs, runner->program->outputs->len);
  for (guint i = 0; done && i < runner->program->stages->len; i++) {
    ClikaStageState *state = enter_stage (runner, i);

    done = state->stage->node
               ? clika_stage_state_interpret (state, run, error)
               : clika_stage_state_prepare_plan (state, runner, run->context, error) &&
                     clika_stage_state_run_plan (state, run, error);
    leave_stage (runner, state);
  }
  return finish (runner, done, outputs);
}

const ClikaPlan *
clika_runner_get_sole_plan (const ClikaRunner *runner)
{
  return runner->program->stages->len == 1 ? runner->states[0].plan : NULL;
}

gboolean
clika_runner_wants_team (const ClikaRunner *runner)
{
  const ClikaPlan *plan = clika_runner_get_sole_plan (runner);

  return !plan || clika_plan_wants_team (plan, (const gint64 *) runner->states[0].dim_values->data);
}

void
clika_runner_list_states (ClikaRunner *runner, GPtrArray *states)
{
  for (guint i = 0; i < runner->program->stages->len; i++) {
    ClikaStageState *state = &runner->states[i];

    if (state->plan || state->stage->node)
      g_ptr_array_add (states, state);
    for (guint b = 0; b < state->stage->bodies->len; b++)
      if (state->bodies[b])
        clika_runner_list_states (state->bodies[b], states);
  }
}
