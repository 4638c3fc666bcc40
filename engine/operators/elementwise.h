/* Operators tagged CLIKA_OPERATOR_ELEMENTWISE. Add, Sub, Mul, Div, Pow and PRelu have no params
 * that a kernel needs, and the activations tell theirs through as_activation(). */
#pragma once

#include "kernels/common/activation.h"

/* The params of clika.Activation, which has one float32 input. */
typedef ClikaActivation ClikaActivationParams;

/* The definition that every kernel's activations are tested against. */
double clika_activation_apply (const ClikaActivation *activation, double x);

/* Likewise for epilogues. @residual is 0 when there is none. */
static inline double
clika_epilogue_apply (const ClikaEpilogue *epilogue, double sum, double residual)
{
  return epilogue->residual_first ? clika_activation_apply (&epilogue->activation, sum + residual)
                                  : clika_activation_apply (&epilogue->activation, sum) + residual;
}
