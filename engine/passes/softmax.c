/* Recognises softmax and its logarithm as JAX, Keras and ONNX's own function bodies spell them:
 * exp (d) / sum (exp (d)) and d - log (sum (exp (d))), where d is x - max (x). */
#include "engine/operators/builder.h"
#include "engine/operators/reduce.h"
#include "engine/passes/rewrite.h"

/* The producer of @value if it is that reduction, along one axis, which it keeps; or NULL. */
static const ClikaNode *
match_reduction (const ClikaValue *value, const char *op_name, int *axis)
{
  if (!clika_node_is (value->producer, op_name))
    return NULL;

  const ClikaReduceParams *params = value->producer->params;
  *axis = g_bit_nth_lsf (params->axes, -1);
  return params->keep_dims && *axis == g_bit_nth_msf (params->axes, -1) && *axis >= 0
             ? value->producer
             : NULL;
}

/* What @value is, less its maximum along @axis; or NULL. */
static ClikaValue *
match_shifted (const ClikaValue *value, int axis)
{
  const ClikaNode *shift = value->producer;
  int other = -1;
  const ClikaNode *peak =
      clika_node_is (shift, "Sub") ? match_reduction (shift->inputs[1], "ReduceMax", &other) : NULL;

  return peak && other == axis && peak->inputs[0] == shift->inputs[0] ? shift->inputs[0] : NULL;
}

gboolean
clika_rewrite_softmax (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  const ClikaNode *logarithm =
      clika_node_is (node, "Sub") ? clika_match_private (node->inputs[1], "Log") : NULL;
  int axis = -1;

  if (!logarithm && !clika_node_is (node, "Div"))
    return TRUE;

  const ClikaNode *sum =
      match_reduction (logarithm ? logarithm->inputs[0] : node->inputs[1], "ReduceSum", &axis);
  const ClikaNode *power = sum ? sum->inputs[0]->producer : NULL;
  if (!clika_node_is (power, "Exp") ||
      node->inputs[0] != (logarithm ? power->inputs[0] : power->outputs[0]))
    return TRUE;

  ClikaValue *input = match_shifted (power->inputs[0], axis);
  if (!input)
    return TRUE;

  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *result = clika_build (&builder, logarithm ? "LogSoftmax" : "Softmax", input);
  return clika_builder_replace (&builder, clika_build_with_int (&builder, result, "axis", axis),
                                error);
}
