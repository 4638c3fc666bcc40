/* Each tile's operands are made contiguous. A short strip of them then goes through all terms, so
 * that what lies between the terms stays in the nearest cache. */
#include "kernels/cpu/formula.h"

#include "kernels/cpu/block.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/term.h"

#define TILE_ELEMENTS 2048
#define STRIP_ELEMENTS 512

_Static_assert(CLIKA_LOOPS_MAX_OPERANDS > CLIKA_FORMULA_MAX_INPUTS, "the loops hold a formula");

/* One member's scratch memory. The spare lines keep the buffers out of each other's cache sets. */
typedef struct {
  int64_t tiles[CLIKA_LOOPS_MAX_OPERANDS][TILE_ELEMENTS + 40];
  int64_t strips[CLIKA_FORMULA_MAX_TERMS][STRIP_ELEMENTS + 40];
} Buffers;

typedef struct {
  const ClikaFormula *formula;
  const ClikaLoops *loops;
  Buffers *buffers;
} Job;

/* The elements of an operand in a tile. A constant one has a single strip, and a step of 0. */
typedef struct {
  char *data;
  ptrdiff_t step;
} Staged;

static Staged
stage (const ClikaTile *tile, int operand, size_t size, void *buffer)
{
  ClikaBlock block = tile->blocks[operand];

  if (block.column_stride == 1 && (tile->rows == 1 || block.row_stride == tile->columns))
    return (Staged){block.data, (ptrdiff_t) size};
  if (operand == 0)
    return (Staged){buffer, (ptrdiff_t) size};

  bool is_constant = block.column_stride == 0 && (tile->rows == 1 || block.row_stride == 0);
  ptrdiff_t columns =
      is_constant ? clika_min (tile->rows * tile->columns, STRIP_ELEMENTS) : tile->columns;
  CLIKA_PER_SET (clika_block_copy)
  ((ClikaBlock){buffer, columns, 1}, block, is_constant ? 1 : tile->rows, columns, size);
  return (Staged){buffer, is_constant ? 0 : (ptrdiff_t) size};
}

static void
run_strip (const Job *job, const Staged *staged, ptrdiff_t start, ptrdiff_t count, Buffers *buffers)
{
  const ClikaFormula *formula = job->formula;

  for (int t = 0; t < formula->n_terms; t++) {
    const ClikaTerm *term = &formula->terms[t];
    const void *operands[3] = {0};

    for (int i = 0; i < term->n_operands; i++) {
      int from = term->operands[i];

      operands[i] = from < CLIKA_FORMULA_MAX_INPUTS
                        ? staged[from + 1].data + start * staged[from + 1].step
                        : (void *) buffers->strips[from - CLIKA_FORMULA_MAX_INPUTS];
    }
    clika_term_apply (term,
                      t + 1 < formula->n_terms ? (void *) buffers->strips[t]
                                               : staged[0].data + start * staged[0].step,
                      operands, count);
  }
}

static void
run_tile (const void *args, const ClikaTile *tile, int member)
{
  const Job *job = args;
  Buffers *buffers = &job->buffers[member];
  ptrdiff_t count = tile->rows * tile->columns;
  Staged staged[CLIKA_LOOPS_MAX_OPERANDS] = {0};

  for (int i = 0; i < job->loops->n_operands; i++)
    if (job->loops->operands[i].element_size)
      staged[i] = stage (tile, i, job->loops->operands[i].element_size, buffers->tiles[i]);
  for (ptrdiff_t start = 0; start < count; start += STRIP_ELEMENTS)
    run_strip (job, staged, start, clika_min (count - start, STRIP_ELEMENTS), buffers);
  if (staged[0].data != tile->blocks[0].data)
    CLIKA_PER_SET (clika_block_copy)
  (tile->blocks[0], (ClikaBlock){staged[0].data, tile->columns, 1}, tile->rows, tile->columns,
   staged[0].step);
}

static size_t
scratch_size (int team_size)
{
  return team_size * sizeof (Buffers);
}

static void
run (const ClikaFormula *formula, const ClikaLoops *loops, void *scratch, ClikaTeam *team)
{
  ClikaTileWork work = {
      .func = run_tile,
      .args = &(Job){formula, loops, scratch},
      .capacity = TILE_ELEMENTS,
      .element_cost = loops->n_operands + formula->n_terms,
  };

  clika_loops_run (loops, &work, team);
}

const ClikaFormulaKernels CLIKA_PER_SET (clika_formula_kernels) = {scratch_size, run};
