/* ArgMax, ArgMin and TopK. */
#pragma once

#include "engine/operators/plain.h"

typedef struct {
  guint axis;
  ClikaOrder wins; /* NaN is greater than any number */
  gboolean last_wins_ties;
} ClikaRankParams;
