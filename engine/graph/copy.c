#include "engine/graph/copy.h"

#include "engine/core/tensor.h"
#include "engine/graph/attribute.h"
#include "engine/operators/operator.h"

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

static ClikaAttribute
copy_attribute (const ClikaAttribute *attribute)
{
  return (ClikaAttribute){g_strdup (attribute->name), attribute->kind, g_strdup (attribute->string),
                          attribute->tensor ? clika_tensor_share (attribute->tensor) : NULL,
                          attribute->graph ? clika_graph_ref (attribute->graph) : NULL};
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
        copy, copy_attribute (&g_array_index (node->attributes, ClikaAttribute, i)));
  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i])
      clika_node_set_input (copy, i, clika_graph_copy_value (graph, node->inputs[i], copies));
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i])
      clika_node_set_output (copy, i, clika_graph_copy_value (graph, node->outputs[i], copies));
  return copy;
}

static void
copy_nodes (ClikaGraph *graph, ClikaNode *next, const ClikaGraph *from, GHashTable *copies)
{
  for (const GList *link = from->nodes.head; link; link = link->next)
    clika_graph_copy_node (graph, next, link->data, copies);
}

void
clika_graph_copy_flow (ClikaGraph *graph, const ClikaGraph *from, GHashTable *copies)
{
  copy_nodes (graph, NULL, from, copies);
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

void
clika_graph_add_identity (ClikaGraph *graph, ClikaNode *next, ClikaValue *from, ClikaValue *to)
{
  ClikaNode *node = clika_graph_add_node (graph, next, to->name, "Identity", G_MAXINT, 1, 1);

  node->op = clika_operator_find_version (node->op_name, node->opset);
  clika_node_set_input (node, 0, from);
  clika_node_set_output (node, 0, to);
}

/* Returns the copies of the body's values. @argument stands for the input that it may declare. */
static GHashTable *
copy_body (ClikaGraph *graph, ClikaNode *node, const ClikaGraph *body, ClikaValue *argument)
{
  GHashTable *copies = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < body->inputs->len; i++)
    g_hash_table_insert (
        copies, body->inputs->pdata[i],
        i < body->n_declared ? argument : node->inputs[body->first_capture + i - body->n_declared]);
  copy_nodes (graph, node, body, copies);
  return copies;
}

ClikaValue *
clika_graph_apply_body (ClikaGraph *graph, ClikaNode *node, const ClikaGraph *body,
                        ClikaValue *argument)
{
  g_autoptr (GHashTable) copies = copy_body (graph, node, body, argument);

  return clika_graph_copy_value (graph, body->outputs->pdata[0], copies);
}

void
clika_graph_inline_body (ClikaGraph *graph, ClikaNode *node, const ClikaGraph *body)
{
  g_autoptr (GHashTable) copies = copy_body (graph, node, body, NULL);

  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i])
      clika_graph_add_identity (graph, node,
                                clika_graph_copy_value (graph, body->outputs->pdata[i], copies),
                                node->outputs[i]);
}
