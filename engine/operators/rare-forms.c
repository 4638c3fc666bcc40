#include "engine/operators/rare-forms.h"

gboolean
clika_gemm_is_rare (ClikaNode *node)
{
  const ClikaValue *a = clika_node_input (node, 0);

  return a && (!clika_type_is_float (a->type) || (node->opset >= 29 && a->shape.rank != 2));
}

static ClikaValue *
scale (ClikaBuilder *builder, ClikaValue *value, ClikaType type, float factor)
{
  return factor == 1 ? value : clika_build_by (builder, "Mul", value, type, factor);
}

gboolean
clika_gemm_expand (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *a = node->inputs[0], *b = node->inputs[1], *c = clika_node_input (node, 2);
  float beta = clika_attribute_float (node, "beta", 1);
  gboolean swaps_a = clika_attribute_int (node, "transA", 0) && a->shape.rank > 1;
  gboolean swaps_b = clika_attribute_int (node, "transB", 0) != 0;
  ClikaShape shape = a->shape;

  if (!clika_rule_check_rank (a, 1, CLIKA_MAX_RANK, error) ||
      !clika_rule_check_rank (b, 2, 2, error))
    return FALSE;
  if (swaps_a)
    shape.dims[shape.rank - 2] = shape.dims[shape.rank - 1];
  shape.dims[shape.rank - 1] = b->shape.dims[!swaps_b];

  ClikaValue *result =
      clika_build (builder, "MatMul", swaps_a ? clika_build_swap (builder, a, a->shape.rank) : a,
                   swaps_b ? clika_build_swap (builder, b, 2) : b);
  result = scale (builder, result, a->type, clika_attribute_float (node, "alpha", 1));
  if (c && beta != 0)
    result = clika_build (builder, "Add", result, scale (builder, c, a->type, beta));
  clika_build_output (builder, 0, result);
  return !c || clika_rule_check_broadcasts_to (c, &shape, error);
}

gboolean
clika_batch_norm_is_rare (ClikaNode *node)
{
  const ClikaValue *scales = clika_node_input (node, 1);

  return clika_attribute_int (node, "training_mode", 0) ||
         (!clika_attribute_int (node, "spatial", 1) && scales && scales->shape.rank > 1);
}

/* Blends the batch's statistic into the running one of input @index. */
static void
update_running (ClikaBuilder *builder, guint index, ClikaValue *statistic)
{
  ClikaValue *old = builder->node->inputs[index];
  float momentum = clika_attribute_float (builder->node, "momentum", 0.9F);

  statistic =
      clika_build_reshape (builder, clika_build_cast (builder, statistic, old->type), &old->shape);
  clika_build_output (builder, index - 2,
                      clika_build (builder, "Add", scale (builder, old, old->type, momentum),
                                   scale (builder, statistic, old->type, 1 - momentum)));
}

gboolean
clika_batch_norm_expand (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *input = node->inputs[0], *operands[5], *centred;
  gboolean training = clika_attribute_int (node, "training_mode", 0) != 0;
  ClikaDimList axes = {0};

  if (!clika_rule_check_rank (input, 2, CLIKA_MAX_RANK, error))
    return FALSE;
  if (node->n_outputs > (training ? 3 : 1))
    return CLIKA_FAIL (error, INVALID_MODEL, "it has too many outputs");
  for (guint i = 1; i < 5; i++) {
    operands[i] = clika_build_cast (builder, node->inputs[i], input->type);
    if (training)
      operands[i] = clika_build_column (builder, operands[i], input->shape.rank - 1);
  }
  for (guint axis = 0; axis < input->shape.rank; axis++)
    if (axis != 1)
      axes.items[axes.count++] = clika_dim (axis);
  if (training) {
    ClikaMoments moments = clika_build_moments (builder, input, &axes);

    centred = moments.centred;
    operands[3] = moments.mean;
    operands[4] = moments.variance;
    update_running (builder, 3, operands[3]);
    update_running (builder, 4, operands[4]);
  } else {
    centred = clika_build (builder, "Sub", input, operands[3]);
  }

  ClikaValue *deviation =
      clika_build (builder, "Sqrt",
                   clika_build_by (builder, "Add", operands[4], input->type,
                                   clika_attribute_float (node, "epsilon", 1e-5F)));
  ClikaValue *scaled =
      clika_build (builder, "Mul", centred, clika_build (builder, "Div", operands[1], deviation));
  clika_build_output (builder, 0, clika_build (builder, "Add", scaled, operands[2]));
  return TRUE;
}

gboolean
clika_dropout_is_rare (ClikaNode *node)
{
  const ClikaValue *training = clika_node_input (node, 2);

  return training && clika_rule_check_scalar (training, NULL) &&
         clika_value_float_element (training, 0) != 0;
}

gboolean
clika_dropout_expand (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *input = node->inputs[0], *given = clika_node_input (node, 1);

  if (given && !clika_rule_check_scalar (given, error))
    return FALSE;

  double ratio = given ? clika_value_float_element (given, 0) : 0.5;
  ClikaValue *draws = clika_build (builder, "RandomUniformLike", input);
  if (clika_attribute_present (node, "seed"))
    clika_build_with_float (builder, draws, "seed", (float) clika_attribute_int (node, "seed", 0));

  ClikaValue *mask = clika_build_by (builder, "GreaterOrEqual", draws, input->type, ratio);
  ClikaValue *kept =
      clika_build (builder, "Mul", input, clika_build_cast (builder, mask, input->type));
  clika_build_output (builder, 0, clika_build_by (builder, "Div", kept, input->type, 1 - ratio));
  clika_build_output (builder, 1, mask);
  return TRUE;
}
