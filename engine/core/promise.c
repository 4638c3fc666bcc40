/* Tensors that a queue has yet to compute. */
#include <clika/queue.h>

#include "engine/core/error.h"
#include "engine/core/tensor-parts.h"

typedef struct {
  ClikaReadyCallback callback;
  gpointer user_data;
} Watcher;

struct ClikaPromise {
  _Atomic gboolean is_settled; /* set with the lock held */
  GError *failure;
  gconstpointer queue;
  GMutex lock;
  GCond settled;
  GQueue watchers;
};

static _Thread_local gconstpointer own_queue;

void
clika_promise_set_queue (gconstpointer queue)
{
  own_queue = queue;
}

ClikaTensor *
clika_tensor_new_promised (gconstpointer queue)
{
  ClikaTensor *tensor = g_new (ClikaTensor, 1);

  clika_tensor_init (tensor, CLIKA_TYPE_NONE, 1, &(gint64){0});
  tensor->promise = g_new0 (ClikaPromise, 1);
  tensor->promise->queue = queue;
  g_mutex_init (&tensor->promise->lock);
  g_cond_init (&tensor->promise->settled);
  return tensor;
}

void
clika_promise_free (ClikaPromise *promise)
{
  g_clear_error (&promise->failure);
  g_cond_clear (&promise->settled);
  g_mutex_clear (&promise->lock);
  g_free (promise);
}

static void
become (ClikaTensor *tensor, ClikaTensor *result)
{
  tensor->type = result->type;
  tensor->rank = result->rank;
  tensor->count = result->count;
  tensor->data = clika_tensor_get_data (result);
  tensor->device = result->device;
  tensor->medium = result->medium;
  memcpy (tensor->shape, result->shape, result->rank * sizeof *result->shape);
  clika_tensor_set_strides (tensor, result->strides);
  clika_tensor_set_base (tensor, result);
}

void
clika_tensor_settle (ClikaTensor *tensor, ClikaTensor *result, const GError *error)
{
  ClikaPromise *promise = tensor->promise;

  if (result)
    become (tensor, result);
  else if (error)
    promise->failure = g_error_copy (error);
  else
    (void) CLIKA_FAIL (&promise->failure, NOT_FOUND, "the output is an empty optional");
  clika_tensor_unref (result);

  g_mutex_lock (&promise->lock);
  promise->is_settled = TRUE;
  g_cond_broadcast (&promise->settled);
  g_mutex_unlock (&promise->lock);
}

void
clika_tensor_announce (ClikaTensor *tensor)
{
  ClikaPromise *promise = tensor->promise;

  for (Watcher *watcher; (watcher = g_queue_pop_head (&promise->watchers)); g_free (watcher))
    watcher->callback (tensor, promise->failure, watcher->user_data);
}

gboolean
clika_tensor_is_ready (const ClikaTensor *tensor)
{
  return tensor && (!tensor->promise || tensor->promise->is_settled);
}

gboolean
clika_tensor_wait (const ClikaTensor *tensor, GError **error)
{
  if (!CLIKA_GIVEN (tensor, error))
    return FALSE;

  ClikaPromise *promise = tensor->promise;
  if (!promise)
    return TRUE;
  if (!promise->is_settled) {
    if (promise->queue == own_queue)
      return CLIKA_FAIL (error, INVALID_ARGUMENT,
                         "a queue's thread cannot wait for its later work");
    g_mutex_lock (&promise->lock);
    while (!promise->is_settled)
      g_cond_wait (&promise->settled, &promise->lock);
    g_mutex_unlock (&promise->lock);
  }
  if (promise->failure && error && !*error)
    g_propagate_error (error, g_error_copy (promise->failure));
  return !promise->failure;
}

static gboolean
add_watcher (ClikaPromise *promise, Watcher watcher)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&promise->lock);

  if (!promise->is_settled)
    g_queue_push_tail (&promise->watchers, g_memdup2 (&watcher, sizeof watcher));
  return !promise->is_settled;
}

void
clika_tensor_on_ready (ClikaTensor *tensor, ClikaReadyCallback callback, gpointer user_data)
{
  g_autoptr (GError) error = NULL;

  if (!callback ||
      (tensor && tensor->promise && add_watcher (tensor->promise, (Watcher){callback, user_data})))
    return;
  clika_tensor_wait (tensor, &error);
  callback (tensor, error, user_data);
}
