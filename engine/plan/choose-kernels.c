#include "engine/graph/layout.h"
#include "engine/operators/match.h"
#include "engine/passes/rewrite.h"
#include "engine/plan/layouts.h"

static gboolean
comes_from_accelerator (const ClikaValue *value)
{
  return value->producer && value->producer->side == CLIKA_ON_ACCELERATOR;
}

static gboolean
offload (const ClikaPlan *plan, ClikaNode *node)
{
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i] && !plan->accelerator->holds (node->outputs[i]))
      return FALSE;

  if (clika_node_is (node, "Concat")) {
    for (guint i = 0; i < node->n_inputs; i++)
      if (comes_from_accelerator (node->inputs[i]))
        return TRUE;
    return FALSE;
  }

  node->kernel = clika_device_find_kernel (plan->devices[CLIKA_ON_ACCELERATOR], node);
  if (clika_node_is (node, "clika.FrameToInput"))
    return node->kernel != NULL;
  for (guint i = 0; node->kernel && i < node->n_inputs; i++)
    if (clika_node_reads (node, i) && clika_node_get_input_rule (node, i) != CLIKA_LAYOUT_HOST &&
        !plan->accelerator->holds (node->inputs[i]))
      return FALSE;
  return node->kernel != NULL;
}

/* A Transpose just before goes along, or the host would have to carry it out for the upload. */
static void
move_to_accelerator (ClikaNode *node)
{
  node->side = CLIKA_ON_ACCELERATOR;
  for (guint i = 0; i < node->n_inputs; i++) {
    ClikaNode *transpose =
        clika_node_reads (node, i) ? clika_match_private (node->inputs[i], "Transpose") : NULL;
    if (transpose)
      transpose->side = CLIKA_ON_ACCELERATOR;
  }
}

void
clika_plan_choose_kernels (ClikaPlan *plan)
{
  for (GList *link = plan->graph->nodes.head; link; link = link->next) {
    ClikaNode *node = link->data;

    if (clika_node_is_view (node))
      node->side = comes_from_accelerator (node->inputs[0]) ? CLIKA_ON_ACCELERATOR : CLIKA_ON_HOST;
    else if (plan->accelerator && offload (plan, node))
      move_to_accelerator (node);
    else
      node->kernel = clika_device_find_kernel (plan->devices[CLIKA_ON_HOST], node);
  }
  if (plan->accelerator && plan->context->precision == CLIKA_PRECISION_AUTO)
    plan->accelerator->narrow (plan->graph);
}
