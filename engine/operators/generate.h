/* Range. The params of clika.Sizes are its elements, as ClikaDim. */
#pragma once

#include "engine/graph/graph.h"

/* One pair is used, by the type. */
typedef struct {
  ClikaDim start, delta;
  double float_start, float_delta;
} ClikaRangeParams;
