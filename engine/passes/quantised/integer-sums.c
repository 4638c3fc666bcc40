/* ConvInteger and MatMulInteger expand into float64 layers, whose sums are exact. Dynamic
 * quantisation casts those to float32 and multiplies by the operands' scales: together, that is a
 * float32 layer whose operands are dequantised with them. */
#include "engine/passes/quantised/quantised.h"

/* The layer that gives @value to one user, if both its operands are dequantised with a scale of 1
 * for it alone. */
static ClikaNode *
match_unscaled_layer (const ClikaValue *value)
{
  ClikaNode *layer = clika_match_private (value, "Conv");

  if (!layer)
    layer = clika_match_private (value, "MatMul");
  if (!layer || clika_node_input (layer, CLIKA_CONV_BIAS))
    return NULL;
  for (guint i = 0; i < 2; i++) {
    const ClikaNode *operand = clika_match_private (layer->inputs[i], "DequantizeLinear");
    if (!operand || !clika_value_is_one (operand->inputs[CLIKA_QUANTISED_SCALE]))
      return NULL;
  }
  return layer;
}

static gboolean
narrow (ClikaGraph *graph, ClikaNode *cast, GError **error)
{
  const ClikaNode *first_cast = clika_match_private (cast->inputs[0], "Cast");
  ClikaNode *layer = first_cast ? match_unscaled_layer (first_cast->inputs[0]) : NULL;

  if (!layer || cast->inputs[0]->type != CLIKA_TYPE_INT32 ||
      cast->outputs[0]->type != CLIKA_TYPE_FLOAT32)
    return TRUE;

  ClikaValue *one = clika_graph_add_scalar (graph, layer->name, CLIKA_TYPE_FLOAT32, 1, error);
  if (!one)
    return FALSE;
  for (guint i = 0; i < 2; i++) {
    clika_node_set_input (layer->inputs[i]->producer, CLIKA_QUANTISED_SCALE, one);
    layer->inputs[i]->type = CLIKA_TYPE_FLOAT32;
  }
  layer->outputs[0]->type = CLIKA_TYPE_FLOAT32;
  ClikaNode *unused = cast->inputs[0]->producer;
  clika_graph_bypass (graph, cast, layer->outputs[0]);
  clika_graph_remove_node (graph, unused);
  return TRUE;
}

/* Whether operand @index of @layer can be dequantised with @scale, which multiplies the result. */
static gboolean
can_take_scale (const ClikaNode *layer, guint index, const ClikaValue *scale)
{
  const ClikaShape *weights = &layer->inputs[CLIKA_CONV_WEIGHTS]->shape;

  return !scale || clika_value_is_per_tensor (scale) ||
         (index == CLIKA_CONV_WEIGHTS && clika_node_is (layer, "MatMul") &&
          scale->shape.rank == 1 && weights->rank >= 2 &&
          clika_dim_equal (scale->shape.dims[0], weights->dims[weights->rank - 1]));
}

/* The scales may be computed later than the layer was, so it moves to @next. */
static void
give_scales (ClikaGraph *graph, ClikaNode *layer, ClikaValue *const scales[2], ClikaNode *next)
{
  for (guint i = 0; i < 2; i++) {
    ClikaNode *operand = layer->inputs[i]->producer;

    if (scales[i])
      clika_node_set_input (operand, CLIKA_QUANTISED_SCALE, scales[i]);
    if (!clika_value_is_per_tensor (scales[i]))
      ((ClikaQuantiseParams *) operand->params)->axis = layer->inputs[i]->shape.rank - 1;
    clika_graph_move_node (graph, operand, next);
  }
  clika_graph_move_node (graph, layer, next);
}

static gboolean
absorb_scale (ClikaGraph *graph, ClikaNode *mul, guint side)
{
  ClikaValue *sums = mul->inputs[side], *scale = mul->inputs[1 - side];
  ClikaNode *layer = match_unscaled_layer (sums);
  ClikaValue *scales[2] = {scale->constant ? NULL : scale, scale->constant ? scale : NULL};

  if (!layer || sums->type != CLIKA_TYPE_FLOAT32 || !clika_keeps_shape (mul, sums))
    return FALSE;
  if (clika_node_is (scale->producer, "Mul")) {
    guint first_is_constant = scale->producer->inputs[0]->constant != NULL;

    scales[0] = scale->producer->inputs[first_is_constant];
    scales[1] = scale->producer->inputs[1 - first_is_constant];
  }
  if (!can_take_scale (layer, 0, scales[0]) || !can_take_scale (layer, 1, scales[1]))
    return FALSE;
  give_scales (graph, layer, scales, mul);
  clika_graph_bypass (graph, mul, sums);
  return TRUE;
}

gboolean
clika_rewrite_integer_sums (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (clika_node_is (node, "Cast"))
    return narrow (graph, node, error);
  if (clika_node_is (node, "Mul") && !absorb_scale (graph, node, 0))
    absorb_scale (graph, node, 1);
  return TRUE;
}
