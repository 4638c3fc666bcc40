/* Conv and ConvTranspose in one or two dimensions, and depthwise Conv in three, with or without an
 * epilogue. */
#include "engine/operators/convolution.h"

#include "engine/core/memory.h"
#include "engine/devices/cpu/layer.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/operator.h"

static gboolean
supports (const ClikaNode *node)
{
  const ClikaConvParams *params = node->params;
  const ClikaShape *weights = &node->inputs[CLIKA_CONV_WEIGHTS]->shape;

  if (!clika_node_takes_floats (node) ||
      (params->window.rank > 2 && !clika_node_filters_volume (node)))
    return FALSE;
  for (guint axis = 0; axis < weights->rank; axis++)
    if (clika_dim_fix (weights->dims[axis]) == 0)
      return FALSE;
  return TRUE;
}

static ClikaLayoutRule
get_input_rule (const ClikaNode *node, guint index)
{
  const ClikaConvParams *params = node->params;
  const ClikaValue *input = node->inputs[index];

  switch (index) {
  case CLIKA_CONV_INPUT:
    return params->groups == 1 &&
                   clika_dim_fix (input->shape.dims[1]) <= CLIKA_CONV_STRIDED_CHANNELS
               ? CLIKA_LAYOUT_ANY
               : CLIKA_LAYOUT_PIXELS;
  case CLIKA_CONV_WEIGHTS:
    return input->constant ? CLIKA_LAYOUT_PACKED : CLIKA_LAYOUT_DENSE;
  case CLIKA_CONV_BIAS:
  case CLIKA_CONV_GATE:
    return CLIKA_LAYOUT_DENSE;
  default:
    return input->shape.rank == 1 ? CLIKA_LAYOUT_DENSE : CLIKA_LAYOUT_PIXELS;
  }
}

static ClikaConvAxis
get_axis (const ClikaCall *call, guint axis)
{
  const ClikaWindow *window = &((const ClikaConvParams *) call->params)->window;

  return (ClikaConvAxis){window->kernel[axis], window->stride[axis], window->dilation[axis],
                         clika_dim_evaluate (window->pad_begin[axis], call->dim_values)};
}

/* Of a batch of volumes, the slices of the first. */
static ClikaImage
get_image (const ClikaView *view)
{
  const gint64 *shape = view->shape, *strides = view->strides;

  if (view->rank < 5)
    return clika_view_to_image (view);
  return (ClikaImage){view->data, shape[2],   shape[3],   shape[4],  shape[1],
                      strides[2], strides[3], strides[4], strides[1]};
}

static ClikaImage
get_residual (const ClikaCall *call)
{
  const ClikaView *residual = clika_call_input (call, CLIKA_CONV_RESIDUAL);

  if (!residual)
    return (ClikaImage){0};
  /* Every pixel has the same slopes or offsets. */
  if (residual->rank == 1)
    return (ClikaImage){.data = residual->data, .channel_stride = 1};
  return get_image (residual);
}

ClikaConv
clika_cpu_describe_convolution (const ClikaCall *call)
{
  const ClikaConvParams *params = call->params;
  const ClikaView *bias = clika_call_input (call, CLIKA_CONV_BIAS);
  const ClikaView *gate = clika_call_input (call, CLIKA_CONV_GATE);

  return (ClikaConv){
      .y = params->window.rank > 1 ? get_axis (call, params->window.rank - 2)
                                   : (ClikaConvAxis){1, 1, 1, 0},
      .x = get_axis (call, params->window.rank - 1),
      .z = params->window.rank > 2 ? get_axis (call, 0) : (ClikaConvAxis){0},
      .groups = params->groups,
      .input = get_image (&call->inputs[CLIKA_CONV_INPUT]),
      .output = get_image (&call->outputs[0]),
      .residual = get_residual (call),
      .is_gated = gate != NULL,
      .gates = gate ? gate->data : NULL,
      .bias = bias ? bias->data : NULL,
      .epilogue = params->epilogue,
  };
}

/* The window of a pooled layer's node also spans the pool. */
static ClikaConv
describe (const ClikaCall *call, bool transposed, bool is_pooled)
{
  ClikaConv conv = clika_cpu_describe_convolution (call);

  conv.transposed = transposed;
  conv.is_pooled = is_pooled;
  if (is_pooled) {
    conv.y = (ClikaConvAxis){conv.y.kernel - 1, 1, 1, conv.y.pad};
    conv.x = (ClikaConvAxis){conv.x.kernel - 1, 1, 1, conv.x.pad};
  }
  return conv;
}

static gboolean
prepare (ClikaKernelSetup *setup, GError **error)
{
  ClikaConv conv = describe (setup->call, clika_node_is_transposed_convolution (setup->node),
                             clika_node_is (setup->node, "clika.PooledConv"));
  ClikaConvWeights weights = clika_convolution_get_weights (setup->call, conv.transposed);

  if (!clika_layer_prepare (setup, &conv, &weights, error))
    return FALSE;
  /* Winograd wants whole tiles of rows, and a dilated layer's are interleaved. */
  if (weights.data && !conv.transposed && !conv.is_gated && conv.z.kernel == 0)
    setup->row_granule = strstr (setup->label, "winograd") ? 4 * (guint) conv.y.dilation : 1;
  return TRUE;
}

static ClikaConv
get_conv (const ClikaCall *call)
{
  const ClikaLayer *layer = call->prepared;
  ClikaConv conv = describe (call, layer->conv.transposed, layer->conv.is_pooled);

  conv.method = layer->conv.method;
  conv.packed = layer->conv.packed;
  return conv;
}

/* Weights that are not constant are packed at the start of the scratch, on every run. */
static gsize
get_packing_size (const ClikaLayer *layer)
{
  return layer->conv.packed ? 0 : clika_align (layer->kernels->packed_size (&layer->conv));
}

static gsize
get_scratch_size (const ClikaCall *call, int team_size)
{
  const ClikaLayer *layer = call->prepared;
  ClikaConv conv = get_conv (call);

  return get_packing_size (layer) + layer->kernels->scratch_size (&conv, team_size);
}

static void
step_to_next_volume (ClikaConv *conv, const ClikaCall *call)
{
  conv->input.data = (float *) conv->input.data + call->inputs[CLIKA_CONV_INPUT].strides[0];
  conv->output.data = (float *) conv->output.data + call->outputs->strides[0];
  if (conv->residual.channels > 0)
    conv->residual.data =
        (float *) conv->residual.data + call->inputs[CLIKA_CONV_RESIDUAL].strides[0];
}

static gboolean
run (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaLayer *layer = call->prepared;
  ClikaConv conv = get_conv (call);
  char *scratch = call->scratch;

  if (!conv.packed) {
    ClikaConvWeights weights = layer->weights;

    weights.data = call->inputs[CLIKA_CONV_WEIGHTS].data;
    layer->kernels->pack (&conv, &weights, call->scratch);
    conv.packed = call->scratch;
    scratch += get_packing_size (layer);
  }
  layer->kernels->run (&conv, scratch, call->team);
  for (gint64 n = 1; conv.z.kernel > 0 && n < call->outputs->shape[0]; n++) {
    step_to_next_volume (&conv, call);
    layer->kernels->run (&conv, scratch, call->team);
  }
  return TRUE;
}

#define KERNEL(name)                                                                          \
  {                                                                                           \
    .op = (name), .label = "convolution", .supports = supports, .input_rule = get_input_rule, \
    .output_rule = CLIKA_LAYOUT_PIXELS, .prepare = prepare, .scratch_size = get_scratch_size, \
    .run = run,                                                                               \
  }

const ClikaKernel clika_cpu_convolution_kernels[] = {
    KERNEL ("Conv"),
    KERNEL ("ConvTranspose"),
    KERNEL ("clika.FusedConv"),
    KERNEL ("clika.FusedConvTranspose"),
    KERNEL ("clika.PooledConv"),
    {0},
};
