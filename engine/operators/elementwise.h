/* Operators tagged CLIKA_OPERATOR_ELEMENTWISE. Add, Sub, Mul, Div, Pow and PRelu have no params
 * that a kernel needs, and the activations tell theirs through as_activation(). */
#pragma once

#include <glib.h>

#include "kernels/common/activation.h"

/* The params of clika.Activation, which has one float32 input. */
typedef ClikaActivation ClikaActivationParams;

/* The definition that every kernel's activations are tested against. */
double clika_activation_apply (const ClikaActivation *activation, double x);

/* Likewise for epilogues. @residual is 0 when there is none. */
static inline double
clika_epilogue_apply (const ClikaEpilogue *epilogue, double sum, double residual)
{
  if (epilogue->has_slopes)
    return sum < 0 ? sum * residual : sum;
  return epilogue->residual_first ? clika_activation_apply (&epilogue->activation, sum + residual)
                                  : clika_activation_apply (&epilogue->activation, sum) + residual;
}

/* Any of the activation operators, with its coefficients. */
typedef struct {
  ClikaActivation activation;
  /* For one that kernels have no name for, whose kind is NONE. */
  double (*function) (double x, const ClikaActivation *coefficients);
  const char *alpha, *beta; /* the attributes that hold the coefficients, if it has them */
  const char *name;         /* the operator's, as clika_function_find() gives it */
} ClikaFunction;

/* By the operator's name, in any case, with the default coefficients. */
gboolean clika_function_find (const char *name, ClikaFunction *function, GError **error);

static inline double
clika_function_apply (const ClikaFunction *function, double x)
{
  return function->function ? function->function (x, &function->activation)
                            : clika_activation_apply (&function->activation, x);
}
