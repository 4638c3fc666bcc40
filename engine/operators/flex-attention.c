/* FlexAttention: attention whose scores and probabilities pass through graphs of the model's own.
 */
#include "engine/operators/attention.h"
#include "engine/operators/inline.h"
#include "engine/operators/interpreter.h"

/* Returns NULL on failure. */
static ClikaValue *
modify (ClikaBuilder *builder, const char *name, ClikaValue *value, GError **error)
{
  if (!value || !clika_attribute_present (builder->node, name))
    return value;

  const ClikaGraph *body = clika_rule_body (builder->node, name, 1, 1, error);
  return body ? clika_graph_apply_body (builder->graph, builder->node, body, value) : NULL;
}

/* The query heads that share a head of the values become an axis of their own. */
static ClikaValue *
weigh_values (ClikaBuilder *builder, ClikaValue *probabilities, ClikaType type)
{
  ClikaValue *values = builder->node->inputs[CLIKA_ATTENTION_VALUES];
  const ClikaDim *q = builder->node->inputs[CLIKA_ATTENTION_QUERIES]->shape.dims,
                 *v = values->shape.dims;
  ClikaShape grouped = {5, {q[0], v[1], clika_dim_floor_div (q[1], v[1]), q[2], v[2]}};
  ClikaShape shared = {5, {v[0], v[1], clika_dim (1), v[2], v[3]}};
  ClikaValue *product = clika_build (
      builder, "MatMul", clika_build_reshape (builder, probabilities, &grouped),
      clika_build_reshape (builder, clika_build_cast (builder, values, type), &shared));

  return clika_build_reshape (builder, product, &(ClikaShape){4, {q[0], q[1], q[2], v[3]}});
}

static gboolean
expand (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaAttentionSpec spec = CLIKA_ATTENTION_SPEC_INIT;
  ClikaType given = node->inputs[0]->type, type;

  if (clika_node_count_declared_inputs (node) != 3)
    return CLIKA_FAIL (error, INVALID_MODEL, "it must have three inputs");
  if (!clika_rule_type_attribute (node, "softmax_precision",
                                  given == CLIKA_TYPE_FLOAT64 ? given : CLIKA_TYPE_FLOAT32, &type,
                                  error))
    return FALSE;
  for (guint i = 0; i < 3; i++) {
    if (!clika_rule_check_rank (node->inputs[i], 4, 4, error))
      return FALSE;
    spec.inputs[i] = clika_build_cast (builder, node->inputs[i], type);
  }
  spec.params.scale = clika_attribute_float (node, "scale", 0);
  spec.params.stage = CLIKA_SCORES_SCALED;

  ClikaValue *result;
  if (clika_attribute_present (node, "score_mod") || clika_attribute_present (node, "prob_mod")) {
    result = modify (builder, "score_mod", clika_build_attention_scores (builder, &spec), error);
    result = modify (builder, "prob_mod", result ? clika_build (builder, "Softmax", result) : NULL,
                     error);
    if (!result)
      return FALSE;
    result = weigh_values (builder, result, type);
  } else {
    result = clika_build_attention (builder, &spec);
  }
  clika_build_output (builder, 0, clika_build_cast (builder, result, given));
  return TRUE;
}

const ClikaOperator clika_flex_attention_operators[] = {
    {CLIKA_SCHEMA ("ai.onnx.preview.FlexAttention", 3, CLIKA_ANY_NUMBER, 1), .expand = expand},
    {0},
};
