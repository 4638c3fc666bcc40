/* Folds arithmetic with a constant for each channel into the weights and bias of the convolution
 * before it. */
#include <math.h>

#include "engine/core/tensor.h"
#include "engine/operators/int8.h"
#include "engine/passes/rewrite.h"

static ClikaNode *
match_convolution (const ClikaValue *value)
{
  ClikaNode *conv = clika_match_private (value, "Conv");
  if (!conv)
    conv = clika_match_private (value, "ConvTranspose");
  if (!conv)
    conv = clika_match_private (value, "clika.Int8Conv");
  if (!conv || value->type != CLIKA_TYPE_FLOAT32 || !conv->inputs[CLIKA_CONV_WEIGHTS]->constant)
    return NULL;

  const ClikaValue *bias = clika_node_input (conv, CLIKA_CONV_BIAS);
  return !bias || bias->constant ? conv : NULL;
}

/* Whether @value is a constant that, broadcast to @rank axes, varies along axis 1 at most. It must
 * be fit to multiply and divide by: inside a sum, an infinity would give other NaNs. */
static gboolean
is_per_channel (const ClikaValue *value, guint rank, gboolean divides)
{
  if (!value->constant || !clika_value_varies_by_channel (value, rank))
    return FALSE;

  const float *elements = clika_tensor_get_data (value->constant);
  for (gint64 i = 0; i < clika_tensor_get_count (value->constant); i++)
    if (!isfinite (divides ? 1 / elements[i] : elements[i]))
      return FALSE;
  return TRUE;
}

static float
of_channel (const ClikaTensor *tensor, gint64 channel)
{
  const float *elements = clika_tensor_get_data (tensor);
  return elements[clika_tensor_get_count (tensor) == 1 ? 0 : channel];
}

/* The elements of one of the convolution's constants, copied first if anyone else sees them. */
static float *
make_writable (ClikaGraph *graph, ClikaNode *conv, guint index, GError **error)
{
  const ClikaValue *old = conv->inputs[index];
  const ClikaTensor *tensor = old->constant;
  const float *elements = clika_tensor_get_data (tensor);
  float *copy;

  if (clika_value_sole_user (old) && clika_tensor_is_exclusive (tensor))
    return clika_tensor_get_data (tensor);

  ClikaValue *value = clika_graph_add_floats (graph, old->name, old->shape.rank,
                                              clika_tensor_get_shape (tensor), &copy, error);
  if (!value)
    return NULL;
  for (gint64 i = 0; i < clika_tensor_get_count (tensor); i++)
    copy[i] = elements[i];
  clika_node_set_input (conv, index, value);
  return copy;
}

static float *
get_writable_bias (ClikaGraph *graph, ClikaNode *conv, gint64 channels, GError **error)
{
  float *zeros;

  if (clika_node_input (conv, CLIKA_CONV_BIAS))
    return make_writable (graph, conv, CLIKA_CONV_BIAS, error);

  ClikaValue *bias = clika_graph_add_floats (graph, conv->name, 1, &channels, &zeros, error);
  if (!bias)
    return NULL;
  for (gint64 c = 0; c < channels; c++)
    zeros[c] = 0;
  clika_node_set_input (conv, CLIKA_CONV_BIAS, bias);
  return zeros;
}

static gboolean
scale_weights (ClikaGraph *graph, ClikaNode *conv, const ClikaTensor *factors, gboolean divides,
               GError **error)
{
  guint index = clika_node_is_int8_layer (conv) ? CLIKA_INT8_WEIGHT_SCALES : CLIKA_CONV_WEIGHTS;
  float *weights = make_writable (graph, conv, index, error);
  if (!weights)
    return FALSE;

  /* Conv's weights are [out, in / groups, ...], and ConvTranspose's [in, out / groups, ...]. */
  const ClikaShape *shape = &conv->inputs[index]->shape;
  gboolean transposed = clika_node_is (conv, "ConvTranspose");
  gint64 rows = shape->dims[0].hint, columns = transposed ? shape->dims[1].hint : 1;
  gint64 length = clika_shape_product (shape, transposed ? 2 : 1, shape->rank).hint;
  gint64 rows_in_group = transposed ? rows / ((const ClikaConvParams *) conv->params)->groups : 1;

  for (gint64 row = 0; row < rows; row++)
    for (gint64 column = 0; column < columns; column++, weights += length) {
      float factor = of_channel (factors, row / rows_in_group * columns + column);
      factor = divides ? 1 / factor : factor;
      for (gint64 i = 0; i < length; i++)
        weights[i] *= factor;
    }
  return TRUE;
}

gboolean
clika_rewrite_fold_affine (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  gboolean adds = clika_node_is (node, "Add"), subtracts = clika_node_is (node, "Sub");
  gboolean multiplies = clika_node_is (node, "Mul"), divides = clika_node_is (node, "Div");
  if (!adds && !subtracts && !multiplies && !divides)
    return TRUE;

  guint side = (adds || multiplies) && node->inputs[0]->constant;
  ClikaValue *result = node->inputs[side];
  const ClikaValue *operand = node->inputs[1 - side];
  ClikaNode *conv = match_convolution (result);
  if (!conv || !is_per_channel (operand, result->shape.rank, divides) ||
      !clika_keeps_shape (node, result))
    return TRUE;

  gint64 channels = result->shape.dims[1].hint;
  float *bias = get_writable_bias (graph, conv, channels, error);
  if (!bias ||
      ((multiplies || divides) && !scale_weights (graph, conv, operand->constant, divides, error)))
    return FALSE;
  for (gint64 c = 0; c < channels; c++) {
    float x = of_channel (operand->constant, c);
    bias[c] = adds ? bias[c] + x : subtracts ? bias[c] - x : multiplies ? bias[c] * x : bias[c] / x;
  }
  clika_graph_bypass (graph, node, result);
  return TRUE;
}
