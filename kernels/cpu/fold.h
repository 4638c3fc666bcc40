/* What the reductions of float32 share with those of the other types. For files that are compiled
 * once for each instruction set. */
#pragma once

#include "kernels/cpu/reduction.h"
#include "kernels/cpu/vector.h"

#define clika_fold_typed CLIKA_PER_SET (clika_fold_typed)
void clika_fold_typed (const ClikaFold *fold, ClikaTeam *team);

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
