/* CumSum, CumProd and LogCumSumExp. */
#pragma once

#include <glib.h>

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
