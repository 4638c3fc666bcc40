/* replay MODEL DEVICE BATCH
 *
 * Times a model on an accelerator as PyTorch's CUDA graphs are timed: from launch to completion,
 * with the input and the outputs in the device's memory. Prints the median in milliseconds. */
#include <clika/clika.h>

#include "engine/model/request.h"
#include "tests/bench/timing.h"

#define RUNS 301

static ClikaTensor *
make_input (const ClikaModel *model, gint64 batch, GError **error)
{
  ClikaPort port = *clika_model_get_input (model, 0);
  port.shape[0] = batch;

  ClikaTensor *input = clika_tensor_new (CLIKA_TYPE_FLOAT32, port.rank, port.shape, error);
  for (gint64 i = 0; input && i < clika_tensor_get_count (input); i++)
    ((float *) clika_tensor_get_data (input))[i] = (float) g_random_double ();
  return input;
}

static gboolean
measure (char **argv, GError **error)
{
  g_autoptr (ClikaContext) context =
      clika_context_new (&(ClikaContextOptions){.device = argv[2]}, error);
  g_autoptr (ClikaModel) model = context ? clika_model_load (context, argv[1], error) : NULL;
  g_autoptr (ClikaTensor) input =
      model ? make_input (model, g_ascii_strtoll (argv[3], NULL, 10), error) : NULL;
  g_autoptr (ClikaRequest) request = input ? clika_request_new (model) : NULL;

  /* The first run tunes, and the second records. */
  if (!request || !clika_request_set_input (request, 0, input, error) ||
      !clika_request_run (request, error) || !clika_request_run (request, error))
    return FALSE;

  double times[RUNS];
  request->replay_only = TRUE;
  for (int i = 0; i < RUNS; i++) {
    double start = bench_seconds ();
    if (!clika_request_run (request, error))
      return FALSE;
    times[i] = bench_seconds () - start;
  }
  qsort (times, RUNS, sizeof *times, bench_compare);
  printf ("%.4f\n", 1e3 * times[RUNS / 2]);
  return TRUE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  g_random_set_seed (0);
  if (argc == 4 && measure (argv, &error))
    return 0;
  g_printerr ("%s\n", error ? error->message : "usage: replay MODEL DEVICE BATCH");
  return 1;
}
