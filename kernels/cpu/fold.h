/* What the reductions of float32 share with those of the other types. For files that are compiled
 * once for each instruction set. */
#pragma once

#include <stdlib.h>

#include "kernels/cpu/reduction.h"
#include "kernels/cpu/vector-wide.h"

#define clika_fold_typed CLIKA_PER_SET (clika_fold_typed)
void clika_fold_typed (const ClikaFold *fold, ClikaTeam *team);

/* How many of @count elements to take first, so that the vectors after them are aligned. A long run
 * is a fifth slower if its loads cross cache lines. */
static inline int
count_unaligned (const void *run, ptrdiff_t count, size_t size)
{
  return count * size < 32 * sizeof (Vec) ? 0 : (int) (-(uintptr_t) run % sizeof (Vec) / size);
}

/* The first lane in which a comparison holds, or VEC_LANES. */
VEC_INLINE int
find_lane (VecInt condition)
{
#if defined(CLIKA_SET_AVX512)
  return __builtin_ctz (_mm512_movepi32_mask ((__m512i) condition) | 1U << VEC_LANES);
#elif defined(CLIKA_SET_AVX2)
  return __builtin_ctz (_mm256_movemask_ps ((Vec) condition) | 1U << VEC_LANES);
#else
  return condition[0] ? 0 : condition[1] ? 1 : condition[2] ? 2 : condition[3] ? 3 : 4;
#endif
}

/* The first place of *@wanted, which is among the @count elements of @run. They have 4 or 8 bytes.
 */
VEC_INLINE ptrdiff_t
find_equal (ClikaNumber type, const void *run, ptrdiff_t count, const void *wanted)
{
  const ptrdiff_t size = clika_number_size (type), lanes = size == 4 ? VEC_LANES : WIDE_LANES;

  for (ptrdiff_t at = 0;; at += lanes) {
    const char *from = (const char *) run + at * size;
    Vec x = at + lanes <= count ? vec_load_bytes (from, sizeof x)
                                : vec_load_bytes (from, (int) ((count - at) * size));
    int lane =
        find_lane (type == CLIKA_NUMBER_FLOAT32   ? x == *(const float *) wanted
                   : type == CLIKA_NUMBER_FLOAT64 ? (VecInt) ((Wide) x == *(const double *) wanted)
                   : size == 4                    ? (VecInt) x == *(const int32_t *) wanted
                               : (VecInt) ((WideInt) x == *(const int64_t *) wanted));

    if (lane < VEC_LANES)
      return at + lane * 4L / size;
  }
}

/* Whether the elements of neighbouring outputs lie closer together than those of one output. */
static inline bool
has_close_outputs (const ClikaFold *fold)
{
  const ClikaLoops *kept = &fold->kept, *reduced = &fold->reduced;

  return kept->shape[kept->rank - 1] > 1 &&
         labs (kept->operands[0].strides[kept->rank - 1]) <=
             labs (reduced->operands[0].strides[reduced->rank - 1]);
}

/* The place of item @index among the first @rank axes. */
static inline ptrdiff_t
find_offset (const ClikaLoops *loops, int operand, int rank, ptrdiff_t index)
{
  ptrdiff_t offset = 0;

  for (int axis = rank - 1; axis > 0; index /= loops->shape[axis--])
    offset += index % loops->shape[axis] * loops->operands[operand].strides[axis];
  return offset + index * loops->operands[operand].strides[0];
}

static inline ptrdiff_t
count_items (const ClikaLoops *loops, int rank)
{
  ptrdiff_t count = 1;

  for (int axis = 0; axis < rank; axis++)
    count *= loops->shape[axis];
  return count;
}
