/* A queue is a context whose eager operations, modules, operator calls and model calls return at
 * once and run in order on a thread of its own. All of this is thread-safe.
 *
 * What they return is a tensor that is not ready. It can be given to further work, on any queue,
 * and anything that reads it, even its shape, waits. If the work fails, so does all that depends on
 * it. The tensor then has no type and no elements, and functions with an error give the cause.
 *
 * Queued work keeps references to its operands, whose elements must not change until it is done. */
#pragma once

#include <clika/model.h>

G_BEGIN_DECLS

/* A queue that runs as @context, which may be NULL, does. Free with clika_context_unref(), which
 * does not wait: the work still runs. */
CLIKA_API ClikaContext *clika_queue_new (ClikaContext *context, GError **error);
/* Returns when all that has been queued so far is done, and has dropped its references. */
CLIKA_API gboolean clika_queue_wait (ClikaContext *queue, GError **error);

/* TRUE once its work has ended, well or not. It does not wait. */
CLIKA_API gboolean clika_tensor_is_ready (const ClikaTensor *tensor);
/* Waits for the work that makes @tensor, if there is any, and gives its failure. */
CLIKA_API gboolean clika_tensor_wait (const ClikaTensor *tensor, GError **error);

/* @error is NULL on success. Both belong to the caller of the callback. */
typedef void (*ClikaReadyCallback) (ClikaTensor *tensor, const GError *error, gpointer user_data);

/* Calls @callback exactly once: before returning if @tensor is ready or NULL, and otherwise on its
 * queue's thread. There it may queue more work. Waiting for that queue's own work would never end,
 * and fails. The other outputs of the same call are ready by then. */
CLIKA_API void clika_tensor_on_ready (ClikaTensor *tensor, ClikaReadyCallback callback,
                                      gpointer user_data);

/* A model's input or output: the one of that @name or, with NULL, the slot that is its own place
 * in the array. */
typedef struct {
  const char *name;
  ClikaTensor *tensor;
} ClikaBinding;

/* Runs @model, in its own context: in turn on @queue or, if that is NULL, now. The tensor of each
 * of @outputs is set to a new reference, or to NULL on failure. */
CLIKA_API gboolean clika_model_call (ClikaContext *queue, ClikaModel *model,
                                     const ClikaBinding *inputs, guint n_inputs,
                                     ClikaBinding *outputs, guint n_outputs, GError **error);

G_END_DECLS
