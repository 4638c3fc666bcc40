/* What the terms of a formula do to one element. Bools are computed as the floats 0 and 1. */
#pragma once

#include "kernels/cuda/functions.cuh"

static __host__ __device__ __forceinline__ bool
is_computed_as_float (ClikaNumber type)
{
  return type == CLIKA_NUMBER_FLOAT32 || type == CLIKA_NUMBER_BOOL;
}

/* Out of line, like the rare activations. */
static __device__ __noinline__ float
apply_to_floats (const ClikaTerm &term, float a, float b, float c)
{
  float alpha = term.activation.alpha, x[] = {a};

  switch (term.kind) {
  case CLIKA_TERM_BINARY:
    return term.binary == CLIKA_BINARY_POWER ? powf (a, b) : combine (term.binary, a, b);
  case CLIKA_TERM_EQUAL:
    return a == b;
  case CLIKA_TERM_LESS:
    return a < b;
  case CLIKA_TERM_LESS_OR_EQUAL:
    return a <= b;
  case CLIKA_TERM_CHOOSE:
    return c != 0 ? a : b;
  case CLIKA_TERM_CAST:
    return term.result_type == CLIKA_NUMBER_BOOL ? a != 0 : a;
  case CLIKA_TERM_NEGATE:
    return -a;
  case CLIKA_TERM_ABS:
    return fabsf (a);
  case CLIKA_TERM_AND:
    return a != 0 && b != 0;
  case CLIKA_TERM_OR:
    return a != 0 || b != 0;
  case CLIKA_TERM_XOR:
    return (a != 0) != (b != 0);
  case CLIKA_TERM_NOT:
    return a == 0;
  case CLIKA_TERM_ACTIVATION:
    activate (term.activation, x);
    return x[0];
  case CLIKA_TERM_IS_NAN:
    return a != a;
  case CLIKA_TERM_RECIPROCAL:
    return 1 / a;
  case CLIKA_TERM_SIGN:
    return fabsf (a) > 0 ? copysignf (1, a) : a;
  case CLIKA_TERM_FLOOR:
    return floorf (a);
  case CLIKA_TERM_CEIL:
    return ceilf (a);
  case CLIKA_TERM_ROUND:
    return rintf (a);
  case CLIKA_TERM_LOG:
    return logf (a);
  case CLIKA_TERM_SIN:
    return sinf (a);
  case CLIKA_TERM_COS:
    return cosf (a);
  case CLIKA_TERM_ATAN:
    return atanf (a);
  case CLIKA_TERM_SOFTPLUS:
    return fmaxf (a, 0) + log1pf (expf (-fabsf (a)));
  case CLIKA_TERM_SOFTSIGN:
    return a / (1 + fabsf (a));
  case CLIKA_TERM_CELU:
    return a < 0 ? alpha * expm1f (a / alpha) : a;
  case CLIKA_TERM_SWISH:
    return a * sigmoid (alpha * a);
  case CLIKA_TERM_TANH_GELU:
    return a * sigmoid (a * (a * a * 0.0713548163f + 1.59576912f));
  case CLIKA_TERM_THRESHOLD:
    return a > alpha ? a : 0;
  }
  return a;
}

static __device__ __forceinline__ int64_t
combine_integers (ClikaBinary binary, int64_t a, int64_t b)
{
  switch (binary) {
  case CLIKA_BINARY_ADD:
    return (uint64_t) a + b;
  case CLIKA_BINARY_SUBTRACT:
    return (uint64_t) a - b;
  case CLIKA_BINARY_MULTIPLY:
    return (uint64_t) a * b;
  case CLIKA_BINARY_DIVIDE:
    return a / b;
  case CLIKA_BINARY_MAX:
    return a > b ? a : b;
  default:
    return a < b ? a : b;
  }
}

/* The result has yet to be wrapped. */
static __device__ __forceinline__ int64_t
apply_to_integers (const ClikaTerm &term, int64_t a, int64_t b, int64_t c)
{
  switch (term.kind) {
  case CLIKA_TERM_BINARY:
    return combine_integers (term.binary, a, b);
  case CLIKA_TERM_EQUAL:
    return a == b;
  case CLIKA_TERM_LESS:
    return a < b;
  case CLIKA_TERM_LESS_OR_EQUAL:
    return a <= b;
  case CLIKA_TERM_CHOOSE:
    return c ? a : b;
  case CLIKA_TERM_NEGATE:
    return -(uint64_t) a;
  case CLIKA_TERM_ABS:
    return a < 0 ? -(uint64_t) a : a;
  case CLIKA_TERM_RELU:
    return a < 0 ? 0 : a;
  default:
    return a;
  }
}

static __device__ __forceinline__ int64_t
wrap (int64_t x, ClikaNumber type)
{
  return type == CLIKA_NUMBER_INT32   ? (int32_t) x
         : type == CLIKA_NUMBER_UINT8 ? (uint8_t) x
         : type == CLIKA_NUMBER_BOOL  ? x != 0
                                      : x;
}

static __device__ __forceinline__ int64_t
saturate_to_integer (float x)
{
  return x != x ? 0 : x >= 0x1p63f ? INT64_MAX : x <= -0x1p63f ? INT64_MIN : (int64_t) x;
}
