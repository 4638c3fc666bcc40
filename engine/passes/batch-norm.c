/* BatchNormalization with constant statistics is a Mul and an Add, which a convolution before it
 * then absorbs. */
#include <math.h>

#include "engine/core/element.h"
#include "engine/operators/normalization.h"
#include "engine/passes/rewrite.h"

static double
statistic (const ClikaNode *node, guint input, gint64 channel)
{
  const ClikaValue *value = node->inputs[input];
  return clika_element_get_float (value->type, clika_tensor_get_data (value->constant), channel);
}

gboolean
clika_rewrite_batch_norm (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "BatchNormalization"))
    return TRUE;

  ClikaValue *input = node->inputs[CLIKA_NORM_INPUT];
  if (input->type != CLIKA_TYPE_FLOAT32 || input->shape.rank < 2)
    return TRUE;
  for (guint i = CLIKA_NORM_SCALE; i <= CLIKA_NORM_VARIANCE; i++)
    if (!node->inputs[i]->constant)
      return TRUE;

  guint rank = input->shape.rank - 1;
  gint64 shape[CLIKA_MAX_RANK] = {clika_dim_fix (input->shape.dims[1])};
  for (guint axis = 1; axis < rank; axis++)
    shape[axis] = 1;

  float *gains, *offsets;
  ClikaValue *gain = clika_graph_add_floats (graph, node->name, rank, shape, &gains, error);
  ClikaValue *offset =
      gain ? clika_graph_add_floats (graph, node->name, rank, shape, &offsets, error) : NULL;
  if (!offset)
    return FALSE;

  double epsilon = ((const ClikaBatchNormParams *) node->params)->epsilon;
  for (gint64 c = 0; c < shape[0]; c++) {
    double factor = statistic (node, CLIKA_NORM_SCALE, c) /
                    sqrt (statistic (node, CLIKA_NORM_VARIANCE, c) + epsilon);
    gains[c] = (float) factor;
    offsets[c] = (float) (statistic (node, CLIKA_NORM_BIAS, c) -
                          statistic (node, CLIKA_NORM_MEAN, c) * factor);
  }

  ClikaNode *mul = clika_graph_insert (graph, node, node->name, "Mul", input, gain, input);
  ClikaNode *add =
      clika_graph_insert (graph, node, node->name, "Add", mul->outputs[0], offset, input);
  clika_graph_bypass (graph, node, add->outputs[0]);
  return TRUE;
}
