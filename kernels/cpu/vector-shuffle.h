/* Moving data between a vector's lanes. */
#pragma once

#include "kernels/cpu/vector.h"

#if VEC_LANES == 16
#define VEC_EACH_QUAD(lanes) lanes (0), lanes (4), lanes (8), lanes (12)
#elif VEC_LANES == 8
#define VEC_EACH_QUAD(lanes) lanes (0), lanes (4)
#else
#define VEC_EACH_QUAD(lanes) lanes (0)
#endif
#define VEC_ZIP_LOW(lane) (lane), (lane) + VEC_LANES, (lane) + 1, (lane) + 1 + VEC_LANES
#define VEC_ZIP_HIGH(lane) VEC_ZIP_LOW ((lane) + 2)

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

    x[0] = __builtin_shufflevector (a, c, VEC_EACH_QUAD (VEC_ZIP_LOW));
    x[1] = __builtin_shufflevector (a, c, VEC_EACH_QUAD (VEC_ZIP_HIGH));
    x[2] = __builtin_shufflevector (b, d, VEC_EACH_QUAD (VEC_ZIP_LOW));
    x[3] = __builtin_shufflevector (b, d, VEC_EACH_QUAD (VEC_ZIP_HIGH));
  }
}

/* Two 16-bit words in each lane. */
typedef uint16_t VecWords __attribute__ ((vector_size (VEC_LANES * 4)));

/* Picking is a gather of words that lie close together, at the cost of one load and one shuffle.
 * Each part of the vector takes words from a window of its own. */
#if defined(CLIKA_SET_AVX512)
#define VEC_PICK_PARTS 1
#elif defined(CLIKA_SET_AVX2)
#define VEC_PICK_PARTS 2
#else
#define VEC_PICK_PARTS 1
#endif
#define VEC_PICK_WORDS (VEC_LANES * 2 / VEC_PICK_PARTS) /* in a part, and in a window */
#define VEC_PICK_NOTHING 0xffff

/* The entry of a control vector that takes word @index of the window. */
VEC_INLINE uint16_t
vec_pick_control (int index)
{
#if defined(CLIKA_SET_AVX2) || defined(CLIKA_SET_NEON)
  return (uint16_t) (index * 0x202 + 0x100);
#else
  return (uint16_t) index;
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
  VecWords taken;

  VEC_UNROLL
  for (int i = 0; i < VEC_PICK_WORDS; i++) {
    const uint8_t *word = bytes + offsets[0] + (ptrdiff_t) 2 * (control[i] % VEC_PICK_WORDS);
    taken[i] = (uint16_t) (word[0] | word[1] << 8);
  }
  return picked | (taken & (VecWords) (control != VEC_PICK_NOTHING));
#endif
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
