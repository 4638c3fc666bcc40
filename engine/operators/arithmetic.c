/* Arithmetic and logic on inputs that broadcast together. Integers wrap on overflow. */
#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

typedef enum {
  ADD,
  SUBTRACT,
  MULTIPLY,
  DIVIDE,
  MODULO,    /* with the divisor's sign */
  REMAINDER, /* with the dividend's */
  POWER,
  SLOPE,
  MEAN,
  AND,
  OR,
  XOR,
  SHIFT_LEFT,
  SHIFT_RIGHT,
} Operation;

typedef struct {
  Operation operation;
  ClikaTypeClass types;
} Variant;

static double
combine_floats (Operation operation, double a, double b)
{
  switch (operation) {
  case SUBTRACT:
    return a - b;
  case MULTIPLY:
    return a * b;
  case DIVIDE:
    return a / b;
  case MODULO:
    a = fmod (a, b);
    return a == 0 ? copysign (0, b) : (a < 0) != (b < 0) ? a + b : a;
  case REMAINDER:
    return fmod (a, b);
  case POWER:
    return pow (a, b);
  case SLOPE:
    return a < 0 ? a * b : a;
  default:
    return a + b;
  }
}

static guint64
integer_power (guint64 base, guint64 exponent)
{
  guint64 result = 1;

  for (; exponent > 0; exponent >>= 1, base *= base)
    if (exponent & 1)
      result *= base;
  return result;
}

/* On sign-extended bits. A divisor is not 0. */
static guint64
combine_integers (Operation operation, guint64 a, guint64 b, gboolean is_signed)
{
  gboolean a_negative = is_signed && (gint64) a < 0, b_negative = is_signed && (gint64) b < 0;
  guint64 a_size = a_negative ? -a : a, b_size = b_negative ? -b : b;

  switch (operation) {
  case SUBTRACT:
    return a - b;
  case MULTIPLY:
    return a * b;
  case DIVIDE:
    return a_negative != b_negative ? -(a_size / b_size) : a_size / b_size;
  case MODULO:
  case REMAINDER:
    a = a_negative ? -(a_size % b_size) : a_size % b_size;
    return operation == MODULO && a != 0 && a_negative != b_negative ? a + b : a;
  case POWER:
    return b_negative && a_size != 1 ? 0 : integer_power (a, b_size);
  case SLOPE:
    return a_negative ? a * b : a;
  case AND:
    return a & b;
  case OR:
    return a | b;
  case XOR:
    return a ^ b;
  case SHIFT_LEFT:
    return b < 64 ? a << b : 0;
  case SHIFT_RIGHT:
    a = b < 64 ? (a_negative ? ~a : a) >> b : 0;
    return a_negative ? ~a : a;
  default:
    return a + b;
  }
}

/* CLIKA_DIM_INVALID for what expressions cannot say, which then goes through the kernel. */
static ClikaDim
combine_dims (Operation operation, ClikaDim a, ClikaDim b)
{
  if (operation == ADD)
    return clika_dim_add (a, b);
  if (operation == SUBTRACT)
    return clika_dim_sub (a, b);
  if (operation == MULTIPLY)
    return clika_dim_mul (a, b);
  if (operation > REMAINDER || !clika_dim_less (clika_dim (0), b) ||
      (operation != MODULO && clika_dim_less (a, clika_dim (0))))
    return clika_dim (CLIKA_DIM_INVALID);

  ClikaDim quotient = clika_dim_floor_div (a, b);
  return operation == DIVIDE ? quotient : clika_dim_sub (a, clika_dim_mul (quotient, b));
}

static void
pass_dims (ClikaNode *node, Operation operation)
{
  gint64 count =
      node->n_inputs == 2 && node->outputs[0]->shape.rank <= 1 ? clika_rule_begin_dims (node) : 0;

  for (gint64 i = 0; i < count; i++)
    if (!clika_rule_set_dim (node, i,
                             combine_dims (operation,
                                           clika_value_broadcast_element (node->inputs[0], i),
                                           clika_value_broadcast_element (node->inputs[1], i))))
      return;
}

static gboolean
infer_arithmetic (ClikaNode *node, GError **error)
{
  const Variant *variant = node->op->variant;
  const ClikaValue *first = node->inputs[0];
  Operation *operation = node->params;
  guint n_alike = variant->operation == POWER ? 1 : node->n_inputs;

  *operation = variant->operation;
  if (*operation == MODULO && clika_attribute_int (node, "fmod", 0))
    *operation = REMAINDER;
  if (*operation == SHIFT_LEFT) {
    guint right = FALSE;

    if (!clika_rule_choice (node, "direction", (const char *[]){"LEFT", "RIGHT", NULL}, &right,
                            error))
      return FALSE;
    *operation += right;
  }
  if (!clika_rule_check_types (node, 0, n_alike, variant->types, error) ||
      !clika_rule_check_types (node, n_alike, node->n_inputs, variant->types, error) ||
      (*operation == SLOPE &&
       !clika_rule_check_broadcasts_to (node->inputs[1], &first->shape, error)) ||
      !clika_rule_set_broadcast_output (node, first->type, error))
    return FALSE;
  pass_dims (node, *operation);
  return TRUE;
}

static double
fold_floats (const ClikaCall *call, Operation operation, const gint64 *index)
{
  double result = 0;

  for (guint i = 0; i < call->n_inputs; i++) {
    const ClikaView *input = &call->inputs[i];
    double x = clika_get_float (input, clika_broadcast_offset (input, index, call->outputs->rank));

    result = i == 0 ? x : combine_floats (operation, result, x);
  }
  return operation == MEAN ? result / call->n_inputs : result;
}

static gboolean
run_arithmetic (const ClikaCall *call, GError **error)
{
  Operation operation = *(const Operation *) call->params;
  const ClikaView *first = call->inputs, *last = &call->inputs[call->n_inputs - 1];
  const ClikaView *output = call->outputs;

  if (clika_type_is_float (first->type) || clika_type_is_float (last->type)) {
    CLIKA_FOR_EACH (at, output)
      clika_set_float (output, at.flat, fold_floats (call, operation, at.index));
    return TRUE;
  }

  /* The operators that take integers have two inputs. */
  CLIKA_FOR_EACH (at, output) {
    gint64 a = clika_get_int (first, clika_broadcast_offset (first, at.index, output->rank));
    gint64 b = clika_get_int (last, clika_broadcast_offset (last, at.index, output->rank));

    if (b == 0 && (operation == DIVIDE || operation == MODULO || operation == REMAINDER))
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "an integer is divided by zero");
    clika_set_int (output, at.flat,
                   (gint64) combine_integers (operation, a, b, output->type != CLIKA_TYPE_UINT64));
  }
  return TRUE;
}

/* A PRelu with one slope. */
static gboolean
as_activation (const ClikaNode *node, ClikaActivation *activation)
{
  const ClikaValue *slope = clika_node_input (node, 1);

  if (!g_str_equal (node->op->name, "PRelu") || !slope->constant || clika_value_count (slope) != 1)
    return FALSE;
  *activation = (ClikaActivation){CLIKA_ACTIVATION_LEAKY_RELU,
                                  (float) clika_value_float_element (slope, 0), 0};
  return TRUE;
}

#define ENTRY(op_name, least, most, ...)                                                        \
  {                                                                                             \
    CLIKA_SCHEMA (op_name, least, most, 1),                                                     \
        .tags = CLIKA_OPERATOR_ELEMENTWISE, .params_size = sizeof (Operation),                  \
        .infer = infer_arithmetic, .reference = run_arithmetic, .as_activation = as_activation, \
        .variant = &(const Variant){__VA_ARGS__},                                               \
  }

const ClikaOperator clika_arithmetic_operators[] = {
    ENTRY ("Add", 2, 2, ADD, CLIKA_NUMBERS),
    ENTRY ("Sub", 2, 2, SUBTRACT, CLIKA_NUMBERS),
    ENTRY ("Mul", 2, 2, MULTIPLY, CLIKA_NUMBERS),
    ENTRY ("Div", 2, 2, DIVIDE, CLIKA_NUMBERS),
    ENTRY ("Mod", 2, 2, MODULO, CLIKA_NUMBERS),
    ENTRY ("Pow", 2, 2, POWER, CLIKA_NUMBERS),
    ENTRY ("PRelu", 2, 2, SLOPE, CLIKA_NUMBERS),
    ENTRY ("Sum", 1, CLIKA_ANY_NUMBER, ADD, CLIKA_FLOATS),
    ENTRY ("Mean", 1, CLIKA_ANY_NUMBER, MEAN, CLIKA_FLOATS),
    ENTRY ("And", 2, 2, AND, CLIKA_BOOLS),
    ENTRY ("Or", 2, 2, OR, CLIKA_BOOLS),
    ENTRY ("Xor", 2, 2, XOR, CLIKA_BOOLS),
    ENTRY ("BitwiseAnd", 2, 2, AND, CLIKA_INTEGERS),
    ENTRY ("BitwiseOr", 2, 2, OR, CLIKA_INTEGERS),
    ENTRY ("BitwiseXor", 2, 2, XOR, CLIKA_INTEGERS),
    ENTRY ("BitShift", 2, 2, SHIFT_LEFT, CLIKA_INTEGERS),
    {0},
};
