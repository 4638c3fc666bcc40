/* Recognises normalisations of the last axis, or of a map's channels, as exporters spell them:
 * (x - mean (x)) / sqrt (mean ((x - mean (x))^2) + epsilon), or the same with no mean taken off.
 * They get a scale of ones, into which fold-affine.c folds whatever scale and bias follow. */
#include "engine/operators/builder.h"
#include "engine/operators/normalization.h"
#include "engine/operators/reduce.h"
#include "engine/passes/rewrite.h"

typedef struct {
  guint axis;
  ClikaValue *input;
  gboolean keeps_mean;
  float epsilon;
} Norm;

/* What @value is the mean of, along @axis, or NULL. */
static ClikaValue *
match_mean (const ClikaValue *value, guint axis)
{
  const ClikaNode *node = value ? value->producer : NULL;

  if (!node)
    return NULL;
  if (clika_node_is (node, "GlobalAveragePool") && value->shape.rank == 3 && axis == 2)
    return node->inputs[0];
  if (!clika_node_is (node, "ReduceMean") || !clika_node_reduces_range (node))
    return NULL;

  const ClikaReduceParams *params = node->params;
  return params->keep_dims && params->axes == 1U << axis ? node->inputs[0] : NULL;
}

/* Whether operand @index of @node is that number, and leaves the other's shape as it is. */
static gboolean
has_scalar (const ClikaNode *node, guint index, float number)
{
  float scalar;

  return clika_match_scalar (node->inputs[index], &scalar) && scalar == number &&
         clika_keeps_shape (node, node->inputs[1 - index]);
}

/* What @value is that power of, or NULL. */
static ClikaValue *
match_power (const ClikaValue *value, float exponent)
{
  const ClikaNode *node = value ? value->producer : NULL;

  if (!node)
    return NULL;
  if ((clika_node_is (node, "Pow") && has_scalar (node, 1, exponent)) ||
      (exponent == 2 && clika_node_is (node, "Mul") && node->inputs[0] == node->inputs[1]) ||
      (exponent == 0.5F && clika_node_is (node, "Sqrt")) ||
      (exponent == -1 && clika_node_is (node, "Reciprocal")))
    return node->inputs[0];
  return exponent == -1 && clika_node_is (node, "Div") && has_scalar (node, 0, 1) ? node->inputs[1]
                                                                                  : NULL;
}

/* What @value is, less its mean; or NULL. */
static ClikaValue *
match_centred (const ClikaValue *value, guint axis)
{
  const ClikaNode *node = value->producer;

  return clika_node_is (node, "Sub") && match_mean (node->inputs[1], axis) == node->inputs[0]
             ? node->inputs[0]
             : NULL;
}

/* What @value is the mean square of, or NULL. Keras also takes off the square of the mean of what
 * it has centred, which is zero, and keeps the difference from being negative. */
static ClikaValue *
match_mean_square (const ClikaValue *value, guint axis)
{
  if (clika_node_is (value->producer, "Max") && value->producer->n_inputs == 2 &&
      has_scalar (value->producer, 1, 0))
    value = value->producer->inputs[0];
  if (!clika_node_is (value->producer, "Sub"))
    return match_power (match_mean (value, axis), 2);

  ClikaValue *root = match_power (match_mean (value->producer->inputs[0], axis), 2);
  return root && match_centred (root, axis) &&
                 match_mean (match_power (value->producer->inputs[1], 2), axis) == root
             ? root
             : NULL;
}

/* Whether @value, which may be NULL, is a mean of squares plus epsilon. */
static gboolean
match_variance (const ClikaValue *value, Norm *norm)
{
  const ClikaNode *sum = value ? value->producer : NULL;
  if (!clika_node_is (sum, "Add") || !clika_match_scalar (sum->inputs[1], &norm->epsilon) ||
      !clika_keeps_shape (sum, sum->inputs[0]))
    return FALSE;

  ClikaValue *deviations = match_mean_square (sum->inputs[0], norm->axis);
  ClikaValue *centred = deviations ? match_centred (deviations, norm->axis) : NULL;
  norm->input = centred ? centred : deviations;
  norm->keeps_mean = !centred;
  return deviations != NULL;
}

static gboolean
match_inverse_deviation (const ClikaValue *value, Norm *norm)
{
  return match_variance (match_power (value, -0.5F), norm) ||
         match_variance (match_power (match_power (value, -1), 0.5F), norm);
}

static gboolean
is_numerator (const ClikaValue *value, const Norm *norm)
{
  return (norm->keeps_mean ? value : match_centred (value, norm->axis)) == norm->input;
}

static gboolean
match_normalized (const ClikaNode *node, Norm *norm, ClikaValue **scale)
{
  const ClikaNode *gain = clika_node_is (node, "Mul") ? node->inputs[1]->producer : NULL;

  if (clika_node_is (gain, "Mul") && match_inverse_deviation (gain->inputs[0], norm) &&
      is_numerator (node->inputs[0], norm)) {
    *scale = gain->inputs[1];
    return TRUE;
  }
  if (clika_node_is (node, "Div"))
    return match_variance (match_power (node->inputs[1], 0.5F), norm) &&
           is_numerator (node->inputs[0], norm);
  for (guint side = 0; clika_node_is (node, "Mul") && side < 2; side++)
    if (match_inverse_deviation (node->inputs[1 - side], norm) &&
        is_numerator (node->inputs[side], norm))
      return TRUE;
  return FALSE;
}

/* TensorFlow's x * gain + (bias - mean (x) * gain), where gain = scale / deviation. */
static gboolean
match_distributed (const ClikaNode *node, Norm *norm, ClikaValue **scale, ClikaValue **bias)
{
  if (!clika_node_is (node, "Add"))
    return FALSE;

  const ClikaNode *scaled = node->inputs[0]->producer, *shift = node->inputs[1]->producer;
  if (!clika_node_is (scaled, "Mul") || !clika_node_is (shift, "Sub"))
    return FALSE;

  const ClikaNode *gain = scaled->inputs[1]->producer, *centre = shift->inputs[1]->producer;
  if (!clika_node_is (gain, "Mul") || !clika_node_is (centre, "Mul") ||
      centre->inputs[1] != scaled->inputs[1])
    return FALSE;
  *scale = gain->inputs[1];
  *bias = shift->inputs[0];
  return match_inverse_deviation (gain->inputs[0], norm) && !norm->keeps_mean &&
         scaled->inputs[0] == norm->input &&
         match_mean (centre->inputs[0], norm->axis) == norm->input;
}

static ClikaValue *
build_norm (ClikaBuilder *builder, const Norm *norm, ClikaValue *rows, ClikaValue *scale,
            ClikaValue *bias)
{
  if (!scale)
    scale = clika_build_fill (builder, CLIKA_TYPE_FLOAT32, 1,
                              &(ClikaShape){1, {norm->input->shape.dims[norm->axis]}});

  ClikaValue *result = norm->keeps_mean
                           ? clika_build (builder, "RMSNormalization", rows, scale)
                           : clika_build (builder, "LayerNormalization", rows, scale, bias);
  return clika_build_with_float (builder, result, "epsilon", norm->epsilon);
}

static gboolean
is_wanted (const ClikaNode *node, const Norm *norm, gboolean keeps_mean)
{
  return norm->keeps_mean == keeps_mean && clika_node_takes_floats (node) &&
         clika_keeps_shape (node, norm->input);
}

static gboolean
rewrite (ClikaGraph *graph, ClikaNode *node, gboolean keeps_mean, GError **error)
{
  guint rank = node->n_outputs > 0 && node->outputs[0] ? node->outputs[0]->shape.rank : 0;
  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *scale = NULL, *bias = NULL, *result = NULL, *channel_scale = NULL;
  Norm last = {.axis = rank - 1}, channels = {.axis = 1};

  if (rank > 0 &&
      (match_distributed (node, &last, &scale, &bias) || match_normalized (node, &last, &scale)) &&
      is_wanted (node, &last, keeps_mean)) {
    result = build_norm (&builder, &last, last.input, scale, bias);
  } else if (rank == 4 && match_normalized (node, &channels, &channel_scale) && !channel_scale &&
             is_wanted (node, &channels, keeps_mean)) {
    ClikaValue *pixels = clika_build_transpose (&builder, channels.input, "0231");

    result = clika_build_transpose (&builder, build_norm (&builder, &channels, pixels, NULL, NULL),
                                    "0312");
  }
  return clika_builder_replace (&builder, result, error);
}

gboolean
clika_rewrite_layer_norm (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  return rewrite (graph, node, FALSE, error);
}

gboolean
clika_rewrite_root_mean_square (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  return rewrite (graph, node, TRUE, error);
}
