/* Which input of a model takes the sound, and what fills the others. */
#include "engine/core/element.h"
#include "engine/sound/setup.h"

const ClikaPort *
clika_sound_find_input (const ClikaModel *model, guint *slot)
{
  const ClikaPort *port;

  for (*slot = 0; *slot < CLIKA_MAX_FED_INPUTS && (port = clika_model_get_input (model, *slot));
       (*slot)++)
    if ((port->type == CLIKA_TYPE_FLOAT32 || port->type == CLIKA_TYPE_FLOAT16) && port->rank != 0)
      return port;
  return NULL;
}

static int
find_side_input (const ClikaModel *model, const char *word, int least_rank, int most_rank)
{
  for (int slot = 0; slot < (int) MIN (clika_model_get_n_inputs (model), CLIKA_MAX_FED_INPUTS);
       slot++) {
    const ClikaPort *port = clika_model_get_input (model, slot);
    g_autofree char *name = g_ascii_strdown (port->name, -1);

    if (strstr (name, word) && !strstr (name, "cache") && !strstr (name, "processed") &&
        port->type && !clika_type_is_float (port->type) && port->rank >= least_rank &&
        port->rank <= most_rank)
      return slot;
  }
  return -1;
}

gboolean
clika_sound_wire (ClikaSoundSetup *setup, ClikaDescription *description, const ClikaModel *model,
                  GPtrArray *missing, GError **error)
{
  const guint rate = setup->input.rate;
  g_autofree char *defaults =
      g_strdup_printf ("sr=%u,rate=%u,sample_rate=%u,sampling_rate=%u", rate, rate, rate, rate);
  int *const slots[] = {&setup->length_slot, &setup->mask_slot};
  const ClikaSetting *given[] = {clika_description_get (description, CLIKA_KEY_INPUTS),
                                 clika_description_get (description, CLIKA_KEY_STATE)};
  guint64 fed = CLIKA_FED (setup->slot);

  setup->length_slot = find_side_input (model, "len", 0, 1);
  setup->mask_slot = find_side_input (model, "attention_mask", 2, 2);
  for (gsize i = 0; i < G_N_ELEMENTS (slots); i++) {
    for (gsize j = 0; j < G_N_ELEMENTS (given); j++)
      if (*slots[i] >= 0 && given[j] &&
          strstr (given[j]->text, clika_model_get_input (model, *slots[i])->name))
        *slots[i] = -1;
    fed |= *slots[i] >= 0 ? CLIKA_FED (*slots[i]) : 0;
  }
  setup->wiring = clika_description_wire (description, model, fed, defaults, missing, error);
  setup->has_state = setup->wiring && clika_wiring_has_state (setup->wiring);
  return setup->wiring != NULL;
}
