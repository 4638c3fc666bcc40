#include <stdio.h>

#include "tool.h"

#define MIN_RUNS 3
#define MAX_RUNS 1000
#define HEADINGS "       ms   share   GFLOP/s  of peak"

/* One step, or the sum of several. */
typedef struct {
  const char *op, *kernel;
  guint steps;
  double seconds, operations;
} Cost;

static void
add_step (Cost *cost, const ClikaStepInfo *step)
{
  cost->steps++;
  cost->seconds += step->seconds;
  cost->operations += step->operations;
}

/* The columns under HEADINGS. */
static char *
format_cost (const Cost *cost, const Cost *total, double peak)
{
  double share = total->seconds > 0 ? 100 * cost->seconds / total->seconds : 0;

  if (cost->operations == 0 || cost->seconds == 0 || peak == 0)
    return g_strdup_printf ("%9.3f %6.1f%% %18s", cost->seconds * 1e3, share, "");

  double rate = cost->operations / cost->seconds;
  return g_strdup_printf ("%9.3f %6.1f%% %9.1f %7.0f%%", cost->seconds * 1e3, share, rate * 1e-9,
                          100 * rate / peak);
}

static void
print_steps (const GArray *steps, const Cost *total, double peak)
{
  tool_print ("%5s" HEADINGS "  %-20s %-18s %s", "step", "operator", "kernel", "shapes and node");
  for (guint i = 0; i < steps->len; i++) {
    const ClikaStepInfo *step = &g_array_index (steps, ClikaStepInfo, i);
    Cost cost = {0};

    add_step (&cost, step);
    g_autofree char *columns = format_cost (&cost, total, peak);
    tool_print ("%5u%s %c%-20s %-18s %s  %s", i, columns, step->chained ? '+' : ' ', step->op,
                step->kernel, step->shapes, step->node);
  }
}

static int
slowest_first (gconstpointer a, gconstpointer b)
{
  double x = ((const Cost *) a)->seconds, y = ((const Cost *) b)->seconds;

  return (x < y) - (x > y);
}

static Cost *
find_kernel (GArray *kernels, const ClikaStepInfo *step)
{
  for (guint i = 0; i < kernels->len; i++) {
    Cost *cost = &g_array_index (kernels, Cost, i);

    if (g_str_equal (cost->op, step->op) && g_str_equal (cost->kernel, step->kernel))
      return cost;
  }
  g_array_append_vals (kernels, &(Cost){.op = step->op, .kernel = step->kernel}, 1);
  return &g_array_index (kernels, Cost, kernels->len - 1);
}

static void
print_kernels (const GArray *steps, const Cost *total, double peak)
{
  g_autoptr (GArray) kernels = g_array_new (FALSE, FALSE, sizeof (Cost));

  for (guint i = 0; i < steps->len; i++) {
    const ClikaStepInfo *step = &g_array_index (steps, ClikaStepInfo, i);

    add_step (find_kernel (kernels, step), step);
  }
  g_array_sort (kernels, slowest_first);
  g_array_append_vals (kernels, total, 1);

  tool_print ("%5s" HEADINGS "  %-20s %s", "steps", "operator", "kernel");
  for (guint i = 0; i < kernels->len; i++) {
    const Cost *cost = &g_array_index (kernels, Cost, i);
    g_autofree char *columns = format_cost (cost, total, peak);

    tool_print ("%5u%s  %-20s %s", cost->steps, columns, cost->op, cost->kernel);
  }
}

gboolean
tool_profile (Tool *tool, GError **error)
{
  if (!tool_set_inputs (tool, TRUE, error) || !clika_request_prepare (tool->request, error))
    return FALSE;

  double start = tool_now ();
  if (!clika_request_run (tool->request, error))
    return FALSE;
  double affordable = tool->seconds / MAX (tool_now () - start, 1e-9);
  guint runs = (guint) CLAMP (affordable, MIN_RUNS, MAX_RUNS);

  g_autoptr (GArray) steps = clika_request_profile (tool->request, runs, error);
  if (!steps)
    return FALSE;

  double peak = clika_context_measure_peak (tool->context);
  Cost total = {.op = "total", .kernel = ""};
  for (guint i = 0; i < steps->len; i++)
    add_step (&total, &g_array_index (steps, ClikaStepInfo, i));

  tool_print_setup (tool);
  tool_print ("medians of %u runs; the device's peak is %.1f GFLOP/s", runs, peak * 1e-9);
  putchar ('\n');
  print_steps (steps, &total, peak);
  putchar ('\n');
  print_kernels (steps, &total, peak);
  return TRUE;
}
