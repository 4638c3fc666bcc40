/* clikaaudio: the first sound track of any input, as the samples that the model downstream needs.
 */
#include "elements/audio/converter.h"
#include "elements/common/element.h"
#include "elements/common/sound.h"
#include "elements/decode/base.h"
#include "elements/elements.h"

#define CLIKA_TYPE_AUDIO (clika_audio_get_type ())
G_DECLARE_FINAL_TYPE (ClikaAudio, clika_audio, CLIKA, AUDIO, ClikaDecodeBase)

struct _ClikaAudio {
  ClikaDecodeBase parent;
};

G_DEFINE_FINAL_TYPE (ClikaAudio, clika_audio, CLIKA_TYPE_DECODE_BASE)
GST_ELEMENT_REGISTER_DEFINE (clikaaudio, "clikaaudio", GST_RANK_NONE, CLIKA_TYPE_AUDIO)

static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_SOUND_CAPS));

static void
clika_audio_init (ClikaAudio *self G_GNUC_UNUSED)
{
}

static void
clika_audio_class_init (ClikaAudioClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  ClikaDecodeBaseClass *base_class = CLIKA_DECODE_BASE_CLASS (klass);

  base_class->wish = (ClikaTrackWish){.kind = CLIKA_TRACK_SOUND, .raw_type = "audio/x-raw"};
  base_class->converter_type = CLIKA_TYPE_SOUND_CONVERTER;

  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Clika sound decoder", "Generic/Bin/Decoder/Audio",
      "Turns any sound source into samples that clikainfer reads in place", CLIKA_AUTHOR);
}
