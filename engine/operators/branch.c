/* If. */
#include "engine/graph/copy.h"
#include "engine/operators/builder.h"

/* By the condition. */
typedef struct {
  const ClikaGraph *branches[2];
} IfParams;

static gboolean
read_branches (ClikaNode *node, IfParams *params, GError **error)
{
  static const char *const names[] = {"else_branch", "then_branch"};

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    const ClikaGraph *branch = params->branches[i] = clika_attribute_graph (node, names[i]);

    if (!branch)
      return CLIKA_FAIL (error, INVALID_MODEL, "\"%s\" is missing", names[i]);
    if (branch->n_declared > 0 || branch->outputs->len != node->n_outputs)
      return CLIKA_FAIL (error, INVALID_MODEL, "\"%s\" must have no inputs and %u outputs",
                         names[i], node->n_outputs);
  }
  return clika_node_count_declared_inputs (node) == 1 ||
         CLIKA_FAIL (error, INVALID_MODEL, "it must have one input");
}

static gboolean
expand_if (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  IfParams params;

  if (!read_branches (node, &params, error) ||
      !clika_rule_check_types (node, 0, 1, CLIKA_BOOLS, error) ||
      !clika_rule_check_scalar (node->inputs[0], error))
    return FALSE;
  clika_graph_inline_body (builder->graph, node,
                           params.branches[clika_value_float_element (node->inputs[0], 0) != 0]);
  return TRUE;
}

const ClikaOperator clika_branch_operators[] = {
    {CLIKA_SCHEMA ("If", 1, CLIKA_ANY_NUMBER, CLIKA_ANY_NUMBER), .shape_inputs = 1 << 0,
     .expand = expand_if},
    {0},
};
