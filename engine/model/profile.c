/* Lists and times the steps of a request's plans. */
#include <stdlib.h>
#include <string.h>

#include "engine/core/error.h"
#include "engine/model/request.h"
#include "engine/operators/operator.h"
#include "engine/plan/execution.h"

#define MAX_TIMES 100000000

static char *
format_shapes (const ClikaCall *call)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i <= call->n_inputs && i < 2; i++) {
    const ClikaView *view = i < call->n_inputs ? clika_call_input (call, i) : NULL;
    if (view) {
      g_autofree char *shape = clika_format_shape (view->rank, view->shape);
      g_string_append_printf (text, "%s ", shape);
    }
  }
  g_autofree char *shape = clika_format_shape (call->outputs[0].rank, call->outputs[0].shape);
  g_string_append_printf (text, "-> %s", shape);
  return g_string_free (text, FALSE);
}

static ClikaStepInfo
describe_step (ClikaRequest *request, const ClikaStageState *state, const ClikaStep *step)
{
  const ClikaNode *node = step->node;
  g_autofree ClikaView *views = g_new (ClikaView, node->n_inputs + node->n_outputs);
  ClikaCall call = clika_step_make_call (step, views, (gint64 *) state->dim_values->data);
  g_autofree char *shapes = format_shapes (&call);

  if (!request->step_shapes)
    request->step_shapes = g_string_chunk_new (4096);
  return (ClikaStepInfo){
      .node = node->name,
      .op = node->op_name,
      .kernel = step->label,
      .device = state->plan->devices[node->side]->name,
      .shapes = g_string_chunk_insert_const (request->step_shapes, shapes),
      .operations = node->op->count_operations ? node->op->count_operations (&call) : 0,
  };
}

static int
compare_seconds (const void *a, const void *b)
{
  double x = *(const double *) a, y = *(const double *) b;
  return (x > y) - (x < y);
}

/* A chain's steps take turns too quickly to be timed apart. */
static void
share_chain_time (ClikaStepInfo *infos, guint length)
{
  double seconds = infos->seconds, operations = 0;

  for (guint i = 0; i < length; i++)
    operations += infos[i].operations + 1;
  for (guint i = 0; length > 1 && i < length; i++) {
    infos[i].seconds = seconds * (infos[i].operations + 1) / operations;
    infos[i].chained = i > 0;
  }
}

static guint
count_steps (const ClikaStageState *state)
{
  return state->plan ? state->plan->steps->len : 0;
}

/* Appends the times of the last run to @times, and clears them for the next. */
static void
collect_times (const GPtrArray *states, GArray *times)
{
  for (guint i = 0; i < states->len; i++) {
    ClikaStageState *state = states->pdata[i];
    guint first = times->len;

    g_array_set_size (times, first + count_steps (state));
    if (state->seconds)
      memcpy (&g_array_index (times, double, first), state->seconds,
              count_steps (state) * sizeof (double));
    g_clear_pointer (&state->seconds, g_free);
  }
}

/* Returns a row of times for each run. */
static GArray *
time_runs (ClikaRequest *request, const GPtrArray *states, guint runs, GError **error)
{
  g_autoptr (GArray) times = g_array_new (FALSE, TRUE, sizeof (double));
  gsize n_steps = 0;

  for (guint i = 0; i < states->len; i++)
    n_steps += count_steps (states->pdata[i]);
  if (n_steps * runs > MAX_TIMES) {
    (void) CLIKA_FAIL (error, LIMIT_EXCEEDED, "a profile holds at most %d times", MAX_TIMES);
    return NULL;
  }
  for (guint run = 1; run <= runs; run++) {
    request->is_timed = TRUE;
    gboolean ran = clika_request_run (request, error);
    request->is_timed = FALSE;
    collect_times (states, times);
    if (!ran || (times->len != n_steps * run &&
                 !CLIKA_FAIL (error, CANCELLED, "the model changed its plan meanwhile")))
      return NULL;
  }
  return g_steal_pointer (&times);
}

static double
find_median (const GArray *times, guint runs, guint step)
{
  g_autofree double *column = g_new (double, runs + 1);

  column[0] = 0;
  for (guint run = 0; run < runs; run++)
    column[run] = g_array_index (times, double, run *(times->len / runs) + step);
  qsort (column, runs, sizeof *column, compare_seconds);
  return column[runs / 2];
}

/* @first is the place of its first step in a row of @times. */
static void
describe_stage (ClikaRequest *request, const ClikaStageState *state, const GArray *times,
                guint runs, guint first, GArray *infos)
{
  const ClikaNode *node = state->stage->node;
  guint start = infos->len;

  if (node)
    g_array_append_vals (
        infos, &(ClikaStepInfo){node->name, node->op_name, "interpreted", "cpu", .shapes = ""}, 1);
  for (guint i = 0; i < count_steps (state); i++) {
    ClikaStepInfo info = describe_step (request, state, clika_plan_get_step (state->plan, i));
    info.seconds = find_median (times, runs, first + i);
    g_array_append_val (infos, info);
  }
  for (guint i = 0; i < count_steps (state); i++)
    share_chain_time (&g_array_index (infos, ClikaStepInfo, start + i),
                      clika_plan_get_step (state->plan, i)->chain_length);
}

GArray *
clika_request_profile (ClikaRequest *request, guint runs, GError **error)
{
  /* A first run settles which plans they are, and tunes what needs tuning. */
  if (!clika_request_prepare (request, error) ||
      ((runs > 0 || !clika_runner_get_sole_plan (request->runner)) &&
       !clika_request_run (request, error)))
    return NULL;

  g_autoptr (GPtrArray) states = g_ptr_array_new ();
  clika_runner_list_states (request->runner, states);
  g_autoptr (GArray) times = time_runs (request, states, runs, error);
  if (!times)
    return NULL;

  GArray *infos = g_array_new (FALSE, FALSE, sizeof (ClikaStepInfo));
  for (guint i = 0, first = 0; i < states->len; first += count_steps (states->pdata[i++]))
    describe_stage (request, states->pdata[i], times, runs, first, infos);
  return infos;
}
