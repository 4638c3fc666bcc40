/* Ways to make one number of many, as kernels on every device name them. */
#pragma once

typedef enum {
  CLIKA_REDUCE_SUM,
  CLIKA_REDUCE_MEAN,
  CLIKA_REDUCE_MAX,
  CLIKA_REDUCE_MIN,
  CLIKA_REDUCE_PRODUCT,
  CLIKA_REDUCE_L1,
  CLIKA_REDUCE_L2,
  CLIKA_REDUCE_SUM_SQUARE,
  CLIKA_REDUCE_LOG_SUM,
  CLIKA_REDUCE_LOG_SUM_EXP,
} ClikaReduction;
