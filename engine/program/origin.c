#include "engine/program/origin.h"

#include "engine/graph/attribute.h"
#include "engine/operators/match.h"
#include "engine/operators/operator.h"

/* A flag, a sample rate or a list of sizes, and not a mask or a sentence. */
#define MAX_SMALL_INPUT 8

static gboolean
holds_sizes (gint64 type)
{
  return type == CLIKA_TYPE_INT64 || type == CLIKA_TYPE_INT32 || type == CLIKA_TYPE_BOOL;
}

ClikaOrigin
clika_port_get_origin (const ClikaPort *port)
{
  gboolean is_small = holds_sizes (port->type) && port->rank >= 0;

  if (port->is_sequence || port->is_optional)
    return CLIKA_FROM_INTERPRETER;
  for (gint64 axis = 0, count = 1; is_small && axis < port->rank; count *= port->shape[axis++])
    if (port->shape[axis] < 1 || port->shape[axis] > MAX_SMALL_INPUT / count)
      return CLIKA_FROM_DATA;
  return is_small ? CLIKA_FROM_CHANGING_SIZES : CLIKA_FROM_DATA;
}

/* A wrong guess here costs time and never correctness: a plan for each value, or a needless cut. */
static ClikaOrigin
trace_changing_sizes (const ClikaNode *node)
{
  /* A guard makes their answer a constant. */
  static const char *const questions[] = {
      "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Not", NULL};
  static const char *const arithmetic[] = {
      "Add", "Concat",     "Div",   "Gather", "Max", "Min",       "Mod",   "Mul",
      "Neg", "ReduceProd", "Slice", "Split",  "Sub", "Transpose", "Where", NULL};
  gint64 cast =
      clika_node_is (node, "Cast") ? clika_attribute_int ((ClikaNode *) node, "to", 0) : 0;

  if (g_strv_contains (questions, node->op->name) || cast == CLIKA_TYPE_BOOL)
    return CLIKA_FROM_STEADY_SIZES;
  return g_strv_contains (arithmetic, node->op->name) ||
                 (node->op->tags & CLIKA_OPERATOR_RESHAPES) || holds_sizes (cast)
             ? CLIKA_FROM_CHANGING_SIZES
             : CLIKA_FROM_DATA;
}

static ClikaOrigin
trace_plain (const ClikaNode *node, const ClikaOrigin *inputs, ClikaOrigin shapes)
{
  ClikaOrigin origin = CLIKA_FROM_CONSTANTS;

  if (node->op->tags & (CLIKA_OPERATOR_DATA_SIZED | CLIKA_OPERATOR_RANDOM))
    return CLIKA_FROM_DATA;
  for (guint i = 0; i < node->n_inputs; i++) {
    ClikaOrigin input = inputs[i];

    if (clika_node_ignores_elements (node, i))
      input = input >= CLIKA_FROM_DATA ? shapes : MIN (input, CLIKA_FROM_STEADY_SIZES);
    origin = MAX (origin, input);
  }
  if (origin == CLIKA_FROM_CHANGING_SIZES && !clika_node_ignores_elements (node, 0))
    return trace_changing_sizes (node);
  return clika_node_is (node, "Identity") ? origin : MIN (origin, CLIKA_FROM_DATA);
}

/* Whether the node fits into the plan that its inputs are made in. @origins is by ClikaValue.index.
 */
static gboolean
trace_inner_node (const ClikaNode *node, ClikaOrigin shapes, ClikaOrigin *origins)
{
  g_autofree ClikaOrigin *inputs = g_new0 (ClikaOrigin, node->n_inputs + node->n_outputs + 1);
  ClikaOrigin *outputs = inputs + node->n_inputs;

  for (guint i = 0; i < node->n_inputs; i++) {
    inputs[i] = node->inputs[i] ? origins[node->inputs[i]->index] : CLIKA_FROM_CONSTANTS;
    if (inputs[i] >= CLIKA_FROM_DATA && !clika_node_reads (node, i))
      return FALSE;
  }
  if ((node->op->tags & CLIKA_OPERATOR_DATA_SIZED) ||
      !clika_node_trace (node, inputs, shapes, outputs))
    return FALSE;
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i])
      origins[node->outputs[i]->index] = outputs[i];
  return TRUE;
}

/* Whether @body of @node can be inlined. If so, it raises @outputs to the origins of its own. */
static gboolean
trace_body (const ClikaNode *node, const ClikaGraph *body, const ClikaOrigin *inputs,
            ClikaOrigin shapes, ClikaOrigin *outputs)
{
  g_autofree ClikaOrigin *origins = g_new0 (ClikaOrigin, body->values->len);

  if (body->n_declared > 0 || body->outputs->len != node->n_outputs)
    return FALSE;
  for (guint i = 0; i < body->inputs->len; i++)
    origins[((const ClikaValue *) body->inputs->pdata[i])->index] = inputs[body->first_capture + i];
  for (const GList *link = body->nodes.head; link; link = link->next)
    if (!trace_inner_node (link->data, shapes, origins))
      return FALSE;
  for (guint i = 0; i < node->n_outputs; i++) {
    outputs[i] = MAX (outputs[i], origins[((const ClikaValue *) body->outputs->pdata[i])->index]);
    if (outputs[i] == CLIKA_FROM_INTERPRETER)
      return FALSE;
  }
  return TRUE;
}

gboolean
clika_node_trace (const ClikaNode *node, const ClikaOrigin *inputs, ClikaOrigin shapes,
                  ClikaOrigin *outputs)
{
  gboolean is_branch = node->op->interpret != NULL;
  ClikaOrigin origin = is_branch ? CLIKA_FROM_STEADY_SIZES : trace_plain (node, inputs, shapes);

  if (is_branch && (!node->op->expand || node->n_inputs == 0 || inputs[0] >= CLIKA_FROM_DATA))
    return FALSE;
  for (guint i = 0; i < node->n_outputs; i++)
    outputs[i] = origin;
  for (guint i = 0; is_branch && i < node->attributes->len; i++)
    if (clika_node_body (node, i) &&
        !trace_body (node, clika_node_body (node, i), inputs, shapes, outputs))
      return FALSE;
  return TRUE;
}
