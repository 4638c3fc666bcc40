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

/* Lane i is the sum of the lanes of @vectors[i], which are overwritten. @count is a constant power
 * of two, up to VEC_LANES. Any further lanes repeat those sums. */
VEC_INLINE Vec
sum_each (Vec *vectors, int count)
{
  /* Once zipped, lane i of the one vector left holds a part of sum i % @count. */
  VEC_UNROLL
  for (int round = 0; round < 4; round++) {
    int half = count >> (round + 1);
    VEC_UNROLL
    for (int i = 0; i < VEC_LANES / 2; i++)
      if (i < half)
        vectors[i] =
            zip_low (vectors[i], vectors[i + half]) + zip_high (vectors[i], vectors[i + half]);
  }

  Vec sums = vectors[0];
#define ADD_PARTNERS(distance)                       \
  if ((distance) >= count && (distance) < VEC_LANES) \
  sums += __builtin_shufflevector (sums, sums, VEC_EACH_LANE (PARTNER_LANE, distance))
#define PARTNER_LANE(lane, distance) (((lane) ^ (distance)) % VEC_LANES)
  ADD_PARTNERS (8);
  ADD_PARTNERS (4);
  ADD_PARTNERS (2);
  ADD_PARTNERS (1);
  return sums;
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
