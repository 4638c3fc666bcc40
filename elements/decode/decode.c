/* clikadecode: the first picture track of any input, made upright. */
#include "elements/common/element.h"
#include "elements/common/picture.h"
#include "elements/common/pool.h"
#include "elements/decode/base.h"
#include "elements/decode/stills.h"
#include "elements/decode/upright.h"
#include "elements/elements.h"
#include "elements/interop/frame-tensors.h"
#include "elements/interop/nnstreamer.h"

#define CLIKA_TYPE_DECODE (clika_decode_get_type ())
G_DECLARE_FINAL_TYPE (ClikaDecode, clika_decode, CLIKA, DECODE, ClikaDecodeBase)

struct _ClikaDecode {
  ClikaDecodeBase parent;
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

static GstElement *
make_packer (ClikaDecodeBase *base G_GNUC_UNUSED, GError **error)
{
  GstElement *packer = clika_frame_tensors_new ();

  if (!packer)
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                 "Making tensors needs videoconvertscale, from GStreamer's base plugins");
  return packer;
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
  base_class->make_packer = make_packer;

  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Clika decoder", "Generic/Bin/Decoder/Video",
      "Turns any picture source into upright frames that clikainfer reads in place", CLIKA_AUTHOR);
}
