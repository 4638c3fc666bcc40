/* The operators on quantised values, each as DequantizeLinear, a float operator and
 * QuantizeLinear. passes/quantised turns that form into int8 kernels. */
#include <string.h>

#include "engine/operators/builder.h"
#include "engine/operators/quantise.h"

static ClikaValue *
get_input (const ClikaBuilder *builder, guint index)
{
  return clika_node_input (builder->node, index);
}

static gboolean
require_inputs (const ClikaBuilder *builder, const guint *indices, guint count, GError **error)
{
  for (guint i = 0; i < count; i++)
    if (!get_input (builder, indices[i]))
      return CLIKA_FAIL (error, INVALID_MODEL, "input %u is missing", indices[i]);
  return TRUE;
}

/* For those that follow an optional input, which the schema cannot ask for. */
#define REQUIRE_INPUTS(builder, error, ...) \
  require_inputs (builder, (guint[]){__VA_ARGS__}, G_N_ELEMENTS (((guint[]){__VA_ARGS__})), error)

static ClikaValue *
dequantise (ClikaBuilder *builder, ClikaValue *value, ClikaValue *scale, ClikaValue *zero, int axis)
{
  return clika_build_with_int (
      builder, clika_build (builder, "DequantizeLinear", value, scale, zero), "axis", axis);
}

/* Input @index, which its scale and zero point follow. */
static ClikaValue *
dequantise_input (ClikaBuilder *builder, guint index, int axis)
{
  return dequantise (builder, get_input (builder, index), get_input (builder, index + 1),
                     get_input (builder, index + 2), axis);
}

/* Makes @value the output, by the scale at input @scale and the zero point after it. Without a
 * zero point, it has the type of input @like. */
static gboolean
quantise_output (ClikaBuilder *builder, ClikaValue *value, guint scale, guint like)
{
  ClikaValue *zero = get_input (builder, scale + 1);

  value = clika_build (builder, "QuantizeLinear", value, get_input (builder, scale), zero);
  clika_build_with_int (builder, value, "output_dtype",
                        zero ? zero->type : get_input (builder, like)->type);
  clika_build_output (builder, 0, value);
  return TRUE;
}

/* ONNX Runtime's optimiser turns some operators channels-last. These two undo and redo that. */
static ClikaValue *
move_channels (ClikaBuilder *builder, ClikaValue *value, gboolean to_last)
{
  guint rank = get_input (builder, 0)->shape.rank;
  gboolean is_nhwc = strstr (builder->node->op->name, ".Nhwc") != NULL;
  gint64 order[CLIKA_MAX_RANK] = {0};

  if (!clika_attribute_int (builder->node, "channels_last", is_nhwc) || rank < 3)
    return value;
  for (guint axis = 1; axis < rank; axis++)
    order[axis] = (axis + (to_last ? 0 : rank - 3)) % (rank - 1) + 1;
  return clika_build_with_ints (builder, clika_build (builder, "Transpose", value), "perm", order,
                                rank);
}

static ClikaValue *
dequantise_image (ClikaBuilder *builder)
{
  return dequantise (builder, move_channels (builder, get_input (builder, 0), FALSE),
                     get_input (builder, 1), get_input (builder, 2), 1);
}

/* The operator that the entry's variant names, with the replaced node's attributes. */
static ClikaValue *
build_variant (ClikaBuilder *builder, ClikaValue *const *inputs, guint n_inputs)
{
  return clika_build_with_own_attributes (
      builder, clika_build_node (builder, builder->node->op->variant, inputs, n_inputs, 1));
}

/* The same, giving all of the replaced node's outputs. */
static gboolean
build_outputs (ClikaBuilder *builder, ClikaValue *const *inputs, guint n_inputs)
{
  const ClikaNode *node = builder->node;
  ClikaValue *first =
      clika_build_node (builder, node->op->variant, inputs, n_inputs, node->n_outputs);

  clika_build_with_own_attributes (builder, first);
  for (guint i = 0; i < node->n_outputs; i++)
    clika_build_output (builder, i, first->producer->outputs[i]);
  return TRUE;
}

static gboolean
expand_renamed (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  return build_outputs (builder, node->inputs, node->n_inputs);
}

static gboolean
expand_max_pool (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue *input = move_channels (builder, node->inputs[0], FALSE);

  clika_build_output (builder, 0,
                      move_channels (builder, build_variant (builder, &input, 1), TRUE));
  return TRUE;
}

static gboolean
expand_unary (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  if (!REQUIRE_INPUTS (builder, error, 3))
    return FALSE;

  ClikaValue *result = build_variant (builder, (ClikaValue *[]){dequantise_image (builder)}, 1);
  /* QLinearSoftmax names the version whose semantics it has. QLinearReduceMean lists its axes in
   * an attribute, as version 13 did. */
  result->producer->opset =
      (int) CLAMP (clika_attribute_int (node, "opset", 13), CLIKA_OLDEST_OPSET, CLIKA_NEWEST_OPSET);
  return quantise_output (builder, move_channels (builder, result, TRUE), 3, 0);
}

/* QLinearMatMul's vectors of scales run along the rows of one operand and the columns of the
 * other. */
static gboolean
expand_binary (ClikaBuilder *builder, ClikaNode *node G_GNUC_UNUSED, GError **error)
{
  if (!REQUIRE_INPUTS (builder, error, 3, 4, 6))
    return FALSE;

  ClikaValue *a = dequantise_input (builder, 0, -2), *b = dequantise_input (builder, 3, -1);
  return quantise_output (builder, build_variant (builder, (ClikaValue *[]){a, b}, 2), 6, 0);
}

static gboolean
expand_where (ClikaBuilder *builder, ClikaNode *node G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
  ClikaValue *x = dequantise_input (builder, 1, 1), *y = dequantise_input (builder, 4, 1);

  return quantise_output (builder, clika_build (builder, "Where", get_input (builder, 0), x, y), 7,
                          1);
}

static gboolean
expand_concat (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  guint count = (node->n_inputs - 2) / 3;

  if (!clika_rule_check_all_present (node, error))
    return FALSE;
  if (node->n_inputs != 2 + 3 * count)
    return CLIKA_FAIL (error, INVALID_MODEL, "each tensor must have a scale and a zero point");

  g_autofree ClikaValue **parts = g_new (ClikaValue *, count);
  for (guint i = 0; i < count; i++)
    parts[i] = dequantise_input (builder, 2 + 3 * i, 1);
  return quantise_output (builder, build_variant (builder, parts, count), 0, 1);
}

/* The optional int32 bias of a layer whose operands have their scales at inputs 1 and 4. */
static ClikaValue *
dequantise_bias (ClikaBuilder *builder, guint index)
{
  ClikaValue *bias = get_input (builder, index);

  if (!bias)
    return NULL;
  return clika_build (builder, "Mul",
                      clika_build_cast (builder, bias, get_input (builder, 1)->type),
                      clika_build (builder, "Mul", get_input (builder, 1), get_input (builder, 4)));
}

static gboolean
expand_conv (ClikaBuilder *builder, ClikaNode *node G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
  ClikaValue *input = dequantise_image (builder), *weights = dequantise_input (builder, 3, 0);
  ClikaValue *sums =
      build_variant (builder, (ClikaValue *[]){input, weights, dequantise_bias (builder, 8)}, 3);

  return quantise_output (builder, move_channels (builder, sums, TRUE), 6, 0);
}

static gboolean
expand_gemm (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue *a = dequantise_input (builder, 0, 0);
  ClikaValue *b = dequantise_input (builder, 3, clika_attribute_int (node, "transB", 0) ? 0 : 1);
  ClikaValue *sums =
      build_variant (builder, (ClikaValue *[]){a, b, dequantise_bias (builder, 6)}, 3);

  /* The bias is added to the integer sums, before alpha. */
  clika_build_with_float (builder, sums, "beta", clika_attribute_float (node, "alpha", 1));
  if (get_input (builder, 7))
    return quantise_output (builder, sums, 7, 0);
  clika_build_output (builder, 0, sums);
  return TRUE;
}

/* Input @index less its zero point, in float64, where sums of products are exact. */
static ClikaValue *
widen_input (ClikaBuilder *builder, guint index, int axis)
{
  return dequantise (builder, get_input (builder, index),
                     clika_build_scalar (builder, CLIKA_TYPE_FLOAT64, 1),
                     get_input (builder, index + 2), axis);
}

static gboolean
expand_integer (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  gboolean is_conv = g_str_equal (node->op->variant, "Conv");
  ClikaValue *a = widen_input (builder, 0, -2), *b = widen_input (builder, 1, is_conv ? 0 : -1);
  ClikaValue *sums = build_variant (builder, (ClikaValue *[]){a, b}, 2);

  clika_build_output (builder, 0, clika_build_cast (builder, sums, CLIKA_TYPE_INT32));
  return TRUE;
}

/* Makes the output @a times @b, plus the optional input @bias. */
static gboolean
multiply_and_add (ClikaBuilder *builder, ClikaValue *a, ClikaValue *b, guint bias)
{
  ClikaValue *sums = clika_build (builder, "MatMul", a, b);

  if (get_input (builder, bias))
    sums = clika_build (builder, "Add", sums, get_input (builder, bias));
  clika_build_output (builder, 0, sums);
  return TRUE;
}

static gboolean
expand_integer_to_float (ClikaBuilder *builder, ClikaNode *node G_GNUC_UNUSED,
                         GError **error G_GNUC_UNUSED)
{
  ClikaValue *operands[2];

  for (guint i = 0; i < 2; i++)
    operands[i] = dequantise (builder, get_input (builder, i), get_input (builder, 2 + i),
                              get_input (builder, 4 + i), (int) i - 2);
  return multiply_and_add (builder, operands[0], operands[1], 6);
}

static gboolean
expand_dynamic_matmul (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue **parts =
      clika_build_node (builder, "DynamicQuantizeLinear", node->inputs, 1, 3)->producer->outputs;
  ClikaValue *a = clika_build_node (builder, "DequantizeLinear", parts, 3, 1);

  return multiply_and_add (builder, a, dequantise_input (builder, 1, -1), 4);
}

static gboolean
expand_attention (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue *inputs[] = {NULL, NULL, node->inputs[2], get_input (builder, 5),
                          get_input (builder, 8)};

  for (guint i = 0; i < 2; i++)
    inputs[i] =
        dequantise (builder, node->inputs[i], node->inputs[3 + i], get_input (builder, 6 + i), -1);
  return build_outputs (builder, inputs, G_N_ELEMENTS (inputs));
}

/* Weights [directions, terms, gates] with a scale for each direction, or each gate of each. */
static ClikaValue *
dequantise_recurrent (ClikaBuilder *builder, guint weights, guint scale)
{
  ClikaValue *parameters[2];

  for (guint i = 0; i < 2; i++) {
    parameters[i] = get_input (builder, scale + i);
    const ClikaShape *shape = &parameters[i]->shape;
    if (shape->rank == 2)
      parameters[i] =
          clika_build_reshape (builder, parameters[i],
                               &(ClikaShape){3, {shape->dims[0], clika_dim (1), shape->dims[1]}});
  }
  return clika_build_transpose (
      builder, dequantise (builder, get_input (builder, weights), parameters[0], parameters[1], 0),
      "021");
}

/* Only the weights keep their rounding: recurrent state stays float32. */
static gboolean
expand_lstm (ClikaBuilder *builder, ClikaNode *node G_GNUC_UNUSED, GError **error)
{
  ClikaValue *inputs[8];

  if (!REQUIRE_INPUTS (builder, error, 8, 9, 10, 11))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++)
    inputs[i] = get_input (builder, i);
  inputs[1] = dequantise_recurrent (builder, 1, 8);
  inputs[2] = dequantise_recurrent (builder, 2, 10);
  return build_outputs (builder, inputs, G_N_ELEMENTS (inputs));
}

/* Input @index of a MatMulNBits as a row of @length numbers for each column of the product. */
static ClikaValue *
unpack_columns (ClikaBuilder *builder, guint index, gint64 bits, ClikaDim length)
{
  ClikaValue *packed = get_input (builder, index);
  ClikaDim columns = clika_dim (clika_attribute_int (builder->node, "N", 0));
  ClikaDim width =
      clika_dim_floor_div (clika_shape_product (&packed->shape, 0, packed->shape.rank), columns);
  ClikaValue *rows = clika_build_reshape (builder, packed, &(ClikaShape){2, {columns, width}});

  if (packed->type == CLIKA_TYPE_UINT8) {
    ClikaValue *count = clika_build_dim (builder, clika_dim_mul (width, clika_dim (8 / bits)));
    rows =
        clika_build_with_int (builder, clika_build (builder, "Unpack", rows, count), "bits", bits);
  }
  return clika_build_slice (builder, rows, 1, clika_dim (0), length);
}

static gboolean
expand_n_bits (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  gint64 bits = clika_attribute_int (node, "bits", 4);
  gint64 block_size = clika_attribute_int (node, "block_size", 0);
  ClikaDim depth = clika_dim (clika_attribute_int (node, "K", 0));
  ClikaValue *zero = get_input (builder, 3);

  if (block_size < 1 || depth.hint < 1 || clika_attribute_int (node, "N", 0) < 1)
    return CLIKA_FAIL (error, INVALID_MODEL, "K, N and block_size must be positive");
  if ((bits != 2 && bits != 4 && bits != 8) || (zero && zero->type != CLIKA_TYPE_UINT8) ||
      get_input (builder, 4) || clika_attribute_int (node, "weight_prepacked", 0))
    return CLIKA_FAIL (error, UNSUPPORTED,
                       "only 2, 4 or 8 bits with uint8 zero points are supported, without g_idx "
                       "or weight_prepacked");

  ClikaDim blocks = clika_dim_ceil_div (depth, clika_dim (block_size));
  ClikaValue *weights = unpack_columns (builder, 1, bits, depth);
  ClikaValue *scale = unpack_columns (builder, 2, bits, blocks);
  zero = zero ? unpack_columns (builder, 3, bits, blocks)
              : clika_build_scalar (builder, CLIKA_TYPE_UINT8, 1 << (bits - 1));
  weights = clika_build_with_int (builder, dequantise (builder, weights, scale, zero, 1),
                                  "block_size", block_size);
  return multiply_and_add (builder, get_input (builder, 0),
                           clika_build_transpose (builder, weights, "10"), 5);
}

#define ENTRY(op_name, least, most, function, float_op)                                 \
  {                                                                                     \
    CLIKA_SCHEMA (op_name, least, most, 1), .expand = (function), .variant = (float_op) \
  }
#define CONTRIB(op_name, ...) ENTRY ("com.microsoft." op_name, __VA_ARGS__)

const ClikaOperator clika_quantised_operators[] = {
    ENTRY ("ConvInteger", 2, 4, expand_integer, "Conv"),
    ENTRY ("MatMulInteger", 2, 4, expand_integer, "MatMul"),
    ENTRY ("QLinearConv", 8, 9, expand_conv, "Conv"),
    ENTRY ("QLinearMatMul", 8, 8, expand_binary, "MatMul"),
    CONTRIB ("DequantizeLinear", 2, 3, expand_renamed, "DequantizeLinear"),
    CONTRIB ("DynamicQuantizeMatMul", 3, 5, expand_dynamic_matmul, NULL),
    CONTRIB ("MatMulIntegerToFloat", 4, 7, expand_integer_to_float, NULL),
    CONTRIB ("MatMulNBits", 3, 6, expand_n_bits, NULL),
    CONTRIB ("NhwcMaxPool", 1, 1, expand_max_pool, "MaxPool"),
    CONTRIB ("QGemm", 6, 9, expand_gemm, "Gemm"),
    CONTRIB ("QLinearAdd", 2, 8, expand_binary, "Add"),
    CONTRIB ("QLinearAveragePool", 2, 5, expand_unary, "AveragePool"),
    CONTRIB ("QLinearConcat", 5, CLIKA_ANY_NUMBER, expand_concat, "Concat"),
    CONTRIB ("QLinearConv", 8, 9, expand_conv, "Conv"),
    CONTRIB ("QLinearGlobalAveragePool", 5, 5, expand_unary, "GlobalAveragePool"),
    CONTRIB ("QLinearLeakyRelu", 2, 5, expand_unary, "LeakyRelu"),
    CONTRIB ("QLinearMul", 2, 8, expand_binary, "Mul"),
    CONTRIB ("QLinearReduceMean", 2, 5, expand_unary, "ReduceMean"),
    CONTRIB ("QLinearSigmoid", 2, 5, expand_unary, "Sigmoid"),
    CONTRIB ("QLinearSoftmax", 2, 5, expand_unary, "Softmax"),
    CONTRIB ("QLinearWhere", 9, 9, expand_where, NULL),
    CONTRIB ("QuantizeLinear", 2, 3, expand_renamed, "QuantizeLinear"),
    {CLIKA_SCHEMA ("com.microsoft.DynamicQuantizeLSTM", 3, 12, 3), .expand = expand_lstm,
     .variant = "LSTM"},
    {CLIKA_SCHEMA ("com.microsoft.QAttention", 5, 9, 2), .expand = expand_attention,
     .variant = "com.microsoft.Attention"},
    {0},
};
