/* Removes nodes that change nothing, since they would stand between nodes that can be fused. */
#include "engine/operators/pad.h"
#include "engine/operators/resize.h"
#include "engine/operators/rule.h"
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

static gboolean
pads_nothing (const ClikaNode *node)
{
  if (!clika_node_is (node, "Pad"))
    return FALSE;

  const ClikaPadParams *params = node->params;
  for (guint axis = 0; axis < node->outputs[0]->shape.rank; axis++)
    if (!clika_dim_is (params->begin[axis], 0) || !clika_dim_is (params->end[axis], 0))
      return FALSE;
  return TRUE;
}

static gboolean
resizes_nothing (const ClikaNode *node)
{
  if (!clika_node_is_resize (node) || !clika_node_is_plain_resize (node))
    return FALSE;

  const ClikaResizeParams *params = node->params;
  for (guint axis = 0; axis < node->outputs[0]->shape.rank; axis++)
    if ((params->scale[axis] != 0 && params->scale[axis] != 1) ||
        !clika_dim_same (node->inputs[0]->shape.dims[axis], node->outputs[0]->shape.dims[axis]))
      return FALSE;
  return params->coordinates != CLIKA_COORDINATES_TF_HALF_PIXEL_FOR_NN;
}

gboolean
clika_rewrite_identity (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  gboolean keeps_elements =
      (node->op->tags & CLIKA_OPERATOR_RESHAPES) || transposes_nothing (node) ||
      pads_nothing (node) || resizes_nothing (node) || clika_node_is (node, "Cast") ||
      clika_node_is (node, "CastLike") || (clika_node_is (node, "Concat") && node->n_inputs == 1);

  if (keeps_elements && node->inputs[0]->type == node->outputs[0]->type &&
      clika_keeps_shape (node, node->inputs[0]))
    clika_graph_bypass (graph, node, node->inputs[0]);
  return TRUE;
}
