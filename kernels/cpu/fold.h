/* What the reductions of float32 share with those of the other types. For files that are compiled
 * once for each instruction set. */
#pragma once

#include <stdlib.h>

#include "kernels/cpu/reduction.h"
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

/* The first place that wins @fold among contiguous elements. It gives -1, and leaves the search to
 * the caller, for integers, less than a vector, and a sum that is NaN. */
#define clika_find_extreme CLIKA_PER_SET (clika_find_extreme)
ptrdiff_t clika_find_extreme (const ClikaFold *fold, const void *run, ptrdiff_t count);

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
