/* clikarender: a model's output as media. */
#include "elements/common/element.h"
#include "elements/common/sound.h"
#include "elements/elements.h"
#include "elements/render/renderer.h"

#define CLIKA_TYPE_RENDER (clika_render_get_type ())
G_DECLARE_FINAL_TYPE (ClikaRender, clika_render, CLIKA, RENDER, GstElement)

struct _ClikaRender {
  GstElement parent;
  _Atomic gint64 started; /* the monotonic time */
  GstPad *sink_pad, *src_pad;

  /* Of the streaming thread. */
  ClikaRenderer *renderer;
  GstSegment segment;
  gboolean has_output; /* until it has caps, events wait on the sink pad */

  /* Guarded by the object lock. */
  ClikaRenderMode mode;
  ClikaTextTiming timing;
};

G_DEFINE_FINAL_TYPE (ClikaRender, clika_render, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (clikarender, "clikarender", GST_RANK_NONE, CLIKA_TYPE_RENDER)

enum {
  PROP_MODE = 1,
  PROP_TIMING,
};

static const ClikaRendererClass *const classes[] = {&clika_sound_renderer, &clika_text_renderer,
                                                    &clika_picture_renderer};

static gboolean
meets (const GstCaps *caps, const char *text)
{
  g_autoptr (GstCaps) other = gst_caps_from_string (text);

  return gst_caps_can_intersect (caps, other);
}

/* Takes @event. */
static gboolean
forward_event (ClikaRender *self, GstEvent *event)
{
  const gboolean sparse = self->renderer && self->renderer->klass->sparse;

  if (sparse && GST_EVENT_TYPE (event) == GST_EVENT_TAG) {
    gst_event_unref (event);
    return TRUE;
  }
  if (sparse && GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START) {
    g_autoptr (GstEvent) original = event;
    g_autofree char *id = gst_pad_create_stream_id (self->src_pad, GST_ELEMENT (self), "text");
    guint group;

    event = gst_event_new_stream_start (id);
    gst_event_set_stream_flags (event, GST_STREAM_FLAG_SPARSE);
    if (gst_event_parse_group_id (original, &group))
      gst_event_set_group_id (event, group);
  }
  return gst_pad_push_event (self->src_pad, event);
}

static gboolean
forward_held_event (GstPad *pad G_GNUC_UNUSED, GstEvent **event, gpointer self)
{
  if (GST_EVENT_TYPE (*event) > GST_EVENT_CAPS)
    forward_event (self, gst_event_ref (*event));
  return TRUE;
}

gboolean
clika_renderer_set_output (ClikaRenderer *renderer, GstCaps *caps)
{
  ClikaRender *self = CLIKA_RENDER (renderer->element);
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (self->src_pad);
  const gboolean is_first = !self->has_output;
  GstEvent *start;

  if (!is_first && current && gst_caps_is_equal (current, caps))
    return TRUE;
  self->has_output = TRUE;
  if (is_first && (start = gst_pad_get_sticky_event (self->sink_pad, GST_EVENT_STREAM_START, 0)))
    forward_event (self, start);

  const gboolean taken = gst_pad_set_caps (self->src_pad, caps);
  if (is_first)
    gst_pad_sticky_events_foreach (self->sink_pad, forward_held_event, self);
  return taken;
}

static void
end_stream (ClikaRender *self, gboolean drains)
{
  ClikaRenderer *renderer = self->renderer;

  if (renderer && drains && renderer->klass->drain)
    renderer->klass->drain (renderer);
  if (renderer && renderer->klass->reset)
    renderer->klass->reset (renderer);
}

static void
close_renderer (ClikaRender *self)
{
  end_stream (self, FALSE);
  if (self->renderer && self->renderer->klass->close)
    self->renderer->klass->close (self->renderer);
  g_clear_pointer (&self->renderer, g_free);
}

/* Of those that take @input and suit downstream, the one for the nearest model that it can serve.
 * The models may be out of a query's reach, so failing that, it is the only one there is. */
static const ClikaRendererClass *
choose_class (ClikaRender *self, const GstCaps *input, GError **error)
{
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (self->src_pad, NULL);
  g_autoptr (GstCaps) yields = clika_pad_query_yields (self->sink_pad);
  g_autoptr (GPtrArray) usable = g_ptr_array_new ();
  guint n_taking = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++) {
    n_taking += meets (input, classes[i]->takes);
    if (meets (input, classes[i]->takes) && meets (wanted, classes[i]->gives))
      g_ptr_array_add (usable, (gpointer) classes[i]);
  }
  for (guint model = 0; model < gst_caps_get_size (yields); model++)
    for (guint i = 0; i < usable->len; i++) {
      g_autoptr (GstCaps) yield = gst_caps_copy_nth (yields, model);

      if (meets (yield, ((const ClikaRendererClass *) usable->pdata[i])->gives))
        return usable->pdata[i];
    }

  const ClikaRendererClass *only = usable->len == 1 ? usable->pdata[0] : NULL;
  if (only && n_taking > 1)
    GST_ELEMENT_WARNING (
        self, STREAM, FAILED,
        ("There is nothing to render: no clikainfer upstream has %s", only->source), (NULL));
  if (!only)
    g_set_error_literal (
        error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        usable->len > 0 ? "There is nothing to render: no clikainfer upstream makes sound or text"
                        : "What follows clikarender cannot take its output. Put audioconvert or "
                          "videoconvert between them.");
  return only;
}

static gboolean
set_caps (ClikaRender *self, GstCaps *caps, GError **error)
{
  const ClikaRendererClass *klass = choose_class (self, caps, error);

  if (!klass)
    return FALSE;
  if (!self->renderer || self->renderer->klass != klass) {
    close_renderer (self);
    self->renderer = g_malloc0 (klass->size);
    GST_OBJECT_LOCK (self);
    *self->renderer =
        (ClikaRenderer){klass,          GST_ELEMENT (self), self->sink_pad, self->src_pad,
                        &self->segment, self->mode,         self->timing};
    GST_OBJECT_UNLOCK (self);
  }
  return klass->set_caps (self->renderer, caps, error);
}

static gboolean
receive_caps (ClikaRender *self, GstEvent *event)
{
  g_autoptr (GError) error = NULL;
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  const gboolean taken = set_caps (self, caps, &error);
  if (error)
    clika_element_post_error (self, error);
  gst_event_unref (event);
  return taken;
}

static gboolean
receive_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  ClikaRender *self = CLIKA_RENDER (parent);
  const GstEventType type = GST_EVENT_TYPE (event);
  GstClockTime time, duration;

  if (type == GST_EVENT_CAPS)
    return receive_caps (self, event);
  if (!GST_EVENT_IS_SERIALIZED (event))
    return gst_pad_event_default (pad, parent, event);
  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_SEGMENT || type == GST_EVENT_EOS ||
      type == GST_EVENT_STREAM_START || type == GST_EVENT_SEGMENT_DONE)
    end_stream (self, type != GST_EVENT_FLUSH_STOP);
  if (type == GST_EVENT_SEGMENT)
    gst_event_copy_segment (event, &self->segment);

  const gboolean skips = type == GST_EVENT_GAP && self->renderer && self->renderer->klass->skip;
  if (skips) {
    gst_event_parse_gap (event, &time, &duration);
    self->renderer->klass->skip (self->renderer, time, duration);
  }
  if (!skips && (self->has_output || type == GST_EVENT_EOS || type == GST_EVENT_FLUSH_STOP))
    return forward_event (self, event);
  gst_event_unref (event);
  return TRUE;
}

static GstFlowReturn
receive_buffer (GstPad *pad G_GNUC_UNUSED, GstObject *parent, GstBuffer *buffer)
{
  ClikaRenderer *renderer = CLIKA_RENDER (parent)->renderer;
  const GstFlowReturn flow =
      renderer ? renderer->klass->render (renderer, buffer) : GST_FLOW_NOT_NEGOTIATED;

  gst_buffer_unref (buffer);
  return flow;
}

static gboolean
answer_sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION)
    return gst_pad_query_default (pad, parent, query);

  ClikaRenderer *renderer = CLIKA_RENDER (parent)->renderer;
  if (renderer && renderer->klass->propose_allocation)
    renderer->klass->propose_allocation (renderer, query);
  return TRUE;
}

/* What can be made of the input, so that a link picks the right pad of an overlay or a muxer. */
static GstCaps *
get_src_caps (ClikaRender *self)
{
  g_autoptr (GstCaps) inputs = gst_pad_peer_query_caps (self->sink_pad, NULL);
  GstCaps *caps = gst_caps_new_empty ();

  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++)
    if (meets (inputs, classes[i]->takes))
      caps = gst_caps_merge (caps, gst_caps_from_string (classes[i]->gives));
  return caps;
}

static gboolean
answer_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  /* What the models upstream made ends here. */
  if (clika_query_is_for_yields (query))
    return FALSE;
  if (GST_QUERY_TYPE (query) != GST_QUERY_CAPS)
    return gst_pad_query_default (pad, parent, query);
  clika_query_answer_caps (query, get_src_caps (CLIKA_RENDER (parent)));
  return TRUE;
}

static gboolean
post_message (GstElement *element, GstMessage *message)
{
  clika_hold_early_error (message, CLIKA_RENDER (element)->started);
  return GST_ELEMENT_CLASS (clika_render_parent_class)->post_message (element, message);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  ClikaRender *self = CLIKA_RENDER (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    gst_segment_init (&self->segment, GST_FORMAT_TIME);
    self->has_output = FALSE;
    self->started = g_get_monotonic_time ();
  }
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (clika_render_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    close_renderer (self);
  return result;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaRender *self = CLIKA_RENDER (object);

  GST_OBJECT_LOCK (self);
  if (id == PROP_MODE)
    self->mode = g_value_get_enum (value);
  else
    self->timing = g_value_get_enum (value);
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaRender *self = CLIKA_RENDER (object);

  GST_OBJECT_LOCK (self);
  g_value_set_enum (value, id == PROP_MODE ? (int) self->mode : (int) self->timing);
  GST_OBJECT_UNLOCK (self);
}

static GstPad *
add_pad (ClikaRender *self, const char *name, GstPadQueryFunction answer_query)
{
  GstPad *pad = gst_pad_new_from_template (
      gst_element_class_get_pad_template (GST_ELEMENT_GET_CLASS (self), name), name);

  gst_pad_set_query_function (pad, answer_query);
  gst_element_add_pad (GST_ELEMENT (self), pad);
  return pad;
}

static void
clika_render_init (ClikaRender *self)
{
  self->sink_pad = add_pad (self, "sink", answer_sink_query);
  self->src_pad = add_pad (self, "src", answer_src_query);
  gst_pad_set_chain_function (self->sink_pad, receive_buffer);
  gst_pad_set_event_function (self->sink_pad, receive_event);
  clika_pad_recover_results (self->sink_pad);
}

static void
install_properties (GObjectClass *object_class)
{
  static const GEnumValue modes[] = {
      {CLIKA_RENDER_AUTO, "What suits the model's output", "auto"},
      {CLIKA_RENDER_ALPHA, "The picture, with the matte as its alpha", "alpha"},
      {CLIKA_RENDER_MASK, "The matte alone", "mask"},
      {0},
  };
  static const GEnumValue timings[] = {
      {CLIKA_TIMING_AUTO, "Now for a live stream or an overlay, and otherwise spoken", "auto"},
      {CLIKA_TIMING_NOW, "When it is ready", "now"},
      {CLIKA_TIMING_SPOKEN, "When it was spoken; other streams do not wait for it", "spoken"},
      {CLIKA_TIMING_WAIT, "When it was spoken; other streams wait for it", "wait"},
      {0},
  };
  GParamSpec *specs[] = {
      [PROP_MODE] = g_param_spec_enum ("mode", NULL, "What to make of a picture model's output",
                                       g_enum_register_static ("ClikaRenderMode", modes),
                                       CLIKA_RENDER_AUTO, CLIKA_PARAM_AT_START),
      [PROP_TIMING] = g_param_spec_enum ("timing", NULL, "The time that text is stamped with",
                                         g_enum_register_static ("ClikaTextTiming", timings),
                                         CLIKA_TIMING_AUTO, CLIKA_PARAM_AT_START),
  };

  g_object_class_install_properties (object_class, G_N_ELEMENTS (specs), specs);
}

static void
add_pad_template (GstElementClass *element_class, const char *name, GstPadDirection direction)
{
  g_autoptr (GstCaps) caps = gst_caps_new_empty ();

  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++)
    caps =
        gst_caps_merge (caps, gst_caps_from_string (direction == GST_PAD_SINK ? classes[i]->takes
                                                                              : classes[i]->gives));
  GST_MINI_OBJECT_FLAG_SET (caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (element_class,
                                      gst_pad_template_new (name, direction, GST_PAD_ALWAYS, caps));
}

static void
clika_render_class_init (ClikaRenderClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  element_class->change_state = change_state;
  element_class->post_message = post_message;

  install_properties (object_class);
  add_pad_template (element_class, "sink", GST_PAD_SINK);
  add_pad_template (element_class, "src", GST_PAD_SRC);
  gst_element_class_set_static_metadata (element_class, "Clika renderer", "Filter/Converter",
                                         "Turns a model's output into sound, text or pictures",
                                         CLIKA_AUTHOR);
}
