/* Mathematical and logical functions of one element. */
#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

typedef struct {
  ClikaTypeClass types;
  double (*real) (double x);
  /* @x is the element's bits, sign-extended. */
  guint64 (*integer) (guint64 x, gboolean negative);
} Variant;

static double
negate (double x)
{
  return -x;
}

static double
reciprocal (double x)
{
  return 1 / x;
}

static double
sign (double x)
{
  return x == 0 || isnan (x) ? x : copysign (1, x);
}

static guint64
integer_abs (guint64 x, gboolean negative)
{
  return negative ? -x : x;
}

static guint64
integer_negate (guint64 x, gboolean negative G_GNUC_UNUSED)
{
  return -x;
}

static guint64
integer_sign (guint64 x, gboolean negative)
{
  return negative ? G_MAXUINT64 : x != 0;
}

static guint64
logical_not (guint64 x, gboolean negative G_GNUC_UNUSED)
{
  return !x;
}

static guint64
bitwise_not (guint64 x, gboolean negative G_GNUC_UNUSED)
{
  return ~x;
}

static gboolean
infer_unary (ClikaNode *node, GError **error)
{
  Variant *params = node->params;

  *params = *(const Variant *) node->op->variant;
  if (!clika_rule_check_types (node, 0, 1, params->types, error) ||
      !clika_rule_set_broadcast_output (node, node->inputs[0]->type, error))
    return FALSE;
  for (gint64 i = 0, count = params->real == negate ? clika_rule_begin_dims (node) : 0; i < count;
       i++)
    if (!clika_rule_set_dim (
            node, i, clika_dim_sub (clika_dim (0), clika_value_element (node->inputs[0], i))))
      break;
  return TRUE;
}

static gboolean
run_unary (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const Variant *params = call->params;
  const ClikaView *input = &call->inputs[0], *output = &call->outputs[0];

  for (gint64 i = 0, count = clika_view_count (output); i < count; i++) {
    double x = clika_get_float (input, i);

    if (clika_type_is_float (input->type))
      clika_set_float (output, i, params->real (x));
    else
      clika_set_int (output, i, (gint64) params->integer (clika_get_int (input, i), x < 0));
  }
  return TRUE;
}

/* Which values IsNaN and IsInf look for. */
typedef struct {
  gboolean nan, positive_infinity, negative_infinity;
} Specials;

static gboolean
infer_special (ClikaNode *node, GError **error)
{
  Specials *params = node->params;

  *params = *(const Specials *) node->op->variant;
  params->positive_infinity &= clika_attribute_int (node, "detect_positive", 1) != 0;
  params->negative_infinity &= clika_attribute_int (node, "detect_negative", 1) != 0;
  return clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error) &&
         clika_rule_set_broadcast_output (node, CLIKA_TYPE_BOOL, error);
}

static gboolean
run_special (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const Specials *params = call->params;

  for (gint64 i = 0, count = clika_view_count (call->outputs); i < count; i++) {
    double x = clika_get_float (call->inputs, i);

    clika_set_int (call->outputs, i,
                   (params->nan && isnan (x)) || (params->positive_infinity && x == INFINITY) ||
                       (params->negative_infinity && x == -INFINITY));
  }
  return TRUE;
}

#define ENTRY(op_name, Params, rule, kernel, ...)                                            \
  {                                                                                          \
    CLIKA_SCHEMA (op_name, 1, 1, 1),                                                         \
        .tags = CLIKA_OPERATOR_ELEMENTWISE, .params_size = sizeof (Params), .infer = (rule), \
        .reference = (kernel), .variant = &(const Params){__VA_ARGS__},                      \
  }
#define UNARY(op_name, ...) ENTRY (op_name, Variant, infer_unary, run_unary, __VA_ARGS__)
#define REAL(op_name, function) UNARY (op_name, CLIKA_FLOATS, function, NULL)

const ClikaOperator clika_unary_operators[] = {
    UNARY ("Abs", CLIKA_NUMBERS, fabs, integer_abs),
    UNARY ("Neg", CLIKA_NUMBERS, negate, integer_negate),
    UNARY ("Sign", CLIKA_NUMBERS, sign, integer_sign),
    UNARY ("Not", CLIKA_BOOLS, NULL, logical_not),
    UNARY ("BitwiseNot", CLIKA_INTEGERS, NULL, bitwise_not),
    REAL ("Reciprocal", reciprocal),
    REAL ("Floor", floor),
    REAL ("Ceil", ceil),
    REAL ("Round", nearbyint),
    REAL ("Log", log),
    REAL ("Log1p", log1p),
    REAL ("Expm1", expm1),
    REAL ("Sin", sin),
    REAL ("Cos", cos),
    REAL ("Tan", tan),
    REAL ("Asin", asin),
    REAL ("Acos", acos),
    REAL ("Atan", atan),
    REAL ("Sinh", sinh),
    REAL ("Cosh", cosh),
    REAL ("Asinh", asinh),
    REAL ("Acosh", acosh),
    REAL ("Atanh", atanh),
    ENTRY ("IsNaN", Specials, infer_special, run_special, TRUE, FALSE, FALSE),
    ENTRY ("IsInf", Specials, infer_special, run_special, FALSE, TRUE, TRUE),
    {0},
};
