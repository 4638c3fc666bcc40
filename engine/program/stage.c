#include "engine/core/tensor.h"
#include "engine/graph/copy.h"
#include "engine/program/program.h"

/* Enough for a few sizes that are each 0, 1 or more, which is what most guards ask. */
#define MAX_CACHED_PLANS 16

ClikaStage *
clika_stage_new (void)
{
  ClikaStage *stage = g_new (ClikaStage, 1);

  *stage = (ClikaStage){
      .graph = clika_graph_new (),
      .inputs = g_array_new (FALSE, FALSE, sizeof (guint)),
      .outputs = g_array_new (FALSE, FALSE, sizeof (guint)),
      .ports = g_array_new (FALSE, FALSE, sizeof (ClikaPort)),
      .bodies = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_program_free),
  };
  g_mutex_init (&stage->lock);
  return stage;
}

void
clika_stage_free (ClikaStage *stage)
{
  if (!stage)
    return;
  g_queue_clear_full (&stage->plans, (GDestroyNotify) clika_plan_unref);
  g_mutex_clear (&stage->lock);
  g_ptr_array_unref (stage->bodies);
  g_array_unref (stage->ports);
  g_array_unref (stage->outputs);
  g_array_unref (stage->inputs);
  clika_graph_unref (stage->graph);
  g_free (stage);
}

void
clika_program_free (ClikaProgram *program)
{
  if (!program)
    return;
  g_ptr_array_unref (program->stages);
  g_ptr_array_unref (program->registers);
  g_array_unref (program->outputs);
  g_free (program);
}

ClikaPlan *
clika_stage_get_plan (ClikaStage *stage, ClikaContext *context, const ClikaFeed *feeds,
                      ClikaTensor *const *inputs, GArray *dim_values, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stage->lock);

  for (GList *link = stage->plans.head; link; link = link->next)
    if (((ClikaPlan *) link->data)->context == context &&
        clika_plan_serves (link->data, feeds, inputs, dim_values)) {
      g_queue_unlink (&stage->plans, link);
      g_queue_push_head_link (&stage->plans, link);
      return clika_plan_ref (link->data);
    }

  ClikaLoading loading;
  clika_loading_begin (&loading);
  g_autoptr (ClikaPlan) plan =
      clika_plan_compile (context, clika_graph_copy (stage->graph),
                          (const ClikaPort *) stage->ports->data, feeds, inputs, error);
  if (!clika_loading_end (&loading, error) || !plan)
    return NULL;
  clika_plan_serves (plan, feeds, inputs, dim_values);
  g_queue_push_head (&stage->plans, clika_plan_ref (plan));
  if (stage->plans.length > MAX_CACHED_PLANS)
    clika_plan_unref (g_queue_pop_tail (&stage->plans));
  return g_steal_pointer (&plan);
}

void
clika_stage_forget_plan (ClikaStage *stage, const ClikaPlan *plan)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stage->lock);

  if (g_queue_remove (&stage->plans, plan))
    clika_plan_unref ((ClikaPlan *) plan);
}
