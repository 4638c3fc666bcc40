#include "engine/plan/execution.h"

#include "engine/core/memory.h"
#include "engine/graph/layout.h"
#include "engine/operators/operator.h"
#include "engine/passes/passes.h"
#include "engine/plan/binding.h"
#include "engine/plan/borders.h"
#include "engine/plan/chain.h"
#include "engine/plan/screen.h"
#include "engine/plan/sieve.h"
#include "kernels/cpu/share.h"

const ClikaValue *
clika_node_get_operand (const ClikaNode *node, guint index)
{
  if (index >= node->n_inputs)
    return node->outputs[index - node->n_inputs];
  return clika_node_reads (node, index) ? node->inputs[index] : NULL;
}

ClikaCall
clika_step_make_call (const ClikaStep *step, ClikaView *views, const gint64 *dim_values)
{
  const ClikaNode *node = step->node;

  for (guint i = 0; i < node->n_inputs + node->n_outputs; i++) {
    const ClikaValue *operand = clika_node_get_operand (node, i);
    views[i] = operand ? clika_value_to_view (operand, dim_values) : (ClikaView){0};
  }
  return (ClikaCall){.params = node->params,
                     .prepared = step->prepared,
                     .n_inputs = node->n_inputs,
                     .n_outputs = node->n_outputs,
                     .inputs = views,
                     .outputs = views + node->n_inputs,
                     .dim_values = dim_values};
}

static ClikaExecution *
execution_new (const ClikaPlan *plan)
{
  ClikaExecution *execution = g_new (ClikaExecution, 1);
  gsize n_views = 0;

  for (guint i = 0; i < plan->steps->len; i++) {
    const ClikaNode *node = clika_plan_get_step (plan, i)->node;
    n_views += node->n_inputs + node->n_outputs;
  }
  *execution = (ClikaExecution){
      .plan = plan,
      .link.data = execution,
      .dim_values = g_new (gint64, clika_symbols_count_values (plan->symbols)),
      .calls = g_new (ClikaCall, plan->steps->len),
      .runs = g_new (ClikaRunFunc, plan->steps->len),
      .stretches = plan->accelerator ? g_new0 (ClikaStretch, plan->steps->len) : NULL,
      .marks = g_new (ClikaRowMarks, plan->n_levels),
      .borders = clika_plan_skips_rows (plan) ? clika_borders_new (plan) : NULL,
      .views = g_new (ClikaView, n_views),
      .relocations = g_new (ClikaRelocation, n_views),
      .extents = g_new (ClikaExtent, plan->storages->len),
  };
  return execution;
}

static void
free_arena (ClikaExecution *execution, ClikaSide side)
{
  const ClikaDevice *device = execution->plan->devices[side];

  clika_device_free (device, execution->plan->context->allocator,
                     g_steal_pointer (&execution->arenas[side]), execution->arena_sizes[side]);
}

static gboolean
reserve_arena (ClikaExecution *execution, ClikaSide side, gsize size, GError **error)
{
  const ClikaDevice *device = execution->plan->devices[side];

  if (!execution->arenas[side] || size > execution->arena_sizes[side]) {
    free_arena (execution, side);
    size = clika_memory_grow (execution->arena_sizes[side], size);
    execution->arenas[side] =
        clika_device_allocate (device, execution->plan->context->allocator, size, error);
    execution->arena_sizes[side] = execution->arenas[side] ? size : 0;
  }
  return execution->arenas[side] != NULL;
}

void
clika_execution_free (ClikaExecution *execution)
{
  clika_execution_drop_recordings (execution);
  clika_sieves_free (execution);
  if (execution->queue)
    execution->plan->accelerator->queue_free (execution->queue);
  free_arena (execution, CLIKA_ON_HOST);
  free_arena (execution, CLIKA_ON_ACCELERATOR);
  g_clear_pointer (&execution->borders, clika_borders_free);
  g_free (execution->marks);
  g_free (execution->stretches);
  g_free (execution->extents);
  g_free (execution->relocations);
  g_free (execution->views);
  g_free (execution->runs);
  g_free (execution->calls);
  g_free (execution->dim_values);
  g_free (execution);
}

static gboolean
has_work (const ClikaCall *call)
{
  for (guint i = 0; i < call->n_outputs; i++)
    if (call->outputs[i].type && clika_view_count (&call->outputs[i]) > 0)
      return TRUE;
  return FALSE;
}

/* Returns the most scratch memory that a step needs. */
static gsize
bind_sizes (ClikaExecution *execution)
{
  const ClikaPlan *plan = execution->plan;
  ClikaView *views = execution->views;
  gsize scratch = 0;

  for (guint i = 0; i < plan->steps->len; i++) {
    const ClikaStep *step = clika_plan_get_step (plan, i);
    const ClikaKernel *kernel = step->node->kernel;
    ClikaCall *call = &execution->calls[i];

    *call = clika_step_make_call (step, views, execution->dim_values);
    views += call->n_inputs + call->n_outputs;
    execution->runs[i] = step->chain_length > 0 && has_work (call) ? step->run : NULL;
    if (execution->runs[i] && step->chain_length == 1 && kernel && kernel->scratch_size) {
      gsize needed = kernel->scratch_size (call, (int) plan->context->threads);
      scratch = MAX (scratch, needed);
    } else if (execution->runs[i] && !kernel && step->node->op->scratch_size) {
      gsize needed = step->node->op->scratch_size (call);
      scratch = MAX (scratch, needed);
    }
  }

  execution->chain_scratch_size = 0;
  for (guint i = 0; i < plan->steps->len; i++) {
    const ClikaStep *step = clika_plan_get_step (plan, i);
    if (step->screen.level && !step->screen.gives_scores) {
      gsize needed = clika_screen_get_scratch_size (execution, i);
      scratch = MAX (scratch, needed);
    }
    if (step->chain_length > 1) {
      gsize needed = clika_chain_get_scratch_size (step, &execution->calls[i], CLIKA_ALL_ROWS,
                                                   (int) plan->context->threads);
      execution->chain_scratch_size = MAX (execution->chain_scratch_size, needed);
    }
  }
  gsize for_chains = clika_scratch_for_team ((ptrdiff_t) execution->chain_scratch_size,
                                             (int) plan->context->threads);
  return execution->scratch_size = MAX (scratch, for_chains);
}

static void
bind_address (ClikaExecution *execution, ClikaView *view, const ClikaLayout *layout, ClikaSide side)
{
  const ClikaStorage *storage = layout->storage;
  gint64 offset = clika_dim_evaluate (layout->offset, execution->dim_values) *
                  (gint64) clika_type_size (view->type);

  if (storage->kind == CLIKA_STORAGE_ARENA)
    view->data =
        execution->arenas[storage->side] + execution->extents[storage->index].start + offset;
  else if (storage->kind == CLIKA_STORAGE_CONSTANT)
    view->data = storage->weights[side] ? (char *) storage->weights[side] + offset : NULL;
  else if (storage->kind != CLIKA_STORAGE_BANDS)
    execution->relocations[execution->n_relocations++] = (ClikaRelocation){view, storage, offset};
}

static gboolean
bind_accelerator (ClikaExecution *execution, GError **error)
{
  const ClikaPlan *plan = execution->plan;
  gsize size =
      clika_arena_lay_out (plan, CLIKA_ON_ACCELERATOR, execution->dim_values, execution->extents);

  clika_execution_drop_recordings (execution);
  if (!execution->queue)
    execution->queue = plan->accelerator->queue_new (plan->devices[CLIKA_ON_ACCELERATOR], error);
  return execution->queue && reserve_arena (execution, CLIKA_ON_ACCELERATOR, size, error);
}

static gboolean
bind (ClikaExecution *execution, const gint64 *dim_values, GError **error)
{
  const ClikaPlan *plan = execution->plan;

  for (guint i = 0; i < clika_symbols_count_values (plan->symbols); i++) {
    execution->bound = execution->bound && execution->dim_values[i] == dim_values[i];
    execution->dim_values[i] = dim_values[i];
  }
  if (execution->bound)
    return TRUE;

  gsize values_size = clika_arena_lay_out (plan, CLIKA_ON_HOST, dim_values, execution->extents);

  if (!reserve_arena (execution, CLIKA_ON_HOST, values_size + bind_sizes (execution), error) ||
      (plan->accelerator && !bind_accelerator (execution, error)))
    return FALSE;

  execution->n_relocations = 0;
  for (guint s = 0; s < plan->steps->len; s++) {
    const ClikaNode *node = clika_plan_get_step (plan, s)->node;
    ClikaCall *call = &execution->calls[s];
    call->scratch = execution->arenas[CLIKA_ON_HOST] + values_size;
    call->queue = execution->queue;
    for (guint i = 0; i < node->n_inputs + node->n_outputs; i++)
      if (call->inputs[i].type)
        bind_address (execution, &call->inputs[i], &clika_node_get_operand (node, i)->layout,
                      node->side);
  }
  if (plan->sieve && !clika_sieves_bind (execution, error))
    return FALSE;
  execution->bound = TRUE;
  execution->has_run = execution->is_recorded = FALSE;
  return TRUE;
}

/* The one used last comes first, since its arena is warm. */
static void
give_back (ClikaPlan *plan, ClikaExecution *execution)
{
  g_mutex_lock (&plan->lock);
  g_queue_push_head_link (&plan->idle_executions, &execution->link);
  g_mutex_unlock (&plan->lock);
}

gboolean
clika_plan_run (ClikaPlan *plan, ClikaRun *run, GError **error)
{
  g_mutex_lock (&plan->lock);
  GList *idle = g_queue_pop_head_link (&plan->idle_executions);
  plan->n_executions += !idle;
  g_mutex_unlock (&plan->lock);

  ClikaExecution *execution = idle ? idle->data : execution_new (plan);
  gboolean done =
      bind (execution, run->dim_values, error) && clika_execution_run (execution, run, error);
  give_back (plan, execution);
  return done;
}

gboolean
clika_plan_add_request (ClikaPlan *plan, const gint64 *dim_values, GError **error)
{
  g_mutex_lock (&plan->lock);
  plan->n_requests++;
  gboolean lacks_one = plan->n_executions < MIN (plan->n_requests, plan->context->threads);
  plan->n_executions += lacks_one;
  g_mutex_unlock (&plan->lock);
  if (!lacks_one)
    return TRUE;

  ClikaExecution *execution = execution_new (plan);
  gboolean bound = bind (execution, dim_values, error);
  /* Pictures come as a stream, in which no frame should be the one to wait for the pages. */
  if (bound && plan->graph->inputs->len > 0 && plan->feeds[0].picture.channels > 0 &&
      plan->bounded_outputs->len == 0)
    clika_memory_fault_in (execution->arenas[CLIKA_ON_HOST], execution->arena_sizes[CLIKA_ON_HOST]);
  give_back (plan, execution);
  return bound;
}

void
clika_plan_remove_request (ClikaPlan *plan)
{
  g_mutex_lock (&plan->lock);
  plan->n_requests--;
  g_mutex_unlock (&plan->lock);
}
