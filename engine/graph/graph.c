#include "engine/graph/graph.h"

static void
value_free (gpointer data)
{
  ClikaValue *value = data;
  clika_tensor_unref (value->constant);
  g_array_unref (value->uses);
  g_free (value->dims);
  g_free (value->name);
  g_free (value);
}

static void
attribute_clear (gpointer data)
{
  ClikaAttribute *attribute = data;
  clika_tensor_unref (attribute->tensor);
  g_clear_pointer (&attribute->graph, clika_graph_unref);
  g_free (attribute->string);
  g_free (attribute->name);
}

static void
node_free (ClikaNode *node)
{
  g_array_unref (node->attributes);
  g_free (node->params);
  g_free (node->inputs);
  g_free (node->use_positions);
  g_free (node->outputs);
  g_free (node->op_name);
  g_free (node->name);
  g_free (node);
}

ClikaGraph *
clika_graph_new (void)
{
  ClikaGraph *graph = g_atomic_rc_box_new0 (ClikaGraph);
  graph->values = g_ptr_array_new_with_free_func (value_free);
  graph->inputs = g_ptr_array_new ();
  graph->outputs = g_ptr_array_new ();
  return graph;
}

static void
graph_clear (gpointer data)
{
  ClikaGraph *graph = data;

  while (graph->nodes.head)
    node_free (g_queue_pop_head_link (&graph->nodes)->data);
  g_ptr_array_unref (graph->values);
  g_ptr_array_unref (graph->inputs);
  g_ptr_array_unref (graph->outputs);
  g_clear_pointer (&graph->output_ports, g_array_unref);
}

ClikaGraph *
clika_graph_ref (ClikaGraph *graph)
{
  return g_atomic_rc_box_acquire (graph);
}

void
clika_graph_unref (ClikaGraph *graph)
{
  g_atomic_rc_box_release_full (graph, graph_clear);
}

ClikaValue *
clika_graph_add_value (ClikaGraph *graph, const char *name)
{
  ClikaValue *value = g_new0 (ClikaValue, 1);
  value->name = g_strdup (name);
  value->uses = g_array_new (FALSE, FALSE, sizeof (ClikaUse));
  value->index = graph->values->len;
  g_ptr_array_add (graph->values, value);
  return value;
}

void
clika_value_set_constant (ClikaValue *value, ClikaTensor *tensor)
{
  clika_tensor_unref (value->constant);
  value->constant = tensor;
  value->type = clika_tensor_get_element_type (tensor);
  value->shape.rank = clika_tensor_get_rank (tensor);
  for (guint axis = 0; axis < value->shape.rank; axis++)
    value->shape.dims[axis] = clika_dim (clika_tensor_get_shape (tensor)[axis]);
}

ClikaValue *
clika_graph_add_constant (ClikaGraph *graph, const char *name, ClikaTensor *tensor)
{
  ClikaValue *value = clika_graph_add_value (graph, name);
  clika_value_set_constant (value, tensor);
  return value;
}

void
clika_graph_add_output (ClikaGraph *graph, ClikaValue *value)
{
  value->output_slot = value->is_output ? G_MAXUINT : graph->outputs->len;
  value->is_output = TRUE;
  g_ptr_array_add (graph->outputs, value);
}

ClikaNode *
clika_graph_add_node (ClikaGraph *graph, ClikaNode *next, const char *name, const char *op_name,
                      int opset, guint n_inputs, guint n_outputs)
{
  ClikaNode *node = g_new (ClikaNode, 1);
  *node = (ClikaNode){
      .name = g_strdup (name),
      .op_name = g_strdup (op_name),
      .opset = opset,
      .n_inputs = n_inputs,
      .n_outputs = n_outputs,
      .inputs = g_new0 (ClikaValue *, n_inputs),
      .outputs = g_new0 (ClikaValue *, n_outputs),
      .use_positions = g_new0 (guint, n_inputs),
      .attributes = g_array_new (FALSE, FALSE, sizeof (ClikaAttribute)),
      .link.data = node,
  };
  g_array_set_clear_func (node->attributes, attribute_clear);
  g_queue_insert_before_link (&graph->nodes, next ? &next->link : NULL, &node->link);
  return node;
}

void
clika_graph_move_node (ClikaGraph *graph, ClikaNode *node, ClikaNode *next)
{
  g_queue_unlink (&graph->nodes, &node->link);
  g_queue_insert_before_link (&graph->nodes, &next->link, &node->link);
}

void
clika_graph_remove_node (ClikaGraph *graph, ClikaNode *node)
{
  for (guint i = 0; i < node->n_inputs; i++)
    clika_node_set_input (node, i, NULL);
  for (guint i = 0; i < node->n_outputs; i++)
    clika_node_set_output (node, i, NULL);
  g_queue_unlink (&graph->nodes, &node->link);
  node_free (node);
}

void
clika_graph_replace_value (ClikaGraph *graph, ClikaValue *old, ClikaValue *replacement)
{
  for (guint u = old->uses->len; u-- > 0;) {
    ClikaUse use = g_array_index (old->uses, ClikaUse, u);
    clika_node_set_input (use.node, use.index, replacement);
  }

  if (!old->is_output)
    return;

  GPtrArray *outputs = graph->outputs;
  gboolean is_sole = old->output_slot < outputs->len && outputs->pdata[old->output_slot] == old;
  for (guint i = is_sole ? old->output_slot : 0, end = is_sole ? i + 1 : outputs->len; i < end; i++)
    if (outputs->pdata[i] == old)
      outputs->pdata[i] = replacement;
  replacement->output_slot = is_sole && !replacement->is_output ? old->output_slot : G_MAXUINT;
  replacement->is_output = TRUE;
  old->is_output = FALSE;
}

/* Without a search, since one constant may have as many uses as the graph has nodes. */
static void
remove_use (ClikaValue *value, guint position)
{
  ClikaUse last = g_array_index (value->uses, ClikaUse, value->uses->len - 1);

  last.node->use_positions[last.index] = position;
  g_array_remove_index_fast (value->uses, position);
}

void
clika_node_set_input (ClikaNode *node, guint index, ClikaValue *value)
{
  if (index >= node->n_inputs) {
    node->inputs = g_renew (ClikaValue *, node->inputs, index + 1);
    node->use_positions = g_renew (guint, node->use_positions, index + 1);
    while (node->n_inputs <= index)
      node->inputs[node->n_inputs++] = NULL;
  }
  if (node->inputs[index])
    remove_use (node->inputs[index], node->use_positions[index]);
  node->inputs[index] = value;
  if (value) {
    node->use_positions[index] = value->uses->len;
    g_array_append_vals (value->uses, &(ClikaUse){node, index}, 1);
  }
}

void
clika_node_set_output (ClikaNode *node, guint index, ClikaValue *value)
{
  if (index >= node->n_outputs) {
    node->outputs = g_renew (ClikaValue *, node->outputs, index + 1);
    while (node->n_outputs <= index)
      node->outputs[node->n_outputs++] = NULL;
  }

  ClikaValue *old = node->outputs[index];
  if (old && old->producer == node)
    old->producer = NULL;
  node->outputs[index] = value;
  if (value)
    value->producer = node;
}

ClikaNode *
clika_value_sole_user (const ClikaValue *value)
{
  return value->uses->len == 1 && !value->is_output ? g_array_index (value->uses, ClikaUse, 0).node
                                                    : NULL;
}
