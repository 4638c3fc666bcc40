/* Finds the greatest or least of contiguous floats in one pass, with no branch on the data. Each
 * lane keeps its best element and that one's place. Places are floats too, and only grow, so that
 * both are kept by a maximum. A Vec carries the bits of either type. */
#include "kernels/cpu/fold.h"
#include "kernels/cpu/vector-shuffle.h"
#include "kernels/cpu/vector-wide.h"

/* Float32 holds every place up to here. */
#define LONGEST_RUN (1L << 24)

VEC_INLINE Vec
splat (bool is_wide, double x)
{
  return is_wide ? (Vec) wide_splat (x) : vec_splat ((float) x);
}

VEC_INLINE Vec
add (bool is_wide, Vec a, Vec b)
{
  return is_wide ? (Vec) ((Wide) a + (Wide) b) : a + b;
}

VEC_INLINE Vec
larger (bool is_wide, Vec a, Vec b)
{
  return is_wide ? (Vec) wide_max ((Wide) a, (Wide) b) : vec_max (a, b);
}

/* @x where @a is greater than @b, and otherwise zero. */
VEC_INLINE Vec
where_greater (bool is_wide, Vec a, Vec b, Vec x)
{
  return is_wide ? (Vec) (((Wide) a > (Wide) b) & (WideInt) x) : (Vec) ((a > b) & (VecInt) x);
}

/* Leaves the largest lane in each. */
VEC_INLINE Vec
spread_largest (bool is_wide, Vec x)
{
  VEC_UNROLL
  for (int distance = VEC_LANES / 2; distance > is_wide; distance /= 2)
    x = larger (is_wide, x, vec_permute (x, vec_lane_numbers () ^ distance));
  return x;
}

VEC_INLINE ptrdiff_t
find_greatest (bool is_wide, bool negates, const char *run, ptrdiff_t count)
{
  const ptrdiff_t size = is_wide ? 8 : 4, lanes = (ptrdiff_t) sizeof (Vec) / size;
  const VecInt sign = (VecInt) splat (is_wide, -0.0), flip = negates ? sign : (VecInt){0};
  const Vec first = is_wide ? (Vec) __builtin_convertvector(wide_lane_numbers (), Wide)
                            : vec_from_int (vec_lane_numbers ());
  Vec best = splat (is_wide, -INFINITY), best_places = first, places = first, sums = vec_zero ();

  if (count < lanes)
    return -1;
#define TAKE(at)                                                                           \
  do {                                                                                     \
    Vec x = (Vec) ((VecInt) vec_load_bytes (run + (at) *size, sizeof x) ^ flip);           \
    best_places = larger (is_wide, best_places, where_greater (is_wide, x, best, places)); \
    best = larger (is_wide, best, x);                                                      \
    sums = add (is_wide, sums, x);                                                         \
  } while (0)
  for (ptrdiff_t at = 0; at < count - lanes; at += lanes) {
    TAKE (at);
    places = add (is_wide, places, splat (is_wide, (double) lanes));
  }
  /* The last vector overlaps the one before. */
  places = add (is_wide, first, splat (is_wide, (double) (count - lanes)));
  TAKE (count - lanes);
  if (is_wide ? isnan (wide_sum ((Wide) sums)) : isnan (vec_sum (sums)))
    return -1;

  /* The first place among the lanes that tie is the largest, once all are negated. */
  Vec penalty =
      where_greater (is_wide, spread_largest (is_wide, best), best, splat (is_wide, INFINITY));
  Vec negated =
      spread_largest (is_wide, (Vec) ((VecInt) add (is_wide, best_places, penalty) ^ sign));
  return is_wide ? (ptrdiff_t) - ((Wide) negated)[0] : (ptrdiff_t) -negated[0];
}

ptrdiff_t
clika_find_extreme (const ClikaFold *fold, const void *run, ptrdiff_t count)
{
  const bool is_least = fold->kind == CLIKA_FOLD_ARG_MIN;

  if (fold->type != CLIKA_NUMBER_FLOAT32)
    return fold->type == CLIKA_NUMBER_FLOAT64 ? find_greatest (true, is_least, run, count) : -1;
  if (count <= LONGEST_RUN)
    return find_greatest (false, is_least, run, count);

  const float *x = run, *rest = x + count / 2;
  ptrdiff_t early = clika_find_extreme (fold, x, count / 2),
            late = clika_find_extreme (fold, rest, count - count / 2);
  if (early < 0 || late < 0)
    return -1;
  return (is_least ? rest[late] < x[early] : rest[late] > x[early]) ? count / 2 + late : early;
}
