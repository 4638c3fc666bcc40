/* Finds the values whose elements have to be known when a plan is compiled. */
#include "engine/graph/attribute.h"
#include "engine/operators/operator.h"
#include "engine/passes/passes.h"

gboolean
clika_node_decides_shape (const ClikaNode *node)
{
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i] && node->outputs[i]->decides_shape)
      return TRUE;
  return FALSE;
}

static void
mark_through_body (const ClikaNode *node, ClikaGraph *body)
{
  for (guint i = 0; i < MIN (node->n_outputs, body->outputs->len); i++)
    if (node->outputs[i] && node->outputs[i]->decides_shape)
      ((ClikaValue *) body->outputs->pdata[i])->decides_shape = TRUE;
  clika_pass_mark_deciders (body);
  for (guint i = body->n_declared; i < body->inputs->len; i++)
    if (((const ClikaValue *) body->inputs->pdata[i])->decides_shape)
      node->inputs[body->first_capture + i - body->n_declared]->decides_shape = TRUE;
}

void
clika_pass_mark_deciders (ClikaGraph *graph)
{
  for (const GList *link = graph->nodes.tail; link; link = link->prev) {
    const ClikaNode *node = link->data;
    gboolean decides = clika_node_decides_shape (node);

    for (guint i = 0; i < node->attributes->len; i++)
      if (clika_node_body (node, i))
        mark_through_body (node, clika_node_body (node, i));
    for (guint i = 0, count = clika_node_count_declared_inputs (node); i < count; i++)
      if (node->inputs[i] &&
          (!clika_node_reads (node, i) || (decides && !clika_node_ignores_elements (node, i))))
        node->inputs[i]->decides_shape = TRUE;
  }
}
