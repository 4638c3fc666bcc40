/* The fused operators that ONNX Runtime's optimiser writes. Each is taken apart, and the passes
 * fuse the parts again for our kernels. */
#include "engine/operators/builder.h"
#include "engine/operators/elementwise.h"

/* Applies the activation that the node names, if it names one. */
static gboolean
finish (ClikaBuilder *builder, ClikaValue *value, const float *coefficients, gsize count,
        GError **error)
{
  const char *name = clika_attribute_string (builder->node, "activation", "");
  ClikaType type = builder->node->inputs[0]->type;
  ClikaFunction function;

  if (g_str_equal (name, "Clip") && count == 2) {
    value =
        clika_build (builder, "Clip", value, clika_build_scalar (builder, type, coefficients[0]),
                     clika_build_scalar (builder, type, coefficients[1]));
  } else if (*name) {
    if (!clika_function_find (name, &function, error))
      return FALSE;
    value = clika_build (builder, function.name, value);
    if (function.alpha && count > 0)
      clika_build_with_float (builder, value, function.alpha, coefficients[0]);
    if (function.beta && count > 1)
      clika_build_with_float (builder, value, function.beta, coefficients[1]);
  }
  clika_build_output (builder, 0, value);
  return TRUE;
}

static gboolean
expand_conv (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *sums = clika_build_like (builder, "Conv", node->inputs[0], node->inputs[1],
                                       clika_node_input (node, 2));
  gsize count;
  const float *coefficients = clika_attribute_floats (node, "activation_params", &count);

  if (clika_node_input (node, 3))
    sums = clika_build (builder, "Add", sums, node->inputs[3]);
  return finish (builder, sums, coefficients, count, error);
}

static gboolean
expand_gemm (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  const char *second =
      clika_attribute_present (node, "activation_gamma") ? "activation_gamma" : "activation_beta";
  float coefficients[] = {clika_attribute_float (node, "activation_alpha", 0),
                          clika_attribute_float (node, second, 0)};
  gsize count = clika_attribute_present (node, second)
                    ? 2
                    : clika_attribute_present (node, "activation_alpha");

  return finish (builder,
                 clika_build_like (builder, "Gemm", node->inputs[0], node->inputs[1],
                                   clika_node_input (node, 2)),
                 coefficients, count, error);
}

/* With @moves_batch, the first axis goes behind the batch's. */
static ClikaValue *
orient (ClikaBuilder *builder, ClikaValue *value, gboolean swaps, gboolean moves_batch)
{
  guint rank = value->shape.rank;
  char order[CLIKA_MAX_RANK + 1] = "";

  if (rank < 2)
    return value;
  for (guint axis = 0; axis < rank; axis++)
    order[axis] = (char) ('0' + (moves_batch && axis + 1 < rank ? (axis + 1) % (rank - 1) : axis));
  value = clika_build_transpose (builder, value, order);
  return swaps ? clika_build_swap (builder, value, rank) : value;
}

static gboolean
expand_matmul (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue *a = orient (builder, node->inputs[0], clika_attribute_int (node, "transA", 0) != 0,
                          clika_attribute_int (node, "transBatchA", 0) != 0);
  ClikaValue *b = orient (builder, node->inputs[1], clika_attribute_int (node, "transB", 0) != 0,
                          clika_attribute_int (node, "transBatchB", 0) != 0);
  ClikaValue *product = clika_build (builder, "MatMul", a, b);
  float alpha = clika_attribute_float (node, "alpha", 1);

  clika_build_output (builder, 0,
                      alpha == 1
                          ? product
                          : clika_build_by (builder, "Mul", product, node->inputs[0]->type, alpha));
  return TRUE;
}

static ClikaValue *
add_bias (ClikaBuilder *builder, const ClikaNode *node)
{
  return clika_node_input (node, 1) ? clika_build (builder, "Add", node->inputs[0], node->inputs[1])
                                    : node->inputs[0];
}

/* The variant is the approximation. */
static gboolean
expand_gelu (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue *result = clika_build (builder, "Gelu", add_bias (builder, node));

  clika_build_output (builder, 0,
                      clika_build_with_string (result, "approximate", node->op->variant));
  return TRUE;
}

static gboolean
expand_quick_gelu (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  clika_build_output (
      builder, 0,
      clika_build_with_float (builder, clika_build (builder, "Swish", node->inputs[0]), "alpha",
                              clika_attribute_float (node, "alpha", 1.702F)));
  return TRUE;
}

static gboolean
expand_split_gelu (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue *sums = add_bias (builder, node);
  ClikaValue *linear = clika_build_node (builder, "Split", &sums, 1, 2);

  clika_build_with_int (builder, clika_build_with_int (builder, linear, "axis", -1), "num_outputs",
                        2);
  clika_build_output (builder, 0,
                      clika_build (builder, "GeGLU", linear->producer->outputs[1], linear));
  return TRUE;
}

static gboolean
expand_bias_add (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  clika_build_output (builder, 0,
                      clika_build (builder, "Add", add_bias (builder, node), node->inputs[2]));
  return TRUE;
}

static gboolean
expand_group_norm (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  gboolean channels_last = clika_attribute_int (node, "channels_last", 1) != 0;
  ClikaValue *image =
      clika_build_transpose (builder, node->inputs[0], channels_last ? "0312" : "0123");

  image = clika_build_like (builder, "GroupNormalization", image, node->inputs[1], node->inputs[2]);
  clika_build_with_int (builder, image, "num_groups", clika_attribute_int (node, "groups", 0));
  if (clika_attribute_int (node, "activation", 0))
    image = clika_build (builder, "Swish", image);
  clika_build_output (builder, 0,
                      clika_build_transpose (builder, image, channels_last ? "0231" : "0123"));
  return TRUE;
}

static gboolean
expand_channels_last_conv (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue *image = clika_build_transpose (builder, node->inputs[0], "0312");
  ClikaValue *weights = clika_build_transpose (builder, node->inputs[1], "0312");

  image = clika_build_like (builder, "Conv", image, weights, clika_node_input (node, 2));
  clika_build_output (builder, 0, clika_build_transpose (builder, image, "0231"));
  return TRUE;
}

const ClikaOperator clika_fused_operators[] = {
    {CLIKA_SCHEMA ("com.microsoft.FusedConv", 2, 4, 1), .expand = expand_conv},
    {CLIKA_SCHEMA ("com.microsoft.NhwcConv", 2, 3, 1), .expand = expand_channels_last_conv},
    {CLIKA_SCHEMA ("com.microsoft.FusedGemm", 2, 3, 1), .expand = expand_gemm},
    {CLIKA_SCHEMA ("com.microsoft.FusedMatMul", 2, 2, 1), .expand = expand_matmul},
    {CLIKA_SCHEMA ("com.microsoft.TransposeMatMul", 2, 2, 1), .expand = expand_matmul},
    {CLIKA_SCHEMA ("com.microsoft.Gelu", 1, 1, 1), .expand = expand_gelu, .variant = "none"},
    {CLIKA_SCHEMA ("com.microsoft.BiasGelu", 2, 2, 1), .expand = expand_gelu, .variant = "none"},
    {CLIKA_SCHEMA ("com.microsoft.FastGelu", 1, 2, 1), .expand = expand_gelu, .variant = "tanh"},
    {CLIKA_SCHEMA ("com.microsoft.QuickGelu", 1, 1, 1), .expand = expand_quick_gelu},
    {CLIKA_SCHEMA ("com.microsoft.BiasSplitGelu", 2, 2, 1), .expand = expand_split_gelu},
    {CLIKA_SCHEMA ("com.microsoft.BiasAdd", 3, 3, 1), .expand = expand_bias_add},
    {CLIKA_SCHEMA ("com.microsoft.GroupNorm", 3, 3, 1), .expand = expand_group_norm},
    {0},
};
