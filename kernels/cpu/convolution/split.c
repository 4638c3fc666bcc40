#include "kernels/cpu/convolution/split.h"

#include "kernels/cpu/convolution/algorithm.h"
#include "kernels/cpu/subnormals.h"

static void
divide (ClikaSplit *split, int team_size)
{
  ptrdiff_t n_granules = clika_ceil_div (split->n_rows, split->granule);
  ptrdiff_t n_members = clika_count_members (split->cycles, team_size);

  split->n_blocks = clika_ceil_div (split->n_rows, split->max_rows);
  split->n_parts = 1;
  if (n_members == 1)
    return;

  ptrdiff_t n_wanted = clika_count_tasks (split->cycles, n_members);
  for (;;) {
    ptrdiff_t n_tasks = split->n_blocks * split->n_parts;
    bool is_even = n_tasks % n_members == 0 || n_tasks > 8 * n_members;
    if (n_tasks >= n_wanted && is_even)
      return;

    /* Halving the rows makes two tasks read the same panels, and the reverse. Cutting rows also
     * leaves each core with the pixels that it wrote for the layer before. */
    double rows = (double) split->n_rows / (double) split->n_blocks;
    double panels = (double) split->n_panels / (double) split->n_parts;
    bool can_cut_rows = split->n_blocks < n_granules;
    ptrdiff_t more_parts = split->n_parts + 1;
    while (more_parts < split->n_panels && split->n_panels % more_parts != 0 &&
           split->n_panels < 8 * more_parts)
      more_parts++;
    if (more_parts <= split->n_panels &&
        (!can_cut_rows || panels * split->rows_per_panel > 4 * rows))
      split->n_parts = more_parts;
    else if (can_cut_rows)
      split->n_blocks++;
    else
      return;
  }
}

typedef struct {
  ClikaTask task;
  const void *args;
} Work;

static void
run_flushed (const void *args, ptrdiff_t task, int member)
{
  const Work *work = args;
  ClikaFloatMode mode = clika_flush_subnormals ();

  work->task (work->args, task, member);
  clika_set_float_mode (mode);
}

void
clika_split_run (ClikaSplit *split, ClikaTeam *team, ClikaTask task, const void *args)
{
  Work work = {task, args};

  divide (split, team->size);
  if (split->n_blocks * split->n_parts == 1)
    run_flushed (&work, 0, 0);
  else
    team->run (team, run_flushed, &work, split->n_blocks * split->n_parts);
}

ClikaShare
clika_split_get_share (const ClikaSplit *split, ptrdiff_t task)
{
  ptrdiff_t n_granules = clika_ceil_div (split->n_rows, split->granule);
  /* Where the panels are cut they outweigh the rows, so neighbouring tasks share their panels. */
  ptrdiff_t block = task % split->n_blocks, part = task / split->n_blocks;
  ptrdiff_t first_row = block * n_granules / split->n_blocks * split->granule;
  ptrdiff_t end_row = (block + 1) * n_granules / split->n_blocks * split->granule;

  return (ClikaShare){first_row, clika_min (end_row, split->n_rows) - first_row,
                      part * split->n_panels / split->n_parts,
                      (part + 1) * split->n_panels / split->n_parts};
}
