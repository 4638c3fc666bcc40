/* The borders above and below a letterboxed picture are the same in every frame, and so are the
 * rows that the early layers make of them. One run saves those of them that are read. The next runs
 * with the same borders compute only the other rows, and copy these. */
#pragma once

#include "engine/plan/binding.h"

ClikaBorders *clika_borders_new (const ClikaPlan *plan);
void clika_borders_free (ClikaBorders *borders);

/* Before a run's first step. */
void clika_borders_begin (ClikaExecution *execution, const ClikaRun *run);
/* Runs a step, or the chain that it begins. Returns FALSE, having done nothing, where it is to run
 * as usual. */
gboolean clika_borders_run_step (ClikaExecution *execution, guint step, const ClikaRun *run);
/* After a step has run as usual. */
void clika_borders_save (ClikaExecution *execution, guint step);
