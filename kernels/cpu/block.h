/* Copying blocks, which is also how the other kernels bring any layout to the one they compute
 * in. For files that are compiled once for each instruction set. */
#pragma once

#include "kernels/cpu/loops.h"
#include "kernels/cpu/vector.h"

/* The blocks do not overlap. An element has 1, 2, 4 or 8 bytes. */
#define clika_block_copy CLIKA_PER_SET (clika_block_copy)
void clika_block_copy (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns,
                       size_t element_size);

static inline void
block_copy_floats (ClikaBlock to, ClikaBlock from, ptrdiff_t rows, ptrdiff_t columns)
{
  clika_block_copy (to, from, rows, columns, sizeof (float));
}

static inline float *
block_row (ClikaBlock block, ptrdiff_t row)
{
  return (float *) block.data + row * block.row_stride;
}
