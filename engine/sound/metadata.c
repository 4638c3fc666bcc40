/* What a model of sound says about itself: in the files of a hub's folder, or in its metadata. */
#include <clika/transcriber.h>

#include "engine/describe/hub.h"
#include "engine/sound/setup.h"

/* A hub's model of open length hears five seconds at a time. */
#define CLIP_SECONDS 5

static void
take_task (ClikaDescription *description, JsonObject *config)
{
  static const struct {
    const char *suffix, *task;
  } heads[] = {{"Classification", "sound"}, {"XVector", "embed"}, {"Model", "embed"}};
  const char *name = clika_hub_get_architecture (config);

  for (gsize i = 0; i < G_N_ELEMENTS (heads); i++)
    if (g_str_has_suffix (name, heads[i].suffix))
      clika_hub_take (&description->settings, CLIKA_KEY_TASK, heads[i].task);
}

/* The Audio Spectrogram Transformer's: Kaldi's fbank of unscaled samples, halved after it is
 * normalised. */
static void
take_ast_features (ClikaDescription *description, JsonObject *extractor)
{
  clika_hub_take (&description->settings, CLIKA_KEY_FEATURES, "fbank");
  clika_hub_take (&description->settings, CLIKA_KEY_TAPER, "hann");
  clika_hub_take (&description->settings, CLIKA_KEY_SCALE, "1");
  clika_hub_take_number (&description->settings, CLIKA_KEY_BINS,
                         clika_json_number (extractor, "num_mel_bins", 0));
  clika_hub_take_number (&description->settings, CLIKA_KEY_WINDOW,
                         clika_json_number (extractor, "max_length", 0));
  if (clika_json_boolean (extractor, "do_normalize", TRUE)) {
    clika_hub_take_number (&description->settings, CLIKA_KEY_MEAN,
                           clika_json_number (extractor, "mean", 0));
    clika_hub_take_number (&description->settings, CLIKA_KEY_STD,
                           2 * clika_json_number (extractor, "std", 0));
  }
}

static void
take_extractor (ClikaDescription *description, const ClikaModel *model, JsonObject *extractor)
{
  const char *type = clika_json_string (extractor, "feature_extractor_type", "");
  const double rate = clika_json_number (extractor, "sampling_rate", 0);
  guint slot;
  const ClikaPort *port = clika_sound_find_input (description, model, &slot);

  clika_hub_take_number (&description->settings, CLIKA_KEY_RATE, rate);
  if (clika_model_transcribes (model))
    return;
  if (g_str_has_prefix (type, "AST")) {
    take_ast_features (description, extractor);
  } else if (g_str_has_prefix (type, "Whisper")) {
    clika_hub_take (&description->settings, CLIKA_KEY_FEATURES, "log-mel");
    clika_hub_take_number (&description->settings, CLIKA_KEY_BINS,
                           clika_json_number (extractor, "feature_size", 0));
    clika_hub_take_number (&description->settings, CLIKA_KEY_WINDOW,
                           clika_json_number (extractor, "nb_max_frames", 0));
  } else if (clika_json_number (extractor, "feature_size", 0) == 1) {
    clika_hub_take (&description->settings, CLIKA_KEY_FEATURES, "pcm");
    if (clika_json_boolean (extractor, "do_normalize", TRUE))
      clika_hub_take (&description->settings, CLIKA_KEY_CMVN, "mean-variance");
    if (port->rank > 0 && port->shape[port->rank - 1] < 0 &&
        !clika_description_get (description, CLIKA_KEY_REGIONS))
      clika_hub_take_number (&description->settings, CLIKA_KEY_WINDOW, CLIP_SECONDS * rate);
  }
}

static gboolean
says (const ClikaModel *model, const char *key, const char *value)
{
  return g_strcmp0 (clika_model_get_metadata (model, key), value) == 0;
}

/* What sherpa-onnx writes: a rate, and for speaker models their features. */
static void
take_own_metadata (ClikaDescription *description, const ClikaModel *model)
{
  g_autofree char *text =
      g_strdup_printf ("[clika]\ntask=embed\nfeatures=fbank\n%s%s",
                       says (model, "normalize_samples", "1") ? "scale=1\n" : "",
                       says (model, "feature_normalize_type", "global-mean") ? "cmvn=mean\n" : "");

  clika_setting_stack_set (&description->settings, CLIKA_SOURCE_METADATA, CLIKA_KEY_RATE,
                           clika_model_get_metadata (model, "sample_rate"), NULL);
  if (says (model, "framework", "wespeaker") || says (model, "framework", "3d-speaker"))
    clika_setting_stack_parse (&description->settings, CLIKA_SOURCE_METADATA, text, NULL, NULL);
}

gboolean
clika_sound_has_metadata (const ClikaModel *model)
{
  g_autoptr (JsonObject) extractor = clika_hub_read (model, "preprocessor_config.json", NULL);

  return clika_json_number (extractor, "sampling_rate", 0) > 0 ||
         clika_model_get_metadata (model, "sample_rate");
}

void
clika_sound_read_metadata (ClikaDescription *description, const ClikaModel *model)
{
  g_autoptr (JsonObject) extractor = clika_hub_read (model, "preprocessor_config.json", NULL);
  g_autoptr (JsonObject) config = extractor ? clika_hub_read (model, "config.json", NULL) : NULL;

  take_own_metadata (description, model);
  if (clika_json_number (extractor, "sampling_rate", 0) > 0) {
    take_extractor (description, model, extractor);
    take_task (description, config);
    clika_hub_take_classes (&description->settings, model, config);
  }
  if (clika_model_transcribes (model))
    clika_hub_take (&description->settings, CLIKA_KEY_TASK, "transcribe");
}
