/* The order of the rewrites, and what they share. */
#include "engine/core/element.h"
#include "engine/operators/rule.h"
#include <math.h>

#include "engine/passes/quantised/quantised.h"

gboolean
clika_value_is_one (const ClikaValue *value)
{
  return value->constant && clika_value_is_per_tensor (value) &&
         clika_value_float_element (value, 0) == 1;
}

gboolean
clika_match_quantisation (const ClikaNode *node, const char *op_name,
                          ClikaQuantisation *quantisation)
{
  if (!clika_node_is (node, op_name))
    return FALSE;

  const ClikaValue *scale = node->inputs[CLIKA_QUANTISED_SCALE];
  const ClikaValue *zero = clika_node_input (node, CLIKA_QUANTISED_ZERO);
  if (!scale->constant || (zero && !zero->constant) || !clika_value_is_per_tensor (scale) ||
      !clika_value_is_per_tensor (zero))
    return FALSE;
  *quantisation = (ClikaQuantisation){(float) clika_value_float_element (scale, 0),
                                      zero ? (int) clika_value_float_element (zero, 0) : 0};
  return isnormal (quantisation->scale) && quantisation->scale > 0;
}

ClikaValue *
clika_match_dequantised (const ClikaValue *value, ClikaQuantisation *quantisation)
{
  return value->type == CLIKA_TYPE_FLOAT32 &&
                 clika_match_quantisation (value->producer, "DequantizeLinear", quantisation) &&
                 value->producer->inputs[0]->type == CLIKA_TYPE_UINT8
             ? value->producer->inputs[0]
             : NULL;
}

ClikaValue *
clika_graph_add_scalar (ClikaGraph *graph, const char *name, ClikaType type, double number,
                        GError **error)
{
  ClikaTensor *tensor = clika_tensor_new (type, 0, NULL, error);

  if (!tensor)
    return NULL;
  clika_element_set_float (type, clika_tensor_get_data (tensor), 0, number);
  return clika_graph_add_constant (graph, name, tensor);
}

ClikaValue *
clika_graph_convert (ClikaGraph *graph, ClikaNode *next, ClikaValue *value,
                     ClikaQuantisation quantisation, GError **error)
{
  gboolean to_bytes = value->type == CLIKA_TYPE_FLOAT32;
  ClikaValue *scale =
      clika_graph_add_scalar (graph, value->name, CLIKA_TYPE_FLOAT32, quantisation.scale, error);
  ClikaValue *zero = scale ? clika_graph_add_scalar (graph, value->name, CLIKA_TYPE_UINT8,
                                                     quantisation.zero, error)
                           : NULL;
  if (!zero)
    return NULL;

  ClikaNode *node =
      clika_graph_insert (graph, next, value->name,
                          to_bytes ? "QuantizeLinear" : "DequantizeLinear", value, scale, value);
  clika_node_set_input (node, CLIKA_QUANTISED_ZERO, zero);
  ((ClikaQuantiseParams *) node->params)->block_size = 1;
  node->outputs[0]->type = to_bytes ? CLIKA_TYPE_UINT8 : CLIKA_TYPE_FLOAT32;
  return node->outputs[0];
}

static gboolean
is_read_as_weights (const ClikaValue *value, gboolean may_transpose)
{
  for (guint i = 0; i < value->uses->len; i++) {
    ClikaUse use = g_array_index (value->uses, ClikaUse, i);
    const ClikaNode *user = use.node;

    if (may_transpose && clika_node_is (user, "Transpose") && user->n_outputs == 1 &&
                user->outputs[0]
            ? !is_read_as_weights (user->outputs[0], FALSE)
            : use.index != CLIKA_CONV_WEIGHTS ||
                  !(clika_node_is (user, "Conv") || clika_node_is (user, "MatMul") ||
                    clika_node_is (user, "Gemm")))
      return FALSE;
  }
  return !value->is_output;
}

gboolean
clika_node_holds_int8_weights (const ClikaNode *node)
{
  return clika_node_is (node, "DequantizeLinear") && clika_value_is_bytes (node->inputs[0]) &&
         !node->outputs[0]->decides_shape && is_read_as_weights (node->outputs[0], TRUE);
}

/* Weights that no int8 layer has taken, as in a file that quantises nothing else, become floats. */
static gboolean
fold_leftovers (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "DequantizeLinear") && !clika_node_is (node, "QuantizeLinear") &&
      !clika_node_is (node, "Transpose"))
    return TRUE;
  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i] && !node->inputs[i]->constant)
      return TRUE;
  if (!clika_node_fold (node, error))
    return clika_node_blame (node, error);
  clika_graph_remove_node (graph, node);
  return TRUE;
}

/* Winograd saves three quarters of the multiplications, which pays where bytes save none. With
 * float weights, a layer does not become an int8 one. */
static gboolean
leave_to_winograd (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  const gint64 min_channels = 32;

  if (!clika_node_is (node, "Conv"))
    return TRUE;

  const ClikaWindow *window = &((const ClikaConvParams *) node->params)->window;
  const ClikaValue *weights = node->inputs[CLIKA_CONV_WEIGHTS];
  gboolean suits = window->rank == 2 && weights->type == CLIKA_TYPE_FLOAT32 && weights->producer;

  for (guint i = 0; suits && i < 2; i++)
    suits = window->kernel[i] == 3 && window->stride[i] == 1 &&
            weights->shape.dims[i].hint >= min_channels;
  return !suits || ((const ClikaConvParams *) node->params)->groups > 1 ||
         fold_leftovers (graph, weights->producer, error);
}

gboolean
clika_pass_lower_quantised (ClikaGraph *graph, ClikaQuantisedForm form, GError **error)
{
  gboolean int8 = form.has_int8_kernels;
  const struct {
    ClikaRewrite rewrite;
    gboolean applies;
  } steps[] = {
      {clika_rewrite_identity, TRUE},
      {clika_rewrite_gather_slice, TRUE},
      {clika_rewrite_integer_sums, TRUE},
      {int8 ? clika_rewrite_skip_fine_rounding : clika_rewrite_skip_rounding, form.skips_rounding},
      {clika_rewrite_merge_quantisers, int8},
      {clika_rewrite_stay_in_bytes, int8},
      {leave_to_winograd, int8 && form.prefers_winograd},
      {clika_rewrite_int8_layer, int8},
      {fold_leftovers, TRUE},
      {clika_rewrite_spell_rounding, !int8},
  };
  gboolean is_quantised = FALSE;

  for (GList *link = graph->nodes.head; link && !is_quantised; link = link->next)
    is_quantised = clika_node_is (link->data, "DequantizeLinear");
  for (gsize i = 0; is_quantised && i < G_N_ELEMENTS (steps); i++)
    if (steps[i].applies && !clika_graph_rewrite (graph, steps[i].rewrite, error))
      return FALSE;
  return TRUE;
}
