#include "engine/api/run.h"

#include <clika/views.h>

#include "engine/core/pool.h"
#include "engine/program/runner.h"

typedef struct {
  ClikaPoolJob job; /* first, so that the job is the call */
  ClikaTeamFunc func;
  gpointer data;
  GError **error;
  gboolean succeeded;
} TeamCall;

static void
run_job (ClikaPoolJob *job, ClikaTeam *team)
{
  TeamCall *call = (TeamCall *) job;

  call->succeeded = call->func (call->data, team, call->error);
}

gboolean
clika_run_with_team (const ClikaContext *context, gboolean wants_team, ClikaTeamFunc func,
                     gpointer data, GError **error)
{
  if (!wants_team || context->threads == 1)
    return func (data, &clika_lone_team, error);

  ClikaQuota quota = {.limit = context->threads};
  TeamCall call = {{&quota, TRUE, .run = run_job}, func, data, error, FALSE};
  if (clika_pool_start (error))
    clika_pool_run (&call.job);
  return call.succeeded;
}

typedef struct {
  ClikaRunner *runner;
  ClikaProgramRun run;
  ClikaTensor **inputs, **outputs;
} ProgramCall;

static ClikaRunner *
load_registers (const ProgramCall *call)
{
  for (guint i = 0; i < call->runner->program->n_inputs; i++)
    call->runner->registers[i] = clika_tensor_ref (call->inputs[i]);
  return call->runner;
}

static gboolean
run_program (gpointer data, ClikaTeam *team, GError **error)
{
  ProgramCall *call = data;

  call->run.team = team;
  if (clika_runner_run (load_registers (call), &call->run, call->outputs, error))
    return TRUE;
  if (!call->run.overflowed)
    return FALSE;

  g_autoptr (ClikaContext) exact = call->run.context = clika_context_widen (call->run.context);
  return clika_runner_run (load_registers (call), &call->run, call->outputs, error);
}

gboolean
clika_program_call (const ClikaProgram *program, ClikaContext *context, ClikaTensor *const *inputs,
                    ClikaTensor **outputs, GError **error)
{
  static const gint never_cancelled;
  g_autofree ClikaTensor **dense = g_new0 (ClikaTensor *, program->n_inputs);
  ProgramCall call = {
      clika_runner_new (program), {context, .cancelled = &never_cancelled}, dense, outputs};
  const ClikaDevice *home = NULL;
  gboolean done = TRUE;

  for (guint i = 0; done && i < program->n_inputs; i++) {
    const ClikaDevice *device = clika_tensor_get_device (inputs[i]);

    done = (dense[i] = clika_tensor_to_dense (inputs[i], error)) != NULL;
    home = done && device->klass->accelerator ? device : home;
  }
  done = done && clika_runner_prepare (load_registers (&call), context, outputs, error) &&
         clika_run_with_team (context, clika_runner_wants_team (call.runner), run_program, &call,
                              error);
  for (guint i = 0; done && home && i < program->outputs->len; i++) {
    g_autoptr (ClikaTensor) local = outputs[i];

    done = (outputs[i] = clika_tensor_to_device (local, home, error)) != NULL;
  }
  if (!done)
    clika_tensors_clear (outputs, program->outputs->len);
  clika_tensors_clear (dense, program->n_inputs);
  clika_runner_free (call.runner);
  return done;
}
