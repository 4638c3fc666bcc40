/* A short strip of the operands goes through all terms, so that what lies between the terms stays
 * in the nearest cache. Operands whose rows are short or have gaps are first made contiguous, a
 * tile at a time. */
#include "kernels/cpu/formula.h"

#include <stdatomic.h>

#include "kernels/cpu/block.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/term.h"

#define TILE_ELEMENTS 2048
#define STRIP_ELEMENTS 512
/* A single term has nothing between, and its strips are as long as a constant's buffer. */
#define LONG_STRIP_BYTES 8192
/* With no constant either, they are only short enough to stay in the core's cache. */
#define LONGEST_STRIP_BYTES 65536
/* Shorter rows are worth joining, and so are longer ones if each needs a constant spread out. */
#define MIN_ROW_BYTES 384
#define MIN_SPREAD_ROW_BYTES 2048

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
  ptrdiff_t strip_length;
  atomic_bool *failed;
} Job;

/* Contiguous elements of an operand. A constant one has a single strip, and a step of 0. */
typedef struct {
  char *data;
  ptrdiff_t step;
} Staged;

static void
run_strips (const Job *job, const Staged *staged, ptrdiff_t count, Buffers *buffers)
{
  const ClikaFormula *formula = job->formula;

  for (ptrdiff_t start = 0; start < count; start += job->strip_length)
    for (int t = 0; t < formula->n_terms; t++) {
      const ClikaTerm *term = &formula->terms[t];
      const void *operands[3] = {0};

      for (int i = 0; i < term->n_operands; i++) {
        int from = term->operands[i];

        operands[i] = from < CLIKA_FORMULA_MAX_INPUTS
                          ? staged[from + 1].data + start * staged[from + 1].step
                          : (void *) buffers->strips[from - CLIKA_FORMULA_MAX_INPUTS];
      }
      if (!clika_term_apply (term,
                             t + 1 < formula->n_terms ? (void *) buffers->strips[t]
                                                      : staged[0].data + start * staged[0].step,
                             operands, clika_min (count - start, job->strip_length)))
        *job->failed = true;
    }
}

static Staged
repeat (const Job *job, void *element, size_t size, ptrdiff_t count, void *buffer)
{
  clika_block_copy ((ClikaBlock){buffer, 0, 1}, (ClikaBlock){element, 0, 0}, 1,
                    clika_min (count, job->strip_length), size);
  return (Staged){buffer, 0};
}

static void
run_rows (const void *args, const ClikaTile *tile, int member)
{
  const Job *job = args;
  Buffers *buffers = &job->buffers[member];
  Staged staged[CLIKA_LOOPS_MAX_OPERANDS] = {0};

  for (ptrdiff_t row = 0; row < tile->rows; row++) {
    for (int i = 0; i < job->loops->n_operands; i++) {
      ptrdiff_t size = (ptrdiff_t) job->loops->operands[i].element_size;
      const ClikaBlock *block = &tile->blocks[i];
      char *first = size ? (char *) block->data + row * block->row_stride * size : NULL;

      if (block->column_stride != 0)
        staged[i] = (Staged){first, size};
      else if (size && (row == 0 || block->row_stride != 0))
        staged[i] = repeat (job, first, size, tile->columns, buffers->tiles[i]);
    }
    run_strips (job, staged, tile->columns, buffers);
  }
}

static Staged
stage (const Job *job, const ClikaTile *tile, int operand, void *buffer)
{
  size_t size = job->loops->operands[operand].element_size;
  ClikaBlock block = tile->blocks[operand];

  if (block.column_stride == 1 && (tile->rows == 1 || block.row_stride == tile->columns))
    return (Staged){block.data, (ptrdiff_t) size};
  if (operand > 0 && block.column_stride == 0 && (tile->rows == 1 || block.row_stride == 0))
    return repeat (job, block.data, size, tile->rows * tile->columns, buffer);
  if (operand > 0)
    clika_block_copy ((ClikaBlock){buffer, tile->columns, 1}, block, tile->rows, tile->columns,
                      size);
  return (Staged){buffer, (ptrdiff_t) size};
}

static void
run_tile (const void *args, const ClikaTile *tile, int member)
{
  const Job *job = args;
  Buffers *buffers = &job->buffers[member];
  Staged staged[CLIKA_LOOPS_MAX_OPERANDS] = {0};

  for (int i = 0; i < job->loops->n_operands; i++)
    if (job->loops->operands[i].element_size)
      staged[i] = stage (job, tile, i, buffers->tiles[i]);
  run_strips (job, staged, tile->rows * tile->columns, buffers);
  if (staged[0].data != tile->blocks[0].data)
    clika_block_copy (tile->blocks[0], (ClikaBlock){staged[0].data, tile->columns, 1}, tile->rows,
                      tile->columns, staged[0].step);
}

static size_t
scratch_size (int team_size)
{
  return team_size * sizeof (Buffers);
}

static bool
run (const ClikaFormula *formula, const ClikaLoops *loops, void *scratch, ClikaTeam *team)
{
  const int last = loops->rank - 1;
  size_t widest = 1;
  ptrdiff_t strip_bytes = LONGEST_STRIP_BYTES, min_row_bytes = MIN_ROW_BYTES;
  atomic_bool failed = false;

  for (int i = 0; i < loops->n_operands; i++) {
    const ptrdiff_t *strides = loops->operands[i].strides;

    widest = loops->operands[i].element_size > widest ? loops->operands[i].element_size : widest;
    if (strides[last] == 0)
      strip_bytes = LONG_STRIP_BYTES;
    if (strides[last] == 0 && last > 0 && strides[last - 1] != 0)
      min_row_bytes = MIN_SPREAD_ROW_BYTES;
  }

  int shift = __builtin_ctzl (widest);
  ptrdiff_t capacity = clika_loops_find_unbuffered_capacity (loops, min_row_bytes >> shift, team);
  Job job = {formula, loops, scratch, formula->n_terms > 1 ? STRIP_ELEMENTS : strip_bytes >> shift,
             &failed};
  ClikaTileWork work = {
      .func = capacity ? run_rows : run_tile,
      .args = &job,
      .capacity = capacity ? capacity : clika_max (TILE_ELEMENTS, 4 * TILE_ELEMENTS >> shift),
      .element_cost = loops->n_operands + formula->n_terms,
  };

  clika_loops_run (loops, &work, team);
  return !failed;
}

const ClikaFormulaKernels CLIKA_PER_SET (clika_formula_kernels) = {scratch_size, run};
