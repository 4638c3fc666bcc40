/* Slice. All inputs but the first are read by the shape rule alone. */
#pragma once

#include "engine/graph/graph.h"

/* For each axis of the input. Starts are clamped; an axis taken whole has start 0 and step 1. */
typedef struct {
  ClikaDim start[CLIKA_MAX_RANK];
  gint64 step[CLIKA_MAX_RANK];
} ClikaSliceParams;
