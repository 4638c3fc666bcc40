/* For a device without int8 kernels, what is left of the quantised operators becomes arithmetic on
 * floats between casts, which then joins its neighbours' formulas. */
#include "engine/operators/builder.h"
#include "engine/passes/quantised/quantised.h"

/* The scale or the zero point, as floats that broadcast to the node's input. */
static ClikaValue *
build_parameter (ClikaBuilder *builder, const ClikaNode *node, guint index)
{
  ClikaValue *given = clika_node_input (node, index);
  guint axis = ((const ClikaQuantiseParams *) node->params)->axis;

  if (!given)
    return clika_build_scalar (builder, CLIKA_TYPE_FLOAT32, 0);

  ClikaValue *floats = clika_build_cast (builder, given, CLIKA_TYPE_FLOAT32);
  if (clika_value_is_per_tensor (given))
    return clika_build_reshape (builder, floats, &(ClikaShape){0});
  return given->shape.rank == 1
             ? clika_build_column (builder, floats, node->inputs[0]->shape.rank - axis)
             : floats;
}

static gboolean
converts (const ClikaNode *node, const ClikaValue *bytes, const ClikaValue *floats)
{
  return clika_value_is_bytes (bytes) && floats->type == CLIKA_TYPE_FLOAT32 &&
         ((const ClikaQuantiseParams *) node->params)->block_size == 1;
}

static ClikaValue *
spell_quantise (ClikaBuilder *builder, const ClikaNode *node)
{
  ClikaType type = node->outputs[0]->type;
  ClikaRange range = clika_quantised_range (type);
  ClikaValue *value = clika_build (builder, "Div", node->inputs[0],
                                   build_parameter (builder, node, CLIKA_QUANTISED_SCALE));

  value = clika_build (builder, "Round", value);
  value =
      clika_build (builder, "Add", value, build_parameter (builder, node, CLIKA_QUANTISED_ZERO));
  value = clika_build (builder, "Clip", value,
                       clika_build_scalar (builder, CLIKA_TYPE_FLOAT32, range.least),
                       clika_build_scalar (builder, CLIKA_TYPE_FLOAT32, range.greatest));
  return clika_build_cast (builder, value, type);
}

static ClikaValue *
spell_dequantise (ClikaBuilder *builder, const ClikaNode *node)
{
  ClikaValue *value = clika_build_cast (builder, node->inputs[0], CLIKA_TYPE_FLOAT32);

  value =
      clika_build (builder, "Sub", value, build_parameter (builder, node, CLIKA_QUANTISED_ZERO));
  return clika_build (builder, "Mul", value,
                      build_parameter (builder, node, CLIKA_QUANTISED_SCALE));
}

static gboolean
only_picks_pixels (const ClikaNode *node)
{
  return (clika_node_is (node, "MaxPool") && clika_node_pools_image (node)) ||
         (clika_node_is_resize (node) && clika_node_resizes_to_nearest (node));
}

static ClikaValue *
pick_floats (ClikaBuilder *builder, const ClikaNode *node)
{
  ClikaValue *floats = clika_build_cast (builder, node->inputs[0], CLIKA_TYPE_FLOAT32);
  ClikaValue *picked = clika_build_node (builder, node->op_name, node->inputs, node->n_inputs, 1);

  picked->producer->opset = node->opset;
  clika_node_set_input (picked->producer, 0, floats);
  return clika_build_cast (builder, clika_build_with_own_attributes (builder, picked),
                           node->inputs[0]->type);
}

gboolean
clika_rewrite_spell_rounding (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *result = NULL;

  if (clika_node_is (node, "QuantizeLinear") && converts (node, node->outputs[0], node->inputs[0]))
    result = spell_quantise (&builder, node);
  else if (clika_node_is (node, "DequantizeLinear") &&
           converts (node, node->inputs[0], node->outputs[0]))
    result = spell_dequantise (&builder, node);
  else if (only_picks_pixels (node) && clika_value_is_bytes (node->inputs[0]))
    result = pick_floats (&builder, node);
  return clika_builder_replace (&builder, result, error);
}
