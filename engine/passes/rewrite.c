#include "engine/passes/rewrite.h"

#include <string.h>

#include "engine/operators/builder.h"
#include "engine/operators/convolution.h"
#include "engine/operators/matrix.h"
#include "engine/operators/slice.h"

ClikaNode *
clika_match_private (const ClikaValue *value, const char *op_name)
{
  return clika_value_sole_user (value) && clika_node_is (value->producer, op_name) ? value->producer
                                                                                   : NULL;
}

gboolean
clika_match_scalar (const ClikaValue *value, float *scalar)
{
  if (!value->constant || value->type != CLIKA_TYPE_FLOAT32 ||
      clika_tensor_get_count (value->constant) != 1)
    return FALSE;
  *scalar = *(const float *) clika_tensor_get_data (value->constant);
  return TRUE;
}

ClikaValue *
clika_match_column_constant (const ClikaNode *node, ClikaValue **rows)
{
  guint side = node->inputs[0]->constant != NULL;
  ClikaValue *operand = node->inputs[1 - side];
  const ClikaShape *shape = &node->inputs[side]->shape;

  *rows = node->inputs[side];
  return operand->constant && operand->shape.rank == 1 && shape->rank > 0 &&
                 clika_dim_equal (operand->shape.dims[0], shape->dims[shape->rank - 1])
             ? operand
             : NULL;
}

gboolean
clika_keeps_shape (const ClikaNode *node, const ClikaValue *input)
{
  return clika_shape_equal (&node->outputs[0]->shape, &input->shape);
}

gboolean
clika_match_with_scalar (const ClikaNode *node, const char *op_name, ClikaValue **other,
                         float *scalar)
{
  for (guint i = 0; clika_node_is (node, op_name) && i < 2; i++)
    if (clika_match_scalar (node->inputs[1 - i], scalar) &&
        clika_keeps_shape (node, node->inputs[i]) && (i == 0 || !clika_node_is (node, "Div"))) {
      *other = node->inputs[i];
      return TRUE;
    }
  return FALSE;
}

gboolean
clika_value_varies_along (const ClikaValue *value, guint rank, guint only_axis)
{
  for (guint axis = 0; axis < value->shape.rank; axis++)
    if (value->shape.dims[axis].hint != 1 && axis + rank - value->shape.rank != only_axis)
      return FALSE;
  return value->shape.rank <= rank;
}

gboolean
clika_node_only_mixes_channels (const ClikaNode *conv)
{
  const ClikaConvParams *params = conv->params;
  const ClikaWindow *window = &params->window;

  for (guint axis = 0; axis < window->rank; axis++)
    if (window->kernel[axis] != 1 || window->stride[axis] != 1 ||
        !clika_dim_equal (window->pad_begin[axis], clika_dim (0)) ||
        !clika_dim_equal (window->pad_end[axis], clika_dim (0)))
      return FALSE;
  return params->groups == 1 && conv->inputs[CLIKA_CONV_WEIGHTS]->constant &&
         clika_node_takes_floats (conv);
}

void
clika_node_remove_inputs (ClikaNode *node, guint first, guint count)
{
  for (guint i = first; i < node->n_inputs; i++)
    clika_node_set_input (node, i, clika_node_input (node, i + count));
  node->n_inputs -= count;
}

gboolean
clika_node_is_linear (const ClikaNode *node)
{
  if (!clika_node_is (node, "MatMul"))
    return clika_node_is (node, "clika.FusedMatMul");

  const ClikaValue *right = node->inputs[CLIKA_PRODUCT_RIGHT];
  return right->constant && right->shape.rank == 2 && clika_value_has_elements (right);
}

void
clika_layer_make_fused (ClikaNode *layer)
{
  if (clika_node_is (layer, "MatMul")) {
    clika_node_become (layer, "clika.FusedMatMul");
    layer->params = g_memdup2 (&(ClikaGemmParams){.alpha = 1, .beta = 1}, sizeof (ClikaGemmParams));
  } else if (clika_node_is_transposed_convolution (layer)) {
    clika_node_become (layer, "clika.FusedConvTranspose");
  } else if (clika_node_is_convolution (layer)) {
    clika_node_become (layer, "clika.FusedConv");
  }
}

void
clika_node_become (ClikaNode *node, const char *op_name)
{
  node->op = clika_operator_find (op_name);
}

ClikaNode *
clika_graph_insert (ClikaGraph *graph, ClikaNode *next, const char *name, const char *op_name,
                    ClikaValue *first, ClikaValue *second, const ClikaValue *like)
{
  ClikaNode *node = clika_graph_add_node (graph, next, name, op_name, G_MAXINT, 1, 1);
  ClikaValue *output = clika_graph_add_value (graph, like->name);

  clika_node_become (node, op_name);
  node->params = g_malloc0 (node->op->params_size);
  clika_node_set_input (node, 0, first);
  if (second)
    clika_node_set_input (node, 1, second);
  output->type = like->type;
  output->narrowed = like->narrowed;
  output->shape = like->shape;
  clika_node_set_output (node, 0, output);
  return node;
}

ClikaValue *
clika_graph_insert_slice (ClikaGraph *graph, ClikaNode *next, ClikaValue *value, guint axis,
                          ClikaDim start, ClikaDim length)
{
  ClikaNode *slice = clika_graph_insert (graph, next, next->name, "Slice", value, NULL, value);
  ClikaSliceParams *params = slice->params;

  for (guint i = 0; i < value->shape.rank; i++)
    params->step[i] = 1;
  params->start[axis] = start;
  slice->outputs[0]->shape.dims[axis] = length;
  return slice->outputs[0];
}

void
clika_graph_bypass (ClikaGraph *graph, ClikaNode *node, ClikaValue *value)
{
  clika_graph_replace_value (graph, node->outputs[0], value);
  clika_graph_remove_node (graph, node);
}

ClikaNode *
clika_builder_add_like (ClikaBuilder *builder, ClikaValue *first, ClikaValue *second,
                        const ClikaShape *shape, GError **error)
{
  ClikaNode *node = builder->node;

  if (!clika_builder_infer (builder, error))
    return NULL;

  ClikaNode *added = clika_graph_insert (builder->graph, node, node->name, node->op->name, first,
                                         second, node->outputs[0]);
  added->outputs[0]->shape = *shape;
  memcpy (added->params, node->params, node->op->params_size);
  *builder = clika_builder_start (builder->graph, node);
  return added;
}

gboolean
clika_builder_replace (ClikaBuilder *builder, ClikaValue *result, GError **error)
{
  if (result && !clika_builder_infer (builder, error))
    return FALSE;
  if (result)
    clika_graph_bypass (builder->graph, builder->node, result);
  return TRUE;
}

ClikaValue *
clika_graph_add_floats (ClikaGraph *graph, const char *name, guint rank, const gint64 *shape,
                        float **elements, GError **error)
{
  ClikaTensor *tensor = clika_tensor_new (CLIKA_TYPE_FLOAT32, rank, shape, error);
  if (!tensor)
    return NULL;
  *elements = clika_tensor_get_data (tensor);
  return clika_graph_add_constant (graph, name, tensor);
}

ClikaValue *
clika_graph_add_reshaped (ClikaGraph *graph, const ClikaValue *constant, guint rank,
                          const gint64 *shape, GError **error)
{
  float *elements;
  ClikaValue *copy = clika_graph_add_floats (graph, constant->name, rank, shape, &elements, error);

  if (copy)
    memcpy (elements, clika_tensor_get_data (constant->constant),
            clika_tensor_get_count (constant->constant) * sizeof *elements);
  return copy;
}
