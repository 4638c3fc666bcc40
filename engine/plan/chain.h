/* Depth-first chains. Where one windowed step feeds the next a feature map that would not stay in
 * the cache, they take turns on a few rows at a time, and that map never exists as a whole. The
 * kernels are the usual ones, called on bands of rows. */
#pragma once

#include "engine/plan/band.h"

#define CLIKA_MAX_CHAIN 8
/* Of a chain's last step. */
#define CLIKA_MAX_BAND_ROWS 8

/* Sets the steps' chain lengths, and takes the maps inside chains out of the arena. */
void clika_plan_form_chains (ClikaPlan *plan);

/* @steps and @calls start at a chain's first step, and @rows are wanted of its last. The size is
 * for each member of a team. */
gsize clika_chain_get_scratch_size (const ClikaStep *steps, const ClikaCall *calls,
                                    ClikaRowRange rows, int team_size);
void clika_chain_run (const ClikaStep *steps, const ClikaCall *calls, ClikaRowRange rows,
                      gsize member_scratch_size, ClikaTeam *team);
