/* A Gather of one constant index, which is how PyTorch exports x[i], becomes a view. */
#include "engine/operators/join.h"
#include "engine/operators/rule.h"
#include "engine/operators/slice.h"
#include "engine/passes/rewrite.h"

gboolean
clika_rewrite_gather_slice (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  if (!clika_node_is (node, "Gather") || node->inputs[0]->constant || !node->inputs[1]->constant ||
      clika_value_count (node->inputs[1]) != 1)
    return TRUE;

  ClikaValue *data = node->inputs[0];
  guint axis = ((const ClikaAxisParams *) node->params)->axis;
  ClikaDim size = data->shape.dims[axis], index = clika_value_element (node->inputs[1], 0);
  /* The kernel reports an index that is out of range. */
  if (!clika_dim_less (index, size) || clika_dim_less (index, clika_dim_sub (clika_dim (0), size)))
    return TRUE;

  ClikaNode *slice = clika_graph_insert (graph, node, node->name, "Slice", data, NULL, data);
  ClikaSliceParams *params = slice->params;
  for (guint i = 0; i < data->shape.rank; i++)
    params->step[i] = 1;
  params->start[axis] = index.hint < 0 ? clika_dim_add (index, size) : index;
  slice->outputs[0]->shape.dims[axis] = clika_dim (1);

  ClikaNode *reshape = clika_graph_insert (graph, node, node->name, "Reshape", slice->outputs[0],
                                           NULL, node->outputs[0]);
  clika_graph_bypass (graph, node, reshape->outputs[0]);
  return TRUE;
}
