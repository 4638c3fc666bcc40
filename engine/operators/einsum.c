/* Einsum, as transposes, sums and matrix products: the operands are taken from left to right. */
#include <string.h>

#include "engine/operators/builder.h"

/* A label is a letter, or for the axes of an ellipsis a digit that counts from its end. */
#define N_LABELS 128
#define MAX_OPERANDS 64

typedef struct {
  ClikaValue *value;
  char labels[2 * CLIKA_MAX_RANK + 1];
} Term;

typedef struct {
  ClikaBuilder *builder;
  ClikaDim sizes[N_LABELS];
  guint uses[N_LABELS]; /* by the result and the operands that are still to come */
} Equation;

static void
append (Term *term, char label)
{
  term->labels[strlen (term->labels)] = label;
}

/* @text has been checked to hold letters and at most one ellipsis. */
static gboolean
read_labels (const char *text, guint n_hidden, Term *term, GError **error)
{
  const char *ellipsis = strstr (text, "...");

  if (!clika_rule_check_result_rank (
          (gint64) strlen (text) + (ellipsis ? (gint64) n_hidden - 3 : 0), error))
    return FALSE;
  for (; *text; text++)
    if (text == ellipsis)
      for (guint i = n_hidden; i-- > 0;)
        append (term, (char) ('0' + i));
    else if (*text != '.')
      append (term, *text);
  return TRUE;
}

static gboolean
read_sizes (Equation *equation, const Term *operand, GError **error)
{
  const ClikaShape *given = &operand->value->shape;

  for (guint axis = 0; axis < given->rank; axis++) {
    ClikaDim *size = &equation->sizes[(int) operand->labels[axis]];
    ClikaShape widened = {1, {*size}};

    if (!clika_rule_broadcast (&widened, &(ClikaShape){1, {given->dims[axis]}}, error))
      return FALSE;
    *size = widened.dims[0];
  }
  return TRUE;
}

/* Drops the axes of size 1, which broadcast, and takes the diagonal of repeated labels. */
static Term
simplify_operand (const Equation *equation, const Term *operand)
{
  ClikaBuilder *builder = equation->builder;
  const ClikaShape *given = &operand->value->shape;
  gint64 targets[CLIKA_MAX_RANK];
  ClikaShape shape = {0};
  Term term = {0};

  for (guint axis = 0; axis < given->rank; axis++) {
    char label = operand->labels[axis];

    if (clika_dim_is (given->dims[axis], 1) ||
        !clika_dim_equal (given->dims[axis], equation->sizes[(int) label]))
      continue;
    if (!strchr (term.labels, label))
      append (&term, label);
    targets[shape.rank] = strchr (term.labels, label) - term.labels;
    shape.dims[shape.rank++] = given->dims[axis];
  }
  term.value = clika_build_reshape (builder, operand->value, &shape);
  if (strlen (term.labels) < shape.rank)
    term.value =
        clika_build_with_ints (builder, clika_build (builder, "clika.Diagonal", term.value),
                               "targets", targets, shape.rank);
  return term;
}

static ClikaShape
shape_of (const Equation *equation, const char *labels)
{
  ClikaShape shape = {0};

  for (; *labels; labels++)
    shape.dims[shape.rank++] = equation->sizes[(int) *labels];
  return shape;
}

/* With its axes in the order of @labels, which may hold others too. */
static ClikaValue *
arrange (const Equation *equation, const Term *term, const char *labels)
{
  Term order = {0};

  for (; *labels; labels++)
    if (strchr (term->labels, *labels))
      append (&order, (char) ('0' + (strchr (term->labels, *labels) - term->labels)));
  return strlen (order.labels) > 1
             ? clika_build_transpose (equation->builder, term->value, order.labels)
             : term->value;
}

/* Sums over the labels that neither @partner nor anything later has. */
static Term
sum_unused (const Equation *equation, const Term *term, const char *partner)
{
  ClikaBuilder *builder = equation->builder;
  Term result = {.value = term->value};
  ClikaShape axes = {0};

  for (const char *label = term->labels; *label; label++)
    if (equation->uses[(int) *label] > 0 || strchr (partner, *label))
      append (&result, *label);
    else
      axes.dims[axes.rank++] = clika_dim (label - term->labels);
  if (axes.rank > 0)
    result.value =
        clika_build_with_int (builder,
                              clika_build (builder, "ReduceSum", term->value,
                                           clika_build_dims (builder, axes.dims, axes.rank)),
                              "keepdims", 0);
  return result;
}

/* As a stack of matrices, each of whose three axes is a group of labels. */
static ClikaValue *
as_matrices (const Equation *equation, const Term *term, const Term *const groups[3])
{
  g_autofree char *order =
      g_strconcat (groups[0]->labels, groups[1]->labels, groups[2]->labels, NULL);
  ClikaShape shape = {0};

  /* Without a batch, a constant is one matrix, which is packed. */
  for (guint i = *groups[0]->labels ? 0 : 1; i < 3; i++) {
    ClikaShape sizes = shape_of (equation, groups[i]->labels);

    shape.dims[shape.rank++] = clika_shape_product (&sizes, 0, sizes.rank);
  }
  return clika_build_reshape (equation->builder, arrange (equation, term, order), &shape);
}

static gboolean
multiply (const Equation *equation, Term *product, const Term *factor, GError **error)
{
  Term left = sum_unused (equation, product, factor->labels);
  Term right = sum_unused (equation, factor, product->labels);
  Term batch = {0}, rows = {0}, depth = {0}, columns = {0};

  for (const char *label = left.labels; *label; label++)
    append (!strchr (right.labels, *label) ? &rows
            : equation->uses[(int) *label] ? &batch
                                           : &depth,
            *label);
  for (const char *label = right.labels; *label; label++)
    if (!strchr (left.labels, *label))
      append (&columns, *label);
  g_strlcpy (product->labels, batch.labels, sizeof product->labels);
  g_strlcat (product->labels, rows.labels, sizeof product->labels);
  g_strlcat (product->labels, columns.labels, sizeof product->labels);
  if (!clika_rule_check_result_rank ((gint64) strlen (product->labels), error))
    return FALSE;

  ClikaShape shape = shape_of (equation, product->labels);
  ClikaValue *a = as_matrices (equation, &left, (const Term *[]){&batch, &rows, &depth});
  ClikaValue *b = as_matrices (equation, &right, (const Term *[]){&batch, &depth, &columns});
  product->value = clika_build_reshape (
      equation->builder, clika_build (equation->builder, *depth.labels ? "MatMul" : "Mul", a, b),
      &shape);
  return TRUE;
}

/* Without "->", it is the ellipsis and then the letters that occur once. */
static gboolean
read_result (const char *operands, const char *given, guint n_hidden, Term *result, GError **error)
{
  g_autoptr (GString) text = g_string_new (given ? given : "...");

  for (char letter = 'A'; !given && letter <= 'z'; letter++)
    if (strchr (operands, letter) && strchr (operands, letter) == strrchr (operands, letter))
      g_string_append_c (text, letter);
  if (!read_labels (text->str, n_hidden, result, error))
    return FALSE;
  for (const char *label = result->labels; *label; label++)
    if (strchr (label + 1, *label) || (g_ascii_isalpha (*label) && !strchr (operands, *label)))
      return CLIKA_FAIL (error, INVALID_MODEL,
                         "the result's label '%c' is repeated, or no operand has it", *label);
  return TRUE;
}

static gboolean
read_equation (ClikaNode *node, Term *operands, Term *result, GError **error)
{
  g_auto (GStrv) words = g_strsplit (clika_attribute_string (node, "equation", ""), " ", 1024);
  g_autofree char *text = g_strjoinv ("", words);
  g_auto (GStrv) sides = g_strsplit (*text ? text : "->", "->", 2);
  g_autofree char *listed = g_strconcat (sides[0], ",", NULL);
  g_auto (GStrv) terms = g_strsplit (listed, ",", MAX_OPERANDS + 2);
  guint most_hidden = 0;

#define TERM "[a-zA-Z]*+(\\.\\.\\.[a-zA-Z]*+)?"
  if (strlen (text) > 1024 || g_strv_length (terms) != node->n_inputs + 1 ||
      !g_regex_match_simple ("^" TERM "(," TERM ")*(->" TERM ")?$", text, G_REGEX_DOLLAR_ENDONLY,
                             0))
    return CLIKA_FAIL (error, INVALID_MODEL, "\"%.80s\" is not an equation of %u operands", text,
                       node->n_inputs);
  for (guint i = 0; i < node->n_inputs; i++) {
    ClikaValue *input = operands[i].value = node->inputs[i];
    gboolean has_ellipsis = strchr (terms[i], '.') != NULL;
    guint letters = strlen (terms[i]) - (has_ellipsis ? 3 : 0);

    if (!clika_rule_check_rank (input, letters, has_ellipsis ? CLIKA_MAX_RANK : letters, error) ||
        !read_labels (terms[i], input->shape.rank - letters, &operands[i], error))
      return FALSE;
    most_hidden = MAX (most_hidden, input->shape.rank - letters);
  }
  return read_result (sides[0], sides[1], most_hidden, result, error);
}

static void
count_uses (Equation *equation, const Term *term, int change)
{
  for (const char *label = term->labels; *label; label++)
    equation->uses[(int) *label] += change;
}

static gboolean
expand_einsum (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  Term spelled[MAX_OPERANDS] = {0}, operands[MAX_OPERANDS] = {0}, result = {0};
  Equation equation = {.builder = builder};

  if (!clika_rule_check_all_present (node, error) ||
      !clika_rule_check_types (node, 0, node->n_inputs, CLIKA_NUMBERS, error) ||
      !read_equation (node, spelled, &result, error))
    return FALSE;
  for (guint i = 0; i < N_LABELS; i++)
    equation.sizes[i] = clika_dim (1);
  for (guint i = 0; i < node->n_inputs; i++)
    if (!read_sizes (&equation, &spelled[i], error))
      return FALSE;
  for (guint i = 0; i < node->n_inputs; i++) {
    operands[i] = simplify_operand (&equation, &spelled[i]);
    count_uses (&equation, &operands[i], i > 0);
  }
  count_uses (&equation, &result, 1);

  Term product = operands[0];
  for (guint i = 1; i < node->n_inputs; i++) {
    count_uses (&equation, &operands[i], -1);
    if (!multiply (&equation, &product, &operands[i], error))
      return FALSE;
  }
  product = sum_unused (&equation, &product, "");

  ClikaShape shape = shape_of (&equation, result.labels);
  clika_build_output (
      builder, 0,
      clika_build_reshape (builder, arrange (&equation, &product, result.labels), &shape));
  return TRUE;
}

/* clika.Diagonal: the params say which axis of the result each axis of the input follows. */
static gboolean
infer_diagonal (ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  guint *targets = node->params;
  ClikaShape shape = {0};
  gsize rank;
  const gint64 *given = clika_attribute_ints (node, "targets", &rank);

  for (guint axis = 0; axis < rank; axis++) {
    targets[axis] = given[axis];
    shape.dims[targets[axis]] = node->inputs[0]->shape.dims[axis];
    shape.rank = MAX (shape.rank, targets[axis] + 1);
  }
  clika_rule_set_output (node, 0, node->inputs[0]->type, &shape);
  return TRUE;
}

static void
view_diagonal (const ClikaNode *node, guint index G_GNUC_UNUSED, ClikaLayout *layout)
{
  const guint *targets = node->params;
  ClikaDim strides[CLIKA_MAX_RANK] = {0};

  for (guint axis = 0; axis < node->inputs[0]->shape.rank; axis++)
    strides[targets[axis]] = clika_dim_add (strides[targets[axis]], layout->strides[axis]);
  memcpy (layout->strides, strides, sizeof strides);
}

const ClikaOperator clika_einsum_operators[] = {
    {CLIKA_SCHEMA ("Einsum", 1, MAX_OPERANDS, 1), .expand = expand_einsum},
    {CLIKA_SCHEMA ("clika.Diagonal", 1, 1, 1), .tags = CLIKA_OPERATOR_INTERNAL,
     .params_size = sizeof (guint[CLIKA_MAX_RANK]), .infer = infer_diagonal, .view = view_diagonal},
    {0},
};
