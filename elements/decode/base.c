#include "elements/decode/base.h"

#include "elements/common/element.h"
#include "elements/decode/camera.h"
#include "elements/interop/nnstreamer.h"

#define DEFAULT_TIMEOUT 5.0

typedef enum {
  RECONNECT_AUTO,
  RECONNECT_ALWAYS,
  RECONNECT_NEVER,
} Reconnect;

typedef struct {
  _Atomic gint64 started; /* the monotonic time */
  GstPad *sink_pad, *src_pad;
  GstElement *packer;   /* from start to stop, if tensors are needed */
  ClikaReading reading; /* has its location from start to stop */
  GstElement *input;    /* a reader or a camera, from start to stop */

  /* Guarded by the object lock. */
  char *uri;
  Reconnect reconnect;
  double timeout;
} ClikaDecodeBasePrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (ClikaDecodeBase, clika_decode_base, GST_TYPE_BIN)

enum {
  PROP_URI = 1,
  PROP_RECONNECT,
  PROP_TIMEOUT,
};

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

static ClikaDecodeBasePrivate *
get_private (gpointer self)
{
  return clika_decode_base_get_instance_private (self);
}

static gboolean
answer_input_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  return clika_reading_answer_query (&get_private (parent)->reading, pad, query) ||
         gst_pad_query_default (pad, parent, query);
}

static gboolean
answer_output_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_CAPS || get_private (parent)->packer)
    return gst_pad_query_default (pad, parent, query);

  g_autoptr (GstPad) target = gst_ghost_pad_get_target (GST_GHOST_PAD (pad));
  GstCaps *caps = target ? gst_pad_query_caps (target, NULL) : gst_caps_new_empty ();
  if (!gst_caps_is_empty (caps))
    caps = gst_caps_merge (caps, gst_caps_from_string (CLIKA_TENSORS_OUT_CAPS));
  clika_query_answer_caps (query, caps);
  return TRUE;
}

static gboolean
choose_output (ClikaDecodeBase *self, GError **error)
{
  ClikaDecodeBasePrivate *priv = get_private (self);
  g_autoptr (GstPad) converted = gst_ghost_pad_get_target (GST_GHOST_PAD (priv->src_pad));
  g_autoptr (GstCaps) media = gst_pad_get_pad_template_caps (converted);

  if (!clika_pad_needs_tensors (priv->src_pad, media))
    return TRUE;
  priv->packer = CLIKA_DECODE_BASE_GET_CLASS (self)->make_packer (self, error);
  if (!priv->packer)
    return FALSE;
  gst_bin_add (GST_BIN (self), priv->packer);
  clika_ghost_pad_aim (priv->src_pad, priv->packer);
  gst_pad_link_full (converted, priv->packer->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
  return TRUE;
}

static void
stop (ClikaDecodeBase *self)
{
  ClikaDecodeBasePrivate *priv = get_private (self);

  if (priv->packer) {
    clika_bin_clear_child (self, &priv->packer);
    clika_ghost_pad_aim (priv->src_pad, priv->reading.converter);
  }

  gst_ghost_pad_set_target (GST_GHOST_PAD (priv->sink_pad), NULL);
  clika_bin_clear_child (self, &priv->input);
  clika_location_clear (&priv->reading.location);
}

static gboolean
is_camera (const ClikaLocation *location, Reconnect reconnect)
{
  static const char *const protocols[] = {"rist", "rtmp", "rtp", "rtsp", "srt", "udp", "v4l2"};

  if (!location->address || reconnect != RECONNECT_AUTO)
    return location->address && reconnect == RECONNECT_ALWAYS;
  for (gsize i = 0; i < G_N_ELEMENTS (protocols); i++)
    if (g_ascii_strncasecmp (location->address, protocols[i], strlen (protocols[i])) == 0)
      return TRUE;
  return FALSE;
}

static GstElement *
make_input (ClikaDecodeBase *self, GError **error)
{
  ClikaDecodeBasePrivate *priv = get_private (self);
  g_autofree char *uri = NULL;
  Reconnect reconnect;
  double timeout;

  g_object_get (self, "uri", &uri, "reconnect", &reconnect, "timeout", &timeout, NULL);
  if (uri && gst_pad_is_linked (priv->sink_pad)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
                 "%s has both a uri and an element before it: remove one of them",
                 GST_OBJECT_NAME (self));
    return NULL;
  }
  if (uri)
    clika_location_init (&priv->reading.location, uri);

  /* Made for a camera too, since a URI that nothing can read is no fault that passes. */
  g_autoptr (GstElement) reader = clika_reader_new (&priv->reading, error);
  if (reader && is_camera (&priv->reading.location, reconnect))
    return clika_camera_new (&priv->reading, (GTimeSpan) (timeout * G_TIME_SPAN_SECOND));
  return g_steal_pointer (&reader);
}

static gboolean
start (ClikaDecodeBase *self, GError **error)
{
  const ClikaDecodeBaseClass *klass = CLIKA_DECODE_BASE_GET_CLASS (self);
  ClikaDecodeBasePrivate *priv = get_private (self);
  g_autoptr (GstPad) raw_pad = gst_element_get_static_pad (priv->reading.converter, "sink");
  g_autoptr (GstPad) converter_pad = gst_ghost_pad_get_target (GST_GHOST_PAD (raw_pad));

  if (!converter_pad) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                 "%s needs the converters from GStreamer's base plugins", GST_OBJECT_NAME (self));
    return FALSE;
  }

  stop (self);
  if (klass->prepare && !klass->prepare (self, error))
    return FALSE;

  g_autoptr (GstElement) input = choose_output (self, error) ? make_input (self, error) : NULL;
  if (!input)
    return FALSE;

  priv->input = input;
  gst_bin_add (GST_BIN (self), input);
  gst_element_link_pads_full (input, "src", priv->reading.converter, "sink",
                              GST_PAD_LINK_CHECK_NOTHING);
  if (!priv->reading.location.name)
    clika_ghost_pad_aim (priv->sink_pad, input);
  return TRUE;
}

static gboolean
post_message (GstElement *element, GstMessage *message)
{
  clika_hold_early_error (message, get_private (element)->started);
  return GST_ELEMENT_CLASS (clika_decode_base_parent_class)->post_message (element, message);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  ClikaDecodeBase *self = CLIKA_DECODE_BASE (element);
  g_autoptr (GError) error = NULL;

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self, &error)) {
    clika_element_post_error (self, error);
    return GST_STATE_CHANGE_FAILURE;
  }

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    get_private (self)->started = g_get_monotonic_time ();
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (clika_decode_base_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      transition == GST_STATE_CHANGE_READY_TO_NULL)
    stop (self);
  return result;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaDecodeBasePrivate *priv = get_private (object);

  GST_OBJECT_LOCK (object);
  if (id == PROP_RECONNECT) {
    priv->reconnect = g_value_get_enum (value);
  } else if (id == PROP_TIMEOUT) {
    priv->timeout = g_value_get_double (value);
  } else {
    g_free (priv->uri);
    priv->uri = g_value_dup_string (value);
  }
  GST_OBJECT_UNLOCK (object);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaDecodeBasePrivate *priv = get_private (object);

  GST_OBJECT_LOCK (object);
  if (id == PROP_RECONNECT)
    g_value_set_enum (value, priv->reconnect);
  else if (id == PROP_TIMEOUT)
    g_value_set_double (value, priv->timeout);
  else
    g_value_set_string (value, priv->uri);
  GST_OBJECT_UNLOCK (object);
}

/* The subclass is not known earlier. */
static void
constructed (GObject *object)
{
  const ClikaDecodeBaseClass *klass = CLIKA_DECODE_BASE_GET_CLASS (object);
  ClikaDecodeBasePrivate *priv = get_private (object);

  G_OBJECT_CLASS (clika_decode_base_parent_class)->constructed (object);
  priv->reading.wish = &klass->wish;
  priv->reading.converter = g_object_new (klass->converter_type, "name", "converter", NULL);
  gst_bin_add (GST_BIN (object), priv->reading.converter);
  priv->sink_pad = clika_bin_add_ghost_pad (object, "sink");
  gst_pad_set_query_function (priv->sink_pad, answer_input_query);
  priv->src_pad = clika_bin_add_ghost_pad (object, "src");
  gst_pad_set_query_function (priv->src_pad, answer_output_query);
  clika_ghost_pad_aim (priv->src_pad, priv->reading.converter);
}

static void
finalize (GObject *object)
{
  g_free (get_private (object)->uri);
  clika_location_clear (&get_private (object)->reading.location);
  G_OBJECT_CLASS (clika_decode_base_parent_class)->finalize (object);
}

static void
clika_decode_base_init (ClikaDecodeBase *self)
{
  get_private (self)->timeout = DEFAULT_TIMEOUT;
}

static void
install_properties (GObjectClass *object_class)
{
  static const GEnumValue reconnect_values[] = {
      {RECONNECT_AUTO, "For RTSP, RTMP, RTP, RIST, SRT, UDP and V4L2", "auto"},
      {RECONNECT_ALWAYS, "For any URI, such as a camera on HTTP", "always"},
      {RECONNECT_NEVER, "A fault is an error, and the end is the end", "never"},
      {0},
  };
  GParamSpec *specs[] = {
      [PROP_URI] =
          g_param_spec_string ("uri", "URI", "A URI or a path to read, in place of the sink pad",
                               NULL, CLIKA_PARAM_AT_START),
      [PROP_RECONNECT] = g_param_spec_enum (
          "reconnect", NULL,
          "When to treat uri as a live source: its faults are warnings, and it is tried again",
          g_enum_register_static ("ClikaDecodeReconnect", reconnect_values), RECONNECT_AUTO,
          CLIKA_PARAM_AT_START),
      [PROP_TIMEOUT] =
          g_param_spec_double ("timeout", NULL,
                               "The seconds without a decoded frame after which a live source has "
                               "stalled. The first frame gets three times as long",
                               0.1, 86400, DEFAULT_TIMEOUT, CLIKA_PARAM_AT_START),
  };

  g_object_class_install_properties (object_class, G_N_ELEMENTS (specs), specs);
}

static void
clika_decode_base_class_init (ClikaDecodeBaseClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->constructed = constructed;
  object_class->finalize = finalize;
  element_class->change_state = change_state;
  element_class->post_message = post_message;

  install_properties (object_class);
  gst_element_class_add_static_pad_template (element_class, &sink_template);
}
