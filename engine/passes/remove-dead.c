/* Removes the nodes and frees the constants that no output depends on. */
#include "engine/passes/passes.h"

static gboolean
is_used (const ClikaValue *value)
{
  return value && (value->uses->len > 0 || value->is_output);
}

void
clika_pass_remove_dead (ClikaGraph *graph)
{
  for (GList *link = graph->nodes.tail, *previous; link; link = previous) {
    ClikaNode *node = link->data;
    gboolean used = FALSE;

    previous = link->prev;
    for (guint i = 0; i < node->n_outputs; i++)
      used |= is_used (node->outputs[i]);
    if (!used)
      clika_graph_remove_node (graph, node);
  }

  for (guint i = 0; i < graph->values->len; i++) {
    ClikaValue *value = graph->values->pdata[i];
    if (!is_used (value))
      g_clear_pointer (&value->constant, clika_tensor_unref);
  }
}
