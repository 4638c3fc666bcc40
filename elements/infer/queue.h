/* clikainfer's bounded queue. Frames are analysed while they wait in it, several at once, and
 * leave in the order they came, with the events between them. One thread adds and one takes. */
#pragma once

#include <clika/analyzer.h>
#include <gst/video/video.h>

typedef struct ClikaQueue ClikaQueue;

/* What leaves the queue; the taker owns all of it. */
typedef struct {
  GstMiniObject *object; /* a buffer or an event */
  ClikaResults *results; /* for a buffer: these, or an error */
  GError *error;
  ClikaJobSeconds seconds;
  gsize bytes_copied;
} ClikaQueueItem;

/* It holds up to @capacity items, and begins as flushing. */
ClikaQueue *clika_queue_new (ClikaAnalyzer *analyzer, guint capacity);
void clika_queue_free (ClikaQueue *queue);

/* Holds fewer items from now on, or more again, up to the capacity. */
void clika_queue_set_depth (ClikaQueue *queue, guint depth);

/* These wait for room and take @buffer or @event. They fail when the queue is flushing. A frame
 * that is not to be analysed leaves with the results of a skipped one. */
gboolean clika_queue_add_frame (ClikaQueue *queue, GstBuffer *buffer, const GstVideoInfo *info,
                                gboolean analyse);
gboolean clika_queue_add_event (ClikaQueue *queue, GstEvent *event);

/* Waits until the oldest item is ready. Fails when the queue is flushing. */
gboolean clika_queue_take (ClikaQueue *queue, ClikaQueueItem *item);

/* Waits until the taker has dealt with every item and has come back for more. Fails when the queue
 * is flushing. */
gboolean clika_queue_drain (ClikaQueue *queue);

/* While the queue is flushing, every wait fails at once. */
void clika_queue_set_flushing (ClikaQueue *queue, gboolean flushing);

/* Cancels and drops everything, once both threads have left. Sticky events that outlast a flush
 * are stored on @pad, unless that is NULL. */
void clika_queue_clear (ClikaQueue *queue, GstPad *pad);
