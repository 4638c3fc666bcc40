/* clikainfer's bounded queue. Works run while they wait in it, and leave in the order they came,
 * with the events between them. One thread adds and one takes.
 *
 * Of a live stream's frames one runs at a time, and those that arrive meanwhile wait behind it. If
 * the model cannot catch up with them, all but the newest are skipped. */
#pragma once

#include "elements/infer/handler.h"

typedef struct ClikaQueue ClikaQueue;

typedef struct {
  guint depth;   /* the most works that it holds */
  guint at_once; /* the most that run */
  gboolean may_skip;
} ClikaQueueLimits;

/* It begins as flushing. */
ClikaQueue *clika_queue_new (void);
void clika_queue_free (ClikaQueue *queue);

void clika_queue_set_limits (ClikaQueue *queue, ClikaQueueLimits limits);

/* Waits for room and takes @work. Fails when the queue is flushing. If it may skip, it does not
 * wait long for the model: it drops a frame instead, and counts that in *@n_dropped. */
gboolean clika_queue_add (ClikaQueue *queue, ClikaWork *work, guint *n_dropped);

/* Waits until the oldest work is over, and hands it on, not yet finished. NULL when the queue is
 * flushing. */
ClikaWork *clika_queue_take (ClikaQueue *queue);

/* Gives up the room of the work that was taken, once it has been finished. */
void clika_queue_release (ClikaQueue *queue);

/* Waits until the taker has dealt with every work and has come back for more. Fails when the queue
 * is flushing. */
gboolean clika_queue_drain (ClikaQueue *queue);

/* While the queue is flushing, every wait fails at once and no work starts. */
void clika_queue_set_flushing (ClikaQueue *queue, gboolean flushing);
gboolean clika_queue_is_flushing (ClikaQueue *queue);

/* Cancels and drops everything, once both threads have left. Sticky events that outlast a flush
 * are stored on @pad, unless that is NULL. */
void clika_queue_clear (ClikaQueue *queue, GstPad *pad);
