/* Transpose. */
#pragma once

#include "engine/graph/graph.h"

typedef struct {
  guint source[CLIKA_MAX_RANK]; /* for each axis of the output, that of the input */
} ClikaTransposeParams;
