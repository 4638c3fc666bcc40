/* Each eager operation, as a call of an operator. */
#include "engine/api/eager.h"

#include "engine/api/dispatch.h"
#include "engine/api/queue.h"

/* The last opset in which every reduction has its axes as an attribute. */
#define REDUCTION_OPSET 12

static ClikaNamedOperator arithmetic[] = {
    [CLIKA_ADD].name = "Add",         [CLIKA_SUBTRACT].name = "Sub",
    [CLIKA_MULTIPLY].name = "Mul",    [CLIKA_DIVIDE].name = "Div",
    [CLIKA_POWER].name = "Pow",       [CLIKA_MAXIMUM].name = "Max",
    [CLIKA_MINIMUM].name = "Min",     [CLIKA_EQUAL].name = "Equal",
    [CLIKA_LESS].name = "Less",       [CLIKA_LESS_OR_EQUAL].name = "LessOrEqual",
    [CLIKA_GREATER].name = "Greater", [CLIKA_GREATER_OR_EQUAL].name = "GreaterOrEqual",
};

static ClikaNamedOperator functions[] = {
    [CLIKA_IDENTITY].name = "Identity",
    [CLIKA_NEGATE].name = "Neg",
    [CLIKA_ABS].name = "Abs",
    [CLIKA_SQRT].name = "Sqrt",
    [CLIKA_EXP].name = "Exp",
    [CLIKA_LOG].name = "Log",
    [CLIKA_RELU].name = "Relu",
    [CLIKA_LEAKY_RELU].name = "LeakyRelu",
    [CLIKA_SIGMOID].name = "Sigmoid",
    [CLIKA_TANH].name = "Tanh",
    [CLIKA_GELU].name = "Gelu",
    [CLIKA_SILU].name = "Swish",
    [CLIKA_HARD_SWISH].name = "HardSwish",
    [CLIKA_SOFTMAX].name = "Softmax",
};

static ClikaNamedOperator aggregates[] = {
    [CLIKA_SUM].name = "ReduceSum",      [CLIKA_MEAN].name = "ReduceMean",
    [CLIKA_PRODUCT].name = "ReduceProd", [CLIKA_LARGEST].name = "ReduceMax",
    [CLIKA_SMALLEST].name = "ReduceMin", [CLIKA_NORM].name = "ReduceL2",
    [CLIKA_ARG_MAX].name = "ArgMax",     [CLIKA_ARG_MIN].name = "ArgMin",
};

static const ClikaOperator *
choose (ClikaNamedOperator *table, gsize length, guint index, GError **error)
{
  if (index < length)
    return clika_named_get (&table[index]);
  if (error && !*error)
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "there is no operation %d", (int) index);
  return NULL;
}

#define CHOOSE(table, index, error) choose (table, G_N_ELEMENTS (table), index, error)

const ClikaOperator *
clika_unary_get_operator (ClikaUnary function, GError **error)
{
  return CHOOSE (functions, function, error);
}

typedef enum {
  ONE_TENSOR,
  TWO_TENSORS,
  SCALAR_FIRST,
  SCALAR_SECOND,
} Operands;

/* What an operation is, apart from its tensors. It is copied as bytes. */
typedef struct {
  const ClikaOperator *op;
  Operands operands;
  gboolean takes;
  double scalar;
} Form;

static gboolean
run_form (ClikaContext *context, gpointer data, ClikaTensor *const *tensors, ClikaTensor **result,
          GError **error)
{
  const Form *form = data;
  ClikaTensor *inputs[] = {tensors[0], tensors[1]};
  ClikaScalar scalar;

  if (!clika_context_check_operand (context, inputs[0], error) ||
      (form->operands == TWO_TENSORS && !clika_context_check_operand (context, inputs[1], error)))
    return FALSE;
  if (form->operands == TWO_TENSORS && inputs[0]->type != inputs[1]->type)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "%s cannot take %s with %s; cast one of them",
                       form->op->name, clika_type_name (inputs[0]->type),
                       clika_type_name (inputs[1]->type));
  if (form->op == functions[CLIKA_IDENTITY].op)
    return (*result = clika_tensor_convert_in (context, inputs[0], inputs[0]->type, error)) != NULL;
  if (form->operands >= SCALAR_FIRST) {
    if (!clika_scalar_init (&scalar, inputs[0]->type, form->scalar, error))
      return FALSE;
    inputs[1] = tensors[0];
    inputs[form->operands == SCALAR_SECOND] = &scalar.tensor;
  }

  /* Only float32 has a kernel for powers. */
  gboolean squares = form->operands == SCALAR_SECOND && form->scalar == 2 &&
                     form->op == arithmetic[CLIKA_POWER].op;
  inputs[1] = squares ? inputs[0] : inputs[1];

  ClikaOperation operation = {
      squares ? clika_named_get (&arithmetic[CLIKA_MULTIPLY]) : form->op,
      {inputs, form->operands == ONE_TENSOR ? 1 : 2, .opset = CLIKA_NEWEST_OPSET},
      1,
      form->takes ? tensors[0] : NULL};
  return clika_dispatch_widened (context, &operation, result, error);
}

/* Runs @func now, or queues it with a copy of the @size bytes of @data. */
static inline ClikaTensor *
perform (ClikaContext *context, ClikaWorkFunc func, gpointer data, gsize size, ClikaTensor *first,
         ClikaTensor *second, GError **error)
{
  ClikaTensor *tensors[] = {first, second}, *result = NULL;

  if (clika_is_queue (context))
    clika_queue_push (context, &(ClikaWork){func, g_memdup2 (data, size), g_free, tensors, 2, 1},
                      &result);
  else
    func (context ? context : clika_context_get_default (), data, tensors, &result, error);
  return result;
}

static ClikaTensor *
perform_form (ClikaContext *context, Form *form, ClikaTensor *operand, ClikaTensor *other,
              GError **error)
{
  g_autoptr (ClikaTensor) taken = form->takes ? operand : NULL;

  if (!form->op || !CLIKA_GIVEN (operand, error) ||
      (form->operands == TWO_TENSORS && !CLIKA_GIVEN (other, error)))
    return NULL;
  return perform (context, run_form, form, sizeof *form, operand, other, error);
}

#define ARITHMETIC(how, operands, takes, scalar) \
  (&(Form){CHOOSE (arithmetic, how, error), operands, takes, scalar})

ClikaTensor *
clika_combine (ClikaContext *context, ClikaTensor *a, ClikaArithmetic how, ClikaTensor *b,
               GError **error)
{
  return perform_form (context, ARITHMETIC (how, TWO_TENSORS, FALSE, 0), a, b, error);
}

ClikaTensor *
clika_combine_take (ClikaContext *context, ClikaTensor *a, ClikaArithmetic how, ClikaTensor *b,
                    GError **error)
{
  return perform_form (context, ARITHMETIC (how, TWO_TENSORS, TRUE, 0), a, b, error);
}

ClikaTensor *
clika_combine_scalar (ClikaContext *context, ClikaTensor *a, ClikaArithmetic how, double b,
                      GError **error)
{
  return perform_form (context, ARITHMETIC (how, SCALAR_SECOND, FALSE, b), a, NULL, error);
}

ClikaTensor *
clika_combine_scalar_take (ClikaContext *context, ClikaTensor *a, ClikaArithmetic how, double b,
                           GError **error)
{
  return perform_form (context, ARITHMETIC (how, SCALAR_SECOND, TRUE, b), a, NULL, error);
}

ClikaTensor *
clika_scalar_combine (ClikaContext *context, double a, ClikaArithmetic how, ClikaTensor *b,
                      GError **error)
{
  return perform_form (context, ARITHMETIC (how, SCALAR_FIRST, FALSE, a), b, NULL, error);
}

ClikaTensor *
clika_scalar_combine_take (ClikaContext *context, double a, ClikaArithmetic how, ClikaTensor *b,
                           GError **error)
{
  return perform_form (context, ARITHMETIC (how, SCALAR_FIRST, TRUE, a), b, NULL, error);
}

ClikaTensor *
clika_apply (ClikaContext *context, ClikaUnary function, ClikaTensor *x, GError **error)
{
  return perform_form (context, &(Form){CHOOSE (functions, function, error), ONE_TENSOR, FALSE, 0},
                       x, NULL, error);
}

ClikaTensor *
clika_apply_take (ClikaContext *context, ClikaUnary function, ClikaTensor *x, GError **error)
{
  return perform_form (context, &(Form){CHOOSE (functions, function, error), ONE_TENSOR, TRUE, 0},
                       x, NULL, error);
}

ClikaTensor *
clika_matmul (ClikaContext *context, ClikaTensor *a, ClikaTensor *b, GError **error)
{
  static ClikaNamedOperator product = {.name = "MatMul"};

  return perform_form (context, &(Form){clika_named_get (&product), TWO_TENSORS, FALSE, 0}, a, b,
                       error);
}

static gboolean
run_conversion (ClikaContext *context, gpointer data, ClikaTensor *const *inputs,
                ClikaTensor **result, GError **error)
{
  ClikaType type = *(const ClikaType *) data;

  return clika_context_check_operand (context, inputs[0], error) &&
         (*result = clika_tensor_convert_in (context, inputs[0], type, error));
}

ClikaTensor *
clika_convert (ClikaContext *context, ClikaTensor *x, ClikaType type, GError **error)
{
  return CLIKA_GIVEN (x, error)
             ? perform (context, run_conversion, &type, sizeof type, x, NULL, error)
             : NULL;
}

typedef struct {
  const ClikaOperator *op;
  gboolean finds_position, keeps_axes;
  guint n_axes;
  gint64 axes[CLIKA_MAX_RANK];
} Reduction;

static gboolean
run_reduction (ClikaContext *context, gpointer data, ClikaTensor *const *inputs,
               ClikaTensor **result, GError **error)
{
  const Reduction *reduction = data;
  ClikaArgument attributes[] = {
      {"keepdims", .integer = reduction->keeps_axes},
      reduction->finds_position
          ? (ClikaArgument){"axis", .integer = reduction->axes[0]}
          : (ClikaArgument){"axes", .integers = reduction->axes, .count = reduction->n_axes}};
  ClikaOperation operation = {
      reduction->op,
      {inputs, 1, attributes, reduction->n_axes > 0 ? 2 : 1, .opset = REDUCTION_OPSET},
      1,
      NULL};

  return clika_context_check_operand (context, inputs[0], error) &&
         clika_dispatch_widened (context, &operation, result, error);
}

ClikaTensor *
clika_reduce (ClikaContext *context, ClikaAggregate how, ClikaTensor *x, guint n_axes,
              const int *axes, gboolean keep_axes, GError **error)
{
  Reduction reduction = {CHOOSE (aggregates, how, error), how >= CLIKA_ARG_MAX, !!keep_axes,
                         .n_axes = n_axes};

  if (!reduction.op || !CLIKA_GIVEN (x, error) || (n_axes > 0 && !CLIKA_GIVEN (axes, error)))
    return NULL;
  if (n_axes > CLIKA_MAX_RANK || (reduction.finds_position && n_axes != 1)) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "%s cannot take %u axes", reduction.op->name,
                       n_axes);
    return NULL;
  }
  for (guint i = 0; i < n_axes; i++)
    reduction.axes[i] = axes[i];
  return perform (context, run_reduction, &reduction, sizeof reduction, x, NULL, error);
}
