#include "engine/describe/wiring.h"

#include "engine/core/error.h"
#include "engine/describe/constant.h"
#include "engine/describe/pairing.h"
#include "engine/describe/ports.h"

static gboolean
refuse_name (const ClikaModel *model, ClikaGetPort get_port, const char *setting, const char *name,
             GError **error)
{
  g_autofree char *list = clika_text_list_all_ports (model, get_port);

  return CLIKA_FAIL (error, INVALID_ARGUMENT, "%s names '%s', but the model's %s are %s", setting,
                     name, get_port == clika_model_get_input ? "inputs" : "outputs", list);
}

/* Notes the value of each "name=value" of @text under its input's slot in @values, unless there is
 * one. Without @setting, which is for messages, names that the model does not have are ignored. */
static gboolean
read_pairs (const ClikaModel *model, const char *text, const char *setting, GPtrArray *values,
            GError **error)
{
  /* A comma may also part the numbers of one value. */
  g_auto (GStrv) pairs = g_regex_split_simple ("[,;](?=[^,;]*=)", text ? text : "", G_REGEX_RAW, 0);

  g_ptr_array_set_size (values, (int) clika_model_get_n_inputs (model));
  for (GStrv pair = pairs; *pair; pair++) {
    g_auto (GStrv) sides = g_strsplit (*pair, "=", 2);

    if (g_strv_length (sides) != 2)
      return CLIKA_FAIL (error, INVALID_ARGUMENT,
                         "%s takes pairs such as a=b, separated by commas, not '%s'", setting,
                         text);

    const int slot = clika_model_find_input (model, g_strstrip (sides[0]), NULL);
    if (slot < 0 && setting)
      return refuse_name (model, clika_model_get_input, setting, sides[0], error);
    if (slot >= 0 && !values->pdata[slot])
      values->pdata[slot] = g_strdup (g_strstrip (sides[1]));
  }
  return TRUE;
}

static gboolean
is_fed (const ClikaWiringOptions *options, guint slot)
{
  return slot < CLIKA_MAX_FED_INPUTS && options->fed & CLIKA_FED (slot);
}

static gboolean
take_pair (ClikaWiring *wiring, const ClikaModel *model, guint slot, const char *name,
           GError **error)
{
  const int source = clika_model_find_output (model, name, NULL);

  if (source < 0)
    return refuse_name (model, clika_model_get_output, "state", name, error);

  const ClikaPort ports[] = {*clika_model_get_input (model, slot),
                             *clika_model_get_output (model, source)};
  if (!clika_ports_agree (&ports[0], &ports[1])) {
    g_autofree char *list = clika_text_list_ports (ports, 2);
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "state pairs two ports that differ: %s", list);
  }
  wiring->sources[slot] = source;
  return TRUE;
}

static gboolean
wire_state (ClikaWiring *wiring, const ClikaModel *model, const ClikaWiringOptions *options,
            const GPtrArray *constants, GError **error)
{
  g_autoptr (GPtrArray) outputs = g_ptr_array_new_with_free_func (g_free);
  g_autofree gboolean *open = g_new (gboolean, wiring->n_inputs);

  if (g_strcmp0 (options->state, "none") == 0)
    return TRUE;
  if (!read_pairs (model, options->state, "state", outputs, error))
    return FALSE;
  for (guint slot = 0; slot < wiring->n_inputs; slot++) {
    if (outputs->pdata[slot] && !take_pair (wiring, model, slot, outputs->pdata[slot], error))
      return FALSE;
    open[slot] = !is_fed (options, slot) && !outputs->pdata[slot] && !constants->pdata[slot];
  }
  clika_pair_ports (model, open, wiring->sources);
  return TRUE;
}

static gboolean
fill_inputs (ClikaWiring *wiring, const ClikaModel *model, const ClikaWiringOptions *options,
             const GPtrArray *constants, GPtrArray *missing, GError **error)
{
  g_autoptr (GArray) unfilled = g_array_new (FALSE, FALSE, sizeof (ClikaPort));
  g_autoptr (GString) state = g_string_new (NULL);

  for (guint slot = 0; slot < wiring->n_inputs; slot++) {
    const ClikaPort *port = clika_model_get_input (model, slot);
    const int source = wiring->sources[slot];
    const char *text =
        constants->pdata[slot] || source == CLIKA_UNPAIRED ? constants->pdata[slot] : "0";

    if (source != CLIKA_UNPAIRED)
      g_string_append_printf (state, "%s%s=%s", state->len ? "," : "", port->name,
                              clika_model_get_output (model, source)->name);
    if (is_fed (options, slot) && source != CLIKA_UNPAIRED)
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "state names '%s', which the stream feeds",
                         port->name);
    if (!text && !is_fed (options, slot) && !port->is_optional)
      g_array_append_vals (unfilled, port, 1);
    if (text &&
        !(wiring->values[slot] = clika_constant_parse (port, text, options->folder, error))) {
      g_autofree char *input = clika_text_list_ports (port, 1);
      g_prefix_error (error, "cannot fill the input %s: ", input);
      return FALSE;
    }
  }
  if (unfilled->len > 0) {
    g_autofree char *list = clika_text_list_ports ((ClikaPort *) unfilled->data, unfilled->len);
    g_ptr_array_add (missing, g_strdup_printf ("inputs (name=value or name=file.npy) or state "
                                               "(input=output), for %s",
                                               list));
  }
  wiring->state_text = state->len ? g_strdup (state->str) : NULL;
  return TRUE;
}

ClikaWiring *
clika_wiring_new (const ClikaModel *model, const ClikaWiringOptions *options, GPtrArray *missing,
                  GError **error)
{
  g_autoptr (ClikaWiring) wiring = g_atomic_rc_box_new0 (ClikaWiring);
  g_autoptr (GPtrArray) constants = g_ptr_array_new_with_free_func (g_free);

  wiring->n_inputs = clika_model_get_n_inputs (model);
  wiring->values = g_new0 (ClikaTensor *, wiring->n_inputs);
  wiring->sources = g_new (int, wiring->n_inputs);
  for (guint slot = 0; slot < wiring->n_inputs; slot++)
    wiring->sources[slot] = CLIKA_UNPAIRED;
  if (!read_pairs (model, options->inputs, "inputs", constants, error) ||
      !read_pairs (model, options->defaults, NULL, constants, error) ||
      !wire_state (wiring, model, options, constants, error) ||
      !fill_inputs (wiring, model, options, constants, missing, error))
    return NULL;
  return g_steal_pointer (&wiring);
}

ClikaWiring *
clika_wiring_ref (ClikaWiring *wiring)
{
  return g_atomic_rc_box_acquire (wiring);
}

static void
clear_wiring (gpointer data)
{
  ClikaWiring *wiring = data;

  for (guint slot = 0; slot < wiring->n_inputs; slot++)
    clika_tensor_unref (wiring->values[slot]);
  g_free (wiring->values);
  g_free (wiring->sources);
  g_free (wiring->state_text);
}

void
clika_wiring_unref (ClikaWiring *wiring)
{
  g_atomic_rc_box_release_full (wiring, clear_wiring);
}

gboolean
clika_wiring_has_state (const ClikaWiring *wiring)
{
  return wiring->state_text != NULL;
}

gboolean
clika_wiring_carries (const ClikaWiring *wiring, guint output_slot)
{
  for (guint slot = 0; slot < wiring->n_inputs; slot++)
    if (wiring->sources[slot] == (int) output_slot)
      return TRUE;
  return FALSE;
}

const char *
clika_wiring_describe_state (const ClikaWiring *wiring)
{
  return wiring->state_text;
}

void
clika_wiring_feed_values (const ClikaWiring *wiring, ClikaTensor *const *values,
                          ClikaRequest *request)
{
  for (guint slot = 0; slot < wiring->n_inputs; slot++)
    if (values[slot])
      clika_request_set_input (request, slot, values[slot], NULL);
}

void
clika_wiring_feed (const ClikaWiring *wiring, ClikaRequest *request)
{
  clika_wiring_feed_values (wiring, wiring->values, request);
}
