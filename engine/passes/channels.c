#include "engine/passes/channels.h"

#include "engine/core/tensor.h"
#include "engine/operators/convolution.h"

float
clika_value_of_channel (const ClikaValue *constant, gint64 channel)
{
  const float *elements = clika_tensor_get_data (constant->constant);

  return elements[clika_tensor_get_count (constant->constant) == 1 ? 0 : channel];
}

ClikaValue *
clika_match_channel_constant (const ClikaNode *node, ClikaValue **map)
{
  guint side = node->inputs[0]->constant != NULL;
  ClikaValue *operand = node->inputs[1 - side];

  *map = node->inputs[side];
  return operand->constant && clika_node_takes_floats (node) && (*map)->shape.rank > 2 &&
                 clika_value_varies_along (operand, (*map)->shape.rank, 1) &&
                 clika_keeps_shape (node, *map)
             ? operand
             : NULL;
}

ClikaAffine
clika_match_affine (const ClikaValue *value)
{
  ClikaAffine affine = {0};
  ClikaValue *product;

  if (clika_node_is (value->producer, "Add") &&
      (affine.offset = clika_match_channel_constant (value->producer, &product)) &&
      clika_match_private (product, "Mul"))
    affine.gain = clika_match_channel_constant (product->producer, &affine.map);
  return affine.gain ? affine : (ClikaAffine){0};
}

gboolean
clika_layer_has_constant_floats (const ClikaNode *layer)
{
  const ClikaValue *bias = clika_node_input (layer, CLIKA_CONV_BIAS);

  return clika_node_takes_floats (layer) && layer->inputs[CLIKA_CONV_WEIGHTS]->constant &&
         (!bias || bias->constant);
}

float *
clika_node_get_writable_input (ClikaGraph *graph, ClikaNode *node, guint index, GError **error)
{
  const ClikaValue *old = node->inputs[index];
  const ClikaTensor *tensor = old->constant;
  const float *elements = clika_tensor_get_data (tensor);
  float *copy;

  if (clika_value_sole_user (old) && clika_tensor_is_exclusive (tensor))
    return clika_tensor_get_data (tensor);

  ClikaValue *value = clika_graph_add_floats (graph, old->name, old->shape.rank,
                                              clika_tensor_get_shape (tensor), &copy, error);
  if (!value)
    return NULL;
  for (gint64 i = 0; i < clika_tensor_get_count (tensor); i++)
    copy[i] = elements[i];
  clika_node_set_input (node, index, value);
  return copy;
}

float *
clika_layer_get_writable_bias (ClikaGraph *graph, ClikaNode *layer, gint64 channels, GError **error)
{
  float *zeros;

  if (clika_node_input (layer, CLIKA_CONV_BIAS))
    return clika_node_get_writable_input (graph, layer, CLIKA_CONV_BIAS, error);

  ClikaValue *bias = clika_graph_add_floats (graph, layer->name, 1, &channels, &zeros, error);
  if (!bias)
    return NULL;
  for (gint64 c = 0; c < channels; c++)
    zeros[c] = 0;
  clika_node_set_input (layer, CLIKA_CONV_BIAS, bias);
  return zeros;
}
