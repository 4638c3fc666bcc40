#include "engine/core/text.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "engine/core/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

gboolean
clika_file_read (const char *path, int max_megabytes, char **bytes, gsize *size, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GStatBuf status;

  if (g_stat (path, &status) != 0)
    return CLIKA_FAIL (error, NOT_FOUND, "%s", g_strerror (errno));
  /* A pipe or a device might never end. */
  if (!S_ISREG (status.st_mode))
    return CLIKA_FAIL (error, IO_ERROR, "it is not a file");
  if (status.st_size > max_megabytes << 20)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "it is larger than %d MB", max_megabytes);
  if (!g_file_get_contents (path, bytes, size, &cause))
    return CLIKA_FAIL (error, IO_ERROR, "%s", cause->message);
  return TRUE;
}

char *
clika_text_read (const char *path, int max_megabytes, GError **error)
{
  g_autofree char *bytes = NULL;
  gsize size;

  if (!clika_file_read (path, max_megabytes, &bytes, &size, error))
    return NULL;
  if (!g_utf8_validate_len (bytes, size, NULL)) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "it is not UTF-8 text; save it as UTF-8");
    return NULL;
  }

  const char *from = bytes + (g_str_has_prefix (bytes, BYTE_ORDER_MARK) ? 3 : 0);
  char *to = bytes;
  for (; *from; from++)
    if (from[0] != '\r' || from[1] != '\n')
      *to++ = *from;
  *to = '\0';
  return g_strdelimit (g_steal_pointer (&bytes), "\r", '\n');
}

GStrv
clika_text_split (const char *text, const char *separators)
{
  GStrv parts = g_strsplit_set (text, separators, -1), kept = parts;

  for (GStrv part = parts; *part; part++)
    if (*g_strstrip (*part))
      *kept++ = *part;
    else
      g_free (*part);
  *kept = NULL;
  return parts;
}
