#include "engine/operators/formula.h"

#include <math.h>

#include "engine/operators/elementwise.h"
#include "engine/operators/match.h"
#include "engine/operators/rule.h"

typedef enum {
  ANY,        /* of any type */
  VARIADIC,   /* the same, from left to right over any number of inputs */
  SWAPPED,    /* of any type, with the operands in the other order */
  FLOAT,      /* of float32 */
  PARAMETRIC, /* the same, with the coefficients of a ClikaFunction */
} Form;

typedef struct {
  const char *op;
  Form form;
  ClikaTermKind kind;
  ClikaBinary binary;
} Spelling;

static const Spelling spellings[] = {
    {"Add", ANY, CLIKA_TERM_BINARY, CLIKA_BINARY_ADD},
    {"Sub", ANY, CLIKA_TERM_BINARY, CLIKA_BINARY_SUBTRACT},
    {"Mul", ANY, CLIKA_TERM_BINARY, CLIKA_BINARY_MULTIPLY},
    {"Div", ANY, CLIKA_TERM_BINARY, CLIKA_BINARY_DIVIDE},
    {"Pow", FLOAT, CLIKA_TERM_BINARY, CLIKA_BINARY_POWER},
    {"PRelu", FLOAT, CLIKA_TERM_BINARY, CLIKA_BINARY_PRELU},
    {"Sum", VARIADIC, CLIKA_TERM_BINARY, CLIKA_BINARY_ADD},
    {"Max", VARIADIC, CLIKA_TERM_BINARY, CLIKA_BINARY_MAX},
    {"Min", VARIADIC, CLIKA_TERM_BINARY, CLIKA_BINARY_MIN},
    {"Equal", ANY, .kind = CLIKA_TERM_EQUAL},
    {"Less", ANY, .kind = CLIKA_TERM_LESS},
    {"LessOrEqual", ANY, .kind = CLIKA_TERM_LESS_OR_EQUAL},
    {"Greater", SWAPPED, .kind = CLIKA_TERM_LESS},
    {"GreaterOrEqual", SWAPPED, .kind = CLIKA_TERM_LESS_OR_EQUAL},
    {"Where", SWAPPED, .kind = CLIKA_TERM_CHOOSE},
    {"Cast", ANY, .kind = CLIKA_TERM_CAST},
    {"CastLike", ANY, .kind = CLIKA_TERM_CAST},
    {"Neg", ANY, .kind = CLIKA_TERM_NEGATE},
    {"Abs", ANY, .kind = CLIKA_TERM_ABS},
    {"Relu", ANY, .kind = CLIKA_TERM_RELU}, /* of float32 it is an activation */
    {"And", ANY, .kind = CLIKA_TERM_AND},
    {"Or", ANY, .kind = CLIKA_TERM_OR},
    {"Xor", ANY, .kind = CLIKA_TERM_XOR},
    {"Not", ANY, .kind = CLIKA_TERM_NOT},
    {"IsNaN", FLOAT, .kind = CLIKA_TERM_IS_NAN},
    {"Reciprocal", FLOAT, .kind = CLIKA_TERM_RECIPROCAL},
    {"Sign", FLOAT, .kind = CLIKA_TERM_SIGN},
    {"Floor", FLOAT, .kind = CLIKA_TERM_FLOOR},
    {"Ceil", FLOAT, .kind = CLIKA_TERM_CEIL},
    {"Round", FLOAT, .kind = CLIKA_TERM_ROUND},
    {"Log", FLOAT, .kind = CLIKA_TERM_LOG},
    {"Sin", FLOAT, .kind = CLIKA_TERM_SIN},
    {"Cos", FLOAT, .kind = CLIKA_TERM_COS},
    {"Atan", FLOAT, .kind = CLIKA_TERM_ATAN},
    {"Softplus", FLOAT, .kind = CLIKA_TERM_SOFTPLUS},
    {"Softsign", FLOAT, .kind = CLIKA_TERM_SOFTSIGN},
    {"Gelu", FLOAT, .kind = CLIKA_TERM_TANH_GELU}, /* the exact one is an activation */
    {"Celu", PARAMETRIC, .kind = CLIKA_TERM_CELU},
    {"Swish", PARAMETRIC, .kind = CLIKA_TERM_SWISH},
    {"ThresholdedRelu", PARAMETRIC, .kind = CLIKA_TERM_THRESHOLD},
};

/* The one element of a constant, or NaN. */
static double
get_scalar (const ClikaValue *value)
{
  return value->constant && clika_value_count (value) == 1 ? clika_value_float_element (value, 0)
                                                           : NAN;
}

/* Adds a term that combines the result so far, at first input 0, with input @index. */
static void
continue_with (ClikaFormula *formula, ClikaTerm term, ClikaBinary binary, int index)
{
  term.kind = CLIKA_TERM_BINARY;
  term.binary = binary;
  term.n_operands = 2;
  term.operands[0] = formula->n_terms ? CLIKA_FORMULA_MAX_INPUTS + formula->n_terms - 1 : 0;
  term.operands[1] = index;
  formula->terms[formula->n_terms++] = term;
}

static gboolean
spell (const ClikaNode *node, const Spelling *spelling, ClikaTerm term, ClikaFormula *formula)
{
  if (spelling->form == VARIADIC) {
    for (guint i = 1; i < node->n_inputs; i++)
      continue_with (formula, term, spelling->binary, (int) i);
    return formula->n_terms > 0;
  }
  if (spelling->form >= FLOAT && !clika_node_takes_floats (node) &&
      !(spelling->kind == CLIKA_TERM_LOG && term.type == CLIKA_NUMBER_FLOAT64))
    return FALSE;

  term.kind = spelling->kind;
  term.binary = spelling->binary;
  term.n_operands = term.kind == CLIKA_TERM_CAST ? 1 : (int) node->n_inputs;
  for (int i = 0; i < term.n_operands; i++)
    term.operands[i] = (i + (spelling->form == SWAPPED)) % term.n_operands;
  clika_type_as_number (node->inputs[term.operands[0]]->type, &term.type);
  if (spelling->form == PARAMETRIC)
    term.activation = ((const ClikaFunction *) node->params)->activation;
  if (term.binary == CLIKA_BINARY_POWER) {
    double exponent = get_scalar (node->inputs[1]);

    term.whole_exponent = clika_as_whole_exponent ((float) exponent);
    if (exponent == 2)
      term = (ClikaTerm){CLIKA_TERM_BINARY, .n_operands = 2, .binary = CLIKA_BINARY_MULTIPLY};
    if (exponent == 0.5)
      term = (ClikaTerm){CLIKA_TERM_ACTIVATION, .n_operands = 1,
                         .activation.kind = CLIKA_ACTIVATION_SQRT};
  }
  formula->terms[formula->n_terms++] = term;
  return TRUE;
}

static gboolean
is_wide_activation (const ClikaNode *node, ClikaActivation *activation)
{
  ClikaFunction function;

  if (node->inputs[0]->type != CLIKA_TYPE_FLOAT64 ||
      !clika_function_find (node->op->name, &function, NULL))
    return FALSE;
  *activation = ((const ClikaFunction *) node->params)->activation;
  return clika_activation_takes_float64 (activation->kind);
}

gboolean
clika_node_as_fallible_formula (const ClikaNode *node, ClikaFormula *formula)
{
  ClikaTerm term = {.kind = CLIKA_TERM_ACTIVATION, .n_operands = 1};

  if (clika_node_is (node, "clika.Formula")) {
    *formula = *(const ClikaFormula *) node->params;
    return TRUE;
  }
  if (!(node->op->tags & CLIKA_OPERATOR_ELEMENTWISE) || node->n_inputs > CLIKA_FORMULA_MAX_INPUTS ||
      !clika_type_as_number (node->outputs[0]->type, &term.result_type))
    return FALSE;
  for (guint i = node->n_inputs; i-- > 0;)
    if (node->inputs[i] && (!clika_type_as_number (node->inputs[i]->type, &term.type) ||
                            node->inputs[i]->shape.rank > node->outputs[0]->shape.rank))
      return FALSE;

  formula->n_terms = 0;
  if (clika_node_as_activation (node, &term.activation) ||
      is_wide_activation (node, &term.activation)) {
    formula->terms[formula->n_terms++] = term;
    return TRUE;
  }
  for (gsize i = 0; i < G_N_ELEMENTS (spellings); i++)
    if (clika_node_is (node, spellings[i].op))
      return spell (node, &spellings[i], term, formula);
  for (guint i = 1; clika_node_is (node, "Clip") && i < node->n_inputs; i++)
    if (node->inputs[i])
      continue_with (formula, term, i == 1 ? CLIKA_BINARY_MAX : CLIKA_BINARY_MIN, (int) i);
  return formula->n_terms > 0;
}

gboolean
clika_node_as_formula (const ClikaNode *node, ClikaFormula *formula)
{
  return clika_node_as_fallible_formula (node, formula) &&
         (!clika_node_is (node, "Div") || clika_type_is_float (node->inputs[1]->type) ||
          get_scalar (node->inputs[1]) > 0);
}

const ClikaOperator clika_formula_operators[] = {
    {CLIKA_SCHEMA ("clika.Formula", 1, CLIKA_FORMULA_MAX_INPUTS, 1),
     .tags = CLIKA_OPERATOR_ELEMENTWISE | CLIKA_OPERATOR_INTERNAL,
     .params_size = sizeof (ClikaFormula)},
    {0},
};
