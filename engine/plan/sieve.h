/* An accelerator's plan for pictures downloads its outputs last, and only what the caller will read
 * of them: see ClikaFrameInterest. The transfer of a detector's table becomes a step that picks its
 * rows on the device, and is recorded with the others. */
#pragma once

#include "engine/plan/binding.h"

/* Sets ClikaStep.is_deferred and the plan's sieve. It comes before lifetimes are listed. */
void clika_plan_defer_downloads (ClikaPlan *plan);

/* For a plan with a sieve, once the execution's steps are bound. */
gboolean clika_sieves_bind (ClikaExecution *execution, GError **error);
void clika_sieves_free (ClikaExecution *execution);

/* Before the steps of a run, and after them. The outputs are there after the next wait. */
gboolean clika_sieves_begin (ClikaExecution *execution, const ClikaRun *run, GError **error);
gboolean clika_sieves_deliver (ClikaExecution *execution, ClikaRun *run, GError **error);
