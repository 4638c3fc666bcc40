/* Networks such as RepVGG and MobileOne are trained with a sum of convolutions of one map, and are
 * often exported so. The sum is one convolution, with the largest of their windows. */
#include "engine/operators/convolution.h"
#include "engine/passes/channels.h"

/* The 2-D convolution with constant weights that gives @value to one user alone, or NULL. */
static ClikaNode *
match_branch (const ClikaValue *value)
{
  ClikaNode *conv = clika_match_private (value, "Conv");

  return conv && value->shape.rank == 4 && clika_layer_has_constant_floats (conv) ? conv : NULL;
}

static const ClikaConvParams *
get_params (const ClikaNode *conv)
{
  return conv->params;
}

/* Finds where in @conv's kernel the first tap of @inner lies, if all of them do. */
static gboolean
find_corner (const ClikaNode *conv, const ClikaWindow *inner, gint64 *corner)
{
  const ClikaWindow *outer = &get_params (conv)->window;
  gint64 start[2];

  for (guint i = 0; i < 2; i++) {
    if (outer->stride[i] != inner->stride[i] || outer->dilation[i] * inner->dilation[i] != 1)
      return FALSE;
    start[i] = clika_dim_fix (clika_dim_sub (outer->pad_begin[i], inner->pad_begin[i]));
    if (start[i] < 0 || start[i] + inner->kernel[i] > outer->kernel[i])
      return FALSE;
  }
  *corner = start[0] * outer->kernel[1] + start[1];
  return TRUE;
}

static gboolean
add_bias (ClikaGraph *graph, ClikaNode *conv, const ClikaValue *addend, GError **error)
{
  gint64 channels = conv->outputs[0]->shape.dims[1].hint;
  float *bias = clika_layer_get_writable_bias (graph, conv, channels, error);

  for (gint64 c = 0; bias && addend && c < channels; c++)
    bias[c] += clika_value_of_channel (addend, c);
  return bias != NULL;
}

static gboolean
add_layer (ClikaGraph *graph, ClikaNode *conv, gint64 corner, const ClikaNode *other,
           GError **error)
{
  const gint64 *outer = get_params (conv)->window.kernel,
               *inner = get_params (other)->window.kernel;
  const ClikaTensor *weights = other->inputs[CLIKA_CONV_WEIGHTS]->constant;
  float *to = clika_node_get_writable_input (graph, conv, CLIKA_CONV_WEIGHTS, error);
  const float *from = clika_tensor_get_data (weights);

  if (!to)
    return FALSE;
  for (gint64 i = 0; i < clika_tensor_get_count (weights) / inner[1]; i++)
    for (gint64 x = 0; x < inner[1]; x++)
      to[(i / inner[0] * outer[0] + i % inner[0]) * outer[1] + corner + x] += *from++;
  return add_bias (graph, conv, clika_node_input (other, CLIKA_CONV_BIAS), error);
}

static gboolean
add_shortcut (ClikaGraph *graph, ClikaNode *conv, gint64 corner, const ClikaAffine *shortcut,
              GError **error)
{
  const ClikaShape *shape = &conv->inputs[CLIKA_CONV_WEIGHTS]->shape;
  gint64 inputs = shape->dims[1].hint, n_taps = shape->dims[2].hint * shape->dims[3].hint;
  float *to = clika_node_get_writable_input (graph, conv, CLIKA_CONV_WEIGHTS, error);

  for (gint64 c = 0; to && c < shape->dims[0].hint; c++)
    to[(c * inputs + c % inputs) * n_taps + corner] +=
        shortcut->gain ? clika_value_of_channel (shortcut->gain, c) : 1;
  return to && add_bias (graph, conv, shortcut->offset, error);
}

gboolean
clika_rewrite_merge_branches (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  static const ClikaWindow point = {2, {1, 1}, {1, 1}, .dilation = {1, 1}};

  for (guint side = 0; side < 2 && clika_node_is (node, "Add"); side++) {
    ClikaValue *sums = node->inputs[side], *addend = node->inputs[1 - side];
    ClikaNode *conv = match_branch (sums);
    if (!conv || !clika_shape_equal (&sums->shape, &addend->shape))
      continue;

    const ClikaNode *other = match_branch (addend);
    ClikaValue *map = conv->inputs[CLIKA_CONV_INPUT];
    ClikaAffine shortcut = addend == map ? (ClikaAffine){.map = map} : clika_match_affine (addend);
    gboolean is_depthwise = conv->inputs[CLIKA_CONV_WEIGHTS]->shape.dims[1].hint == 1, merged;
    gint64 corner;

    if (other && other->inputs[CLIKA_CONV_INPUT] == map &&
        get_params (other)->groups == get_params (conv)->groups &&
        find_corner (conv, &get_params (other)->window, &corner))
      merged = add_layer (graph, conv, corner, other, error);
    /* A bare shortcut is more precise as the residual of a layer that may be in int16. */
    else if (shortcut.map == map && (shortcut.gain || is_depthwise) &&
             find_corner (conv, &point, &corner))
      merged = add_shortcut (graph, conv, corner, &shortcut, error);
    else
      continue;
    clika_graph_bypass (graph, node, sums);
    return merged;
  }
  return TRUE;
}
