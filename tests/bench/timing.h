/* What the benchmarks in C share. Those of kernels run on one thread, with the instruction set that
 * $CLIKA_ISA names or else the widest. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "kernels/cpu/kernels.h"

#define BENCH_RUNS 21
#define HUGE_PAGE ((size_t) 2 << 20)

static inline void
bench_require (bool condition, const char *message)
{
  if (!condition) {
    fprintf (stderr, "%s\n", message);
    exit (EXIT_FAILURE);
  }
}

static inline double
bench_read_clock (clockid_t clock)
{
  struct timespec now;
  clock_gettime (clock, &now);
  return (double) now.tv_sec + 1e-9 * (double) now.tv_nsec;
}

static inline double
bench_seconds (void)
{
  return bench_read_clock (CLOCK_MONOTONIC);
}

static inline int
bench_compare (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static inline double
bench_median (double times[BENCH_RUNS])
{
  qsort (times, BENCH_RUNS, sizeof *times, bench_compare);
  return times[BENCH_RUNS / 2];
}

/* Reads up to @count numbers, as in "3:16:3", and says whether all @sizes are then positive. */
static inline bool
bench_read_sizes (const char *text, long *sizes, int count)
{
  char *rest = (char *) text;
  bool positive = true;

  for (int i = 0; i < count; i++) {
    if (*rest)
      sizes[i] = strtol (rest + (i > 0), &rest, 10);
    positive &= sizes[i] > 0;
  }
  return positive;
}

static inline const ClikaCpuKernels *
bench_kernels (void)
{
  const ClikaCpuKernels *kernels = clika_cpu_kernels_find (getenv ("CLIKA_ISA"));

  bench_require (kernels != NULL, "This CPU lacks the instruction set that CLIKA_ISA names");
  return kernels;
}

/* Between -1 and 1, on huge pages like the engine's arena. Free with free(). */
static inline float *
bench_floats (size_t count)
{
  size_t size = (count * sizeof (float) / HUGE_PAGE + 1) * HUGE_PAGE;
  float *values = aligned_alloc (HUGE_PAGE, size);

  bench_require (values != NULL, "There is not enough memory");
  madvise (values, size, MADV_HUGEPAGE);
  for (size_t i = 0; i < count; i++)
    values[i] = (float) (i * 7919 % 2001) / 1000 - 1;
  return values;
}

static inline void
bench_run_tasks (ClikaTeam *team, ClikaTask task, const void *args, ptrdiff_t n_tasks)
{
  (void) team;
  for (ptrdiff_t i = 0; i < n_tasks; i++)
    task (args, i, 0);
}

#define BENCH_TEAM (&(ClikaTeam){1, bench_run_tasks})
