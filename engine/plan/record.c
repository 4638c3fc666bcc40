/* Records an accelerator's steps, so that one call launches them all and those that do not depend
 * on each other run side by side. */
#include "engine/passes/passes.h"
#include "engine/plan/binding.h"

/* Ordering a stretch takes the square of its length. */
#define MAX_STRETCH 1024

static const ClikaNode *
get_node (const ClikaExecution *execution, guint step)
{
  return clika_plan_get_step (execution->plan, step)->node;
}

/* The storage of one of the node's operands, or NULL for a constant. */
static const ClikaStorage *
get_storage (const ClikaNode *node, guint index)
{
  const ClikaValue *operand = clika_node_get_operand (node, index);
  return operand && operand->layout.storage->kind != CLIKA_STORAGE_CONSTANT
             ? operand->layout.storage
             : NULL;
}

gboolean
clika_execution_can_record (const ClikaExecution *execution, guint step)
{
  const ClikaNode *node = get_node (execution, step);

  if (clika_plan_get_step (execution->plan, step)->is_deferred ||
      clika_plan_get_step (execution->plan, step)->is_settled)
    return TRUE;
  for (guint i = 0; i < node->n_inputs + node->n_outputs; i++)
    if (get_storage (node, i) && get_storage (node, i)->side == CLIKA_ON_HOST)
      return FALSE;
  return node->side == CLIKA_ON_ACCELERATOR;
}

/* Each element of a storage is written once, so within one only a read has to wait. A write has to
 * wait for whatever used the memory before. */
static gboolean
must_follow (const ClikaExecution *execution, const ClikaNode *later, const ClikaNode *earlier)
{
  for (guint i = 0; i < later->n_inputs + later->n_outputs; i++) {
    const ClikaStorage *mine = get_storage (later, i);
    for (guint j = 0; mine && j < earlier->n_inputs + earlier->n_outputs; j++) {
      const ClikaStorage *other = get_storage (earlier, j);
      if (!other || mine->side == CLIKA_ON_HOST || other->side == CLIKA_ON_HOST)
        continue;
      ClikaExtent a = execution->extents[mine->index], b = execution->extents[other->index];
      if (mine == other ? i < later->n_inputs && j >= earlier->n_inputs
                        : i >= later->n_inputs && a.start < b.end && b.start < a.end)
        return TRUE;
    }
  }
  return FALSE;
}

/* Which steps of a stretch each must follow directly, counted from @first: a GArray of guint for
 * each of the @n_steps. */
static GPtrArray *
order_steps (const ClikaExecution *execution, guint first, guint n_steps)
{
  GPtrArray *order = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);
  /* Row i says which steps step i follows, directly or not. */
  g_autofree guint8 *follows = g_new0 (guint8, (gsize) n_steps * n_steps);

  for (gsize later = 0; later < n_steps; later++) {
    GArray *after = g_array_new (FALSE, FALSE, sizeof (guint));
    guint8 *row = follows + later * n_steps;
    for (guint earlier = later; earlier-- > 0;) {
      if (row[earlier] || !must_follow (execution, get_node (execution, first + later),
                                        get_node (execution, first + earlier)))
        continue;
      g_array_append_val (after, earlier);
      row[earlier] = TRUE;
      for (gsize i = 0; i < earlier; i++)
        row[i] |= follows[(gsize) earlier * n_steps + i];
    }
    g_ptr_array_add (order, after);
  }
  return order;
}

static gboolean
record_stretch (ClikaExecution *execution, guint first, guint n_steps, GError **error)
{
  const ClikaAccelerator *accelerator = execution->plan->accelerator;
  g_autoptr (GPtrArray) order = order_steps (execution, first, n_steps);

  accelerator->record_begin (execution->queue);
  for (guint i = 0; i < n_steps; i++) {
    const GArray *after = order->pdata[i];
    accelerator->record_step (execution->queue, (const guint *) after->data, after->len);
    /* What fails here is kept by the queue, and ends up in the recording's error. */
    if (execution->runs[first + i] && !clika_plan_get_step (execution->plan, first + i)->is_settled)
      execution->runs[first + i](&execution->calls[first + i], NULL);
  }
  execution->stretches[first] =
      (ClikaStretch){accelerator->record_end (execution->queue, error), n_steps};
  return execution->stretches[first].recording != NULL;
}

gboolean
clika_execution_record (ClikaExecution *execution, GError **error)
{
  guint n_steps = execution->plan->steps->len;

  for (guint first = 0, length; first < n_steps; first += MAX (length, 1)) {
    length = 0;
    while (length < MIN (MAX_STRETCH, n_steps - first) &&
           clika_execution_can_record (execution, first + length))
      length++;
    if (length > 0 && !record_stretch (execution, first, length, error)) {
      /* The next run repeats the settled steps, and needs them all. */
      clika_execution_drop_recordings (execution);
      return FALSE;
    }
  }
  return TRUE;
}

void
clika_execution_drop_recordings (ClikaExecution *execution)
{
  for (guint i = 0; execution->stretches && i < execution->plan->steps->len; i++)
    g_clear_pointer (&execution->stretches[i].recording,
                     execution->plan->accelerator->recording_free);
}
