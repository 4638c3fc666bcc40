/* Softmax, LayerNormalization, and sums and means of neighbouring axes. */
#include "engine/devices/cuda/cuda.h"
#include "engine/devices/operands.h"
#include "engine/operators/match.h"
#include "engine/operators/normalization.h"
#include "engine/operators/reduce.h"
#include "engine/operators/softmax.h"

/* Fills in the operands of @rows, which has its operation. */
static void
launch (const ClikaCall *call, ClikaCudaRows rows, const ClikaView *output, guint axis,
        guint end_axis)
{
  ClikaView views[] = {*output, call->inputs[0]};

  clika_views_make_rows (views, G_N_ELEMENTS (views), axis, end_axis);
  rows.shape = clika_cuda_shape (&views[0]);
  rows.output = clika_cuda_operand (&views[0]);
  rows.input = clika_cuda_operand (&views[1]);
  clika_cuda->operators->run_rows (call->queue, &rows);
}

static gboolean
run_softmax (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaSoftmaxParams *params = call->params;

  launch (call, (ClikaCudaRows){.operation = CLIKA_CUDA_SOFTMAX}, &call->outputs[0], params->axis,
          params->end_axis);
  return TRUE;
}

/* Constants are never narrowed. */
static gboolean
supports_layer_norm (const ClikaNode *node)
{
  const ClikaValue *bias = clika_node_input (node, CLIKA_NORM_BIAS);
  return clika_node_is_plain_layer_norm (node) && node->inputs[CLIKA_NORM_SCALE]->constant &&
         (!bias || bias->constant);
}

static gboolean
run_layer_norm (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaLayerNormParams *params = call->params;
  const ClikaView *bias = clika_call_input (call, CLIKA_NORM_BIAS);
  ClikaCudaRows rows = {.operation = CLIKA_CUDA_LAYER_NORM,
                        .gain = call->inputs[CLIKA_NORM_SCALE].data,
                        .bias = bias ? bias->data : NULL,
                        .epsilon = params->epsilon};

  launch (call, rows, &call->outputs[0], params->axis, call->outputs[0].rank);
  return TRUE;
}

static gboolean
supports_sum (const ClikaNode *node)
{
  return clika_node_reduces_range (node) &&
         ((const ClikaReduceParams *) node->params)->reduction != CLIKA_REDUCE_MAX;
}

static gboolean
run_sum (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaReduceParams *params = call->params;
  ClikaCudaRows rows = {.operation = params->reduction == CLIKA_REDUCE_SUM ? CLIKA_CUDA_SUM
                                                                           : CLIKA_CUDA_MEAN};
  ClikaView output = call->inputs[0];
  gint64 stride = 1;

  /* The output, repeated along the reduced axes. */
  output.data = call->outputs[0].data;
  output.type = call->outputs[0].type;
  for (guint axis = output.rank; axis-- > 0;) {
    gboolean reduced = (params->axes >> axis & 1) != 0;
    output.strides[axis] = reduced ? 0 : stride;
    stride *= reduced ? 1 : output.shape[axis];
  }
  launch (call, rows, &output, g_bit_nth_lsf (params->axes, -1), g_bit_storage (params->axes));
  return TRUE;
}

#define DENSE .input_rule = clika_inputs_dense, .output_rule = CLIKA_LAYOUT_DENSE

const ClikaKernel clika_cuda_row_kernels[] = {
    {.op = "Softmax",
     .label = "softmax",
     .supports = clika_node_is_softmax_of_one_axis,
     .input_rule = clika_inputs_any,
     .output_rule = CLIKA_LAYOUT_ANY,
     .run = run_softmax},
    {.op = "Softmax", .label = "softmax", DENSE, .run = run_softmax},
    {.op = "LayerNormalization",
     .label = "layer norm",
     .supports = supports_layer_norm,
     DENSE,
     .run = run_layer_norm},
    {.label = "reduce", .supports = supports_sum, DENSE, .run = run_sum},
    {0},
};
