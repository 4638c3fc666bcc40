/* Removes nodes that change nothing, since they would stand between nodes that can be fused. */
#include "engine/operators/transpose.h"
#include "engine/passes/rewrite.h"

static gboolean
transposes_nothing (const ClikaNode *node)
{
  if (!clika_node_is (node, "Transpose"))
    return FALSE;
  for (guint axis = 0; axis < node->outputs[0]->shape.rank; axis++)
    if (((const ClikaTransposeParams *) node->params)->source[axis] != axis)
      return FALSE;
  return TRUE;
}

gboolean
clika_rewrite_identity (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  gboolean keeps_elements = (node->op->tags & CLIKA_OPERATOR_RESHAPES) ||
                            transposes_nothing (node) || clika_node_is (node, "Cast") ||
                            clika_node_is (node, "CastLike") ||
                            (clika_node_is (node, "Concat") && node->n_inputs == 1);

  if (keeps_elements && node->inputs[0]->type == node->outputs[0]->type &&
      clika_keeps_shape (node, node->inputs[0]))
    clika_graph_bypass (graph, node, node->inputs[0]);
  return TRUE;
}
