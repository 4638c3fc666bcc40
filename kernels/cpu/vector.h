/* The widest float32 vector of the instruction set that this file is being compiled for.
 * Arithmetic, comparison, shifts and subscripts are the compiler's own: a * b + 1.0f, x < y, x[0].
 * A cast between vector types keeps the bits. No address needs to be aligned. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(CLIKA_SET_AVX512)
#include <immintrin.h>
#define VEC_LANES 16
#define VEC_REGISTERS 32
#elif defined(CLIKA_SET_AVX2)
#include <immintrin.h>
#define VEC_LANES 8
#define VEC_REGISTERS 16
#elif defined(CLIKA_SET_NEON)
#include <arm_neon.h>
#define VEC_LANES 4
#define VEC_REGISTERS 32
#else
#define VEC_LANES 4
#define VEC_REGISTERS 16
#endif

/* Every global symbol of a file that is compiled once for each set is named through this. */
#define CLIKA_PER_SET(name) CLIKA_JOIN (name, CLIKA_SET)
#define CLIKA_JOIN(name, set) CLIKA_JOIN_EXPANDED (name, set)
#define CLIKA_JOIN_EXPANDED(name, set) name##_##set

/* Together, these turn a function with constant counts into straight code on registers. With
 * a sanitizer's check on every access, that would take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__)
#define VEC_INLINE static inline
#define VEC_UNROLL
#else
#define VEC_INLINE static inline __attribute__ ((always_inline))
#define VEC_UNROLL _Pragma ("GCC unroll 32")
#endif

/* Otherwise GCC keeps two copies of each sum that assembly updates, and spills them. */
#if defined(__clang__)
#define ONE_REGISTER_A_SUM
#else
#define ONE_REGISTER_A_SUM __attribute__ ((optimize ("no-tree-coalesce-vars")))
#endif

typedef float Vec __attribute__ ((vector_size (VEC_LANES * 4)));
/* Also what a comparison yields: -1 in a lane where it holds, 0 elsewhere. */
typedef int32_t VecInt __attribute__ ((vector_size (VEC_LANES * 4)));
/* Its arithmetic wraps around. */
typedef uint32_t VecBits __attribute__ ((vector_size (VEC_LANES * 4)));
typedef float VecUnaligned __attribute__ ((vector_size (VEC_LANES * 4), aligned (4)));

VEC_INLINE Vec
vec_splat (float value)
{
  return value - (Vec){0};
}

VEC_INLINE Vec
vec_zero (void)
{
  return (Vec){0};
}

/* 0, 1, 2... */
VEC_INLINE VecInt
vec_lane_numbers (void)
{
  VecInt numbers = {0};
  VEC_UNROLL
  for (int i = 0; i < VEC_LANES; i++)
    numbers[i] = i;
  return numbers;
}

VEC_INLINE Vec
vec_load (const float *from)
{
  return *(const VecUnaligned *) from;
}

VEC_INLINE void
vec_store (float *to, Vec x)
{
  *(VecUnaligned *) to = x;
}

/* How many lanes the next vector has when @remaining elements are left. */
VEC_INLINE int
vec_count (ptrdiff_t remaining)
{
  return remaining < VEC_LANES ? (int) remaining : VEC_LANES;
}

/* The first @count lanes, 0 to VEC_LANES, and zeros after them. Touches no other memory. */
VEC_INLINE Vec
vec_load_part (const float *from, int count)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_maskz_loadu_ps ((__mmask16) ((1u << count) - 1), from);
#else
  if (__builtin_expect (count == VEC_LANES, 1))
    return vec_load (from);
#if defined(CLIKA_SET_AVX2)
  return _mm256_maskload_ps (from, (__m256i) (vec_lane_numbers () < count));
#else
  return (Vec){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#endif
#endif
}

VEC_INLINE void
vec_store_part (float *to, Vec x, int count)
{
#if defined(CLIKA_SET_AVX512)
  _mm512_mask_storeu_ps (to, (__mmask16) ((1u << count) - 1), x);
#else
  if (__builtin_expect (count == VEC_LANES, 1)) {
    vec_store (to, x);
    return;
  }
#if defined(CLIKA_SET_AVX2)
  /* AVX2's masked store is very slow on AMD. */
  __m128 rest = _mm256_castps256_ps128 (x);
  if (count & 4) {
    _mm_storeu_ps (to, rest);
    rest = _mm256_extractf128_ps (x, 1);
    to += 4;
  }
#else
  Vec rest = x;
#endif
  if (count & 2) {
    to[0] = rest[0];
    to[1] = rest[1];
  }
  if (count & 1)
    to[count & 2] = count & 2 ? rest[2] : rest[0];
#endif
}

/* a * b + c, rounded once where the set can. */
VEC_INLINE Vec
vec_fma (Vec a, Vec b, Vec c)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_fmadd_ps (a, b, c);
#elif defined(CLIKA_SET_AVX2)
  return _mm256_fmadd_ps (a, b, c);
#elif defined(CLIKA_SET_NEON)
  return vfmaq_f32 (c, a, b);
#else
  return a * b + c;
#endif
}

/* @condition is the result of a comparison. */
VEC_INLINE Vec
vec_select (VecInt condition, Vec if_true, Vec if_false)
{
  return (Vec) ((condition & (VecInt) if_true) | (~condition & (VecInt) if_false));
}

/* A NaN in @x comes through. What a NaN in @bound gives depends on the set. */
VEC_INLINE Vec
vec_max (Vec bound, Vec x)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_max_ps (bound, x);
#elif defined(CLIKA_SET_AVX2)
  return _mm256_max_ps (bound, x);
#elif defined(CLIKA_SET_NEON)
  return vmaxq_f32 (bound, x);
#else
  return vec_select (bound > x, bound, x);
#endif
}

/* As vec_max(). */
VEC_INLINE Vec
vec_min (Vec bound, Vec x)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_min_ps (bound, x);
#elif defined(CLIKA_SET_AVX2)
  return _mm256_min_ps (bound, x);
#elif defined(CLIKA_SET_NEON)
  return vminq_f32 (bound, x);
#else
  return vec_select (bound < x, bound, x);
#endif
}

VEC_INLINE Vec
vec_abs (Vec x)
{
  return (Vec) ((VecInt) x & INT32_MAX);
}

VEC_INLINE Vec
vec_sqrt (Vec x)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_sqrt_ps (x);
#elif defined(CLIKA_SET_AVX2)
  return _mm256_sqrt_ps (x);
#elif defined(CLIKA_SET_NEON)
  return vsqrtq_f32 (x);
#else
  for (int i = 0; i < VEC_LANES; i++)
    x[i] = __builtin_sqrtf (x[i]);
  return x;
#endif
}

VEC_INLINE Vec
vec_from_int (VecInt x)
{
  return __builtin_convertvector(x, Vec);
}

/* Towards zero. */
VEC_INLINE VecInt
vec_to_int (Vec x)
{
  return __builtin_convertvector(x, VecInt);
}

/* The sum of the lanes. */
VEC_INLINE float
vec_sum (Vec x)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_reduce_add_ps (x);
#elif defined(CLIKA_SET_AVX2)
  __m128 half = _mm256_castps256_ps128 (x) + _mm256_extractf128_ps (x, 1);
  return (half[0] + half[2]) + (half[1] + half[3]);
#else
  return (x[0] + x[2]) + (x[1] + x[3]);
#endif
}
