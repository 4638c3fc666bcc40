/* The vector of float64, which has half the lanes of a Vec. */
#pragma once

#include "kernels/cpu/vector.h"

#define WIDE_LANES (VEC_LANES / 2)

typedef double Wide __attribute__ ((vector_size (sizeof (Vec))));
/* Also what a comparison yields. */
typedef int64_t WideInt __attribute__ ((vector_size (sizeof (Vec))));
typedef uint64_t WideBits __attribute__ ((vector_size (sizeof (Vec))));

VEC_INLINE Wide
wide_splat (double value)
{
  return value - (Wide){0};
}

/* 0, 1, 2... */
VEC_INLINE WideInt
wide_lane_numbers (void)
{
  return (WideInt) ((WideBits) vec_lane_numbers () >> 33);
}

VEC_INLINE int
wide_count (ptrdiff_t remaining)
{
  return remaining < WIDE_LANES ? (int) remaining : WIDE_LANES;
}

/* As vec_load_part(), for a @count in bytes that is a multiple of four, and any type. */
VEC_INLINE Vec
vec_load_bytes (const void *from, int count)
{
  Vec x = {0};

  if (VEC_LANES == 16 || (VEC_LANES == 8 && count < (int) sizeof x))
    return vec_load_part (from, count / 4);
  if (count == sizeof x) {
    memcpy (&x, from, sizeof x);
    return x;
  }

  VecBits words = {0};
  VEC_UNROLL
  for (ptrdiff_t i = 0; i < 3; i++) {
    uint32_t word = 0;

    if (4 * i < count)
      memcpy (&word, (const char *) from + 4 * i, sizeof word);
    words[i] = word;
  }
  return (Vec) words;
}

VEC_INLINE void
vec_store_bytes (void *to, Vec x, int count)
{
  if (VEC_LANES == 16) {
    vec_store_part (to, x, count / 4);
  } else if (count == sizeof x) {
    memcpy (to, &x, sizeof x);
  } else {
    VEC_UNROLL
    for (ptrdiff_t i = 0; i < VEC_LANES - 1; i++)
      if (4 * i < count)
        memcpy ((char *) to + 4 * i, &(uint32_t){((VecBits) x)[i]}, 4);
  }
}

/* The same two for a long sweep, in which nearly all vectors are whole. AMD's cores do not prefetch
 * for masked accesses. */
VEC_INLINE Vec
vec_load_swept (const void *from, int count)
{
  Vec x;

  if (__builtin_expect (count < (int) sizeof x, 0))
    return vec_load_bytes (from, count);
  memcpy (&x, from, sizeof x);
  return x;
}

VEC_INLINE void
vec_store_swept (void *to, Vec x, int count)
{
  if (__builtin_expect (count < (int) sizeof x, 0))
    vec_store_bytes (to, x, count);
  else
    memcpy (to, &x, sizeof x);
}

VEC_INLINE Wide
wide_load (const double *from, int count)
{
  return (Wide) vec_load_swept (from, count * (int) sizeof *from);
}

VEC_INLINE void
wide_store (double *to, Wide x, int count)
{
  vec_store_swept (to, (Vec) x, count * (int) sizeof *to);
}

VEC_INLINE Wide
wide_fma (Wide a, Wide b, Wide c)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_fmadd_pd (a, b, c);
#elif defined(CLIKA_SET_AVX2)
  return _mm256_fmadd_pd (a, b, c);
#elif defined(CLIKA_SET_NEON)
  return vfmaq_f64 (c, a, b);
#else
  return a * b + c;
#endif
}

VEC_INLINE Wide
wide_select (WideInt condition, Wide if_true, Wide if_false)
{
  return (Wide) ((condition & (WideInt) if_true) | (~condition & (WideInt) if_false));
}

/* A NaN in @x comes through these two. */
VEC_INLINE Wide
wide_max (Wide bound, Wide x)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_max_pd (bound, x);
#elif defined(CLIKA_SET_AVX2)
  return _mm256_max_pd (bound, x);
#else
  return wide_select (bound > x, bound, x);
#endif
}

VEC_INLINE Wide
wide_min (Wide bound, Wide x)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_min_pd (bound, x);
#elif defined(CLIKA_SET_AVX2)
  return _mm256_min_pd (bound, x);
#else
  return wide_select (bound < x, bound, x);
#endif
}

VEC_INLINE double
wide_sum (Wide x)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_reduce_add_pd (x);
#elif defined(CLIKA_SET_AVX2)
  return (x[0] + x[2]) + (x[1] + x[3]);
#else
  return x[0] + x[1];
#endif
}
