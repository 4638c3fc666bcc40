#include "engine/plan/plan.h"

#include <string.h>

#include "engine/plan/execution.h"
#include "engine/plan/weights.h"

static void
step_clear (gpointer data)
{
  ClikaStep *step = data;
  g_free (step->prepared);
}

ClikaPlan *
clika_plan_new (ClikaContext *context, ClikaGraph *graph)
{
  ClikaPlan *plan = g_atomic_rc_box_new0 (ClikaPlan);

  plan->context = clika_context_ref (context);
  plan->devices[CLIKA_ON_HOST] = context->host;
  plan->devices[CLIKA_ON_ACCELERATOR] = context->device;
  plan->accelerator = context->device->klass->accelerator;
  plan->optimised = context->device->klass->kernels != NULL;
  plan->graph = graph;
  plan->symbols = clika_symbols_new ();
  plan->unknowns = g_array_new (FALSE, FALSE, sizeof (ClikaUnknown));
  plan->bounded_outputs = g_array_new (FALSE, FALSE, sizeof (ClikaBoundedOutput));
  plan->storages = g_ptr_array_new_with_free_func (g_free);
  plan->by_birth = g_ptr_array_new ();
  plan->by_death = g_ptr_array_new ();
  plan->steps = g_array_new (FALSE, FALSE, sizeof (ClikaStep));
  g_array_set_clear_func (plan->steps, step_clear);
  plan->weights = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_weights_release);
  g_mutex_init (&plan->lock);
  return plan;
}

static void
plan_clear (gpointer data)
{
  ClikaPlan *plan = data;

  while (plan->idle_executions.head)
    clika_execution_free (g_queue_pop_head_link (&plan->idle_executions)->data);
  g_mutex_clear (&plan->lock);
  g_ptr_array_unref (plan->weights);
  g_array_unref (plan->steps);
  g_ptr_array_unref (plan->by_death);
  g_ptr_array_unref (plan->by_birth);
  g_ptr_array_unref (plan->storages);
  g_array_unref (plan->unknowns);
  g_array_unref (plan->bounded_outputs);
  g_free (plan->feeds);
  g_strfreev (plan->output_names);
  clika_symbols_free (plan->symbols);
  clika_graph_unref (plan->graph);
  clika_context_unref (plan->context);
}

ClikaPlan *
clika_plan_ref (ClikaPlan *plan)
{
  return g_atomic_rc_box_acquire (plan);
}

void
clika_plan_unref (ClikaPlan *plan)
{
  g_atomic_rc_box_release_full (plan, plan_clear);
}

static gboolean
feed_fits (const ClikaFeed *wanted, const ClikaFeed *given)
{
  if (wanted->type != given->type || wanted->rank != given->rank ||
      memcmp (&wanted->picture, &given->picture, sizeof given->picture) != 0)
    return FALSE;
  for (guint axis = 0; axis < given->rank; axis++)
    if (wanted->shape[axis] >= 0 && wanted->shape[axis] != given->shape[axis])
      return FALSE;
  return TRUE;
}

gboolean
clika_plan_serves (const ClikaPlan *plan, const ClikaFeed *feeds, ClikaTensor *const *inputs,
                   GArray *dim_values)
{
  for (guint slot = 0; slot < plan->graph->inputs->len; slot++)
    if (!feed_fits (&plan->feeds[slot], &feeds[slot]))
      return FALSE;

  g_array_set_size (dim_values, clika_symbols_count_values (plan->symbols));
  for (guint i = 0; i < plan->unknowns->len; i++) {
    const ClikaUnknown *unknown = &g_array_index (plan->unknowns, ClikaUnknown, i);
    g_array_index (dim_values, gint64, unknown->index) =
        unknown->is_element ? clika_feed_read_element (inputs[unknown->slot], unknown->position)
                            : feeds[unknown->slot].shape[unknown->position];
  }
  return clika_symbols_evaluate (plan->symbols, (gint64 *) dim_values->data);
}

gboolean
clika_plan_sees_same_elements (const ClikaPlan *plan, ClikaTensor *const *inputs,
                               const GArray *dim_values)
{
  for (guint i = 0; i < plan->unknowns->len; i++) {
    const ClikaUnknown *unknown = &g_array_index (plan->unknowns, ClikaUnknown, i);
    if (unknown->is_element &&
        g_array_index (dim_values, gint64, unknown->index) !=
            clika_feed_read_element (inputs[unknown->slot], unknown->position))
      return FALSE;
  }
  return TRUE;
}
