/* Descriptions as key files. GStreamer's own inference elements keep their groups in the same
 * file, so all but [clika] are left alone. */
#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/describe/builtin.h"
#include "engine/describe/settings.h"

#define EXTENSION ".modelinfo"

static gboolean
names_file (ClikaKey key, const char *value)
{
  if (key == CLIKA_KEY_LABELS)
    return !clika_builtin_find (clika_builtin_labels, value);
  return key == CLIKA_KEY_ANCHORS ||
         (key == CLIKA_KEY_CMVN && !g_strv_contains (clika_cmvn_words, value));
}

static gboolean
take_entry (ClikaSettingStack *settings, ClikaSource source, const char *name, const char *value,
            const char *folder, GError **error)
{
  g_autofree char *path = NULL;
  ClikaKey key;

  if (!clika_key_find (name, &key, error))
    return FALSE;
  if (folder && *value && names_file (key, value) && !g_path_is_absolute (value))
    path = g_build_filename (folder, value, NULL);
  return clika_setting_stack_set (settings, source, key, path ? path : value, error);
}

gboolean
clika_setting_stack_parse (ClikaSettingStack *settings, ClikaSource source, const char *text,
                           const char *folder, GError **error)
{
  g_autoptr (GKeyFile) file = g_key_file_new ();
  g_autoptr (GError) cause = NULL;

  if (!g_key_file_load_from_data (file, text, strlen (text), G_KEY_FILE_NONE, &cause))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "%s; settings are name=value lines under a [clika] line", cause->message);

  g_auto (GStrv) groups = g_key_file_get_groups (file, NULL);
  for (GStrv group = groups; *group; group++) {
    g_autofree char *title = g_strstrip (g_ascii_strdown (*group, -1));
    if (!g_str_equal (title, "clika"))
      continue;

    g_auto (GStrv) names = g_key_file_get_keys (file, *group, NULL, NULL);
    for (GStrv name = names; *name; name++) {
      g_autofree char *value = g_key_file_get_value (file, *group, *name, NULL);
      if (!take_entry (settings, source, *name, g_strstrip (value), folder, error))
        return FALSE;
    }
  }
  return TRUE;
}

static char *
find_modelinfo (const char *model_path)
{
  char *path = g_strconcat (model_path, EXTENSION, NULL);

  if (!g_file_test (path, G_FILE_TEST_EXISTS) && g_str_has_suffix (model_path, ".onnx"))
    g_strlcpy (path + strlen (model_path) - strlen (".onnx"), EXTENSION, sizeof EXTENSION);
  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    g_clear_pointer (&path, g_free);
  return path;
}

gboolean
clika_setting_stack_read_modelinfo (ClikaSettingStack *settings, const char *model_path,
                                    GError **error)
{
  g_autofree char *path = find_modelinfo (model_path);
  if (!path)
    return TRUE;

  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *text = clika_text_read (path, CLIKA_SMALL_FILE_MEGABYTES, error);
  if (text && clika_setting_stack_parse (settings, CLIKA_SOURCE_FILE, text, folder, error))
    return TRUE;
  g_prefix_error (error, "%s: ", path);
  return FALSE;
}
