/* Softmax and LayerNormalization. */
#include "engine/operators/normalization.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/plain.h"
#include "engine/operators/softmax.h"

static gboolean
supports_softmax_of_one_axis (const ClikaNode *node)
{
  const ClikaSoftmaxParams *params = node->params;

  return clika_node_takes_floats (node) && params->end_axis == params->axis + 1;
}

/* Several axes are normalised together only on dense operands, where they are as good as one. */
static ClikaLoops
get_softmax_loops (const ClikaCall *call)
{
  const ClikaSoftmaxParams *params = call->params;
  ClikaView views[] = {call->outputs[0], call->inputs[0]};
  gint64 length = clika_view_product (&views[0], params->axis, params->end_axis);
  gint64 strides[] = {0, 0};

  for (guint i = 0; i < G_N_ELEMENTS (views); i++) {
    for (guint axis = params->axis; axis < params->end_axis; axis++) {
      strides[i] = views[i].shape[axis] > 1 ? views[i].strides[axis] : strides[i];
      views[i].shape[axis] = 1;
    }
  }

  ClikaLoops loops = clika_views_to_loops (views, G_N_ELEMENTS (views));
  loops.shape[loops.rank] = length;
  loops.operands[0].strides[loops.rank] = strides[0];
  loops.operands[1].strides[loops.rank] = strides[1];
  loops.rank++;
  return loops;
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

/* Whether @value, if present, has one element for each that is normalised, and no more. */
static gboolean
spans_normalized_axes (const ClikaNode *node, const ClikaValue *value)
{
  const ClikaShape *input = &node->inputs[CLIKA_NORM_INPUT]->shape;
  guint n_axes = input->rank - ((const ClikaLayerNormParams *) node->params)->axis;

  if (!value)
    return TRUE;

  guint rank = value->shape.rank, first = rank - MIN (rank, n_axes);
  return clika_dim_equal (clika_shape_product (&value->shape, 0, first), clika_dim (1)) &&
         clika_dim_equal (clika_shape_product (&value->shape, first, rank),
                          clika_shape_product (input, input->rank - n_axes, input->rank));
}

static gboolean
supports_layer_norm (const ClikaNode *node)
{
  for (guint i = 1; i < node->n_outputs; i++)
    if (node->outputs[i])
      return FALSE;
  return clika_node_takes_floats (node) &&
         spans_normalized_axes (node, node->inputs[CLIKA_NORM_SCALE]) &&
         spans_normalized_axes (node, clika_node_input (node, CLIKA_NORM_BIAS));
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
                                                   call->team);
  return TRUE;
}

const ClikaKernel clika_cpu_normalization_kernels[] = {
    {
        .op = "Softmax",
        .label = "softmax",
        .supports = supports_softmax_of_one_axis,
        .input_rule = clika_inputs_any,
        .output_rule = CLIKA_LAYOUT_ANY,
        .prepare = clika_cpu_prepare_plain,
        .scratch_size = get_softmax_scratch_size,
        .run = run_softmax,
    },
    {
        .op = "Softmax",
        .label = "softmax",
        .supports = clika_node_takes_floats,
        .input_rule = clika_inputs_dense,
        .output_rule = CLIKA_LAYOUT_DENSE,
        .prepare = clika_cpu_prepare_plain,
        .scratch_size = get_softmax_scratch_size,
        .run = run_softmax,
    },
    {
        .op = "LayerNormalization",
        .label = "layer norm",
        .supports = supports_layer_norm,
        .input_rule = clika_inputs_dense,
        .output_rule = CLIKA_LAYOUT_DENSE,
        .prepare = clika_cpu_prepare_plain,
        .run = run_layer_norm,
    },
    {0},
};
