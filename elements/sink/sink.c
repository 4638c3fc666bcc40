/* clikasink: one line of JSON for each frame. */
#include "elements/common/element.h"
#include "elements/common/json.h"
#include "elements/common/picture.h"
#include "elements/common/sound.h"
#include "elements/elements.h"
#include "elements/interop/nnstreamer.h"
#include "elements/interop/regions.h"
#include "elements/sink/destination.h"
#include "elements/sink/snapshot.h"

#define CLIKA_TYPE_SINK (clika_sink_get_type ())
G_DECLARE_FINAL_TYPE (ClikaSink, clika_sink, CLIKA, SINK, GstBaseSink)

typedef enum {
  EMIT_ALL,
  EMIT_RESULTS,
  EMIT_EVENTS,
} Emit;

struct _ClikaSink {
  GstBaseSink parent;
  ClikaDestination *destination;

  /* Guarded by the object lock. */
  char *stream, *snapshots;
  Emit emit;

  /* Of the streaming thread. */
  char *stream_in_use, *snapshots_in_use;
  gboolean snapshots_fail;
  GString *line;
  GstVideoInfo info;
  guint64 n_frames;
  gboolean is_sound, live, warned;
};

G_DEFINE_FINAL_TYPE (ClikaSink, clika_sink, GST_TYPE_BASE_SINK)
GST_ELEMENT_REGISTER_DEFINE (clikasink, "clikasink", GST_RANK_NONE, CLIKA_TYPE_SINK)

enum {
  PROP_STREAM = 1,
  PROP_EMIT,
  PROP_SNAPSHOTS,
  PROP_FIRST_OF_DESTINATION,
};

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS,
    GST_STATIC_CAPS ("video/x-raw; video/x-raw(ANY); audio/x-raw; " CLIKA_TENSORS_TYPE));

static gboolean
is_wanted (ClikaSink *self, const ClikaResults *results)
{
  GST_OBJECT_LOCK (self);
  Emit emit = self->emit;
  GST_OBJECT_UNLOCK (self);

  return emit == EMIT_ALL || (emit == EMIT_RESULTS ? clika_results_found_something (results)
                                                   : clika_results_have_news (results));
}

/* A live source stamps a frame with the running time at which it was captured. */
static GDateTime *
get_capture_time (GstBaseSink *sink, GstClockTime pts)
{
  GstClockTime captured = gst_segment_to_running_time (&sink->segment, GST_FORMAT_TIME, pts);
  GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (sink));
  g_autoptr (GDateTime) today = g_date_time_new_now_utc ();

  if (!GST_CLOCK_TIME_IS_VALID (captured) || !GST_CLOCK_TIME_IS_VALID (now))
    return g_steal_pointer (&today);
  return g_date_time_add (today, GST_CLOCK_DIFF (now, captured) / GST_USECOND);
}

/* A full disk costs the pictures, and not the events. */
static char *
save_snapshot (ClikaSink *self, GstBuffer *buffer, guint64 frame)
{
  g_autoptr (GError) error = NULL;
  char *path = clika_snapshot_save (self->snapshots_in_use, self->stream_in_use, frame, buffer,
                                    &self->info, &error);

  if (!path && !self->snapshots_fail)
    GST_ELEMENT_WARNING (self, RESOURCE, WRITE, ("A snapshot was not saved: %s", error->message),
                         (NULL));
  self->snapshots_fail = !path;
  return path;
}

static GstFlowReturn
report (ClikaSink *self, GstBuffer *buffer, const ClikaResults *results, guint64 frame)
{
  GstBaseSink *sink = GST_BASE_SINK (self);
  const ClikaSpan *span = clika_results_get_span (results);
  ClikaFrameStamp stamp = {.stream = self->stream_in_use,
                           .segment = &sink->segment,
                           .pts = span ? (GstClockTime) span->start : GST_BUFFER_PTS (buffer),
                           .frame = frame};
  g_autoptr (GDateTime) captured = NULL;

  if (!is_wanted (self, results))
    return GST_FLOW_OK;

  if (self->live && sink->segment.format == GST_FORMAT_TIME)
    captured = get_capture_time (sink, MAX (stamp.pts, sink->segment.start));
  stamp.captured = captured;
  g_autofree char *snapshot = self->snapshots_in_use && clika_results_get_n_events (results) > 0
                                  ? save_snapshot (self, buffer, stamp.frame)
                                  : NULL;
  stamp.snapshot = snapshot;
  g_string_truncate (self->line, 0);
  clika_json_append_line (self->line, &stamp, results);
  return clika_destination_write (self->destination, self->line, self->live);
}

/* Enhanced sound, and a segment that is still open, are not for a line. */
static GstFlowReturn
report_sound (ClikaSink *self, GstBuffer *buffer)
{
  GstFlowReturn flow = GST_FLOW_OK;
  const ClikaResults *results;

  for (guint i = 0; flow == GST_FLOW_OK && (results = clika_buffer_peek_sound_results (buffer, i));
       i++)
    if (clika_results_get_flags (results) & CLIKA_RESULTS_CLASSES ||
        clika_results_found_something (results))
      flow = report (self, buffer, results, 0);
  return flow;
}

static GstFlowReturn
render (GstBaseSink *sink, GstBuffer *buffer)
{
  ClikaSink *self = CLIKA_SINK (sink);

  if (self->is_sound)
    return report_sound (self, buffer);

  const guint64 frame = self->n_frames++;
  g_autoptr (ClikaResults) results =
      clika_element_expect_results (self, buffer, &self->info, &self->warned);
  return results ? report (self, buffer, results, frame) : GST_FLOW_OK;
}

static gboolean
set_caps (GstBaseSink *sink, GstCaps *caps)
{
  ClikaSink *self = CLIKA_SINK (sink);

  self->live = clika_pad_upstream_is_live (GST_BASE_SINK_PAD (sink));
  gst_video_info_init (&self->info);
  self->is_sound = gst_structure_has_name (gst_caps_get_structure (caps, 0), "audio/x-raw");
  return self->is_sound ||
         gst_structure_has_name (gst_caps_get_structure (caps, 0), CLIKA_TENSORS_TYPE) ||
         clika_video_info_from_caps (&self->info, caps);
}

/* No pixel is read here, so decoders may hand over padded and cropped frames as they are. */
static gboolean
propose_allocation (GstBaseSink *sink G_GNUC_UNUSED, GstQuery *query)
{
  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  gst_query_add_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
  return TRUE;
}

static gboolean
handle_event (GstBaseSink *sink, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    clika_destination_finish (CLIKA_SINK (sink)->destination);
  return GST_BASE_SINK_CLASS (clika_sink_parent_class)->event (sink, event);
}

static gboolean
unlock (GstBaseSink *sink)
{
  clika_destination_set_unlocked (CLIKA_SINK (sink)->destination, TRUE);
  return TRUE;
}

static gboolean
unlock_stop (GstBaseSink *sink)
{
  clika_destination_set_unlocked (CLIKA_SINK (sink)->destination, FALSE);
  return TRUE;
}

static gboolean
is_playing_and_holds_eos (GstBin *bin)
{
  gboolean holds_eos = FALSE;

  GST_OBJECT_LOCK (bin);
  if (GST_STATE (bin) == GST_STATE_PLAYING && GST_STATE_PENDING (bin) == GST_STATE_VOID_PENDING)
    for (const GList *link = bin->messages; link; link = link->next)
      holds_eos |= GST_MESSAGE_TYPE (link->data) == GST_MESSAGE_EOS;
  GST_OBJECT_UNLOCK (bin);
  return holds_eos;
}

/* A pipeline passes EOS on only if PLAYING is the last state that it finished announcing. With a
 * sink that does not preroll, decodebin's thread announces PAUSED, and the application may get to
 * PLAYING before that call returns. The pipeline would then never end, so it announces again. */
static gboolean
post_message (GstElement *element, GstMessage *message)
{
  gboolean is_eos = GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS;
  gboolean posted = GST_ELEMENT_CLASS (clika_sink_parent_class)->post_message (element, message);
  if (!is_eos)
    return posted;

  g_autoptr (GstObject) top = gst_object_ref (GST_OBJECT (element));
  for (GstObject *parent; (parent = gst_object_get_parent (top)); top = parent)
    gst_object_unref (top);
  if (GST_IS_BIN (top) && is_playing_and_holds_eos (GST_BIN (top)))
    gst_element_post_message (
        GST_ELEMENT (top), gst_message_new_state_changed (top, GST_STATE_PLAYING, GST_STATE_PLAYING,
                                                          GST_STATE_VOID_PENDING));
  return posted;
}

static gboolean
start (ClikaSink *self)
{
  g_autofree char *stream = NULL;
  g_autoptr (GError) error = NULL;

  g_clear_pointer (&self->snapshots_in_use, g_free);
  g_object_get (self, "stream", &stream, "snapshots", &self->snapshots_in_use, NULL);
  if ((self->snapshots_in_use && !clika_snapshots_prepare (self->snapshots_in_use, &error)) ||
      !clika_destination_open (self->destination, stream != NULL, &error)) {
    clika_element_post_error (self, error);
    return FALSE;
  }

  self->stream_in_use = stream ? g_utf8_make_valid (stream, -1) : NULL;
  self->n_frames = 0;
  self->warned = FALSE;
  return TRUE;
}

static void
stop (ClikaSink *self)
{
  g_clear_pointer (&self->stream_in_use, g_free);
  g_clear_pointer (&self->snapshots_in_use, g_free);
}

/* The base class would start at READY, after which the properties may still change. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  ClikaSink *self = CLIKA_SINK (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self))
    return GST_STATE_CHANGE_FAILURE;

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (clika_sink_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    clika_destination_close (self->destination);
    stop (self);
  }
  return result;
}

static char **
find_text (ClikaSink *self, guint id)
{
  return id == PROP_STREAM ? &self->stream : &self->snapshots;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaSink *self = CLIKA_SINK (object);

  if (id >= PROP_FIRST_OF_DESTINATION) {
    clika_destination_set_property (self->destination, id - PROP_FIRST_OF_DESTINATION, value);
    return;
  }
  GST_OBJECT_LOCK (self);
  if (id == PROP_EMIT) {
    self->emit = g_value_get_enum (value);
  } else {
    char **text = find_text (self, id);

    g_free (*text);
    *text = g_value_dup_string (value);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaSink *self = CLIKA_SINK (object);

  if (id >= PROP_FIRST_OF_DESTINATION) {
    clika_destination_get_property (self->destination, id - PROP_FIRST_OF_DESTINATION, value);
    return;
  }
  GST_OBJECT_LOCK (self);
  if (id == PROP_EMIT)
    g_value_set_enum (value, self->emit);
  else
    g_value_set_string (value, *find_text (self, id));
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  ClikaSink *self = CLIKA_SINK (object);

  stop (self);
  clika_destination_free (self->destination);
  g_string_free (self->line, TRUE);
  g_free (self->stream);
  g_free (self->snapshots);
  G_OBJECT_CLASS (clika_sink_parent_class)->finalize (object);
}

static void
clika_sink_init (ClikaSink *self)
{
  GstBaseSink *sink = GST_BASE_SINK (self);

  self->destination = clika_destination_new (sink);
  self->line = g_string_new (NULL);
  clika_pad_recover_results (GST_BASE_SINK_PAD (sink));
  gst_base_sink_set_sync (sink, FALSE);
  gst_base_sink_set_async_enabled (sink, FALSE);
  /* A frame that stayed here would cost another branch of a tee a copy. */
  gst_base_sink_set_last_sample_enabled (sink, FALSE);
}

static void
install_properties (GObjectClass *object_class)
{
  static const GEnumValue emit_values[] = {
      {EMIT_ALL, "Every frame", "all"},
      {EMIT_RESULTS, "Frames in which something was found", "results"},
      {EMIT_EVENTS, "Frames with an event, a segment or text", "events"},
      {0},
  };
  GParamSpec *specs[] = {
      [PROP_STREAM] = g_param_spec_string ("stream", NULL, "A name to put in each line", NULL,
                                           CLIKA_PARAM_AT_START),
      [PROP_SNAPSHOTS] =
          g_param_spec_string ("snapshots", NULL, "A folder for a JPEG of each frame with an event",
                               NULL, CLIKA_PARAM_AT_START),
      [PROP_EMIT] = g_param_spec_enum ("emit", NULL, "Which frames get a line",
                                       g_enum_register_static ("ClikaSinkEmit", emit_values),
                                       EMIT_ALL, CLIKA_PARAM_LIVE),
  };

  g_object_class_install_properties (object_class, G_N_ELEMENTS (specs), specs);
  clika_destination_install_properties (object_class, PROP_FIRST_OF_DESTINATION);
}

static void
clika_sink_class_init (ClikaSinkClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  element_class->change_state = change_state;
  element_class->post_message = post_message;
  sink_class->set_caps = set_caps;
  sink_class->propose_allocation = propose_allocation;
  sink_class->event = handle_event;
  sink_class->render = render;
  sink_class->unlock = unlock;
  sink_class->unlock_stop = unlock_stop;

  install_properties (object_class);
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_set_static_metadata (element_class, "Clika sink", "Sink/Analyzer",
                                         "Writes results as JSON lines", CLIKA_AUTHOR);
}
