#include "elements/common/properties.h"

#include "elements/common/element.h"

/* A number that leaves the choice to the description. */
#define UNSET (-1)

GParamSpec *
clika_property_new_for_setting (const ClikaSettingInfo *info)
{
  GParamFlags flags = info->live ? CLIKA_PARAM_LIVE : CLIKA_PARAM_AT_START;

  if (info->form == CLIKA_SETTING_TEXT)
    return g_param_spec_string (info->name, NULL, info->about, NULL, flags);

  g_autofree char *blurb =
      g_strdup_printf ("%s (%d to %u; -1 = unset)", info->about, info->form == CLIKA_SETTING_COUNT,
                       MIN (info->maximum, G_MAXINT));
  flags &= ~G_PARAM_STATIC_BLURB;
  if (info->form == CLIKA_SETTING_COUNT)
    return g_param_spec_int (info->name, NULL, blurb, UNSET, G_MAXINT, UNSET, flags);
  return g_param_spec_double (info->name, NULL, blurb, UNSET, info->maximum, UNSET, flags);
}

static void
free_value (gpointer value)
{
  g_boxed_free (G_TYPE_VALUE, value);
}

GHashTable *
clika_properties_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, NULL, free_value);
}

void
clika_properties_set (GHashTable *values, const char *name, const GValue *value)
{
  g_hash_table_insert (values, (gpointer) name, g_boxed_copy (G_TYPE_VALUE, value));
}

void
clika_properties_update (GHashTable *values, GHashTable *changes)
{
  GHashTableIter iter;
  gpointer name, value;

  for (g_hash_table_iter_init (&iter, changes); g_hash_table_iter_next (&iter, &name, &value);)
    clika_properties_set (values, name, value);
}

char *
clika_property_to_text (const GValue *value)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  if (G_VALUE_HOLDS_STRING (value))
    return g_value_dup_string (value);

  double number = G_VALUE_HOLDS_INT (value) ? g_value_get_int (value) : g_value_get_double (value);
  return number == UNSET ? NULL : g_strdup (g_ascii_formatd (text, sizeof text, "%.10g", number));
}

GHashTable *
clika_properties_to_settings (GHashTable *values)
{
  GHashTable *texts = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  ClikaSettingInfo info;

  for (guint i = 0; clika_setting_get_info (i, &info); i++) {
    const GValue *value = g_hash_table_lookup (values, info.name);
    char *text = value ? clika_property_to_text (value) : NULL;

    if (text)
      g_hash_table_insert (texts, (gpointer) info.name, text);
  }
  return texts;
}
