/* A batch normalisation that no convolution has absorbed, as in pre-activation networks, becomes a
 * 1x1 depthwise one. That takes the activation too, in one pass over the map instead of three. */
#include "engine/operators/convolution.h"
#include "engine/passes/channels.h"

/* With fewer, a vector is better spent along the rows. */
#define MIN_CHANNELS 16

gboolean
clika_rewrite_channel_affine (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "Add"))
    return TRUE;

  ClikaAffine affine = clika_match_affine (node->outputs[0]);
  ClikaValue *map = affine.map;
  gint64 channels = map ? clika_tensor_get_count (affine.gain->constant) : 0;
  if (channels < MIN_CHANNELS || map->shape.rank != 4 ||
      clika_tensor_get_count (affine.offset->constant) != channels)
    return TRUE;

  ClikaValue *weights =
      clika_graph_add_reshaped (graph, affine.gain, 4, (gint64[]){channels, 1, 1, 1}, error);
  ClikaValue *bias =
      weights ? clika_graph_add_reshaped (graph, affine.offset, 1, &channels, error) : NULL;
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
