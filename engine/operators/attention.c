/* The fused attention that the others are made of. */
#include "engine/operators/attention.h"

#include <math.h>

#include "engine/operators/plain.h"

/* Beyond any tensor's size, and far from overflowing when a few are added. */
#define FAR ((gint64) 1 << 48)

static gboolean
check_heads (const ClikaShape *queries, const ClikaShape *keys, const ClikaShape *values,
             GError **error)
{
  if (!clika_dim_equal (queries->dims[0], keys->dims[0]) ||
      !clika_dim_equal (queries->dims[3], keys->dims[3]))
    return clika_rule_mismatch (queries, keys, "differ in their batch or their heads' size", error);
  for (guint axis = 0; axis < 3; axis++)
    if (!clika_dim_equal (keys->dims[axis], values->dims[axis]))
      return clika_rule_mismatch (keys, values, "do not have a value for each key", error);
  if (clika_dim_equal (queries->dims[1], keys->dims[1]))
    return TRUE;

  gint64 heads = clika_dim_fix (queries->dims[1]), key_heads = clika_dim_fix (keys->dims[1]);
  return (key_heads > 0 && heads % key_heads == 0) ||
         clika_rule_mismatch (queries, keys, "have heads that cannot be grouped", error);
}

static gboolean
infer_attention (ClikaNode *node, GError **error)
{
  ClikaAttentionParams *params = node->params;
  const ClikaValue *queries = node->inputs[CLIKA_ATTENTION_QUERIES];
  const ClikaShape *keys = &node->inputs[CLIKA_ATTENTION_KEYS]->shape;
  const ClikaShape *values = &node->inputs[CLIKA_ATTENTION_VALUES]->shape;
  const ClikaValue *mask = clika_node_input (node, CLIKA_ATTENTION_MASK);
  const ClikaValue *offset = clika_node_input (node, CLIKA_ATTENTION_OFFSET);

  for (guint i = 0; i <= CLIKA_ATTENTION_VALUES; i++)
    if (!clika_rule_check_rank (node->inputs[i], 4, 4, error) ||
        !clika_rule_check_types (node, i, i + 1, CLIKA_FLOATS, error))
      return FALSE;
  if (!clika_rule_check_types (node, CLIKA_ATTENTION_LENGTHS, CLIKA_ATTENTION_OFFSET,
                               CLIKA_INTEGERS, error) ||
      !check_heads (&queries->shape, keys, values, error))
    return FALSE;

  ClikaShape scores = queries->shape, result = queries->shape;
  scores.dims[3] = keys->dims[2];
  result.dims[3] = values->dims[3];
  if (mask && !clika_rule_check_broadcasts_to (mask, &scores, error))
    return FALSE;
  for (guint i = CLIKA_ATTENTION_LENGTHS; i <= CLIKA_ATTENTION_SHIFTS; i++)
    if (clika_node_input (node, i) &&
        !clika_rule_check_shape (node->inputs[i], &(ClikaShape){1, {scores.dims[0]}}, error))
      return FALSE;

  *params = (ClikaAttentionParams){
      .scale = clika_attribute_float (node, "scale", 0),
      .cap = clika_attribute_float (node, "cap", 0),
      .before = MIN (clika_attribute_int (node, "before", -1), FAR),
      .after = MIN (clika_attribute_int (node, "after", -1), FAR),
      .zero_when_blind = clika_attribute_int (node, "zero_when_blind", 0) != 0,
      .offset = offset ? clika_value_element (offset, 0) : clika_dim (0),
      .stage = clika_attribute_int (node, "stage", CLIKA_SCORES_NORMALIZED),
  };
  if (params->scale == 0)
    params->scale = 1 / sqrtf ((float) MAX (clika_dim_fix (keys->dims[3]), 1));
  clika_rule_set_output (node, 0, queries->type,
                         clika_attribute_present (node, "stage") ? &scores : &result);
  return TRUE;
}

static gint64
read_for_item (const ClikaCall *call, guint index, gint64 item, gint64 fallback)
{
  const ClikaView *view = clika_call_input (call, index);
  gint64 number = view ? clika_get_int (view, item * view->strides[0]) : fallback;

  return CLAMP (number, -FAR, FAR);
}

ClikaView
clika_attention_get_mask (const ClikaCall *call)
{
  const ClikaView *given = clika_call_input (call, CLIKA_ATTENTION_MASK);
  ClikaView scores = call->inputs[CLIKA_ATTENTION_QUERIES];

  scores.shape[3] = call->inputs[CLIKA_ATTENTION_KEYS].shape[2];
  return given ? clika_view_broadcast (given, &scores) : (ClikaView){0};
}

gint64
clika_attention_get_position (const ClikaCall *call, gint64 item)
{
  const ClikaAttentionParams *params = call->params;

  return clika_dim_evaluate (params->offset, call->dim_values) +
         read_for_item (call, CLIKA_ATTENTION_SHIFTS, item, 0);
}

gint64
clika_attention_get_length (const ClikaCall *call, gint64 item)
{
  gint64 n_keys = call->inputs[CLIKA_ATTENTION_KEYS].shape[2];
  gint64 length = read_for_item (call, CLIKA_ATTENTION_LENGTHS, item, n_keys);

  return CLAMP (length, 0, n_keys);
}

/* The offset of the keys or values that the query at @index attends to. */
static gint64
find_head (const ClikaCall *call, const ClikaView *view, const gint64 *index)
{
  gint64 group = call->inputs[CLIKA_ATTENTION_QUERIES].shape[1] / view->shape[1];

  return index[0] * view->strides[0] + index[1] / group * view->strides[1];
}

static double
get_bias (const ClikaCall *call, const gint64 *query, gint64 key)
{
  const ClikaAttentionParams *params = call->params;
  const ClikaView *mask = clika_call_input (call, CLIKA_ATTENTION_MASK);
  gint64 distance = key - query[2] - clika_attention_get_position (call, query[0]);
  gint64 index[] = {query[0], query[1], query[2], key};

  if (key >= clika_attention_get_length (call, query[0]) ||
      (params->before >= 0 && -distance > params->before) ||
      (params->after >= 0 && distance > params->after))
    return -INFINITY;
  return mask ? clika_get_float (mask, clika_broadcast_offset (mask, index, 4)) : 0;
}

static double
get_score (const ClikaCall *call, const ClikaCursor *query, gint64 key)
{
  const ClikaAttentionParams *params = call->params;
  const ClikaView *queries = &call->inputs[CLIKA_ATTENTION_QUERIES];
  const ClikaView *keys = &call->inputs[CLIKA_ATTENTION_KEYS];
  gint64 depth = keys->shape[3], first = find_head (call, keys, query->index) + key * depth;
  double bias = params->stage >= CLIKA_SCORES_MASKED ? get_bias (call, query->index, key) : 0;
  double score = 0;

  if (bias == -INFINITY)
    return bias;
  for (gint64 i = 0; i < depth; i++)
    score += clika_get_float (queries, query->flat * depth + i) * clika_get_float (keys, first + i);
  score *= params->scale;
  if (params->cap > 0 && params->stage >= CLIKA_SCORES_CAPPED)
    score = params->cap * tanh (score / params->cap);
  /* A huge finite mask swallows the score in float32, and a row of those is then uniform. */
  return queries->type == CLIKA_TYPE_FLOAT64 ? score + bias : (float) (score + bias);
}

/* Fills the scratch with one query's row of the scores. */
static const double *
score_query (const ClikaCall *call, const ClikaCursor *query)
{
  const ClikaAttentionParams *params = call->params;
  gint64 n_keys = call->inputs[CLIKA_ATTENTION_KEYS].shape[2];
  double *scores = call->scratch, peak = -INFINITY, sum = 0;

  for (gint64 key = 0; key < n_keys; key++) {
    scores[key] = get_score (call, query, key);
    peak = scores[key] > peak || isnan (scores[key]) ? scores[key] : peak;
  }
  if (params->stage != CLIKA_SCORES_NORMALIZED)
    return scores;

  gboolean gives_zeros = peak == -INFINITY && params->zero_when_blind;
  for (gint64 key = 0; key < n_keys; key++)
    sum += scores[key] = exp (scores[key] - peak);
  for (gint64 key = 0; key < n_keys; key++)
    scores[key] = gives_zeros ? 0 : scores[key] / sum;
  return scores;
}

static gsize
get_scratch_size (const ClikaCall *call)
{
  return call->inputs[CLIKA_ATTENTION_KEYS].shape[2] * sizeof (double);
}

static gboolean
run_scores (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  ClikaView rows = call->outputs[0];
  gint64 n_keys = rows.shape[--rows.rank];

  CLIKA_FOR_EACH (query, &rows) {
    const double *scores = score_query (call, &query);

    for (gint64 key = 0; key < n_keys; key++)
      clika_set_float (call->outputs, query.flat * n_keys + key, scores[key]);
  }
  return TRUE;
}

static gboolean
run_attention (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaView *values = &call->inputs[CLIKA_ATTENTION_VALUES];
  ClikaView rows = call->outputs[0];
  gint64 depth = rows.shape[--rows.rank];

  CLIKA_FOR_EACH (query, &rows) {
    const double *weights = score_query (call, &query);
    gint64 head = find_head (call, values, query.index);

    for (gint64 i = 0; i < depth; i++) {
      double sum = 0;

      for (gint64 key = 0; key < clika_attention_get_length (call, query.index[0]); key++)
        sum += weights[key] * clika_get_float (values, head + key * depth + i);
      clika_set_float (call->outputs, query.flat * depth + i, sum);
    }
  }
  return TRUE;
}

static double
count_attention (const ClikaCall *call)
{
  return 2.0 * (double) (clika_view_count (call->inputs) + clika_view_count (call->outputs)) *
         (double) call->inputs[CLIKA_ATTENTION_KEYS].shape[2];
}

static ClikaValue *
build_as (ClikaBuilder *builder, const char *op_name, ClikaAttentionSpec spec)
{
  spec.inputs[CLIKA_ATTENTION_OFFSET] = clika_build_dim (builder, spec.params.offset);

  ClikaValue *result =
      clika_build_node (builder, op_name, spec.inputs, CLIKA_ATTENTION_N_INPUTS, 1);
  clika_build_with_float (builder, result, "scale", spec.params.scale);
  clika_build_with_float (builder, result, "cap", spec.params.cap);
  clika_build_with_int (builder, result, "before", spec.params.before);
  clika_build_with_int (builder, result, "after", spec.params.after);
  return clika_build_with_int (builder, result, "zero_when_blind", spec.params.zero_when_blind);
}

ClikaValue *
clika_build_attention (ClikaBuilder *builder, const ClikaAttentionSpec *spec)
{
  return build_as (builder, "clika.Attention", *spec);
}

ClikaValue *
clika_build_attention_scores (ClikaBuilder *builder, const ClikaAttentionSpec *spec)
{
  return clika_build_with_int (builder, build_as (builder, "clika.AttentionScores", *spec), "stage",
                               spec->params.stage);
}

#define ENTRY(op_name, kernel)                                                  \
  {                                                                             \
    CLIKA_SCHEMA (op_name, 3, CLIKA_ATTENTION_N_INPUTS, 1),                     \
        .tags = CLIKA_OPERATOR_INTERNAL,                                        \
        .shape_inputs = CLIKA_INPUTS_FROM (CLIKA_ATTENTION_OFFSET),             \
        .params_size = sizeof (ClikaAttentionParams), .infer = infer_attention, \
        .scratch_size = get_scratch_size, .reference = (kernel),                \
        .count_operations = count_attention,                                    \
  }

const ClikaOperator clika_attention_operators[] = {
    ENTRY ("clika.Attention", run_attention),
    ENTRY ("clika.AttentionScores", run_scores),
    {0},
};
