#include "engine/api/queue.h"

#include "engine/api/dispatch.h"
#include "engine/program/runner.h"

typedef struct {
  ClikaWork work;
  ClikaContext *context;
  GThreadPool *queue;
  ClikaTensor *tensors[]; /* its inputs, its promises, and its results */
} Task;

/* Everything else is let go first, so that whoever a promise wakes finds it free. */
static void
run_task (gpointer data, G_GNUC_UNUSED gpointer unused)
{
  g_autofree Task *task = data;
  const ClikaWork *work = &task->work;
  ClikaTensor **promises = task->tensors + work->n_inputs, **results = promises + work->n_outputs;
  g_autoptr (GError) error = NULL;

  clika_promise_set_queue (task->queue);
  work->func (task->context, work->data, task->tensors, results, &error);
  clika_tensors_clear (task->tensors, work->n_inputs);
  if (work->free_data)
    work->free_data (work->data);
  clika_context_unref (task->context);
  for (guint i = 0; i < work->n_outputs; i++)
    clika_tensor_settle (promises[i], results[i], error);
  /* Only now, since the callback of one output may read the others. */
  for (guint i = 0; i < work->n_outputs; i++)
    clika_tensor_announce (promises[i]);
  clika_tensors_clear (promises, work->n_outputs);
  clika_promise_set_queue (NULL);
}

void
clika_queue_push (ClikaContext *queue, const ClikaWork *work, ClikaTensor **outputs)
{
  Task *task =
      g_malloc0 (sizeof *task + (work->n_inputs + 2 * work->n_outputs) * sizeof (gpointer));

  task->work = *work;
  task->queue = queue->queue;
  task->context = clika_context_ref (queue->direct);
  for (guint i = 0; i < work->n_inputs; i++)
    task->tensors[i] = clika_tensor_ref (work->inputs[i]);
  for (guint i = 0; i < work->n_outputs; i++)
    outputs[i] = clika_tensor_ref (task->tensors[work->n_inputs + i] =
                                       clika_tensor_new_promised (task->queue));
  g_thread_pool_push (queue->queue, task, NULL);
}

ClikaContext *
clika_queue_new (ClikaContext *context, GError **error)
{
  ClikaContext *direct = !context         ? clika_context_get_default ()
                         : context->queue ? context->direct
                                          : context;
  g_autoptr (ClikaContext) queue = clika_context_copy (direct);
  g_autoptr (GError) cause = NULL;

  queue->direct = clika_context_ref (direct);
  queue->queue = g_thread_pool_new (run_task, NULL, 1, TRUE, &cause);
  if (!cause)
    return g_steal_pointer (&queue);
  (void) CLIKA_FAIL (error, OUT_OF_MEMORY, "cannot start a queue: %s", cause->message);
  return NULL;
}

static gboolean
mark (G_GNUC_UNUSED ClikaContext *context, G_GNUC_UNUSED gpointer data,
      G_GNUC_UNUSED ClikaTensor *const *inputs, ClikaTensor **marker, GError **error)
{
  return (*marker = clika_tensor_new_bare (CLIKA_TYPE_BOOL, 1, &(gint64){0}, error)) != NULL;
}

gboolean
clika_queue_wait (ClikaContext *queue, GError **error)
{
  g_autoptr (ClikaTensor) marker = NULL;

  if (!clika_is_queue (queue))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the context is not a queue");
  clika_queue_push (queue, &(ClikaWork){mark, .n_outputs = 1}, &marker);
  return clika_tensor_wait (marker, error);
}
