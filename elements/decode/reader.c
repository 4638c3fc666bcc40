#include "elements/decode/reader.h"

#include "elements/common/element.h"
#include "elements/decode/nvdec.h"

/* rtspsrc's own default, two seconds, suits watching more than reacting. */
#define RTSP_JITTER_MS 200

#define CLIKA_TYPE_READER (clika_reader_get_type ())
G_DECLARE_FINAL_TYPE (ClikaReader, clika_reader, CLIKA, READER, GstBin)

struct _ClikaReader {
  GstBin parent;
  const ClikaReading *reading;
  GstElement *source, *decodebin;
  GstPad *src_pad;

  /* Guarded by the object lock. */
  gconstpointer chosen_track; /* decodebin's pad for it, until that is exposed; only compared */
  gboolean chose_rtsp_stream;
  GstCaps *ignored_track; /* the one that best explains why the wanted one is missing */
  GstPad *held_pad;       /* blocked by the probe @hold until decodebin is ready */
  gulong hold;
};

G_DEFINE_FINAL_TYPE (ClikaReader, clika_reader, GST_TYPE_BIN)

/* decodebin's GstAutoplugSelectResult, which is in no public header. */
typedef enum {
  AUTOPLUG_TRY,
  AUTOPLUG_EXPOSE,
} AutoplugChoice;

static gboolean
is_wanted (const ClikaReader *self, const GstCaps *caps)
{
  return clika_track_kind (caps) == self->reading->wish->kind;
}

static void
note_ignored_track (ClikaReader *self, GstCaps *caps)
{
  GST_OBJECT_LOCK (self);
  const GstCaps *noted = self->ignored_track;
  if (!noted || (!is_wanted (self, noted) &&
                 (is_wanted (self, caps) || clika_track_kind (caps) < clika_track_kind (noted))))
    gst_caps_replace (&self->ignored_track, caps);
  GST_OBJECT_UNLOCK (self);
}

static const char *
get_input_name (const ClikaReader *self)
{
  return self->source ? self->reading->location.name : "The input";
}

static GError *
explain_missing_track (ClikaReader *self)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (GstCaps) track = self->ignored_track ? gst_caps_ref (self->ignored_track) : NULL;
  GST_OBJECT_UNLOCK (self);
  return clika_track_explain_missing (self->reading->wish->kind, get_input_name (self), track);
}

/* Called when there are no more tracks to come, with the pad that should have got one. */
static void
expect_linked (ClikaReader *self, GstPad *pad)
{
  if (!gst_pad_is_linked (pad)) {
    g_autoptr (GError) error = explain_missing_track (self);
    clika_element_post_error (self, error);
  }
}

static void
expect_decoded_track (ClikaReader *self)
{
  g_autoptr (GstPad) inside = GST_PAD (gst_proxy_pad_get_internal (GST_PROXY_PAD (self->src_pad)));

  expect_linked (self, inside);
}

static GstCaps *
get_track_caps (GstPad *pad)
{
  GstCaps *caps = gst_pad_get_current_caps (pad);

  return caps ? caps : gst_pad_query_caps (pad, NULL);
}

/* decodebin */

static gboolean
may_hold_track (ClikaReader *self, GstPad *pad G_GNUC_UNUSED, GstCaps *caps)
{
  if (clika_track_may_hold (caps, self->reading->wish->kind))
    return TRUE;
  note_ignored_track (self, caps);
  return FALSE;
}

static AutoplugChoice
select_track (ClikaReader *self, GstPad *pad, GstCaps *caps, GstElementFactory *factory)
{
  if (gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DEMUXER) ||
      gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DEPAYLOADER) ||
      !is_wanted (self, caps))
    return AUTOPLUG_TRY;

  GST_OBJECT_LOCK (self);
  if (!self->chosen_track)
    self->chosen_track = pad;
  gboolean chosen = self->chosen_track == pad;
  GST_OBJECT_UNLOCK (self);
  return chosen ? AUTOPLUG_TRY : AUTOPLUG_EXPOSE;
}

static GValueArray *
sort_factories (ClikaReader *self, GstPad *pad G_GNUC_UNUSED, GstCaps *caps, GValueArray *factories)
{
  const ClikaReading *reading = self->reading;

  return reading->wish->sort_factories
             ? reading->wish->sort_factories (reading->converter, caps, factories)
             : NULL;
}

/* It chooses its memory before its pad is linked, and would take silence for consent to CUDA's. */
static gboolean
answer_decoder_query (ClikaReader *self, GstPad *pad G_GNUC_UNUSED, GstElement *decoder,
                      GstQuery *query)
{
  g_autoptr (GstPad) raw_pad = gst_element_get_static_pad (self->reading->converter, "sink");

  return GST_QUERY_TYPE (query) == GST_QUERY_CAPS &&
         clika_factory_is_nvdec (gst_element_get_factory (decoder)) &&
         gst_pad_query (raw_pad, query);
}

static void
note_undecodable_track (ClikaReader *self, GstPad *pad, GstCaps *caps)
{
  g_autoptr (GstElement) producer = gst_pad_get_parent_element (pad);

  note_ignored_track (self, caps);
  /* With no container around it, there is no other track to wait for. */
  if (producer && g_str_equal (GST_OBJECT_NAME (producer), "typefind"))
    expect_decoded_track (self);
}

/* aiffparse has a thread of its own, which decodebin starts before it links the pad. The first
 * buffer would be refused, and decodebin swallows that error and waits for ever. */
static void
hold_until_ready (ClikaReader *self, GstElement *parser)
{
  GST_OBJECT_LOCK (self);
  gst_clear_object (&self->held_pad);
  self->held_pad = gst_element_get_static_pad (parser, "src");
  self->hold = gst_pad_add_probe (
      self->held_pad, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, NULL, NULL, NULL);
  GST_OBJECT_UNLOCK (self);
}

/* Only once decodebin has finished its change of state. If a sink prerolled before that, the
 * pipeline could announce PAUSED after PLAYING, and would then keep its EOS. */
static void
release_hold (ClikaReader *self)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (GstPad) held_pad = g_steal_pointer (&self->held_pad);
  const gulong hold = self->hold;
  GST_OBJECT_UNLOCK (self);
  if (held_pad)
    gst_pad_remove_probe (held_pad, hold);
}

static void
prepare_element (ClikaReader *self, GstElement *element)
{
  if (g_str_equal (G_OBJECT_TYPE_NAME (element), "GstAiffParse"))
    hold_until_ready (self, element);
  /* Otherwise decodebin waits for more tracks of a Motion JPEG stream, until its queue is full. */
  if (g_str_equal (G_OBJECT_TYPE_NAME (element), "GstMultipartDemux"))
    g_object_set (element, "single-stream", TRUE, NULL);
  if (self->reading->wish->prepare_element)
    self->reading->wish->prepare_element (self->reading->converter, element);
}

static void
link_decoded_track (ClikaReader *self, GstPad *pad)
{
  g_autoptr (GstCaps) caps = get_track_caps (pad);
  g_autoptr (GstPad) taken = gst_ghost_pad_get_target (GST_GHOST_PAD (self->src_pad));

  if (!taken && gst_caps_get_size (caps) > 0 &&
      gst_structure_has_name (gst_caps_get_structure (caps, 0), self->reading->wish->raw_type))
    gst_ghost_pad_set_target (GST_GHOST_PAD (self->src_pad), pad);
}

static void
finish_decoded_tracks (ClikaReader *self)
{
  /* A chained or broadcast stream may bring a new set of tracks. */
  GST_OBJECT_LOCK (self);
  self->chosen_track = NULL;
  GST_OBJECT_UNLOCK (self);
  expect_decoded_track (self);
}

/* The source, when there is a URI */

static gboolean
select_rtsp_stream (ClikaReader *self, guint number G_GNUC_UNUSED, GstCaps *caps)
{
  if (!is_wanted (self, caps)) {
    note_ignored_track (self, caps);
    return FALSE;
  }

  GST_OBJECT_LOCK (self);
  gboolean first = !self->chose_rtsp_stream;
  self->chose_rtsp_stream = TRUE;
  GST_OBJECT_UNLOCK (self);
  return first;
}

static void
link_to_decodebin (ClikaReader *self, GstPad *pad)
{
  g_autoptr (GstPad) sink_pad = gst_element_get_static_pad (self->decodebin, "sink");

  if (!gst_pad_is_linked (sink_pad))
    gst_pad_link_full (pad, sink_pad, GST_PAD_LINK_CHECK_NOTHING);
}

static void
link_source_track (ClikaReader *self, GstPad *pad)
{
  g_autoptr (GstCaps) caps = get_track_caps (pad);

  if (may_hold_track (self, pad, caps))
    link_to_decodebin (self, pad);
}

static void
finish_source_tracks (ClikaReader *self)
{
  g_autoptr (GstPad) sink_pad = gst_element_get_static_pad (self->decodebin, "sink");

  expect_linked (self, sink_pad);
}

/* A source of our own, v4l2:// say, negotiates as one before the sink pad would. */
static GstPadProbeReturn
answer_source_query (GstPad *pad, GstPadProbeInfo *info, gpointer self)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);

  if (!peer || GST_QUERY_TYPE (info->data) != GST_QUERY_CAPS)
    return GST_PAD_PROBE_OK;
  clika_reading_answer_query (CLIKA_READER (self)->reading, peer, info->data);
  return GST_PAD_PROBE_HANDLED;
}

static GstElement *
make_source (const ClikaLocation *location, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GstElement *source =
      location->address
          ? gst_element_make_from_uri (GST_URI_SRC, location->address, "source", &cause)
          : NULL;
  if (!source) {
    g_autofree char *why = clika_location_hide_secrets (
        location, cause ? cause->message : "it is neither a URI nor a path");
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND, "Cannot read %s: %s",
                 location->name, why);
    return NULL;
  }

  /* Sources log their URI, so the password goes another way where there is one. */
  if (location->password && g_object_class_find_property (G_OBJECT_GET_CLASS (source), "user-pw")) {
    g_object_set (source, "user-id", location->user, "user-pw", location->password, NULL);
  } else if (location->password) {
    g_autofree char *uri = clika_location_to_uri (location);
    gst_uri_handler_set_uri (GST_URI_HANDLER (source), uri, NULL);
  }
  if (g_str_equal (G_OBJECT_TYPE_NAME (source), "GstRTSPSrc"))
    g_object_set (source, "latency", RTSP_JITTER_MS, NULL);
  return source;
}

static gboolean
add_source (ClikaReader *self, GError **error)
{
  self->source = make_source (&self->reading->location, error);
  if (!self->source)
    return FALSE;

  gst_bin_add (GST_BIN (self), self->source);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (self->source, "src");
  if (pad) {
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH,
                       answer_source_query, self, NULL);
    link_to_decodebin (self, pad);
    return TRUE;
  }
  g_object_connect (self->source, "swapped-signal::pad-added", link_source_track, self,
                    "swapped-signal::no-more-pads", finish_source_tracks, self, NULL);
  if (g_signal_lookup ("select-stream", G_OBJECT_TYPE (self->source)))
    g_signal_connect_swapped (self->source, "select-stream", G_CALLBACK (select_rtsp_stream), self);
  return TRUE;
}

/* Says which location a source's error or warning is about, and hides its password. */
static GstMessage *
reword_source_message (ClikaReader *self, GstMessage *message)
{
  gboolean is_error = GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR;
  g_autoptr (GError) error = NULL;
  g_autofree char *debug = NULL;

  (is_error ? gst_message_parse_error : gst_message_parse_warning) (message, &error, &debug);
  GST_OBJECT_LOCK (self);
  gboolean refused_every_stream =
      self->ignored_track && !self->chose_rtsp_stream && self->source->numsrcpads == 0;
  GST_OBJECT_UNLOCK (self);

  g_autofree char *text = clika_location_hide_secrets (&self->reading->location, error->message);
  g_autofree char *safe_debug = clika_location_hide_secrets (&self->reading->location, debug);
  g_autoptr (GError) reworded =
      is_error && refused_every_stream
          ? explain_missing_track (self)
          : g_error_new (error->domain, error->code, "%s: %s", self->reading->location.name, text);
  GstMessage *replacement = (is_error ? gst_message_new_error : gst_message_new_warning) (
      GST_MESSAGE_SRC (message), reworded, safe_debug);
  gst_message_unref (message);
  return replacement;
}

/* decodebin calls this "a general stream error". */
static GstMessage *
explain_empty_tracks (ClikaReader *self, GstMessage *message)
{
  g_autofree char *debug = NULL;

  gst_message_parse_error (message, NULL, &debug);
  if (!debug || !g_str_has_suffix (debug, "all streams without buffers"))
    return message;

  g_autoptr (GError) error =
      g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE,
                   "%s ends before anything in it can be decoded", get_input_name (self));
  gst_message_unref (message);
  return gst_message_new_error (GST_OBJECT (self->decodebin), error, debug);
}

static void
handle_message (GstBin *bin, GstMessage *message)
{
  ClikaReader *self = CLIKA_READER (bin);
  GstMessageType type = GST_MESSAGE_TYPE (message);

  /* These repeat the request, with its credentials. */
  if (gst_message_has_name (message, "http-headers")) {
    gst_message_unref (message);
    return;
  }
  if ((type == GST_MESSAGE_ERROR || type == GST_MESSAGE_WARNING) && self->source &&
      gst_object_has_as_ancestor (GST_MESSAGE_SRC (message), GST_OBJECT (self->source)))
    message = reword_source_message (self, message);
  else if (type == GST_MESSAGE_ERROR)
    message = explain_empty_tracks (self, message);

  const gboolean is_ready =
      type == GST_MESSAGE_ASYNC_DONE && GST_MESSAGE_SRC (message) == GST_OBJECT (self->decodebin);
  GST_BIN_CLASS (clika_reader_parent_class)->handle_message (bin, message);
  if (is_ready)
    release_hold (self);
}

static GstPadProbeReturn
refuse_if_stopped (GstPad *pad, GstPadProbeInfo *info G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
  return gst_pad_is_active (pad) ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
}

/* The source stops after decodebin, and its queries pass through stopped pads. They must not reach
 * the chains that decodebin is freeing. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    gst_pad_add_probe (CLIKA_READER (element)->decodebin->sinkpads->data,
                       GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, refuse_if_stopped, NULL, NULL);
  return GST_ELEMENT_CLASS (clika_reader_parent_class)->change_state (element, transition);
}

static void
finalize (GObject *object)
{
  gst_clear_caps (&CLIKA_READER (object)->ignored_track);
  gst_clear_object (&CLIKA_READER (object)->held_pad);
  G_OBJECT_CLASS (clika_reader_parent_class)->finalize (object);
}

static void
clika_reader_init (ClikaReader *self)
{
  self->src_pad = gst_ghost_pad_new_no_target ("src", GST_PAD_SRC);
  gst_element_add_pad (GST_ELEMENT (self), self->src_pad);
}

static void
clika_reader_class_init (ClikaReaderClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = finalize;
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  GST_BIN_CLASS (klass)->handle_message = handle_message;
}

GstElement *
clika_reader_new (const ClikaReading *reading, GError **error)
{
  g_autoptr (ClikaReader) self = gst_object_ref_sink (g_object_new (CLIKA_TYPE_READER, NULL));

  self->reading = reading;
  self->decodebin = clika_bin_add_new (self, "decodebin");
  if (!self->decodebin) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                 "Decoding needs decodebin, from GStreamer's base plugins");
    return NULL;
  }
  g_object_connect (self->decodebin,                                              //
                    "swapped-signal::autoplug-continue", may_hold_track, self,    //
                    "swapped-signal::autoplug-select", select_track, self,        //
                    "swapped-signal::autoplug-sort", sort_factories, self,        //
                    "swapped-signal::autoplug-query", answer_decoder_query, self, //
                    "swapped-signal::unknown-type", note_undecodable_track, self, //
                    "swapped-signal::element-added", prepare_element, self,       //
                    "swapped-signal::pad-added", link_decoded_track, self,        //
                    "swapped-signal::no-more-pads", finish_decoded_tracks, self, NULL);

  if (!reading->location.name) {
    g_autoptr (GstPad) target = gst_element_get_static_pad (self->decodebin, "sink");
    gst_element_add_pad (GST_ELEMENT (self), gst_ghost_pad_new ("sink", target));
  } else if (!add_source (self, error)) {
    return NULL;
  }
  return GST_ELEMENT (g_steal_pointer (&self));
}

static GstCaps *
get_input_caps (const ClikaReading *reading, GstPad *pad)
{
  const ClikaTrackWish *wish = reading->wish;
  g_autoptr (GstPad) raw_pad = gst_element_get_static_pad (reading->converter, "sink");
  GstCaps *caps = gst_caps_merge (gst_pad_query_caps (raw_pad, NULL),
                                  clika_input_get_encoded_caps (wish->kind));
  if (!wish->choose_mode)
    return caps;

  g_autoptr (GstCaps) offered = gst_pad_peer_query_caps (pad, NULL);
  g_autoptr (GstCaps) usable = gst_caps_intersect_full (offered, caps, GST_CAPS_INTERSECT_FIRST);
  return gst_caps_merge (wish->choose_mode (usable), caps);
}

gboolean
clika_reading_answer_query (const ClikaReading *reading, GstPad *pad, GstQuery *query)
{
  GstCaps *caps;

  switch (GST_QUERY_TYPE (query)) {
  case GST_QUERY_CAPS:
    clika_query_answer_caps (query, get_input_caps (reading, pad));
    return TRUE;
  case GST_QUERY_ACCEPT_CAPS:
    gst_query_parse_accept_caps (query, &caps);
    gst_query_set_accept_caps_result (query, clika_track_may_hold (caps, reading->wish->kind));
    return TRUE;
  default:
    return FALSE;
  }
}
