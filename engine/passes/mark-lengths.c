/* Finds the nodes that lead to a length which is a sum of rounded numbers, as the durations in
 * speech synthesis are. A small error there shifts everything after it. */
#include "engine/passes/passes.h"

/* Casts, clips and reshapes may lie between the rounding and the sum. */
#define MAX_STEPS 4

void
clika_pass_mark_lengths (ClikaGraph *graph)
{
  for (const GList *link = graph->nodes.tail; link; link = link->prev) {
    ClikaNode *node = link->data;

    if (clika_node_is (node, "Ceil") || clika_node_is (node, "Round"))
      node->feeds_length |= clika_node_leads_to (node, "ReduceSum", MAX_STEPS) ||
                            clika_node_leads_to (node, "CumSum", MAX_STEPS);
    for (guint i = 0; node->feeds_length && i < node->n_inputs; i++)
      if (node->inputs[i] && node->inputs[i]->producer && !clika_node_ignores_elements (node, i))
        node->inputs[i]->producer->feeds_length = TRUE;
  }
}
