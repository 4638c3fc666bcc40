#include "engine/describe/text.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "engine/core/error.h"

#define MAX_MEGABYTES 16
#define MAX_PORTS_SHOWN 12
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

gboolean
clika_file_read (const char *path, char **bytes, gsize *size, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GStatBuf status;

  if (g_stat (path, &status) != 0)
    return CLIKA_FAIL (error, NOT_FOUND, "%s", g_strerror (errno));
  /* A pipe or a device might never end. */
  if (!S_ISREG (status.st_mode))
    return CLIKA_FAIL (error, IO_ERROR, "it is not a file");
  if (status.st_size > MAX_MEGABYTES << 20)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "it is larger than %d MB", MAX_MEGABYTES);
  if (!g_file_get_contents (path, bytes, size, &cause))
    return CLIKA_FAIL (error, IO_ERROR, "%s", cause->message);
  return TRUE;
}

char *
clika_text_read (const char *path, GError **error)
{
  g_autofree char *bytes = NULL;
  gsize size;

  if (!clika_file_read (path, &bytes, &size, error))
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

char *
clika_text_list_choices (GPtrArray *words)
{
  GString *list = g_string_new (NULL);

  for (guint i = 0; i < words->len; i++) {
    if (i > 0)
      g_string_append (list, i + 1 < words->len ? ", " : " or ");
    g_string_append (list, words->pdata[i]);
  }
  g_ptr_array_unref (words);
  return g_string_free (list, FALSE);
}

char *
clika_text_list_ports (const ClikaPort *ports, guint n_ports)
{
  GString *list = g_string_new (NULL);

  for (guint i = 0; i < MIN (n_ports, MAX_PORTS_SHOWN); i++) {
    g_autofree char *shape = ports[i].rank < 0 ? g_strdup ("of any shape")
                                               : clika_format_shape (ports[i].rank, ports[i].shape);
    g_string_append_printf (list, "%s'%s' %s", i > 0 ? ", " : "", ports[i].name, shape);
    if (ports[i].type != CLIKA_TYPE_FLOAT32)
      g_string_append_printf (list, " %s", clika_type_name (ports[i].type));
  }
  if (n_ports > MAX_PORTS_SHOWN)
    g_string_append_printf (list, " and %u more", n_ports - MAX_PORTS_SHOWN);
  return g_string_free (list, FALSE);
}

gboolean
clika_port_has_name (const ClikaPort *port, const char *name)
{
  return g_str_has_prefix (port->name, name) &&
         (!port->name[strlen (name)] || g_str_equal (port->name + strlen (name), ":0"));
}
