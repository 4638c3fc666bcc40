#pragma once

#include "engine/plan/plan.h"

/* The bytes of the arena that one storage takes. */
typedef struct {
  gsize start, end;
} ClikaExtent;

/* Fills the plan's lists of the storages that share the arena. */
void clika_plan_list_lifetimes (ClikaPlan *plan);

/* Lays the plan's arena storages of one side out by liveness, for the given dimensions, without
 * allocating. @extents has an entry for each storage. Returns the arena's size. */
gsize clika_arena_lay_out (const ClikaPlan *plan, ClikaSide side, const gint64 *dim_values,
                           ClikaExtent *extents);
