#include "engine/passes/rewrite.h"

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

void
clika_graph_bypass (ClikaGraph *graph, ClikaNode *node, ClikaValue *value)
{
  clika_graph_replace_value (graph, node->outputs[0], value);
  clika_graph_remove_node (graph, node);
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
