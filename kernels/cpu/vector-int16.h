/* Vectors whose lanes each hold a pair of int16. */
#pragma once

#include "kernels/cpu/vector.h"

/* Whether the set can multiply them at all. */
#if defined(CLIKA_SET_AVX512) || defined(CLIKA_SET_AVX2)
#define HAS_INT16 true
#else
#define HAS_INT16 false
#endif

/* Whether this CPU multiplies them faster than floats. Nothing below may be used otherwise. */
static inline bool
cpu_is_faster_in_int16 (void)
{
#if defined(CLIKA_SET_AVX512)
  return __builtin_cpu_supports ("avx512vnni");
#else
  return HAS_INT16;
#endif
}

typedef uint16_t VecHalves __attribute__ ((vector_size (sizeof (Vec))));

/* Adds the two int16 products of each lane to its int32 sum. As assembly, it needs no compiler flag
 * that would let VNNI into other code, and keeps the sums in their registers. */
VEC_INLINE Vec
add_int16_products (Vec a, Vec b, Vec sums)
{
#if defined(CLIKA_SET_AVX512)
  __asm__ volatile("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#elif defined(CLIKA_SET_AVXVNNI)
  __asm__ volatile("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
#elif defined(CLIKA_SET_AVX2)
  Vec products;
  __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                   : "+x"(sums), "=&x"(products)
                   : "x"(a), "x"(b));
#else
  (void) a, (void) b;
#endif
  return sums;
}
