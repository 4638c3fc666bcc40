/* Which input of a model takes the sound, and what fills the others. */
#include "engine/core/element.h"
#include "engine/sound/setup.h"

/* Whether "inputs" or "state" says what goes into @port. */
static gboolean
is_given (const ClikaDescription *description, const ClikaPort *port)
{
  static const ClikaKey keys[] = {CLIKA_KEY_INPUTS, CLIKA_KEY_STATE};
  g_autofree char *name = g_regex_escape_string (port->name, -1);
  g_autofree char *pair = g_strdup_printf ("(^|[,;])\\s*%s\\s*=", name);

  for (gsize i = 0; i < G_N_ELEMENTS (keys); i++) {
    const ClikaSetting *setting = clika_description_get (description, keys[i]);

    if (setting && g_regex_match_simple (pair, setting->text, G_REGEX_RAW, 0))
      return TRUE;
  }
  return FALSE;
}

/* The first input that is not given, is not named like state, and that @suits; or -1. */
static int
find_input (const ClikaDescription *description, const ClikaModel *model,
            gboolean (*suits) (const ClikaPort *port))
{
  for (guint slot = 0; slot < MIN (clika_model_get_n_inputs (model), CLIKA_MAX_FED_INPUTS);
       slot++) {
    const ClikaPort *port = clika_model_get_input (model, slot);

    if (suits (port) && !port->is_sequence && !is_given (description, port) &&
        !g_regex_match_simple ("cache|state|hidden|processed|^[hc]0?$", port->name,
                               G_REGEX_RAW | G_REGEX_CASELESS, 0))
      return (int) slot;
  }
  return -1;
}

static gboolean
is_sound (const ClikaPort *port)
{
  return (port->type == CLIKA_TYPE_FLOAT32 || port->type == CLIKA_TYPE_FLOAT16) && port->rank != 0;
}

static gboolean
takes_whole_numbers (const ClikaPort *port)
{
  return port->type && !clika_type_is_float (port->type);
}

static gboolean
is_length (const ClikaPort *port)
{
  return takes_whole_numbers (port) && (port->rank == 0 || port->rank == 1) &&
         strstr (port->name, "len");
}

static gboolean
is_mask (const ClikaPort *port)
{
  return takes_whole_numbers (port) && port->rank == 2 &&
         g_str_equal (port->name, "attention_mask");
}

const ClikaPort *
clika_sound_find_input (const ClikaDescription *description, const ClikaModel *model, guint *slot)
{
  *slot = find_input (description, model, is_sound);
  return clika_model_get_input (model, *slot);
}

gboolean
clika_sound_wire (ClikaSoundSetup *setup, ClikaDescription *description, const ClikaModel *model,
                  GPtrArray *missing, GError **error)
{
  const guint rate = setup->input.rate;
  g_autofree char *defaults =
      g_strdup_printf ("sr=%u,rate=%u,sample_rate=%u,sampling_rate=%u", rate, rate, rate, rate);

  setup->length_slot = find_input (description, model, is_length);
  setup->mask_slot = find_input (description, model, is_mask);

  const guint64 fed = CLIKA_FED (setup->slot) |
                      (setup->length_slot < 0 ? 0 : CLIKA_FED (setup->length_slot)) |
                      (setup->mask_slot < 0 ? 0 : CLIKA_FED (setup->mask_slot));
  setup->wiring = clika_description_wire (description, model, fed, defaults, missing, error);
  setup->has_state = setup->wiring && clika_wiring_has_state (setup->wiring);
  return setup->wiring != NULL;
}
