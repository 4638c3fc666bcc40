/* If. Where a plan can know the condition, the branch is inlined; otherwise it is interpreted. */
#include "engine/operators/builder.h"
#include "engine/operators/inline.h"
#include "engine/operators/interpreter.h"

/* By the condition. */
typedef struct {
  const ClikaGraph *branches[2];
} IfParams;

static gboolean
read_branches (ClikaNode *node, IfParams *params, GError **error)
{
  static const char *const names[] = {"else_branch", "then_branch"};

  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    params->branches[i] = clika_rule_body (node, names[i], 0, node->n_outputs, error);
    if (!params->branches[i])
      return FALSE;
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

static gboolean
infer_if (ClikaNode *node, GError **error)
{
  return read_branches (node, node->params, error);
}

static gboolean
interpret_if (ClikaInterpreter *interpreter, GError **error)
{
  const IfParams *params = interpreter->node->params;
  gint64 condition = 0;

  if (!clika_expect_integer (interpreter->inputs[0], "the condition", &condition, error) ||
      !interpreter->run_body (interpreter, params->branches[condition != 0], error))
    return FALSE;
  for (guint i = 0; i < interpreter->node->n_outputs; i++)
    interpreter->outputs[i] = g_steal_pointer (&interpreter->results[i]);
  return TRUE;
}

const ClikaOperator clika_branch_operators[] = {
    {CLIKA_SCHEMA ("If", 1, CLIKA_ANY_NUMBER, CLIKA_ANY_NUMBER), .shape_inputs = 1 << 0,
     .params_size = sizeof (IfParams), .infer = infer_if, .expand = expand_if,
     .interpret = interpret_if},
    {0},
};
