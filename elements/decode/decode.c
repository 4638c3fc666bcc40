/* clikadecode: the first picture track of any input, made upright. */
#include "elements/common/cuda.h"
#include "elements/common/element.h"
#include "elements/common/picture.h"
#include "elements/common/pool.h"
#include "elements/decode/base.h"
#include "elements/decode/nvdec.h"
#include "elements/decode/stills.h"
#include "elements/decode/upright.h"
#include "elements/elements.h"
#include "elements/interop/frame-tensors.h"
#include "elements/interop/nnstreamer.h"

#define CLIKA_TYPE_DECODE (clika_decode_get_type ())
G_DECLARE_FINAL_TYPE (ClikaDecode, clika_decode, CLIKA, DECODE, ClikaDecodeBase)

struct _ClikaDecode {
  ClikaDecodeBase parent;
  char *device; /* guarded by the object lock */

  /* What that came to at the last start. */
  gboolean prefers_software;
  int gpu; /* or -1 */
};

enum {
  PROP_DEVICE = 1,
};

G_DEFINE_FINAL_TYPE (ClikaDecode, clika_decode, CLIKA_TYPE_DECODE_BASE)
GST_ELEMENT_REGISTER_DEFINE (clikadecode, "clikadecode", GST_RANK_NONE, CLIKA_TYPE_DECODE)

static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS,
    GST_STATIC_CAPS (CLIKA_PICTURE_CAPS "; " CLIKA_CUDA_CAPS "; " CLIKA_TENSORS_OUT_CAPS));

/* That of a model on a GPU, if one follows. */
static GstContext *
find_cuda_context (GstElement *upright)
{
  g_autoptr (GstQuery) query = gst_query_new_context (CLIKA_CUDA_CONTEXT_TYPE);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (upright, "src");
  GstContext *context = NULL;

  if (gst_pad_peer_query (pad, query))
    gst_query_parse_context (query, &context);
  return context ? gst_context_ref (context) : NULL;
}

/* Still pictures stay with libjpeg, which reads all kinds, and as models have been trained on. */
static GValueArray *
sort_decoders (GstElement *upright, const GstCaps *caps, const GValueArray *factories)
{
  const ClikaDecode *self = CLIKA_DECODE (GST_OBJECT_PARENT (upright));

  if (self->prefers_software)
    return clika_factories_prefer (factories, -1);
  if (gst_caps_get_size (caps) == 0 ||
      !g_str_has_prefix (gst_structure_get_name (gst_caps_get_structure (caps, 0)), "video/"))
    return NULL;
  if (self->gpu >= 0)
    return clika_factories_prefer (factories, self->gpu);

  g_autoptr (GstContext) context = find_cuda_context (upright);
  guint gpu;
  return context && gst_structure_get_uint (gst_context_get_structure (context), "cuda-device-id",
                                            &gpu)
             ? clika_factories_prefer (factories, (int) gpu)
             : NULL;
}

/* It would ask for one itself, were it linked by then. */
static void
give_cuda_context (GstElement *upright, GstElement *decoder)
{
  g_autoptr (GstContext) context = find_cuda_context (upright);

  if (context)
    gst_element_set_context (decoder, context);
}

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
  if (clika_factory_is_nvdec (factory))
    give_cuda_context (upright, element);
  if (g_str_has_prefix (name, "avdec_")) {
    clika_offer_sharing_pool (element);
    clika_feed_whole_pictures (element);
  }
  if (g_str_equal (name, "pngdec"))
    clika_mend_deep_png (element);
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

static gboolean
choose_device (ClikaDecodeBase *base, GError **error)
{
  ClikaDecode *self = CLIKA_DECODE (base);
  g_autofree char *device = NULL;

  g_object_get (self, "device", &device, NULL);
  self->prefers_software = g_str_equal (device, "cpu");
  self->gpu = clika_cuda_parse_device (device);
  if (self->gpu >= 0 ? clika_nvdec_is_present (self->gpu)
                     : self->prefers_software || g_str_equal (device, "auto"))
    return TRUE;
  g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_DEVICE_UNAVAILABLE,
               self->gpu >= 0 ? "device \"%s\" cannot decode: there is no such GPU with a working "
                                "driver, or GStreamer lacks its nvcodec plugin"
                              : "there is no device \"%s\"; use auto, cpu, cuda or cuda:N",
               device);
  return FALSE;
}

static void
set_property (GObject *object, guint id G_GNUC_UNUSED, const GValue *value,
              GParamSpec *spec G_GNUC_UNUSED)
{
  GST_OBJECT_LOCK (object);
  g_free (CLIKA_DECODE (object)->device);
  CLIKA_DECODE (object)->device = g_value_dup_string (value);
  GST_OBJECT_UNLOCK (object);
}

static void
get_property (GObject *object, guint id G_GNUC_UNUSED, GValue *value,
              GParamSpec *spec G_GNUC_UNUSED)
{
  GST_OBJECT_LOCK (object);
  g_value_set_string (value,
                      CLIKA_DECODE (object)->device ? CLIKA_DECODE (object)->device : "auto");
  GST_OBJECT_UNLOCK (object);
}

static void
finalize (GObject *object)
{
  g_free (CLIKA_DECODE (object)->device);
  G_OBJECT_CLASS (clika_decode_parent_class)->finalize (object);
}

static void
clika_decode_init (ClikaDecode *self G_GNUC_UNUSED)
{
}

static void
clika_decode_class_init (ClikaDecodeClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  ClikaDecodeBaseClass *base_class = CLIKA_DECODE_BASE_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_property (
      object_class, PROP_DEVICE,
      g_param_spec_string ("device", NULL,
                           "Where video is decoded: cpu; cuda or cuda:N, for what that GPU can "
                           "decode; or auto, which follows a model on a GPU, and otherwise "
                           "GStreamer's ranks",
                           "auto", CLIKA_PARAM_AT_START));

  /* v4l2src aims at the size and rate that come first. Left alone it takes its largest raw mode,
   * which on a USB camera has a few frames a second. */
  base_class->wish = (ClikaTrackWish){CLIKA_TRACK_PICTURE, "video/x-raw", prepare_element,
                                      clika_input_choose_camera_mode, sort_decoders};
  base_class->prepare = choose_device;
  base_class->converter_type = CLIKA_TYPE_UPRIGHT;
  base_class->make_packer = make_packer;

  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Clika decoder", "Generic/Bin/Decoder/Video",
      "Turns any picture source into upright frames that clikainfer reads in place", CLIKA_AUTHOR);
}
