#include "engine/api/dispatch.h"

#include "engine/api/run.h"
#include "engine/core/element.h"
#include "engine/graph/attribute.h"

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
