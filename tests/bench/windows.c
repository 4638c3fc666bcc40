/* windows MODEL THREADS SECONDS INPUT.npy...
 *
 * Times one run of a small model in Clika, ONNX Runtime and OpenVINO, each through its C API with
 * its tensors made beforehand. They take turns, and a line gives each one's median in microseconds.
 * windows.py builds this, since it needs the peers' headers. */
#include <clika/clika.h>
#include <onnxruntime_c_api.h>
#include <openvino/c/openvino.h>
#include <unistd.h>

#include "tests/bench/usage.h"

#define MAX_PORTS 16
/* The peers' threads spin for a while after a run, which would slow whoever is next. */
#define SETTLE_MICROSECONDS 60000

static const char *path, *threads;
static ClikaModel *model;
static ClikaTensor *inputs[MAX_PORTS];
static guint n_inputs, n_outputs;
static const char *input_names[MAX_PORTS], *output_names[MAX_PORTS];

static ClikaRequest *request;

static void
open_clika (char **files)
{
  GError *error = NULL;
  ClikaContextOptions options = {.device = "cpu", .threads = g_ascii_strtoull (threads, NULL, 10)};
  g_autoptr (ClikaContext) context = clika_context_new (&options, &error);

  bench_check (error);
  model = clika_model_load (context, path, &error);
  bench_check (error);
  request = clika_request_new (model);
  n_inputs = clika_model_get_n_inputs (model);
  n_outputs = clika_model_get_n_outputs (model);
  bench_require (g_strv_length (files) == n_inputs && MAX (n_inputs, n_outputs) <= MAX_PORTS,
                 "give a file for each input");
  for (guint i = 0; i < n_inputs; i++) {
    input_names[i] = clika_model_get_input (model, i)->name;
    inputs[i] = clika_tensor_load_npy (files[i], &error);
    bench_check (error);
  }
  for (guint i = 0; i < n_outputs; i++)
    output_names[i] = clika_model_get_output (model, i)->name;
}

/* A stream gives its inputs anew for every window. */
static void
run_clika (void)
{
  GError *error = NULL;

  for (guint i = 0; i < n_inputs && !error; i++)
    clika_request_set_input (request, i, inputs[i], &error);
  if (!error)
    clika_request_run (request, &error);
  bench_check (error);
}

static struct {
  const OrtApi *api;
  OrtSession *session;
  OrtValue *inputs[MAX_PORTS], *outputs[MAX_PORTS];
} ort;

static void
check_ort (const OrtStatus *status)
{
  bench_require (!status, status ? ort.api->GetErrorMessage (status) : NULL);
}

static void
open_onnxruntime (void)
{
  OrtEnv *environment;
  OrtSessionOptions *options;
  OrtMemoryInfo *memory;

  ort.api = OrtGetApiBase ()->GetApi (ORT_API_VERSION);
  bench_require (ort.api != NULL, "ONNX Runtime is older than its header");
  check_ort (ort.api->CreateEnv (ORT_LOGGING_LEVEL_ERROR, "", &environment));
  check_ort (ort.api->CreateSessionOptions (&options));
  check_ort (ort.api->SetIntraOpNumThreads (options, (int) g_ascii_strtoull (threads, NULL, 10)));
  check_ort (ort.api->CreateSession (environment, path, options, &ort.session));
  check_ort (ort.api->CreateCpuMemoryInfo (OrtArenaAllocator, OrtMemTypeDefault, &memory));
  for (guint i = 0; i < n_inputs; i++)
    check_ort (ort.api->CreateTensorWithDataAsOrtValue (
        memory, clika_tensor_get_data (inputs[i]), clika_tensor_get_size (inputs[i]),
        clika_tensor_get_shape (inputs[i]), clika_tensor_get_rank (inputs[i]),
        (ONNXTensorElementDataType) clika_tensor_get_element_type (inputs[i]), &ort.inputs[i]));
}

/* The first run allocates the outputs, and the others reuse them. */
static void
run_onnxruntime (void)
{
  check_ort (ort.api->Run (ort.session, NULL, input_names, (const OrtValue *const *) ort.inputs,
                           n_inputs, output_names, n_outputs, ort.outputs));
}

static ov_infer_request_t *ov_request;

static gboolean
open_openvino (void)
{
  ov_core_t *core;
  ov_compiled_model_t *compiled;

  if (ov_core_create (&core) ||
      ov_core_compile_model_from_file (
          core, path, "CPU", 8, &compiled, "INFERENCE_PRECISION_HINT", "f32", "PERFORMANCE_HINT",
          "LATENCY", "INFERENCE_NUM_THREADS", threads, "ENABLE_CPU_PINNING", "NO") ||
      ov_compiled_model_create_infer_request (compiled, &ov_request))
    return FALSE;
  for (guint i = 0; i < n_inputs; i++) {
    ov_shape_t shape = {clika_tensor_get_rank (inputs[i]),
                        (int64_t *) clika_tensor_get_shape (inputs[i])};
    gboolean is_float = clika_tensor_get_element_type (inputs[i]) == CLIKA_TYPE_FLOAT32;
    ov_tensor_t *tensor;

    if (ov_tensor_create_from_host_ptr (is_float ? F32 : I64, shape,
                                        clika_tensor_get_data (inputs[i]), &tensor) ||
        ov_infer_request_set_tensor (ov_request, input_names[i], tensor))
      return FALSE;
  }
  return ov_infer_request_infer (ov_request) == OK;
}

static void
run_openvino (void)
{
  bench_require (ov_infer_request_infer (ov_request) == OK, "OpenVINO failed");
}

/* The median of BENCH_RUNS stretches that take @seconds together. */
static double
time_round (void (*run) (void), double seconds)
{
  double times[BENCH_RUNS];

  for (int i = 0; i < BENCH_RUNS; i++) {
    double start = bench_seconds (), runs = 0;

    do {
      run ();
      times[i] = bench_seconds () - start;
      runs++;
    } while (times[i] < seconds / BENCH_RUNS);
    times[i] /= runs;
  }
  return bench_median (times);
}

int
main (int argc, char **argv)
{
  static const char *const names[] = {"clika", "onnxruntime", "openvino"};
  void (*const runs[]) (void) = {run_clika, run_onnxruntime, run_openvino};
  double medians[G_N_ELEMENTS (runs)][BENCH_RUNS];

  bench_require (argc > 4, "usage: windows MODEL THREADS SECONDS INPUT.npy...");
  path = argv[1];
  threads = argv[2];
  open_clika (argv + 4);
  open_onnxruntime ();

  int n_runtimes = open_openvino () ? 3 : 2;
  for (int round = 0; round < BENCH_RUNS; round++)
    for (int i = 0; i < n_runtimes; i++) {
      medians[i][round] = time_round (runs[i], g_ascii_strtod (argv[3], NULL) / BENCH_RUNS);
      if (!g_str_equal (threads, "1"))
        usleep (SETTLE_MICROSECONDS);
    }
  for (int i = 0; i < n_runtimes; i++)
    printf ("%s %.2f\n", names[i], 1e6 * bench_median (medians[i]));
  return EXIT_SUCCESS;
}
