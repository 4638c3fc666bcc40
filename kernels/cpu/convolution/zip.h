/* Interleaving two vectors, from which transposition and sums across lanes are built. */
#pragma once

#include "kernels/cpu/vector.h"

#define ZIP_2(i) (i), (i) + VEC_LANES
#define ZIP_4(i) ZIP_2 (i), ZIP_2 ((i) + 1)
#define ZIP_8(i) ZIP_4 (i), ZIP_4 ((i) + 2)
#define ZIP_16(i) ZIP_8 (i), ZIP_8 ((i) + 4)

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
