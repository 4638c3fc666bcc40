#pragma once

#include "engine/plan/plan.h"

/* The bytes of the arena that one storage takes. */
typedef struct {
  gsize start, end;
} ClikaExtent;

/* Lays the plan's arena storages of one side out by liveness, for the given dimensions, without
 * allocating.
 * @extents and the workspace @live have an entry for each storage. Returns the arena's size. */
gsize clika_arena_lay_out (const ClikaPlan *plan, ClikaSide side, const gint64 *dim_values,
                           ClikaExtent *extents, const ClikaStorage **live);
