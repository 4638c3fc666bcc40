/* Shuffles of lanes, from which transposition and sums across lanes are built. */
#pragma once

#include "kernels/cpu/vector-shuffle.h"

#define ZIP_2(i) (i), (i) + VEC_LANES
#define ZIP_4(i) ZIP_2 (i), ZIP_2 ((i) + 1)
#define ZIP_8(i) ZIP_4 (i), ZIP_4 ((i) + 2)
#define ZIP_16(i) ZIP_8 (i), ZIP_8 ((i) + 4)

#define SWAP_2(i) (i) + 1, (i)
#define SWAP_4(i) SWAP_2 (i), SWAP_2 ((i) + 2)
#define SWAP_8(i) SWAP_4 (i), SWAP_4 ((i) + 4)
#define SWAP_16(i) SWAP_8 (i), SWAP_8 ((i) + 8)

/* x[1], x[0], x[3], x[2]... */
VEC_INLINE Vec
swap_neighbours (Vec x)
{
  return __builtin_shufflevector (x, x, CLIKA_JOIN (SWAP, VEC_LANES) (0));
}

/* from[0], from[1], from[0], from[1]... */
VEC_INLINE Vec
splat_pair (const float *from)
{
  typedef int64_t Pairs __attribute__ ((vector_size (sizeof (Vec))));
  int64_t pair;

  memcpy (&pair, from, sizeof pair);
  return (Vec) (pair + (Pairs){0});
}

/* a[0], b[0], a[1], b[1]... */
VEC_INLINE Vec
zip_low (Vec a, Vec b)
{
  return __builtin_shufflevector (a, b, CLIKA_JOIN (ZIP, VEC_LANES) (0));
}

/* The same from the middle on. */
VEC_INLINE Vec
zip_high (Vec a, Vec b)
{
  return __builtin_shufflevector (a, b, CLIKA_JOIN (ZIP, VEC_LANES) (VEC_LANES / 2));
}

typedef enum {
  FOLD_SUM,
  FOLD_INTEGER_SUM, /* modulo 2^32 */
  FOLD_MAX,
} Fold;

VEC_INLINE Vec
fold_two (Fold fold, Vec a, Vec b)
{
  return fold == FOLD_SUM   ? a + b
         : fold == FOLD_MAX ? vec_max (a, b)
                            : (Vec) ((VecBits) a + (VecBits) b);
}

/* Of two vectors, the even or the odd ones among their lanes, or among their groups of four. */
#define WITHIN_QUADS(lane, odd) \
  ((lane) / 4 * 4 + (lane) % 2 * 2 + (odd) + (lane) / 2 % 2 * VEC_LANES)
#define WHOLE_QUADS(lane, odd) (((lane) / 4 * 8 + 4 * (odd) + (lane) % 4) % (2 * VEC_LANES))
#define FOLD_BY(rule, a, b)                                                \
  fold_two (fold, __builtin_shufflevector (a, b, VEC_EACH_LANE (rule, 0)), \
            __builtin_shufflevector (a, b, VEC_EACH_LANE (rule, 1)))
#define FOLD_ROUND(distance)                                                                  \
  VEC_UNROLL                                                                                  \
  for (int i = 0; i < VEC_LANES; i += 2 * (distance)) {                                       \
    if (i >= count || (distance) >= VEC_LANES)                                                \
      continue;                                                                               \
    Vec a = vectors[i], b = vectors[(i + (distance)) % count];                                \
    vectors[i] = (distance) < 4 ? FOLD_BY (WITHIN_QUADS, a, b) : FOLD_BY (WHOLE_QUADS, a, b); \
  }

/* Lane i is the fold of the lanes of @vectors[i], which are overwritten. @count is a constant power
 * of two, up to VEC_LANES. Any further lanes repeat those results. */
VEC_INLINE Vec
fold_each (Fold fold, Vec *vectors, int count)
{
  /* Neighbouring vectors merge, first within groups of four lanes, where shuffles are cheapest. */
  FOLD_ROUND (1);
  FOLD_ROUND (2);
  FOLD_ROUND (4);
  FOLD_ROUND (8);
  return vectors[0];
}

VEC_INLINE Vec
sum_each (Vec *vectors, int count)
{
  return fold_each (FOLD_SUM, vectors, count);
}

/* Zipping the halves log2 (VEC_LANES) times transposes the square. */
VEC_INLINE void
transpose (Vec *square)
{
  VEC_UNROLL
  for (int round = 1; round < VEC_LANES; round *= 2) {
    Vec zipped[VEC_LANES];
    VEC_UNROLL
    for (ptrdiff_t i = 0; i < VEC_LANES / 2; i++) {
      zipped[2 * i] = zip_low (square[i], square[i + VEC_LANES / 2]);
      zipped[2 * i + 1] = zip_high (square[i], square[i + VEC_LANES / 2]);
    }
    VEC_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
      square[i] = zipped[i];
  }
}
