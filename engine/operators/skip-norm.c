/* ONNX Runtime's normalisations that also do the sums before them. */
#include "engine/operators/attention.h"

#define DEFAULT_EPSILON 1e-12F

static ClikaValue *
add_if_present (ClikaBuilder *builder, ClikaValue *sum, ClikaValue *term)
{
  return term ? clika_build (builder, "Add", sum, term) : sum;
}

static void
normalize (ClikaBuilder *builder, ClikaValue *norm)
{
  float epsilon = clika_attribute_float (builder->node, "epsilon", DEFAULT_EPSILON);

  clika_build_output (builder, 0, clika_build_with_float (builder, norm, "epsilon", epsilon));
}

static gboolean
expand_skip (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  gboolean is_centered = node->op->max_inputs == 5;

  /* The bias comes first, where the product before can take both sums. */
  ClikaValue *sum =
      add_if_present (builder, node->inputs[0], clika_node_input (node, node->op->max_inputs - 1));
  sum = clika_build (builder, "Add", sum, node->inputs[1]);
  normalize (builder, is_centered
                          ? clika_build (builder, "LayerNormalization", sum, node->inputs[2],
                                         clika_node_input (node, 3))
                          : clika_build (builder, "RMSNormalization", sum, node->inputs[2]));
  clika_build_output (builder, 3, sum);
  for (guint i = 1; i < MIN (node->n_outputs, 3); i++)
    if (node->outputs[i] && (node->outputs[i]->is_output || node->outputs[i]->uses->len > 0))
      return CLIKA_FAIL (error, UNSUPPORTED, "the outputs for training are not supported");
  return TRUE;
}

enum {
  WORD_IDS,
  SEGMENT_IDS,
  WORD_TABLE,
  POSITION_TABLE,
  SEGMENT_TABLE,
  SCALE,
  BIAS,
  MASK,
  POSITION_IDS,
};

static gboolean
expand_embedding (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  const ClikaShape *ids = &node->inputs[WORD_IDS]->shape;
  ClikaValue *positions = clika_node_input (node, POSITION_IDS),
             *mask = clika_node_input (node, MASK);

  if (!clika_rule_check_rank (node->inputs[WORD_IDS], 2, 2, error))
    return FALSE;
  if (!positions)
    positions = clika_build_positions (builder, NULL, ids->dims[1]);

  ClikaValue *sum = clika_build (
      builder, "Add",
      clika_build (builder, "Gather", clika_node_input (node, WORD_TABLE), node->inputs[WORD_IDS]),
      clika_build (builder, "Gather", clika_node_input (node, POSITION_TABLE), positions));
  if (clika_node_input (node, SEGMENT_IDS))
    sum = clika_build (builder, "Add", sum,
                       clika_build (builder, "Gather", clika_node_input (node, SEGMENT_TABLE),
                                    node->inputs[SEGMENT_IDS]));
  normalize (builder, clika_build (builder, "LayerNormalization", sum,
                                   clika_node_input (node, SCALE), clika_node_input (node, BIAS)));
  clika_build_output (builder, 2, sum);

  /* How many tokens of each item are not padding. */
  ClikaValue *lengths =
      mask ? clika_build (builder, "ReduceSum", mask,
                          clika_build_dims (builder, &(ClikaDim){1, NULL}, 1))
           : clika_build_fill (builder, CLIKA_TYPE_INT32, 0, &(ClikaShape){1, {ids->dims[0]}});
  clika_build_output (builder, 1,
                      clika_build_reshape_last (builder, lengths, 0, (gint64[]){-1}, 1));
  return TRUE;
}

const ClikaOperator clika_skip_norm_operators[] = {
    {CLIKA_SCHEMA ("com.microsoft.SkipLayerNormalization", 3, 5, 4), .expand = expand_skip},
    {CLIKA_SCHEMA ("com.microsoft.SkipSimplifiedLayerNormalization", 3, 4, 4),
     .expand = expand_skip},
    {CLIKA_SCHEMA ("com.microsoft.EmbedLayerNormalization", 1, 9, 3), .expand = expand_embedding},
    {0},
};
