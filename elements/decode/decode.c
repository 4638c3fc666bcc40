/* clikadecode: the first picture track of any input, made upright. */
#include "elements/common/element.h"
#include "elements/common/picture.h"
#include "elements/decode/base.h"
#include "elements/decode/pool.h"
#include "elements/decode/stills.h"
#include "elements/decode/upright.h"
#include "elements/elements.h"
#include "elements/interop/frame-tensors.h"
#include "elements/interop/nnstreamer.h"

#define CLIKA_TYPE_DECODE (clika_decode_get_type ())
G_DECLARE_FINAL_TYPE (ClikaDecode, clika_decode, CLIKA, DECODE, ClikaDecodeBase)

struct _ClikaDecode {
  ClikaDecodeBase parent;
  GstElement *to_tensors; /* where what follows takes only those */
};

G_DEFINE_FINAL_TYPE (ClikaDecode, clika_decode, CLIKA_TYPE_DECODE_BASE)
GST_ELEMENT_REGISTER_DEFINE (clikadecode, "clikadecode", GST_RANK_NONE, CLIKA_TYPE_DECODE)

static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS,
                             GST_STATIC_CAPS (CLIKA_PICTURE_CAPS "; " CLIKA_TENSORS_OUT_CAPS));

static void
prepare_element (GstElement *upright, GstElement *element)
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

  clika_upright_watch_decoder (CLIKA_UPRIGHT (upright), element);
  if (g_str_has_prefix (name, "avdec_")) {
    clika_offer_sharing_pool (element);
    clika_feed_whole_pictures (element);
  }
  /* libjpeg's own default, and so the pixels that models are trained on. */
  if (g_str_equal (name, "jpegdec"))
    gst_util_set_object_arg (G_OBJECT (element), "idct-method", "islow");
}

static gboolean
answer_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_CAPS || CLIKA_DECODE (parent)->to_tensors)
    return gst_pad_query_default (pad, parent, query);

  g_autoptr (GstPad) target = gst_ghost_pad_get_target (GST_GHOST_PAD (pad));
  GstCaps *caps = target ? gst_pad_query_caps (target, NULL) : gst_caps_new_empty ();
  if (!gst_caps_is_empty (caps))
    caps = gst_caps_merge (caps, gst_caps_from_string (CLIKA_TENSORS_OUT_CAPS));
  clika_query_answer_caps (query, caps);
  return TRUE;
}

static void
choose_output (ClikaDecode *self)
{
  g_autoptr (GstPad) ghost = gst_element_get_static_pad (GST_ELEMENT (self), "src");
  g_autoptr (GstPad) frames = gst_ghost_pad_get_target (GST_GHOST_PAD (ghost));
  g_autoptr (GstCaps) pictures = gst_caps_from_string (CLIKA_PICTURE_CAPS);

  if (self->to_tensors || !frames || !clika_pad_needs_tensors (ghost, pictures))
    return;
  self->to_tensors = clika_frame_tensors_new ();
  if (!self->to_tensors)
    return;
  gst_bin_add (GST_BIN (self), self->to_tensors);
  clika_ghost_pad_aim (ghost, self->to_tensors);
  gst_pad_link_full (frames, self->to_tensors->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    choose_output (CLIKA_DECODE (element));
  return GST_ELEMENT_CLASS (clika_decode_parent_class)->change_state (element, transition);
}

static void
constructed (GObject *object)
{
  G_OBJECT_CLASS (clika_decode_parent_class)->constructed (object);
  gst_pad_set_query_function (GST_ELEMENT (object)->srcpads->data, answer_query);
}

static void
clika_decode_init (ClikaDecode *self G_GNUC_UNUSED)
{
}

static void
clika_decode_class_init (ClikaDecodeClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  ClikaDecodeBaseClass *base_class = CLIKA_DECODE_BASE_CLASS (klass);

  /* v4l2src aims at the size and rate that come first. Left alone it takes its largest raw mode,
   * which on a USB camera has a few frames a second. */
  base_class->wish = (ClikaTrackWish){CLIKA_TRACK_PICTURE, "video/x-raw", prepare_element,
                                      clika_input_choose_camera_mode};
  base_class->converter_type = CLIKA_TYPE_UPRIGHT;
  G_OBJECT_CLASS (klass)->constructed = constructed;
  element_class->change_state = change_state;

  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Clika decoder", "Generic/Bin/Decoder/Video",
      "Turns any picture source into upright frames that clikainfer reads in place", CLIKA_AUTHOR);
}
