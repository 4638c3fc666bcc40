/* Once the float passes have given an int8 layer its epilogue, it takes in the rounding, the table
 * and the blend that follow. */
#include "engine/passes/quantised/quantised.h"

/* The int8 layer that gives @value to one user, or NULL. */
static ClikaNode *
match_layer (const ClikaValue *value)
{
  return clika_value_sole_user (value) && clika_node_is_int8_layer (value->producer)
             ? value->producer
             : NULL;
}

static void
fuse_quantiser (ClikaGraph *graph, ClikaNode *node, ClikaQuantisation to)
{
  ClikaNode *layer = match_layer (node->inputs[0]);

  if (!layer || layer->outputs[0]->type != CLIKA_TYPE_FLOAT32 ||
      node->outputs[0]->type != CLIKA_TYPE_UINT8)
    return;
  ((ClikaInt8LayerParams *) layer->params)->output = to;
  layer->outputs[0]->type = CLIKA_TYPE_UINT8;
  clika_graph_bypass (graph, node, layer->outputs[0]);
}

static void
fuse_table (ClikaGraph *graph, ClikaNode *node)
{
  ClikaValue *bytes = node->inputs[0];
  const ClikaNode *layer = match_layer (bytes), *blend = clika_match_private (bytes, "clika.Blend");
  ClikaInt8LayerParams *params = layer ? layer->params : NULL;

  if (!layer && !blend)
    return;
  clika_table_append (blend ? &((ClikaBlend *) blend->params)->table
                      : clika_node_input (layer, CLIKA_INT8_OTHER) ? &params->blend.table
                                                                   : &params->table,
                      node->params);
  bytes->type = node->outputs[0]->type;
  clika_graph_bypass (graph, node, bytes);
}

static gboolean
fuse_blend (ClikaGraph *graph, ClikaNode *node, guint side)
{
  const ClikaBlend *blend = node->params;
  ClikaValue *own = node->inputs[side], *other = node->inputs[1 - side];
  ClikaNode *layer = match_layer (own);

  if (!layer || own->type != other->type || blend->product != 0 ||
      clika_node_input (layer, CLIKA_INT8_OTHER) || !clika_shape_equal (&own->shape, &other->shape))
    return FALSE;

  /* A depthwise kernel has no registers to spare for it. */
  ClikaInt8LayerParams *params = layer->params;
  if (params->conv.groups > 1)
    return FALSE;
  params->blend = *blend;
  params->other_is_first = side == 1;
  clika_node_set_input (layer, CLIKA_INT8_OTHER, other);
  /* The other may be computed later than the layer was. */
  clika_graph_move_node (graph, layer, node);
  clika_graph_bypass (graph, node, own);
  return TRUE;
}

static void
read_residual_as_bytes (ClikaNode *layer)
{
  const ClikaValue *residual = clika_node_input (layer, CLIKA_CONV_RESIDUAL);
  ClikaQuantisation from;
  ClikaValue *bytes = residual ? clika_match_dequantised (residual, &from) : NULL;

  if (bytes) {
    ((ClikaInt8LayerParams *) layer->params)->residual = from;
    clika_node_set_input (layer, CLIKA_CONV_RESIDUAL, bytes);
  }
}

gboolean
clika_rewrite_fuse_rounding (ClikaGraph *graph, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaQuantisation to;

  if (clika_node_is_int8_layer (node))
    read_residual_as_bytes (node);
  else if (clika_match_quantisation (node, "QuantizeLinear", &to))
    fuse_quantiser (graph, node, to);
  else if (clika_node_is (node, "clika.Lookup"))
    fuse_table (graph, node);
  else if (clika_node_is (node, "clika.Blend") && !fuse_blend (graph, node, 0))
    fuse_blend (graph, node, 1);
  return TRUE;
}
