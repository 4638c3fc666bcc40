/* Finds the steps that depend on nothing but constants and sizes, such as a transformer's resized
 * position table. They run once for each binding, and what later steps read of them is kept. */
#include "engine/operators/operator.h"
#include "engine/plan/execution.h"
#include "engine/plan/layouts.h"

static ClikaStorage *
get_storage (const ClikaNode *node, guint index)
{
  const ClikaValue *operand = clika_node_get_operand (node, index);

  return operand ? operand->layout.storage : NULL;
}

/* @varies is for each storage. */
static gboolean
can_settle (const ClikaStep *step, const gboolean *varies)
{
  const ClikaNode *node = step->node;

  if (step->chain_length != 1 || (node->op->tags & CLIKA_OPERATOR_RANDOM))
    return FALSE;
  for (guint i = 0; i < node->n_inputs + node->n_outputs; i++) {
    const ClikaStorage *storage = get_storage (node, i);

    if (storage &&
        (i < node->n_inputs ? storage->kind == CLIKA_STORAGE_INPUT || varies[storage->index]
                            : storage->kind != CLIKA_STORAGE_ARENA))
      return FALSE;
  }
  return TRUE;
}

void
clika_plan_settle_steps (ClikaPlan *plan)
{
  g_autofree gboolean *varies = g_new0 (gboolean, plan->storages->len);
  g_autofree gboolean *has_settled = g_new0 (gboolean, plan->storages->len);

  for (guint s = 0; s < plan->steps->len; s++) {
    ClikaStep *step = clika_plan_get_step (plan, s);
    const ClikaNode *node = step->node;

    step->is_settled = can_settle (step, varies);
    for (guint i = 0; i < node->n_inputs + node->n_outputs; i++) {
      ClikaStorage *storage = get_storage (node, i);

      if (!storage)
        continue;
      if (i >= node->n_inputs)
        (step->is_settled ? has_settled : varies)[storage->index] = TRUE;
      storage->is_kept |=
          has_settled[storage->index] && (varies[storage->index] || !step->is_settled);
    }
  }
}
