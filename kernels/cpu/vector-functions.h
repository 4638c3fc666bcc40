/* More functions of a vector's lanes, each within a few 1e-7 of the truth. NaN gives NaN. */
#pragma once

#include <math.h>

#include "kernels/cpu/vector-math.h"
#include "kernels/cpu/vector-reduce.h"

/* @condition is the result of a comparison. */
VEC_INLINE bool
vec_all (VecInt condition)
{
  return vec_sum (vec_from_int (condition)) == -VEC_LANES;
}

/* To the nearest integer, and a tie to the even one. */
VEC_INLINE Vec
vec_round (Vec x)
{
  Vec size = vec_abs (x);

  return vec_with_sign (vec_select (size < 0x1p23f, (size + 0x1p23f) - 0x1p23f, size), x);
}

VEC_INLINE Vec
vec_floor (Vec x)
{
  Vec nearest = vec_round (x);

  return vec_select (nearest > x, nearest - 1.0f, nearest);
}

/* Of 2^@n @m, for an @m from 0.7 to 1.5. */
VEC_INLINE Vec
vec_log_of_parts (Vec n, Vec m)
{
  Vec s = (m - 1.0f) / (m + 1.0f), square = s * s;
  Vec p = vec_fma (square, vec_splat (2.0f / 9), vec_splat (2.0f / 7));

  p = vec_fma (p, square, vec_splat (2.0f / 5));
  p = vec_fma (p, square, vec_splat (2.0f / 3));
  return vec_fma (n, vec_splat (0.693147181f), vec_fma (p, square, vec_splat (2)) * s);
}

VEC_INLINE Vec
vec_log (Vec x)
{
#if defined(CLIKA_SET_AVX512)
  /* These two already give what zero, infinity and negative numbers need. */
  Vec m = _mm512_getmant_ps (x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan);

  return vec_log_of_parts (_mm512_getexp_ps (x) - _mm512_getexp_ps (m), m);
#else
  VecInt is_tiny = x < 0x1p-126f;
  VecBits bits = (VecBits) vec_select (is_tiny, x * 0x1p23f, x);
  VecInt n = (VecInt) (bits - 0x3f3504f3) >> 23;
  Vec usual =
      vec_log_of_parts (vec_from_int (n - (is_tiny & 23)), (Vec) (bits - ((VecBits) n << 23)));

  return vec_select (
      (x > 0.0f) & (x < INFINITY), usual,
      vec_select (x == 0.0f, vec_splat (-INFINITY), vec_select (x < 0.0f, vec_splat (NAN), x)));
#endif
}

/* log (1 + x), for a finite x above -1. The quotient undoes the rounding of the sum. */
VEC_INLINE Vec
vec_log1p (Vec x)
{
  Vec sum = x + 1.0f;

  return vec_select (sum == 1.0f, x, vec_log (sum) * (x / (sum - 1.0f)));
}

VEC_INLINE Vec
vec_softplus (Vec x)
{
  return vec_max (vec_zero (), x) + vec_log1p (vec_exp (-vec_abs (x)));
}

/* The sine of @x and a number of @quarter_turns. */
VEC_INLINE Vec
vec_sine (Vec x, int quarter_turns)
{
  /* Beyond this, the products below are no longer exact. */
  if (!vec_all (vec_abs (x) < 0x1p16f)) {
    for (int i = 0; i < VEC_LANES; i++)
      x[i] = quarter_turns ? cosf (x[i]) : sinf (x[i]);
    return x;
  }

  Vec shifted = vec_fma (x, vec_splat (0.636619772f), vec_splat (VEC_ROUNDER));
  Vec n = shifted - VEC_ROUNDER;
  VecInt quadrant = vec_rounded_bits (shifted) + quarter_turns;
  /* Half of pi, in parts of eight bits and a rest. */
  Vec r = vec_fma (n, vec_splat (-0x1.92p0f), x);

  r = vec_fma (n, vec_splat (-0x1.fap-12f), r);
  r = vec_fma (n, vec_splat (-0x1.54p-20f), r);
  r = vec_fma (n, vec_splat (-0x1.10b462p-30f), r);

  Vec square = r * r;
  Vec odd = vec_fma (square, vec_splat (1.0f / 362880), vec_splat (-1.0f / 5040));
  Vec even = vec_fma (square, vec_splat (1.0f / 40320), vec_splat (-1.0f / 720));
  odd = vec_fma (vec_fma (odd, square, vec_splat (1.0f / 120)), square, vec_splat (-1.0f / 6));
  even = vec_fma (vec_fma (even, square, vec_splat (1.0f / 24)), square, vec_splat (-0.5f));

  Vec value = vec_select ((quadrant & 1) == 0, vec_fma (odd * square, r, r),
                          vec_fma (even, square, vec_splat (1)));
  return vec_select ((quadrant & 2) == 0, value, -value);
}

/* It takes off a quarter or an eighth of a turn, which leaves a tangent of at most 0.42. */
VEC_INLINE Vec
vec_atan (Vec x)
{
  Vec size = vec_abs (x), p = vec_splat (-1.0f / 15);
  VecInt is_far = size > 2.41421356f, is_near = size < 0.41421356f;
  Vec r =
      vec_select (is_near, size, vec_select (is_far, -1.0f / size, (size - 1.0f) / (size + 1.0f)));
  Vec base = vec_select (is_near, vec_zero (),
                         vec_select (is_far, vec_splat (1.57079633f), vec_splat (0.785398163f)));

  VEC_UNROLL
  for (int i = 6; i >= 0; i--)
    p = vec_fma (p, r * r, vec_splat ((i % 2 ? -1.0f : 1.0f) / (float) (2 * i + 1)));
  return vec_with_sign (vec_fma (p, r, base), x);
}
