/* Functions of one float32 element, as kernels on every device name them. */
#pragma once

#include <stdbool.h>

/* Each of them turns NaN into NaN. */
typedef enum {
  CLIKA_ACTIVATION_NONE,
  CLIKA_ACTIVATION_CLIP,       /* to [alpha, beta]; Relu is [0, infinity] */
  CLIKA_ACTIVATION_LEAKY_RELU, /* alpha * x below 0 */
  CLIKA_ACTIVATION_SIGMOID,
  CLIKA_ACTIVATION_SILU,         /* x * sigmoid (x) */
  CLIKA_ACTIVATION_HARD_SIGMOID, /* alpha * x + beta, clipped to [0, 1] */
  CLIKA_ACTIVATION_HARD_SWISH,   /* x * hard_sigmoid (x) */
  CLIKA_ACTIVATION_TANH,
  CLIKA_ACTIVATION_GELU, /* with erf */
  CLIKA_ACTIVATION_ELU,  /* alpha * (e^x - 1) below 0, and all of it times beta */
  CLIKA_ACTIVATION_MISH, /* x * tanh (softplus (x)) */
  CLIKA_ACTIVATION_ERF,
  CLIKA_ACTIVATION_EXP,
  CLIKA_ACTIVATION_SQRT,
} ClikaActivationKind;

typedef struct {
  ClikaActivationKind kind;
  float alpha, beta;
} ClikaActivation;

/* What a convolution does to each sum, after the bias and before it is stored. With a residual r,
 * that is activation (sum + r) when @residual_first, and activation (sum) + r otherwise. */
typedef struct {
  ClikaActivation activation;
  bool residual_first;
  /* On the CPU only: r is instead the slope below zero, as in PRelu, and there is no activation. */
  bool has_slopes;
} ClikaEpilogue;
