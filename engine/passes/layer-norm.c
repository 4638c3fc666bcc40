/* Recognises a normalisation of the last axes as exporters spell it before opset 17:
 * (x - mean (x)) / sqrt (mean ((x - mean (x))^2) + epsilon) * scale + bias. */
#include "engine/operators/normalization.h"
#include "engine/operators/reduce.h"
#include "engine/passes/rewrite.h"

/* What @value is the mean of, along @axis and those after it, or NULL. */
static ClikaValue *
match_mean (const ClikaValue *value, guint axis)
{
  const ClikaNode *node = value->producer;
  if (!clika_node_is (node, "ReduceMean") || !clika_node_reduces_range (node))
    return NULL;

  const ClikaReduceParams *params = node->params;
  return params->keep_dims && params->axes == (1U << value->shape.rank) - (1U << axis)
             ? node->inputs[0]
             : NULL;
}

static gboolean
is_square_of (const ClikaValue *value, const ClikaValue *root)
{
  const ClikaNode *node = value->producer;
  float exponent;

  if (clika_node_is (node, "Mul"))
    return node->inputs[0] == root && node->inputs[1] == root;
  return clika_node_is (node, "Pow") && node->inputs[0] == root &&
         clika_match_scalar (node->inputs[1], &exponent) && exponent == 2 &&
         clika_keeps_shape (node, root);
}

/* What @value is the normalised form of, or NULL. */
static ClikaValue *
match_normalized (const ClikaValue *value, guint axis, float *epsilon)
{
  const ClikaNode *division = clika_match_private (value, "Div");
  if (!division)
    return NULL;

  const ClikaValue *centered = division->inputs[0];
  const ClikaNode *difference = centered->producer, *root = division->inputs[1]->producer;
  if (!clika_node_is (difference, "Sub") || !clika_node_is (root, "Sqrt") ||
      match_mean (difference->inputs[1], axis) != difference->inputs[0] ||
      !clika_keeps_shape (division, centered))
    return NULL;

  const ClikaNode *sum = root->inputs[0]->producer;
  if (!clika_node_is (sum, "Add") || !clika_match_scalar (sum->inputs[1], epsilon))
    return NULL;

  const ClikaValue *squares = match_mean (sum->inputs[0], axis);
  return squares && is_square_of (squares, centered) ? difference->inputs[0] : NULL;
}

gboolean
clika_rewrite_layer_norm (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  if (!clika_node_is (node, "Mul") && !clika_node_is (node, "Add"))
    return TRUE;

  ClikaValue *rows, *constant = clika_match_trailing_constant (node, &rows);
  if (!constant)
    return TRUE;

  guint axis = rows->shape.rank - constant->shape.rank;
  if (clika_node_is (node, "Mul")) {
    ClikaLayerNormParams params = {.axis = axis};
    ClikaValue *x = match_normalized (rows, axis, &params.epsilon);
    if (x) {
      ClikaNode *norm =
          clika_graph_insert (graph, node, node->name, "LayerNormalization", x, constant, x);
      *(ClikaLayerNormParams *) norm->params = params;
      clika_graph_bypass (graph, node, norm->outputs[0]);
    }
    return TRUE;
  }

  ClikaNode *norm = clika_match_private (rows, "LayerNormalization");
  if (norm && clika_node_is_plain_layer_norm (norm) && !clika_node_input (norm, CLIKA_NORM_BIAS) &&
      ((const ClikaLayerNormParams *) norm->params)->axis == axis) {
    clika_node_set_input (norm, CLIKA_NORM_BIAS, constant);
    clika_graph_bypass (graph, node, rows);
  }
  return TRUE;
}
