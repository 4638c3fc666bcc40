/* Conversions between element types. */
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

static void
set_result (ClikaNode *node, ClikaType type)
{
  const ClikaValue *input = node->inputs[0];
  gboolean fits = input->dims != NULL;

  clika_rule_set_output (node, 0, type, &input->shape);
  if (fits && type == CLIKA_TYPE_BOOL) {
    for (gint64 i = 0, count = clika_rule_begin_dims (node); i < count; i++)
      node->outputs[0]->dims[i] = clika_dim (!clika_dim_equal (input->dims[i], clika_dim (0)));
    return;
  }
  for (gint64 i = 0; fits && i < clika_value_count (input); i++)
    fits = clika_dim_fits (input->dims[i], type);
  if (fits)
    clika_rule_pass_dims (node);
}

static gboolean
infer_cast (ClikaNode *node, GError **error)
{
  ClikaType type;

  if (!clika_rule_type_attribute (node, "to", CLIKA_TYPE_NONE, &type, error))
    return FALSE;
  set_result (node, type);
  return TRUE;
}

static gboolean
infer_cast_like (ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  set_result (node, node->inputs[1]->type);
  /* Only the type was wanted, and the node now folds whenever its first input is constant. */
  clika_node_set_input (node, 1, NULL);
  return TRUE;
}

static gboolean
run_cast (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaView *input = &call->inputs[0], *output = &call->outputs[0];

  clika_elements_convert (output->type, output->data, input->type, input->data,
                          clika_view_count (output));
  return TRUE;
}

/* The types as the model has them, before float16 is widened. */
typedef struct {
  ClikaType from, to;
} BitCastParams;

static gboolean
infer_bit_cast (ClikaNode *node, GError **error)
{
  BitCastParams *params = node->params;
  const ClikaValue *input = node->inputs[0];
  ClikaType type;

  if (!clika_rule_type_attribute (node, "to", CLIKA_TYPE_NONE, &type, error))
    return FALSE;
  params->to = clika_attribute_int (node, "to", type);
  params->from = input->type == CLIKA_TYPE_FLOAT32 && clika_type_size (params->to) == 2
                     ? CLIKA_TYPE_FLOAT16
                     : input->type;
  if (clika_type_size (params->from) != clika_type_size (params->to))
    return CLIKA_FAIL (error, TYPE_MISMATCH, "%s and %s differ in size",
                       clika_type_name (params->from), clika_type_name (params->to));
  clika_rule_set_output (node, 0, type, &input->shape);
  return TRUE;
}

static gboolean
run_bit_cast (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const BitCastParams *params = call->params;
  const ClikaView *input = call->inputs, *output = call->outputs;

  CLIKA_FOR_EACH (at, output) {
    guint64 bits = 0;

    clika_elements_convert (params->from, &bits, input->type, clika_view_at (input, at.index), 1);
    clika_elements_convert (output->type, clika_view_at (output, at.index), params->to, &bits, 1);
  }
  return TRUE;
}

const ClikaOperator clika_cast_operators[] = {
    {CLIKA_SCHEMA ("Cast", 1, 1, 1), .tags = CLIKA_OPERATOR_ELEMENTWISE, .infer = infer_cast,
     .reference = run_cast},
    {CLIKA_SCHEMA ("CastLike", 2, 2, 1), .tags = CLIKA_OPERATOR_ELEMENTWISE,
     .infer = infer_cast_like, .reference = run_cast},
    {CLIKA_SCHEMA ("BitCast", 1, 1, 1), .params_size = sizeof (BitCastParams),
     .infer = infer_bit_cast, .reference = run_bit_cast},
    {0},
};
