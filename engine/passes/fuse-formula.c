/* An element-wise node takes in the element-wise nodes whose results only it reads, so that a chain
 * of them is one pass over memory. */
#include "engine/operators/formula.h"
#include "engine/passes/rewrite.h"

/* A formula with the values that are its inputs. */
typedef struct {
  ClikaFormula formula;
  ClikaValue *inputs[CLIKA_FORMULA_MAX_INPUTS];
  int n_inputs;
} Group;

static gboolean
read_group (const ClikaNode *node, Group *group)
{
  if (!node || !clika_node_as_formula (node, &group->formula))
    return FALSE;
  for (group->n_inputs = 0; group->n_inputs < (int) node->n_inputs; group->n_inputs++)
    group->inputs[group->n_inputs] = node->inputs[group->n_inputs];
  return TRUE;
}

/* The operand that stands for @value, or -1 when there is no room for another input. */
static int
add_input (Group *group, ClikaValue *value)
{
  for (int i = 0; i < group->n_inputs; i++)
    if (group->inputs[i] == value)
      return i;
  if (group->n_inputs == CLIKA_FORMULA_MAX_INPUTS)
    return -1;
  group->inputs[group->n_inputs] = value;
  return group->n_inputs++;
}

/* Adds the terms of @from. Where they read @made, they take the result of the terms so far. */
static gboolean
append_terms (Group *to, const Group *from, const ClikaValue *made)
{
  int shift = to->formula.n_terms;

  if (shift + from->formula.n_terms > CLIKA_FORMULA_MAX_TERMS)
    return FALSE;
  for (int t = 0; t < from->formula.n_terms; t++) {
    ClikaTerm term = from->formula.terms[t];

    for (int *operand = term.operands; operand < term.operands + term.n_operands; operand++) {
      if (*operand >= CLIKA_FORMULA_MAX_INPUTS)
        *operand += shift;
      else if (from->inputs[*operand] == made)
        *operand = CLIKA_FORMULA_MAX_INPUTS + shift - 1;
      else
        *operand = add_input (to, from->inputs[*operand]);
      if (*operand < 0)
        return FALSE;
    }
    to->formula.terms[to->formula.n_terms++] = term;
  }
  return TRUE;
}

static gboolean
is_read_only_by (const ClikaValue *value, const ClikaNode *node)
{
  for (guint i = 0; i < value->uses->len; i++)
    if (g_array_index (value->uses, ClikaUse, i).node != node)
      return FALSE;
  return !value->is_output;
}

/* A smaller input would be computed again for each element that it is broadcast to. */
static gboolean
has_shape_of (const ClikaValue *value, const ClikaValue *other)
{
  for (guint axis = 0; axis < value->shape.rank; axis++)
    if (!clika_dim_same (value->shape.dims[axis], other->shape.dims[axis]))
      return FALSE;
  return value->shape.rank == other->shape.rank;
}

static gboolean
take_in (ClikaGraph *graph, ClikaNode *node, const ClikaValue *input)
{
  Group first, second, both = {0};

  if (!input || !is_read_only_by (input, node) || !has_shape_of (input, node->outputs[0]) ||
      !read_group (input->producer, &first) || !read_group (node, &second) ||
      !append_terms (&both, &first, NULL) || !append_terms (&both, &second, input))
    return FALSE;

  clika_node_become (node, "clika.Formula");
  g_free (node->params);
  node->params = g_memdup2 (&both.formula, sizeof both.formula);
  for (guint i = 0; i < MAX (node->n_inputs, (guint) both.n_inputs); i++)
    clika_node_set_input (node, i, (int) i < both.n_inputs ? both.inputs[i] : NULL);
  node->n_inputs = both.n_inputs;
  clika_graph_remove_node (graph, input->producer);
  return TRUE;
}

gboolean
clika_rewrite_fuse_formula (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  /* Each success changes the inputs, and may leave an earlier one with no other reader. */
  for (guint i = 0; (node->op->tags & CLIKA_OPERATOR_ELEMENTWISE) && i < node->n_inputs;)
    i = take_in (graph, node, node->inputs[i]) ? 0 : i + 1;
  return TRUE;
}
