/* Screening: the branches that passes/screen-branches.c found run only on the rows of their map in
 * which a score may pass, and leave zeros in the others. The caller says with each picture which
 * scores it will go by; without that, everything runs. */
#pragma once

#include "engine/plan/binding.h"

/* Keeps the marks of the steps that can follow them. It comes before chains are formed. */
void clika_plan_check_screens (ClikaPlan *plan);

/* For a bound step with a level: the scratch that any of its bands needs. */
gsize clika_screen_get_scratch_size (const ClikaExecution *execution, guint step);

/* After a step that gives scores. */
void clika_screen_mark_rows (ClikaExecution *execution, guint step, const ClikaRun *run);
/* Runs a step of a branch. Returns FALSE, having done nothing, where it is to run as usual. */
gboolean clika_screen_run_branch (ClikaExecution *execution, guint step, const ClikaRun *run);
