#include "engine/describe/text.h"

#define MAX_PORTS_SHOWN 12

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
