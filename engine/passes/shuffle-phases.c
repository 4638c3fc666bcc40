/* A transposed convolution with few output channels leaves most lanes empty in each phase of its
 * stride. The phases become the channels of one plain convolution, and a shuffle puts them in
 * their places. */
#include <string.h>

#include "engine/operators/builder.h"
#include "engine/operators/convolution.h"
#include "engine/passes/channels.h"

#define MAX_OUTPUTS 8

/* Output q * stride + r - pad is phase r of position q. It meets input q - j with tap
 * j * stride + r. */
typedef struct {
  gint64 kernel, stride, n_taps;
  gint64 skipped; /* the outputs that the pad cuts off the first position */
  ClikaDim pad_begin, pad_end;
} Axis;

static gboolean
match_axis (const ClikaNode *node, guint index, Axis *axis)
{
  const ClikaWindow *window = &((const ClikaConvParams *) node->params)->window;
  gint64 kernel = window->kernel[index], stride = window->stride[index];

  if (window->dilation[index] != 1 || kernel < stride || window->pad_begin[index].hint < 0)
    return FALSE;

  gint64 pad = clika_dim_fix (window->pad_begin[index]), n_taps = (kernel + stride - 1) / stride;
  ClikaDim end = clika_dim_ceil_div (
      clika_dim_add (node->outputs[0]->shape.dims[2 + index], clika_dim (pad)), clika_dim (stride));

  *axis = (Axis){kernel,
                 stride,
                 n_taps,
                 pad % stride,
                 clika_dim (n_taps - 1 - pad / stride),
                 clika_dim_sub (end, node->inputs[CLIKA_CONV_INPUT]->shape.dims[2 + index])};
  return axis->pad_begin.hint >= 0 && !clika_dim_less (axis->pad_end, clika_dim (0));
}

/* The channels of the result are phase by phase. */
static ClikaValue *
spread_weights (ClikaGraph *graph, const ClikaValue *weights, Axis y, Axis x, GError **error)
{
  const float *from = clika_tensor_get_data (weights->constant);
  gint64 inputs = weights->shape.dims[0].hint, outputs = weights->shape.dims[1].hint;
  gint64 shape[] = {y.stride * x.stride * outputs, inputs, y.n_taps, x.n_taps};
  guint rank = weights->shape.rank;
  float *to;

  shape[rank - 1] = x.n_taps;
  ClikaValue *result = clika_graph_add_floats (graph, weights->name, rank, shape, &to, error);
  if (!result)
    return NULL;
  memset (to, 0, clika_tensor_get_size (result->constant));
  for (gint64 pair = 0; pair < inputs * outputs; pair++)
    for (gint64 ky = 0; ky < y.kernel; ky++)
      for (gint64 kx = 0; kx < x.kernel; kx++) {
        gint64 channel = (ky % y.stride * x.stride + kx % x.stride) * outputs + pair % outputs;
        gint64 row = (channel * inputs + pair / outputs + 1) * y.n_taps - 1 - ky / y.stride;

        to[(row + 1) * x.n_taps - 1 - kx / x.stride] = *from++;
      }
  return result;
}

static ClikaValue *
repeat_bias (ClikaGraph *graph, const ClikaValue *bias, gint64 count, GError **error)
{
  const float *from = clika_tensor_get_data (bias->constant);
  float *to;
  ClikaValue *result = clika_graph_add_floats (graph, bias->name, 1, &count, &to, error);

  for (gint64 i = 0; result && i < count; i++)
    to[i] = from[i % bias->shape.dims[0].hint];
  return result;
}

/* Gives the layer's result, from the plain convolution's. */
static ClikaValue *
shuffle (ClikaBuilder *builder, ClikaValue *phases, ClikaShape whole, const Axis *axes)
{
  const ClikaShape *wanted = &builder->node->outputs[0]->shape;
  guint rank = whole.rank - 2;
  ClikaShape apart = {2 + 2 * rank, {whole.dims[0]}};

  apart.dims[1 + rank] = whole.dims[1] = wanted->dims[1];
  for (guint i = 0; i < rank; i++) {
    apart.dims[1 + i] = clika_dim (axes[i].stride);
    apart.dims[2 + rank + i] = whole.dims[2 + i];
    whole.dims[2 + i] = clika_dim_mul (whole.dims[2 + i], apart.dims[1 + i]);
  }

  ClikaValue *result = clika_build_reshape (builder, phases, &apart);
  result = clika_build_transpose (builder, result, rank == 1 ? "0231" : "034152");
  result = clika_build_reshape (builder, result, &whole);
  for (guint i = 0; i < rank; i++) {
    ClikaDim start = clika_dim (axes[i].skipped);

    if (!clika_dim_equal (whole.dims[2 + i], wanted->dims[2 + i]))
      result = clika_build_slice (builder, result, (int) (2 + i), start,
                                  clika_dim_add (start, wanted->dims[2 + i]));
  }
  return result;
}

gboolean
clika_rewrite_shuffle_phases (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "ConvTranspose") || !clika_layer_has_constant_floats (node))
    return TRUE;

  const ClikaConvParams *params = node->params;
  ClikaValue *input = node->inputs[CLIKA_CONV_INPUT], *weights = node->inputs[CLIKA_CONV_WEIGHTS];
  ClikaValue *bias = clika_node_input (node, CLIKA_CONV_BIAS);
  guint rank = params->window.rank;
  Axis both[2] = {{.kernel = 1, .stride = 1, .n_taps = 1}}, *axes = both + (rank == 1);

  if (rank > 2 || params->groups != 1 || weights->shape.dims[1].hint > MAX_OUTPUTS ||
      !clika_value_has_elements (input) || !clika_value_has_elements (node->outputs[0]))
    return TRUE;
  for (guint i = 0; i < rank; i++)
    if (!match_axis (node, i, &axes[i]))
      return TRUE;
  if (!(weights = spread_weights (graph, weights, both[0], both[1], error)) ||
      (bias && !(bias = repeat_bias (graph, bias, weights->shape.dims[0].hint, error))))
    return FALSE;

  ClikaNode *conv =
      clika_graph_insert (graph, node, node->name, "Conv", input, weights, node->outputs[0]);
  ClikaConvParams *plain = conv->params;
  ClikaShape *shape = &conv->outputs[0]->shape;

  *plain = *params;
  shape->dims[1] = weights->shape.dims[0];
  for (guint i = 0; i < rank; i++) {
    plain->window.kernel[i] = axes[i].n_taps;
    plain->window.stride[i] = 1;
    plain->window.pad_begin[i] = axes[i].pad_begin;
    plain->window.pad_end[i] = axes[i].pad_end;
    shape->dims[2 + i] = clika_dim_add (clika_dim_add (input->shape.dims[2 + i], axes[i].pad_end),
                                        clika_dim (axes[i].pad_begin.hint + 1 - axes[i].n_taps));
  }
  if (bias)
    clika_node_set_input (conv, CLIKA_CONV_BIAS, bias);

  ClikaBuilder builder = clika_builder_start (graph, node);
  return clika_builder_replace (&builder, shuffle (&builder, conv->outputs[0], *shape, axes),
                                error);
}
