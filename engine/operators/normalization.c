#include <math.h>

#include "engine/operators/normalization.h"
#include "engine/operators/plain.h"
#include "engine/operators/rare-forms.h"
#include "engine/operators/rule.h"

typedef struct {
  double mean, inverse_deviation;
} Moments;

static Moments
measure (const ClikaView *input, gint64 first, gint64 count, float epsilon, gboolean keeps_mean)
{
  double mean = 0, variance = 0;

  for (gint64 i = first; !keeps_mean && i < first + count; i++)
    mean += clika_get_float (input, i);
  mean /= (double) count;
  for (gint64 i = first; i < first + count; i++) {
    double deviation = clika_get_float (input, i) - mean;

    variance += deviation * deviation;
  }
  return (Moments){mean, 1 / sqrt (variance / (double) count + epsilon)};
}

/* Normalises one channel of one item of the batch, with entry @entry of scale and bias. */
static void
normalize_plane (const ClikaCall *call, gint64 plane, gint64 entry, Moments moments)
{
  const ClikaView *input = call->inputs;
  gint64 size = clika_view_product (input, 2, input->rank);
  double scale = clika_get_float (&call->inputs[CLIKA_NORM_SCALE], entry);
  double bias = clika_get_float (&call->inputs[CLIKA_NORM_BIAS], entry);

  for (gint64 i = plane * size; i < (plane + 1) * size; i++)
    clika_set_float (
        call->outputs, i,
        (clika_get_float (input, i) - moments.mean) * moments.inverse_deviation * scale + bias);
}

/* Checks an input of at least [N,C], and gives output 0 its shape. */
static gboolean
infer_same_shape (ClikaNode *node, guint least_rank, GError **error)
{
  const ClikaValue *input = node->inputs[0];

  clika_rule_set_output (node, 0, input->type, &input->shape);
  for (guint i = 0; i < node->n_inputs; i++)
    if (!clika_rule_check_types (node, i, i + 1, CLIKA_FLOATS, error))
      return FALSE;
  return clika_rule_check_rank (input, least_rank, CLIKA_MAX_RANK, error);
}

static gboolean
check_vectors (const ClikaNode *node, ClikaDim length, GError **error)
{
  for (guint i = 1; i < node->n_inputs; i++)
    if (!clika_rule_check_shape (node->inputs[i], &(ClikaShape){1, {length}}, error))
      return FALSE;
  return TRUE;
}

static float
read_epsilon (ClikaNode *node)
{
  return clika_attribute_float (node, "epsilon", 1e-5F);
}

static gboolean
infer_batch (ClikaNode *node, GError **error)
{
  for (guint i = 1; i < node->n_outputs; i++)
    if (node->outputs[i])
      return CLIKA_FAIL (error, UNSUPPORTED, "the outputs for training need training_mode=1");
  ((ClikaBatchNormParams *) node->params)->epsilon = read_epsilon (node);
  return infer_same_shape (node, 2, error) &&
         check_vectors (node, node->inputs[0]->shape.dims[1], error);
}

static gboolean
run_batch (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaBatchNormParams *params = call->params;
  gint64 channels = call->inputs->shape[1];

  for (gint64 plane = 0; plane < call->inputs->shape[0] * channels; plane++) {
    gint64 channel = plane % channels;
    double variance = clika_get_float (&call->inputs[CLIKA_NORM_VARIANCE], channel);

    normalize_plane (call, plane, channel,
                     (Moments){clika_get_float (&call->inputs[CLIKA_NORM_MEAN], channel),
                               1 / sqrt (variance + params->epsilon)});
  }
  return TRUE;
}

static gboolean
infer_instance (ClikaNode *node, GError **error)
{
  *(ClikaGroupNormParams *) node->params = (ClikaGroupNormParams){read_epsilon (node), 1, FALSE};
  return infer_same_shape (node, 3, error) &&
         check_vectors (node, node->inputs[0]->shape.dims[1], error);
}

static gboolean
infer_group (ClikaNode *node, GError **error)
{
  ClikaGroupNormParams *params = node->params;
  gint64 groups = clika_attribute_int (node, "num_groups", 0);

  if (!infer_same_shape (node, 2, error))
    return FALSE;

  gint64 channels = clika_dim_fix (node->inputs[0]->shape.dims[1]);
  if (groups < 1 || channels % groups != 0)
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "num_groups is missing or does not divide %" G_GINT64_FORMAT " channels",
                       channels);
  *params = (ClikaGroupNormParams){read_epsilon (node), channels / groups, node->opset < 21};
  return check_vectors (node, clika_dim (params->scales_groups ? groups : channels), error);
}

static gboolean
run_group (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaGroupNormParams *params = call->params;
  const ClikaView *input = call->inputs;
  gint64 channels = input->shape[1], in_group = params->channels_in_group;
  gint64 size = clika_view_product (input, 2, input->rank);

  for (gint64 first = 0; first < input->shape[0] * channels; first += in_group) {
    Moments moments = measure (input, first * size, in_group * size, params->epsilon, FALSE);

    for (gint64 plane = first; plane < first + in_group; plane++)
      normalize_plane (call, plane, plane % channels / (params->scales_groups ? in_group : 1),
                       moments);
  }
  return TRUE;
}

static gboolean
infer_layer (ClikaNode *node, GError **error)
{
  ClikaLayerNormParams *params = node->params;
  ClikaShape shape = node->inputs[0]->shape;

  params->epsilon = read_epsilon (node);
  if (!infer_same_shape (node, 1, error) ||
      !clika_rule_check_types (node, 0, 3, CLIKA_FLOATS, error) ||
      !clika_rule_axis_attribute (node, -1, shape.rank, &params->axis, error))
    return FALSE;
  for (guint i = 1; i < node->n_inputs; i++)
    if (node->inputs[i] && !clika_rule_check_broadcasts_to (node->inputs[i], &shape, error))
      return FALSE;
  for (guint axis = params->axis; axis < shape.rank; axis++)
    shape.dims[axis] = clika_dim (1);
  clika_rule_set_output (node, 1, CLIKA_TYPE_FLOAT32, &shape);
  clika_rule_set_output (node, 2, CLIKA_TYPE_FLOAT32, &shape);
  return TRUE;
}

static gboolean
infer_root_mean_square (ClikaNode *node, GError **error)
{
  ((ClikaLayerNormParams *) node->params)->keeps_mean = TRUE;
  return infer_layer (node, error);
}

/* ONNX Runtime's earlier name for it. */
static gboolean
expand_simplified (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  clika_build_output (
      builder, 0, clika_build_like (builder, "RMSNormalization", node->inputs[0], node->inputs[1]));
  return TRUE;
}

static gboolean
run_layer (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaLayerNormParams *params = call->params;
  const ClikaView *input = call->inputs, *scale = &call->inputs[CLIKA_NORM_SCALE];
  const ClikaView *bias = clika_call_input (call, CLIKA_NORM_BIAS);
  ClikaLanes lanes = clika_view_lanes (input, params->axis, input->rank);
  gint64 index[CLIKA_MAX_RANK] = {0};

  for (gint64 lane = 0; lane < lanes.count; lane++) {
    Moments moments =
        measure (input, lane * lanes.length, lanes.length, params->epsilon, params->keeps_mean);

    for (gint64 i = lane * lanes.length; i < (lane + 1) * lanes.length; i++) {
      double x = (clika_get_float (input, i) - moments.mean) * moments.inverse_deviation;

      x *= clika_get_float (scale, clika_broadcast_offset (scale, index, input->rank));
      x += bias ? clika_get_float (bias, clika_broadcast_offset (bias, index, input->rank)) : 0;
      clika_set_float (call->outputs, i, x);
      clika_index_next (index, input->shape, input->rank);
    }
    if (clika_call_output (call, 1))
      clika_set_float (&call->outputs[1], lane, moments.mean);
    if (clika_call_output (call, 2))
      clika_set_float (&call->outputs[2], lane, moments.inverse_deviation);
  }
  return TRUE;
}

static gboolean
infer_response (ClikaNode *node, GError **error)
{
  ClikaResponseParams *params = node->params;

  params->alpha = clika_attribute_float (node, "alpha", 1e-4F);
  params->beta = clika_attribute_float (node, "beta", 0.75F);
  params->bias = clika_attribute_float (node, "bias", 1);
  params->size = clika_attribute_int (node, "size", 0);
  if (params->size < 1)
    return CLIKA_FAIL (error, INVALID_MODEL, "size is missing or not positive");
  return infer_same_shape (node, 2, error);
}

static gboolean
run_response (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaResponseParams *params = call->params;
  const ClikaView *input = call->inputs;

  CLIKA_FOR_EACH (at, input) {
    gint64 below = MIN (at.index[1], (params->size - 1) / 2);
    gint64 above = MIN (input->shape[1] - 1 - at.index[1], params->size / 2);
    double sum = 0;

    for (gint64 i = -below; i <= above; i++)
      sum += pow (clika_get_float (input, at.flat + i * input->strides[1]), 2);
    clika_set_float (
        call->outputs, at.flat,
        clika_get_float (input, at.flat) /
            pow (params->bias + params->alpha * sum / (double) params->size, params->beta));
  }
  return TRUE;
}

const ClikaOperator clika_normalization_operators[] = {
    {CLIKA_SCHEMA ("BatchNormalization", 5, 5, 5), .params_size = sizeof (ClikaBatchNormParams),
     .infer = infer_batch, .is_composite = clika_batch_norm_is_rare,
     .expand = clika_batch_norm_expand, .reference = run_batch},
    {CLIKA_SCHEMA ("InstanceNormalization", 3, 3, 1), .params_size = sizeof (ClikaGroupNormParams),
     .infer = infer_instance, .reference = run_group},
    {CLIKA_SCHEMA ("GroupNormalization", 3, 3, 1), .params_size = sizeof (ClikaGroupNormParams),
     .infer = infer_group, .reference = run_group},
    {CLIKA_SCHEMA ("LayerNormalization", 2, 3, 3), .params_size = sizeof (ClikaLayerNormParams),
     .infer = infer_layer, .reference = run_layer},
    {CLIKA_SCHEMA ("RMSNormalization", 2, 2, 1), .params_size = sizeof (ClikaLayerNormParams),
     .infer = infer_root_mean_square, .reference = run_layer},
    {CLIKA_SCHEMA ("SimplifiedLayerNormalization", 2, 2, 1), .expand = expand_simplified},
    {CLIKA_SCHEMA ("LRN", 1, 1, 1), .params_size = sizeof (ClikaResponseParams),
     .infer = infer_response, .reference = run_response},
    {0},
};
