/* MaxPool, AveragePool and LpPool. With ceil_mode the last window may reach past the end pad. */
#pragma once

#include "engine/operators/window.h"

typedef struct {
  ClikaWindow window;
  gboolean count_pads; /* whether an average's divisor includes the pads */
  gboolean column_major_indices;
  double order; /* LpPool's p */
} ClikaPoolParams;
