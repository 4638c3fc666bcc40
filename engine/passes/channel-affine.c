/* A batch normalisation that no convolution has absorbed, as in pre-activation networks, becomes a
 * 1x1 depthwise one. That takes the activation too, in one pass over the map instead of three. */
#include "engine/operators/convolution.h"
#include "engine/passes/rewrite.h"

/* With fewer, a vector is better spent along the rows. */
#define MIN_CHANNELS 16

static gboolean
is_for_each_channel (const ClikaValue *value, const ClikaValue *map)
{
  return value->constant && clika_value_varies_along (value, map->shape.rank, 1) &&
         clika_tensor_get_count (value->constant) == map->shape.dims[1].hint;
}

gboolean
clika_rewrite_channel_affine (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  const ClikaNode *mul =
      clika_node_is (node, "Add") ? clika_match_private (node->inputs[0], "Mul") : NULL;
  if (!mul)
    return TRUE;

  ClikaValue *map = mul->inputs[0];
  if (map->type != CLIKA_TYPE_FLOAT32 || map->shape.rank != 4 ||
      map->shape.dims[1].hint < MIN_CHANNELS || !is_for_each_channel (mul->inputs[1], map) ||
      !is_for_each_channel (node->inputs[1], map))
    return TRUE;

  gint64 channels = clika_dim_fix (map->shape.dims[1]);
  ClikaValue *weights =
      clika_graph_add_reshaped (graph, mul->inputs[1], 4, (gint64[]){channels, 1, 1, 1}, error);
  ClikaValue *bias =
      weights ? clika_graph_add_reshaped (graph, node->inputs[1], 1, &channels, error) : NULL;
  if (!bias)
    return FALSE;

  ClikaNode *conv = clika_graph_insert (graph, node, node->name, "Conv", map, weights, map);
  ClikaDim zero = clika_dim (0);
  *(ClikaConvParams *) conv->params = (ClikaConvParams){
      .window = {2, {1, 1}, {1, 1}, {1, 1}, {zero, zero}, {zero, zero}}, .groups = channels};
  clika_node_set_input (conv, CLIKA_CONV_BIAS, bias);
  clika_graph_bypass (graph, node, conv->outputs[0]);
  return TRUE;
}
