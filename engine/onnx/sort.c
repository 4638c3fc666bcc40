/* A depth-first topological sort, with a stack of its own, as a chain of nodes may be long. */
#include "engine/onnx/parts.h"

enum {
  UNSEEN,
  ON_STACK,
  SORTED
};

typedef struct {
  ClikaNode *node;
  guint next_input;
} Visit;

/* Moves the producers of @root and then @root itself from the graph's list to @sorted. */
static gboolean
move_with_producers (ClikaGraph *graph, ClikaNode *root, GQueue *sorted, GHashTable *states,
                     GError **error)
{
  g_autoptr (GArray) stack = g_array_new (FALSE, FALSE, sizeof (Visit));

  g_array_append_vals (stack, &(Visit){root, 0}, 1);
  g_hash_table_insert (states, root, GINT_TO_POINTER (ON_STACK));
  while (stack->len > 0) {
    Visit *visit = &g_array_index (stack, Visit, stack->len - 1);
    ClikaNode *node = visit->node;

    if (visit->next_input == node->n_inputs) {
      g_queue_unlink (&graph->nodes, &node->link);
      g_queue_push_tail_link (sorted, &node->link);
      g_hash_table_insert (states, node, GINT_TO_POINTER (SORTED));
      g_array_set_size (stack, stack->len - 1);
      continue;
    }

    const ClikaValue *input = node->inputs[visit->next_input++];
    if (!input || !input->producer)
      continue;

    int state = GPOINTER_TO_INT (g_hash_table_lookup (states, input->producer));
    if (state == ON_STACK)
      return CLIKA_FAIL (error, INVALID_MODEL,
                         "node \"%s\": the graph has a cycle through its input \"%s\"", node->name,
                         input->name);
    if (state == UNSEEN) {
      g_array_append_vals (stack, &(Visit){input->producer, 0}, 1);
      g_hash_table_insert (states, input->producer, GINT_TO_POINTER (ON_STACK));
    }
  }
  return TRUE;
}

gboolean
clika_onnx_sort (ClikaGraph *graph, GError **error)
{
  g_autoptr (GHashTable) states = g_hash_table_new (NULL, NULL);
  GQueue sorted = G_QUEUE_INIT;
  gboolean acyclic = TRUE;

  while (acyclic && graph->nodes.head)
    acyclic = move_with_producers (graph, graph->nodes.head->data, &sorted, states, error);
  /* After a failure too, the graph owns every node. */
  while (sorted.tail)
    g_queue_push_head_link (&graph->nodes, g_queue_pop_tail_link (&sorted));
  return acyclic;
}
