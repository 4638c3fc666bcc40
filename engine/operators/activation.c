/* Activations: functions of one float, with up to two coefficients. */
#include <math.h>

#include "engine/operators/elementwise.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

static double
clip (double x, double low, double high)
{
  x = x < low ? low : x;
  return x > high ? high : x;
}

static double
softplus (double x, const ClikaActivation *coefficients G_GNUC_UNUSED)
{
  return fmax (x, 0) + log1p (exp (-fabs (x)));
}

double
clika_activation_apply (const ClikaActivation *activation, double x)
{
  double alpha = activation->alpha, beta = activation->beta;

  switch (activation->kind) {
  case CLIKA_ACTIVATION_NONE:
    break;
  case CLIKA_ACTIVATION_CLIP:
    return clip (x, alpha, beta);
  case CLIKA_ACTIVATION_LEAKY_RELU:
    return x < 0 ? alpha * x : x;
  case CLIKA_ACTIVATION_SIGMOID:
    return 1 / (1 + exp (-x));
  case CLIKA_ACTIVATION_SILU:
    return x / (1 + exp (-x));
  case CLIKA_ACTIVATION_HARD_SIGMOID:
    return clip (alpha * x + beta, 0, 1);
  case CLIKA_ACTIVATION_HARD_SWISH:
    return x * clip (alpha * x + beta, 0, 1);
  case CLIKA_ACTIVATION_TANH:
    return tanh (x);
  case CLIKA_ACTIVATION_GELU:
    return x / 2 * erfc (-x / G_SQRT2);
  case CLIKA_ACTIVATION_ELU:
    return beta * (x < 0 ? alpha * expm1 (x) : x);
  case CLIKA_ACTIVATION_MISH:
    return x * tanh (softplus (x, activation));
  case CLIKA_ACTIVATION_ERF:
    return erf (x);
  case CLIKA_ACTIVATION_EXP:
    return exp (x);
  case CLIKA_ACTIVATION_SQRT:
    return sqrt (x);
  }
  return x;
}

static double
celu (double x, const ClikaActivation *coefficients)
{
  return x < 0 ? coefficients->alpha * expm1 (x / coefficients->alpha) : x;
}

static double
thresholded_relu (double x, const ClikaActivation *coefficients)
{
  return x > coefficients->alpha ? x : 0;
}

static double
swish (double x, const ClikaActivation *coefficients)
{
  return x / (1 + exp (-coefficients->alpha * x));
}

static double
tanh_gelu (double x, const ClikaActivation *coefficients G_GNUC_UNUSED)
{
  return x / 2 * (1 + tanh (sqrt (2 / G_PI) * (x + 0.044715 * x * x * x)));
}

static double
softsign (double x, const ClikaActivation *coefficients G_GNUC_UNUSED)
{
  return x / (1 + fabs (x));
}

static double
affine (double x, const ClikaActivation *coefficients)
{
  return coefficients->alpha * x + coefficients->beta;
}

static double
scaled_tanh (double x, const ClikaActivation *coefficients)
{
  return coefficients->alpha * tanh (coefficients->beta * x);
}

static double
parametric_softplus (double x, const ClikaActivation *coefficients)
{
  return coefficients->alpha * softplus (coefficients->beta * x, coefficients);
}

static double
scale (double x, const ClikaActivation *coefficients)
{
  return coefficients->alpha * x;
}

static double
shrink (double x, const ClikaActivation *coefficients)
{
  return fabs (x) > coefficients->alpha ? x - copysign (1, x) * coefficients->beta : 0;
}

static gboolean
infer_activation (ClikaNode *node, GError **error)
{
  ClikaFunction *params = node->params;
  ClikaActivation *activation = &params->activation;

  *params = *(const ClikaFunction *) node->op->variant;
  if (params->alpha)
    activation->alpha = clika_attribute_float (node, params->alpha, activation->alpha);
  if (params->beta)
    activation->beta = clika_attribute_float (node, params->beta, activation->beta);
  if (params->function == swish && activation->alpha == 1)
    *params = (ClikaFunction){.activation.kind = CLIKA_ACTIVATION_SILU};
  return clika_rule_check_types (
             node, 0, 1,
             activation->kind == CLIKA_ACTIVATION_CLIP || params->function == shrink ? CLIKA_NUMBERS
                                                                                     : CLIKA_FLOATS,
             error) &&
         clika_rule_set_broadcast_output (node, node->inputs[0]->type, error);
}

static gboolean
infer_gelu (ClikaNode *node, GError **error)
{
  guint approximate = FALSE;

  if (!infer_activation (node, error) ||
      !clika_rule_choice (node, "approximate", (const char *[]){"none", "tanh", NULL}, &approximate,
                          error))
    return FALSE;
  if (approximate)
    *(ClikaFunction *) node->params = (ClikaFunction){.function = tanh_gelu};
  return TRUE;
}

/* The pass that makes the node fills its params. */
static gboolean
infer_internal (ClikaNode *node, GError **error)
{
  return clika_rule_set_broadcast_output (node, node->inputs[0]->type, error);
}

static gboolean
apply (const ClikaCall *call, const ClikaFunction *function)
{
  const ClikaView *input = &call->inputs[0], *output = &call->outputs[0];
  gboolean is_float = clika_type_is_float (input->type);

  for (gint64 i = 0, count = clika_view_count (output); i < count; i++) {
    double x = clika_get_float (input, i);

    if (!is_float && !function->function) /* Relu, exact beyond a double's 53 bits */
      clika_set_int (output, i, x < 0 ? 0 : clika_get_int (input, i));
    else
      clika_set_float (output, i, clika_function_apply (function, x));
  }
  return TRUE;
}

static gboolean
run_activation (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return apply (call, call->params);
}

static gboolean
run_internal (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return apply (call, &(ClikaFunction){.activation = *(const ClikaActivation *) call->params});
}

/* Both kinds of params start with the activation. */
static gboolean
as_activation (const ClikaNode *node, ClikaActivation *activation)
{
  *activation = *(const ClikaActivation *) node->params;
  return activation->kind != CLIKA_ACTIVATION_NONE;
}

#define ENTRY(op_name, rule, ...)                                                                 \
  {                                                                                               \
    CLIKA_SCHEMA (op_name, 1, 1, 1), .tags = CLIKA_OPERATOR_ELEMENTWISE,                          \
                                     .params_size = sizeof (ClikaFunction), .infer = (rule),      \
                                     .reference = run_activation, .as_activation = as_activation, \
                                     .variant = &(const ClikaFunction){__VA_ARGS__},              \
  }
#define ACTIVATION(op_name, ...) ENTRY (op_name, infer_activation, __VA_ARGS__)

const ClikaOperator clika_activation_operators[] = {
    ACTIVATION ("Relu", .activation = {CLIKA_ACTIVATION_CLIP, 0, INFINITY}),
    ACTIVATION ("LeakyRelu", .activation = {CLIKA_ACTIVATION_LEAKY_RELU, 0.01F, 0},
                .alpha = "alpha"),
    ACTIVATION ("Sigmoid", .activation.kind = CLIKA_ACTIVATION_SIGMOID),
    ACTIVATION ("HardSigmoid", .activation = {CLIKA_ACTIVATION_HARD_SIGMOID, 0.2F, 0.5F},
                .alpha = "alpha", .beta = "beta"),
    ACTIVATION ("HardSwish", .activation = {CLIKA_ACTIVATION_HARD_SWISH, 1.0F / 6, 0.5F}),
    ACTIVATION ("Tanh", .activation.kind = CLIKA_ACTIVATION_TANH),
    ACTIVATION ("Erf", .activation.kind = CLIKA_ACTIVATION_ERF),
    ACTIVATION ("Exp", .activation.kind = CLIKA_ACTIVATION_EXP),
    ACTIVATION ("Sqrt", .activation.kind = CLIKA_ACTIVATION_SQRT),
    ENTRY ("Gelu", infer_gelu, .activation.kind = CLIKA_ACTIVATION_GELU),
    ACTIVATION ("Elu", .activation = {CLIKA_ACTIVATION_ELU, 1, 1}, .alpha = "alpha"),
    ACTIVATION ("Selu", .activation = {CLIKA_ACTIVATION_ELU, 1.6732632F, 1.050701F},
                .alpha = "alpha", .beta = "gamma"),
    ACTIVATION ("Celu", .function = celu, .activation.alpha = 1, .alpha = "alpha"),
    ACTIVATION ("ThresholdedRelu", .function = thresholded_relu, .activation.alpha = 1,
                .alpha = "alpha"),
    ACTIVATION ("Swish", .function = swish, .activation.alpha = 1, .alpha = "alpha"),
    ACTIVATION ("Softplus", .function = softplus),
    ACTIVATION ("Softsign", .function = softsign),
    ACTIVATION ("Mish", .activation.kind = CLIKA_ACTIVATION_MISH),
    ACTIVATION ("Shrink", .function = shrink, .activation.alpha = 0.5F, .alpha = "lambd",
                .beta = "bias"),
    ACTIVATION ("Affine", .function = affine, .activation.alpha = 1, .alpha = "alpha",
                .beta = "beta"),
    ACTIVATION ("ScaledTanh", .function = scaled_tanh, .alpha = "alpha", .beta = "beta"),
    ACTIVATION ("ParametricSoftplus", .function = parametric_softplus, .alpha = "alpha",
                .beta = "beta"),
    ACTIVATION ("Scale", .function = scale, .activation.alpha = 1, .alpha = "scale"),
    {CLIKA_SCHEMA ("clika.Activation", 1, 1, 1),
     .tags = CLIKA_OPERATOR_ELEMENTWISE | CLIKA_OPERATOR_INTERNAL,
     .params_size = sizeof (ClikaActivationParams), .infer = infer_internal,
     .reference = run_internal, .as_activation = as_activation},
    {0},
};

gboolean
clika_function_find (const char *name, ClikaFunction *function, GError **error)
{
  for (const ClikaOperator *op = clika_activation_operators; op->name; op++)
    if (op->variant && g_ascii_strcasecmp (op->name, name) == 0) {
      *function = *(const ClikaFunction *) op->variant;
      function->name = op->name;
      return TRUE;
    }
  return CLIKA_FAIL (error, INVALID_MODEL, "there is no activation \"%s\"", name);
}
