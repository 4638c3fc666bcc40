/* What sums and maxima over many elements need. */
#pragma once

#include "kernels/cpu/vector.h"

/* The first @count lanes, and zeros after them. */
VEC_INLINE Vec
vec_keep (Vec x, int count)
{
  return vec_select (vec_lane_numbers () < count, x, vec_zero ());
}

/* The greater, or NaN if either is. */
VEC_INLINE Vec
vec_max_or_nan (Vec a, Vec b)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_mask_max_ps (a, _mm512_cmp_ps_mask (a, a, _CMP_ORD_Q), a, b);
#elif defined(CLIKA_SET_NEON)
  return vec_max (a, b);
#else
  /* A lane of all ones is a NaN. */
  return (Vec) ((VecInt) vec_max (a, b) | (a != a)); /* NOLINT(misc-redundant-expression) */
#endif
}

/* The greatest lane. What a NaN gives depends on the set. */
VEC_INLINE float
vec_largest (Vec x)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_reduce_max_ps (x);
#else
  float largest = x[0];

  VEC_UNROLL
  for (int i = 1; i < VEC_LANES; i++)
    largest = x[i] > largest ? x[i] : largest;
  return largest;
#endif
}
