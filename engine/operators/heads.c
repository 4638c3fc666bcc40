/* The standard Attention, and the handling of heads that it shares with ONNX Runtime's operators.
 */
#include <float.h>
#include <math.h>

#include "engine/operators/attention.h"

#define MAX_HEADS (1 << 20)

gboolean
clika_rule_heads (ClikaNode *node, const char *name, gint64 *heads, GError **error)
{
  *heads = clika_attribute_int (node, name, 0);
  return (*heads > 0 && *heads <= MAX_HEADS) ||
         CLIKA_FAIL (error, INVALID_MODEL, "%s is missing or out of range", name);
}

ClikaValue *
clika_build_split_heads (ClikaBuilder *builder, ClikaValue *value, gint64 heads)
{
  return clika_build_transpose (
      builder, clika_build_reshape_last (builder, value, 2, (gint64[]){heads, -1}, 2), "0213");
}

ClikaValue *
clika_build_join_heads (ClikaBuilder *builder, ClikaValue *value)
{
  return clika_build_reshape_last (builder, clika_build_transpose (builder, value, "0213"), 2,
                                   (gint64[]){-1}, 1);
}

ClikaValue *
clika_build_additive_mask (ClikaBuilder *builder, ClikaValue *sees, ClikaType type, double fill)
{
  return clika_build (builder, "Where", sees, clika_build_scalar (builder, type, 0),
                      clika_build_scalar (builder, type, fill));
}

enum {
  MASK = 3,
  PAST_KEYS,
  PAST_VALUES,
  LENGTHS,
};

/* A mask may be shorter than the keys, and then hides the rest. */
static ClikaValue *
convert_mask (ClikaBuilder *builder, ClikaValue *given, ClikaType type, ClikaDim n_keys)
{
  ClikaValue *mask = given->type == CLIKA_TYPE_BOOL
                         ? clika_build_additive_mask (builder, given, type, -INFINITY)
                         : clika_build_cast (builder, given, type);
  ClikaShape rest = given->shape;

  if (rest.rank == 0 || !clika_dim_less (rest.dims[rest.rank - 1], n_keys) ||
      (builder->node->opset < 24 && clika_dim_equal (rest.dims[rest.rank - 1], clika_dim (1))))
    return mask;
  rest.dims[rest.rank - 1] = clika_dim_sub (n_keys, rest.dims[rest.rank - 1]);
  return clika_build_concat (builder, mask, clika_build_fill (builder, type, -INFINITY, &rest), -1);
}

static gboolean
read_attention_params (ClikaNode *node, ClikaAttentionParams *params, GError **error)
{
  gint64 stage = clika_attribute_int (node, "qk_matmul_output_mode", CLIKA_SCORES_SCALED);

  params->scale = clika_attribute_float (node, "scale", 0);
  params->cap = clika_attribute_float (node, "softcap", 0);
  params->before = clika_attribute_int (node, "left_window_size", -1);
  params->after = clika_attribute_int (node, "right_window_size", -1);
  if (params->before < -1 || params->after < -1 || stage < 0 || stage > CLIKA_SCORES_NORMALIZED)
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "a window size or qk_matmul_output_mode is out of range");
  params->stage = stage;
  if (clika_attribute_int (node, "is_causal", 0) != 0)
    params->after = 0;
  /* Zero stands for the usual scale from here on. */
  if (params->scale == 0 && clika_attribute_present (node, "scale"))
    params->scale = FLT_MIN;
  return TRUE;
}

gboolean
clika_attention_add_past (ClikaBuilder *builder, ClikaAttentionSpec *spec, guint first,
                          GError **error)
{
  ClikaValue *past[] = {clika_node_input (builder->node, first),
                        clika_node_input (builder->node, first + 1)};

  if (!past[0] != !past[1])
    return CLIKA_FAIL (error, INVALID_MODEL, "it has only one of past_key and past_value");
  if (past[0] && !clika_rule_check_rank (past[0], 4, 4, error))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (past); i++) {
    ClikaValue **present = &spec->inputs[CLIKA_ATTENTION_KEYS + i];

    if (past[0])
      *present = clika_build_concat (builder, past[i], *present, 2);
    clika_build_output (builder, 1 + i, *present);
  }
  spec->params.offset = past[0] ? past[0]->shape.dims[2] : clika_dim (0);
  return TRUE;
}

static gboolean
expand_attention (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaAttentionSpec spec = CLIKA_ATTENTION_SPEC_INIT;
  const ClikaValue *queries = node->inputs[0];
  ClikaValue *mask = clika_node_input (node, MASK), *lengths = clika_node_input (node, LENGTHS);
  guint rank = queries->shape.rank;

  if (!clika_rule_check_rank (queries, 3, 4, error) ||
      !read_attention_params (node, &spec.params, error))
    return FALSE;
  for (guint i = 0; i <= CLIKA_ATTENTION_VALUES; i++) {
    gint64 heads = 0;

    if (!clika_rule_check_rank (node->inputs[i], rank, rank, error) ||
        (rank == 3 &&
         !clika_rule_heads (node, i == 0 ? "q_num_heads" : "kv_num_heads", &heads, error)))
      return FALSE;
    spec.inputs[i] =
        rank == 3 ? clika_build_split_heads (builder, node->inputs[i], heads) : node->inputs[i];
  }
  if (!clika_attention_add_past (builder, &spec, PAST_KEYS, error))
    return FALSE;

  ClikaDim n_keys = clika_dim_add (spec.params.offset, node->inputs[1]->shape.dims[rank - 2]);
  if (mask)
    spec.inputs[CLIKA_ATTENTION_MASK] = convert_mask (builder, mask, queries->type, n_keys);
  if (lengths && clika_node_input (node, PAST_KEYS))
    return CLIKA_FAIL (error, INVALID_MODEL, "it has both nonpad_kv_seqlen and past_key");
  if (lengths) {
    /* The last query stands at the last key. */
    spec.inputs[CLIKA_ATTENTION_LENGTHS] = spec.inputs[CLIKA_ATTENTION_SHIFTS] = lengths;
    spec.params.offset = clika_dim_sub (clika_dim (0), queries->shape.dims[rank - 2]);
  }

  ClikaValue *result = clika_build_attention (builder, &spec);
  clika_build_output (builder, 0, rank == 3 ? clika_build_join_heads (builder, result) : result);
  if (node->n_outputs > 3 && node->outputs[3])
    clika_build_output (builder, 3, clika_build_attention_scores (builder, &spec));
  return TRUE;
}

const ClikaOperator clika_head_operators[] = {
    {CLIKA_SCHEMA ("Attention", 3, 7, 4), .expand = expand_attention},
    {0},
};
