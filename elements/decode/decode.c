/* clikadecode: [source !] decodebin ! upright. It decodes the first picture track, and no other. */
#include "elements/common/element.h"
#include "elements/common/picture.h"
#include "elements/decode/input.h"
#include "elements/decode/pool.h"
#include "elements/decode/source.h"
#include "elements/decode/stills.h"
#include "elements/decode/upright.h"
#include "elements/elements.h"

#define CLIKA_TYPE_DECODE (clika_decode_get_type ())
G_DECLARE_FINAL_TYPE (ClikaDecode, clika_decode, CLIKA, DECODE, GstBin)

struct _ClikaDecode {
  GstBin parent;
  _Atomic gint64 started; /* the monotonic time */
  GstPad *sink_pad;
  GstElement *decodebin; /* NULL if it is not installed */
  GstElement *upright;

  /* Set while the element starts. */
  GstElement *source;
  ClikaLocation location;

  /* Guarded by the object lock. */
  char *uri;
  gconstpointer chosen_track; /* decodebin's pad for it, until that is exposed; only compared */
  gboolean chose_rtsp_stream;
  GstCaps *ignored_track; /* the one that best explains why there is no picture */
};

G_DEFINE_FINAL_TYPE (ClikaDecode, clika_decode, GST_TYPE_BIN)
GST_ELEMENT_REGISTER_DEFINE (clikadecode, "clikadecode", GST_RANK_NONE, CLIKA_TYPE_DECODE)

enum {
  PROP_URI = 1
};

/* decodebin's GstAutoplugSelectResult, which is in no public header. */
typedef enum {
  AUTOPLUG_TRY,
  AUTOPLUG_EXPOSE,
} AutoplugChoice;

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_PICTURE_CAPS));

static void
note_ignored_track (ClikaDecode *self, GstCaps *caps)
{
  GST_OBJECT_LOCK (self);
  if (!self->ignored_track || clika_track_kind (caps) < clika_track_kind (self->ignored_track))
    gst_caps_replace (&self->ignored_track, caps);
  GST_OBJECT_UNLOCK (self);
}

static GError *
explain_missing_picture (ClikaDecode *self)
{
  const char *input = self->location.name ? self->location.name : "The input";

  GST_OBJECT_LOCK (self);
  g_autoptr (GstCaps) track =
      self->ignored_track ? gst_caps_ref (self->ignored_track) : gst_caps_new_empty ();
  GST_OBJECT_UNLOCK (self);

  const char *type =
      gst_caps_get_size (track) ? gst_structure_get_name (gst_caps_get_structure (track, 0)) : NULL;
  switch (clika_track_kind (track)) {
  case CLIKA_TRACK_PICTURE:
    return g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND,
                        "%s is %s, for which no GStreamer decoder is installed", input, type);
  case CLIKA_TRACK_SOUND:
    return g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE,
                        "%s has sound (%s) but no picture, and clikadecode needs a picture", input,
                        type);
  default:
    return g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE, "%s has no picture", input);
  }
}

/* Called when there are no more tracks to come. */
static void
expect_linked (ClikaDecode *self, GstElement *consumer)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (consumer, "sink");

  if (!gst_pad_is_linked (pad)) {
    g_autoptr (GError) error = explain_missing_picture (self);
    clika_element_post_error (self, error);
  }
}

static void
link_if_free (GstPad *pad, GstElement *consumer)
{
  g_autoptr (GstPad) sink_pad = gst_element_get_static_pad (consumer, "sink");

  if (!gst_pad_is_linked (sink_pad))
    gst_pad_link_full (pad, sink_pad, GST_PAD_LINK_CHECK_NOTHING);
}

static GstCaps *
get_track_caps (GstPad *pad)
{
  GstCaps *caps = gst_pad_get_current_caps (pad);

  return caps ? caps : gst_pad_query_caps (pad, NULL);
}

/* decodebin */

static gboolean
may_hold_picture (ClikaDecode *self, GstPad *pad G_GNUC_UNUSED, GstCaps *caps)
{
  ClikaTrackKind kind = clika_track_kind (caps);

  if (kind == CLIKA_TRACK_PICTURE || kind == CLIKA_TRACK_UNKNOWN)
    return TRUE;
  note_ignored_track (self, caps);
  return FALSE;
}

static AutoplugChoice
select_track (ClikaDecode *self, GstPad *pad, GstCaps *caps, GstElementFactory *factory)
{
  if (gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DEMUXER) ||
      gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DEPAYLOADER) ||
      clika_track_kind (caps) != CLIKA_TRACK_PICTURE)
    return AUTOPLUG_TRY;

  GST_OBJECT_LOCK (self);
  if (!self->chosen_track)
    self->chosen_track = pad;
  gboolean chosen = self->chosen_track == pad;
  GST_OBJECT_UNLOCK (self);
  return chosen ? AUTOPLUG_TRY : AUTOPLUG_EXPOSE;
}

static void
note_undecodable_track (ClikaDecode *self, GstPad *pad, GstCaps *caps)
{
  g_autoptr (GstElement) producer = gst_pad_get_parent_element (pad);

  note_ignored_track (self, caps);
  /* With no container around it, there is no other track to wait for. */
  if (producer && g_str_equal (GST_OBJECT_NAME (producer), "typefind"))
    expect_linked (self, self->upright);
}

static void
prepare_element (ClikaDecode *self, GstElement *element)
{
  GstElementFactory *factory = gst_element_get_factory (element);
  const char *name = factory ? GST_OBJECT_NAME (factory) : "";
  GstElementFactoryListType picture_decoder = GST_ELEMENT_FACTORY_TYPE_DECODER |
                                              GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO |
                                              GST_ELEMENT_FACTORY_TYPE_MEDIA_IMAGE;

  if (g_str_equal (name, "avdemux_gif"))
    clika_stop_at_end_of_file (element);
  if (!factory || !gst_element_factory_list_is_type (factory, picture_decoder))
    return;

  clika_upright_watch_decoder (CLIKA_UPRIGHT (self->upright), element);
  if (g_str_has_prefix (name, "avdec_")) {
    clika_offer_sharing_pool (element);
    clika_feed_whole_pictures (element);
  }
  /* libjpeg's own default, and so the pixels that models are trained on. */
  if (g_str_equal (name, "jpegdec"))
    gst_util_set_object_arg (G_OBJECT (element), "idct-method", "islow");
}

static void
link_decoded_track (ClikaDecode *self, GstPad *pad)
{
  g_autoptr (GstCaps) caps = get_track_caps (pad);

  if (gst_caps_get_size (caps) > 0 &&
      gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw"))
    link_if_free (pad, self->upright);
}

static void
finish_decoded_tracks (ClikaDecode *self)
{
  /* A chained or broadcast stream may bring a new set of tracks. */
  GST_OBJECT_LOCK (self);
  self->chosen_track = NULL;
  GST_OBJECT_UNLOCK (self);
  expect_linked (self, self->upright);
}

/* The source, when there is a URI */

static gboolean
select_rtsp_stream (ClikaDecode *self, guint number G_GNUC_UNUSED, GstCaps *caps)
{
  if (clika_track_kind (caps) != CLIKA_TRACK_PICTURE) {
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
link_source_track (ClikaDecode *self, GstPad *pad)
{
  g_autoptr (GstCaps) caps = get_track_caps (pad);

  if (may_hold_picture (self, pad, caps))
    link_if_free (pad, self->decodebin);
}

static void
finish_source_tracks (ClikaDecode *self)
{
  expect_linked (self, self->decodebin);
}

static gboolean answer_input_query (GstPad *pad, GstObject *parent, GstQuery *query);

/* A source of our own, v4l2:// say, negotiates as one before the sink pad would. */
static GstPadProbeReturn
answer_source_query (GstPad *pad, GstPadProbeInfo *info, gpointer self)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);

  if (!peer || GST_QUERY_TYPE (info->data) != GST_QUERY_CAPS)
    return GST_PAD_PROBE_OK;
  answer_input_query (peer, self, info->data);
  return GST_PAD_PROBE_HANDLED;
}

static gboolean
add_source (ClikaDecode *self, GError **error)
{
  if (gst_pad_is_linked (self->sink_pad)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
                 "clikadecode has both a uri and an element before it: remove one of them");
    return FALSE;
  }
  self->source = clika_location_make_source (&self->location, error);
  if (!self->source)
    return FALSE;

  gst_ghost_pad_set_target (GST_GHOST_PAD (self->sink_pad), NULL);
  gst_bin_add (GST_BIN (self), self->source);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (self->source, "src");
  if (pad) {
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH,
                       answer_source_query, self, NULL);
    link_if_free (pad, self->decodebin);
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
reword_source_message (ClikaDecode *self, GstMessage *message)
{
  gboolean is_error = GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR;
  g_autoptr (GError) error = NULL;
  g_autofree char *debug = NULL;

  (is_error ? gst_message_parse_error : gst_message_parse_warning) (message, &error, &debug);
  GST_OBJECT_LOCK (self);
  gboolean refused_every_stream =
      self->ignored_track && !self->chose_rtsp_stream && self->source->numsrcpads == 0;
  GST_OBJECT_UNLOCK (self);

  g_autofree char *text = clika_location_hide_password (&self->location, error->message);
  g_autofree char *safe_debug = clika_location_hide_password (&self->location, debug);
  g_autoptr (GError) reworded =
      is_error && refused_every_stream
          ? explain_missing_picture (self)
          : g_error_new (error->domain, error->code, "%s: %s", self->location.name, text);
  GstMessage *replacement = (is_error ? gst_message_new_error : gst_message_new_warning) (
      GST_MESSAGE_SRC (message), reworded, safe_debug);
  gst_message_unref (message);
  return replacement;
}

static void
handle_message (GstBin *bin, GstMessage *message)
{
  ClikaDecode *self = CLIKA_DECODE (bin);
  GstMessageType type = GST_MESSAGE_TYPE (message);

  if ((type == GST_MESSAGE_ERROR || type == GST_MESSAGE_WARNING) && self->source &&
      gst_object_has_as_ancestor (GST_MESSAGE_SRC (message), GST_OBJECT (self->source)))
    message = reword_source_message (self, message);
  GST_BIN_CLASS (clika_decode_parent_class)->handle_message (bin, message);
}

/* The element */

static GstCaps *
get_input_caps (ClikaDecode *self, GstPad *pad)
{
  g_autoptr (GstPad) raw_pad = gst_element_get_static_pad (self->upright, "sink");
  GstCaps *caps =
      gst_caps_merge (gst_pad_query_caps (raw_pad, NULL), clika_input_get_encoded_caps ());
  g_autoptr (GstCaps) offered = gst_pad_peer_query_caps (pad, NULL);
  g_autoptr (GstCaps) usable = gst_caps_intersect_full (offered, caps, GST_CAPS_INTERSECT_FIRST);

  /* v4l2src aims at the size and rate that come first. Left alone it takes its largest raw mode,
   * which on a USB camera has a few frames a second. */
  return gst_caps_merge (clika_input_choose_camera_mode (usable), caps);
}

static gboolean
answer_input_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS) {
    clika_query_answer_caps (query, get_input_caps (CLIKA_DECODE (parent), pad));
    return TRUE;
  }
  if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS) {
    GstCaps *caps;

    gst_query_parse_accept_caps (query, &caps);
    gst_query_set_accept_caps_result (query, may_hold_picture (CLIKA_DECODE (parent), pad, caps));
    return TRUE;
  }
  return gst_pad_query_default (pad, parent, query);
}

static void
stop (ClikaDecode *self)
{
  if (self->source) {
    /* It may post messages until it has stopped. */
    gst_element_set_state (self->source, GST_STATE_NULL);
    clika_bin_clear_child (self, &self->source);
    clika_ghost_pad_aim (self->sink_pad, self->decodebin);
  }
  clika_location_clear (&self->location);
  gst_clear_caps (&self->ignored_track);
  self->chosen_track = NULL;
  self->chose_rtsp_stream = FALSE;
}

static gboolean
start (ClikaDecode *self, GError **error)
{
  g_autoptr (GstPad) raw_pad = gst_element_get_static_pad (self->upright, "sink");
  g_autoptr (GstPad) converter_pad = gst_ghost_pad_get_target (GST_GHOST_PAD (raw_pad));
  g_autofree char *uri = NULL;

  if (!self->decodebin || !converter_pad) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                 "clikadecode needs decodebin and videoconvert, from GStreamer's base plugins");
    return FALSE;
  }

  stop (self);
  g_object_get (self, "uri", &uri, NULL);
  if (uri) {
    clika_location_init (&self->location, uri);
    if (!add_source (self, error))
      return FALSE;
  }
  /* The bin starts its children from the end of their links, and this one is not linked yet. */
  gst_element_set_state (self->upright, GST_STATE_PAUSED);
  return TRUE;
}

static gboolean
post_message (GstElement *element, GstMessage *message)
{
  clika_hold_early_error (message, CLIKA_DECODE (element)->started);
  return GST_ELEMENT_CLASS (clika_decode_parent_class)->post_message (element, message);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  ClikaDecode *self = CLIKA_DECODE (element);
  g_autoptr (GError) error = NULL;

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self, &error)) {
    clika_element_post_error (self, error);
    return GST_STATE_CHANGE_FAILURE;
  }

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    self->started = g_get_monotonic_time ();
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (clika_decode_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      transition == GST_STATE_CHANGE_READY_TO_NULL)
    stop (self);
  return result;
}

static void
set_property (GObject *object, guint id G_GNUC_UNUSED, const GValue *value,
              GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaDecode *self = CLIKA_DECODE (object);

  GST_OBJECT_LOCK (self);
  g_free (self->uri);
  self->uri = g_value_dup_string (value);
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id G_GNUC_UNUSED, GValue *value,
              GParamSpec *spec G_GNUC_UNUSED)
{
  GST_OBJECT_LOCK (object);
  g_value_set_string (value, CLIKA_DECODE (object)->uri);
  GST_OBJECT_UNLOCK (object);
}

static void
finalize (GObject *object)
{
  ClikaDecode *self = CLIKA_DECODE (object);

  g_free (self->uri);
  clika_location_clear (&self->location);
  gst_clear_caps (&self->ignored_track);
  G_OBJECT_CLASS (clika_decode_parent_class)->finalize (object);
}

static void
clika_decode_init (ClikaDecode *self)
{
  self->sink_pad = clika_bin_add_ghost_pad (self, "sink");
  gst_pad_set_query_function (self->sink_pad, answer_input_query);

  self->upright = g_object_new (CLIKA_TYPE_UPRIGHT, "name", "upright", NULL);
  gst_bin_add (GST_BIN (self), self->upright);
  clika_ghost_pad_aim (clika_bin_add_ghost_pad (self, "src"), self->upright);

  self->decodebin = clika_bin_add_new (self, "decodebin");
  if (!self->decodebin)
    return;
  clika_ghost_pad_aim (self->sink_pad, self->decodebin);
  g_object_connect (self->decodebin,                                              //
                    "swapped-signal::autoplug-continue", may_hold_picture, self,  //
                    "swapped-signal::autoplug-select", select_track, self,        //
                    "swapped-signal::unknown-type", note_undecodable_track, self, //
                    "swapped-signal::element-added", prepare_element, self,       //
                    "swapped-signal::pad-added", link_decoded_track, self,        //
                    "swapped-signal::no-more-pads", finish_decoded_tracks, self, NULL);
}

static void
clika_decode_class_init (ClikaDecodeClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  element_class->change_state = change_state;
  element_class->post_message = post_message;
  GST_BIN_CLASS (klass)->handle_message = handle_message;

  g_object_class_install_property (
      object_class, PROP_URI,
      g_param_spec_string ("uri", "URI", "A URI or a path to read, in place of the sink pad", NULL,
                           CLIKA_PARAM_AT_START));
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Clika decoder", "Generic/Bin/Decoder/Video",
      "Turns any picture source into upright frames that clikainfer reads in place", CLIKA_AUTHOR);
}
