/* Sharing a list of like items among a team, when there is enough work to pay for waking it. */
#pragma once

#include "kernels/common/team.h"

/* Handles items @begin to @end - 1. */
typedef void (*ClikaRangeFunc) (const void *args, ptrdiff_t begin, ptrdiff_t end, int member);

/* @item_cost is about the number of elements that one item reads and writes. */
void clika_share (ClikaTeam *team, ClikaRangeFunc func, const void *args, ptrdiff_t n_items,
                  ptrdiff_t item_cost);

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
