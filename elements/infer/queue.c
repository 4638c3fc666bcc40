#include "elements/infer/queue.h"

#include "elements/common/picture.h"

typedef struct {
  ClikaQueue *queue;
  ClikaQueueItem item;
  /* Set while the engine has the frame, or its outcome. */
  ClikaJob *job;
  ClikaPicture picture;
  gboolean ready; /* guarded by the queue's lock */
} Slot;

struct ClikaQueue {
  ClikaAnalyzer *analyzer;
  guint capacity;
  Slot *slots; /* a ring */

  GMutex lock;
  GCond adder_wakes, taker_wakes;
  guint first, length, depth;
  gboolean taker_is_busy, flushing;
  /* A stack, so that a short queue keeps using the same jobs and their memory. */
  GPtrArray *idle_jobs;
};

ClikaQueue *
clika_queue_new (ClikaAnalyzer *analyzer, guint capacity)
{
  ClikaQueue *queue = g_new0 (ClikaQueue, 1);

  queue->analyzer = clika_analyzer_ref (analyzer);
  queue->capacity = queue->depth = capacity;
  queue->slots = g_new0 (Slot, capacity);
  queue->idle_jobs = g_ptr_array_new_full (capacity, (GDestroyNotify) clika_job_free);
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
  g_ptr_array_unref (queue->idle_jobs);
  clika_analyzer_unref (queue->analyzer);
  g_cond_clear (&queue->adder_wakes);
  g_cond_clear (&queue->taker_wakes);
  g_mutex_clear (&queue->lock);
  g_free (queue->slots);
  g_free (queue);
}

static Slot *
get_slot (const ClikaQueue *queue, guint position)
{
  return &queue->slots[(queue->first + position) % queue->capacity];
}

void
clika_queue_set_depth (ClikaQueue *queue, guint depth)
{
  g_mutex_lock (&queue->lock);
  queue->depth = CLAMP (depth, 1, queue->capacity);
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

/* Puts @object at the end of the queue, not yet ready. */
static Slot *
append (ClikaQueue *queue, gpointer object)
{
  Slot *slot = NULL;

  g_mutex_lock (&queue->lock);
  while (!queue->flushing && queue->length >= queue->depth)
    g_cond_wait (&queue->adder_wakes, &queue->lock);
  if (!queue->flushing) {
    slot = get_slot (queue, queue->length++);
    *slot = (Slot){.queue = queue, .item.object = object};
  }
  g_mutex_unlock (&queue->lock);

  if (!slot)
    gst_mini_object_unref (object);
  return slot;
}

static void
mark_ready (ClikaJob *job G_GNUC_UNUSED, gpointer user_data)
{
  Slot *slot = user_data;
  ClikaQueue *queue = slot->queue;

  g_mutex_lock (&queue->lock);
  slot->ready = TRUE;
  if (slot == get_slot (queue, 0))
    g_cond_signal (&queue->taker_wakes);
  g_mutex_unlock (&queue->lock);
}

static ClikaJob *
get_idle_job (ClikaQueue *queue, GError **error)
{
  GPtrArray *jobs = queue->idle_jobs;

  g_mutex_lock (&queue->lock);
  ClikaJob *job = jobs->len > 0 ? g_ptr_array_steal_index (jobs, jobs->len - 1) : NULL;
  g_mutex_unlock (&queue->lock);
  return job ? job : clika_job_new (queue->analyzer, error);
}

gboolean
clika_queue_add_frame (ClikaQueue *queue, GstBuffer *buffer, const GstVideoInfo *info,
                       gboolean analyse)
{
  Slot *slot = append (queue, buffer);
  if (!slot)
    return FALSE;

  if (clika_picture_map (&slot->picture, buffer, info, GST_MAP_READ, &slot->item.error)) {
    slot->item.bytes_copied = slot->picture.bytes_copied;
    if (analyse)
      slot->job = get_idle_job (queue, &slot->item.error);
    else
      slot->item.results = clika_results_new_skipped (slot->picture.view.w, slot->picture.view.h);
    if (!slot->job)
      clika_picture_unmap (&slot->picture);
  }

  if (slot->job) {
    ClikaFrame frame;

    clika_picture_to_frame (&slot->picture, &frame);
    clika_job_submit (slot->job, &frame, mark_ready, slot);
  } else {
    mark_ready (NULL, slot);
  }
  return TRUE;
}

gboolean
clika_queue_add_event (ClikaQueue *queue, GstEvent *event)
{
  Slot *slot = append (queue, event);

  if (slot)
    mark_ready (NULL, slot);
  return slot != NULL;
}

/* Needs the lock, and the first slot ready. */
static void
remove_first (ClikaQueue *queue, ClikaQueueItem *item)
{
  Slot *slot = get_slot (queue, 0);

  *item = slot->item;
  if (slot->job) {
    item->results = clika_job_finish (slot->job, &item->seconds, &item->error);
    clika_picture_unmap (&slot->picture);
    g_ptr_array_add (queue->idle_jobs, slot->job);
  }
  queue->first = (queue->first + 1) % queue->capacity;
  queue->length--;
}

gboolean
clika_queue_take (ClikaQueue *queue, ClikaQueueItem *item)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);

  queue->taker_is_busy = FALSE;
  if (queue->length == 0)
    g_cond_signal (&queue->adder_wakes);
  while (!queue->flushing && !(queue->length > 0 && get_slot (queue, 0)->ready))
    g_cond_wait (&queue->taker_wakes, &queue->lock);
  if (queue->flushing)
    return FALSE;

  remove_first (queue, item);
  queue->taker_is_busy = TRUE;
  g_cond_signal (&queue->adder_wakes);
  return TRUE;
}

gboolean
clika_queue_drain (ClikaQueue *queue)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);

  while (!queue->flushing && (queue->length > 0 || queue->taker_is_busy))
    g_cond_wait (&queue->adder_wakes, &queue->lock);
  return !queue->flushing;
}

static gboolean
outlasts_flush (gpointer object)
{
  return GST_IS_EVENT (object) && GST_EVENT_IS_STICKY (object) &&
         GST_EVENT_TYPE (object) != GST_EVENT_SEGMENT && GST_EVENT_TYPE (object) != GST_EVENT_EOS;
}

void
clika_queue_clear (ClikaQueue *queue, GstPad *pad)
{
  /* Without the lock, which the callback of a cancelled job takes. */
  for (guint i = 0; i < queue->length; i++)
    if (get_slot (queue, i)->job)
      clika_job_cancel (get_slot (queue, i)->job);

  while (queue->length > 0) {
    ClikaQueueItem item;

    g_mutex_lock (&queue->lock);
    while (!get_slot (queue, 0)->ready)
      g_cond_wait (&queue->taker_wakes, &queue->lock);
    remove_first (queue, &item);
    g_mutex_unlock (&queue->lock);

    if (pad && outlasts_flush (item.object))
      gst_pad_store_sticky_event (pad, GST_EVENT_CAST (item.object));
    gst_mini_object_unref (item.object);
    g_clear_pointer (&item.results, clika_results_unref);
    g_clear_error (&item.error);
  }
  queue->taker_is_busy = FALSE;
}
