/* Quantising, dequantising, and the operators on bytes that are not layers. */
#include "engine/operators/int8.h"

#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/quantise.h"

static const ClikaInt8Kernels *
get_kernels (const ClikaCall *call)
{
  return clika_cpu_plain_kernels (call)->int8;
}

static gboolean
supports_conversion (const ClikaNode *node)
{
  gboolean quantises = clika_node_is (node, "QuantizeLinear");
  const ClikaValue *integers = quantises ? node->outputs[0] : node->inputs[0];
  const ClikaValue *floats = quantises ? node->inputs[0] : node->outputs[0];

  return floats->type == CLIKA_TYPE_FLOAT32 && clika_type_size (integers->type) == 1 &&
         clika_value_is_per_tensor (node->inputs[CLIKA_QUANTISED_SCALE]) &&
         clika_value_is_per_tensor (clika_node_input (node, CLIKA_QUANTISED_ZERO));
}

static gboolean
run_quantise (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaLoops loops = clika_call_to_loops (call, 1);

  get_kernels (call)->quantise (&loops, clika_call_get_quantisation (call, CLIKA_QUANTISED_SCALE),
                                call->outputs->type == CLIKA_TYPE_INT8, call->team);
  return TRUE;
}

static gboolean
run_dequantise (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaLoops loops = clika_call_to_loops (call, 1);

  get_kernels (call)->dequantise (&loops, clika_call_get_quantisation (call, CLIKA_QUANTISED_SCALE),
                                  call->inputs->type == CLIKA_TYPE_INT8, call->team);
  return TRUE;
}

static gsize
get_ranges_size (G_GNUC_UNUSED const ClikaCall *call, int team_size)
{
  return team_size * sizeof (ClikaRange);
}

static gboolean
run_dynamic (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaView input = call->inputs[0];
  ClikaLoops loops = clika_views_to_loops (&input, 1);
  ClikaRange *ranges = call->scratch, range = {0};

  memset (ranges, 0, get_ranges_size (call, call->team->size));
  get_kernels (call)->find_range (&loops, ranges, call->team);
  for (int i = 0; i < call->team->size; i++)
    range =
        (ClikaRange){MIN (range.least, ranges[i].least), MAX (range.greatest, ranges[i].greatest)};

  loops = clika_call_to_loops (call, 1);
  get_kernels (call)->quantise (&loops, clika_dynamic_quantise_choose (call, range), false,
                                call->team);
  return TRUE;
}

static gboolean
run_lookup (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaLoops loops = clika_call_to_loops (call, 1);

  get_kernels (call)->look_up (&loops, call->params, call->team);
  return TRUE;
}

static gboolean
run_blend (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaLoops loops = clika_call_to_loops (call, 2);

  get_kernels (call)->blend (&loops, call->params, call->inputs[1].type == CLIKA_TYPE_FLOAT32,
                             call->team);
  return TRUE;
}

static gboolean
run_mean (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaImage input = clika_view_to_image (call->inputs);
  ClikaImage output = {call->outputs->data, .batch_stride = call->outputs->strides[0]};

  get_kernels (call)->average (&input, *(const ClikaQuantisation *) call->params, &output,
                               call->team);
  return TRUE;
}

#define KERNEL(name, kernel_label, inputs, output, ...)                                   \
  {                                                                                       \
    .op = (name), .label = (kernel_label), .input_rule = clika_inputs_##inputs,           \
    .output_rule = CLIKA_LAYOUT_##output, .prepare = clika_cpu_prepare_plain, __VA_ARGS__ \
  }

const ClikaKernel clika_cpu_int8_kernels[] = {
    KERNEL ("QuantizeLinear", "quantise", any, ANY, .supports = supports_conversion,
            .run = run_quantise),
    KERNEL ("DequantizeLinear", "dequantise", any, ANY, .supports = supports_conversion,
            .run = run_dequantise),
    KERNEL ("DynamicQuantizeLinear", "quantise", any, ANY, .supports = clika_node_takes_floats,
            .scratch_size = get_ranges_size, .run = run_dynamic),
    KERNEL ("clika.Lookup", "table", any, ANY, .run = run_lookup),
    KERNEL ("clika.Blend", "blend", any, ANY, .run = run_blend),
    KERNEL ("clika.Int8Mean", "global pool", pixels, PIXELS, .run = run_mean),
    {0},
};
