/* The state of one stream. It allocates nothing from run to run. */
#pragma once

#include "engine/describe/wiring.h"

typedef struct ClikaState ClikaState;

ClikaState *clika_state_new (ClikaWiring *wiring);
void clika_state_free (ClikaState *state);
void clika_state_reset (ClikaState *state);
/* Before a run: gives @request the constants and the state. */
void clika_state_feed (const ClikaState *state, ClikaRequest *request);
/* After it: takes the new state. A NaN would stay in it for ever, so that resets it. */
void clika_state_keep (ClikaState *state, const ClikaRequest *request);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaState, clika_state_free)
