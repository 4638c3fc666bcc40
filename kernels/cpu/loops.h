/* Walking operands of one shape and any strides, in two-dimensional tiles that suit the cache. */
#pragma once

#include <stdbool.h>

#include "kernels/common/team.h"

#define CLIKA_LOOPS_MAX_RANK 8
#define CLIKA_LOOPS_MAX_OPERANDS 8

/* Operand 0 is the output. Any order of axes gives the same result, and the fastest has the
 * output's densest axis last and no two axes that could be one. There is at least one axis. */
typedef struct {
  int rank, n_operands;
  ptrdiff_t shape[CLIKA_LOOPS_MAX_RANK];
  struct {
    void *data;
    size_t element_size;                     /* for work that does not give one for all */
    ptrdiff_t strides[CLIKA_LOOPS_MAX_RANK]; /* in elements; may be 0 or negative */
  } operands[CLIKA_LOOPS_MAX_OPERANDS];
} ClikaLoops;

/* An operand's part of a tile. */
typedef struct {
  void *data;
  ptrdiff_t row_stride, column_stride;
} ClikaBlock;

/* Its columns run along the last axis, and its rows along whichever other serves best. */
typedef struct {
  ptrdiff_t rows, columns;
  ClikaBlock blocks[CLIKA_LOOPS_MAX_OPERANDS];
} ClikaTile;

/* A multiple of every instruction set's lanes. */
#define CLIKA_TILE_STEP 16

typedef struct {
  void (*func) (const void *args, const ClikaTile *tile, int member);
  const void *args;
  size_t element_size; /* or 0 */
  /* The most elements in a tile, at least 2048. */
  ptrdiff_t capacity;
  /* When not 0, the last axis is never cut, and a tile may have this many rows whatever the
   * capacity. */
  ptrdiff_t whole_rows;
  /* The time that an element takes, where copying it takes 2. */
  ptrdiff_t element_cost;
} ClikaTileWork;

void clika_loops_run (const ClikaLoops *loops, const ClikaTileWork *work, ClikaTeam *team);

/* The capacity for element-wise work that needs no buffer, or 0 if it does need one: if a row is
 * shorter than @min_columns, or is not contiguous in the output and contiguous or constant in
 * each input. */
ptrdiff_t clika_loops_find_unbuffered_capacity (const ClikaLoops *loops, ptrdiff_t min_columns,
                                                const ClikaTeam *team);

static inline ClikaBlock
clika_block_transposed (ClikaBlock block)
{
  return (ClikaBlock){block.data, block.column_stride, block.row_stride};
}
