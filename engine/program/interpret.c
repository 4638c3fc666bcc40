/* Runs a stage that is one interpreted node. */
#include "engine/graph/attribute.h"
#include "engine/operators/interpreter.h"
#include "engine/passes/passes.h"
#include "engine/program/runner.h"

typedef struct {
  ClikaInterpreter interpreter; /* first, so that the interpreter is the call */
  ClikaStageState *state;
  ClikaProgramRun *run;
} Call;

static ClikaRunner *
get_runner (ClikaStageState *state, const ClikaGraph *body)
{
  guint index = 0;

  while (clika_node_body (state->stage->node, index) != body)
    index++;
  if (!state->bodies[index])
    state->bodies[index] = clika_runner_new (state->stage->bodies->pdata[index]);
  return state->bodies[index];
}

static gboolean
run_body (ClikaInterpreter *interpreter, const ClikaGraph *body, GError **error)
{
  Call *call = (Call *) interpreter;
  ClikaRunner *runner = get_runner (call->state, body);

  if (!clika_interpreter_count_trip (interpreter, error))
    return FALSE;
  for (guint i = 0; i < body->inputs->len; i++)
    runner->registers[i] =
        i < body->n_declared
            ? g_steal_pointer (&interpreter->arguments[i])
            : clika_tensor_ref (interpreter->inputs[body->first_capture + i - body->n_declared]);
  return clika_runner_run (runner, call->run, interpreter->results, error);
}

gboolean
clika_stage_state_interpret (ClikaStageState *state, ClikaProgramRun *run, GError **error)
{
  const ClikaNode *node = state->stage->node;
  Call call = {{.node = node,
                .cancelled = run->cancelled,
                .n_trips = &run->n_trips,
                .n_inputs = clika_node_count_declared_inputs (node),
                .inputs = state->inputs,
                .outputs = state->outputs,
                .output_recyclers = state->recyclers,
                .input_recyclers = state->recyclers + node->n_outputs,
                .arguments = state->passed,
                .results = state->passed + state->n_passed,
                .run_body = run_body},
               state,
               run};

  for (guint i = 0; i < node->n_outputs + node->n_inputs; i++)
    state->recyclers[i].allocator = run->context->allocator;

  gboolean done = node->op->interpret (&call.interpreter, error);

  clika_tensors_clear (state->passed, 2 * state->n_passed);
  return done || clika_node_blame (node, error);
}
