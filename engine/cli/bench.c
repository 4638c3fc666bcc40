#include "tool.h"

#define MIN_RUNS 3
#define MAX_RUNS 10000000
#define WARM_UP_SHARE 0.1

static int
compare_times (gconstpointer a, gconstpointer b)
{
  double x = *(const double *) a, y = *(const double *) b;

  return (x > y) - (x < y);
}

/* Returns the milliseconds of each run, in rising order. */
static GArray *
time_runs (ClikaRequest *request, double seconds, guint least, GError **error)
{
  g_autoptr (GArray) times = g_array_new (FALSE, FALSE, sizeof (double));
  double end = tool_now () + seconds;

  while (times->len < least || (times->len < MAX_RUNS && tool_now () < end)) {
    double start = tool_now ();

    if (!clika_request_run (request, error))
      return NULL;
    g_array_append_vals (times, &(double){(tool_now () - start) * 1e3}, 1);
  }
  g_array_sort (times, compare_times);
  return g_steal_pointer (&times);
}

/* By nearest rank. */
static double
percentile (const GArray *times, guint percent)
{
  return g_array_index (times, double, ((gsize) times->len * percent + 99) / 100 - 1);
}

gboolean
tool_bench (Tool *tool, GError **error)
{
  if (!tool_set_inputs (tool, TRUE, error))
    return FALSE;

  double start = tool_now ();
  if (!clika_request_prepare (tool->request, error))
    return FALSE;
  double load = (tool->load_seconds + tool_now () - start) * 1e3;

  g_autoptr (GArray) warm_up = time_runs (tool->request, tool->seconds * WARM_UP_SHARE, 1, error);
  g_autoptr (GArray) times =
      warm_up ? time_runs (tool->request, tool->seconds, MIN_RUNS, error) : NULL;
  if (!times)
    return FALSE;

  double fastest = g_array_index (times, double, 0);
  if (tool->json) {
    tool_print ("{\"median_ms\":%.6g,\"p99_ms\":%.6g,\"load_ms\":%.6g,\"min_ms\":%.6g,\"runs\":%u,"
                "\"threads\":%u}",
                percentile (times, 50), percentile (times, 99), load, fastest, times->len,
                clika_context_get_threads (tool->context));
    return TRUE;
  }
  tool_print_setup (tool);
  tool_print ("load %.1f ms; %u runs: median %.3f ms, p99 %.3f ms, fastest %.3f ms", load,
              times->len, percentile (times, 50), percentile (times, 99), fastest);
  return TRUE;
}
