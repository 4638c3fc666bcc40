/* The settings "labels" and "classes". */
#include <clika/label-filter.h>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/describe/builtin.h"
#include "engine/describe/description.h"
#include "engine/describe/label-file.h"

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
  g_autofree char *text = is_models_own (setting)
                              ? g_strdup (setting->text)
                              : clika_text_read (setting->text, CLIKA_SMALL_FILE_MEGABYTES, error);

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

static guint8 *
find_wanted (ClikaLabelFilter *filter, ClikaLabels *labels, GError **error)
{
  g_autoptr (ClikaLabels) all = clika_labels_choose (labels, NULL);
  g_autoptr (ClikaResults) known = clika_results_new (0, 0, CLIKA_RESULTS_OBJECTS);

  clika_results_hold_labels (known, all);
  const char *unknown = clika_label_filter_find_uncovered (filter, known);
  if (unknown) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "classes has '%s', which is neither one of the model's labels, such as "
                       "'%s', nor a class number below %u",
                       unknown, labels->names[0], labels->count);
    return NULL;
  }

  guint8 *wanted = g_new (guint8, labels->count);
  for (guint i = 0; i < labels->count; i++)
    wanted[i] = clika_label_filter_passes (filter, &(ClikaClass){labels->names[i], (int) i, 0});
  return wanted;
}

gboolean
clika_description_choose_classes (ClikaDescription *description, GError **error)
{
  const ClikaSetting *setting = clika_description_get (description, CLIKA_KEY_CLASSES);
  g_autoptr (ClikaLabelFilter) filter = clika_label_filter_new (setting ? setting->text : NULL);
  ClikaLabels *labels = description->decoder.labels;
  guint8 *wanted = filter ? find_wanted (filter, labels, error) : NULL;

  if (filter && !wanted)
    return FALSE;
  description->decoder.labels = clika_labels_choose (labels, wanted);
  clika_labels_unref (labels);
  return TRUE;
}
