/* What the reductions of float32 share with those of the other types. For files that are compiled
 * once for each instruction set. */
#pragma once

#include <stdlib.h>

#include "kernels/cpu/reduction.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector.h"

#define clika_fold_typed CLIKA_PER_SET (clika_fold_typed)
void clika_fold_typed (const ClikaFold *fold, ClikaTeam *team);

/* How many of @count elements to take first, so that the vectors after them are aligned. A long run
 * is a fifth slower if its loads cross cache lines. */
static inline int
count_unaligned (const void *run, ptrdiff_t count, size_t size)
{
  return count * size < 32 * sizeof (Vec) ? 0 : (int) (-(uintptr_t) run % sizeof (Vec) / size);
}

/* With no branch on the data, the loop is vectorised, and the next run's loads need not wait. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define FIND_EQUAL(Type, Place)                                               \
  for (ptrdiff_t start = 0;; start += SEARCHED_AT_ONCE) {                     \
    const Type *x = (const Type *) run + start;                               \
    const Place length = (Place) clika_min (count - start, SEARCHED_AT_ONCE); \
    Place first = length;                                                     \
    for (Place i = 0; i < length; i++) {                                      \
      Place place = x[i] == *(const Type *) wanted ? i : length;              \
      first = place < first ? place : first;                                  \
    }                                                                         \
    if (first < length)                                                       \
      return start + first;                                                   \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
#define SEARCHED_AT_ONCE 1024

/* The first place of *@wanted, which is among the @count elements of @run. */
VEC_INLINE ptrdiff_t
find_equal (ClikaNumber type, const void *run, ptrdiff_t count, const void *wanted)
{
  ptrdiff_t size = clika_number_size (type);

  for (ptrdiff_t i = 0; i < clika_min (count * size, 2048); i += 64)
    __builtin_prefetch ((const char *) run + count * size + i);
  if (type == CLIKA_NUMBER_FLOAT32)
    FIND_EQUAL (float, int32_t)
  if (type == CLIKA_NUMBER_FLOAT64)
    FIND_EQUAL (double, int64_t)
  if (size == 8)
    FIND_EQUAL (int64_t, int64_t)
  if (size == 4)
    FIND_EQUAL (int32_t, int32_t)
  if (size == 2)
    FIND_EQUAL (int16_t, int16_t)
  return (const char *) memchr (run, *(const uint8_t *) wanted, count) - (const char *) run;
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
