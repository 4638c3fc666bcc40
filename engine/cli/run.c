#include <errno.h>

#include "tool.h"

gboolean
tool_run (Tool *tool, GError **error)
{
  if (!tool_set_inputs (tool, FALSE, error))
    return FALSE;
  if (!tool->output_dir)
    return TOOL_MISUSE (error, "\"run\" needs --output-dir DIR");
  if (!clika_request_run (tool->request, error))
    return FALSE;
  if (g_mkdir_with_parents (tool->output_dir, 0777) != 0) {
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_IO_ERROR, "%s: %s", tool->output_dir,
                 g_strerror (errno));
    return FALSE;
  }

  for (guint slot = 0; slot < clika_model_get_n_outputs (tool->model); slot++) {
    g_autofree char *path = g_strdup_printf ("%s/%u.npy", tool->output_dir, slot);

    if (!clika_tensor_save_npy (clika_request_get_output (tool->request, slot), path, error))
      return FALSE;
  }
  return TRUE;
}
