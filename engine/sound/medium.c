/* Describing a model that takes sound. */
#include "engine/core/error.h"
#include "engine/describe/ports.h"
#include "engine/sound/setup.h"

#define SEGMENT_DEFAULTS(more) \
  ("[clika]\nthreshold=0.5\nmin-duration=0.1\nmin-gap=0.1\nreset-after=0\n" more)

/* NULL for the tasks of other media. */
static const char *const task_defaults[CLIKA_TASK_TRANSCRIBE + 1] = {
    [CLIKA_TASK_RAW] = "",
    [CLIKA_TASK_CLASSIFY] = "[clika]\nthreshold=0\ntop=5\n",
    [CLIKA_TASK_EMBED] = "",
    [CLIKA_TASK_VAD] = (SEGMENT_DEFAULTS ("hysteresis=0.15\n")),
    [CLIKA_TASK_SOUND] = (SEGMENT_DEFAULTS ("hysteresis=0\ntop=5\n")),
    [CLIKA_TASK_ENHANCE] = "",
    [CLIKA_TASK_TRANSCRIBE] = "[clika]\nrate=16000\n",
};

static gboolean
has_picture_settings (const ClikaDescription *description)
{
  for (ClikaKey key = CLIKA_KEY_TASK; key < CLIKA_N_KEYS; key++)
    if (clika_description_get (description, key) &&
        clika_key_applies (key, CLIKA_MEDIUM_PICTURE, CLIKA_TASK_RAW) &&
        !clika_key_applies (key, CLIKA_MEDIUM_SOUND, CLIKA_TASK_RAW))
      return TRUE;
  return FALSE;
}

static gboolean
claims (const ClikaDescription *description, const ClikaModel *model)
{
  const ClikaSetting *task = clika_description_get (description, CLIKA_KEY_TASK);
  const ClikaPort *first = clika_model_get_input (model, 0);

  return (task && task->choice >= CLIKA_TASK_VAD && task->choice <= CLIKA_TASK_TRANSCRIBE) ||
         clika_description_get (description, CLIKA_KEY_RATE) ||
         clika_description_get (description, CLIKA_KEY_FEATURES) ||
         (first && first->rank >= 1 && first->rank <= 3 &&
          (clika_sound_has_metadata (model) || !has_picture_settings (description)) &&
          !clika_picture_find_input (model, &(guint){0}, NULL));
}

static gboolean
refuse_inputs (const ClikaModel *model, GError **error)
{
  g_autofree char *first = clika_text_list_ports (clika_model_get_input (model, 0),
                                                  MIN (clika_model_get_n_inputs (model), 1));

  return CLIKA_FAIL (error, UNSUPPORTED,
                     "the model does not take sound: that is an array of floats, and it takes %s",
                     *first ? first : "nothing");
}

static gboolean
take_task (ClikaDescription *description, GPtrArray *missing, GError **error)
{
  const ClikaSetting *task = clika_description_get (description, CLIKA_KEY_TASK);

  if (!task) {
    g_ptr_array_add (missing, g_strdup ("task (vad, sound, classify, embed, enhance or raw)"));
    return TRUE;
  }
  description->task = task->choice;
  if (task->choice >= G_N_ELEMENTS (task_defaults) || !task_defaults[task->choice])
    return clika_description_refuse_task (description, error);
  return clika_setting_stack_parse (&description->settings, CLIKA_SOURCE_DEFAULT,
                                    task_defaults[task->choice], NULL, error);
}

static gboolean
describe_sound (ClikaDescription *description, ClikaModel *model, GError **error)
{
  g_autoptr (GPtrArray) missing = g_ptr_array_new_with_free_func (g_free);
  ClikaSoundSetup *setup = description->details = g_atomic_rc_box_new0 (ClikaSoundSetup);
  const ClikaPort *port = clika_sound_find_input (description, model, &setup->slot);
  g_autofree char *folder = g_path_get_dirname (clika_model_get_path (model));

  if (!port)
    return refuse_inputs (model, error);
  clika_sound_read_metadata (description, model);
  if (!take_task (description, missing, error))
    return FALSE;

  const ClikaSetting *rate = clika_description_get (description, CLIKA_KEY_RATE);
  if (!rate)
    g_ptr_array_add (missing, g_strdup ("rate (samples a second, often 16000)"));
  setup->input = (ClikaSoundInput){
      .rate = rate ? (int) rate->count : 0,
      .channels = 1,
      .has_regions = clika_description_get (description, CLIKA_KEY_REGIONS) != NULL};
  if (description->task == CLIKA_TASK_ENHANCE && setup->input.has_regions)
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "task=enhance cannot have regions, because it makes unbroken sound");
  return description->task == CLIKA_TASK_TRANSCRIBE ||
         (clika_sound_wire (setup, description, model, missing, error) &&
          clika_sound_configure_input (setup, description, port, folder, missing, error) &&
          clika_description_check_missing (missing, error) &&
          clika_sound_configure_output (setup, description, model, error));
}

static void
clear_setup (gpointer data)
{
  ClikaSoundSetup *setup = data;

  clika_cmvn_clear (&setup->cmvn);
  g_clear_pointer (&setup->wiring, clika_wiring_unref);
}

const ClikaMediumClass clika_sound_medium = {
    .noun = "sound",
    .claims = claims,
    .describe = describe_sound,
    .clear_details = clear_setup,
};

const ClikaSoundInput *
clika_description_get_sound_input (const ClikaDescription *description)
{
  return clika_description_get_medium (description) == CLIKA_MEDIUM_SOUND
             ? &clika_description_get_setup (description)->input
             : NULL;
}
