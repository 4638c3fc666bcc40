/* ONNX Runtime's Attention, MultiHeadAttention and GroupQueryAttention. */
#include "engine/operators/attention.h"

#define DEFAULT_MASK_VALUE (-10000)

static gboolean
refuse_input (const ClikaNode *node, guint index, const char *name, GError **error)
{
  return !clika_node_input (node, index) ||
         CLIKA_FAIL (error, UNSUPPORTED, "%s is not supported", name);
}

static gboolean
refuse_flag (ClikaNode *node, const char *name, GError **error)
{
  return clika_attribute_int (node, name, 0) <= 0 ||
         CLIKA_FAIL (error, UNSUPPORTED, "%s is not supported", name);
}

/* Whether each key comes before the position that entry @part of each item's bounds gives. */
static ClikaValue *
is_before_bound (ClikaBuilder *builder, ClikaValue *bounds, gint64 part, ClikaDim batch,
                 ClikaDim n_keys)
{
  ClikaDim first = clika_dim_mul (batch, clika_dim (part));

  bounds = clika_build_slice (builder, bounds, 0, first, clika_dim_add (first, batch));
  bounds = clika_build_unsqueeze (builder, clika_build_cast (builder, bounds, CLIKA_TYPE_INT64), 1);
  return clika_build (builder, "Less", clika_build_positions (builder, NULL, n_keys), bounds);
}

/* The mask is an end for each item, those and then their starts, or a flag for each key or for each
 * query and key. */
static gboolean
add_masks (ClikaBuilder *builder, ClikaAttentionSpec *spec, ClikaValue *given, ClikaValue *bias,
           ClikaDim n_keys, GError **error)
{
  ClikaNode *node = builder->node;
  ClikaDim batch = node->inputs[0]->shape.dims[0];
  ClikaValue *sees;

  spec->inputs[CLIKA_ATTENTION_MASK] = bias;
  if (!given)
    return TRUE;
  if (!clika_rule_check_rank (given, 1, 3, error))
    return FALSE;
  if (given->shape.rank > 1) {
    sees = clika_build (builder, "Greater", given, clika_build_scalar (builder, given->type, 0));
  } else {
    sees = is_before_bound (builder, given, 0, batch, n_keys);
    if (clika_dim_equal (given->shape.dims[0], clika_dim_add (batch, batch)))
      sees = clika_build (
          builder, "And", sees,
          clika_build (builder, "Not", is_before_bound (builder, given, 1, batch, n_keys)));
    else if (!clika_rule_check_shape (given, &(ClikaShape){1, {batch}}, error))
      return FALSE;
  }
  for (guint rank = MAX (given->shape.rank, 2); rank < 4; rank++)
    sees = clika_build_unsqueeze (builder, sees, 1);

  ClikaValue *mask = clika_build_additive_mask (
      builder, sees, CLIKA_TYPE_FLOAT32,
      clika_attribute_float (node, "mask_filter_value", DEFAULT_MASK_VALUE));
  spec->inputs[CLIKA_ATTENTION_MASK] = bias ? clika_build (builder, "Add", mask, bias) : mask;
  return TRUE;
}

static gboolean
start_spec (ClikaNode *node, ClikaAttentionSpec *spec, gint64 *heads, GError **error)
{
  *spec = (ClikaAttentionSpec) CLIKA_ATTENTION_SPEC_INIT;
  spec->params.scale = clika_attribute_float (node, "scale", 0);
  if (clika_attribute_int (node, "unidirectional", 0) != 0)
    spec->params.after = 0;
  return clika_rule_heads (node, "num_heads", heads, error);
}

/* Cuts [batch, tokens, all widths] into the queries, keys and values. */
static void
split_projection (ClikaBuilder *builder, ClikaAttentionSpec *spec, ClikaValue *joined,
                  const ClikaDim *widths, const gint64 *heads)
{
  ClikaDim start = clika_dim (0);

  for (guint i = 0; i <= CLIKA_ATTENTION_VALUES; i++) {
    ClikaDim end = clika_dim_add (start, widths[i]);

    spec->inputs[i] = clika_build_split_heads (
        builder, clika_build_slice (builder, joined, 2, start, end), heads[i]);
    start = end;
  }
}

static void
finish (ClikaBuilder *builder, const ClikaAttentionSpec *spec)
{
  clika_build_output (builder, 0,
                      clika_build_join_heads (builder, clika_build_attention (builder, spec)));
}

static gboolean
expand_attention (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *weights = node->inputs[1], *bias = clika_node_input (node, 2),
             *pasts = clika_node_input (node, 4);
  ClikaDimList widths;
  ClikaAttentionSpec spec;
  gint64 heads;

  if (!start_spec (node, &spec, &heads, error) || !refuse_flag (node, "do_rotary", error) ||
      !refuse_flag (node, "past_present_share_buffer", error) ||
      !clika_rule_check_rank (node->inputs[0], 3, 3, error) ||
      !clika_rule_check_rank (weights, 2, 2, error) ||
      (pasts && !clika_rule_check_rank (pasts, 5, 5, error)) ||
      !clika_rule_attribute_list (node, "qkv_hidden_sizes", &widths, error))
    return FALSE;
  if (widths.count != 0 && widths.count != 3)
    return CLIKA_FAIL (error, INVALID_MODEL, "qkv_hidden_sizes has %u entries, not 3",
                       widths.count);

  ClikaValue *projected = clika_build (builder, "MatMul", node->inputs[0], weights);
  ClikaDim third = clika_dim_floor_div (weights->shape.dims[1], clika_dim (3));
  if (bias)
    projected = clika_build (builder, "Add", projected, bias);
  split_projection (builder, &spec, projected,
                    widths.count ? widths.items : (ClikaDim[]){third, third, third},
                    (gint64[]){heads, heads, heads});

  ClikaValue **present = &spec.inputs[CLIKA_ATTENTION_KEYS];
  for (guint i = 0; pasts && i < 2; i++) {
    ClikaValue *past =
        clika_build (builder, "Gather", pasts, clika_build_dim (builder, clika_dim (i)));

    present[i] = clika_build_concat (builder, past, present[i], 2);
    spec.params.offset = pasts->shape.dims[3];
  }
  if (node->n_outputs > 1 && node->outputs[1])
    clika_build_output (builder, 1,
                        clika_build_concat (builder, clika_build_unsqueeze (builder, present[0], 0),
                                            clika_build_unsqueeze (builder, present[1], 0), 0));
  if (!add_masks (builder, &spec, clika_node_input (node, 3), clika_node_input (node, 5),
                  clika_dim_add (spec.params.offset, node->inputs[0]->shape.dims[1]), error))
    return FALSE;
  finish (builder, &spec);
  return TRUE;
}

/* Operand @index of MultiHeadAttention, before its bias. It comes with its heads side by side,
 * already split, or packed as [batch, tokens, heads, operands, depth] in an earlier input. */
static ClikaValue *
take_operand (ClikaBuilder *builder, guint index, gint64 heads, GError **error)
{
  guint holder = index;

  while (!clika_node_input (builder->node, holder))
    holder--;

  ClikaValue *value = builder->node->inputs[holder];
  if (!clika_rule_check_rank (value, holder == index ? 3 : 5, 5, error))
    return NULL;
  if (value->shape.rank < 5)
    return value->shape.rank == 4 ? value : clika_build_split_heads (builder, value, heads);
  value =
      clika_build (builder, "Gather", value, clika_build_dim (builder, clika_dim (index - holder)));
  return clika_build_transpose (builder, clika_build_with_int (builder, value, "axis", 3), "0213");
}

static gboolean
expand_multi_head (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *bias = clika_node_input (node, 3), *keys = clika_node_input (node, 1);
  const ClikaShape *queries = &node->inputs[0]->shape;
  ClikaAttentionSpec spec;
  gint64 heads;

  if (!start_spec (node, &spec, &heads, error) ||
      !refuse_input (node, 8, "past_sequence_length", error) ||
      !refuse_input (node, 9, "cache_indirection", error))
    return FALSE;
  for (guint i = 0; i <= CLIKA_ATTENTION_VALUES; i++)
    if (!(spec.inputs[i] = take_operand (builder, i, heads, error)))
      return FALSE;

  /* Keys that come split are a cache, which has had its bias. */
  gboolean is_cached = keys && keys->shape.rank == 4;
  ClikaDim width = queries->rank == 3
                       ? queries->dims[2]
                       : clika_dim_mul (queries->dims[queries->rank - 1], clika_dim (heads));
  for (guint i = 0; bias && i <= (is_cached ? CLIKA_ATTENTION_QUERIES : CLIKA_ATTENTION_VALUES);
       i++) {
    ClikaDim start = clika_dim_mul (width, clika_dim (i));
    ClikaDim end =
        i == CLIKA_ATTENTION_VALUES ? clika_dim (G_MAXINT64) : clika_dim_add (start, width);
    ClikaValue *part = clika_build_reshape_last (
        builder, clika_build_slice (builder, bias, 0, start, end), 0, (gint64[]){heads, 1, -1}, 3);

    spec.inputs[i] = clika_build (builder, "Add", spec.inputs[i], part);
  }

  ClikaDim n_new = keys ? keys->shape.dims[is_cached ? 2 : 1] : queries->dims[1];
  if (!clika_attention_add_past (builder, &spec, 6, error) ||
      !add_masks (builder, &spec, clika_node_input (node, 4), clika_node_input (node, 5),
                  clika_dim_add (spec.params.offset, n_new), error))
    return FALSE;
  finish (builder, &spec);
  spec.params.stage = CLIKA_SCORES_MASKED;
  if (node->n_outputs > 3 && node->outputs[3])
    clika_build_output (builder, 3, clika_build_attention_scores (builder, &spec));
  return TRUE;
}

enum {
  GROUP_PAST_KEYS = 3,
  GROUP_PAST_VALUES,
  GROUP_LAST_KEYS,
  GROUP_TOTAL_LENGTH,
  GROUP_COSINES,
  GROUP_SINES,
  GROUP_POSITIONS,
  GROUP_BIAS,
  GROUP_HEAD_SINK,
  GROUP_N_INPUTS,
};

static gboolean
split_groups (ClikaBuilder *builder, ClikaNode *node, ClikaAttentionSpec *spec, ClikaShape *cache,
              GError **error)
{
  const ClikaShape *queries = &node->inputs[0]->shape;
  gboolean is_packed = !clika_node_input (node, 1);
  gint64 heads[3];

  if (!start_spec (node, spec, &heads[0], error) ||
      !clika_rule_heads (node, "kv_num_heads", &heads[1], error) ||
      !clika_rule_check_rank (node->inputs[0], 3, 3, error))
    return FALSE;
  if (is_packed == (clika_node_input (node, 2) != NULL))
    return CLIKA_FAIL (error, INVALID_MODEL, "it has only one of key and value");
  heads[2] = heads[1];

  ClikaDim depth = clika_dim_floor_div (queries->dims[2],
                                        clika_dim (heads[0] + (is_packed ? 2 * heads[1] : 0))),
           widths[3];
  for (guint i = 0; i <= CLIKA_ATTENTION_VALUES; i++) {
    widths[i] = clika_dim_mul (depth, clika_dim (heads[i]));
    spec->inputs[i] =
        is_packed ? NULL : clika_build_split_heads (builder, node->inputs[i], heads[i]);
  }
  if (is_packed)
    split_projection (builder, spec, node->inputs[0], widths, heads);
  *cache = (ClikaShape){4, {queries->dims[0], clika_dim (heads[1]), clika_dim (0), depth}};
  return TRUE;
}

static gboolean
rotate_groups (ClikaBuilder *builder, ClikaNode *node, ClikaAttentionSpec *spec, GError **error)
{
  ClikaRotation rotation = {clika_node_input (node, GROUP_COSINES),
                            clika_node_input (node, GROUP_SINES),
                            clika_node_input (node, GROUP_POSITIONS), clika_dim (0),
                            clika_attribute_int (node, "rotary_interleaved", 0) != 0};

  if (!rotation.cosines || !rotation.sines)
    return CLIKA_FAIL (error, INVALID_MODEL, "do_rotary needs cos_cache and sin_cache");
  if (!rotation.positions)
    rotation.positions = clika_build_positions (builder, spec->inputs[CLIKA_ATTENTION_SHIFTS],
                                                node->inputs[0]->shape.dims[1]);
  if (!clika_rule_check_rotation (&rotation, error))
    return FALSE;
  rotation.half = rotation.cosines->shape.dims[1];
  for (guint i = 0; i <= CLIKA_ATTENTION_KEYS; i++)
    spec->inputs[i] = clika_build_rotation (builder, spec->inputs[i], &rotation);
  return TRUE;
}

/* The new keys and values go after each item's own, in a cache that grows if it has to. */
static gboolean
update_cache (ClikaBuilder *builder, ClikaNode *node, ClikaAttentionSpec *spec, ClikaShape room,
              ClikaDim total, GError **error)
{
  for (guint i = 0; i < 2; i++) {
    ClikaValue *past = clika_node_input (node, GROUP_PAST_KEYS + i),
               **present = &spec->inputs[CLIKA_ATTENTION_KEYS + i];

    if (past && !clika_rule_check_rank (past, 4, 4, error))
      return FALSE;
    room.dims[2] =
        past ? clika_dim_max (clika_dim_sub (total, past->shape.dims[2]), clika_dim (0)) : total;

    ClikaValue *cache = clika_build_fill (builder, CLIKA_TYPE_FLOAT32, 0, &room);
    if (past)
      cache = clika_build_concat (builder, past, cache, 2);
    *present = clika_build (builder, "TensorScatter", cache, *present,
                            spec->inputs[CLIKA_ATTENTION_SHIFTS]);
    clika_build_output (builder, 1 + i, *present);
  }
  return TRUE;
}

static gboolean
expand_group_query (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *last_keys = clika_node_input (node, GROUP_LAST_KEYS),
             *total = clika_node_input (node, GROUP_TOTAL_LENGTH);
  gint64 window = clika_attribute_int (node, "local_window_size", -1);
  ClikaAttentionSpec spec;
  ClikaShape cache;

  if (!last_keys || !total)
    return CLIKA_FAIL (error, INVALID_MODEL, "seqlens_k or total_sequence_length is missing");
  if (!refuse_input (node, GROUP_HEAD_SINK, "head_sink", error) ||
      !refuse_flag (node, "smooth_softmax", error) || !refuse_flag (node, "qk_output", error) ||
      !clika_rule_check_scalar (total, error) ||
      !split_groups (builder, node, &spec, &cache, error))
    return FALSE;

  ClikaValue *lengths =
      clika_build (builder, "Add", clika_build_cast (builder, last_keys, CLIKA_TYPE_INT64),
                   clika_build_dim (builder, clika_dim (1)));
  lengths = clika_build_reshape_last (builder, lengths, 0, (gint64[]){-1}, 1);
  /* A prompt that is padded starts at 0 all the same. */
  ClikaValue *n_old = clika_build (builder, "Sub", lengths,
                                   clika_build_dim (builder, node->inputs[0]->shape.dims[1]));
  spec.inputs[CLIKA_ATTENTION_SHIFTS] =
      clika_build (builder, "Max", n_old, clika_build_dim (builder, clika_dim (0)));
  spec.inputs[CLIKA_ATTENTION_LENGTHS] = lengths;
  spec.inputs[CLIKA_ATTENTION_MASK] = clika_node_input (node, GROUP_BIAS);
  spec.params.cap = clika_attribute_float (node, "softcap", 0);
  spec.params.before = window > 0 ? window - 1 : -1;
  spec.params.after = 0;

  if ((clika_attribute_int (node, "do_rotary", 0) != 0 &&
       !rotate_groups (builder, node, &spec, error)) ||
      !update_cache (builder, node, &spec, cache, clika_value_element (total, 0), error))
    return FALSE;
  for (guint i = CLIKA_ATTENTION_KEYS; i <= CLIKA_ATTENTION_VALUES; i++)
    spec.inputs[i] = clika_build_slice (builder, spec.inputs[i], 2, clika_dim (0),
                                        clika_value_element (total, 0));
  finish (builder, &spec);
  return TRUE;
}

const ClikaOperator clika_multi_head_operators[] = {
    {CLIKA_SCHEMA ("com.microsoft.Attention", 2, 7, 2), .expand = expand_attention},
    {CLIKA_SCHEMA ("com.microsoft.MultiHeadAttention", 1, 10, 4), .expand = expand_multi_head},
    {CLIKA_SCHEMA ("com.microsoft.GroupQueryAttention", 1, GROUP_N_INPUTS, 4),
     .shape_inputs = 1U << GROUP_TOTAL_LENGTH, .expand = expand_group_query},
    {0},
};
