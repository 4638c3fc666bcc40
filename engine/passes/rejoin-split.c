/* A Concat that takes all parts of a Split, in order, takes the whole instead. The whole can then
 * be produced inside the Concat's result. */
#include "engine/operators/join.h"
#include "engine/passes/rewrite.h"

static gboolean
takes_all_parts (const ClikaNode *concat, guint first, const ClikaNode *split)
{
  if (!clika_node_is (split, "Split") || split->n_outputs > concat->n_inputs - first ||
      ((const ClikaAxisParams *) split->params)->axis !=
          ((const ClikaAxisParams *) concat->params)->axis)
    return FALSE;
  for (guint i = 0; i < split->n_outputs; i++)
    if (concat->inputs[first + i] != split->outputs[i])
      return FALSE;
  return TRUE;
}

gboolean
clika_rewrite_rejoin_split (G_GNUC_UNUSED ClikaGraph *graph, ClikaNode *node,
                            G_GNUC_UNUSED GError **error)
{
  guint kept = 0;

  if (!clika_node_is (node, "Concat"))
    return TRUE;
  for (guint i = 0; i < node->n_inputs; i++) {
    ClikaValue *input = node->inputs[i];
    const ClikaNode *split = input->producer;
    if (takes_all_parts (node, i, split)) {
      input = split->inputs[0];
      i += split->n_outputs - 1;
    }
    if (node->inputs[kept] != input)
      clika_node_set_input (node, kept, input);
    kept++;
  }
  clika_node_remove_inputs (node, kept, node->n_inputs - kept);
  return TRUE;
}
