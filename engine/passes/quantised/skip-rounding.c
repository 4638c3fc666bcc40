/* Where there is no int8 kernel for it, a value that is quantised and dequantised again keeps its
 * range, in which a quantiser hides Relu and Clip, and is not rounded. */
#include "engine/passes/quantised/quantised.h"

static gboolean
undoes_dynamic (const ClikaNode *node, const ClikaNode *source)
{
  if (!clika_node_is (source, "DynamicQuantizeLinear") || source->n_outputs != 3)
    return FALSE;
  for (guint i = 0; i < 3; i++)
    if (clika_node_input (node, i) != source->outputs[i])
      return FALSE;
  return TRUE;
}

gboolean
clika_rewrite_skip_rounding (ClikaGraph *graph, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  const ClikaNode *source =
      clika_node_is (node, "DequantizeLinear") ? node->inputs[0]->producer : NULL;
  ClikaQuantisation to, from;

  if (!source || source->n_inputs == 0 || source->inputs[0]->type != CLIKA_TYPE_FLOAT32 ||
      node->outputs[0]->type != CLIKA_TYPE_FLOAT32)
    return TRUE;
  if (undoes_dynamic (node, source)) {
    clika_graph_bypass (graph, node, source->inputs[0]);
  } else if (clika_match_quantisation (source, "QuantizeLinear", &to) &&
             clika_match_quantisation (node, "DequantizeLinear", &from) && to.scale == from.scale &&
             to.zero == from.zero) {
    ClikaRange range = clika_quantised_range (node->inputs[0]->type);
    ClikaNode *clip = clika_graph_insert (graph, node, node->name, "clika.Activation",
                                          source->inputs[0], NULL, node->outputs[0]);

    *(ClikaActivation *) clip->params =
        (ClikaActivation){CLIKA_ACTIVATION_CLIP, (range.least - (float) to.zero) * to.scale,
                          (range.greatest - (float) to.zero) * to.scale};
    clika_graph_bypass (graph, node, clip->outputs[0]);
  }
  return TRUE;
}

gboolean
clika_rewrite_skip_fine_rounding (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  return !clika_node_is (node, "DequantizeLinear") || clika_value_is_bytes (node->inputs[0]) ||
         clika_rewrite_skip_rounding (graph, node, error);
}
