#include "kernels/cpu/share.h"

/* A few microseconds: several times what handing a task to another core takes. */
#define MIN_TASK_COST 32768
/* More than one, so that a member that starts late can be relieved. */
#define TASKS_PER_MEMBER 2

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
  ptrdiff_t n_tasks = n_items / clika_ceil_div (MIN_TASK_COST, clika_max (item_cost, 1));

  n_tasks = clika_min (n_tasks, (ptrdiff_t) team->size * TASKS_PER_MEMBER);
  if (n_tasks > team->size)
    n_tasks -= n_tasks % team->size;
  if (team->size > 1 && n_tasks > 1)
    team->run (team, run_range, &(Sharing){func, args, n_items, n_tasks}, n_tasks);
  else if (n_items > 0)
    func (args, 0, n_items, 0);
}
