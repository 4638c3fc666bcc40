/* Matching a model's outputs with layouts, and so with the built-in families that use them. */
#include "engine/core/error.h"
#include "engine/describe/builtin.h"
#include "engine/describe/description.h"
#include "engine/describe/text.h"

static const ClikaPort *
get_output (const ClikaDescription *description, guint slot)
{
  return &g_array_index (description->outputs, ClikaPort, slot);
}

/* Returns whether @names, which has one for each output of the layout, were all found. */
static gboolean
find_outputs (const ClikaDescription *description, const char *text, ClikaDecoder *decoder)
{
  g_auto (GStrv) names = clika_text_split (text, ",");

  if (g_strv_length (names) != decoder->layout->n_outputs)
    return FALSE;
  for (guint i = 0; names[i]; i++) {
    guint slot = 0;
    while (slot < description->outputs->len &&
           !g_str_equal (get_output (description, slot)->name, names[i]))
      slot++;
    if (slot == description->outputs->len)
      return FALSE;
    decoder->slots[i] = slot;
  }
  return TRUE;
}

/* Segmentation exports have one more output, the prototypes that each row has coefficients for. */
static gint64
count_mask_coefficients (const ClikaDescription *description, const ClikaDecoder *decoder)
{
  if (description->outputs->len != 2 || decoder->layout->n_outputs != 1)
    return 0;

  const ClikaPort *other = get_output (description, 1 - decoder->slots[0]);
  return other->rank == 4 ? other->shape[description->picture.input.channels_last ? 3 : 1] : 0;
}

/* @names may be NULL, for the outputs in the model's order. */
static ClikaFit
try_layout (const ClikaDescription *description, const ClikaOutputLayout *layout,
            const ClikaSetting *names, ClikaDecoder *decoder)
{
  const ClikaSettingStack *settings = &description->settings;
  const ClikaSetting *class_count = clika_setting_stack_get (settings, CLIKA_KEY_CLASS_COUNT);
  ClikaEvidence evidence = {.n_classes = class_count ? class_count->count : 0};

  *decoder =
      (ClikaDecoder){.layout = layout,
                     .width = description->picture.input.width,
                     .height = description->picture.input.height,
                     .batch = description->picture.batch,
                     .columns = clika_setting_stack_get (settings, CLIKA_KEY_COLUMNS)->columns};
  if (layout->n_outputs > description->outputs->len)
    return CLIKA_FIT_NONE;

  /* A family's names are part of its signature, but the model may have been given others. */
  const gboolean named = names && find_outputs (description, names->text, decoder);
  if (names && !named && names->source != CLIKA_SOURCE_FAMILY)
    return CLIKA_FIT_NONE;
  for (guint i = 0; i < layout->n_outputs; i++) {
    if (!named)
      decoder->slots[i] = i;
    evidence.outputs[i] = get_output (description, decoder->slots[i]);
    if (evidence.outputs[i]->type != CLIKA_TYPE_FLOAT32)
      return CLIKA_FIT_NONE;
  }
  evidence.n_mask_coefficients = count_mask_coefficients (description, decoder);
  evidence.n_labels = clika_description_count_labels (description);

  const ClikaFit fit = layout->fit (decoder, &evidence);
  return names && !named ? MIN (fit, CLIKA_FIT_POSSIBLE) : fit;
}

gboolean
clika_description_fit (ClikaDescription *description, const ClikaOutputLayout *layout,
                       GError **error)
{
  const ClikaSetting *names = clika_setting_stack_get (&description->settings, CLIKA_KEY_OUTPUTS);
  ClikaDecoder decoder;

  if (try_layout (description, layout, names, &decoder) != CLIKA_FIT_NONE) {
    description->decoder = decoder;
    return TRUE;
  }

  g_autofree char *outputs =
      clika_text_list_ports (get_output (description, 0), description->outputs->len);
  return CLIKA_FAIL (error, SHAPE_MISMATCH,
                     "the layout '%s' reads %s, as floats, from %s, but the model gives %s; set "
                     "another family, layout or outputs, or task=raw",
                     layout->name, layout->shapes, names ? names->text : "the first outputs",
                     outputs);
}

void
clika_description_take_family (ClikaDescription *description, guint family)
{
  ClikaSettingStack *settings = &description->settings;

  clika_setting_stack_clear_source (settings, CLIKA_SOURCE_FAMILY);
  clika_setting_stack_parse (settings, CLIKA_SOURCE_FAMILY, clika_builtin_families[family].text,
                             NULL, NULL);
}

/* A signature can match by coincidence, which is less likely if the labels' count agrees too. */
#define FIT_WITH_LABELS (CLIKA_FIT_CERTAIN + 1)

static int
try_family (ClikaDescription *description, guint family)
{
  ClikaSettingStack *settings = &description->settings;
  int fit = CLIKA_FIT_NONE;
  ClikaDecoder decoder = {0};

  clika_description_take_family (description, family);
  const ClikaSetting *layout =
      clika_setting_stack_get_from (settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_LAYOUT);
  /* The user may say where the outputs are, but that does not make up for a family's names. */
  const ClikaSetting *names =
      clika_setting_stack_get_from (settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_OUTPUTS);
  if (layout)
    fit = try_layout (description, clika_detector_layouts[layout->choice],
                      names ? names : clika_setting_stack_get (settings, CLIKA_KEY_OUTPUTS),
                      &decoder);
  if (fit == CLIKA_FIT_CERTAIN && decoder.n_classes == clika_description_count_labels (description))
    fit = FIT_WITH_LABELS;
  clika_setting_stack_clear_source (settings, CLIKA_SOURCE_FAMILY);
  return fit;
}

void
clika_description_recognise (ClikaDescription *description, GPtrArray *possible)
{
  guint n_best = 0, best = 0;
  int best_fit = CLIKA_FIT_CERTAIN;

  for (guint family = 0; clika_builtin_families[family].name; family++) {
    const int fit = try_family (description, family);

    if (fit != CLIKA_FIT_NONE)
      g_ptr_array_add (possible, (gpointer) clika_builtin_families[family].name);
    if (fit >= best_fit) {
      n_best = fit == best_fit ? n_best + 1 : 1;
      best_fit = fit;
      best = family;
    }
  }
  if (n_best == 1) {
    clika_description_take_family (description, best);
    clika_setting_stack_set (&description->settings, CLIKA_SOURCE_MODEL, CLIKA_KEY_FAMILY,
                             clika_builtin_families[best].name, NULL);
  }
}
