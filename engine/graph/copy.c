#include "engine/graph/copy.h"

#include "engine/core/tensor.h"
#include "engine/graph/attribute.h"

ClikaValue *
clika_graph_copy_value (ClikaGraph *graph, const ClikaValue *value, GHashTable *copies)
{
  ClikaValue *copy = g_hash_table_lookup (copies, value);

  if (copy)
    return copy;
  copy = clika_graph_add_value (graph, value->name);
  copy->type = value->type;
  copy->decides_shape = value->decides_shape;
  if (value->constant)
    clika_value_set_constant (copy, clika_tensor_share (value->constant));
  g_hash_table_insert (copies, (gpointer) value, copy);
  return copy;
}

ClikaNode *
clika_graph_copy_node (ClikaGraph *graph, ClikaNode *next, const ClikaNode *node,
                       GHashTable *copies)
{
  ClikaNode *copy = clika_graph_add_node (graph, next, node->name, node->op_name, node->opset,
                                          node->n_inputs, node->n_outputs);

  copy->op = node->op;
  copy->feeds_length = node->feeds_length;
  for (guint i = 0; i < node->attributes->len; i++)
    clika_node_add_attribute (
        copy, clika_attribute_copy (&g_array_index (node->attributes, ClikaAttribute, i)));
  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i])
      clika_node_set_input (copy, i, clika_graph_copy_value (graph, node->inputs[i], copies));
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i])
      clika_node_set_output (copy, i, clika_graph_copy_value (graph, node->outputs[i], copies));
  return copy;
}

void
clika_graph_copy_nodes (ClikaGraph *graph, ClikaNode *next, const ClikaGraph *from,
                        GHashTable *copies)
{
  for (const GList *link = from->nodes.head; link; link = link->next)
    clika_graph_copy_node (graph, next, link->data, copies);
}

void
clika_graph_copy_flow (ClikaGraph *graph, const ClikaGraph *from, GHashTable *copies)
{
  clika_graph_copy_nodes (graph, NULL, from, copies);
  for (guint i = 0; i < from->outputs->len; i++)
    clika_graph_add_output (graph, clika_graph_copy_value (graph, from->outputs->pdata[i], copies));
}

ClikaGraph *
clika_graph_copy (const ClikaGraph *graph)
{
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  ClikaGraph *copy = clika_graph_new ();

  for (guint i = 0; i < graph->inputs->len; i++)
    g_ptr_array_add (copy->inputs, clika_graph_copy_value (copy, graph->inputs->pdata[i], copies));
  clika_graph_copy_flow (copy, graph, copies);
  return copy;
}
