/* DeformConv. */
#include "engine/operators/builder.h"
#include "engine/operators/plain.h"
#include "engine/operators/sample.h"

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

const ClikaOperator clika_deform_operators[] = {
    {CLIKA_SCHEMA ("DeformConv", 3, 5, 1), .expand = expand_deform},
    {CLIKA_SCHEMA ("clika.DeformedColumns", 2, 3, 1), .tags = CLIKA_OPERATOR_INTERNAL,
     .params_size = sizeof (ClikaDeformParams), .infer = infer_columns, .reference = run_columns},
    {0},
};
