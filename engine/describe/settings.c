#include "engine/describe/settings.h"

#include "engine/core/error.h"
#include "engine/describe/ports.h"

gboolean
clika_setting_stack_set (ClikaSettingStack *settings, ClikaSource source, ClikaKey key,
                         const char *text, GError **error)
{
  ClikaSetting setting = {.source = source};

  if (!clika_key_parse (key, text, &setting, error))
    return FALSE;
  g_free (settings->values[source][key].text);
  settings->values[source][key] = setting;
  return TRUE;
}

const ClikaSetting *
clika_setting_stack_get_from (const ClikaSettingStack *settings, ClikaSource source, ClikaKey key)
{
  return settings->values[source][key].text ? &settings->values[source][key] : NULL;
}

const ClikaSetting *
clika_setting_stack_get (const ClikaSettingStack *settings, ClikaKey key)
{
  const ClikaSetting *setting = NULL;

  for (int source = CLIKA_N_SOURCES - 1; source >= 0 && !setting; source--)
    setting = clika_setting_stack_get_from (settings, source, key);
  return setting;
}

void
clika_setting_stack_copy (ClikaSettingStack *to, const ClikaSettingStack *from)
{
  *to = *from;
  for (guint source = 0; source < CLIKA_N_SOURCES; source++)
    for (guint key = 0; key < CLIKA_N_KEYS; key++)
      to->values[source][key].text = g_strdup (from->values[source][key].text);
}

void
clika_setting_stack_clear_source (ClikaSettingStack *settings, ClikaSource source)
{
  for (guint key = 0; key < CLIKA_N_KEYS; key++)
    g_clear_pointer (&settings->values[source][key].text, g_free);
}

void
clika_setting_stack_clear (ClikaSettingStack *settings)
{
  for (guint source = 0; source < CLIKA_N_SOURCES; source++)
    clika_setting_stack_clear_source (settings, source);
}

gboolean
clika_setting_stack_refuse (const ClikaSettingStack *settings, ClikaKey key, const ClikaPort *input,
                            GError **error)
{
  g_autofree char *text = clika_text_list_ports (input, 1);

  return CLIKA_FAIL (error, SHAPE_MISMATCH, "%s=%s does not fit the model's input, %s",
                     clika_key_name (key), clika_setting_stack_get (settings, key)->text, text);
}
