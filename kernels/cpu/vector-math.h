/* Functions of a vector's lanes, each within about 1e-6 of the truth. NaN gives NaN. */
#pragma once

#include "kernels/common/activation.h"
#include "kernels/cpu/vector.h"

#define VEC_LOG2_E 1.44269504f

/* Adding this to a float of under 22 bits leaves the nearest integer in its low bits. */
#define VEC_ROUNDER 12582912.0f

VEC_INLINE Vec
vec_clip (Vec x, float low, float high)
{
  return vec_min (vec_splat (high), vec_max (vec_splat (low), x));
}

/* 2 to the power of an integer from -127, which gives 0, to 128, which gives infinity. */
VEC_INLINE Vec
vec_power_of_two (VecInt exponent)
{
  return (Vec) (((exponent + 127) & 255) << 23);
}

/* The integer that adding VEC_ROUNDER left in @shifted. */
VEC_INLINE VecInt
vec_rounded_bits (Vec shifted)
{
  return ((VecInt) shifted & 0x7fffff) - 0x400000;
}

VEC_INLINE Vec
vec_exp (Vec x)
{
  x = vec_clip (x, -104.0f, 89.0f);
  Vec shifted = vec_fma (x, vec_splat (VEC_LOG2_E), vec_splat (VEC_ROUNDER));
  Vec n = shifted - VEC_ROUNDER;
  /* ln 2 in two parts, of which the first multiplies exactly. */
  Vec r = vec_fma (n, vec_splat (-0.693359375f), x);
  r = vec_fma (n, vec_splat (2.12194440e-4f), r);

  Vec p = vec_fma (r, vec_splat (1.38146e-3f), vec_splat (8.36871e-3f));
  p = vec_fma (p, r, vec_splat (4.166839e-2f));
  p = vec_fma (p, r, vec_splat (0.16666521f));
  p = vec_fma (p, r, vec_splat (0.49999993f));
  p = vec_fma (p, r, vec_splat (1.0f));
  p = vec_fma (p, r, vec_splat (1.0f));
#if defined(CLIKA_SET_AVX512)
  return _mm512_scalef_ps (p, n);
#else
  /* In two steps, since 2^n itself may be out of range. */
  VecInt whole = vec_rounded_bits (shifted), half = whole >> 1;
  return p * vec_power_of_two (half) * vec_power_of_two (whole - half);
#endif
}

/* 2 to the power of @x, which is not positive. Unless it @is_precise, it is within 1e-4. */
VEC_INLINE Vec
vec_exp2 (Vec x, bool is_precise)
{
#if defined(CLIKA_SET_AVX512)
  Vec r = _mm512_reduce_ps (x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC), p;
#else
  x = vec_max (vec_splat (-127.0f), x);
  Vec shifted = x + (VEC_ROUNDER + 127), r = x - (shifted - (VEC_ROUNDER + 127)), p;
#endif

  if (is_precise) {
    p = vec_fma (r, vec_splat (0.00132647274f), vec_splat (0.00967151297f));
    p = vec_fma (p, r, vec_splat (0.0555073375f));
    p = vec_fma (p, r, vec_splat (0.240222421f));
    p = vec_fma (p, r, vec_splat (0.693146978f));
  } else {
    p = vec_fma (r, vec_splat (0.0550089318f), vec_splat (0.242210979f));
    p = vec_fma (p, r, vec_splat (0.693282929f));
  }
  p = vec_fma (p, r, vec_splat (1.0f));
#if defined(CLIKA_SET_AVX512)
  return _mm512_scalef_ps (p, x - r);
#else
  return p * (Vec) (((VecInt) shifted & 255) << 23);
#endif
}

/* Writes e^-x as 2^n * above / below, so that its division is the one that the sigmoid needs. */
VEC_INLINE Vec
vec_sigmoid (Vec x)
{
#if defined(CLIKA_SET_AVX512)
  Vec t = x * -VEC_LOG2_E;
  Vec fraction = _mm512_reduce_ps (t, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
  Vec t = vec_clip (x * -VEC_LOG2_E, -126.0f, 127.0f);
  Vec shifted = t + VEC_ROUNDER;
  Vec fraction = t - (shifted - VEC_ROUNDER);
#endif
  Vec even = vec_fma (fraction, fraction, vec_splat (25.0391148f));
  Vec above = vec_fma (fraction, vec_splat (8.67784164f), even);
  Vec below = vec_fma (fraction, vec_splat (-8.67784164f), even);
#if defined(CLIKA_SET_AVX512)
  return below / (below + _mm512_scalef_ps (above, t - fraction));
#else
  return below / vec_fma (above, vec_power_of_two ((VecInt) shifted & 255), below);
#endif
}

VEC_INLINE Vec
vec_silu (Vec x)
{
  return x * vec_sigmoid (x);
}

/* @magnitude, which is not negative, with the sign of @x. */
VEC_INLINE Vec
vec_with_sign (Vec magnitude, Vec x)
{
  return (Vec) ((VecInt) magnitude | ((VecInt) x & INT32_MIN));
}

/* With e^2x as 2^n (1 + q), whose q is exact near zero, nothing cancels there. */
VEC_INLINE Vec
vec_tanh (Vec x)
{
  Vec t = vec_clip (x, -10.0f, 10.0f) * (2 * VEC_LOG2_E);
#if defined(CLIKA_SET_AVX512)
  Vec r = _mm512_reduce_ps (t, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  Vec power = _mm512_scalef_ps (vec_splat (1), t - r);
#else
  Vec shifted = t + VEC_ROUNDER, r = t - (shifted - VEC_ROUNDER);
  Vec power = vec_power_of_two (vec_rounded_bits (shifted));
#endif
  Vec q = vec_fma (r, vec_splat (0.000154614475f), vec_splat (0.00133908674f));

  q = vec_fma (q, r, vec_splat (0.00961805667f));
  q = vec_fma (q, r, vec_splat (0.055503571f));
  q = vec_fma (q, r, vec_splat (0.240226509f));
  q = vec_fma (q, r, vec_splat (0.693147188f)) * r;
  return vec_fma (power, q, power - 1.0f) / vec_fma (power, q, power + 1.0f);
}

/* 1 - erf (size) for size >= 0, by Abramowitz and Stegun's formula 7.1.26. */
VEC_INLINE Vec
vec_erfc_positive (Vec size)
{
  Vec t = 1.0f / vec_fma (size, vec_splat (0.3275911f), vec_splat (1.0f));
  Vec p = vec_fma (t, vec_splat (1.061405429f), vec_splat (-1.453152027f));
  p = vec_fma (p, t, vec_splat (1.421413741f));
  p = vec_fma (p, t, vec_splat (-0.284496736f));
  p = vec_fma (p, t, vec_splat (0.254829592f));
  return p * t * vec_exp (-size * size);
}

VEC_INLINE Vec
vec_erf (Vec x)
{
  Vec size = vec_abs (x), square = x * x;
  Vec p = vec_fma (square, vec_splat (5.22397763e-3f), vec_splat (-2.68661706e-2f));
  p = vec_fma (p, square, vec_splat (0.112837917f));
  p = vec_fma (p, square, vec_splat (-0.376126389f));
  p = vec_fma (p, square, vec_splat (1.12837917f));
  return vec_select (size < 0.4f, p * x, vec_with_sign (1.0f - vec_erfc_positive (size), x));
}

VEC_INLINE Vec
vec_gelu (Vec x)
{
  /* The normal distribution is the sigmoid of this odd polynomial, to 1e-7. */
  Vec square = x * x, p = vec_fma (square, vec_splat (3.6187267e-9f), vec_splat (-2.67293743e-7f));
  p = vec_fma (p, square, vec_splat (7.94622652e-6f));
  p = vec_fma (p, square, vec_splat (-1.10555884e-4f));
  p = vec_fma (p, square, vec_splat (-6.59095153e-5f));
  p = vec_fma (p, square, vec_splat (7.26678227e-2f));
  p = vec_fma (p, square, vec_splat (1.59576899f));
  return x * vec_sigmoid (p * x);
}

VEC_INLINE Vec
vec_expm1 (Vec x)
{
  Vec p = vec_fma (x, vec_splat (1.0f / 720), vec_splat (1.0f / 120));

  p = vec_fma (p, x, vec_splat (1.0f / 24));
  p = vec_fma (p, x, vec_splat (1.0f / 6));
  p = vec_fma (p, x, vec_splat (0.5f));
  return vec_select (vec_abs (x) < 0.25f, vec_fma (p * x, x, x), vec_exp (x) - 1.0f);
}

/* With e = exp (x), tanh (softplus (x)) is n / (n + 2) for n = e (e + 2). */
VEC_INLINE Vec
vec_mish (Vec x)
{
  Vec e = vec_exp (vec_min (vec_splat (20), x)), n = e * (e + 2.0f);

  return x * (n / (n + 2.0f));
}

VEC_INLINE Vec
vec_hard_sigmoid (Vec x, float alpha, float beta)
{
  return vec_clip (vec_fma (x, vec_splat (alpha), vec_splat (beta)), 0.0f, 1.0f);
}

/* With a constant kind, only that kind's code remains. */
VEC_INLINE Vec
vec_activate (Vec x, ClikaActivation activation)
{
  switch (activation.kind) {
  case CLIKA_ACTIVATION_NONE:
    break;
  case CLIKA_ACTIVATION_CLIP:
    return vec_clip (x, activation.alpha, activation.beta);
  case CLIKA_ACTIVATION_LEAKY_RELU:
    return vec_select (x < 0.0f, x * activation.alpha, x);
  case CLIKA_ACTIVATION_SIGMOID:
    return vec_sigmoid (x);
  case CLIKA_ACTIVATION_SILU:
    return vec_silu (x);
  case CLIKA_ACTIVATION_HARD_SIGMOID:
    return vec_hard_sigmoid (x, activation.alpha, activation.beta);
  case CLIKA_ACTIVATION_HARD_SWISH:
    return x * vec_hard_sigmoid (x, activation.alpha, activation.beta);
  case CLIKA_ACTIVATION_TANH:
    return vec_tanh (x);
  case CLIKA_ACTIVATION_GELU:
    return vec_gelu (x);
  case CLIKA_ACTIVATION_ELU:
    return activation.beta * vec_select (x < 0.0f, activation.alpha * vec_expm1 (x), x);
  case CLIKA_ACTIVATION_MISH:
    return vec_mish (x);
  case CLIKA_ACTIVATION_ERF:
    return vec_erf (x);
  case CLIKA_ACTIVATION_EXP:
    return vec_exp (x);
  case CLIKA_ACTIVATION_SQRT:
    return vec_sqrt (x);
  }
  return x;
}
