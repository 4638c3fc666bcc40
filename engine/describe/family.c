/* Matching a model's outputs with layouts, and so with the built-in families that use them. */
#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/describe/builtin.h"
#include "engine/describe/description.h"
#include "engine/describe/ports.h"

/* Returns whether the names in @text were all found, and are as many as the layout reads. */
static gboolean
find_outputs (const ClikaDescription *description, const char *text, ClikaDecoder *decoder)
{
  g_auto (GStrv) names = clika_text_split (text, ",");

  decoder->n_outputs = g_strv_length (names);
  if (decoder->layout->n_outputs ? decoder->n_outputs != decoder->layout->n_outputs
                                 : decoder->n_outputs - 1 >= CLIKA_MAX_LAYOUT_OUTPUTS)
    return FALSE;
  for (guint i = 0; names[i]; i++) {
    guint slot = 0;
    while (slot < description->outputs->len &&
           !clika_port_has_name (clika_description_get_output (description, slot), names[i]))
      slot++;
    if (slot == description->outputs->len)
      return FALSE;
    decoder->slots[i] = slot;
  }
  return TRUE;
}

/* Those that carry state are not results. Returns whether there are enough. */
static gboolean
take_first_outputs (const ClikaDescription *description, ClikaDecoder *decoder)
{
  const guint needed = decoder->layout->n_outputs,
              most = needed ? needed : CLIKA_MAX_LAYOUT_OUTPUTS;

  decoder->n_outputs = 0;
  for (guint slot = 0; slot < description->outputs->len && decoder->n_outputs < most; slot++)
    if (!clika_wiring_carries (description->picture.wiring, slot))
      decoder->slots[decoder->n_outputs++] = slot;
  return decoder->n_outputs >= MAX (needed, 1);
}

/* Segmentation exports have one more output, the prototypes that each row has coefficients for. */
static int
find_prototypes (const ClikaDescription *description, const ClikaDecoder *decoder)
{
  const guint other = 1 - decoder->slots[0];

  return description->outputs->len == 2 &&
                 clika_description_get_output (description, other)->rank == 4 &&
                 !clika_wiring_carries (description->picture.wiring, other)
             ? (int) other
             : -1;
}

static ClikaPremises
gather_premises (const ClikaDescription *description)
{
  const ClikaSetting *class_count = clika_description_get (description, CLIKA_KEY_CLASS_COUNT);

  return (ClikaPremises){.input = description->picture.input,
                         .batch = description->picture.batch,
                         .n_labels = clika_description_count_labels (description),
                         .n_classes = class_count ? class_count->count : 0,
                         .columns = clika_description_get (description, CLIKA_KEY_COLUMNS)->columns,
                         .prototypes = -1};
}

/* What the model has there counts, whether or not the task asks for it. */
static void
expect_extras (const ClikaDescription *description, ClikaDecoder *decoder)
{
  const ClikaSetting *keypoints = clika_description_get (description, CLIKA_KEY_KEYPOINTS);
  ClikaPremises *given = &decoder->given;

  for (ClikaSource source = 0; source < CLIKA_N_SOURCES; source++) {
    const ClikaSetting *task =
        clika_setting_stack_get_from (&description->settings, source, CLIKA_KEY_TASK);

    given->angle |= task && task->choice == CLIKA_TASK_ORIENTED;
  }
  given->prototypes = find_prototypes (description, decoder);
  given->n_keypoints = keypoints ? keypoints->width : 0;
  given->keypoint_size = keypoints ? keypoints->height : 0;
}

/* @names may be NULL, for the outputs in the model's order. */
static ClikaFit
try_layout (const ClikaDescription *description, const ClikaOutputLayout *layout,
            const ClikaSetting *names, ClikaDecoder *decoder)
{
  ClikaPort outputs[CLIKA_MAX_LAYOUT_OUTPUTS];

  *decoder = (ClikaDecoder){.layout = layout, .given = gather_premises (description)};

  /* A family's names are part of its signature, but the model may have been given others. */
  const gboolean named = names && find_outputs (description, names->text, decoder);
  if (!named && ((names && names->source != CLIKA_SOURCE_FAMILY) ||
                 !take_first_outputs (description, decoder)))
    return CLIKA_FIT_NONE;
  for (guint i = 0; i < decoder->n_outputs; i++)
    outputs[i] = *clika_description_get_output (description, decoder->slots[i]);
  if (layout->extras)
    expect_extras (description, decoder);

  const int prototypes = decoder->given.prototypes;
  const ClikaFit fit = clika_decoder_fit (
      decoder, outputs,
      prototypes < 0 ? NULL : clika_description_get_output (description, prototypes));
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

  g_autofree char *outputs = clika_text_list_ports (clika_description_get_output (description, 0),
                                                    description->outputs->len);
  return CLIKA_FAIL (error, SHAPE_MISMATCH,
                     "the layout '%s' reads %s%s from %s, but the model gives %s; set "
                     "another family, layout or outputs, or task=raw",
                     layout->name, layout->shapes, layout->any_type ? "" : ", as floats,",
                     names ? names->text : "the first outputs", outputs);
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

static gboolean
is_for_another_size (const ClikaSettingStack *settings)
{
  const ClikaSetting *usual =
      clika_setting_stack_get_from (settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_SIZE);
  const ClikaSetting *own =
      clika_setting_stack_get_from (settings, CLIKA_SOURCE_MODEL, CLIKA_KEY_SIZE);

  return usual && own && usual->width > 0 && usual->width != own->width;
}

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
  if (layout && !clika_setting_stack_get_from (settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_SIGNATURE))
    fit = try_layout (description, clika_layout_get (layout->choice),
                      names ? names : clika_setting_stack_get (settings, CLIKA_KEY_OUTPUTS),
                      &decoder);
  /* Any vector or picture fits some family, so those that are for another size are left out. */
  if (fit == CLIKA_FIT_POSSIBLE && decoder.layout->yields != CLIKA_RESULTS_OBJECTS &&
      is_for_another_size (settings))
    fit = CLIKA_FIT_NONE;
  /* An order of its own for the columns is nothing that shapes could confirm. */
  if (clika_setting_stack_get_from (settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_COLUMNS))
    fit = MIN (fit, CLIKA_FIT_POSSIBLE);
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
    clika_description_reveal (description, CLIKA_KEY_FAMILY, clika_builtin_families[best].name);
  }
}
