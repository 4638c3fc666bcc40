/* Finds the nodes that lead to a length which is a sum of rounded numbers, as the durations in
 * speech synthesis are. A small error there shifts everything after it. */
#include "engine/passes/passes.h"

/* Casts, clips and reshapes may lie between the rounding and the sum. */
#define MAX_STEPS 4

static gboolean
is_summed (const ClikaNode *node)
{
  for (guint step = 0; step < MAX_STEPS; step++) {
    const ClikaValue *output = node->n_outputs > 0 ? node->outputs[0] : NULL;

    if (!output || output->uses->len == 0)
      return FALSE;
    node = g_array_index (output->uses, ClikaUse, 0).node;
    if (clika_node_is (node, "ReduceSum") || clika_node_is (node, "CumSum"))
      return TRUE;
  }
  return FALSE;
}

void
clika_pass_mark_lengths (ClikaGraph *graph)
{
  for (const GList *link = graph->nodes.tail; link; link = link->prev) {
    ClikaNode *node = link->data;

    if (clika_node_is (node, "Ceil") || clika_node_is (node, "Round"))
      node->feeds_length |= is_summed (node);
    for (guint i = 0; node->feeds_length && i < node->n_inputs; i++)
      if (node->inputs[i] && node->inputs[i]->producer && !clika_node_ignores_elements (node, i))
        node->inputs[i]->producer->feeds_length = TRUE;
  }
}
