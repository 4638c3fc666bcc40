/* A densely connected block stacks ever more maps: a b, then a b c, then a b c d. Each Concat takes
 * the one before in place of its parts, so that all are produced inside the last. */
#include "engine/operators/join.h"
#include "engine/passes/rewrite.h"

/* In nodes, from one Concat back to the one before. */
#define MAX_DISTANCE 32

static gboolean
joins_alike (const ClikaNode *other, const ClikaNode *concat)
{
  return clika_node_is (other, "Concat") && ((const ClikaAxisParams *) other->params)->axis ==
                                                ((const ClikaAxisParams *) concat->params)->axis;
}

/* How many of @concat's first inputs @value is made of, or 0. It may be nested already. */
static guint
count_covered (const ClikaNode *concat, const ClikaValue *value)
{
  guint count = 1;
  const ClikaValue *first = value;

  for (; first != concat->inputs[0]; first = first->producer->inputs[0]) {
    if (!joins_alike (first->producer, concat) || first->producer->n_inputs < 2)
      return 0;
    count += first->producer->n_inputs - 1;
    if (count >= concat->n_inputs)
      return 0;
  }
  for (guint end = count; value != first; value = value->producer->inputs[0])
    for (guint i = value->producer->n_inputs - 1; i > 0; i--)
      if (value->producer->inputs[i] != concat->inputs[--end])
        return 0;
  return count;
}

gboolean
clika_rewrite_nest_concats (G_GNUC_UNUSED ClikaGraph *graph, ClikaNode *node,
                            G_GNUC_UNUSED GError **error)
{
  const GList *link = clika_node_is (node, "Concat") ? node->link.prev : NULL;

  for (guint distance = 0; link && distance < MAX_DISTANCE; distance++, link = link->prev) {
    const ClikaNode *other = link->data;
    guint covered = joins_alike (other, node) ? count_covered (node, other->outputs[0]) : 0;

    if (covered > 1) {
      clika_node_set_input (node, 0, other->outputs[0]);
      clika_node_remove_inputs (node, 1, covered - 1);
      break;
    }
  }
  return TRUE;
}
