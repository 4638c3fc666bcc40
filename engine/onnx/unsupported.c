/* What a file has that Clika cannot run is noted and passed over, so that all of it can be listed
 * at once. */
#include "engine/onnx/parts.h"

void
clika_onnx_note_unsupported (ClikaOnnxReader *reader, const char *kind, const char *name,
                             const char *reason, gboolean is_operator)
{
  ClikaSignature *signature = reader->signature;
  g_autofree char *place = g_strdup_printf ("%s \"%s\"", kind, name);
  ClikaUnsupported entry = {clika_signature_keep_text (signature, place),
                            clika_signature_keep_text (signature, reason), is_operator};

  g_array_append_val (signature->unsupported, entry);
}

gboolean
clika_onnx_excuse (ClikaOnnxReader *reader, const char *kind, const char *name, GError **cause)
{
  if (!g_error_matches (*cause, CLIKA_ERROR, CLIKA_STATUS_UNSUPPORTED))
    return FALSE;
  clika_onnx_note_unsupported (reader, kind, name, (*cause)->message, FALSE);
  g_clear_error (cause);
  return TRUE;
}
