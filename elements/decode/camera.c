#include "elements/decode/camera.h"

#include "elements/common/backoff.h"
#include "elements/common/element.h"
#include "elements/decode/relay.h"

/* The first frame waits for the handshake, perhaps a second transport, and a key frame. */
#define TIMEOUTS_TO_BEGIN 3
/* Damaged data makes a decoder warn of every frame. */
#define WARNING_PERIOD (10 * G_TIME_SPAN_SECOND)

#define CLIKA_TYPE_CAMERA (clika_camera_get_type ())
G_DECLARE_FINAL_TYPE (ClikaCamera, clika_camera, CLIKA, CAMERA, GstBin)

struct _ClikaCamera {
  GstBin parent;
  const ClikaReading *reading;
  GTimeSpan timeout;
  ClikaRelay *relay;
  GThread *thread;

  /* Of that thread. */
  GstElement *reader;
  gint64 resumed_at; /* the monotonic time */
  ClikaBackoff backoff;

  GMutex lock; /* guards the rest */
  GCond changed;
  gboolean playing, state_changed, stopping;
  gboolean wants_end, has_ended;
  GError *fault; /* the reader's first */
  gint64 quiet_until;
};

G_DEFINE_FINAL_TYPE (ClikaCamera, clika_camera, GST_TYPE_BIN)

/* Messages come from the element that the application made. */
static GstElement *
get_owner (ClikaCamera *self)
{
  return GST_ELEMENT_PARENT (self);
}

static void
announce (ClikaCamera *self, gboolean connected)
{
  GstStructure *news =
      gst_structure_new ("clika-camera", "uri", G_TYPE_STRING, self->reading->location.name,
                         "connected", G_TYPE_BOOLEAN, connected, NULL);

  gst_element_post_message (get_owner (self),
                            gst_message_new_element (GST_OBJECT (get_owner (self)), news));
}

static void
warn (ClikaCamera *self, const GError *cause, const char *news)
{
  const ClikaLocation *location = &self->reading->location;
  g_autofree char *text = clika_location_hide_secrets (location, news);
  g_autoptr (GError) warning = g_error_new_literal (cause->domain, cause->code, text);

  if (!g_str_has_prefix (text, location->name))
    g_prefix_error (&warning, "%s: ", location->name);
  gst_element_post_message (get_owner (self),
                            gst_message_new_warning (GST_OBJECT (get_owner (self)), warning, NULL));
}

/* What a reader's threads report */

/* Takes @error. */
static void
note_fault (ClikaCamera *self, GError *error)
{
  g_mutex_lock (&self->lock);
  if (!self->fault)
    self->fault = g_steal_pointer (&error);
  g_cond_signal (&self->changed);
  g_mutex_unlock (&self->lock);
  g_clear_error (&error);
}

static void
ask_for_end (ClikaCamera *self)
{
  g_mutex_lock (&self->lock);
  self->wants_end = TRUE;
  g_cond_signal (&self->changed);
  g_mutex_unlock (&self->lock);
}

static void
note_beginning (ClikaCamera *self)
{
  /* From now on, less silence is a stall. */
  g_mutex_lock (&self->lock);
  g_cond_signal (&self->changed);
  g_mutex_unlock (&self->lock);
  announce (self, TRUE);
  gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
}

static void
note_end (ClikaCamera *self)
{
  if (clika_relay_is_finished (self->relay))
    ask_for_end (self);
  else
    note_fault (self,
                g_error_new (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "It has gone away"));
}

static gboolean
may_warn (ClikaCamera *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  gint64 now = g_get_monotonic_time ();

  if (self->fault || now < self->quiet_until)
    return FALSE;
  self->quiet_until = now + WARNING_PERIOD;
  return TRUE;
}

static void
handle_message (GstBin *bin, GstMessage *message)
{
  const GstMessageType harmless = GST_MESSAGE_ELEMENT | GST_MESSAGE_HAVE_CONTEXT |
                                  GST_MESSAGE_LATENCY | GST_MESSAGE_NEED_CONTEXT | GST_MESSAGE_QOS |
                                  GST_MESSAGE_STREAM_STATUS;
  ClikaCamera *self = CLIKA_CAMERA (bin);
  GstMessageType type = GST_MESSAGE_TYPE (message);
  g_autoptr (GError) error = NULL;

  if ((type & harmless && !(type & GST_MESSAGE_EXTENDED)) ||
      (type == GST_MESSAGE_ERROR && clika_relay_is_refused (self->relay))) {
    GST_BIN_CLASS (clika_camera_parent_class)->handle_message (bin, message);
    return;
  }
  if (type == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, NULL);
    note_fault (self, g_steal_pointer (&error));
  } else if (type == GST_MESSAGE_WARNING && may_warn (self)) {
    gst_message_parse_warning (message, &error, NULL);
    warn (self, error, error->message);
  }
  gst_message_unref (message);
}

/* The camera's thread. It holds the lock only to decide what to do next. */

static void
follow_state (ClikaCamera *self, gboolean playing)
{
  self->resumed_at = g_get_monotonic_time ();
  gst_element_set_base_time (self->reader, gst_element_get_base_time (GST_ELEMENT (self)));
  if (gst_element_set_state (self->reader, playing ? GST_STATE_PLAYING : GST_STATE_PAUSED) ==
      GST_STATE_CHANGE_FAILURE)
    note_fault (self, g_error_new (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ,
                                   "It cannot be opened"));
}

static void
connect_reader (ClikaCamera *self)
{
  GError *error = NULL;
  g_autoptr (GstElement) reader = clika_reader_new (self->reading, &error);

  clika_backoff_begin_attempt (&self->backoff);
  if (!reader) {
    note_fault (self, error);
    return;
  }
  self->reader = reader;
  g_object_set (reader, "async-handling", TRUE, NULL);
  /* Motion JPEG has no time but that of its arrival. */
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (reader), "source");
  if (g_str_equal (G_OBJECT_TYPE_NAME (source), "GstSoupHTTPSrc"))
    g_object_set (source, "do-timestamp", TRUE, NULL);
  gst_bin_add (GST_BIN (self), reader);
  clika_relay_connect (self->relay, reader);
  follow_state (self, TRUE);
}

static void
disconnect_reader (ClikaCamera *self)
{
  clika_relay_cut (self->relay);
  clika_bin_clear_child (self, &self->reader);
}

static void
recover (ClikaCamera *self, const GError *fault)
{
  gboolean had_begun = self->reader && clika_relay_get_idle_since (self->relay) > 0;
  g_autofree char *news = clika_backoff_fail (&self->backoff, had_begun, fault->message);

  if (had_begun)
    announce (self, FALSE);
  if (news)
    warn (self, fault, news);
  disconnect_reader (self);
  clika_relay_send_gap (self->relay, self->reading->wish->raw_type);
}

/* When the reader has stalled or, if there is none, is to be made. */
static gint64
get_deadline (ClikaCamera *self)
{
  if (!self->reader)
    return self->backoff.retry_at;

  gint64 idle_since = clika_relay_get_idle_since (self->relay);
  return idle_since > 0 ? MAX (idle_since, self->resumed_at) + self->timeout
                        : self->resumed_at + TIMEOUTS_TO_BEGIN * self->timeout;
}

typedef enum {
  STOP,
  END,
  RECOVER,
  FOLLOW_STATE,
  CONNECT,
} Step;

/* Needs the lock. */
static Step
wait_for_step (ClikaCamera *self)
{
  while (!self->stopping) {
    if (self->wants_end && !self->has_ended)
      return END;
    if (self->fault && !self->has_ended)
      return RECOVER;
    if (self->reader && self->state_changed)
      return FOLLOW_STATE;

    gint64 deadline = get_deadline (self);
    if (!self->playing || self->has_ended)
      g_cond_wait (&self->changed, &self->lock);
    else if (g_get_monotonic_time () < deadline)
      g_cond_wait_until (&self->changed, &self->lock, deadline);
    else if (!self->reader)
      return CONNECT;
    else
      self->fault = g_error_new (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ,
                                 "It has stalled, or sends nothing that can be decoded");
  }
  return STOP;
}

static gpointer
supervise (gpointer data)
{
  ClikaCamera *self = data;
  Step step;

  g_mutex_lock (&self->lock);
  while ((step = wait_for_step (self)) != STOP) {
    const GError *fault = self->fault;
    gboolean playing = self->playing;

    self->state_changed = FALSE;
    self->has_ended = step == END;
    g_mutex_unlock (&self->lock);
    if (step == CONNECT) {
      connect_reader (self);
    } else if (step == FOLLOW_STATE) {
      follow_state (self, playing);
    } else if (step == RECOVER) {
      recover (self, fault);
    } else {
      disconnect_reader (self);
      clika_relay_send_gap (self->relay, self->reading->wish->raw_type);
      clika_relay_send_end (self->relay);
    }
    g_mutex_lock (&self->lock);
    if (step == RECOVER)
      g_clear_error (&self->fault);
  }
  g_mutex_unlock (&self->lock);
  disconnect_reader (self);
  return NULL;
}

/* The element */

static void
tell_thread (ClikaCamera *self, GstState state)
{
  g_mutex_lock (&self->lock);
  self->playing = state == GST_STATE_PLAYING;
  self->stopping = state < GST_STATE_PAUSED;
  self->state_changed = TRUE;
  g_cond_signal (&self->changed);
  g_mutex_unlock (&self->lock);
}

/* Not the way of a bin, which would pass on its reader's delays and failures. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  ClikaCamera *self = CLIKA_CAMERA (element);
  GstState state = GST_STATE_TRANSITION_NEXT (transition);
  g_autoptr (GError) error = NULL;

  tell_thread (self, state);
  if (state < GST_STATE_PAUSED)
    g_clear_pointer (&self->thread, g_thread_join);
  gst_pad_set_active (GST_PAD (self->relay), state >= GST_STATE_PAUSED);
  if (state >= GST_STATE_PAUSED && !self->thread &&
      !(self->thread = g_thread_try_new ("clika-camera", supervise, self, &error))) {
    clika_element_post_error (self, error);
    return GST_STATE_CHANGE_FAILURE;
  }
  return state == GST_STATE_PAUSED ? GST_STATE_CHANGE_NO_PREROLL : GST_STATE_CHANGE_SUCCESS;
}

static gboolean
send_event (GstElement *element, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_EOS)
    return GST_ELEMENT_CLASS (clika_camera_parent_class)->send_event (element, event);
  ask_for_end (CLIKA_CAMERA (element));
  gst_event_unref (event);
  return TRUE;
}

/* A reader's clock would be lost with it, and the whole pipeline would have to pause. */
static GstClock *
provide_clock (GstElement *element G_GNUC_UNUSED)
{
  return NULL;
}

static void
finalize (GObject *object)
{
  ClikaCamera *self = CLIKA_CAMERA (object);

  g_clear_error (&self->fault);
  clika_backoff_clear (&self->backoff);
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->lock);
  G_OBJECT_CLASS (clika_camera_parent_class)->finalize (object);
}

static void
clika_camera_init (ClikaCamera *self)
{
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  gst_bin_set_suppressed_flags (GST_BIN (self), GST_ELEMENT_FLAG_SOURCE | GST_ELEMENT_FLAG_SINK |
                                                    GST_ELEMENT_FLAG_PROVIDE_CLOCK);
  GST_OBJECT_FLAG_SET (self, GST_ELEMENT_FLAG_SOURCE | GST_ELEMENT_FLAG_REQUIRE_CLOCK);

  self->relay = clika_relay_new ();
  g_object_connect (self->relay, "swapped-signal::began", note_beginning, self,
                    "swapped-signal::ended", note_end, self, NULL);
  gst_element_add_pad (GST_ELEMENT (self), GST_PAD (self->relay));
}

static void
clika_camera_class_init (ClikaCameraClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = finalize;
  element_class->change_state = change_state;
  element_class->send_event = send_event;
  element_class->provide_clock = provide_clock;
  GST_BIN_CLASS (klass)->handle_message = handle_message;
}

GstElement *
clika_camera_new (const ClikaReading *reading, GTimeSpan timeout)
{
  ClikaCamera *self = g_object_new (CLIKA_TYPE_CAMERA, NULL);

  self->reading = reading;
  self->timeout = timeout;
  return gst_object_ref_sink (self);
}
