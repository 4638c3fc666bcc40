/* For the benchmarks that use GLib: errors, memory, and the report that sweep.py reads. */
#pragma once

#include <glib.h>
#include <string.h>

#include "tests/bench/timing.h"

/* The least number of buffers before any is timed. */
#define BENCH_WARM_UP 4

static inline void
bench_check (const GError *error)
{
  bench_require (!error, error ? error->message : NULL);
}

static inline double
bench_read_mebibytes (const char *field)
{
  g_autofree char *status = NULL;

  g_file_get_contents ("/proc/self/status", &status, NULL, NULL);
  return g_ascii_strtod (strstr (status, field) + strlen (field), NULL) / 1024;
}

/* Returns what is resident, from which the peak starts afresh. */
static inline double
bench_restart_peak (void)
{
  g_file_set_contents_full ("/proc/self/clear_refs", "5", 1, G_FILE_SET_CONTENTS_NONE, 0, NULL);
  return bench_read_mebibytes ("VmRSS:");
}

/* @before and @warm are what was resident at the start, and after the warm-up. */
static inline void
bench_print_usage (double seconds, double before, double warm)
{
  printf ("{\"seconds\": %g, \"peak\": %.2f, \"gained\": %.2f}\n", seconds,
          bench_read_mebibytes ("VmHWM:") - before, bench_read_mebibytes ("VmRSS:") - warm);
}
