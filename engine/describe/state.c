#include "engine/describe/state.h"

#include <math.h>

#include "engine/describe/pairing.h"

struct ClikaState {
  ClikaWiring *wiring;
  ClikaTensor **values; /* as the wiring's, with what the last run gave */
};

ClikaState *
clika_state_new (ClikaWiring *wiring)
{
  ClikaState *state = g_new (ClikaState, 1);

  *state = (ClikaState){clika_wiring_ref (wiring), g_new0 (ClikaTensor *, wiring->n_inputs)};
  clika_state_reset (state);
  return state;
}

void
clika_state_free (ClikaState *state)
{
  for (guint slot = 0; slot < state->wiring->n_inputs; slot++)
    clika_tensor_unref (state->values[slot]);
  g_free (state->values);
  clika_wiring_unref (state->wiring);
  g_free (state);
}

static void
set_value (ClikaState *state, guint slot, ClikaTensor *value)
{
  ClikaTensor *old = state->values[slot];

  state->values[slot] = clika_tensor_ref (value);
  clika_tensor_unref (old);
}

void
clika_state_reset (ClikaState *state)
{
  for (guint slot = 0; slot < state->wiring->n_inputs; slot++)
    set_value (state, slot, state->wiring->values[slot]);
}

void
clika_state_feed (const ClikaState *state, ClikaRequest *request)
{
  clika_wiring_feed_values (state->wiring, state->values, request);
}

/* A NaN spreads through a recurrence at once, so the two ends of a tensor tell. */
static gboolean
is_spoilt (const ClikaTensor *tensor)
{
  const gint64 count = clika_tensor_get_count (tensor);
  const float *values = clika_tensor_get_data (tensor);

  return clika_tensor_get_element_type (tensor) == CLIKA_TYPE_FLOAT32 && count > 0 &&
         (isnan (values[0]) || isnan (values[count - 1]));
}

void
clika_state_keep (ClikaState *state, const ClikaRequest *request)
{
  const ClikaWiring *wiring = state->wiring;
  gboolean spoilt = FALSE;

  for (guint slot = 0; slot < wiring->n_inputs; slot++)
    if (wiring->sources[slot] != CLIKA_UNPAIRED) {
      set_value (state, slot, clika_request_get_output (request, wiring->sources[slot]));
      spoilt |= is_spoilt (state->values[slot]);
    }
  if (spoilt)
    clika_state_reset (state);
}
