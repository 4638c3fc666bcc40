/* Between a stream's count of samples and its time. Neither drifts nor overflows for centuries. */
#pragma once

#include <glib.h>

#define CLIKA_SECOND G_GINT64_CONSTANT (1000000000)

typedef struct {
  gint64 origin; /* the time of sample 0, in nanoseconds */
  gint64 rate;
} ClikaClock;

static inline gint64
clika_clock_get_time (const ClikaClock *clock, gint64 position)
{
  return clock->origin + position / clock->rate * CLIKA_SECOND +
         position % clock->rate * CLIKA_SECOND / clock->rate;
}

/* The nearest sample. */
static inline gint64
clika_clock_get_position (const ClikaClock *clock, gint64 time)
{
  const gint64 since = time - clock->origin;

  return since / CLIKA_SECOND * clock->rate +
         (since % CLIKA_SECOND * clock->rate + CLIKA_SECOND / 2) / CLIKA_SECOND;
}
