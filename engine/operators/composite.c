/* Standard operators that are small graphs of others, and so run on their tuned kernels. */
#include "engine/operators/builder.h"

static gboolean
expand_mean_variance (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaType type = node->inputs[0]->type;
  ClikaType wide = type == CLIKA_TYPE_BFLOAT16 ? CLIKA_TYPE_FLOAT32 : type;
  ClikaDimList axes;

  if (!clika_rule_attribute_list (node, "axes", &axes, error))
    return FALSE;
  /* Before opset 9, a flag added the channels to the default. */
  if (!axes.present)
    axes = (ClikaDimList){TRUE,
                          clika_attribute_int (node, "across_channels", 0) ? 4 : 3,
                          {clika_dim (0), clika_dim (2), clika_dim (3), clika_dim (1)}};

  ClikaMoments moments =
      clika_build_moments (builder, clika_build_cast (builder, node->inputs[0], wide), &axes);
  ClikaValue *result = moments.centred;
  if (clika_attribute_int (node, "normalize_variance", 1))
    result = clika_build (builder, "Div", result,
                          clika_build_by (builder, "Add",
                                          clika_build (builder, "Sqrt", moments.variance), wide,
                                          clika_attribute_float (node, "epsilon", 1e-9F)));
  clika_build_output (builder, 0, clika_build_cast (builder, result, type));
  return TRUE;
}

static gboolean
expand_lp_normalization (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *input = node->inputs[0];
  gint64 p = clika_attribute_int (node, "p", 2);
  ClikaDimList axes = {TRUE, 1, {clika_dim (clika_attribute_int (node, "axis", -1))}};

  if (p != 1 && p != 2)
    return CLIKA_FAIL (error, INVALID_MODEL, "p must be 1 or 2");

  ClikaValue *norm = clika_build_reduce (builder, p == 1 ? "ReduceL1" : "ReduceL2", input, &axes);
  /* Zeros stay zeros. */
  ClikaValue *is_zero = clika_build_by (builder, "Equal", norm, input->type, 0);
  norm = clika_build (builder, "Add", norm, clika_build_cast (builder, is_zero, input->type));
  clika_build_output (builder, 0, clika_build (builder, "Div", input, norm));
  return TRUE;
}

static gboolean
expand_global_lp_pool (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *input = node->inputs[0];
  double p = clika_rule_norm_order (node);
  ClikaDimList axes = {0};

  if (!clika_rule_check_rank (input, 3, CLIKA_MAX_RANK, error))
    return FALSE;
  for (guint axis = 2; axis < input->shape.rank; axis++)
    axes.items[axes.count++] = clika_dim (axis);

  ClikaValue *powers =
      clika_build_by (builder, "Pow", clika_build (builder, "Abs", input), input->type, p);
  clika_build_output (builder, 0,
                      clika_build_by (builder, "Pow",
                                      clika_build_reduce (builder, "ReduceSum", powers, &axes),
                                      CLIKA_TYPE_FLOAT64, 1 / p));
  return TRUE;
}

static gboolean
expand_center_crop_pad (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  const ClikaShape *shape = &node->inputs[0]->shape;
  ClikaDim pads[2 * CLIKA_MAX_RANK] = {0}, two = clika_dim (2);
  guint axes[CLIKA_MAX_RANK], bits;
  ClikaDimList listed, sizes;

  if (!clika_rule_attribute_list (node, "axes", &listed, error) ||
      !clika_rule_axes (&listed, shape->rank, axes, &bits, error) ||
      !clika_rule_input_list (node, 1, &sizes, error))
    return FALSE;
  if (sizes.count != listed.count)
    return CLIKA_FAIL (error, INVALID_MODEL, "the shape must have %u entries", listed.count);
  for (guint i = 0; i < listed.count; i++) {
    ClikaDim extra = clika_dim_sub (sizes.items[i], shape->dims[axes[i]]);

    pads[axes[i]] = (clika_dim_less (extra, clika_dim (0)) ? clika_dim_ceil_div
                                                           : clika_dim_floor_div) (extra, two);
    pads[shape->rank + axes[i]] = clika_dim_sub (extra, pads[axes[i]]);
  }
  clika_build_output (builder, 0,
                      clika_build (builder, "Pad", node->inputs[0],
                                   clika_build_dims (builder, pads, 2 * shape->rank)));
  return TRUE;
}

/* The variant names the gate's activation. */
static gboolean
expand_gated (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *gate = node->inputs[0], *linear = node->inputs[1];
  ClikaType wide = gate->type == CLIKA_TYPE_BFLOAT16 ? CLIKA_TYPE_FLOAT32 : gate->type;
  ClikaValue *opened =
      clika_build_like (builder, node->op->variant, clika_build_cast (builder, gate, wide));
  ClikaValue *product =
      clika_build (builder, "Mul", opened, clika_build_cast (builder, linear, wide));

  clika_build_output (builder, 0, clika_build_cast (builder, product, gate->type));
  return clika_rule_check_like (linear, gate->type, &gate->shape, error);
}

static gboolean
expand_grouped_matmul (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *input = node->inputs[0], *weights = node->inputs[1], *groups = node->inputs[2];
  ClikaValue *bias = clika_node_input (node, 3);
  gboolean transposed = clika_attribute_int (node, "transB", 0) != 0;
  ClikaDim rows = input->shape.dims[0], columns = weights->shape.dims[transposed ? 1 : 2];
  ClikaShape shape = {3, {rows, groups->shape.dims[1], columns}};

  if (!clika_rule_check_rank (input, 2, 2, error) ||
      !clika_rule_check_rank (weights, 3, 3, error) ||
      !clika_rule_check_shape (groups, &(ClikaShape){2, {rows, shape.dims[1]}}, error) ||
      !clika_rule_check_like (bias, input->type,
                              &(ClikaShape){2, {weights->shape.dims[0], columns}}, error))
    return FALSE;

  /* Every group's product costs less than a copy of the weights for each token. */
  ClikaValue *all =
      clika_build (builder, "MatMul", input,
                   clika_build_transpose (builder, weights, transposed ? "021" : "012"));
  all = clika_build_transpose (builder, all, "102");
  if (bias)
    all = clika_build (builder, "Add", all, bias);
  clika_build_output (builder, 0,
                      clika_build_with_int (
                          builder,
                          clika_build (builder, "GatherND", all,
                                       clika_build_reshape (
                                           builder, groups,
                                           &(ClikaShape){3, {rows, shape.dims[1], clika_dim (1)}})),
                          "batch_dims", 1));
  return TRUE;
}

static gboolean
expand_causal_conv (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *input = node->inputs[0], *weights = node->inputs[1],
             *past = clika_node_input (node, 3);
  gint64 dilation = clika_attribute_int (node, "dilation", 1);
  const ClikaDim *sizes = input->shape.dims;
  ClikaDim history =
      clika_dim_mul (clika_dim_sub (weights->shape.dims[2], clika_dim (1)), clika_dim (dilation));
  guint activated = FALSE;

  if (!clika_rule_check_rank (input, 3, 3, error) ||
      !clika_rule_check_rank (weights, 3, 3, error) ||
      !clika_rule_check_like (past, input->type, &(ClikaShape){3, {sizes[0], sizes[1], history}},
                              error) ||
      !clika_rule_choice (node, "activation", (const char *[]){"none", "silu", "swish", NULL},
                          &activated, error))
    return FALSE;

  ClikaValue *output = input;
  ClikaValue *all = past
                        ? clika_build_concat (builder, past, input, 2)
                        : clika_build (builder, "Pad", input,
                                       clika_build_dims (builder, (ClikaDim[6]){[2] = history}, 6));
  if (clika_dim_less (clika_dim (0), sizes[2])) {
    output = clika_build (builder, "Conv", all, weights, clika_node_input (node, 2));
    clika_build_with_int (builder, output, "group", clika_dim_fix (sizes[1]));
    clika_build_with_ints (builder, output, "dilations", &dilation, 1);
  }
  clika_build_output (builder, 0, activated ? clika_build (builder, "Swish", output) : output);
  clika_build_output (
      builder, 1, clika_build_slice (builder, all, 2, sizes[2], clika_dim_add (sizes[2], history)));
  return TRUE;
}

static gboolean
expand_cross_entropy (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue *logarithms = clika_build_with_int (
      builder, clika_build (builder, "LogSoftmax", node->inputs[0]), "axis", 1);

  clika_build_output (builder, 0,
                      clika_build_like (builder, "NegativeLogLikelihoodLoss", logarithms,
                                        node->inputs[1], clika_node_input (node, 2)));
  clika_build_output (builder, 1, logarithms);
  return TRUE;
}

const ClikaOperator clika_composite_operators[] = {
    {CLIKA_SCHEMA ("MeanVarianceNormalization", 1, 1, 1), .expand = expand_mean_variance},
    {CLIKA_SCHEMA ("LpNormalization", 1, 1, 1), .expand = expand_lp_normalization},
    {CLIKA_SCHEMA ("GlobalLpPool", 1, 1, 1), .expand = expand_global_lp_pool},
    {CLIKA_SCHEMA ("CenterCropPad", 2, 2, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .expand = expand_center_crop_pad},
    {CLIKA_SCHEMA ("GeGLU", 2, 2, 1), .expand = expand_gated, .variant = "Gelu"},
    {CLIKA_SCHEMA ("SwiGLU", 2, 2, 1), .expand = expand_gated, .variant = "Swish"},
    {CLIKA_SCHEMA ("GroupedMatMul", 3, 4, 1), .expand = expand_grouped_matmul},
    {CLIKA_SCHEMA ("CausalConvWithState", 2, 4, 2), .expand = expand_causal_conv},
    {CLIKA_SCHEMA ("SoftmaxCrossEntropyLoss", 2, 3, 2), .expand = expand_cross_entropy},
    {0},
};
