/* ArgMax, ArgMin and TopK; CumSum, CumProd and LogCumSumExp. */
#pragma once

#include "engine/operators/plain.h"

typedef struct {
  guint axis;
  ClikaOrder wins; /* NaN is greater than any number */
  gboolean last_wins_ties;
} ClikaRankParams;

typedef enum {
  CLIKA_ACCUMULATE_SUM,
  CLIKA_ACCUMULATE_PRODUCT,
  CLIKA_ACCUMULATE_LOG_SUM_EXP,
} ClikaAccumulation;

typedef struct {
  ClikaAccumulation accumulation;
  guint axis;
  gboolean exclusive, reverse;
} ClikaCumulativeParams;
