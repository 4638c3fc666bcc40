#include "engine/api/dispatch.h"

#include "engine/core/element.h"
#include "engine/core/pool.h"
#include "engine/graph/attribute.h"
#include "engine/program/runner.h"

ClikaContext *
clika_context_get_default (void)
{
  static ClikaContext *context;

  if (g_once_init_enter (&context)) {
    ClikaContextOptions options = {"cpu", .precision = CLIKA_PRECISION_EXACT};
    ClikaContext *made = clika_context_new (&options, NULL);

    /* Only a CLIKA_ISA that this CPU lacks can have failed. */
    options.instruction_set = "";
    g_once_init_leave (&context, made ? made : clika_context_new (&options, NULL));
  }
  return context;
}

gboolean
clika_scalar_init (ClikaScalar *scalar, ClikaType type, double number, GError **error)
{
  clika_tensor_init (&scalar->tensor, type, 0, NULL);
  scalar->tensor.data = &scalar->element;
  clika_element_set_float (type, &scalar->element, 0, number);
  return clika_type_check_number (type, number, error);
}

typedef struct {
  ClikaPoolJob job; /* first, so that the job is the call */
  ClikaTeamFunc func;
  gpointer data;
  GError **error;
  gboolean succeeded;
} TeamCall;

static void
run_job (ClikaPoolJob *job, ClikaTeam *team)
{
  TeamCall *call = (TeamCall *) job;

  call->succeeded = call->func (call->data, team, call->error);
}

gboolean
clika_run_with_team (const ClikaContext *context, gboolean wants_team, ClikaTeamFunc func,
                     gpointer data, GError **error)
{
  if (!wants_team || context->threads == 1)
    return func (data, &clika_lone_team, error);

  ClikaQuota quota = {.limit = context->threads};
  TeamCall call = {{&quota, TRUE, .run = run_job}, func, data, error, FALSE};
  if (clika_pool_start (error))
    clika_pool_run (&call.job);
  return call.succeeded;
}

typedef struct {
  ClikaRunner *runner;
  ClikaProgramRun run;
  ClikaTensor **inputs, **outputs;
} ProgramCall;

static ClikaRunner *
load_registers (const ProgramCall *call)
{
  for (guint i = 0; i < call->runner->program->n_inputs; i++)
    call->runner->registers[i] = clika_tensor_ref (call->inputs[i]);
  return call->runner;
}

static gboolean
run_program (gpointer data, ClikaTeam *team, GError **error)
{
  ProgramCall *call = data;

  call->run.team = team;
  if (clika_runner_run (load_registers (call), &call->run, call->outputs, error))
    return TRUE;
  if (!call->run.overflowed)
    return FALSE;

  g_autoptr (ClikaContext) exact = call->run.context = clika_context_widen (call->run.context);
  return clika_runner_run (load_registers (call), &call->run, call->outputs, error);
}

gboolean
clika_program_call (const ClikaProgram *program, ClikaContext *context, ClikaTensor *const *inputs,
                    ClikaTensor **outputs, GError **error)
{
  static const gint never_cancelled;
  g_autofree ClikaTensor **dense = g_new0 (ClikaTensor *, program->n_inputs);
  ProgramCall call = {
      clika_runner_new (program), {context, .cancelled = &never_cancelled}, dense, outputs};
  const ClikaDevice *home = NULL;
  gboolean done = TRUE;

  for (guint i = 0; done && i < program->n_inputs; i++) {
    const ClikaDevice *device = clika_tensor_get_device (inputs[i]);

    done = (dense[i] = clika_tensor_to_dense (inputs[i], error)) != NULL;
    home = done && device->klass->accelerator ? device : home;
  }
  done = done && clika_runner_prepare (load_registers (&call), context, outputs, error) &&
         clika_run_with_team (context, clika_runner_wants_team (call.runner), run_program, &call,
                              error);
  for (guint i = 0; done && home && i < program->outputs->len; i++) {
    g_autoptr (ClikaTensor) local = outputs[i];

    done = (outputs[i] = clika_tensor_to_device (local, home, error)) != NULL;
  }
  if (!done)
    clika_tensors_clear (outputs, program->outputs->len);
  clika_tensors_clear (dense, program->n_inputs);
  clika_runner_free (call.runner);
  return done;
}

static gboolean
add_attribute (ClikaNode *node, const ClikaArgument *given, GError **error)
{
  ClikaAttribute attribute = {.kind = CLIKA_ATTRIBUTE_TENSOR};

  if (given->tensor) {
    attribute.tensor = clika_tensor_copy (given->tensor, error);
  } else if (given->string) {
    attribute =
        (ClikaAttribute){.kind = CLIKA_ATTRIBUTE_STRING, .string = g_strdup (given->string)};
  } else {
    gboolean is_list = given->integers || given->reals;
    gboolean is_real = is_list ? !given->integers : given->is_real;
    gconstpointer integers = is_list ? given->integers : &given->integer;
    gconstpointer reals = is_list ? given->reals : &given->real;

    clika_attribute_set_numbers (&attribute,
                                 is_list ? (is_real ? CLIKA_ATTRIBUTE_FLOATS : CLIKA_ATTRIBUTE_INTS)
                                         : (is_real ? CLIKA_ATTRIBUTE_FLOAT : CLIKA_ATTRIBUTE_INT),
                                 is_real ? reals : integers, given->count, error);
  }
  if (!attribute.tensor && !attribute.string)
    return FALSE;
  attribute.name = g_strdup (given->name);
  clika_node_add_attribute (node, attribute);
  return TRUE;
}

ClikaGraph *
clika_operation_to_graph (const ClikaOperation *operation, GError **error)
{
  const ClikaBoxedCall *call = &operation->call;
  g_autoptr (ClikaGraph) graph = clika_graph_new ();
  ClikaNode *node = clika_graph_add_node (graph, NULL, "call", operation->op->name, call->opset,
                                          call->n_inputs, operation->n_outputs);
  char name[32];

  node->op = operation->op;
  for (guint i = 0; i < call->n_attributes; i++)
    if (!add_attribute (node, &call->attributes[i], error))
      return NULL;
  for (guint i = 0; i < call->n_inputs; i++) {
    if (!call->inputs[i])
      continue;
    g_snprintf (name, sizeof name, "input %u", i);
    clika_node_set_input (node, i, clika_graph_add_value (graph, name));
    node->inputs[i]->type = call->inputs[i]->type;
    g_ptr_array_add (graph->inputs, node->inputs[i]);
  }
  for (guint i = 0; i < operation->n_outputs; i++) {
    clika_node_set_output (node, i, clika_graph_add_value (graph, "result"));
    clika_graph_add_output (graph, node->outputs[i]);
  }
  return g_steal_pointer (&graph);
}

static gboolean
dispatch_as_program (ClikaContext *context, const ClikaOperation *operation, ClikaTensor **outputs,
                     GError **error)
{
  ClikaGraph *graph = clika_operation_to_graph (operation, error);
  ClikaTensor *present[CLIKA_MAX_OPERANDS] = {0};
  ClikaPort ports[CLIKA_MAX_OPERANDS];

  if (!graph)
    return FALSE;
  for (guint i = 0, slot = 0; i < operation->call.n_inputs; i++) {
    ClikaTensor *input = operation->call.inputs[i];

    if (!input)
      continue;
    ports[slot] = (ClikaPort){"input", input->type, .rank = -1,
                              .is_sequence = input->type == CLIKA_TYPE_SEQUENCE};
    present[slot++] = input;
  }

  g_autoptr (ClikaProgram) program = clika_program_new (graph, ports, error);
  return program && clika_program_call (program, context, present, outputs, error);
}

gboolean
clika_context_check_operand (const ClikaContext *context, const ClikaTensor *tensor, GError **error)
{
  if (G_LIKELY (tensor && !tensor->promise && tensor->data && !tensor->device &&
                tensor->type != CLIKA_TYPE_SEQUENCE))
    return TRUE;
  return clika_tensor_check (tensor, error) &&
         (!tensor->device || tensor->device == context->device ||
          CLIKA_FAIL (error, DEVICE_MISMATCH, "an operand is on %s, and the context on %s",
                      tensor->device->name, context->device->name));
}

gboolean
clika_dispatch (ClikaContext *context, const ClikaOperation *operation, ClikaTensor **outputs,
                GError **error)
{
  GError *cause = NULL;

  if (clika_dispatch_directly (context, operation, outputs, &cause) ||
      (!cause && dispatch_as_program (context, operation, outputs, &cause)))
    return TRUE;

  /* What a shape rule holds against a model is here the caller's doing. */
  if (cause && g_error_matches (cause, CLIKA_ERROR, CLIKA_STATUS_INVALID_MODEL))
    cause->code = CLIKA_STATUS_INVALID_ARGUMENT;
  g_propagate_error (error, cause);
  return FALSE;
}
