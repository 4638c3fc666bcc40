/* Sharing a list of like items among a team, when there is enough work to pay for waking it. */
#pragma once

#include "kernels/common/team.h"

/* Handles items @begin to @end - 1. */
typedef void (*ClikaRangeFunc) (const void *args, ptrdiff_t begin, ptrdiff_t end, int member);

/* @item_cost is about the number of elements that one item reads and writes. */
void clika_share (ClikaTeam *team, ClikaRangeFunc func, const void *args, ptrdiff_t n_items,
                  ptrdiff_t item_cost);

/* How many of @team_size members should share about @cycles of work. */
ptrdiff_t clika_count_members (double cycles, int team_size);
/* And in how many tasks. */
ptrdiff_t clika_count_tasks (double cycles, ptrdiff_t n_members);

static inline ptrdiff_t
clika_min (ptrdiff_t a, ptrdiff_t b)
{
  return a < b ? a : b;
}

static inline ptrdiff_t
clika_max (ptrdiff_t a, ptrdiff_t b)
{
  return a > b ? a : b;
}

static inline ptrdiff_t
clika_ceil_div (ptrdiff_t a, ptrdiff_t b)
{
  return (a + b - 1) / b;
}

/* How far apart the members' scratch lies, when each needs @size bytes. That is the same for nearly
 * all kernels, so that no core has to take lines from another that used them last. */
static inline ptrdiff_t
clika_scratch_pitch (ptrdiff_t size)
{
  const ptrdiff_t unit = 1 << 20;

  return clika_ceil_div (size, unit) * unit;
}

static inline size_t
clika_scratch_for_team (ptrdiff_t size, int team_size)
{
  return (team_size - 1) * clika_scratch_pitch (size) + size;
}

static inline void *
clika_scratch_of_member (void *scratch, ptrdiff_t size, int member)
{
  return (char *) scratch + member * clika_scratch_pitch (size);
}
