/* Moves what has a value for each channel into a convolution: a PRelu's slopes or offsets after it,
 * and the gate of a squeeze-and-excitation block before it. */
#include "engine/operators/convolution.h"
#include "engine/passes/channels.h"

/* Fewer may lie in planes, where a pixel's channels cannot be scaled together. */
#define MIN_GATED_CHANNELS 8

/* The list takes the place of a residual. */
static gboolean
fuse_list (ClikaGraph *graph, ClikaNode *node, gboolean has_slopes, GError **error)
{
  ClikaValue *sums, *list = clika_match_channel_constant (node, &sums);
  ClikaNode *conv = sums->producer;

  if (!list || !clika_node_is_convolution (conv) || !clika_value_sole_user (sums) ||
      clika_node_input (conv, CLIKA_CONV_RESIDUAL) || sums != node->inputs[0])
    return TRUE;

  ClikaEpilogue *epilogue = &((ClikaConvParams *) conv->params)->epilogue;
  gint64 count = clika_tensor_get_count (list->constant);
  if ((has_slopes && epilogue->activation.kind != CLIKA_ACTIVATION_NONE) ||
      count != clika_dim_fix (sums->shape.dims[1]))
    return TRUE;

  list = clika_graph_add_reshaped (graph, list, 1, &count, error);
  if (!list)
    return FALSE;
  clika_layer_make_fused (conv);
  *epilogue = (ClikaEpilogue){epilogue->activation, .has_slopes = has_slopes};
  clika_node_set_input (conv, CLIKA_CONV_RESIDUAL, list);
  clika_graph_bypass (graph, node, sums);
  return TRUE;
}

static gboolean
is_gate (const ClikaValue *gate, const ClikaValue *map)
{
  if (gate->shape.rank != map->shape.rank)
    return FALSE;
  for (guint axis = 0; axis < map->shape.rank; axis++)
    if (!clika_dim_same (gate->shape.dims[axis], axis < 2 ? map->shape.dims[axis] : clika_dim (1)))
      return FALSE;
  return map->shape.dims[1].hint >= MIN_GATED_CHANNELS;
}

static void
fuse_gate (ClikaNode *conv)
{
  const ClikaNode *mul = clika_match_private (conv->inputs[CLIKA_CONV_INPUT], "Mul");

  for (guint side = 0; mul && side < 2; side++) {
    if (is_gate (mul->inputs[side], mul->inputs[1 - side]) &&
        clika_node_only_mixes_channels (conv)) {
      clika_layer_make_fused (conv);
      clika_node_set_input (conv, CLIKA_CONV_GATE, mul->inputs[side]);
      clika_node_set_input (conv, CLIKA_CONV_INPUT, mul->inputs[1 - side]);
      return;
    }
  }
}

gboolean
clika_rewrite_fuse_channels (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (clika_node_is (node, "PRelu") || clika_node_is (node, "Add"))
    return fuse_list (graph, node, clika_node_is (node, "PRelu"), error);
  if (clika_node_is_convolution (node) && !clika_node_is_transposed_convolution (node))
    fuse_gate (node);
  return TRUE;
}
