/* Reading the scores that a model gives its tokens. */
#pragma once

#include <math.h>

#include "engine/tasks/candidates.h"

/* So far under the best, a whole vocabulary of tokens weighs less than 1%. */
#define CLIKA_NEGLIGIBLE_LOGIT 16

static inline gint64
clika_find_largest (const float *logits, gint64 count)
{
  return clika_find_best (logits, (guint) count, 1);
}

/* The logarithm of the sum of their exponentials, of which @peak is the largest. */
static inline double
clika_log_sum_exp (const float *logits, gint64 count, float peak)
{
  double sum = 0;

  for (gint64 i = 0; i < count; i++)
    if (logits[i] > peak - CLIKA_NEGLIGIBLE_LOGIT)
      sum += expf (logits[i] - peak);
  return peak + log (sum);
}
