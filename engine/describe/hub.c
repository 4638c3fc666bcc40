#include "engine/describe/hub.h"

void
clika_hub_take (ClikaSettingStack *settings, ClikaKey key, const char *text)
{
  clika_setting_stack_set (settings, CLIKA_SOURCE_HUB, key, text, NULL);
}

void
clika_hub_take_numbers (ClikaSettingStack *settings, ClikaKey key, const char *separator,
                        const double *numbers, guint count)
{
  g_autoptr (GString) text = g_string_new (NULL);
  char number[G_ASCII_DTOSTR_BUF_SIZE];

  for (guint i = 0; i < count; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? separator : "",
                            g_ascii_formatd (number, sizeof number, "%.7g", numbers[i]));
  clika_hub_take (settings, key, text->str);
}

void
clika_hub_take_number (ClikaSettingStack *settings, ClikaKey key, double number)
{
  clika_hub_take_numbers (settings, key, "", &number, 1);
}

/* As a Python dictionary, which is how a model's own labels are kept. */
static void
take_labels (ClikaSettingStack *settings, JsonObject *labels)
{
  g_auto (GVariantBuilder) builder = G_VARIANT_BUILDER_INIT (G_VARIANT_TYPE ("a{ss}"));
  JsonObjectIter iter;
  const char *index;
  JsonNode *name;

  if (!labels || json_object_get_size (labels) == 0)
    return;
  json_object_iter_init (&iter, labels);
  while (json_object_iter_next (&iter, &index, &name))
    g_variant_builder_add (
        &builder, "{@s@s}", g_variant_new_take_string (g_utf8_make_valid (index, -1)),
        g_variant_new_take_string (g_utf8_make_valid (clika_json_to_string (name, index), -1)));

  g_autoptr (GVariant) dictionary = g_variant_ref_sink (g_variant_builder_end (&builder));
  g_autofree char *text = g_variant_print (dictionary, FALSE);
  clika_hub_take (settings, CLIKA_KEY_LABELS, text);
}

gboolean
clika_hub_has_output (const ClikaModel *model, const char *name)
{
  for (guint slot = 0; name && slot < clika_model_get_n_outputs (model); slot++)
    if (g_str_equal (clika_model_get_output (model, slot)->name, name))
      return TRUE;
  return FALSE;
}

/* timm's are a list. */
static JsonObject *
number_labels (JsonArray *names)
{
  JsonObject *labels = json_object_new ();

  for (guint i = 0; i < json_array_get_length (names); i++) {
    g_autofree char *index = g_strdup_printf ("%u", i);

    json_object_set_member (labels, index, json_array_dup_element (names, i));
  }
  return labels;
}

void
clika_hub_take_classes (ClikaSettingStack *settings, const ClikaModel *model, JsonObject *config)
{
  JsonArray *names = clika_json_array (config, "label_names");
  g_autoptr (JsonObject) numbered = names ? number_labels (names) : NULL;

  take_labels (settings, numbered ? numbered : clika_json_object (config, "id2label"));
  if (g_str_equal (clika_json_string (config, "problem_type", ""), "multi_label_classification") &&
      clika_hub_has_output (model, "logits"))
    clika_hub_take (settings, CLIKA_KEY_SCORES, "multi-label");
}

const char *
clika_hub_get_architecture (JsonObject *config)
{
  JsonArray *architectures = clika_json_array (config, "architectures");

  return architectures && json_array_get_length (architectures) > 0
             ? clika_json_to_string (json_array_get_element (architectures, 0), "")
             : "";
}
