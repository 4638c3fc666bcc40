#include "elements/interop/sound-tensors.h"

#include "elements/common/element.h"
#include "elements/common/sound.h"
#include "elements/interop/nnstreamer.h"

#define CLIKA_TYPE_SOUND_PACKER (clika_sound_packer_get_type ())
G_DECLARE_FINAL_TYPE (ClikaSoundPacker, clika_sound_packer, CLIKA, SOUND_PACKER, GstElement)

struct _ClikaSoundPacker {
  GstElement parent;
  GstPad *sink_pad, *src_pad;
  ClikaListener *listener;
  GPtrArray *results;
};

G_DEFINE_FINAL_TYPE (ClikaSoundPacker, clika_sound_packer, GST_TYPE_ELEMENT)

/* Pushes the windows that have been cut, or else posts @error. */
static GstFlowReturn
push_results (ClikaSoundPacker *self, const GError *error)
{
  GstFlowReturn flow = error ? GST_FLOW_ERROR : GST_FLOW_OK;

  if (error)
    clika_element_post_error (self, error);
  for (guint i = 0; flow == GST_FLOW_OK && i < self->results->len; i++) {
    const ClikaResults *results = self->results->pdata[i];
    const ClikaSpan *span = clika_results_get_span (results);
    GstBuffer *buffer = gst_buffer_new ();

    gst_buffer_append_memory (
        buffer, clika_tensor_to_memory (clika_results_get_tensor (results, 0)->tensor));
    GST_BUFFER_PTS (buffer) = span->start;
    GST_BUFFER_DURATION (buffer) = span->end - span->start;
    flow = gst_pad_push (self->src_pad, buffer);
  }
  g_ptr_array_set_size (self->results, 0);
  return flow;
}

static GstFlowReturn
receive_buffer (GstPad *pad G_GNUC_UNUSED, GstObject *parent, GstBuffer *buffer)
{
  ClikaSoundPacker *self = CLIKA_SOUND_PACKER (parent);
  g_autoptr (GError) error = NULL;

  clika_listener_hear_buffer (self->listener, buffer, &(ClikaSoundPiece){0}, self->results, &error);
  gst_buffer_unref (buffer);
  return push_results (self, error);
}

/* The window of a single sample shows the form of all. */
static gboolean
push_caps (ClikaSoundPacker *self, GError **error)
{
  const ClikaSoundInput *input = clika_listener_get_input (self->listener);
  g_autofree float *silence = g_new0 (float, input->channels);

  if (!clika_listener_hear (self->listener, &(ClikaSoundPiece){.samples = silence, .n_frames = 1},
                            self->results, error) ||
      !clika_listener_finish (self->listener, self->results, error))
    return FALSE;

  const ClikaTensorsInfo info = {
      .count = 1,
      .forms = {
          clika_tensor_get_form (clika_results_get_tensor (self->results->pdata[0], 0)->tensor)}};
  g_autoptr (GstCaps) caps = clika_tensors_info_to_caps (&info, 0, 1, self->src_pad, error);
  g_ptr_array_set_size (self->results, 0);
  return caps && gst_pad_set_caps (self->src_pad, caps);
}

static gboolean
receive_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  ClikaSoundPacker *self = CLIKA_SOUND_PACKER (parent);
  g_autoptr (GError) error = NULL;
  gboolean taken;

  switch (GST_EVENT_TYPE (event)) {
  case GST_EVENT_CAPS:
    gst_event_unref (event);
    taken = gst_pad_has_current_caps (self->src_pad) || push_caps (self, &error);
    if (error)
      clika_element_post_error (self, error);
    return taken;
  case GST_EVENT_FLUSH_STOP:
    clika_listener_reset (self->listener);
    break;
  case GST_EVENT_STREAM_START:
  case GST_EVENT_SEGMENT:
  case GST_EVENT_SEGMENT_DONE:
  case GST_EVENT_EOS:
    clika_listener_finish (self->listener, self->results, &error);
    push_results (self, error);
    break;
  default:
    break;
  }
  return gst_pad_event_default (pad, parent, event);
}

static gboolean
answer_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  const ClikaSoundInput *input = clika_listener_get_input (CLIKA_SOUND_PACKER (parent)->listener);

  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS) {
    clika_query_answer_caps (query, GST_PAD_IS_SINK (pad)
                                        ? clika_sound_input_to_caps (input)
                                        : gst_caps_from_string (CLIKA_TENSORS_OUT_CAPS));
    return TRUE;
  }
  if (!gst_pad_query_default (pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    clika_query_add_latency (query, input->latency);
  return TRUE;
}

static GstPad *
add_pad (ClikaSoundPacker *self, const char *name, GstPadDirection direction)
{
  GstPad *pad = gst_pad_new (name, direction);

  gst_pad_set_query_function (pad, answer_query);
  gst_element_add_pad (GST_ELEMENT (self), pad);
  return pad;
}

static void
clika_sound_packer_init (ClikaSoundPacker *self)
{
  self->results = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_results_unref);
  self->src_pad = add_pad (self, "src", GST_PAD_SRC);
  self->sink_pad = add_pad (self, "sink", GST_PAD_SINK);
  gst_pad_set_chain_function (self->sink_pad, receive_buffer);
  gst_pad_set_event_function (self->sink_pad, receive_event);
}

static void
finalize (GObject *object)
{
  g_ptr_array_unref (CLIKA_SOUND_PACKER (object)->results);
  clika_listener_free (CLIKA_SOUND_PACKER (object)->listener);
  G_OBJECT_CLASS (clika_sound_packer_parent_class)->finalize (object);
}

static void
clika_sound_packer_class_init (ClikaSoundPackerClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = finalize;
}

GstElement *
clika_sound_tensors_new (GHashTable *settings, GstPad *src_pad, GError **error)
{
  g_autoptr (GstCaps) tensors = gst_caps_from_string (CLIKA_TENSORS_OUT_CAPS);
  g_autoptr (GstCaps) asked = gst_pad_peer_query_caps (src_pad, tensors);
  ClikaTensorsInfo info = {0};

  if (gst_caps_get_size (asked) > 0 &&
      !clika_tensors_info_from_wish (&info, gst_caps_get_structure (asked, 0), "float32"))
    info = (ClikaTensorsInfo){0};
  if (info.count > 0 && (info.count != 1 || info.forms[0].type != CLIKA_TYPE_FLOAT32)) {
    g_set_error (
        error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "clikaaudio gives one tensor of float32, and what follows asks for something else");
    return NULL;
  }

  ClikaListener *listener =
      clika_listener_new_cutter (settings, info.forms[0].rank, info.forms[0].shape, error);
  if (!listener)
    return NULL;

  ClikaSoundPacker *self = g_object_new (CLIKA_TYPE_SOUND_PACKER, "name", "packer", NULL);
  self->listener = listener;
  return GST_ELEMENT (self);
}
