/* clikaaudio: the first sound track of any input, as the samples that the model downstream needs.
 */
#include "elements/audio/converter.h"
#include "elements/common/element.h"
#include "elements/common/properties.h"
#include "elements/common/sound.h"
#include "elements/decode/base.h"
#include "elements/elements.h"
#include "elements/interop/nnstreamer.h"
#include "elements/interop/sound-tensors.h"

#define CLIKA_TYPE_AUDIO (clika_audio_get_type ())
G_DECLARE_FINAL_TYPE (ClikaAudio, clika_audio, CLIKA, AUDIO, ClikaDecodeBase)

struct _ClikaAudio {
  ClikaDecodeBase parent;
  GHashTable *properties; /* guarded by the object lock */
};

G_DEFINE_FINAL_TYPE (ClikaAudio, clika_audio, CLIKA_TYPE_DECODE_BASE)
GST_ELEMENT_REGISTER_DEFINE (clikaaudio, "clikaaudio", GST_RANK_NONE, CLIKA_TYPE_AUDIO)

static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS,
                             GST_STATIC_CAPS (CLIKA_SOUND_CAPS "; " CLIKA_TENSORS_OUT_CAPS));

static GstElement *
make_packer (ClikaDecodeBase *base, GError **error)
{
  g_autoptr (GstPad) src_pad = gst_element_get_static_pad (GST_ELEMENT (base), "src");

  GST_OBJECT_LOCK (base);
  g_autoptr (GHashTable) settings = clika_properties_to_settings (CLIKA_AUDIO (base)->properties);
  GST_OBJECT_UNLOCK (base);
  return clika_sound_tensors_new (settings, src_pad, error);
}

static void
set_property (GObject *object, guint id G_GNUC_UNUSED, const GValue *value, GParamSpec *spec)
{
  GST_OBJECT_LOCK (object);
  clika_properties_set (CLIKA_AUDIO (object)->properties, spec->name, value);
  GST_OBJECT_UNLOCK (object);
}

static void
get_property (GObject *object, guint id G_GNUC_UNUSED, GValue *value, GParamSpec *spec)
{
  GST_OBJECT_LOCK (object);
  const GValue *stored = g_hash_table_lookup (CLIKA_AUDIO (object)->properties, spec->name);
  g_value_copy (stored ? stored : g_param_spec_get_default_value (spec), value);
  GST_OBJECT_UNLOCK (object);
}

static void
finalize (GObject *object)
{
  g_hash_table_unref (CLIKA_AUDIO (object)->properties);
  G_OBJECT_CLASS (clika_audio_parent_class)->finalize (object);
}

static void
clika_audio_init (ClikaAudio *self)
{
  self->properties = clika_properties_new ();
}

/* They say how to make tensors. Otherwise the model downstream decides. */
static void
install_properties (GObjectClass *object_class)
{
  static const char *const names[] = {
      "rate",           "window",    "hop",   "features", "scale",
      "frame-length",   "frame-hop", "taper", "bins",     "low-frequency",
      "high-frequency", "cmvn",      NULL};
  ClikaSettingInfo info;

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  for (guint i = 0; clika_setting_get_info (i, &info); i++)
    if (g_strv_contains (names, info.name))
      g_object_class_install_property (object_class, i + 1, clika_property_new_for_setting (&info));
}

static void
clika_audio_class_init (ClikaAudioClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  ClikaDecodeBaseClass *base_class = CLIKA_DECODE_BASE_CLASS (klass);

  base_class->wish = (ClikaTrackWish){.kind = CLIKA_TRACK_SOUND, .raw_type = "audio/x-raw"};
  base_class->converter_type = CLIKA_TYPE_SOUND_CONVERTER;
  base_class->make_packer = make_packer;
  G_OBJECT_CLASS (klass)->finalize = finalize;
  install_properties (G_OBJECT_CLASS (klass));

  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Clika sound decoder", "Generic/Bin/Decoder/Audio",
      "Turns any sound source into samples that clikainfer reads in place", CLIKA_AUTHOR);
}
