/* Vectors of bytes, beside those of vector.h.
 *
 * Widening and narrowing work within blocks of 16 bytes, as x86 does: block b of wide vector j goes
 * with bytes 4j to 4j + 3 of block b. That order is called *blocked*. Where a value is widened and
 * narrowed again it does not matter, and costs nothing. */
#pragma once

#include "kernels/common/quantisation.h"
#include "kernels/cpu/vector.h"

#define VEC_BYTES (4 * VEC_LANES)

typedef uint8_t VecBytes __attribute__ ((vector_size (VEC_BYTES)));
/* Sums wrap, and only their final value need fit an int32. */
typedef uint32_t VecSums __attribute__ ((vector_size (VEC_BYTES)));

#if defined(CLIKA_SET_AVX512)
#define X86(name) _mm512_##name
typedef __m512i Native;
#elif defined(CLIKA_SET_AVX2)
#define X86(name) _mm256_##name
typedef __m256i Native;
#elif defined(__SSE2__)
#include <emmintrin.h>
#define X86(name) _mm_##name
typedef __m128i Native;
#endif

/* How many bytes the next vector has when @remaining are left. */
VEC_INLINE int
bytes_count (ptrdiff_t remaining)
{
  return remaining < VEC_BYTES ? (int) remaining : VEC_BYTES;
}

VEC_INLINE VecBytes
bytes_load (const uint8_t *from)
{
  VecBytes x;

  memcpy (&x, from, sizeof x);
  return x;
}

#if defined(CLIKA_SET_AVX512)
VEC_INLINE __mmask64
bytes_mask (int count)
{
  return ~0ULL >> (VEC_BYTES - count);
}
#else
/* Under @limit of them, and without a call, which would spill every register. */
VEC_INLINE void
copy_few_bytes (uint8_t *to, const uint8_t *from, int count, int limit)
{
  VEC_UNROLL
  for (int piece = VEC_BYTES / 2; piece > 0; piece /= 2)
    if (piece < limit && count >= piece) {
      memcpy (to, from, piece);
      memcpy (to + count - piece, from + count - piece, piece);
      return;
    }
}
#endif

/* These two cut a vector into @n_parts, a constant, and move the first @count bytes, at least one,
 * of part @index. The rest of a part that is inserted must be zeros. */
VEC_INLINE VecBytes
bytes_insert (VecBytes x, int index, int n_parts, const uint8_t *from, int count)
{
  ptrdiff_t size = VEC_BYTES / n_parts;

#if defined(CLIKA_SET_AVX512)
  return (VecBytes) _mm512_mask_loadu_epi8 ((Native) x, bytes_mask (count) << index * size,
                                            (const void *) ((uintptr_t) from - index * size));
#else
  if (__builtin_expect (count == size, 1)) {
    memcpy ((uint8_t *) &x + index * size, from, size);
    return x;
  }

  uint8_t copy[VEC_BYTES] = {0};
  copy_few_bytes (copy + index * size, from, count, (int) size);
  return x | bytes_load (copy);
#endif
}

VEC_INLINE void
bytes_extract (uint8_t *to, VecBytes x, int index, int n_parts, int count)
{
#if defined(CLIKA_SET_AVX512)
  typedef union {
    VecBytes whole;
    __m256i halves[2];
    __m128i quarters[4];
  } Parts;

  /* A wider store would cross more cache lines. */
  if (n_parts == 1)
    _mm512_mask_storeu_epi8 (to, bytes_mask (count), (Native) x);
  else if (n_parts == 2)
    _mm256_mask_storeu_epi8 (to, (__mmask32) bytes_mask (count), ((Parts){x}).halves[index]);
  else
    _mm_mask_storeu_epi8 (to, (__mmask16) bytes_mask (count), ((Parts){x}).quarters[index]);
#else
  ptrdiff_t size = VEC_BYTES / n_parts;

  if (__builtin_expect (count == size, 1)) {
    memcpy (to, (uint8_t *) &x + index * size, size);
    return;
  }

  uint8_t copy[VEC_BYTES];
  memcpy (copy, &x, sizeof x);
  copy_few_bytes (to, copy + index * size, count, (int) size);
#endif
}

/* The first @count bytes, at least one, and zeros after them. */
VEC_INLINE VecBytes
bytes_load_part (const uint8_t *from, int count)
{
#if defined(CLIKA_SET_AVX2)
  /* Sixteen channels are common, and by way of memory the load would stall. */
  if (count == VEC_BYTES / 2)
    return (VecBytes) _mm256_zextsi128_si256 (_mm_loadu_si128 ((const __m128i *) from));
#endif
  return bytes_insert ((VecBytes){0}, 0, 1, from, count);
}

VEC_INLINE void
bytes_store_part (uint8_t *to, VecBytes x, int count)
{
  bytes_extract (to, x, 0, 1, count);
}

VEC_INLINE VecBytes
bytes_max (VecBytes a, VecBytes b)
{
#if defined(X86)
  return (VecBytes) X86 (max_epu8) ((Native) a, (Native) b);
#elif defined(CLIKA_SET_NEON)
  return vmaxq_u8 (a, b);
#else
  return (a & (a > b)) | (b & (a <= b));
#endif
}

/* Each lane of the four vectors gets a byte of @a, @b, @c and @d, in blocked order. */
VEC_INLINE void
bytes_interleave (VecBytes a, VecBytes b, VecBytes c, VecBytes d, VecInt lanes[4])
{
#if defined(X86)
  Native halves[2][2] = {
      {X86 (unpacklo_epi8) ((Native) a, (Native) b), X86 (unpacklo_epi8) ((Native) c, (Native) d)},
      {X86 (unpackhi_epi8) ((Native) a, (Native) b), X86 (unpackhi_epi8) ((Native) c, (Native) d)}};

  VEC_UNROLL
  for (ptrdiff_t i = 0; i < 2; i++) {
    lanes[2 * i] = (VecInt) X86 (unpacklo_epi16) (halves[i][0], halves[i][1]);
    lanes[2 * i + 1] = (VecInt) X86 (unpackhi_epi16) (halves[i][0], halves[i][1]);
  }
#elif defined(CLIKA_SET_NEON)
  uint8x16x2_t first = vzipq_u8 (a, b), second = vzipq_u8 (c, d);

  VEC_UNROLL
  for (ptrdiff_t i = 0; i < 2; i++) {
    lanes[2 * i] = (VecInt) vzip1q_u16 ((uint16x8_t) first.val[i], (uint16x8_t) second.val[i]);
    lanes[2 * i + 1] = (VecInt) vzip2q_u16 ((uint16x8_t) first.val[i], (uint16x8_t) second.val[i]);
  }
#else
  for (int i = 0; i < VEC_BYTES; i++)
    lanes[i / 4][i % 4] = (int32_t) (a[i] | b[i] << 8 | c[i] << 16 | (uint32_t) d[i] << 24);
#endif
}

/* In blocked order. */
VEC_INLINE void
bytes_widen (VecBytes x, VecInt lanes[4])
{
  bytes_interleave (x, (VecBytes){0}, (VecBytes){0}, (VecBytes){0}, lanes);
}

/* Its inverse, which adds @zero and saturates. */
VEC_INLINE VecBytes
bytes_narrow (const VecInt lanes[4], int16_t zero)
{
#if defined(X86)
  Native halves[2];

  VEC_UNROLL
  for (ptrdiff_t i = 0; i < 2; i++) {
    halves[i] = X86 (packs_epi32) ((Native) lanes[2 * i], (Native) lanes[2 * i + 1]);
    if (!__builtin_constant_p (zero) || zero != 0)
      halves[i] = X86 (adds_epi16) (halves[i], X86 (set1_epi16) (zero));
  }
  return (VecBytes) X86 (packus_epi16) (halves[0], halves[1]);
#elif defined(CLIKA_SET_NEON)
  int16x8_t halves[2];

  VEC_UNROLL
  for (ptrdiff_t i = 0; i < 2; i++)
    halves[i] = vqaddq_s16 (vqmovn_high_s32 (vqmovn_s32 (lanes[2 * i]), lanes[2 * i + 1]),
                            vdupq_n_s16 (zero));
  return vqmovun_high_s16 (vqmovun_s16 (halves[0]), halves[1]);
#else
  VecBytes x;

  for (int i = 0; i < VEC_BYTES; i++) {
    int64_t sum = (int64_t) lanes[i / 4][i % 4] + zero;
    x[i] = sum < 0 ? 0 : sum > UINT8_MAX ? UINT8_MAX : (uint8_t) sum;
  }
  return x;
#endif
}

/* Moves the four bytes of lane @order[i] to lane i. A vector of one block stays as it is. */
VEC_INLINE VecBytes
bytes_reorder (VecBytes x, VecInt order)
{
#if defined(CLIKA_SET_AVX512)
  return (VecBytes) _mm512_permutexvar_epi32 ((Native) order, (Native) x);
#elif defined(CLIKA_SET_AVX2)
  return (VecBytes) _mm256_permutevar8x32_epi32 ((Native) x, (Native) order);
#else
  (void) order;
  return x;
#endif
}

/* Moves the bytes so that each wide vector gets VEC_LANES neighbours. */
VEC_INLINE VecBytes
bytes_to_blocked (VecBytes x)
{
  VecInt lane = vec_lane_numbers ();

  return bytes_reorder (x, lane % 4 * (VEC_LANES / 4) + lane / 4);
}

/* For wide vectors of VEC_LANES neighbours. */
VEC_INLINE VecBytes
bytes_narrow_in_order (const VecInt lanes[4], int16_t zero)
{
  VecInt lane = vec_lane_numbers ();

  return bytes_reorder (bytes_narrow (lanes, zero),
                        lane % (VEC_LANES / 4) * 4 + lane / (VEC_LANES / 4));
}

/* To the nearest, and a tie to the even one. Too low a number gives the least int32; one that is
 * too high may give it too. */
VEC_INLINE VecInt
vec_round_to_int (Vec x)
{
#if defined(X86)
  return (VecInt) X86 (cvtps_epi32) (x);
#elif defined(CLIKA_SET_NEON)
  return vcvtnq_s32_f32 (x);
#else
  return vec_to_int (vec_max (vec_splat (-0x1p22f), x) + 0x1.8p23f - 0x1.8p23f);
#endif
}

/* For a number of any size, on its way to a byte. */
VEC_INLINE VecInt
vec_round_for_bytes (Vec x)
{
  return vec_round_to_int (vec_min (vec_splat (INT16_MAX), x));
}

/* For a CPU that cannot shuffle more than 16 bytes, or 64. */
VEC_INLINE VecBytes
look_up_in_parts (VecBytes x, const uint8_t *table)
{
  VecBytes result = {0};

#if defined(CLIKA_SET_AVX512) || defined(CLIKA_SET_AVX2)
  /* A shuffle gives zero where the index has its top bit set. */
#pragma GCC unroll 2
  for (ptrdiff_t first = 0; first < 256; first += 16, x -= 16) {
    __m128i entries = _mm_loadu_si128 ((const __m128i *) (table + first));
    Native index = X86 (adds_epu8) ((Native) x, X86 (set1_epi8) (0x70));
#if defined(CLIKA_SET_AVX512)
    result |= (VecBytes) _mm512_shuffle_epi8 (_mm512_broadcast_i32x4 (entries), index);
#else
    result |= (VecBytes) _mm256_shuffle_epi8 (_mm256_broadcastsi128_si256 (entries), index);
#endif
  }
#elif defined(CLIKA_SET_NEON)
  for (ptrdiff_t first = 0; first < 256; first += 64, x -= 64)
    result = vqtbx4q_u8 (result, vld1q_u8_x4 (table + first), x);
#else
  for (int i = 0; i < VEC_BYTES; i++)
    result[i] = table[x[i]];
#endif
  return result;
}

VEC_INLINE const uint8_t *
get_entries (const ClikaTable *table)
{
  return table->is_present ? table->bytes : NULL;
}

/* Without a @table, they stay as they are. */
VEC_INLINE VecBytes
bytes_look_up (VecBytes x, const uint8_t *table)
{
  if (!table)
    return x;
#if defined(CLIKA_SET_AVX512)
  if (__builtin_expect (__builtin_cpu_supports ("avx512vbmi") != 0, 1)) {
    VecBytes halves[2];

    /* As assembly, it needs no compiler flag that would let VBMI into other code. */
    VEC_UNROLL
    for (ptrdiff_t i = 0; i < 2; i++) {
      halves[i] = bytes_load (table + 128 * i);
      __asm__("vpermt2b %2, %1, %0"
              : "+v"(halves[i])
              : "v"(x), "vm"(bytes_load (table + 128 * i + 64)));
    }
    return (VecBytes) _mm512_mask_blend_epi8 (_mm512_movepi8_mask ((Native) x), (Native) halves[0],
                                              (Native) halves[1]);
  }
#endif
  return look_up_in_parts (x, table);
}

/* Before rounding. @has_product is a constant. */
VEC_INLINE Vec
blend_floats (Vec a, Vec b, const ClikaBlend *blend, bool has_product)
{
  Vec first = vec_splat (blend->first);

  if (has_product)
    first = vec_fma (b, vec_splat (blend->product), first);
  return vec_fma (a, first, vec_fma (b, vec_splat (blend->second), vec_splat (blend->constant)));
}

VEC_INLINE VecBytes
bytes_blend (VecBytes a, VecBytes b, const ClikaBlend *blend, bool has_product)
{
  VecInt first[4], second[4];

  bytes_widen (a, first);
  bytes_widen (b, second);
  VEC_UNROLL
  for (int i = 0; i < 4; i++)
    first[i] = vec_round_to_int (
        blend_floats (vec_from_int (first[i]), vec_from_int (second[i]), blend, has_product));
  return bytes_look_up (bytes_narrow (first, 0), get_entries (&blend->table));
}
