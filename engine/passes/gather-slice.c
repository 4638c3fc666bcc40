/* A Gather of constant indices that are evenly spaced becomes a view. PyTorch exports x[i] with one
 * index, and Unfold with a table of them. */
#include "engine/operators/index.h"
#include "engine/operators/join.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"
#include "engine/passes/rewrite.h"

/* The kernel reports an index that is out of range. */
static ClikaValue *
take_one (ClikaGraph *graph, ClikaNode *gather, guint axis)
{
  ClikaValue *data = gather->inputs[0];
  ClikaDim size = data->shape.dims[axis], index = clika_value_element (gather->inputs[1], 0);

  if (!clika_dim_less (index, size) || clika_dim_less (index, clika_dim_sub (clika_dim (0), size)))
    return NULL;

  ClikaValue *slice = clika_graph_insert_slice (
      graph, gather, data, axis, index.hint < 0 ? clika_dim_add (index, size) : index,
      clika_dim (1));
  return clika_graph_insert (graph, gather, gather->name, "Reshape", slice, NULL,
                             gather->outputs[0])
      ->outputs[0];
}

static ClikaValue *
take_progression (ClikaGraph *graph, ClikaNode *gather, guint axis)
{
  ClikaView indices = clika_view_of_tensor (gather->inputs[1]->constant);
  ClikaProgressionParams params = {.axis = axis, .rank = indices.rank};
  gint64 largest = 0;

  CLIKA_FOR_EACH (at, &indices) {
    gint64 index = clika_get_int (&indices, at.flat), expected = params.start;

    if (index < 0 || index > G_MAXINT32)
      return NULL;
    if (at.flat == 0)
      expected = params.start = index;
    for (guint i = 0; i < indices.rank; i++) {
      if (at.index[i] == 1 && at.flat == indices.strides[i])
        params.steps[i] = index - params.start;
      expected += at.index[i] * params.steps[i];
    }
    if (index != expected)
      return NULL;
    largest = MAX (largest, index);
  }
  if (!clika_dim_less (clika_dim (largest), gather->inputs[0]->shape.dims[axis]))
    return NULL;

  ClikaNode *view = clika_graph_insert (graph, gather, gather->name, "clika.Progression",
                                        gather->inputs[0], NULL, gather->outputs[0]);
  *(ClikaProgressionParams *) view->params = params;
  return view->outputs[0];
}

gboolean
clika_rewrite_gather_slice (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  if (!clika_node_is (node, "Gather") || node->inputs[0]->constant || !node->inputs[1]->constant)
    return TRUE;

  guint axis = ((const ClikaAxisParams *) node->params)->axis;
  ClikaValue *view =
      (clika_value_count (node->inputs[1]) == 1 ? take_one : take_progression) (graph, node, axis);
  if (view)
    clika_graph_bypass (graph, node, view);
  return TRUE;
}
