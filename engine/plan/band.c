#include "engine/plan/band.h"

#include <string.h>

#include "engine/operators/match.h"
#include "engine/operators/operator.h"

gboolean
clika_step_fits_bands (const ClikaStep *step)
{
  const ClikaWindow *window = step->node->params;

  return window->rank == 2 && clika_value_has_elements (step->node->inputs[0]) &&
         clika_value_has_elements (step->node->outputs[0]) &&
         clika_dim_less (clika_dim_max (window->pad_begin[0], window->pad_end[0]),
                         clika_dim (clika_window_span (window, 0)));
}

/* With the rows of padding. */
static ClikaRowRange
find_reach (const ClikaCall *call, ClikaRowRange rows)
{
  const ClikaWindow *window = call->params;
  const gint64 top =
      rows.first * window->stride[0] - clika_dim_evaluate (window->pad_begin[0], call->dim_values);

  return (ClikaRowRange){top, top + (rows.end - rows.first - 1) * window->stride[0] +
                                  clika_window_span (window, 0)};
}

ClikaRowRange
clika_call_get_rows_read (const ClikaCall *call, ClikaRowRange rows)
{
  const ClikaRowRange reach = find_reach (call, rows);

  return (ClikaRowRange){MAX (reach.first, 0),
                         MIN (reach.end, call->inputs[0].shape[CLIKA_ROW_AXIS])};
}

gboolean
clika_call_has_residual (const ClikaCall *call)
{
  const ClikaView *residual = clika_call_input (call, CLIKA_CONV_RESIDUAL);

  return residual && residual->rank > 1;
}

gsize
clika_view_get_row_size (const ClikaView *map)
{
  return map->shape[1] * map->shape[3] * clika_type_size (map->type);
}

void
clika_view_take_rows (ClikaView *view, gint64 image, ClikaRowRange rows, gint64 top)
{
  if (view->data)
    view->data = (char *) view->data +
                 (image * view->strides[0] + (rows.first - top) * view->strides[CLIKA_ROW_AXIS]) *
                     (gint64) clika_type_size (view->type);
  view->shape[0] = 1;
  view->shape[CLIKA_ROW_AXIS] = rows.end - rows.first;
}

void
clika_band_init (ClikaBand *band, const ClikaStep *step, const ClikaCall *call, gint64 image,
                 ClikaRowRange rows)
{
  const ClikaRowRange reach = find_reach (call, rows), read = clika_call_get_rows_read (call, rows);

  memcpy (band->inputs, call->inputs, call->n_inputs * sizeof *band->inputs);
  memcpy (&band->params, call->params, step->node->op->params_size);
  band->output = call->outputs[0];
  band->params.window.pad_begin[0] = clika_dim (read.first - reach.first);
  if (reach.end == read.end)
    band->params.window.pad_end[0] = clika_dim (0);

  clika_view_take_rows (&band->inputs[0], image, read, 0);
  clika_view_take_rows (&band->output, image, rows, 0);
  if (clika_call_has_residual (call))
    clika_view_take_rows (&band->inputs[CLIKA_CONV_RESIDUAL], image, rows, 0);

  band->call = *call;
  band->call.params = &band->params;
  band->call.inputs = band->inputs;
  band->call.outputs = &band->output;
  band->call.n_outputs = 1;
}

gsize
clika_band_get_scratch_size (const ClikaStep *step, const ClikaCall *call, ClikaRowRange rows,
                             int team_size)
{
  ClikaBand band;

  clika_band_init (&band, step, call, 0, rows);
  return step->node->kernel->scratch_size (&band.call, team_size);
}

void
clika_band_run (const ClikaStep *step, const ClikaCall *call, gint64 image, ClikaRowRange rows,
                ClikaTeam *team)
{
  ClikaBand band;

  clika_band_init (&band, step, call, image, rows);
  band.call.team = team;
  step->run (&band.call, NULL);
}
