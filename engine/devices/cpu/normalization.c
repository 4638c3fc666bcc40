/* Softmax, LogSoftmax, and the normalisations of layers, instances and groups. */
#include "engine/operators/normalization.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/plain.h"
#include "engine/operators/softmax.h"

static ClikaLoops
get_softmax_loops (const ClikaCall *call)
{
  const ClikaSoftmaxParams *params = call->params;
  ClikaView views[] = {call->outputs[0], call->inputs[0]};

  clika_views_make_rows (views, G_N_ELEMENTS (views), params->axis, params->end_axis);
  return clika_views_as_loops (views, G_N_ELEMENTS (views));
}

static gsize
get_softmax_scratch_size (const ClikaCall *call, int team_size)
{
  ClikaLoops loops = get_softmax_loops (call);

  return clika_cpu_plain_kernels (call)->softmax->scratch_size (&loops, team_size);
}

static gboolean
run_softmax (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaLoops loops = get_softmax_loops (call);

  clika_cpu_plain_kernels (call)->softmax->run (&loops, call->scratch, call->team);
  return TRUE;
}

static gboolean
run_log_softmax (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaLoops loops = get_softmax_loops (call);

  clika_cpu_plain_kernels (call)->softmax->run_log (&loops, call->scratch, call->team);
  return TRUE;
}

static gboolean
supports_wide_softmax (const ClikaNode *node)
{
  const ClikaValue *input = node->inputs[0];

  return input->type == CLIKA_TYPE_FLOAT64 && clika_value_has_elements (input) &&
         ((const ClikaSoftmaxParams *) node->params)->end_axis == input->shape.rank;
}

static gboolean
run_wide_softmax (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaLoops loops = get_softmax_loops (call);

  clika_cpu_plain_kernels (call)->softmax->run_doubles (&loops, call->team);
  return TRUE;
}

static gboolean
run_layer_norm (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaLayerNormParams *params = call->params;
  const ClikaView *input = &call->inputs[CLIKA_NORM_INPUT];
  const ClikaView *bias = clika_call_input (call, CLIKA_NORM_BIAS);
  ClikaRows rows = {call->outputs[0].data, input->data, clika_view_product (input, 0, params->axis),
                    clika_view_product (input, params->axis, input->rank)};

  clika_cpu_plain_kernels (call)->rows->normalize (&rows, call->inputs[CLIKA_NORM_SCALE].data,
                                                   bias ? bias->data : NULL, params->epsilon,
                                                   params->keeps_mean, call->team);
  return TRUE;
}

static gboolean
supports_instance_norm (const ClikaNode *node)
{
  const ClikaValue *input = node->inputs[CLIKA_NORM_INPUT];

  return clika_node_takes_floats (node) && input->shape.rank >= 3 && input->shape.rank <= 4 &&
         clika_value_has_elements (input);
}

static ClikaLayoutRule
get_instance_norm_rule (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return index == CLIKA_NORM_INPUT ? CLIKA_LAYOUT_PIXELS : CLIKA_LAYOUT_DENSE;
}

static gsize
get_instance_norm_scratch_size (const ClikaCall *call, G_GNUC_UNUSED int team_size)
{
  ClikaImage input = clika_view_to_image (&call->inputs[CLIKA_NORM_INPUT]);

  return clika_cpu_plain_kernels (call)->instance_norm->scratch_size (&input);
}

static gboolean
run_instance_norm (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaGroupNormParams *params = call->params;
  ClikaInstanceNorm norm = {
      .input = clika_view_to_image (&call->inputs[CLIKA_NORM_INPUT]),
      .output = clika_view_to_image (&call->outputs[0]),
      .scale = call->inputs[CLIKA_NORM_SCALE].data,
      .bias = call->inputs[CLIKA_NORM_BIAS].data,
      .epsilon = params->epsilon,
      .channels_in_group = params->channels_in_group,
      .channels_in_entry = params->scales_groups ? params->channels_in_group : 1,
  };

  clika_cpu_plain_kernels (call)->instance_norm->run (&norm, call->scratch, call->team);
  return TRUE;
}

#define SOFTMAX(name, can_run, inputs, output, function)                             \
  {                                                                                  \
    .op = (name), .label = "softmax", .supports = (can_run), .input_rule = (inputs), \
    .output_rule = (output), .prepare = clika_cpu_prepare_plain,                     \
    .scratch_size = get_softmax_scratch_size, .run = (function),                     \
  }
#define SOFTMAXES(name, function)                                                                  \
  SOFTMAX (name, clika_node_is_softmax_of_one_axis, clika_inputs_any, CLIKA_LAYOUT_ANY, function), \
      SOFTMAX (name, clika_node_takes_floats, clika_inputs_dense, CLIKA_LAYOUT_DENSE, function)
#define GROUPS(name)                                                                    \
  {                                                                                     \
    .op = (name), .label = "instance norm", .supports = supports_instance_norm,         \
    .input_rule = get_instance_norm_rule, .output_rule = CLIKA_LAYOUT_PIXELS,           \
    .prepare = clika_cpu_prepare_plain, .scratch_size = get_instance_norm_scratch_size, \
    .run = run_instance_norm,                                                           \
  }

const ClikaKernel clika_cpu_normalization_kernels[] = {
    SOFTMAXES ("Softmax", run_softmax),
    SOFTMAXES ("LogSoftmax", run_log_softmax),
    {
        .op = "Softmax",
        .label = "softmax",
        .supports = supports_wide_softmax,
        .input_rule = clika_inputs_dense,
        .prepare = clika_cpu_prepare_plain,
        .run = run_wide_softmax,
    },
    {
        .op = "LayerNormalization",
        .label = "layer norm",
        .supports = clika_node_is_plain_layer_norm,
        .input_rule = clika_inputs_dense,
        .output_rule = CLIKA_LAYOUT_DENSE,
        .prepare = clika_cpu_prepare_plain,
        .run = run_layer_norm,
    },
    {
        .op = "RMSNormalization",
        .label = "layer norm",
        .supports = clika_node_is_plain_layer_norm,
        .input_rule = clika_inputs_dense,
        .output_rule = CLIKA_LAYOUT_DENSE,
        .prepare = clika_cpu_prepare_plain,
        .run = run_layer_norm,
    },
    GROUPS ("InstanceNormalization"),
    GROUPS ("GroupNormalization"),
    {0},
};
