#include "elements/sink/publisher.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "elements/common/backoff.h"

#define MAX_BYTES (64 << 20)
/* Sent and not yet acknowledged. It is libmosquitto's own limit. */
#define MAX_IN_FLIGHT 20
/* A broker that takes no line for this long is waited for no longer. */
#define PATIENCE (2 * G_TIME_SPAN_SECOND)
/* Ample for the thread to close its connection. */
#define TIME_TO_END (G_TIME_SPAN_SECOND / 2)
#define REPORT_PERIOD (10 * G_TIME_SPAN_SECOND)

typedef struct {
  GBytes *text;
  int id;
} Line;

/* The thread holds a reference too, since it may be stuck looking a name up when the sink stops. */
struct ClikaPublisher {
  GWeakRef element;
  ClikaBrokerAddress address;
  guint max_lines;
  int wake_fd;
  GThread *thread;

  /* Of the adder. */
  guint64 drops_reported;
  gint64 next_report;

  GMutex lock; /* guards the rest */
  GCond progressed;
  GQueue waiting, in_flight; /* of Line */
  gsize bytes;               /* of both */
  gint64 patient_until;      /* 0 during an outage */
  gboolean in_outage, stopping, has_ended;
  ClikaLineCounts counts;
};

static void
free_line (gpointer data)
{
  g_bytes_unref (((Line *) data)->text);
  g_free (data);
}

static void
clear_publisher (gpointer data)
{
  ClikaPublisher *self = data;

  g_queue_clear_full (&self->waiting, free_line);
  g_queue_clear_full (&self->in_flight, free_line);
  if (self->wake_fd >= 0)
    close (self->wake_fd);
  clika_broker_address_clear (&self->address);
  g_weak_ref_clear (&self->element);
  g_cond_clear (&self->progressed);
  g_mutex_clear (&self->lock);
}

static void warn (ClikaPublisher *self, const char *format, ...) G_GNUC_PRINTF (2, 3);

static void
warn (ClikaPublisher *self, const char *format, ...)
{
  g_autoptr (GstElement) element = g_weak_ref_get (&self->element);
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  if (element)
    GST_ELEMENT_WARNING (element, RESOURCE, WRITE, ("%s: %s", self->address.location.name, text),
                         (NULL));
}

/* Needs the lock. */
static void
remove_line (ClikaPublisher *self, GQueue *queue, GList *link, guint64 *count)
{
  self->bytes -= g_bytes_get_size (((Line *) link->data)->text);
  free_line (link->data);
  g_queue_delete_link (queue, link);
  (*count)++;
}

/* The thread */

static void
take_receipt (int id, gpointer data)
{
  ClikaPublisher *self = data;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GList *link = self->in_flight.head;

  while (link && ((Line *) link->data)->id != id)
    link = link->next;
  if (link)
    remove_line (self, &self->in_flight, link, &self->counts.published);
  self->patient_until = g_get_monotonic_time () + PATIENCE;
  g_cond_signal (&self->progressed);
}

static gboolean
send_waiting_lines (ClikaPublisher *self, ClikaBroker *broker, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (self->in_outage)
    self->patient_until = g_get_monotonic_time () + PATIENCE;
  self->in_outage = FALSE;
  while (self->waiting.head && self->in_flight.length < MAX_IN_FLIGHT) {
    Line *line = self->waiting.head->data;

    g_queue_push_tail_link (&self->in_flight, g_queue_pop_head_link (&self->waiting));
    if (!clika_broker_publish (broker, line->text, &line->id, error))
      return FALSE;
  }
  return TRUE;
}

/* Takes note of a wake-up. */
static gboolean
should_stop (ClikaPublisher *self)
{
  eventfd_read (self->wake_fd, &(eventfd_t){0});
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  return self->stopping;
}

/* Returns why the connection ended, or NULL if it is time to stop. */
static GError *
use_connection (ClikaPublisher *self, gboolean *was_ready)
{
  GError *error = NULL;
  g_autoptr (ClikaBroker) broker = clika_broker_new (&self->address, take_receipt, self, &error);

  while (!error && !should_stop (self)) {
    *was_ready = clika_broker_is_ready (broker);
    if (!*was_ready || send_waiting_lines (self, broker, &error))
      clika_broker_drive (broker, self->wake_fd, &error);
  }
  return error;
}

/* Lines without a receipt are sent again. Returns whether it is time to stop. */
static gboolean
sit_out (ClikaPublisher *self, gint64 until)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  while (self->in_flight.tail)
    g_queue_push_head_link (&self->waiting, g_queue_pop_tail_link (&self->in_flight));
  self->in_outage = TRUE;
  self->patient_until = 0;
  g_cond_broadcast (&self->progressed);
  while (!self->stopping && g_cond_wait_until (&self->progressed, &self->lock, until))
    continue;
  return self->stopping;
}

static gpointer
publish (gpointer data)
{
  ClikaPublisher *self = data;
  g_auto (ClikaBackoff) backoff = {0};

  for (;;) {
    gboolean was_ready = FALSE;

    clika_backoff_begin_attempt (&backoff);
    g_autoptr (GError) fault = use_connection (self, &was_ready);
    if (!fault)
      break;

    g_autofree char *news = clika_backoff_fail (&backoff, was_ready, fault->message);
    if (news)
      warn (self, "%s", news);
    if (sit_out (self, backoff.retry_at))
      break;
  }
  g_mutex_lock (&self->lock);
  self->has_ended = TRUE;
  g_cond_broadcast (&self->progressed);
  g_mutex_unlock (&self->lock);
  g_atomic_rc_box_release_full (self, clear_publisher);
  return NULL;
}

/* The sink's side */

ClikaPublisher *
clika_publisher_new (GstElement *element, const ClikaBrokerAddress *address, guint max_lines,
                     GError **error)
{
  ClikaPublisher *self = g_atomic_rc_box_new0 (ClikaPublisher);

  g_weak_ref_init (&self->element, element);
  self->address = *address;
  self->max_lines = max_lines;
  g_mutex_init (&self->lock);
  g_cond_init (&self->progressed);
  self->wake_fd = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (self->wake_fd < 0)
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED, "Cannot publish to %s: %s",
                 address->location.name, g_strerror (errno));
  else if (!(self->thread =
                 g_thread_try_new ("clika-mqtt", publish, g_atomic_rc_box_acquire (self), error)))
    g_atomic_rc_box_release (self);

  if (!self->thread) {
    g_atomic_rc_box_release_full (self, clear_publisher);
    return NULL;
  }
  return self;
}

void
clika_publisher_free (ClikaPublisher *self)
{
  const gint64 deadline = g_get_monotonic_time () + TIME_TO_END;

  g_weak_ref_set (&self->element, NULL);
  g_mutex_lock (&self->lock);
  self->stopping = TRUE;
  g_cond_broadcast (&self->progressed);
  eventfd_write (self->wake_fd, 1);
  while (!self->has_ended && g_cond_wait_until (&self->progressed, &self->lock, deadline))
    continue;
  const gboolean has_ended = self->has_ended;
  g_mutex_unlock (&self->lock);

  /* The process may exit next, and OpenSSL must not be torn down under the thread. */
  if (has_ended)
    g_thread_join (self->thread);
  else
    g_thread_unref (self->thread);
  g_atomic_rc_box_release_full (self, clear_publisher);
}

static void
report_drops (ClikaPublisher *self, guint64 dropped)
{
  if (dropped == self->drops_reported)
    return;
  warn (self, "The broker did not take %" G_GUINT64_FORMAT " lines so far, and they are dropped",
        dropped);
  self->drops_reported = dropped;
  self->next_report = g_get_monotonic_time () + REPORT_PERIOD;
}

/* These two need the lock. */

static gboolean
is_overfull (const ClikaPublisher *self)
{
  return self->waiting.length > self->max_lines || self->bytes > MAX_BYTES;
}

static gboolean
wait_for_progress (ClikaPublisher *self)
{
  if (g_get_monotonic_time () >= self->patient_until)
    return FALSE;
  g_cond_wait_until (&self->progressed, &self->lock, self->patient_until);
  return TRUE;
}

void
clika_publisher_add_line (ClikaPublisher *self, const GString *text, gboolean may_wait)
{
  Line *line = g_new0 (Line, 1);

  /* A message needs no line break. */
  line->text = g_bytes_new (text->str, text->len - 1);
  g_mutex_lock (&self->lock);
  if (self->bytes == 0 && !self->in_outage)
    self->patient_until = g_get_monotonic_time () + PATIENCE;
  g_queue_push_tail (&self->waiting, line);
  self->bytes += text->len - 1;
  eventfd_write (self->wake_fd, 1);
  while (may_wait && is_overfull (self) && wait_for_progress (self))
    continue;
  while (is_overfull (self) && self->waiting.head)
    remove_line (self, &self->waiting, self->waiting.head, &self->counts.dropped);
  guint64 dropped = self->counts.dropped;
  g_mutex_unlock (&self->lock);

  if (g_get_monotonic_time () >= self->next_report)
    report_drops (self, dropped);
}

void
clika_publisher_finish (ClikaPublisher *self)
{
  g_mutex_lock (&self->lock);
  while (self->bytes > 0 && wait_for_progress (self))
    continue;
  while (self->bytes > 0) {
    GQueue *queue = self->waiting.head ? &self->waiting : &self->in_flight;
    remove_line (self, queue, queue->head, &self->counts.dropped);
  }
  guint64 dropped = self->counts.dropped;
  g_mutex_unlock (&self->lock);
  report_drops (self, dropped);
}

ClikaLineCounts
clika_publisher_get_counts (ClikaPublisher *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->counts;
}
