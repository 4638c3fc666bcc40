#include "engine/describe/description.h"

#include <clika/analyzer.h>

#include "engine/core/error.h"

static const ClikaMediumClass *const media_classes[] = {
    [CLIKA_MEDIUM_PICTURE] = &clika_picture_medium,
    [CLIKA_MEDIUM_SOUND] = &clika_sound_medium,
    [CLIKA_MEDIUM_TENSORS] = &clika_tensor_medium,
};

const ClikaSetting *
clika_description_get (const ClikaDescription *description, ClikaKey key)
{
  return clika_setting_stack_get (&description->settings, key);
}

gboolean
clika_description_uses (const ClikaDescription *description, ClikaKey key)
{
  return clika_key_applies (key, description->medium, description->task);
}

void
clika_description_reveal (ClikaDescription *description, ClikaKey key, const char *text)
{
  clika_setting_stack_set (&description->settings, CLIKA_SOURCE_MODEL, key, text, NULL);
}

void
clika_description_take_outputs (ClikaDescription *description, const ClikaModel *model,
                                const ClikaRequest *request)
{
  g_array_set_size (description->outputs, 0);
  for (guint slot = 0; slot < clika_model_get_n_outputs (model); slot++) {
    const ClikaTensor *tensor = clika_request_get_output (request, slot);
    ClikaPort port = *clika_model_get_output (model, slot);

    /* Where the size depends on data, the file's word is all there is. */
    if (tensor) {
      port.type = clika_tensor_get_element_type (tensor);
      port.rank = (int) clika_tensor_get_rank (tensor);
    }
    for (int axis = 0; tensor && axis < port.rank; axis++)
      port.shape[axis] = clika_tensor_get_shape (tensor)[axis];
    g_array_append_val (description->outputs, port);
  }
}

ClikaWiring *
clika_description_wire (ClikaDescription *description, const ClikaModel *model, guint64 fed,
                        const char *defaults, GPtrArray *missing, GError **error)
{
  const ClikaSetting *state = clika_description_get (description, CLIKA_KEY_STATE);
  const ClikaSetting *inputs = clika_description_get (description, CLIKA_KEY_INPUTS);
  const ClikaSetting *usual =
      clika_setting_stack_get_from (&description->settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_INPUTS);
  g_autofree char *folder = g_path_get_dirname (clika_model_get_path (model));
  const ClikaWiringOptions options = {
      .fed = fed,
      .state = state ? state->text : NULL,
      .inputs = inputs && inputs != usual ? inputs->text : NULL,
      .folder = inputs && inputs->source == CLIKA_SOURCE_FILE ? folder : NULL,
      .defaults = usual ? usual->text : defaults};
  ClikaWiring *wiring = clika_wiring_new (model, &options, missing, error);

  if (wiring && !state)
    clika_description_reveal (description, CLIKA_KEY_STATE, clika_wiring_describe_state (wiring));
  return wiring;
}

void
clika_description_ask_for (GPtrArray *missing, ClikaKey key, const char *remark)
{
  g_autofree char *values = clika_key_explain (key);

  g_ptr_array_add (missing, g_strdup_printf ("%s (%s%s)", clika_key_name (key), values, remark));
}

gboolean
clika_description_check_missing (GPtrArray *missing, GError **error)
{
  if (missing->len == 0)
    return TRUE;

  g_ptr_array_add (missing, NULL);
  g_autofree char *list = g_strjoinv ("; ", (char **) missing->pdata);
  return CLIKA_FAIL (error, INCOMPLETE_DESCRIPTION,
                     "the model does not reveal how to use it; set %s", list);
}

gboolean
clika_description_refuse_task (const ClikaDescription *description, GError **error)
{
  return CLIKA_FAIL (error, INVALID_ARGUMENT, "task=%s is not for a model that takes %s",
                     clika_description_get (description, CLIKA_KEY_TASK)->text,
                     media_classes[description->medium]->noun);
}

static gboolean
take_given (ClikaSettingStack *settings, GHashTable *given, GError **error)
{
  GHashTableIter iter;
  gpointer name, value;
  ClikaKey key;

  if (given) {
    g_hash_table_iter_init (&iter, given);
    while (g_hash_table_iter_next (&iter, &name, &value))
      if (!clika_key_find (name, &key, error) ||
          !clika_setting_stack_set (settings, CLIKA_SOURCE_CALLER, key, value, error))
        return FALSE;
  }
  return TRUE;
}

ClikaDescription *
clika_description_begin (GHashTable *settings, GError **error)
{
  g_autoptr (ClikaDescription) description = g_atomic_rc_box_new0 (ClikaDescription);

  description->outputs = g_array_new (FALSE, FALSE, sizeof (ClikaPort));
  return take_given (&description->settings, settings, error) ? g_steal_pointer (&description)
                                                              : NULL;
}

static ClikaMedium
choose_medium (const ClikaDescription *description, const ClikaModel *model)
{
  const ClikaSetting *media = clika_description_get (description, CLIKA_KEY_MEDIA);

  if (media)
    return media->choice;
  for (guint medium = 0; medium < G_N_ELEMENTS (media_classes); medium++)
    if (media_classes[medium]->claims && media_classes[medium]->claims (description, model))
      return medium;
  return CLIKA_MEDIUM_PICTURE;
}

static gboolean
configure_live (ClikaDescription *description, gboolean new_labels, GError **error)
{
  ClikaDecoder *decoder = &description->decoder;

  if (!clika_description_uses (description, CLIKA_KEY_THRESHOLD))
    return TRUE;
  decoder->threshold = clika_description_get (description, CLIKA_KEY_THRESHOLD)->number;
  decoder->iou = clika_description_uses (description, CLIKA_KEY_IOU)
                     ? clika_description_get (description, CLIKA_KEY_IOU)->number
                     : 1;
  if (clika_description_uses (description, CLIKA_KEY_TOP))
    decoder->top = clika_description_get (description, CLIKA_KEY_TOP)->count;
  return (!new_labels || clika_description_load_labels (description, error)) &&
         clika_description_choose_classes (description, error);
}

static gboolean
settle_medium (ClikaDescription *description, const ClikaModel *model, GError **error)
{
  if (!clika_setting_stack_read_modelinfo (&description->settings, clika_model_get_path (model),
                                           error))
    return FALSE;
  clika_description_match_signature (description, model);
  description->medium = choose_medium (description, model);
  return TRUE;
}

ClikaMedium
clika_model_find_medium (const ClikaModel *model, GHashTable *settings)
{
  g_autoptr (ClikaDescription) description = clika_description_begin (settings, NULL);

  return model && description && settle_medium (description, model, NULL) ? description->medium
                                                                          : CLIKA_MEDIUM_PICTURE;
}

static gboolean
describe (ClikaDescription *description, ClikaModel *model, GError **error)
{
  return settle_medium (description, model, error) &&
         media_classes[description->medium]->describe (description, model, error) &&
         configure_live (description, TRUE, error);
}

gboolean
clika_description_compile (const ClikaDescription *description, ClikaModel *model, GError **error)
{
  const ClikaMediumClass *medium = media_classes[description->medium];

  return !medium->compile || medium->compile (description, model, error);
}

ClikaDescription *
clika_description_new (const ClikaModel *model, GHashTable *settings, GError **error)
{
  if (!CLIKA_GIVEN (model, error))
    return NULL;

  g_autoptr (ClikaDescription) description = clika_description_begin (settings, error);

  /* Trial requests only fill the model's caches. */
  if (!description || !describe (description, (ClikaModel *) model, error))
    return NULL;
  return g_steal_pointer (&description);
}

ClikaDescription *
clika_description_change (const ClikaDescription *description, const char *name, const char *value,
                          GError **error)
{
  ClikaKey key;

  if (!clika_key_find (name, &key, error))
    return NULL;
  if (!clika_setting_is_live (name)) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "%s cannot change while the model is in use", name);
    return NULL;
  }

  g_autoptr (ClikaDescription) changed = g_atomic_rc_box_new (ClikaDescription);
  *changed = *description;
  clika_setting_stack_copy (&changed->settings, &description->settings);
  g_array_ref (changed->outputs);
  if (changed->details)
    g_atomic_rc_box_acquire (changed->details);
  clika_tensor_ref (changed->decoder.anchors);
  if (changed->decoder.labels)
    clika_labels_ref (changed->decoder.labels);
  if (!clika_setting_stack_set (&changed->settings, CLIKA_SOURCE_CALLER, key, value, error) ||
      !configure_live (changed, key == CLIKA_KEY_LABELS, error))
    return NULL;
  return g_steal_pointer (&changed);
}

ClikaDescription *
clika_description_ref (ClikaDescription *description)
{
  return description ? g_atomic_rc_box_acquire (description) : NULL;
}

static void
clear_description (gpointer data)
{
  ClikaDescription *description = data;

  clika_setting_stack_clear (&description->settings);
  g_array_unref (description->outputs);
  g_clear_pointer (&description->decoder.labels, clika_labels_unref);
  g_clear_pointer (&description->decoder.anchors, clika_tensor_unref);
  if (description->details)
    g_atomic_rc_box_release_full (description->details,
                                  media_classes[description->medium]->clear_details);
}

void
clika_description_unref (ClikaDescription *description)
{
  if (description)
    g_atomic_rc_box_release_full (description, clear_description);
}

ClikaMedium
clika_description_get_medium (const ClikaDescription *description)
{
  return description ? description->medium : CLIKA_MEDIUM_PICTURE;
}

ClikaTaskKind
clika_description_get_task (const ClikaDescription *description)
{
  return description ? description->task : CLIKA_TASK_RAW;
}

const ClikaFrameInput *
clika_description_get_frame_input (const ClikaDescription *description)
{
  return description ? &description->picture.input : NULL;
}

const char *
clika_description_get_setting (const ClikaDescription *description, const char *name)
{
  if (!description || !name)
    return NULL;

  ClikaKey key;
  const ClikaSetting *setting =
      clika_key_find (name, &key, NULL) ? clika_description_get (description, key) : NULL;

  return setting ? setting->text : NULL;
}
