#include "elements/decode/relay.h"

#include "elements/common/element.h"

#define PUSHING G_MAXINT64

struct _ClikaRelay {
  GstGhostPad parent;
  _Atomic gboolean open;
  _Atomic gint64 idle_since; /* or PUSHING */
  _Atomic GstFlowReturn flow;
  _Atomic gboolean was_accepted, is_recording;
  _Atomic GstClockTime latency; /* the last that a reader gave */
};

G_DEFINE_FINAL_TYPE (ClikaRelay, clika_relay, GST_TYPE_GHOST_PAD)

static GstClockTime
get_running_time (ClikaRelay *self)
{
  return gst_element_get_current_running_time (GST_PAD_PARENT (self));
}

/* A source that is not live, such as one for HTTP, counts time from its own beginning. */
static void
begin (ClikaRelay *self, GstPad *inside, const GstBuffer *buffer)
{
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (inside, GST_EVENT_SEGMENT, 0);
  GstClockTime now = get_running_time (self), time = GST_CLOCK_TIME_NONE;
  const GstSegment *segment = NULL;
  gint64 duration = -1;

  if (event)
    gst_event_parse_segment (event, &segment);
  if (segment && segment->format == GST_FORMAT_TIME && !clika_pad_upstream_is_live (inside))
    time = gst_segment_to_running_time (segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer));
  gboolean shifted = GST_CLOCK_TIME_IS_VALID (time) && GST_CLOCK_TIME_IS_VALID (now);
  gst_pad_set_offset (GST_PAD (self), shifted ? GST_CLOCK_DIFF (time, now) : 0);

  self->is_recording =
      gst_pad_peer_query_duration (inside, GST_FORMAT_TIME, &duration) && duration > 0;
  g_signal_emit_by_name (self, "began");
}

static GstFlowReturn
pass_buffer (GstPad *inside, GstObject *parent, GstBuffer *buffer)
{
  ClikaRelay *self = CLIKA_RELAY (parent);

  if (!self->open) {
    gst_buffer_unref (buffer);
    return GST_FLOW_FLUSHING;
  }

  gboolean is_first = self->idle_since == 0;
  self->idle_since = PUSHING;
  if (is_first)
    begin (self, inside, buffer);
  GstFlowReturn flow = gst_proxy_pad_chain_default (inside, parent, buffer);
  self->flow = flow;
  self->was_accepted |= flow == GST_FLOW_OK;
  self->idle_since = g_get_monotonic_time ();
  return flow;
}

static gboolean
pass_event (GstPad *inside, GstObject *parent, GstEvent *event)
{
  ClikaRelay *self = CLIKA_RELAY (parent);
  gboolean is_end = GST_EVENT_TYPE (event) == GST_EVENT_EOS;

  /* Downstream would never recover from half a flush. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP && GST_PAD_IS_FLUSHING (self))
    return gst_pad_event_default (inside, parent, event);
  if (self->open && !is_end)
    return gst_pad_event_default (inside, parent, event);

  if (self->open)
    g_signal_emit_by_name (self, "ended");
  gst_event_unref (event);
  return TRUE;
}

/* The stream is live whatever its reader says, and also while there is none. */
static gboolean
answer_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  ClikaRelay *self = CLIKA_RELAY (pad);
  GstClockTime least = self->latency, most = GST_CLOCK_TIME_NONE;
  gboolean answered = gst_pad_query_default (pad, parent, query);

  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return answered;
  if (answered)
    gst_query_parse_latency (query, NULL, &least, &most);
  self->latency = least;
  gst_query_set_latency (query, TRUE, least, most);
  return TRUE;
}

/* The pipeline's latency must not fail to be set for want of a reader. */
static gboolean
send_upstream (GstPad *pad, GstObject *parent, GstEvent *event)
{
  gboolean is_latency = GST_EVENT_TYPE (event) == GST_EVENT_LATENCY;

  return gst_pad_event_default (pad, parent, event) || is_latency;
}

static void
clika_relay_init (ClikaRelay *self G_GNUC_UNUSED)
{
}

static void
clika_relay_class_init (ClikaRelayClass *klass)
{
  g_signal_new ("began", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                G_TYPE_NONE, 0);
  g_signal_new ("ended", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                G_TYPE_NONE, 0);
}

ClikaRelay *
clika_relay_new (void)
{
  GstPad *pad = g_object_new (CLIKA_TYPE_RELAY, "name", "src", "direction", GST_PAD_SRC, NULL);
  g_autoptr (GstPad) inside = GST_PAD (gst_proxy_pad_get_internal (GST_PROXY_PAD (pad)));

  gst_pad_set_chain_function (inside, pass_buffer);
  gst_pad_set_chain_list_function (inside, NULL);
  gst_pad_set_event_function (inside, pass_event);
  gst_pad_set_query_function (pad, answer_query);
  gst_pad_set_event_function (pad, send_upstream);
  return CLIKA_RELAY (pad);
}

void
clika_relay_connect (ClikaRelay *self, GstElement *reader)
{
  self->idle_since = 0;
  self->flow = GST_FLOW_OK;
  self->is_recording = FALSE;
  self->open = TRUE;
  clika_ghost_pad_aim (GST_PAD (self), reader);
}

void
clika_relay_cut (ClikaRelay *self)
{
  self->open = FALSE;
}

gint64
clika_relay_get_idle_since (ClikaRelay *self)
{
  gint64 since = self->idle_since;

  return since == PUSHING ? g_get_monotonic_time () : since;
}

gboolean
clika_relay_is_finished (ClikaRelay *self)
{
  return self->is_recording || self->flow == GST_FLOW_EOS;
}

gboolean
clika_relay_is_refused (ClikaRelay *self)
{
  return !self->was_accepted &&
         (self->flow <= GST_FLOW_NOT_NEGOTIATED || self->flow == GST_FLOW_NOT_LINKED);
}

static void
start_stream (ClikaRelay *self)
{
  g_autoptr (GstEvent) started =
      gst_pad_get_sticky_event (GST_PAD (self), GST_EVENT_STREAM_START, 0);
  if (started)
    return;

  g_autofree char *id = g_uuid_string_random ();
  GstEvent *event = gst_event_new_stream_start (id);
  gst_event_set_group_id (event, gst_util_group_id_next ());
  gst_pad_push_event (GST_PAD (self), event);
}

/* A gap needs caps. Like a decoder that has seen no frame, this makes up likely ones. */
static GstCaps *
make_up_caps (ClikaRelay *self, const char *raw_type)
{
  static const struct {
    const char *field;
    int value;
  } usual[] = {{"width", 640}, {"height", 480}, {"rate", 16000}, {"channels", 1}};
  g_autoptr (GstCaps) raw = gst_caps_new_empty_simple (raw_type);
  g_autoptr (GstCaps) caps = gst_pad_peer_query_caps (GST_PAD (self), raw);
  if (gst_caps_is_empty (caps))
    return NULL;

  GstCaps *first = gst_caps_copy_nth (caps, 0);
  for (gsize i = 0; i < G_N_ELEMENTS (usual); i++)
    if (gst_structure_has_field (gst_caps_get_structure (first, 0), usual[i].field))
      gst_structure_fixate_field_nearest_int (gst_caps_get_structure (first, 0), usual[i].field,
                                              usual[i].value);
  return gst_caps_fixate (first);
}

void
clika_relay_send_gap (ClikaRelay *self, const char *raw_type)
{
  GstClockTime now = get_running_time (self);
  GstSegment segment;

  if (self->was_accepted || !GST_CLOCK_TIME_IS_VALID (now))
    return;

  start_stream (self);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (GST_PAD (self));
  if (!caps && !(caps = make_up_caps (self, raw_type)))
    return;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_set_offset (GST_PAD (self), 0);
  gst_pad_push_event (GST_PAD (self), gst_event_new_caps (caps));
  gst_pad_push_event (GST_PAD (self), gst_event_new_segment (&segment));
  gst_pad_push_event (GST_PAD (self), gst_event_new_gap (now, 0));
}

void
clika_relay_send_end (ClikaRelay *self)
{
  start_stream (self);
  gst_pad_push_event (GST_PAD (self), gst_event_new_eos ());
}
