/* clika.Int8Conv, and clika.Int8MatMul as a 1x1 one over the rows. */
#include "engine/devices/cpu/layer.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/int8.h"
#include "engine/operators/plain.h"
#include "engine/operators/quantise.h"

typedef struct {
  const ClikaInt8Kernels *kernels;
  gboolean is_product;
  ClikaInt8Method method;
  gconstpointer packed;
} Prepared;

static ClikaLayoutRule
get_input_rule (const ClikaNode *node, guint index)
{
  if (index == CLIKA_CONV_WEIGHTS || index == CLIKA_CONV_BIAS ||
      index == CLIKA_INT8_WEIGHT_SCALES || index == CLIKA_INT8_WEIGHT_ZEROS)
    return CLIKA_LAYOUT_PACKED;
  if (index == CLIKA_INT8_INPUT_SCALE || index == CLIKA_INT8_INPUT_ZERO ||
      clika_node_is (node, "clika.Int8MatMul"))
    return CLIKA_LAYOUT_DENSE;
  return index == CLIKA_CONV_INPUT &&
                 clika_dim_fix (node->inputs[index]->shape.dims[1]) <= CLIKA_CONV_STRIDED_CHANNELS
             ? CLIKA_LAYOUT_ANY
             : CLIKA_LAYOUT_PIXELS;
}

/* @view may be NULL. */
static ClikaImage
get_image (const Prepared *prepared, const ClikaView *view)
{
  if (!view)
    return (ClikaImage){0};
  if (!prepared->is_product)
    return clika_view_to_image (view);

  ptrdiff_t columns = view->shape[view->rank - 1];
  return (ClikaImage){view->data, 1, 1, clika_view_product (view, 0, view->rank - 1), columns, 0, 0,
                      columns,    1};
}

/* Without the input's quantisation, which has yet to be computed when scratch is sized. */
static ClikaInt8Layer
describe (const ClikaCall *call, const Prepared *prepared)
{
  const ClikaInt8LayerParams *params = call->params;
  ClikaType type = call->outputs->type;
  ClikaInt8Layer layer = {
      .conv = {.y = {1, 1, 1, 0},
               .x = {1, 1, 1, 0},
               .groups = 1,
               .epilogue = params->conv.epilogue},
      .method = prepared->method,
      .residual = params->residual,
      .result = type == CLIKA_TYPE_FLOAT32 ? CLIKA_INT8_FLOATS
                : type == CLIKA_TYPE_INT32 ? CLIKA_INT8_SUMS
                                           : CLIKA_INT8_BYTES,
      .output = params->output,
      .table = &params->table,
      .other = get_image (prepared, clika_call_input (call, CLIKA_INT8_OTHER)),
      .blend = &params->blend,
      .other_is_first = params->other_is_first,
  };

  if (!prepared->is_product)
    layer.conv = clika_cpu_describe_convolution (call);
  layer.conv.input = get_image (prepared, &call->inputs[CLIKA_CONV_INPUT]);
  layer.conv.output = get_image (prepared, call->outputs);
  layer.conv.residual = get_image (prepared, clika_call_input (call, CLIKA_CONV_RESIDUAL));
  layer.conv.packed = prepared->packed;
  return layer;
}

static ClikaInt8Weights
get_weights (const ClikaCall *call)
{
  const ClikaView *view = &call->inputs[CLIKA_CONV_WEIGHTS],
                  *bias = clika_call_input (call, CLIKA_CONV_BIAS);
  ptrdiff_t strides[] = {clika_view_product (view, 1, view->rank),
                         clika_view_product (view, 2, view->rank)};
  guint channel_axis = ((const ClikaInt8LayerParams *) call->params)->has_columns_last;

  return (ClikaInt8Weights){view->data,
                            view->type == CLIKA_TYPE_INT8,
                            strides[channel_axis],
                            strides[1 - channel_axis],
                            call->inputs[CLIKA_INT8_WEIGHT_ZEROS].data,
                            call->inputs[CLIKA_INT8_WEIGHT_SCALES].data,
                            bias ? bias->data : NULL};
}

static void
pack_weights (const ClikaKernelSetup *setup, gpointer packed)
{
  const Prepared *prepared = setup->prepared;
  ClikaInt8Layer layer = describe (setup->call, prepared);
  ClikaInt8Weights weights = get_weights (setup->call);

  prepared->kernels->pack (&layer, &weights, packed);
}

static gboolean
prepare (ClikaKernelSetup *setup, GError **error)
{
  const ClikaCpuKernels *set = clika_cpu_get_kernels (setup->context);
  Prepared *prepared = setup->prepared = g_new0 (Prepared, 1);
  ClikaInt8Weights weights = get_weights (setup->call);

  prepared->kernels = set->int8;
  prepared->is_product = clika_node_is (setup->node, "clika.Int8MatMul");

  ClikaInt8Layer layer = describe (setup->call, prepared);
  set->int8->get_method (&layer.conv, &weights, 0, &layer.method);
  prepared->method = layer.method;
  setup->label = layer.method.name;

  g_autofree char *format = g_strdup_printf (
      "%s %s %d, %td groups, strides %td %td", set->name, layer.method.name,
      layer.method.panel_vectors, layer.conv.groups, weights.output_stride, weights.input_stride);
  prepared->packed =
      clika_kernel_pack (setup, format, set->int8->packed_size (&layer), pack_weights, error);
  return prepared->packed != NULL;
}

static gsize
get_scratch_size (const ClikaCall *call, int team_size)
{
  const Prepared *prepared = call->prepared;
  ClikaInt8Layer layer = describe (call, prepared);

  return clika_view_count (call->outputs) > 0 ? prepared->kernels->scratch_size (&layer, team_size)
                                              : 0;
}

static gboolean
run (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const Prepared *prepared = call->prepared;
  ClikaInt8Layer layer = describe (call, prepared);

  layer.input = clika_call_get_quantisation (call, CLIKA_INT8_INPUT_SCALE);
  prepared->kernels->run (&layer, call->scratch, call->team);
  return TRUE;
}

#define KERNEL(name, rule)                                                              \
  {                                                                                     \
    .op = (name), .label = "int8", .input_rule = get_input_rule, .output_rule = (rule), \
    .prepare = prepare, .scratch_size = get_scratch_size, .run = run,                   \
  }

const ClikaKernel clika_cpu_int8_layer_kernels[] = {
    KERNEL ("clika.Int8Conv", CLIKA_LAYOUT_PIXELS),
    KERNEL ("clika.Int8MatMul", CLIKA_LAYOUT_DENSE),
    {0},
};
