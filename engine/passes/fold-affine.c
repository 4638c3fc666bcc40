/* Folds arithmetic with a constant for each channel into the weights and bias of the convolution,
 * product or normalisation before it, or into those of several whose results were concatenated. */
#include <math.h>

#include "engine/operators/int8.h"
#include "engine/operators/join.h"
#include "engine/operators/matrix.h"
#include "engine/operators/normalization.h"
#include "engine/operators/transpose.h"
#include "engine/passes/channels.h"

G_STATIC_ASSERT ((int) CLIKA_NORM_SCALE == CLIKA_CONV_WEIGHTS &&
                 (int) CLIKA_NORM_BIAS == CLIKA_CONV_BIAS);
G_STATIC_ASSERT ((int) CLIKA_PRODUCT_RIGHT == CLIKA_CONV_WEIGHTS &&
                 (int) CLIKA_PRODUCT_ADDEND == CLIKA_CONV_BIAS);

/* Whether the node has weights and a bias for each position along its output's last axis. */
static gboolean
has_channels_last (const ClikaNode *node)
{
  /* No layer has an epilogue yet. */
  if (clika_node_is_linear (node))
    return TRUE;
  return (clika_node_is (node, "LayerNormalization") || clika_node_is (node, "RMSNormalization")) &&
         clika_node_is_plain_layer_norm (node) && node->inputs[CLIKA_NORM_SCALE]->shape.rank == 1 &&
         ((const ClikaLayerNormParams *) node->params)->axis == node->outputs[0]->shape.rank - 1;
}

/* The same rows as in @value, from before a reshape that only regrouped them; or NULL. */
static const ClikaValue *
match_regrouped_rows (const ClikaValue *value)
{
  if (!value->producer || !(value->producer->op->tags & CLIKA_OPERATOR_RESHAPES) ||
      !clika_value_sole_user (value))
    return NULL;

  const ClikaValue *rows = value->producer->inputs[0];
  return value->shape.rank > 0 && rows->shape.rank > 0 && has_channels_last (rows->producer) &&
                 clika_dim_same (value->shape.dims[value->shape.rank - 1],
                                 rows->shape.dims[rows->shape.rank - 1])
             ? rows
             : NULL;
}

static ClikaNode *match_layer (const ClikaValue *value, guint *axis);

static ClikaNode *
match_transposed_layer (const ClikaNode *transpose, guint *axis)
{
  const ClikaTransposeParams *params = transpose->params;
  const ClikaValue *input = transpose->inputs[0];
  guint source = 0;
  ClikaNode *layer =
      clika_node_is (input->producer, "Transpose") ? NULL : match_layer (input, &source);

  for (*axis = 0; layer && params->source[*axis] != source;)
    ++*axis;
  return layer;
}

/* The layer that gives @value to one user alone, or NULL. Its channels lie along @axis. */
static ClikaNode *
match_layer (const ClikaValue *value, guint *axis)
{
  if (clika_match_private (value, "Transpose"))
    return match_transposed_layer (value->producer, axis);

  const ClikaValue *rows = match_regrouped_rows (value);
  ClikaNode *layer = (rows ? rows : value)->producer;

  if (clika_node_is (layer, "Conv") || clika_node_is (layer, "ConvTranspose") ||
      clika_node_is (layer, "clika.Int8Conv") ||
      (clika_node_is (layer, "InstanceNormalization") && clika_node_takes_floats (layer)))
    *axis = 1;
  else if (has_channels_last (layer))
    *axis = value->shape.rank - 1;
  else
    return NULL;

  const ClikaValue *bias = clika_node_input (layer, CLIKA_CONV_BIAS);
  return clika_value_sole_user (layer->outputs[0]) && value->type == CLIKA_TYPE_FLOAT32 &&
                 layer->inputs[CLIKA_CONV_WEIGHTS]->constant && (!bias || bias->constant)
             ? layer
             : NULL;
}

/* Whether constant @value, broadcast to @rank axes, varies along @axis at most. It must
 * be fit to multiply and divide by: inside a sum, an infinity would give other NaNs. */
static gboolean
is_per_channel (const ClikaValue *value, guint rank, guint axis, gboolean divides)
{
  if (!clika_value_varies_along (value, rank, axis))
    return FALSE;

  const float *elements = clika_tensor_get_data (value->constant);
  for (gint64 i = 0; i < clika_tensor_get_count (value->constant); i++)
    if (!isfinite (divides ? 1 / elements[i] : elements[i]))
      return FALSE;
  return TRUE;
}

/* The arithmetic, as one layer sees it. */
typedef struct {
  gboolean adds, subtracts, multiplies, divides;
  const float *operands;
  gint64 step; /* from one channel's to the next's: 0 or 1 */
} Affine;

static gboolean
scale_weights (ClikaGraph *graph, ClikaNode *layer, const Affine *affine, GError **error)
{
  guint index = clika_node_is_int8_layer (layer) ? CLIKA_INT8_WEIGHT_SCALES : CLIKA_CONV_WEIGHTS;
  float *weights = clika_node_get_writable_input (graph, layer, index, error);
  if (!weights)
    return FALSE;

  /* Weights are [out, ...], ConvTranspose's [in, out / groups, ...], a product's [in, out]. */
  const ClikaShape *shape = &layer->inputs[index]->shape;
  gboolean is_product = clika_node_is_linear (layer);
  gboolean transposed = is_product || clika_node_is (layer, "ConvTranspose");
  gint64 rows = shape->dims[0].hint, columns = transposed ? shape->dims[1].hint : 1;
  gint64 length = clika_shape_product (shape, transposed ? 2 : 1, shape->rank).hint;
  gint64 rows_in_group = is_product   ? rows
                         : transposed ? rows / ((const ClikaConvParams *) layer->params)->groups
                                      : 1;

  if (is_product && affine->multiplies && affine->step == 1) {
    const float *each = affine->operands;

    /* The same as below, in a form that the compiler vectorises. */
    for (gint64 row = 0; row < rows; row++, weights += columns)
      for (gint64 column = 0; column < columns; column++)
        weights[column] *= each[column];
    return TRUE;
  }
  for (gint64 row = 0; row < rows; row++)
    for (gint64 column = 0; column < columns; column++, weights += length) {
      float factor = affine->operands[(row / rows_in_group * columns + column) * affine->step];
      factor = affine->divides ? 1 / factor : factor;
      for (gint64 i = 0; i < length; i++)
        weights[i] *= factor;
    }
  return TRUE;
}

static gboolean
fold_into (ClikaGraph *graph, ClikaNode *layer, gint64 channels, const Affine *affine,
           GError **error)
{
  if (clika_node_is_linear (layer))
    clika_layer_make_fused (layer);

  float *bias = clika_layer_get_writable_bias (graph, layer, channels, error);
  if (!bias ||
      ((affine->multiplies || affine->divides) && !scale_weights (graph, layer, affine, error)))
    return FALSE;
  for (gint64 c = 0; c < channels; c++) {
    float x = affine->operands[c * affine->step];

    bias[c] = affine->adds         ? bias[c] + x
              : affine->subtracts  ? bias[c] - x
              : affine->multiplies ? bias[c] * x
                                   : bias[c] / x;
  }
  return TRUE;
}

/* Whether layers give all the channels of @concat, which may be NULL. They lie along @axis. */
static gboolean
joins_layers (const ClikaNode *concat, guint *axis)
{
  for (guint i = 0; concat && i < concat->n_inputs; i++)
    if (!match_layer (concat->inputs[i], axis) ||
        *axis != ((const ClikaAxisParams *) concat->params)->axis)
      return FALSE;
  return concat != NULL;
}

gboolean
clika_rewrite_fold_affine (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  Affine affine = {.adds = clika_node_is (node, "Add"),
                   .subtracts = clika_node_is (node, "Sub"),
                   .multiplies = clika_node_is (node, "Mul"),
                   .divides = clika_node_is (node, "Div")};
  if (!affine.adds && !affine.subtracts && !affine.multiplies && !affine.divides)
    return TRUE;

  guint side = (affine.adds || affine.multiplies) && node->inputs[0]->constant, axis = 0;
  ClikaValue *result = node->inputs[side];
  const ClikaValue *operand = node->inputs[1 - side];
  const ClikaNode *concat = clika_match_private (result, "Concat");
  if (!operand->constant || !(joins_layers (concat, &axis) || match_layer (result, &axis)) ||
      !is_per_channel (operand, result->shape.rank, axis, affine.divides) ||
      !clika_keeps_shape (node, result))
    return TRUE;

  affine.operands = clika_tensor_get_data (operand->constant);
  affine.step = clika_tensor_get_count (operand->constant) != 1;
  for (guint i = 0; i < (concat ? concat->n_inputs : 1); i++) {
    const ClikaValue *part = concat ? concat->inputs[i] : result;
    ClikaNode *layer = match_layer (part, &axis);
    gint64 channels = part->shape.dims[axis].hint;

    if (!fold_into (graph, layer, channels, &affine, error))
      return FALSE;
    affine.operands += channels * affine.step;
  }
  clika_graph_bypass (graph, node, result);
  return TRUE;
}
