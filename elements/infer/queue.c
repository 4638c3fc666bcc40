#include "elements/infer/queue.h"

/* A model that keeps up on average may work off a burst of frames, until they are this stale. */
#define MAX_WAIT (250 * G_TIME_SPAN_MILLISECOND)

enum {
  WAITING,
  RUNNING,
  OVER,
};

struct ClikaQueue {
  GMutex lock; /* guards the rest, and the stage and times of the works in it */
  GCond adder_wakes, taker_wakes;
  ClikaQueueLimits limits;
  GQueue works;
  guint n_waiting, n_running;
  guint n_taken;     /* and not yet released */
  gboolean starting; /* some thread is in start_works() */
  gboolean taker_is_busy, flushing;
  gint64 usual_time; /* a moving mean of how long a frame runs */
};

ClikaQueue *
clika_queue_new (void)
{
  ClikaQueue *queue = g_new0 (ClikaQueue, 1);

  queue->limits = (ClikaQueueLimits){.depth = 1, .at_once = 1};
  queue->flushing = TRUE;
  g_mutex_init (&queue->lock);
  g_cond_init (&queue->adder_wakes);
  g_cond_init (&queue->taker_wakes);
  return queue;
}

void
clika_queue_free (ClikaQueue *queue)
{
  clika_queue_clear (queue, NULL);
  g_cond_clear (&queue->adder_wakes);
  g_cond_clear (&queue->taker_wakes);
  g_mutex_clear (&queue->lock);
  g_free (queue);
}

void
clika_queue_set_limits (ClikaQueue *queue, ClikaQueueLimits limits)
{
  g_mutex_lock (&queue->lock);
  queue->limits = limits;
  g_mutex_unlock (&queue->lock);
}

void
clika_queue_set_flushing (ClikaQueue *queue, gboolean flushing)
{
  g_mutex_lock (&queue->lock);
  queue->flushing = flushing;
  g_cond_signal (&queue->adder_wakes);
  g_cond_signal (&queue->taker_wakes);
  g_mutex_unlock (&queue->lock);
}

gboolean
clika_queue_is_flushing (ClikaQueue *queue)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);

  return queue->flushing;
}

static void
drop (ClikaWork *work)
{
  work->dropped = TRUE;
  if (!work->event)
    work->handler->klass->finish (work);
  clika_work_free (work);
}

/* Choosing and starting works. All of it needs the lock. */

static gboolean
first_is_over (const ClikaQueue *queue)
{
  return queue->works.head && ((ClikaWork *) queue->works.head->data)->stage == OVER;
}

static ClikaWork *
find_waiting (const GList *from)
{
  while (from && ((ClikaWork *) from->data)->stage != WAITING)
    from = from->next;
  return from ? from->data : NULL;
}

/* Whether running @frame would leave the stream further behind than it is. */
static gboolean
is_overtaken (const ClikaQueue *queue, const ClikaWork *frame, gint64 now)
{
  const ClikaWork *next = find_waiting (frame->link.next);
  if (!frame->buffer || !next || !next->buffer)
    return FALSE;

  GstClockTime time = GST_BUFFER_PTS (frame->buffer), next_time = GST_BUFFER_PTS (next->buffer);
  gboolean keeps_up = GST_CLOCK_TIME_IS_VALID (time) && GST_CLOCK_TIME_IS_VALID (next_time) &&
                      GST_CLOCK_DIFF (time, next_time) >= queue->usual_time * GST_USECOND;
  if (keeps_up && now - frame->arrived <= MAX_WAIT)
    return FALSE;

  /* Several models in a row had better look at the same frames. */
  while (!frame->skipped_earlier && next && next->skipped_earlier)
    next = find_waiting (next->link.next);
  return next != NULL;
}

/* One thread at a time does this for all, so works start in order, and one that ends at once does
 * not nest the start of the next. */
static void
start_works (ClikaQueue *queue)
{
  if (queue->starting) {
    if (first_is_over (queue))
      g_cond_signal (&queue->taker_wakes);
    return;
  }

  queue->starting = TRUE;
  while (!queue->flushing && queue->n_waiting > 0 && queue->n_running < queue->limits.at_once) {
    ClikaWork *work = find_waiting (queue->works.head);

    queue->n_waiting--;
    work->started = g_get_monotonic_time ();
    if (queue->limits.may_skip && is_overtaken (queue, work, work->started)) {
      work->skipped = TRUE;
      work->stage = OVER;
      continue;
    }
    work->stage = RUNNING;
    queue->n_running++;
    /* The work may end, and leave, before the call returns. */
    ClikaHandler *handler = clika_handler_ref (work->handler);
    g_mutex_unlock (&queue->lock);
    handler->klass->start (work);
    clika_handler_unref (handler);
    g_mutex_lock (&queue->lock);
  }
  queue->starting = FALSE;
  if (first_is_over (queue) || queue->flushing)
    g_cond_signal (&queue->taker_wakes);
  if (queue->works.length == 0)
    g_cond_signal (&queue->adder_wakes);
}

void
clika_work_end (ClikaWork *work)
{
  ClikaQueue *queue = work->queue;

  g_mutex_lock (&queue->lock);
  work->stage = OVER;
  work->ended = g_get_monotonic_time ();
  if (work->buffer) {
    gint64 change = work->ended - work->started - queue->usual_time;
    queue->usual_time += queue->usual_time > 0 ? change / 4 : change;
  }
  queue->n_running--;
  start_works (queue);
  g_mutex_unlock (&queue->lock);
}

/* Adding and taking */

/* Takes out the frame that is least missed: a skipped one or else the oldest that waits. */
static ClikaWork *
remove_spare_frame (ClikaQueue *queue)
{
  for (GList *link = queue->works.head; link; link = link->next) {
    ClikaWork *work = link->data;

    if (work->buffer && (work->skipped || work->stage == WAITING)) {
      queue->n_waiting -= work->stage == WAITING;
      g_queue_unlink (&queue->works, link);
      return work;
    }
  }
  return NULL;
}

/* Needs the lock. Returns a frame that had to make way, if any. */
static ClikaWork *
wait_for_room (ClikaQueue *queue)
{
  while (!queue->flushing && queue->works.length + queue->n_taken >= queue->limits.depth) {
    const ClikaWork *first = g_queue_peek_head (&queue->works);
    gboolean model_holds_up = queue->limits.may_skip && first && first->stage == RUNNING;
    gint64 deadline = model_holds_up ? first->started + MAX_WAIT : 0;
    ClikaWork *spare;

    if (model_holds_up && g_get_monotonic_time () < deadline)
      g_cond_wait_until (&queue->adder_wakes, &queue->lock, deadline);
    else if (model_holds_up && (spare = remove_spare_frame (queue)))
      return spare;
    else
      g_cond_wait (&queue->adder_wakes, &queue->lock);
  }
  return NULL;
}

gboolean
clika_queue_add (ClikaQueue *queue, ClikaWork *work, guint *n_dropped)
{
  g_mutex_lock (&queue->lock);
  ClikaWork *spare = wait_for_room (queue);
  gboolean added = !queue->flushing;
  if (added) {
    work->queue = queue;
    work->arrived = g_get_monotonic_time ();
    work->stage = work->event || work->skipped || work->error ? OVER : WAITING;
    queue->n_waiting += work->stage == WAITING;
    g_queue_push_tail_link (&queue->works, &work->link);
    start_works (queue);
  }
  g_mutex_unlock (&queue->lock);

  *n_dropped = spare != NULL;
  if (spare)
    drop (spare);
  if (!added)
    drop (work);
  return added;
}

ClikaWork *
clika_queue_take (ClikaQueue *queue)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);

  queue->taker_is_busy = FALSE;
  if (queue->works.length == 0)
    g_cond_signal (&queue->adder_wakes);
  while (!queue->flushing && !first_is_over (queue))
    g_cond_wait (&queue->taker_wakes, &queue->lock);
  if (queue->flushing)
    return NULL;

  queue->taker_is_busy = TRUE;
  queue->n_taken = 1;
  return g_queue_pop_head_link (&queue->works)->data;
}

void
clika_queue_release (ClikaQueue *queue)
{
  g_mutex_lock (&queue->lock);
  queue->n_taken = 0;
  g_cond_signal (&queue->adder_wakes);
  g_mutex_unlock (&queue->lock);
}

gboolean
clika_queue_drain (ClikaQueue *queue)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);

  while (!queue->flushing && (queue->works.length > 0 || queue->taker_is_busy || queue->starting))
    g_cond_wait (&queue->adder_wakes, &queue->lock);
  return !queue->flushing;
}

static gboolean
outlasts_flush (const GstEvent *event)
{
  return event && GST_EVENT_IS_STICKY (event) && GST_EVENT_TYPE (event) != GST_EVENT_SEGMENT &&
         GST_EVENT_TYPE (event) != GST_EVENT_EOS;
}

void
clika_queue_clear (ClikaQueue *queue, GstPad *pad)
{
  ClikaHandler *cancelled = NULL;

  g_mutex_lock (&queue->lock);
  while (queue->starting)
    g_cond_wait (&queue->taker_wakes, &queue->lock);
  g_mutex_unlock (&queue->lock);

  /* Without the lock, which a cancelled work takes as it ends. */
  for (const GList *link = queue->works.head; link; link = link->next) {
    ClikaHandler *handler = ((ClikaWork *) link->data)->handler;

    if (handler != cancelled && handler->klass->cancel)
      handler->klass->cancel (handler);
    cancelled = handler;
  }

  g_mutex_lock (&queue->lock);
  while (queue->n_running > 0)
    g_cond_wait (&queue->taker_wakes, &queue->lock);
  queue->n_waiting = 0;
  queue->taker_is_busy = FALSE;
  g_mutex_unlock (&queue->lock);

  while (queue->works.head) {
    ClikaWork *work = g_queue_pop_head_link (&queue->works)->data;

    if (pad && outlasts_flush (work->event))
      gst_pad_store_sticky_event (pad, work->event);
    drop (work);
  }
}
