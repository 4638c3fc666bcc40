#include "engine/operators/convolution.h"

#include <math.h>

#include "engine/operators/elementwise.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

static gboolean
infer (ClikaNode *node, gboolean transposed, GError **error)
{
  ClikaConvParams *params = node->params;
  const ClikaValue *input = node->inputs[CLIKA_CONV_INPUT];
  const ClikaShape *weights = &node->inputs[CLIKA_CONV_WEIGHTS]->shape;
  const ClikaValue *bias = clika_node_input (node, CLIKA_CONV_BIAS);
  ClikaShape shape;

  if (!clika_rule_check_types (node, 0, node->n_inputs, CLIKA_FLOATS, error) ||
      !(transposed ? clika_window_infer_transposed (node, weights, &params->window, &shape, error)
                   : clika_window_infer (node, weights, FALSE, &params->window, &shape, error)))
    return FALSE;

  /* Axis 0 of the weights counts the channels of all groups, and axis 1 those of one. */
  params->groups = clika_attribute_int (node, "group", 1);
  ClikaDim whole = clika_dim (clika_dim_fix (weights->dims[0]));
  ClikaDim grouped =
      clika_dim_mul (clika_dim (clika_dim_fix (weights->dims[1])), clika_dim (params->groups));
  if (params->groups < 1 || whole.hint < 1 || grouped.hint < 1 || whole.hint % params->groups != 0)
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "the weights are empty or do not divide into %" G_GINT64_FORMAT " groups",
                       params->groups);
  if (!clika_dim_equal (input->shape.dims[1], transposed ? whole : grouped))
    return clika_rule_mismatch (&input->shape, weights, "of input and weights differ in channels",
                                error);

  shape.dims[1] = transposed ? grouped : whole;
  clika_rule_set_output (node, 0, input->type, &shape);
  return !bias || clika_rule_check_shape (bias, &(ClikaShape){1, {shape.dims[1]}}, error);
}

static gboolean
infer_conv (ClikaNode *node, GError **error)
{
  return infer (node, FALSE, error);
}

static gboolean
infer_transposed (ClikaNode *node, GError **error)
{
  return infer (node, TRUE, error);
}

/* The outputs along one axis that a tap of the kernel adds to, and the inputs that they read. */
typedef struct {
  gint64 output, output_step, input, input_step, count;
} Reach;

/* Among @length outputs from @first, counting from @first. */
static Reach
find_reach (const ClikaCall *call, gboolean transposed, guint axis, gint64 tap, gint64 first,
            gint64 length)
{
  const ClikaWindow *window = &((const ClikaConvParams *) call->params)->window;
  gint64 stride = window->stride[axis], size = call->inputs->shape[2 + axis];
  gint64 shift =
      tap * window->dilation[axis] - clika_dim_evaluate (window->pad_begin[axis], call->dim_values);

  /* One side is i and the other i * stride + shift: the input, unless transposed. */
  gint64 from = transposed ? 0 : first, to = transposed ? size : first + length;
  gint64 low = (transposed ? first : 0) - shift;
  gint64 high = (transposed ? first + length : size) - shift;

  from = MAX (from, (MAX (low, 0) + stride - 1) / stride);
  to = MIN (to, (MAX (high, 0) + stride - 1) / stride);
  return transposed ? (Reach){from * stride + shift - first, stride, from, 1, to - from}
                    : (Reach){from - first, 1, from * stride + shift, stride, to - from};
}

/* Adds to the @sums of @length outputs that start at @position and follow the last axis. */
static void
sum_block (const ClikaCall *call, gboolean transposed, const gint64 *position, gint64 length,
           double *sums)
{
  const ClikaConvParams *params = call->params;
  const ClikaWindow *window = &params->window;
  const ClikaView *input = &call->inputs[CLIKA_CONV_INPUT];
  const ClikaView *weights = &call->inputs[CLIKA_CONV_WEIGHTS];
  const ClikaView *gate = clika_call_input (call, CLIKA_CONV_GATE);
  gint64 depth = input->shape[1] / params->groups;
  gint64 filters = call->outputs->shape[1] / params->groups;
  gint64 first_channel = position[1] / filters * depth;
  gint64 weight =
      transposed ? first_channel * weights->strides[0] + position[1] % filters * weights->strides[1]
                 : position[1] * weights->strides[0];
  gint64 tap[CLIKA_MAX_SPATIAL_RANK] = {0};

  do {
    gint64 offset = position[0] * input->strides[0] + first_channel * input->strides[1];
    Reach reach = {.count = 1};

    for (guint axis = 0; axis < window->rank && reach.count > 0; axis++) {
      reach = find_reach (call, transposed, axis, tap[axis], position[2 + axis],
                          axis + 1 == window->rank ? length : 1);
      offset += reach.input * input->strides[2 + axis];
    }
    for (gint64 channel = 0; channel < depth && reach.count > 0; channel++)
      clika_accumulate (
          sums + reach.output, reach.output_step,
          clika_get_float (weights, weight + channel * weights->strides[transposed ? 0 : 1]) *
              (gate ? clika_get_float (gate, position[0] * depth + channel) : 1),
          input, offset + channel * input->strides[1], reach.input_step, reach.count);
    weight++;
  } while (clika_index_next (tap, window->kernel, window->rank));
}

static double
finish (const ClikaCall *call, double sum, gint64 channel, gint64 offset)
{
  const ClikaEpilogue *epilogue = &((const ClikaConvParams *) call->params)->epilogue;
  const ClikaView *bias = clika_call_input (call, CLIKA_CONV_BIAS);
  const ClikaView *residual = clika_call_input (call, CLIKA_CONV_RESIDUAL);

  if (residual && residual->rank == 1)
    offset = channel;
  sum += bias ? clika_get_float (bias, channel) : 0;
  return clika_epilogue_apply (epilogue, sum, residual ? clika_get_float (residual, offset) : 0);
}

static gboolean
convolve (const ClikaCall *call, gboolean transposed)
{
  const ClikaView *output = call->outputs;
  ClikaView rows = *output;
  gint64 width = output->shape[--rows.rank];

  CLIKA_FOR_EACH (row, &rows)
    for (gint64 x = 0; x < width; x += CLIKA_SUMS_BLOCK) {
      gint64 length = MIN (width - x, CLIKA_SUMS_BLOCK), offset = row.flat * width + x;
      double sums[CLIKA_SUMS_BLOCK] = {0};

      row.index[rows.rank] = x;
      sum_block (call, transposed, row.index, length, sums);
      for (gint64 i = 0; i < length; i++)
        clika_set_float (output, offset + i, finish (call, sums[i], row.index[1], offset + i));
    }
  return TRUE;
}

static gboolean
run_conv (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return convolve (call, FALSE);
}

static gboolean
run_transposed (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return convolve (call, TRUE);
}

static gboolean
run_pooled (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  ClikaConvParams params = *(const ClikaConvParams *) call->params;
  ClikaCall plain = *call;

  plain.params = &params;
  for (guint axis = 0; axis < 2; axis++) {
    params.window.kernel[axis]--;
    params.window.stride[axis] = 1;
  }
  CLIKA_FOR_EACH (at, call->outputs) {
    double sums[4] = {0}, largest = -INFINITY;

    for (gint64 y = 0; y < 2; y++)
      sum_block (
          &plain, FALSE,
          (gint64[CLIKA_MAX_RANK]){at.index[0], at.index[1], 2 * at.index[2] + y, 2 * at.index[3]},
          2, sums + 2 * y);
    for (gsize i = 0; i < G_N_ELEMENTS (sums); i++)
      largest = sums[i] > largest || isnan (sums[i]) ? sums[i] : largest;
    clika_set_float (call->outputs, at.flat, finish (call, largest, at.index[1], 0));
  }
  return TRUE;
}

/* Each element of @side meets one slice of the weights along their axis 0. */
static double
count_for (const ClikaCall *call, const ClikaView *side)
{
  const ClikaView *weights = &call->inputs[CLIKA_CONV_WEIGHTS];

  return 2.0 * (double) clika_view_count (side) *
         (double) clika_view_product (weights, 1, weights->rank);
}

static double
count_conv (const ClikaCall *call)
{
  return count_for (call, call->outputs);
}

static double
count_transposed (const ClikaCall *call)
{
  return count_for (call, call->inputs);
}

static double
count_pooled (const ClikaCall *call)
{
  return 4 * count_conv (call);
}

#define ENTRY(op_name, most, op_tags, rule, kernel, count)                                        \
  {                                                                                               \
    CLIKA_SCHEMA (op_name, 2, most, 1), .tags = (op_tags),                                        \
                                        .params_size = sizeof (ClikaConvParams), .infer = (rule), \
                                        .reference = (kernel), .count_operations = (count),       \
  }

const ClikaOperator clika_convolution_operators[] = {
    ENTRY ("Conv", 3, 0, infer_conv, run_conv, count_conv),
    ENTRY ("ConvTranspose", 3, 0, infer_transposed, run_transposed, count_transposed),
    ENTRY ("clika.FusedConv", 5, CLIKA_OPERATOR_INTERNAL, infer_conv, run_conv, count_conv),
    ENTRY ("clika.FusedConvTranspose", 4, CLIKA_OPERATOR_INTERNAL, infer_transposed, run_transposed,
           count_transposed),
    ENTRY ("clika.PooledConv", 3, CLIKA_OPERATOR_INTERNAL, infer_conv, run_pooled, count_pooled),
    {0},
};
