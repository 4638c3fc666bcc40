/* Moving data between a vector's lanes. */
#pragma once

#include "kernels/cpu/vector.h"

/* The lanes of a shuffle: @rule (lane, @argument) for each lane. */
#define VEC_FOUR_LANES(rule, lane, argument)                                         \
  rule ((lane), argument), rule ((lane) + 1, argument), rule ((lane) + 2, argument), \
      rule ((lane) + 3, argument)
#if VEC_LANES == 16
#define VEC_EACH_LANE(rule, argument)                                     \
  VEC_FOUR_LANES (rule, 0, argument), VEC_FOUR_LANES (rule, 4, argument), \
      VEC_FOUR_LANES (rule, 8, argument), VEC_FOUR_LANES (rule, 12, argument)
#elif VEC_LANES == 8
#define VEC_EACH_LANE(rule, argument) \
  VEC_FOUR_LANES (rule, 0, argument), VEC_FOUR_LANES (rule, 4, argument)
#else
#define VEC_EACH_LANE(rule, argument) VEC_FOUR_LANES (rule, 0, argument)
#endif

/* Alternates between two vectors, taking the low or the high half of each group of four lanes. */
#define VEC_ZIP_LANE(lane, half) \
  ((lane) / 4 * 4 + (half) *2 + (lane) % 4 / 2 + (lane) % 2 * VEC_LANES)
#define VEC_ZIP(x, y, half) __builtin_shufflevector (x, y, VEC_EACH_LANE (VEC_ZIP_LANE, half))

/* Lane i is @x[@lanes[i]]. */
VEC_INLINE Vec
vec_permute (Vec x, VecInt lanes)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_permutexvar_ps ((__m512i) lanes, x);
#elif defined(CLIKA_SET_AVX2)
  return _mm256_permutevar8x32_ps (x, (__m256i) lanes);
#elif defined(CLIKA_SET_NEON)
  return (Vec) vqtbl1q_u8 ((uint8x16_t) x, (uint8x16_t) (lanes * 0x04040404 + 0x03020100));
#else
  return (Vec){x[lanes[0]], x[lanes[1]], x[lanes[2]], x[lanes[3]]};
#endif
}

/* Every other element of @size bytes, 4 or 8. It reads nothing after the last that it takes. */
#define VEC_OTHER_LANE(lane, width) \
  ((lane) / (width) *2 * (width) + (lane) % (width) + ((lane) >= VEC_LANES / 2) * (width))
VEC_INLINE Vec
vec_load_every_other (const void *from, ptrdiff_t size)
{
  Vec low, high;

  memcpy (&low, from, sizeof low);
  memcpy (&high, (const char *) from + sizeof low - size, sizeof high);
  return size == 4 ? __builtin_shufflevector (low, high, VEC_EACH_LANE (VEC_OTHER_LANE, 1))
                   : __builtin_shufflevector (low, high, VEC_EACH_LANE (VEC_OTHER_LANE, 2));
}

/* Four floats from each of VEC_LANES / 4 places. */
VEC_INLINE Vec
vec_load_quads (const float *const *from)
{
#if defined(CLIKA_SET_AVX512)
  __m512 x = _mm512_castps128_ps512 (_mm_loadu_ps (from[0]));
  x = _mm512_insertf32x4 (x, _mm_loadu_ps (from[1]), 1);
  x = _mm512_insertf32x4 (x, _mm_loadu_ps (from[2]), 2);
  return _mm512_insertf32x4 (x, _mm_loadu_ps (from[3]), 3);
#elif defined(CLIKA_SET_AVX2)
  return _mm256_loadu2_m128 (from[1], from[0]);
#else
  return vec_load (from[0]);
#endif
}

/* Transposes the 4x4 matrix that each group of four lanes makes in the four vectors. */
VEC_INLINE void
vec_transpose_quads (Vec x[4])
{
  VEC_UNROLL
  for (int round = 0; round < 2; round++) {
    Vec a = x[0], b = x[1], c = x[2], d = x[3];

    x[0] = VEC_ZIP (a, c, 0);
    x[1] = VEC_ZIP (a, c, 1);
    x[2] = VEC_ZIP (b, d, 0);
    x[3] = VEC_ZIP (b, d, 1);
  }
}

/* Element e of an interleaving of three vectors goes to lane e % VEC_LANES, which is a different
 * one for each element of a vector. So one shuffle of each, by the inverse of 3, and blends do. */
#define VEC_SPREAD_LANE(lane, part) (((lane) + VEC_LANES - (part)) * 11 % VEC_LANES)
#define VEC_SPREAD(x, part) __builtin_shufflevector (x, x, VEC_EACH_LANE (VEC_SPREAD_LANE, part))
#define VEC_THIRD_LANE(lane, phase) ((lane) + (((lane) + (phase)) % 3 == 0) * VEC_LANES)
#define VEC_BLEND_THIRD(x, y, phase) \
  __builtin_shufflevector (x, y, VEC_EACH_LANE (VEC_THIRD_LANE, phase))
#define VEC_MERGE(a, b, c, start) \
  VEC_BLEND_THIRD (VEC_BLEND_THIRD (a, b, (start) + 2), c, (start) + 1)

/* From a0 a1..., b0 b1... and c0 c1... to a0 b0 c0 a1 b1 c1... */
VEC_INLINE void
vec_interleave_three (Vec x[3])
{
  Vec a = VEC_SPREAD (x[0], 0), b = VEC_SPREAD (x[1], 1), c = VEC_SPREAD (x[2], 2);

  x[0] = VEC_MERGE (a, b, c, 0);
  x[1] = VEC_MERGE (a, b, c, VEC_LANES);
  x[2] = VEC_MERGE (a, b, c, 2 * VEC_LANES);
}
