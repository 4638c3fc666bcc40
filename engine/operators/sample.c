/* GridSample and AffineGrid. */
#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"
#include "engine/operators/sample.h"

static void
add_tap (ClikaTaps *taps, double position, double weight, gint64 size)
{
  if (position >= 0 && position < (double) size) {
    taps->position[taps->count] = (gint64) position;
    taps->weight[taps->count++] = (float) weight;
  }
}

double
clika_taps_blend (const ClikaTaps *taps, guint rank, const ClikaView *image, gint64 offset)
{
  double sum = 0;

  if (rank == 0)
    return clika_get_float (image, offset);
  for (int i = 0; i < taps->count; i++)
    sum += taps->weight[i] *
           clika_taps_blend (taps + 1, rank - 1, image,
                             offset + taps->position[i] * image->strides[image->rank - rank]);
  return sum;
}

static double
bring_inside (const ClikaGridParams *params, double position, gint64 size)
{
  double last = (double) size - 1;

  if (params->outside == CLIKA_OUTSIDE_ZEROS || (position >= 0 && position <= last))
    return position;
  if (params->outside == CLIKA_OUTSIDE_REFLECTION) {
    double low = params->align_corners ? 0 : -0.5, span = last - 2 * low;

    position = low + span - fabs (fmod (fabs (position - low), 2 * span) - span);
  }
  return position > 0 ? MIN (position, last) : 0;
}

void
clika_grid_find_taps (const ClikaGridParams *params, double coordinate, gint64 size,
                      ClikaTaps *taps)
{
  double position = params->align_corners ? (coordinate + 1) / 2 * ((double) size - 1)
                                          : ((coordinate + 1) * (double) size - 1) / 2;

  taps->count = 0;
  if (params->interpolation == CLIKA_INTERPOLATION_LINEAR)
    clika_taps_set_between (taps, bring_inside (params, position, size), size);
  else if (params->interpolation == CLIKA_INTERPOLATION_NEAREST)
    add_tap (taps, bring_inside (params, nearbyintf ((float) position), size), 1, size);
  else
    for (int i = -1; i < 3; i++)
      add_tap (taps, bring_inside (params, floor (position) + i, size),
               clika_cubic_weight (fabs (floor (position) + i - position), CLIKA_CUBIC_COEFFICIENT),
               size);
}

static gboolean
infer_grid_sample (ClikaNode *node, GError **error)
{
  static const char *const modes[] = {"linear", "cubic", "nearest", "bilinear", "bicubic", NULL};
  static const char *const outsides[] = {"zeros", "border", "reflection", NULL};
  ClikaGridParams *params = node->params;
  const ClikaValue *image = node->inputs[0], *grid = node->inputs[1];
  ClikaShape shape = image->shape, wanted = grid->shape;
  guint mode = 0;

  if (!clika_rule_check_types (node, 1, 2, CLIKA_FLOATS, error) ||
      !clika_rule_check_rank (image, 3, CLIKA_MAX_RANK, error) ||
      !clika_rule_check_rank (grid, shape.rank, shape.rank, error) ||
      !clika_rule_choice (node, "mode", modes, &mode, error) ||
      !clika_rule_choice (node, "padding_mode", outsides, &params->outside, error))
    return FALSE;
  params->interpolation = (mode + CLIKA_INTERPOLATION_LINEAR) % 3;
  params->align_corners = clika_attribute_int (node, "align_corners", 0) != 0;
  for (guint axis = 2; axis < shape.rank; axis++) {
    if (clika_dim_less (shape.dims[axis], clika_dim (1)))
      return CLIKA_FAIL (error, SHAPE_MISMATCH, "the input is empty along axis %u", axis);
    shape.dims[axis] = grid->shape.dims[axis - 1];
  }
  clika_rule_set_output (node, 0, image->type, &shape);
  wanted.dims[0] = shape.dims[0];
  wanted.dims[shape.rank - 1] = clika_dim (shape.rank - 2);
  return clika_rule_check_shape (grid, &wanted, error);
}

static gboolean
run_grid_sample (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaView *image = call->inputs, *output = call->outputs;
  gint64 pixels = clika_view_product (output, 2, output->rank), channels = output->shape[1];
  guint rank = image->rank - 2;
  ClikaTaps taps[CLIKA_MAX_RANK];

  for (gint64 point = 0; point < output->shape[0] * pixels; point++) {
    gint64 item = point / pixels;

    /* A grid has x first. */
    for (guint i = 0; i < rank; i++)
      clika_grid_find_taps (call->params,
                            clika_get_float (&call->inputs[1], (point + 1) * rank - 1 - i),
                            image->shape[2 + i], &taps[i]);
    for (gint64 c = 0; c < channels; c++)
      clika_set_float (
          output, (item * channels + c) * pixels + point % pixels,
          clika_taps_blend (taps, rank, image, item * image->strides[0] + c * image->strides[1]));
  }
  return TRUE;
}

/* The params say whether the corners are aligned. */
static gboolean
infer_affine_grid (ClikaNode *node, GError **error)
{
  const ClikaValue *theta = node->inputs[0];
  ClikaShape size, shape;

  if (!clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error) ||
      !clika_rule_input_shape (node, 1, &size, error))
    return FALSE;
  if (size.rank != 4 && size.rank != 5)
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "the size has %u entries, not 4 or 5", size.rank);
  *(gboolean *) node->params = clika_attribute_int (node, "align_corners", 0) != 0;
  shape = size;
  for (guint axis = 2; axis < size.rank; axis++)
    shape.dims[axis - 1] = size.dims[axis];
  shape.dims[size.rank - 1] = clika_dim (size.rank - 2);
  clika_rule_set_output (node, 0, theta->type, &shape);
  return clika_rule_check_shape (
      theta, &(ClikaShape){3, {size.dims[0], clika_dim (size.rank - 2), clika_dim (size.rank - 1)}},
      error);
}

static gboolean
run_affine_grid (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  gboolean align_corners = *(const gboolean *) call->params;
  const ClikaView *theta = call->inputs, *grid = call->outputs;
  guint rank = grid->rank - 2;

  CLIKA_FOR_EACH (at, grid) {
    gint64 row = (at.index[0] * rank + at.index[rank + 1]) * (rank + 1);
    double sum = clika_get_float (theta, row + rank);

    for (guint i = 0; i < rank; i++) {
      double position = (double) at.index[rank - i], size = (double) grid->shape[rank - i];

      sum +=
          clika_get_float (theta, row + i) *
          (align_corners ? 2 * position / fmax (size - 1, 1) - 1 : (2 * position + 1) / size - 1);
    }
    clika_set_float (grid, at.flat, sum);
  }
  return TRUE;
}

#define GRID_SAMPLE(op_name)                                                                   \
  {                                                                                            \
    CLIKA_SCHEMA (op_name, 2, 2, 1), .params_size = sizeof (ClikaGridParams),                  \
                                     .infer = infer_grid_sample, .reference = run_grid_sample, \
  }

const ClikaOperator clika_sample_operators[] = {
    GRID_SAMPLE ("GridSample"),
    GRID_SAMPLE ("com.microsoft.GridSample"),
    {CLIKA_SCHEMA ("AffineGrid", 2, 2, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (gboolean), .infer = infer_affine_grid, .reference = run_affine_grid},
    {0},
};
