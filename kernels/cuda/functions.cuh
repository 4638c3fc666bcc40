/* Arithmetic on floats, and activations. */
#pragma once

#include "kernels/cuda/elements.cuh"

/* Written with comparisons, which let NaN through. */
template <typename T>
static __device__ __forceinline__ T
clip (T x, std::type_identity_t<T> low, std::type_identity_t<T> high)
{
  x = x < low ? low : x;
  return x > high ? high : x;
}

/* NaN if either is. */
static __device__ __forceinline__ float
maximum (float a, float b)
{
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a > b || a != a ? a : b;
#endif
}

static __device__ __forceinline__ float
minimum (float a, float b)
{
  return -maximum (-a, -b);
}

/* These two give zero for a subnormal, which saves the intrinsics' three other instructions. */

static __device__ __forceinline__ float
exponential (float x)
{
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * (float) M_LOG2E));
  return x;
#else
  return expf (x);
#endif
}

static __device__ __forceinline__ float
reciprocal (float x)
{
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

static __device__ __forceinline__ float
sigmoid (float x)
{
  return reciprocal (1 + exponential (-x));
}

/* That a standard normal variable is below @x, to within 3e-7: Abramowitz and Stegun, 26.2.17. */
static __device__ __forceinline__ float
normal_probability (float x)
{
  float t = reciprocal (1 + 0.2316419f * fabsf (x));
  float series =
      t * (0.319381530f +
           t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
  float tail = 0.39894228f * exponential (-0.5f * x * x) * series;
  return x < 0 ? tail : 1 - tail;
}

/* Out of line, so that the common activations keep the kernels small. */
static __device__ __noinline__ float
activate_rarely (ClikaActivationKind kind, float alpha, float beta, float x)
{
  switch (kind) {
  case CLIKA_ACTIVATION_HARD_SIGMOID:
    return clip (alpha * x + beta, 0, 1);
  case CLIKA_ACTIVATION_TANH:
    return tanhf (x);
  case CLIKA_ACTIVATION_ELU:
    return beta * (x < 0 ? alpha * expm1f (x) : x);
  case CLIKA_ACTIVATION_MISH:
    return x * tanhf (log1pf (expf (x)));
  case CLIKA_ACTIVATION_ERF:
    return erff (x);
  case CLIKA_ACTIVATION_EXP:
    return expf (x);
  default:
    return sqrtf (x);
  }
}

template <int N>
static __device__ __forceinline__ void
activate (const ClikaActivation &activation, float (&values)[N])
{
  ClikaActivationKind kind = activation.kind;
  float alpha = activation.alpha, beta = activation.beta;
  auto apply = [&] (auto function) {
#pragma unroll
    for (int i = 0; i < N; i++)
      values[i] = function (values[i]);
  };

  if (kind == CLIKA_ACTIVATION_NONE)
    return;
  if (kind == CLIKA_ACTIVATION_SILU)
    apply ([] (float x) { return x * sigmoid (x); });
  else if (kind == CLIKA_ACTIVATION_CLIP)
    apply ([&] (float x) { return minimum (maximum (x, alpha), beta); });
  else if (kind == CLIKA_ACTIVATION_GELU)
    apply ([] (float x) { return x * normal_probability (x); });
  else if (kind == CLIKA_ACTIVATION_SIGMOID)
    apply ([] (float x) { return sigmoid (x); });
  else if (kind == CLIKA_ACTIVATION_LEAKY_RELU)
    apply ([&] (float x) { return x < 0 ? alpha * x : x; });
  else if (kind == CLIKA_ACTIVATION_HARD_SWISH)
    apply ([&] (float x) { return x * fminf (fmaxf (alpha * x + beta, 0), 1); });
  else
    apply ([&] (float x) { return activate_rarely (kind, alpha, beta, x); });
}

/* Any but a power. */
static __device__ __forceinline__ float
combine (ClikaBinary binary, float a, float b)
{
  switch (binary) {
  case CLIKA_BINARY_ADD:
    return a + b;
  case CLIKA_BINARY_SUBTRACT:
    return a - b;
  case CLIKA_BINARY_MULTIPLY:
    return a * b;
  case CLIKA_BINARY_DIVIDE:
    return a / b;
  case CLIKA_BINARY_MAX:
    return maximum (a, b);
  case CLIKA_BINARY_MIN:
    return minimum (a, b);
  default:
    return a < 0 ? a * b : a;
  }
}

template <int N>
static __device__ __forceinline__ void
combine (ClikaBinary binary, float (&a)[N], const float (&b)[N])
{
#pragma unroll
  for (int i = 0; i < N; i++)
    a[i] = combine (binary, a[i], b[i]);
}
