/* Some networks scale and shift their channels after the activation. The convolutions that follow
 * take the gain into their weights, which leaves an offset for the epilogue of the one before. */
#include <math.h>

#include "engine/operators/convolution.h"
#include "engine/passes/channels.h"

/* Dividing by a gain within it, or multiplying, takes nothing out of float32's range. */
#define MAX_GAIN 1e8f

static gboolean
follows_activated_layer (const ClikaValue *map)
{
  ClikaActivation activation;

  return clika_value_sole_user (map) && clika_node_as_activation (map->producer, &activation) &&
         clika_match_private (map->producer->inputs[0], "Conv");
}

static gboolean
only_feeds_layers (const ClikaValue *map)
{
  for (guint i = 0; i < map->uses->len; i++) {
    const ClikaNode *user = g_array_index (map->uses, ClikaUse, i).node;

    if (!clika_node_is (user, "Conv") || !clika_layer_has_constant_floats (user))
      return FALSE;
  }
  return !map->is_output;
}

static gboolean
is_moderate (const ClikaValue *gain)
{
  for (gint64 c = 0; c < clika_tensor_get_count (gain->constant); c++) {
    float size = fabsf (clika_value_of_channel (gain, c));

    if (!(size <= MAX_GAIN && size >= 1 / MAX_GAIN))
      return FALSE;
  }
  return TRUE;
}

static gboolean
scale_inputs (ClikaGraph *graph, ClikaNode *conv, const ClikaValue *gain, GError **error)
{
  float *weights = clika_node_get_writable_input (graph, conv, CLIKA_CONV_WEIGHTS, error);
  const ClikaShape *shape = &conv->inputs[CLIKA_CONV_WEIGHTS]->shape;
  gint64 outputs = shape->dims[0].hint, inputs = shape->dims[1].hint;
  gint64 n_taps = clika_shape_product (shape, 2, shape->rank).hint;
  gint64 group_outputs = outputs / ((const ClikaConvParams *) conv->params)->groups;
  const float *gains = clika_tensor_get_data (gain->constant);
  gint64 step = clika_tensor_get_count (gain->constant) > 1;

  for (gint64 output = 0; weights && output < outputs; output++)
    for (gint64 c = output / group_outputs * inputs, end = c + inputs; c < end; c++)
      for (gint64 tap = 0; tap < n_taps; tap++)
        *weights++ *= gains[c * step];
  return weights != NULL;
}

gboolean
clika_rewrite_defer_gain (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "Add"))
    return TRUE;

  ClikaValue *result = node->outputs[0];
  ClikaAffine affine = clika_match_affine (result);
  if (!affine.gain || !follows_activated_layer (affine.map) || !only_feeds_layers (result) ||
      !is_moderate (affine.gain))
    return TRUE;

  gint64 shape[] = {clika_dim_fix (result->shape.dims[1]), 1, 1, 1};
  float *offsets;
  ClikaValue *offset =
      clika_graph_add_floats (graph, node->name, result->shape.rank - 1, shape, &offsets, error);
  if (!offset)
    return FALSE;
  for (gint64 c = 0; c < shape[0]; c++)
    offsets[c] =
        clika_value_of_channel (affine.offset, c) / clika_value_of_channel (affine.gain, c);
  clika_node_set_input (node, 0, affine.map);
  clika_node_set_input (node, 1, offset);
  for (guint i = 0; i < result->uses->len; i++)
    if (!scale_inputs (graph, g_array_index (result->uses, ClikaUse, i).node, affine.gain, error))
      return FALSE;
  return TRUE;
}
