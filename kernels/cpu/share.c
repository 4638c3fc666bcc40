#include "kernels/cpu/share.h"

#include <math.h>

/* What each further member adds to the start and end of a phase. Even a short one is shared, or a
 * single core would have to fetch the rows that the others have just written. */
#define MEMBER_CYCLES 400
/* Above this, a member's work comes in two tasks, so that a late one can be relieved. */
#define MAX_TASK_CYCLES 400000
#define CYCLES_FOR_AN_ELEMENT 0.35

ptrdiff_t
clika_count_members (double cycles, int team_size)
{
  /* That minimises cycles / n + n * MEMBER_CYCLES. */
  return (ptrdiff_t) fmax (fmin (sqrt (cycles / MEMBER_CYCLES), team_size), 1);
}

ptrdiff_t
clika_count_tasks (double cycles, ptrdiff_t n_members)
{
  return n_members > 1 && cycles > MAX_TASK_CYCLES * (double) n_members ? 2 * n_members : n_members;
}

typedef struct {
  ClikaRangeFunc func;
  const void *args;
  ptrdiff_t n_items, n_tasks;
} Sharing;

static void
run_range (const void *args, ptrdiff_t task, int member)
{
  const Sharing *sharing = args;

  sharing->func (sharing->args, sharing->n_items * task / sharing->n_tasks,
                 sharing->n_items * (task + 1) / sharing->n_tasks, member);
}

void
clika_share (ClikaTeam *team, ClikaRangeFunc func, const void *args, ptrdiff_t n_items,
             ptrdiff_t item_cost)
{
  if (n_items > 0 && (team->size == 1 || n_items == 1)) {
    func (args, 0, n_items, 0);
    return;
  }

  double cycles = CYCLES_FOR_AN_ELEMENT * (double) n_items * (double) item_cost;
  ptrdiff_t n_tasks =
      clika_min (n_items, clika_count_tasks (cycles, clika_count_members (cycles, team->size)));

  if (n_tasks > team->size)
    n_tasks -= n_tasks % team->size;
  if (n_tasks > 1)
    team->run (team, run_range, &(Sharing){func, args, n_items, n_tasks}, n_tasks);
  else if (n_items > 0)
    func (args, 0, n_items, 0);
}
