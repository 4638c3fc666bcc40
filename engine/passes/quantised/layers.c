/* Makes int8 layers: of Conv, MatMul or Gemm, from dequantised bytes and constant 8-bit weights. */
#include "engine/core/element.h"
#include "engine/operators/matrix.h"
#include "engine/operators/transpose.h"
#include "engine/passes/quantised/quantised.h"

/* The kernels copy all that a window spans, holes and padding included. */
#define MAX_SPAN 256

typedef struct {
  ClikaNode *node;
  const ClikaNode *input, *weights;      /* their DequantizeLinear */
  guint channel_axis;                    /* of the weights, for the output's channels */
  const ClikaTransposeParams *transpose; /* between them and the layer, or NULL */
  gint64 channels;
  const ClikaValue *bias;
  float weight_factor, bias_factor;
} Layer;

static gboolean
match_input (Layer *layer)
{
  const ClikaNode *node = layer->input = layer->node->inputs[CLIKA_CONV_INPUT]->producer;

  return clika_node_is (node, "DequantizeLinear") && node->inputs[0]->type == CLIKA_TYPE_UINT8 &&
         clika_value_has_elements (node->inputs[0]) &&
         clika_value_is_per_tensor (node->inputs[CLIKA_QUANTISED_SCALE]) &&
         clika_value_is_per_tensor (clika_node_input (node, CLIKA_QUANTISED_ZERO));
}

/* Whether a scale or zero point of the weights is the same throughout each output channel. */
static gboolean
is_per_channel (const Layer *layer, const ClikaValue *value)
{
  const ClikaQuantiseParams *params = layer->weights->params;
  guint rank = layer->weights->inputs[0]->shape.rank;

  if (!value || !value->constant)
    return !value;
  if (clika_value_is_per_tensor (value))
    return TRUE;
  if (params->block_size != 1 || clika_tensor_get_count (value->constant) != layer->channels)
    return FALSE;
  return value->shape.rank == 1
             ? params->axis == layer->channel_axis
             : value->shape.rank == rank &&
                   value->shape.dims[layer->channel_axis].hint == layer->channels;
}

static gboolean
match_weights (Layer *layer)
{
  const ClikaNode *node = layer->node->inputs[CLIKA_CONV_WEIGHTS]->producer;

  if (clika_node_is (node, "Transpose")) {
    layer->transpose = node->params;
    layer->channel_axis = layer->transpose->source[layer->channel_axis];
    node = node->inputs[0]->producer;
  }
  if (!clika_node_is (node, "DequantizeLinear") || !node->inputs[0]->constant ||
      !clika_value_is_bytes (node->inputs[0]) || !clika_value_has_elements (node->inputs[0]))
    return FALSE;
  layer->weights = node;
  layer->channels = node->inputs[0]->shape.dims[layer->channel_axis].hint;
  return is_per_channel (layer, node->inputs[CLIKA_QUANTISED_SCALE]) &&
         is_per_channel (layer, clika_node_input (node, CLIKA_QUANTISED_ZERO));
}

static gboolean
match_operator (Layer *layer)
{
  const ClikaNode *node = layer->node;

  if (clika_node_is (node, "Conv")) {
    const ClikaWindow *window = &((const ClikaConvParams *) node->params)->window;

    for (guint axis = 0; axis < window->rank; axis++)
      if (clika_window_span (window, axis) > MAX_SPAN || window->stride[axis] > MAX_SPAN)
        return FALSE;
    return window->rank <= 2;
  }

  layer->channel_axis = 1;
  if (!clika_node_is (node, "Gemm"))
    return clika_node_is (node, "MatMul") && node->inputs[CLIKA_PRODUCT_RIGHT]->shape.rank == 2;

  const ClikaGemmParams *params = node->params;
  const ClikaValue *addend = clika_node_input (node, CLIKA_PRODUCT_ADDEND);
  layer->channel_axis = !params->transpose_b;
  layer->weight_factor = params->alpha;
  layer->bias_factor = params->beta;
  return !params->transpose_a &&
         !(addend && addend->shape.rank == 2 && addend->shape.dims[0].hint != 1);
}

/* Gives @node as input @index a vector with @factor times each channel's element of @from. */
static gboolean
add_vector (ClikaGraph *graph, const Layer *layer, ClikaNode *node, guint index, ClikaType type,
            const ClikaValue *from, double factor, GError **error)
{
  ClikaTensor *tensor = clika_tensor_new (type, 1, &layer->channels, error);

  if (!tensor)
    return FALSE;

  gconstpointer elements = from ? clika_tensor_get_data (from->constant) : NULL;
  gpointer to = clika_tensor_get_data (tensor);
  gint64 step = !clika_value_is_per_tensor (from);
  for (gint64 c = 0; c < layer->channels; c++)
    clika_element_set_float (
        type, to, c, from ? factor * clika_element_get_float (from->type, elements, c * step) : 0);
  clika_node_set_input (node, index, clika_graph_add_constant (graph, node->name, tensor));
  return TRUE;
}

/* A product reads its matrix either way, but a convolution's axes must be put in order. */
static ClikaValue *
get_codes (ClikaGraph *graph, const Layer *layer, GError **error)
{
  ClikaValue *codes = layer->weights->inputs[0];

  if (!layer->transpose || codes->shape.rank == 2)
    return codes;

  ClikaView stored = clika_view_of_tensor (codes->constant), from = stored;
  for (guint axis = 0; axis < from.rank; axis++) {
    from.shape[axis] = stored.shape[layer->transpose->source[axis]];
    from.strides[axis] = stored.strides[layer->transpose->source[axis]];
  }
  ClikaTensor *tensor = clika_tensor_new (from.type, from.rank, from.shape, error);
  if (!tensor)
    return NULL;

  ClikaView to = clika_view_of_tensor (tensor);
  clika_view_copy (&to, &from);
  return clika_graph_add_constant (graph, codes->name, tensor);
}

/* The node whose result the int8 layer gives: the layer, or for bare sums the Cast after it. */
static ClikaNode *
find_last_node (const Layer *layer)
{
  const ClikaValue *result = layer->node->outputs[0];
  ClikaNode *cast = clika_value_sole_user (result);

  if (result->type == CLIKA_TYPE_FLOAT32)
    return layer->node;
  return result->type == CLIKA_TYPE_FLOAT64 && clika_node_is (cast, "Cast") &&
                 cast->outputs[0]->type == CLIKA_TYPE_INT32 && !layer->bias &&
                 layer->weight_factor == 1 &&
                 clika_value_is_one (layer->input->inputs[CLIKA_QUANTISED_SCALE]) &&
                 clika_value_is_one (layer->weights->inputs[CLIKA_QUANTISED_SCALE])
             ? cast
             : NULL;
}

gboolean
clika_rewrite_int8_layer (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  Layer layer = {node, .bias = clika_node_input (node, CLIKA_CONV_BIAS), .weight_factor = 1,
                 .bias_factor = 1};

  if (!match_operator (&layer) || !match_input (&layer) || !match_weights (&layer) ||
      (layer.bias && !layer.bias->constant))
    return TRUE;

  const ClikaNode *last = find_last_node (&layer), *weights = layer.weights;
  if (!last)
    return TRUE;

  ClikaValue *codes = get_codes (graph, &layer, error);
  if (!codes)
    return FALSE;

  gboolean is_conv = clika_node_is (node, "Conv");
  ClikaNode *int8 =
      clika_graph_insert (graph, node, node->name, is_conv ? "clika.Int8Conv" : "clika.Int8MatMul",
                          layer.input->inputs[0], codes, last->outputs[0]);
  ClikaInt8LayerParams *params = int8->params;
  if (is_conv)
    params->conv = *(const ClikaConvParams *) node->params;
  params->has_columns_last = !is_conv && layer.channel_axis == 1;
  clika_node_set_input (int8, CLIKA_INT8_INPUT_SCALE, layer.input->inputs[CLIKA_QUANTISED_SCALE]);
  clika_node_set_input (int8, CLIKA_INT8_INPUT_ZERO,
                        clika_node_input (layer.input, CLIKA_QUANTISED_ZERO));
  clika_graph_replace_value (graph, last->outputs[0], int8->outputs[0]);
  return add_vector (graph, &layer, int8, CLIKA_INT8_WEIGHT_SCALES, CLIKA_TYPE_FLOAT32,
                     weights->inputs[CLIKA_QUANTISED_SCALE], layer.weight_factor, error) &&
         add_vector (graph, &layer, int8, CLIKA_INT8_WEIGHT_ZEROS, CLIKA_TYPE_INT32,
                     clika_node_input (weights, CLIKA_QUANTISED_ZERO), 1, error) &&
         (!layer.bias || add_vector (graph, &layer, int8, CLIKA_CONV_BIAS, CLIKA_TYPE_FLOAT32,
                                     layer.bias, layer.bias_factor, error));
}
