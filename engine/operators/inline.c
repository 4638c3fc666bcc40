#include "engine/operators/inline.h"

#include "engine/graph/copy.h"
#include "engine/operators/operator.h"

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
  clika_graph_copy_nodes (graph, node, body, copies);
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
