/* How a float becomes an integer, in kernels and in their references. */
#pragma once

#include <math.h>
#include <stdint.h>

/* Towards zero, and no further than the limits of 64 bits. NaN gives 0. */
static inline int64_t
clika_saturate (double x)
{
  return isnan (x) ? 0 : x >= 0x1p63 ? INT64_MAX : x <= -0x1p63 ? INT64_MIN : (int64_t) x;
}
