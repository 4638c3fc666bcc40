/* Sums of products within each 32-bit lane: of four bytes by four signed bytes where the CPU has
 * an instruction for that, and otherwise of two 16-bit integers by two. Neither saturates. */
#pragma once

#include "kernels/cpu/int8/bytes.h"

#if defined(CLIKA_SET_NEON)
#include <sys/auxv.h>
/* Its instruction takes signed inputs, so they are shifted as they are staged. */
#define QUAD_SHIFT 128
#else
#define QUAD_SHIFT 0
#endif

/* Whether any CPU of this set has it. */
#if defined(CLIKA_SET_AVX512) || defined(CLIKA_SET_AVXVNNI) || defined(CLIKA_SET_NEON)
#define MAY_HAVE_QUADS true
#else
#define MAY_HAVE_QUADS false
#endif

static inline bool
has_quads (void)
{
#if defined(CLIKA_SET_AVX512)
  return __builtin_cpu_supports ("avx512vnni");
#elif defined(CLIKA_SET_NEON)
  return getauxval (AT_HWCAP) & HWCAP_ASIMDDP;
#else
  return MAY_HAVE_QUADS;
#endif
}

/* As assembly, it needs no compiler flag that would let the extension into other code. */
VEC_INLINE VecSums
add_quads (VecSums sums, VecInt inputs, VecInt weights)
{
#if defined(CLIKA_SET_AVX512)
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
#elif defined(CLIKA_SET_AVXVNNI)
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
#elif defined(CLIKA_SET_NEON)
  __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
          : "+w"(sums)
          : "w"(inputs), "w"(weights));
#else
  (void) inputs, (void) weights;
#endif
  return sums;
}

VEC_INLINE VecSums
add_pairs (VecSums sums, VecInt inputs, VecInt weights)
{
#if defined(CLIKA_SET_AVX512) || defined(CLIKA_SET_AVX2)
  VecInt products;
  __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
          : "+v"(sums), "=&v"(products)
          : "v"(inputs), "v"(weights));
  return sums;
#elif defined(X86)
  return sums + (VecSums) X86 (madd_epi16) ((Native) inputs, (Native) weights);
#elif defined(CLIKA_SET_NEON)
  return (VecSums) vmlal_s16 (vmlal_s16 ((VecInt) sums, vmovn_s32 (inputs), vmovn_s32 (weights)),
                              vshrn_n_s32 (inputs, 16), vshrn_n_s32 (weights, 16));
#else
  return sums + (VecSums) ((inputs >> 16) * (weights >> 16) +
                           (inputs & 0xffff) * ((VecInt) ((VecSums) weights << 16) >> 16));
#endif
}

/* @lane_terms is a constant. */
VEC_INLINE VecSums
add_products (int lane_terms, VecSums sums, VecInt inputs, VecInt weights)
{
  return lane_terms == 4 ? add_quads (sums, inputs, weights) : add_pairs (sums, inputs, weights);
}
