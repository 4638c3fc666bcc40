#include <stdio.h>
#include <string.h>

#include "tool.h"

static void
print_port (const ClikaPort *port)
{
  g_autoptr (GString) shape = g_string_new ("[");

  for (int axis = 0; axis < port->rank; axis++) {
    g_string_append (shape, axis > 0 ? "," : "");
    if (port->shape[axis] >= 0)
      g_string_append_printf (shape, "%" G_GINT64_FORMAT, port->shape[axis]);
    else
      g_string_append (shape, port->symbols[axis] ? port->symbols[axis] : "?");
  }
  g_string_append_c (shape, ']');
  tool_print ("  %s: %s%s%s%s", port->name, port->is_optional ? "optional " : "",
              port->is_sequence ? "sequence of " : "",
              port->type ? clika_type_name (port->type) : "any type",
              port->rank < 0 ? ", any shape" : shape->str);
}

static GHashTable *
read_settings (char **arguments, GError **error)
{
  g_autoptr (GHashTable) settings = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (; arguments && *arguments; arguments++) {
    char *equals = strchr (*arguments, '=');

    if (!equals) {
      (void) TOOL_MISUSE (error, "--set takes NAME=VALUE, not \"%s\"", *arguments);
      return NULL;
    }

    char *name = g_strndup (*arguments, equals - *arguments);
    g_hash_table_insert (settings, name, equals + 1);
    if (!clika_setting_check (name, equals + 1, error))
      return NULL;
  }
  return g_steal_pointer (&settings);
}

static void
print_description (const ClikaModel *model, GHashTable *settings)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (ClikaDescription) description = clika_description_new (model, settings, &error);

  puts ("\nDescription");
  if (!description) {
    tool_print ("  none: %s", error->message);
    return;
  }

  g_autofree char *text = clika_description_to_string (description);
  g_auto (GStrv) lines = g_strsplit (g_strchomp (text), "\n", -1);
  for (char **line = lines; *line; line++)
    tool_print ("  %s", *line);
}

static void
print_plan (const Tool *tool, const GArray *steps)
{
  puts ("\nPlan");
  tool_print_setup (tool);
  for (guint i = 0; i < steps->len; i++) {
    const ClikaStepInfo *step = &g_array_index (steps, ClikaStepInfo, i);

    tool_print ("%5u %c%-20s %-18s %-9s %s  %s", i, step->chained ? '+' : ' ', step->op,
                step->kernel, step->device, step->shapes, step->node);
  }
}

gboolean
tool_inspect (Tool *tool, GError **error)
{
  g_autoptr (GHashTable) settings = read_settings (tool->settings, error);

  if (!settings)
    return FALSE;

  puts ("Inputs");
  for (guint slot = 0; slot < clika_model_get_n_inputs (tool->model); slot++)
    print_port (clika_model_get_input (tool->model, slot));
  puts ("\nOutputs");
  for (guint slot = 0; slot < clika_model_get_n_outputs (tool->model); slot++)
    print_port (clika_model_get_output (tool->model, slot));
  print_description (tool->model, settings);

  /* Finding that out is this command's job, so it is no failure. */
  g_auto (GStrv) unsupported = clika_model_list_unsupported (tool->model);
  if (*unsupported) {
    puts ("\nUnsupported");
    for (char **line = unsupported; *line; line++)
      tool_print ("  %s", *line);
    return TRUE;
  }

  g_autoptr (GError) failure = NULL;
  g_autoptr (GArray) steps = tool_set_inputs (tool, TRUE, &failure)
                                 ? clika_request_profile (tool->request, 0, &failure)
                                 : NULL;
  if (steps) {
    print_plan (tool, steps);
    return TRUE;
  }
  /* Only a shape rule finds the rest. */
  if (g_error_matches (failure, CLIKA_ERROR, CLIKA_STATUS_UNSUPPORTED)) {
    puts ("\nUnsupported");
    tool_print ("  %s", failure->message);
    return TRUE;
  }
  g_propagate_error (error, g_steal_pointer (&failure));
  return FALSE;
}
