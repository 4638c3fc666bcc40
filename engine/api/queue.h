/* Putting work on a queue. */
#pragma once

#include "engine/devices/context.h"

/* @context is not a queue. @outputs start as NULL, and stay so on failure. */
typedef gboolean (*ClikaWorkFunc) (ClikaContext *context, gpointer data, ClikaTensor *const *inputs,
                                   ClikaTensor **outputs, GError **error);

typedef struct {
  ClikaWorkFunc func;
  gpointer data;
  GDestroyNotify free_data;   /* optional */
  ClikaTensor *const *inputs; /* any may be NULL */
  guint n_inputs, n_outputs;
} ClikaWork;

static inline gboolean
clika_is_queue (const ClikaContext *context)
{
  return context && context->queue;
}

/* Takes the work's data, keeps references to its inputs, and sets @outputs to tensors that are not
 * ready. */
void clika_queue_push (ClikaContext *queue, const ClikaWork *work, ClikaTensor **outputs);
