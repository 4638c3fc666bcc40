/* The kernels know two spatial axes. A convolution of a volume becomes a sum of convolutions of its
 * planes, one for each tap in depth. A pool or a resize is done in the planes, and then in depth.
 */
#include "engine/operators/builder.h"
#include "engine/operators/convolution.h"
#include "engine/operators/pooling.h"
#include "engine/operators/resize.h"
#include "engine/passes/rewrite.h"

/* Each tap and each phase makes a few nodes. */
#define MAX_TAPS 32

enum {
  BATCH,
  CHANNELS,
  DEPTH,
  HEIGHT,
  WIDTH,
};

/* From [N,C,D,H,W] to [N*D,C,H,W]. */
static ClikaValue *
to_planes (ClikaBuilder *builder, ClikaValue *volume, const ClikaShape *shape, ClikaDim depth)
{
  const ClikaDim *sizes = shape->dims;

  return clika_build_reshape (
      builder, clika_build_transpose (builder, volume, "02134"),
      &(ClikaShape){
          4, {clika_dim_mul (sizes[BATCH], depth), sizes[CHANNELS], sizes[HEIGHT], sizes[WIDTH]}});
}

static ClikaValue *
to_volume (ClikaBuilder *builder, ClikaValue *planes, const ClikaShape *shape, ClikaDim depth)
{
  const ClikaDim *sizes = shape->dims;

  planes = clika_build_reshape (
      builder, planes,
      &(ClikaShape){5, {sizes[BATCH], depth, sizes[CHANNELS], sizes[HEIGHT], sizes[WIDTH]}});
  return clika_build_transpose (builder, planes, "02134");
}

static ClikaValue *
pad_depth (ClikaBuilder *builder, ClikaValue *volume, ClikaDim begin, ClikaDim end)
{
  if (clika_dim_is (begin, 0) && clika_dim_is (end, 0))
    return volume;
  return clika_build (
      builder, "Pad", volume,
      clika_build_dims (builder, (ClikaDim[10]){[DEPTH] = begin, [5 + DEPTH] = end}, 10));
}

/* The axes of @window from @first, and after them an axis that it leaves alone. */
static ClikaWindow
take_two_axes (ClikaWindow window, guint first, guint count)
{
  ClikaWindow result = {2, {1, 1}, {1, 1}, {1, 1}, .pad_begin = {{0}}};

  for (guint i = 0; i < count; i++) {
    result.kernel[i] = window.kernel[first + i];
    result.stride[i] = window.stride[first + i];
    result.dilation[i] = window.dilation[first + i];
    result.pad_begin[i] = window.pad_begin[first + i];
    result.pad_end[i] = window.pad_end[first + i];
  }
  return result;
}

/* Its result has the batch of @input and the other three of @sizes. */
static ClikaNode *
add_like (ClikaBuilder *builder, ClikaValue *input, ClikaValue *weights, const ClikaDim sizes[3],
          GError **error)
{
  ClikaNode *added = clika_builder_add_like (
      builder, input, weights, &(ClikaShape){4, {clika_dim (1), sizes[0], sizes[1], sizes[2]}},
      error);

  if (added)
    added->outputs[0]->shape.dims[BATCH] = input->shape.dims[BATCH];
  return added;
}

/* The convolution of @planes with the weights at one depth, and with @bias if it is not NULL. */
static ClikaValue *
convolve_planes (ClikaBuilder *builder, ClikaValue *planes, gint64 tap, ClikaValue *bias,
                 GError **error)
{
  ClikaValue *weights = builder->node->inputs[CLIKA_CONV_WEIGHTS];
  const ClikaDim *sizes = builder->node->outputs[0]->shape.dims;

  weights = clika_build_with_int (
      builder, clika_build (builder, "Gather", weights, clika_build_dim (builder, clika_dim (tap))),
      "axis", DEPTH);

  ClikaNode *conv = add_like (builder, planes, weights,
                              (ClikaDim[]){sizes[CHANNELS], sizes[HEIGHT], sizes[WIDTH]}, error);
  if (!conv)
    return NULL;

  ClikaWindow *window = &((ClikaConvParams *) conv->params)->window;
  *window = take_two_axes (*window, 1, 2);
  if (bias)
    clika_node_set_input (conv, CLIKA_CONV_BIAS, bias);
  return conv->outputs[0];
}

static ClikaValue *
lower_convolution (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  const ClikaWindow *window = &((const ClikaConvParams *) node->params)->window;
  ClikaValue *input = node->inputs[CLIKA_CONV_INPUT], *sum = NULL;
  ClikaDim depth = node->outputs[0]->shape.dims[DEPTH], stride = clika_dim (window->stride[0]);
  ClikaDim span =
      clika_dim_add (clika_dim_mul (clika_dim_sub (depth, clika_dim (1)), stride), clika_dim (1));
  ClikaValue *padded = pad_depth (builder, input, window->pad_begin[0], window->pad_end[0]);

  for (gint64 tap = 0; tap < window->kernel[0]; tap++) {
    ClikaDim start = clika_dim (tap * window->dilation[0]);
    ClikaValue *slab =
        clika_build_slice (builder, padded, DEPTH, start, clika_dim_add (start, span));

    clika_node_set_input (slab->producer, 4, clika_build_dims (builder, &stride, 1));

    ClikaValue *term =
        convolve_planes (builder, to_planes (builder, slab, &input->shape, depth), tap,
                         sum ? NULL : clika_node_input (node, CLIKA_CONV_BIAS), error);
    if (!term)
      return NULL;
    sum = sum ? clika_build (builder, "Add", sum, term) : term;
  }
  return to_volume (builder, sum, &node->outputs[0]->shape, depth);
}

static gboolean
works_only_in_depth (const ClikaWindow *window)
{
  for (guint axis = 1; axis < window->rank; axis++)
    if (window->kernel[axis] != 1 || window->stride[axis] != 1 ||
        !clika_dim_is (window->pad_begin[axis], 0) || !clika_dim_is (window->pad_end[axis], 0))
      return FALSE;
  return window->kernel[0] > 1;
}

/* From [N,C,D,H,W] to [N,C,D,H*W]. */
static ClikaValue *
to_columns (ClikaBuilder *builder, ClikaValue *volume, const ClikaShape *shape, ClikaDim depth)
{
  return clika_build_reshape (builder, volume,
                              &(ClikaShape){4,
                                            {shape->dims[BATCH], shape->dims[CHANNELS], depth,
                                             clika_shape_product (shape, HEIGHT, 5)}});
}

static ClikaValue *
lower_in_depth (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  const ClikaShape *shape = &node->outputs[0]->shape;
  ClikaValue *operands[2], *bias = clika_node_input (node, CLIKA_CONV_BIAS);

  for (guint i = 0; i < 2; i++)
    operands[i] = to_columns (builder, node->inputs[i], &node->inputs[i]->shape,
                              node->inputs[i]->shape.dims[DEPTH]);

  ClikaNode *conv = add_like (builder, operands[0], operands[1],
                              (ClikaDim[]){shape->dims[CHANNELS], shape->dims[DEPTH],
                                           clika_shape_product (shape, HEIGHT, 5)},
                              error);
  if (!conv)
    return NULL;

  ClikaWindow *window = &((ClikaConvParams *) conv->params)->window;
  *window = take_two_axes (*window, 0, 1);
  if (bias)
    clika_node_set_input (conv, CLIKA_CONV_BIAS, bias);
  return clika_build_reshape (builder, conv->outputs[0], shape);
}

/* The outputs whose depths differ by whole strides are a phase, and each tap adds to one. */
static ClikaValue *
lower_transposed (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  const ClikaWindow *window = &((const ClikaConvParams *) node->params)->window;
  ClikaValue *input = node->inputs[CLIKA_CONV_INPUT],
             *bias = clika_node_input (node, CLIKA_CONV_BIAS);
  const ClikaShape *shape = &node->outputs[0]->shape;
  gint64 stride = window->stride[0], most_shift = (clika_window_span (window, 0) - 1) / stride;
  ClikaDim depth = input->shape.dims[DEPTH], length = clika_dim_add (depth, clika_dim (most_shift));
  ClikaValue *planes = to_planes (builder, input, &input->shape, depth), *phases[MAX_TAPS] = {0};
  ClikaShape whole = *shape,
             phase_shape = {6,
                            {shape->dims[BATCH], shape->dims[CHANNELS], length, clika_dim (1),
                             shape->dims[HEIGHT], shape->dims[WIDTH]}};

  for (gint64 tap = 0; tap < window->kernel[0]; tap++) {
    ClikaValue *term = convolve_planes (builder, planes, tap, NULL, error);
    ClikaValue **phase = &phases[tap * window->dilation[0] % stride];
    gint64 shift = tap * window->dilation[0] / stride;

    if (!term)
      return NULL;
    term = pad_depth (builder, to_volume (builder, term, shape, depth), clika_dim (shift),
                      clika_dim (most_shift - shift));
    term = clika_build_reshape (builder, term, &phase_shape);
    *phase = *phase ? clika_build (builder, "Add", *phase, term) : term;
  }
  for (gint64 i = 0; i < stride; i++)
    if (!phases[i])
      phases[i] =
          clika_build (builder, "ConstantOfShape", clika_build_dims (builder, phase_shape.dims, 6));
  whole.dims[DEPTH] = clika_dim_mul (length, clika_dim (stride));

  ClikaValue *result = clika_build_with_int (
      builder, clika_build_node (builder, "Concat", phases, stride, 1), "axis", DEPTH + 1);
  ClikaDim kept = clika_dim_sub (whole.dims[DEPTH], window->pad_begin[0]);
  result = pad_depth (builder, clika_build_reshape (builder, result, &whole),
                      clika_dim_sub (clika_dim (0), window->pad_begin[0]),
                      clika_dim_sub (shape->dims[DEPTH], kept));
  return bias ? clika_build (builder, "Add", result, clika_build_column (builder, bias, 4))
              : result;
}

/* Changes the params of a pool or a resize to those for @count spatial axes from @first. */
static void
keep_axes (ClikaNode *node, guint first, guint count)
{
  if (clika_node_is_resize (node)) {
    float *scale = ((ClikaResizeParams *) node->params)->scale;

    scale[2] = scale[2 + first];
    scale[3] = count == 2 ? scale[3 + first] : 1;
  } else {
    ClikaWindow *window = &((ClikaPoolParams *) node->params)->window;

    *window = take_two_axes (*window, first, count);
  }
}

static ClikaValue *
lower_separable (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *input = node->inputs[0];
  const ClikaShape *shape = &node->outputs[0]->shape;
  ClikaDim depth = input->shape.dims[DEPTH], channels = shape->dims[CHANNELS];
  ClikaDim area = clika_shape_product (shape, HEIGHT, 5);
  ClikaNode *across =
      add_like (builder, to_planes (builder, input, &input->shape, depth), NULL,
                (ClikaDim[]){channels, shape->dims[HEIGHT], shape->dims[WIDTH]}, error);

  if (!across)
    return NULL;

  ClikaValue *columns =
      to_columns (builder, to_volume (builder, across->outputs[0], shape, depth), shape, depth);
  ClikaNode *down =
      add_like (builder, columns, NULL, (ClikaDim[]){channels, shape->dims[DEPTH], area}, error);
  if (!down)
    return NULL;
  keep_axes (across, 1, 2);
  keep_axes (down, 0, 1);
  return clika_build_reshape (builder, down->outputs[0], shape);
}

/* Only the number of pixels matters to these, so depth and height become one axis. */
static ClikaValue *
lower_normalization (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  const ClikaShape *shape = &node->outputs[0]->shape;
  ClikaShape flat = {4,
                     {shape->dims[BATCH], shape->dims[CHANNELS],
                      clika_shape_product (shape, DEPTH, WIDTH), shape->dims[WIDTH]}};
  ClikaValue *result = clika_build_like (builder, node->op->name,
                                         clika_build_reshape (builder, node->inputs[0], &flat),
                                         node->inputs[1], node->inputs[2]);

  result->producer->opset = node->opset;
  return clika_build_reshape (builder, result, shape);
}

gboolean
clika_rewrite_volumes (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *(*lower) (ClikaBuilder *, ClikaNode *, GError **) = NULL;
  const ClikaValue *input = clika_node_input (node, 0);

  if (!input || input->constant || input->shape.rank != 5 || input->type != CLIKA_TYPE_FLOAT32)
    return TRUE;
  if (clika_node_is (node, "Conv") || clika_node_is (node, "ConvTranspose")) {
    const ClikaWindow *window = &((const ClikaConvParams *) node->params)->window;

    if (clika_node_is (node, "Conv") && works_only_in_depth (window))
      lower = lower_in_depth;
    else if (MAX (window->kernel[0], window->stride[0]) <= MAX_TAPS)
      lower = clika_node_is (node, "Conv") ? lower_convolution : lower_transposed;
  } else if (((clika_node_is (node, "MaxPool") || clika_node_is (node, "AveragePool")) &&
              node->n_outputs == 1) ||
             (clika_node_is_resize (node) && clika_node_resizes_space (node))) {
    lower = lower_separable;
  } else if (clika_node_is (node, "InstanceNormalization") ||
             clika_node_is (node, "GroupNormalization")) {
    lower = lower_normalization;
  }
  if (!lower)
    return TRUE;

  ClikaValue *result = lower (&builder, node, error);
  return result && clika_builder_replace (&builder, result, error);
}

/* The host has a kernel for the depthwise layers, which would pass over memory for each tap. */
gboolean
clika_rewrite_volumes_on_host (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  return (clika_node_filters_volume (node) &&
          !works_only_in_depth (&((const ClikaConvParams *) node->params)->window)) ||
         clika_rewrite_volumes (graph, node, error);
}
