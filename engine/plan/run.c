/* Runs a bound execution's steps. */
#include <time.h>

#include "engine/core/error.h"
#include "engine/passes/passes.h"
#include "engine/plan/binding.h"
#include "engine/plan/borders.h"
#include "engine/plan/chain.h"
#include "engine/plan/screen.h"
#include "engine/plan/sieve.h"

/* One short kernel takes less time than launching it and waiting for it. */
#define PROFILE_REPEATS 20

static double
read_clock (void)
{
  struct timespec now;
  clock_gettime (CLOCK_MONOTONIC, &now);
  return (double) now.tv_sec + 1e-9 * (double) now.tv_nsec;
}

static gboolean
run_whole (ClikaExecution *execution, guint step, const ClikaRun *run, GError **error)
{
  const ClikaStep *first = clika_plan_get_step (execution->plan, step);

  if (first->chain_length > 1) {
    clika_chain_run (first, &execution->calls[step], CLIKA_ALL_ROWS, execution->chain_scratch_size,
                     run->team);
    return TRUE;
  }
  execution->calls[step].team = run->team;
  return !execution->runs[step] || execution->runs[step](&execution->calls[step], error) ||
         clika_node_blame (first->node, error);
}

/* Leaves out the rows that are the same in every picture, and those that nobody will read. */
static gboolean
run_on_pictures (ClikaExecution *execution, guint step, const ClikaRun *run, GError **error)
{
  const ClikaScreenRole *role = &clika_plan_get_step (execution->plan, step)->screen;

  if (role->level && !role->gives_scores && clika_screen_run_branch (execution, step, run))
    return TRUE;
  if (clika_borders_run_step (execution, step, run))
    return TRUE;
  if (!run_whole (execution, step, run, error))
    return FALSE;
  clika_borders_save (execution, step);
  if (role->gives_scores)
    clika_screen_mark_rows (execution, step, run);
  return TRUE;
}

static gboolean
run_step (ClikaExecution *execution, guint step, const ClikaRun *run, GError **error)
{
  if (g_atomic_int_get (run->cancelled))
    return CLIKA_FAIL (error, CANCELLED, "the request was cancelled");

  const ClikaStep *first = clika_plan_get_step (execution->plan, step);
  if (first->is_settled && execution->has_run)
    return TRUE;
  return (execution->borders ? run_on_pictures : run_whole) (execution, step, run, error);
}

static gboolean
drain (ClikaExecution *execution, ClikaRun *run, GError **error)
{
  const ClikaAccelerator *accelerator = execution->plan->accelerator;
  return !accelerator || accelerator->wait (execution->queue, &run->outcome, error);
}

static gboolean
time_recorded_step (ClikaExecution *execution, guint step, ClikaRun *run, GError **error)
{
  const ClikaAccelerator *accelerator = execution->plan->accelerator;
  gboolean done = TRUE;

  accelerator->record_begin (execution->queue);
  accelerator->record_step (execution->queue, NULL, 0);
  for (guint i = 0; i < PROFILE_REPEATS; i++)
    execution->runs[step](&execution->calls[step], NULL);
  gpointer recording = accelerator->record_end (execution->queue, error);
  if (!recording)
    return FALSE;

  /* The first replay also uploads it. */
  for (guint i = 0; done && i < 2; i++) {
    double start = read_clock ();
    accelerator->replay (execution->queue, recording);
    done = drain (execution, run, error);
    run->seconds[step] = (read_clock () - start) / PROFILE_REPEATS;
  }
  accelerator->recording_free (recording);
  return done;
}

static gboolean
time_steps (ClikaExecution *execution, ClikaRun *run, GError **error)
{
  for (guint step = 0; step < execution->plan->steps->len; step++) {
    double start = read_clock ();
    double before = run->seconds[step];
    if (!run_step (execution, step, run, error) || !drain (execution, run, error))
      return FALSE;
    run->seconds[step] = read_clock () - start;
    if (execution->runs[step] && !clika_plan_get_step (execution->plan, step)->is_settled &&
        clika_execution_can_record (execution, step) &&
        !time_recorded_step (execution, step, run, error))
      return FALSE;
    run->seconds[step] += before;
  }
  return TRUE;
}

static gboolean
run_on_host (ClikaExecution *execution, const ClikaRun *run, GError **error)
{
  for (guint step = 0; step < execution->plan->steps->len; step++)
    if (!run_step (execution, step, run, error))
      return FALSE;
  return TRUE;
}

static gboolean
run_offloaded (ClikaExecution *execution, ClikaRun *run, GError **error)
{
  const ClikaPlan *plan = execution->plan;
  gboolean queued = FALSE;

  /* The first run tunes the kernels. Shapes that come only once are not worth recording. */
  if (execution->has_run && !execution->is_recorded) {
    execution->is_recorded = TRUE;
    if (!clika_execution_record (execution, error))
      return FALSE;
  }

  for (guint step = 0; step < plan->steps->len; step++) {
    const ClikaStretch *stretch = &execution->stretches[step];
    gboolean on_host =
        !stretch->recording && clika_plan_get_step (plan, step)->node->side == CLIKA_ON_HOST;

    if (on_host && queued && !drain (execution, run, error))
      return FALSE;
    queued = !on_host;
    if (stretch->recording) {
      plan->accelerator->replay (execution->queue, stretch->recording);
      step += stretch->n_steps - 1;
    } else if (!run->replay_only && !run_step (execution, step, run, error)) {
      return FALSE;
    }
  }
  return TRUE;
}

gboolean
clika_execution_run (ClikaExecution *execution, ClikaRun *run, GError **error)
{
  for (guint i = 0; i < execution->n_relocations; i++) {
    const ClikaRelocation *relocation = &execution->relocations[i];
    ClikaTensor *const *tensors =
        relocation->storage->kind == CLIKA_STORAGE_INPUT ? run->inputs : run->outputs;
    relocation->view->data =
        (char *) clika_tensor_get_data (tensors[relocation->storage->slot]) + relocation->offset;
  }

  if (execution->borders)
    clika_borders_begin (execution, run);
  const gboolean sifts = execution->sieves && !run->replay_only;
  gboolean done = (!sifts || clika_sieves_begin (execution, run, error)) &&
                  (run->seconds                   ? time_steps (execution, run, error)
                   : execution->plan->accelerator ? run_offloaded (execution, run, error)
                                                  : run_on_host (execution, run, error)) &&
                  (!sifts || clika_sieves_deliver (execution, run, error));
  /* Also after a failure, since the queue may still be using the caller's memory. */
  done = drain (execution, run, done ? error : NULL) && done;
  execution->has_run = done && !run->outcome.overflowed;
  return done;
}
