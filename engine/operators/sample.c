/* GridSample, AffineGrid and DeformConv. */
#include <math.h>

#include "engine/operators/builder.h"
#include "engine/operators/plain.h"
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

static double
cubic_weight (double distance)
{
  const double a = -0.75;

  return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                       : ((distance - 5) * distance + 8) * distance * a - 4 * a;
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
               cubic_weight (fabs (floor (position) + i - position)), size);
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
  for (guint axis = 2; axis < shape.rank; axis++)
    shape.dims[axis] = grid->shape.dims[axis - 1];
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

enum {
  DEFORM_INPUT,
  DEFORM_WEIGHTS,
  DEFORM_OFFSETS,
  DEFORM_BIAS,
  DEFORM_MASK,
};

/* The samples of each pixel become its channels, and a 1x1 convolution multiplies them. */
static gboolean
expand_deform (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *input = node->inputs[DEFORM_INPUT], *weights = node->inputs[DEFORM_WEIGHTS];
  const ClikaShape *kernel = &weights->shape;
  gint64 groups = clika_attribute_int (node, "group", 1);
  ClikaWindow window;
  ClikaShape shape;

  if (!clika_rule_check_types (node, 0, node->n_inputs, CLIKA_FLOATS, error) ||
      !clika_window_infer (node, kernel, FALSE, &window, &shape, error))
    return FALSE;
  if (!clika_dim_equal (clika_dim_mul (kernel->dims[1], clika_dim (groups)), input->shape.dims[1]))
    return clika_rule_mismatch (&input->shape, kernel, "of input and weights differ in channels",
                                error);
  shape.dims[1] = kernel->dims[0];

  ClikaDim batch = shape.dims[0], pixels = clika_shape_product (&shape, 2, shape.rank);
  ClikaDim taps = clika_shape_product (kernel, 2, kernel->rank), depth = kernel->dims[1];
  ClikaDim row = clika_dim_mul (taps, depth);
  ClikaValue *columns =
      clika_build_like (builder, "clika.DeformedColumns", input, node->inputs[DEFORM_OFFSETS],
                        clika_node_input (node, DEFORM_MASK));

  clika_build_with_ints (builder, columns, "kernel_shape", window.kernel, window.rank);
  columns = clika_build_reshape (
      builder, columns, &(ClikaShape){5, {batch, pixels, taps, clika_dim (groups), depth}});
  columns = clika_build_reshape (
      builder, clika_build_transpose (builder, columns, "01324"),
      &(ClikaShape){3, {batch, pixels, clika_dim_mul (row, clika_dim (groups))}});

  weights =
      clika_build_reshape (builder, weights, &(ClikaShape){3, {kernel->dims[0], depth, taps}});
  weights = clika_build_reshape (builder, clika_build_transpose (builder, weights, "021"),
                                 &(ClikaShape){3, {kernel->dims[0], row, clika_dim (1)}});

  ClikaValue *sums = clika_build (builder, "Conv", clika_build_transpose (builder, columns, "021"),
                                  weights, clika_node_input (node, DEFORM_BIAS));
  clika_build_with_int (builder, sums, "group", groups);
  clika_build_output (builder, 0, clika_build_reshape (builder, sums, &shape));
  return TRUE;
}

static gboolean
infer_columns (ClikaNode *node, GError **error)
{
  ClikaDeformParams *params = node->params;
  const ClikaValue *image = node->inputs[0];
  ClikaDim taps = clika_dim (1);
  ClikaShape mask;

  params->offset_groups = clika_attribute_int (node, "offset_group", 1);
  if (!clika_window_infer (node, NULL, FALSE, &params->window, &mask, error))
    return FALSE;
  if (params->offset_groups < 1 ||
      clika_dim_fix (image->shape.dims[1]) % params->offset_groups != 0)
    return CLIKA_FAIL (error, INVALID_MODEL, "the channels do not divide into the offset groups");
  for (guint i = 0; i < params->window.rank; i++)
    taps = clika_dim_mul (taps, clika_dim (params->window.kernel[i]));
  clika_rule_set_output (
      node, 0, image->type,
      &(ClikaShape){4,
                    {mask.dims[0], clika_shape_product (&mask, 2, mask.rank), taps, mask.dims[1]}});

  ClikaShape offsets = mask;
  mask.dims[1] = clika_dim_mul (taps, clika_dim (params->offset_groups));
  offsets.dims[1] = clika_dim_mul (mask.dims[1], clika_dim (params->window.rank));
  return clika_rule_check_shape (node->inputs[1], &offsets, error) &&
         clika_rule_check_like (clika_node_input (node, 2), image->type, &mask, error);
}

ClikaDeformedPixel
clika_deform_find_pixel (const ClikaCall *call, gint64 index)
{
  const ClikaWindow *window = &((const ClikaDeformParams *) call->params)->window;
  const ClikaView *offsets = &call->inputs[1], *mask = clika_call_input (call, 2);
  gint64 at[2 + CLIKA_MAX_SPATIAL_RANK] = {0};
  ClikaDeformedPixel pixel = {0};

  for (guint i = window->rank; i-- > 0; index /= offsets->shape[2 + i]) {
    at[2 + i] = index % offsets->shape[2 + i];
    pixel.start[i] =
        at[2 + i] * window->stride[i] - clika_dim_evaluate (window->pad_begin[i], call->dim_values);
  }
  at[0] = index;
  pixel.image = index * call->inputs->strides[0];
  pixel.offsets = clika_broadcast_offset (offsets, at, offsets->rank);
  pixel.mask = mask ? clika_broadcast_offset (mask, at, mask->rank) : 0;
  return pixel;
}

double
clika_deform_find_taps (const ClikaCall *call, const ClikaDeformedPixel *pixel, gint64 channel,
                        const gint64 *tap, ClikaTaps *taps)
{
  const ClikaWindow *window = &((const ClikaDeformParams *) call->params)->window;
  const ClikaView *offsets = &call->inputs[1], *mask = clika_call_input (call, 2);

  for (guint i = 0; i < window->rank; i++) {
    gint64 regular = pixel->start[i] + tap[i] * window->dilation[i];
    double offset = clika_get_float (offsets, pixel->offsets + (channel * window->rank + i) *
                                                                   offsets->strides[1]);

    clika_taps_set_between (&taps[i], (double) regular + offset, call->inputs->shape[2 + i]);
  }
  return mask ? clika_get_float (mask, pixel->mask + channel * mask->strides[1]) : 1;
}

static gboolean
run_columns (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaDeformParams *params = call->params;
  const ClikaView *image = call->inputs;
  ClikaView samples = call->outputs[0];
  gint64 depth = image->shape[1] / params->offset_groups;
  gint64 tap[CLIKA_MAX_SPATIAL_RANK] = {0};
  ClikaTaps taps[CLIKA_MAX_SPATIAL_RANK];

  samples.shape[3] = params->offset_groups;
  CLIKA_FOR_EACH (at, &samples) {
    ClikaDeformedPixel pixel =
        clika_deform_find_pixel (call, at.index[0] * samples.shape[1] + at.index[1]);
    double factor = clika_deform_find_taps (
        call, &pixel, at.index[3] * samples.shape[2] + at.index[2], tap, taps);
    gint64 first = pixel.image + at.index[3] * depth * image->strides[1];

    for (gint64 c = 0; c < depth; c++)
      clika_set_float (call->outputs, at.flat * depth + c,
                       factor * clika_taps_blend (taps, params->window.rank, image,
                                                  first + c * image->strides[1]));
    if (at.index[3] + 1 == params->offset_groups)
      clika_index_next (tap, params->window.kernel, params->window.rank);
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
    {CLIKA_SCHEMA ("DeformConv", 3, 5, 1), .expand = expand_deform},
    {CLIKA_SCHEMA ("clika.DeformedColumns", 2, 3, 1), .tags = CLIKA_OPERATOR_INTERNAL,
     .params_size = sizeof (ClikaDeformParams), .infer = infer_columns, .reference = run_columns},
    {0},
};
