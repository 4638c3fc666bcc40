#include "elements/audio/converter.h"

#include "elements/common/element.h"
#include "elements/common/sound.h"

struct _ClikaSoundConverter {
  GstBin parent;
  GstPad *src_pad;
  GstElement *mixer;
  gboolean has_matrix; /* audioconvert cannot be told to forget one */
};

G_DEFINE_FINAL_TYPE (ClikaSoundConverter, clika_sound_converter, GST_TYPE_BIN)

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS ("audio/x-raw"));
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_SOUND_CAPS));

static int
choose_channels (ClikaSoundConverter *self, int n_inputs)
{
  g_autoptr (GstCaps) sound = gst_static_pad_template_get_caps (&src_template);
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (self->src_pad, sound);
  int channels = n_inputs;

  if (gst_caps_get_size (wanted) > 0) {
    g_autoptr (GstStructure) first = gst_structure_copy (gst_caps_get_structure (wanted, 0));

    if (gst_structure_has_field (first, "channels"))
      gst_structure_fixate_field_nearest_int (first, "channels", n_inputs);
    gst_structure_get_int (first, "channels", &channels);
  }
  return channels;
}

/* Output n is the mean of the inputs n, n + @n_outputs and so on. */
static void
set_matrix (ClikaSoundConverter *self, int n_inputs, int n_outputs)
{
  g_auto (GValue) matrix = G_VALUE_INIT;

  gst_value_array_init (&matrix, n_outputs);
  for (int output = 0; output < n_outputs; output++) {
    const int first = output % n_inputs, count = (n_inputs - 1 - first) / n_outputs + 1;
    GValue row = G_VALUE_INIT;

    gst_value_array_init (&row, n_inputs);
    for (int input = 0; input < n_inputs; input++) {
      GValue weight = G_VALUE_INIT;

      g_value_set_float (g_value_init (&weight, G_TYPE_FLOAT),
                         input % n_outputs == first ? 1.0f / (float) count : 0);
      gst_value_array_append_and_take_value (&row, &weight);
    }
    gst_value_array_append_and_take_value (&matrix, &row);
  }
  g_object_set_property (G_OBJECT (self->mixer), "mix-matrix", &matrix);
  self->has_matrix = TRUE;
}

/* audioconvert refuses to mix channels that have no places, as those of a microphone array. */
static gboolean
handle_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  ClikaSoundConverter *self = CLIKA_SOUND_CONVERTER (parent);
  GstAudioInfo info;
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    gst_event_parse_caps (event, &caps);
    if (gst_audio_info_from_caps (&info, caps) &&
        (self->has_matrix || (GST_AUDIO_INFO_IS_UNPOSITIONED (&info) && info.channels > 1)))
      set_matrix (self, info.channels, choose_channels (self, info.channels));
  }
  return gst_pad_event_default (pad, parent, event);
}

static void
clika_sound_converter_init (ClikaSoundConverter *self)
{
  g_autoptr (GstCaps) suited = gst_static_pad_template_get_caps (&src_template);
  GstPad *sink_pad = clika_bin_add_ghost_pad (self, "sink");
  GstElement *resampler = clika_bin_add_new (self, "audioresample");
  GstElement *filter = clika_bin_add_new (self, "capsfilter");

  self->src_pad = clika_bin_add_ghost_pad (self, "src");
  self->mixer = clika_bin_add_new (self, "audioconvert");
  if (!self->mixer || !resampler)
    return;

  gst_pad_set_event_function (sink_pad, handle_event);
  GST_PAD_SET_ACCEPT_TEMPLATE (sink_pad);
  GST_PAD_SET_ACCEPT_INTERSECT (sink_pad);
  g_object_set (filter, "caps", suited, NULL);
  gst_element_link_pads_full (self->mixer, "src", resampler, "sink", GST_PAD_LINK_CHECK_NOTHING);
  gst_element_link_pads_full (resampler, "src", filter, "sink", GST_PAD_LINK_CHECK_NOTHING);
  clika_ghost_pad_aim (sink_pad, self->mixer);
  clika_ghost_pad_aim (self->src_pad, filter);
}

static void
clika_sound_converter_class_init (ClikaSoundConverterClass *klass)
{
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &sink_template);
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &src_template);
}
