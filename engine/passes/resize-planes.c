/* A segmentation network ends by enlarging its scores, and gives them in planes. The planes are
 * made while the scores are small, and each is then enlarged as an image of its own. */
#include "engine/operators/builder.h"
#include "engine/operators/resize.h"
#include "engine/passes/rewrite.h"

static gboolean
becomes_output (const ClikaValue *value)
{
  const ClikaNode *user = clika_value_sole_user (value);
  ClikaActivation activation;

  if (clika_node_as_activation (user, &activation))
    value = user->outputs[0];
  return value->is_output && value->uses->len == 0;
}

gboolean
clika_rewrite_resize_planes (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is_resize (node) || !clika_node_is_plain_resize (node) ||
      !becomes_output (node->outputs[0]))
    return TRUE;

  ClikaShape from = node->inputs[0]->shape, to = node->outputs[0]->shape;
  if (from.rank != 4 || from.dims[1].hint == 1 || to.dims[3].hint <= from.dims[3].hint)
    return TRUE;
  from.dims[0] = to.dims[0] = clika_shape_product (&from, 0, 2);
  from.dims[1] = to.dims[1] = clika_dim (1);

  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *planes = clika_build_reshape (&builder, node->inputs[0], &from);
  ClikaNode *resize = clika_builder_add_like (&builder, planes, NULL, &to, error);
  return resize &&
         clika_builder_replace (
             &builder, clika_build_reshape (&builder, resize->outputs[0], &node->outputs[0]->shape),
             error);
}
