/* Lists and times the steps of a request's plan. */
#include <stdlib.h>

#include "engine/core/error.h"
#include "engine/model/request.h"
#include "engine/operators/operator.h"
#include "engine/plan/execution.h"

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
describe_step (ClikaRequest *request, const ClikaStep *step)
{
  const ClikaNode *node = step->node;
  g_autofree ClikaView *views = g_new (ClikaView, node->n_inputs + node->n_outputs);
  ClikaCall call = clika_step_make_call (step, views, (gint64 *) request->dim_values->data);
  g_autofree char *shapes = format_shapes (&call);

  if (!request->step_shapes)
    request->step_shapes = g_string_chunk_new (4096);
  return (ClikaStepInfo){
      .node = node->name,
      .op = node->op_name,
      .kernel = step->label,
      .device = request->plan->devices[node->side]->name,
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

GArray *
clika_request_profile (ClikaRequest *request, guint runs, GError **error)
{
  /* A first run settles which plan it is, and tunes what needs tuning. */
  if (!(runs > 0 ? clika_request_run : clika_request_prepare) (request, error))
    return NULL;

  g_autoptr (ClikaPlan) plan = clika_plan_ref (request->plan);
  const GArray *steps = plan->steps;
  g_autoptr (ClikaTensor) table =
      clika_tensor_new (CLIKA_TYPE_FLOAT64, 2, (gint64[]){steps->len + 1, runs}, error);
  if (!table)
    return NULL;

  /* A row for each run, and after them room for one step's column. */
  double *seconds = clika_tensor_get_data (table), *column = seconds + (gsize) steps->len * runs;
  for (gsize run = 0; run < runs; run++) {
    request->profiled = plan;
    request->step_seconds = seconds + run * steps->len;
    gboolean ran = clika_request_run (request, error) &&
                   (request->plan == plan ||
                    CLIKA_FAIL (error, CANCELLED, "the model changed its precision meanwhile"));
    request->profiled = NULL;
    if (!ran)
      return NULL;
  }

  GArray *infos = g_array_sized_new (FALSE, FALSE, sizeof (ClikaStepInfo), steps->len);
  for (guint i = 0; i < steps->len; i++) {
    ClikaStepInfo info = describe_step (request, &g_array_index (steps, ClikaStep, i));
    for (gsize run = 0; run < runs; run++)
      column[run] = seconds[run * steps->len + i];
    qsort (column, runs, sizeof *column, compare_seconds);
    info.seconds = runs > 0 ? column[runs / 2] : 0;
    g_array_append_val (infos, info);
  }
  for (guint i = 0; i < steps->len; i++)
    share_chain_time (&g_array_index (infos, ClikaStepInfo, i),
                      g_array_index (steps, ClikaStep, i).chain_length);
  return infos;
}
