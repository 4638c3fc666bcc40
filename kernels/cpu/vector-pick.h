/* Picking is a gather of 8-bit or 16-bit samples that lie close together, into 16-bit words, at the
 * cost of one load and one shuffle. Each part of the vector picks from a window of its own. */
#pragma once

#include "kernels/cpu/vector-shuffle.h"

/* Two words in each lane. */
typedef uint16_t VecWords __attribute__ ((vector_size (VEC_LANES * 4)));

#if defined(CLIKA_SET_AVX2)
#define VEC_PICK_PARTS 2
#else
#define VEC_PICK_PARTS 1
#endif
#define VEC_PICK_WORDS (VEC_LANES * 2 / VEC_PICK_PARTS) /* in a part, and in a window */
#define VEC_PICK_NOTHING 0xffff
#define VEC_PAIR_BYTES 8

/* The word of a control vector that takes the sample at @byte of the window, which is even for a
 * @wide one. */
VEC_INLINE uint16_t
vec_pick_control (int byte, bool wide)
{
#if defined(CLIKA_SET_AVX512)
  /* It can only shuffle whole words, so the high byte says how far to shift them afterwards. */
  return (uint16_t) (byte >> 1 | (wide ? 0 : byte & 1) << 11);
#else
  return (uint16_t) (byte | (wide ? byte + 1 : 0xff) << 8);
#endif
}

/* Fills the words of @picked, which must still be 0, where @control is not VEC_PICK_NOTHING. The
 * windows start at @offsets from @bytes. */
VEC_INLINE VecWords
vec_pick (VecWords picked, const uint8_t *bytes, const int32_t *offsets, VecWords control)
{
#if defined(CLIKA_SET_AVX512)
  return (VecWords) _mm512_mask_permutexvar_epi16 (
      (__m512i) picked, _mm512_cmpge_epi16_mask ((__m512i) control, _mm512_setzero_si512 ()),
      (__m512i) control, _mm512_loadu_si512 (bytes + offsets[0]));
#elif defined(CLIKA_SET_AVX2)
  __m256i windows = _mm256_loadu2_m128i ((const void *) (bytes + offsets[1]),
                                         (const void *) (bytes + offsets[0]));
  return picked | (VecWords) _mm256_shuffle_epi8 (windows, (__m256i) control);
#elif defined(CLIKA_SET_NEON)
  return picked | (VecWords) vqtbl1q_u8 (vld1q_u8 (bytes + offsets[0]), (uint8x16_t) control);
#else
  const uint8_t *window = bytes + offsets[0];
  VecWords low = control & 15, high = control >> 8 & 15;

  VEC_UNROLL
  for (int i = 0; i < VEC_PICK_WORDS; i++) {
    low[i] = window[low[i]];
    high[i] = window[high[i]];
  }
  return picked | (low & (VecWords) (control != VEC_PICK_NOTHING)) |
         (high << 8 & (VecWords) (control >> 8 != 0xff));
#endif
}

/* Completes the picking of 8-bit samples. @controls is the AND of the control vectors. */
VEC_INLINE VecWords
vec_pick_finish_narrow (VecWords picked, VecWords controls)
{
#if defined(CLIKA_SET_AVX512)
  return picked >> (controls >> 8) & 0xff;
#else
  (void) controls;
  return picked;
#endif
}

VEC_INLINE double
vec_load_pair (const uint8_t *bytes)
{
  double pair;

  memcpy (&pair, bytes, sizeof pair);
  return pair;
}

/* A lane of @x[0] and @x[1] gets the eight bytes at its offset from @upper, and one of @x[2] and
 * @x[3] those from @lower. */
VEC_INLINE void
vec_load_pairs (const uint8_t *upper, const uint8_t *lower, const int32_t *offsets, Vec x[4])
{
  typedef double Pairs __attribute__ ((vector_size (VEC_LANES * 4)));
#define VEC_BOTH(lane) vec_load_pair (upper + offsets[lane]), vec_load_pair (lower + offsets[lane])

  VEC_UNROLL
  for (int i = 0; i < 4; i++)
#if VEC_LANES == 16
    x[i] = (Vec) (Pairs){VEC_BOTH (i), VEC_BOTH (i + 4), VEC_BOTH (i + 8), VEC_BOTH (i + 12)};
#elif VEC_LANES == 8
    x[i] = (Vec) (Pairs){VEC_BOTH (i), VEC_BOTH (i + 4)};
#else
    x[i] = (Vec) (Pairs){VEC_BOTH (i)};
#endif
  vec_transpose_quads (x);
}

/* In each lane, the sum of the two products. Every word is below 2^15. */
VEC_INLINE VecInt
vec_dot_words (VecWords a, VecWords b)
{
#if defined(CLIKA_SET_AVX512)
  return (VecInt) _mm512_madd_epi16 ((__m512i) a, (__m512i) b);
#elif defined(CLIKA_SET_AVX2)
  return (VecInt) _mm256_madd_epi16 ((__m256i) a, (__m256i) b);
#elif defined(CLIKA_SET_NEON)
  return (VecInt) vpaddq_u32 (vmull_u16 (vget_low_u16 (a), vget_low_u16 (b)),
                              vmull_high_u16 (a, b));
#else
  return ((VecInt) a & 0xffff) * ((VecInt) b & 0xffff) + ((VecInt) a >> 16) * ((VecInt) b >> 16);
#endif
}
