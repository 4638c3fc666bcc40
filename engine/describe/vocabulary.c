/* The settings "labels" and "classes". */
#include "engine/core/error.h"
#include "engine/describe/builtin.h"
#include "engine/describe/description.h"
#include "engine/describe/label-file.h"
#include "engine/describe/text.h"

/* How many classes get a number when neither shapes nor labels tell how many there are. */
#define UNCOUNTED_CLASSES 10000

static gboolean
is_models_own (const ClikaSetting *setting)
{
  return setting->source == CLIKA_SOURCE_METADATA || setting->source == CLIKA_SOURCE_HUB;
}

static ClikaLabels *
read_characters (const ClikaSetting *setting, guint n_classes, GError **error)
{
  g_autofree char *text =
      is_models_own (setting) ? g_strdup (setting->text) : clika_text_read (setting->text, error);

  return text ? clika_labels_parse_characters (text, n_classes) : NULL;
}

static ClikaLabels *
read_labels (const ClikaSetting *setting, guint n_classes, GError **error)
{
  const ClikaBuiltin *builtin = clika_builtin_find (clika_builtin_labels, setting->text);

  if (is_models_own (setting))
    return clika_labels_parse_literal (setting->text, n_classes, error);
  return builtin ? clika_labels_parse_text (builtin->text, n_classes, error)
                 : clika_labels_read (setting->text, n_classes, error);
}

guint
clika_description_count_labels (const ClikaDescription *description)
{
  const ClikaSettingStack *settings = &description->settings;
  const ClikaSetting *own =
      clika_setting_stack_get_from (settings, CLIKA_SOURCE_METADATA, CLIKA_KEY_LABELS);
  const ClikaSetting *setting = own ? own : clika_setting_stack_get (settings, CLIKA_KEY_LABELS);
  g_autoptr (ClikaLabels) labels = setting ? read_labels (setting, 0, NULL) : NULL;

  return labels ? labels->count : 0;
}

static ClikaLabels *
keep_second (ClikaLabels *labels)
{
  GPtrArray *names = g_ptr_array_new ();

  g_ptr_array_add (names, g_strdup (labels->names[1]));
  clika_labels_unref (labels);
  return clika_labels_new (names);
}

gboolean
clika_description_load_labels (ClikaDescription *description, GError **error)
{
  const ClikaSetting *setting = clika_setting_stack_get (&description->settings, CLIKA_KEY_LABELS);
  ClikaDecoder *decoder = &description->decoder;
  const guint n_classes = decoder->n_classes;
  g_autoptr (ClikaLabels) labels = NULL;

  if (setting) {
    const char *origin = !is_models_own (setting)              ? setting->text
                         : setting->source == CLIKA_SOURCE_HUB ? "config.json"
                                                               : "the model's metadata";

    labels = (decoder->layout == &clika_layout_ctc ? read_characters
                                                   : read_labels) (setting, n_classes, error);
    if (!labels) {
      g_prefix_error (error, "cannot read the labels in %s: ", origin);
      return FALSE;
    }
    /* A matte is the second class of a model that names its background too. */
    if (decoder->layout == &clika_layout_matte && labels->count == 2)
      labels = keep_second (g_steal_pointer (&labels));
    if (n_classes && labels->count != n_classes) {
      if (setting->source != CLIKA_SOURCE_FAMILY)
        return CLIKA_FAIL (error, INVALID_ARGUMENT,
                           "%s has %u labels, but the model has %u classes", origin, labels->count,
                           n_classes);
      /* The model was trained on other classes than its family's. */
      g_clear_pointer (&labels, clika_labels_unref);
      clika_setting_stack_set (&description->settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_LABELS, NULL,
                               NULL);
    }
  }
  g_clear_pointer (&decoder->labels, clika_labels_unref);
  decoder->labels = labels ? g_steal_pointer (&labels)
                           : clika_labels_new_numbered (n_classes ? n_classes : UNCOUNTED_CLASSES);
  return TRUE;
}

/* Equal for names that differ only in letter case, or in how their accents are encoded. */
static char *
fold (const char *name)
{
  g_autofree char *valid = g_utf8_make_valid (name, -1);
  g_autofree char *folded = g_utf8_casefold (valid, -1);

  return g_utf8_normalize (folded, -1, G_NORMALIZE_DEFAULT);
}

gboolean
clika_description_choose_classes (ClikaDescription *description, GError **error)
{
  const ClikaSetting *setting = clika_setting_stack_get (&description->settings, CLIKA_KEY_CLASSES);
  g_auto (GStrv) names = clika_text_split (setting ? setting->text : "", ",;");
  ClikaDecoder *decoder = &description->decoder;
  const ClikaLabels *labels = decoder->labels;

  if (!names[0])
    return TRUE;

  /* Several classes may share a label, so the labels are looked up among the names. */
  g_autoptr (GHashTable) asked = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) found = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  for (GStrv name = names; *name; name++)
    g_hash_table_add (asked, fold (*name));
  decoder->wanted = g_new0 (guint8, labels->count);
  for (guint i = 0; i < labels->count; i++) {
    g_autofree char *label = fold (labels->names[i]);
    decoder->wanted[i] = g_hash_table_contains (asked, label);
    if (decoder->wanted[i])
      g_hash_table_add (found, g_steal_pointer (&label));
  }

  for (GStrv name = names; *name; name++) {
    g_autofree char *folded = fold (*name);
    guint64 index;

    if (g_hash_table_contains (found, folded))
      continue;
    if (!g_ascii_string_to_unsigned (*name, 10, 0, labels->count - 1, &index, NULL))
      return CLIKA_FAIL (error, INVALID_ARGUMENT,
                         "classes has '%s', which is neither one of the model's labels, such as "
                         "'%s', nor a class number below %u",
                         *name, labels->names[0], labels->count);
    decoder->wanted[index] = TRUE;
  }
  return TRUE;
}
