#include "engine/plan/execution.h"

#include <time.h>

#include "engine/core/error.h"
#include "engine/graph/layout.h"
#include "engine/passes/passes.h"
#include "engine/plan/arena.h"

/* A view into an input or output tensor, whose address changes from run to run. */
typedef struct {
  ClikaView *view;
  const ClikaStorage *storage;
  gint64 offset;
} Relocation;

struct ClikaExecution {
  const ClikaPlan *plan;
  GList link; /* among the plan's idle ones */
  gboolean bound;
  gint64 *dim_values;
  ClikaCall *calls;   /* for each step */
  ClikaRunFunc *runs; /* for each step; NULL where every output is empty */
  ClikaView *views;
  Relocation *relocations;
  guint n_relocations;
  ClikaExtent *extents;
  const ClikaStorage **workspace;
  char *arena;
  gsize arena_size;
};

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
    const ClikaNode *node = g_array_index (plan->steps, ClikaStep, i).node;
    n_views += node->n_inputs + node->n_outputs;
  }
  *execution = (ClikaExecution){
      .plan = plan,
      .link.data = execution,
      .dim_values = g_new (gint64, clika_symbols_count_values (plan->symbols)),
      .calls = g_new (ClikaCall, plan->steps->len),
      .runs = g_new (ClikaRunFunc, plan->steps->len),
      .views = g_new (ClikaView, n_views),
      .relocations = g_new (Relocation, n_views),
      .extents = g_new (ClikaExtent, plan->storages->len),
      .workspace = g_new (const ClikaStorage *, plan->storages->len),
  };
  return execution;
}

static void
free_arena (ClikaExecution *execution)
{
  const ClikaDevice *device = execution->plan->context->device;

  if (execution->arena)
    device->klass->free (device, g_steal_pointer (&execution->arena));
}

void
clika_execution_free (ClikaExecution *execution)
{
  free_arena (execution);
  g_free (execution->workspace);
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
    const ClikaStep *step = &g_array_index (plan->steps, ClikaStep, i);
    const ClikaKernel *kernel = step->node->kernel;
    ClikaCall *call = &execution->calls[i];

    *call = clika_step_make_call (step, views, execution->dim_values);
    views += call->n_inputs + call->n_outputs;
    execution->runs[i] = has_work (call) ? step->run : NULL;
    if (execution->runs[i] && kernel && kernel->scratch_size) {
      gsize needed = kernel->scratch_size (call, (int) plan->context->threads);
      scratch = MAX (scratch, needed);
    }
  }
  return scratch;
}

static void
bind_address (ClikaExecution *execution, ClikaView *view, const ClikaLayout *layout)
{
  const ClikaStorage *storage = layout->storage;
  gint64 offset = clika_dim_evaluate (layout->offset, execution->dim_values) *
                  (gint64) clika_type_size (view->type);

  if (storage->kind == CLIKA_STORAGE_ARENA)
    view->data = execution->arena + execution->extents[storage->index].start + offset;
  else if (storage->kind == CLIKA_STORAGE_CONSTANT)
    view->data = storage->weights ? (char *) storage->weights + offset : NULL;
  else
    execution->relocations[execution->n_relocations++] = (Relocation){view, storage, offset};
}

static gboolean
bind (ClikaExecution *execution, const gint64 *dim_values, GError **error)
{
  const ClikaPlan *plan = execution->plan;
  const ClikaDevice *device = plan->context->device;

  for (guint i = 0; i < clika_symbols_count_values (plan->symbols); i++) {
    execution->bound = execution->bound && execution->dim_values[i] == dim_values[i];
    execution->dim_values[i] = dim_values[i];
  }
  if (execution->bound)
    return TRUE;

  gsize values_size =
      clika_arena_lay_out (plan, dim_values, execution->extents, execution->workspace);
  gsize size = values_size + bind_sizes (execution);
  if (!execution->arena || size > execution->arena_size) {
    free_arena (execution);
    execution->arena = device->klass->allocate (device, size, error);
    execution->arena_size = size;
    if (!execution->arena)
      return FALSE;
  }

  execution->n_relocations = 0;
  for (guint s = 0; s < plan->steps->len; s++) {
    const ClikaNode *node = g_array_index (plan->steps, ClikaStep, s).node;
    ClikaCall *call = &execution->calls[s];
    call->scratch = execution->arena + values_size;
    for (guint i = 0; i < node->n_inputs + node->n_outputs; i++)
      if (call->inputs[i].type)
        bind_address (execution, &call->inputs[i], &clika_node_get_operand (node, i)->layout);
  }
  execution->bound = TRUE;
  return TRUE;
}

static double
read_clock (void)
{
  struct timespec now;
  clock_gettime (CLOCK_MONOTONIC, &now);
  return (double) now.tv_sec + 1e-9 * (double) now.tv_nsec;
}

static gboolean
run_steps (ClikaExecution *execution, const ClikaRun *run, GError **error)
{
  const GArray *steps = execution->plan->steps;

  for (guint i = 0; i < execution->n_relocations; i++) {
    const Relocation *relocation = &execution->relocations[i];
    ClikaTensor *const *tensors =
        relocation->storage->kind == CLIKA_STORAGE_INPUT ? run->inputs : run->outputs;
    relocation->view->data =
        (char *) clika_tensor_get_data (tensors[relocation->storage->slot]) + relocation->offset;
  }

  for (guint i = 0; i < steps->len; i++) {
    if (g_atomic_int_get (run->cancelled))
      return CLIKA_FAIL (error, CANCELLED, "the request was cancelled");

    double start = run->seconds ? read_clock () : 0;
    execution->calls[i].team = run->team;
    if (execution->runs[i] && !execution->runs[i](&execution->calls[i], error))
      return clika_node_blame (g_array_index (steps, ClikaStep, i).node, error);
    if (run->seconds)
      run->seconds[i] = read_clock () - start;
  }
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
clika_plan_run (ClikaPlan *plan, const ClikaRun *run, GError **error)
{
  g_mutex_lock (&plan->lock);
  GList *idle = g_queue_pop_head_link (&plan->idle_executions);
  plan->n_executions += !idle;
  g_mutex_unlock (&plan->lock);

  ClikaExecution *execution = idle ? idle->data : execution_new (plan);
  gboolean done = bind (execution, run->dim_values, error) && run_steps (execution, run, error);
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
