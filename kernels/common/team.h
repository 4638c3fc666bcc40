/* How a kernel spreads its work over threads that it does not own. */
#pragma once

#include <stddef.h>

typedef struct ClikaTeam ClikaTeam;

/* @member is below the team's size, and no two running tasks share it: it selects scratch. */
typedef void (*ClikaTask) (const void *args, ptrdiff_t task, int member);

struct ClikaTeam {
  int size;
  /* Runs tasks 0 to @n_tasks - 1 and returns when all are done. Member m starts on the m-th
   * contiguous share of them and steals once it is through, so a kernel that numbers its tasks
   * from the top of a picture down finds the previous kernel's rows in its own core's cache. */
  void (*run) (ClikaTeam *team, ClikaTask task, const void *args, ptrdiff_t n_tasks);
};
