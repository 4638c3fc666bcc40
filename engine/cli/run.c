#include <errno.h>

#include "tool.h"

static gboolean
make_folder (const char *path, GError **error)
{
  if (g_mkdir_with_parents (path, 0777) == 0)
    return TRUE;
  g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_IO_ERROR, "%s: %s", path, g_strerror (errno));
  return FALSE;
}

/* A tensor is a file, a sequence a folder of them, and an empty optional nothing. */
static gboolean
save (const ClikaTensor *value, const char *folder, gint64 number, GError **error)
{
  if (!value)
    return TRUE;

  gboolean is_sequence = clika_tensor_get_element_type (value) == CLIKA_TYPE_SEQUENCE;
  g_autofree char *path =
      g_strdup_printf ("%s/%" G_GINT64_FORMAT "%s", folder, number, is_sequence ? "" : ".npy");
  if (!is_sequence)
    return clika_tensor_save_npy (value, path, error);

  gboolean saved = make_folder (path, error);
  for (gint64 i = 0; saved && i < clika_tensor_get_count (value); i++)
    saved = save (clika_tensor_get_item (value, i), path, i, error);
  return saved;
}

gboolean
tool_run (Tool *tool, GError **error)
{
  if (!tool_set_inputs (tool, FALSE, error))
    return FALSE;
  if (!tool->output_dir)
    return TOOL_MISUSE (error, "\"run\" needs --output-dir DIR");
  if (!clika_request_run (tool->request, error) || !make_folder (tool->output_dir, error))
    return FALSE;
  for (guint slot = 0; slot < clika_model_get_n_outputs (tool->model); slot++)
    if (!save (clika_request_get_output (tool->request, slot), tool->output_dir, slot, error))
      return FALSE;
  return TRUE;
}
