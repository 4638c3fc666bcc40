/* clikainfer's states and properties. */
#include "elements/infer/infer.h"

#include "elements/common/element.h"
#include "elements/elements.h"
#include "elements/infer/properties.h"

GST_DEBUG_CATEGORY (clika_infer_debug);
#define GST_CAT_DEFAULT clika_infer_debug

G_DEFINE_FINAL_TYPE (ClikaInfer, clika_infer, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (clikainfer, "clikainfer", GST_RANK_NONE, CLIKA_TYPE_INFER)

enum {
  PROP_INTERVAL = 1,
  PROP_STATS,
  PROP_FIRST_SETTING,
};

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_MEDIA_CAPS));
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_MEDIA_CAPS));

void
clika_infer_set_handler (ClikaInfer *self, ClikaHandler *handler)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (ClikaHandler) old = self->handler;
  self->handler = handler;
  if (handler) {
    clika_context_unref (self->context);
    self->context = clika_context_ref (clika_model_get_context (handler->model));
  }
  GST_OBJECT_UNLOCK (self);

  if (handler)
    GST_INFO_OBJECT (self, "running %s on %s", clika_model_get_path (handler->model),
                     clika_context_get_device (self->context));
}

static ClikaHandler *
ref_handler (ClikaInfer *self)
{
  GST_OBJECT_LOCK (self);
  ClikaHandler *handler = self->handler ? clika_handler_ref (self->handler) : NULL;
  GST_OBJECT_UNLOCK (self);
  return handler;
}

void
clika_infer_interrupt (ClikaInfer *self)
{
  g_autoptr (ClikaHandler) handler = ref_handler (self);

  clika_queue_set_flushing (self->queue, TRUE);
  if (handler && handler->klass->cancel)
    handler->klass->cancel (handler);
}

GstCaps *
clika_infer_get_caps (ClikaInfer *self, GstPad *pad)
{
  g_autoptr (ClikaHandler) handler = ref_handler (self);
  if (!handler)
    return NULL;

  g_autoptr (GstCaps) taken = clika_handler_get_caps (handler);
  if (pad == self->src_pad)
    return clika_outlet_narrow_caps (pad, taken);

  g_autoptr (GstCaps) possible = gst_pad_peer_query_caps (pad, taken);
  return gst_caps_intersect_full (possible, taken, GST_CAPS_INTERSECT_FIRST);
}

/* Decoders and encoders ask as they become ready, which is before the model is loaded. */
gboolean
clika_infer_share_context (ClikaInfer *self, GstQuery *query)
{
  if (!clika_query_is_for_cuda_context (query))
    return FALSE;

  g_autoptr (ClikaHandler) handler = ref_handler (self);
  const int gpu = handler ? handler->gpu : clika_settings_foresee_gpu (self->settings);
  return gpu >= 0 && clika_query_answer_cuda_context (query, gpu);
}

static gboolean
start (ClikaInfer *self)
{
  g_autoptr (GError) error = NULL;
  ClikaHandler *handler = clika_settings_start (self->settings, &error);

  if (!handler) {
    clika_element_post_error (self, error);
    return FALSE;
  }

  self->warned_of_non_finite = FALSE;
  GST_PAD_STREAM_LOCK (self->sink_pad);
  GST_OBJECT_LOCK (self);
  self->stats = (ClikaStats){0};
  *self->outlet.bytes_downloaded = 0;
  self->live = FALSE;
  GST_OBJECT_UNLOCK (self);
  clika_infer_set_handler (self, handler);
  clika_infer_reset_input (self);
  GST_PAD_STREAM_UNLOCK (self->sink_pad);
  return TRUE;
}

static void
stop (ClikaInfer *self)
{
  GST_PAD_STREAM_LOCK (self->sink_pad);
  clika_queue_clear (self->queue, NULL);
  clika_infer_set_handler (self, NULL);
  gst_clear_caps (&self->caps);
  clika_outlet_clear (&self->outlet);
  GST_PAD_STREAM_UNLOCK (self->sink_pad);
  clika_settings_stop (self->settings);
}

static gboolean
post_message (GstElement *element, GstMessage *message)
{
  clika_hold_early_error (message, CLIKA_INFER (element)->started);
  return GST_ELEMENT_CLASS (clika_infer_parent_class)->post_message (element, message);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  ClikaInfer *self = CLIKA_INFER (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self))
    return GST_STATE_CHANGE_FAILURE;

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    self->started = g_get_monotonic_time ();
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (clika_infer_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    stop (self);
  return result;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  ClikaInfer *self = CLIKA_INFER (object);

  if (id == PROP_INTERVAL) {
    GST_OBJECT_LOCK (self);
    self->interval = g_value_get_uint (value);
    GST_OBJECT_UNLOCK (self);
  } else {
    clika_settings_set (self->settings, spec, value);
  }
}

/* It follows each g_object_set(), however many properties that names. */
static void
dispatch_properties_changed (GObject *object, guint n_specs, GParamSpec **specs)
{
  clika_settings_commit (CLIKA_INFER (object)->settings);
  G_OBJECT_CLASS (clika_infer_parent_class)->dispatch_properties_changed (object, n_specs, specs);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  ClikaInfer *self = CLIKA_INFER (object);

  if (id >= PROP_FIRST_SETTING) {
    clika_settings_get (self->settings, spec, value);
    return;
  }
  GST_OBJECT_LOCK (self);
  ClikaStats stats = self->stats;
  stats.bytes_downloaded += *self->outlet.bytes_downloaded;
  if (id == PROP_INTERVAL)
    g_value_set_uint (value, self->interval);
  else
    g_value_take_boxed (value,
                        clika_stats_to_structure (
                            stats, self->context ? clika_context_get_device (self->context) : ""));
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  ClikaInfer *self = CLIKA_INFER (object);

  g_atomic_rc_box_release (self->outlet.bytes_downloaded);
  clika_queue_free (self->queue);
  clika_settings_free (self->settings);
  g_clear_pointer (&self->context, clika_context_unref);
  G_OBJECT_CLASS (clika_infer_parent_class)->finalize (object);
}

static void
clika_infer_init (ClikaInfer *self)
{
  self->sink_pad = gst_pad_new_from_static_template (&sink_template, "sink");
  self->src_pad = gst_pad_new_from_static_template (&src_template, "src");
  self->settings = clika_settings_new (GST_ELEMENT (self), self->sink_pad);
  self->queue = clika_queue_new ();
  self->interval = 1;

  clika_infer_set_up_sink_pad (self->sink_pad);
  self->outlet.pad = self->src_pad;
  self->outlet.bytes_downloaded = g_atomic_rc_box_new0 (ClikaByteCount);
  clika_infer_set_up_src_pad (self->src_pad);
  gst_element_add_pad (GST_ELEMENT (self), self->sink_pad);
  gst_element_add_pad (GST_ELEMENT (self), self->src_pad);
}

static void
clika_infer_class_init (ClikaInferClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  GST_DEBUG_CATEGORY_INIT (clika_infer_debug, "clikainfer", 0, "Clika inference");
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->dispatch_properties_changed = dispatch_properties_changed;
  object_class->finalize = finalize;
  element_class->change_state = change_state;
  element_class->post_message = post_message;

  g_object_class_install_property (
      object_class, PROP_INTERVAL,
      g_param_spec_uint ("interval", NULL, "Analyse every Nth frame, and mark the rest as skipped",
                         1, G_MAXINT, 1, CLIKA_PARAM_LIVE));
  g_object_class_install_property (
      object_class, PROP_STATS,
      g_param_spec_boxed ("stats", NULL, "The device in use, and totals since the last start",
                          GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
  clika_properties_install (object_class, PROP_FIRST_SETTING);

  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Clika inference", "Filter/Analyzer/Video/Audio",
      "Runs an ONNX model on frames or sound, and attaches the results", CLIKA_AUTHOR);
}
