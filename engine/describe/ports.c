#include "engine/describe/ports.h"

#include "engine/core/element.h"

#define MAX_PORTS_SHOWN 12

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

char *
clika_text_list_all_ports (const ClikaModel *model, ClikaGetPort get_port)
{
  g_autoptr (GArray) ports = g_array_new (FALSE, FALSE, sizeof (ClikaPort));

  while (get_port (model, ports->len))
    g_array_append_vals (ports, get_port (model, ports->len), 1);
  return clika_text_list_ports ((ClikaPort *) ports->data, ports->len);
}

gboolean
clika_port_has_name (const ClikaPort *port, const char *name)
{
  return g_str_has_prefix (port->name, name) &&
         (!port->name[strlen (name)] || g_str_equal (port->name + strlen (name), ":0"));
}

gboolean
clika_ports_agree (const ClikaPort *input, const ClikaPort *output)
{
  if (input->is_sequence || output->is_sequence || output->is_optional ||
      (input->type && output->type &&
       clika_type_widen (input->type) != clika_type_widen (output->type)))
    return FALSE;
  if (input->rank < 0 || output->rank < 0)
    return TRUE;
  for (int axis = 0; axis < MIN (input->rank, output->rank); axis++)
    if (MIN (input->shape[axis], output->shape[axis]) >= 0 &&
        input->shape[axis] != output->shape[axis])
      return FALSE;
  return input->rank == output->rank;
}
