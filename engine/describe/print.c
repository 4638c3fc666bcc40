/* A description as text. */
#include "engine/describe/description.h"

#define LABELS_SHOWN 3

static const char *const source_names[CLIKA_N_SOURCES] = {
    [CLIKA_SOURCE_DEFAULT] = "default", [CLIKA_SOURCE_FAMILY] = "family",
    [CLIKA_SOURCE_MODEL] = "model",     [CLIKA_SOURCE_METADATA] = "metadata",
    [CLIKA_SOURCE_HUB] = "config",      [CLIKA_SOURCE_FILE] = "modelinfo",
    [CLIKA_SOURCE_CALLER] = "setting",
};

static gboolean
has_effect (const ClikaDescription *description, const ClikaSetting *setting, ClikaKey key)
{
  const ClikaSetting *normalize =
      clika_setting_stack_get (&description->settings, CLIKA_KEY_NORMALIZE);
  const ClikaResize resize = description->picture.input.resize;

  if (!setting || !clika_description_uses (description, key))
    return FALSE;
  switch (key) {
  case CLIKA_KEY_FILL:
    return resize == CLIKA_RESIZE_LETTERBOX || resize == CLIKA_RESIZE_LETTERBOX_CORNER;
  case CLIKA_KEY_MEAN:
  case CLIKA_KEY_STD:
    return !normalize || setting->source >= normalize->source;
  case CLIKA_KEY_COLUMNS:
    return description->decoder.layout == &clika_layout_list;
  case CLIKA_KEY_COORDINATES:
    return !description->decoder.layout->fractions;
  case CLIKA_KEY_ALIGN:
  case CLIKA_KEY_REFRESH:
    return clika_description_get (description, CLIKA_KEY_REGIONS) != NULL;
  case CLIKA_KEY_THRESHOLD:
    return description->task != CLIKA_TASK_SEMANTIC && description->task != CLIKA_TASK_IMAGE;
  case CLIKA_KEY_TOP:
    return description->decoder.layout != &clika_layout_ctc;
  default:
    return TRUE;
  }
}

static void
append_labels (GString *text, const ClikaLabels *labels)
{
  for (guint i = 0; i < MIN (labels->count, LABELS_SHOWN); i++)
    g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", labels->names[i]);
  if (labels->count > LABELS_SHOWN)
    g_string_append_printf (text, " and %u more", labels->count - LABELS_SHOWN);
}

char *
clika_description_to_string (const ClikaDescription *description)
{
  if (!description)
    return NULL;

  const ClikaFrameInput *input = &description->picture.input;
  GString *text = g_string_new (NULL);

  for (ClikaKey key = 0; key < CLIKA_N_KEYS; key++) {
    const ClikaSetting *setting = clika_setting_stack_get (&description->settings, key);
    if (!has_effect (description, setting, key))
      continue;

    g_string_append_printf (text, "%s=", clika_key_name (key));
    if (key == CLIKA_KEY_LABELS)
      append_labels (text, description->decoder.labels);
    else if (key == CLIKA_KEY_SIZE && !description->picture.sizing.width &&
             !description->picture.sizing.height)
      g_string_append_printf (text, "%dx%d", input->width, input->height);
    else
      g_string_append (text, setting->text);
    g_string_append_printf (text, "  (%s)\n", source_names[setting->source]);
  }
  return g_string_free (text, FALSE);
}
