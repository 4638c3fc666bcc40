/* Removes nodes that change nothing, since they would stand between nodes that can be fused. */
#include "engine/passes/rewrite.h"

gboolean
clika_rewrite_identity (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  gboolean keeps_elements = (node->op->tags & CLIKA_OPERATOR_RESHAPES) ||
                            clika_node_is (node, "Cast") || clika_node_is (node, "CastLike") ||
                            (clika_node_is (node, "Concat") && node->n_inputs == 1);

  if (keeps_elements && node->inputs[0]->type == node->outputs[0]->type &&
      clika_keeps_shape (node, node->inputs[0]))
    clika_graph_bypass (graph, node, node->inputs[0]);
  return TRUE;
}
