/* Times every method that can compute a layer, and marks the one that would be chosen.
 *
 *   convolution [INPUTS:OUTPUTS:KERNEL:STRIDE:OUTPUT_SIZE[:GROUPS]]...
 */
#include "tests/bench/timing.h"

/* In a network, other layers have pushed the weights out of the core's cache since the last run. */
#define OTHER_LAYERS_FLOATS ((size_t) 1 << 20)

static const char *const usual_layers[] = {
    "3:16:3:2:320",       "3:64:7:2:112",     "16:32:3:2:160",   "32:64:3:2:80",
    "64:128:3:2:40",      "128:256:3:2:20",   "16:16:3:1:160",   "32:32:3:1:80",
    "64:64:3:1:80",       "80:80:3:1:80",     "64:64:3:1:40",    "128:128:3:1:20",
    "256:256:3:1:14",     "512:512:3:1:7",    "16:16:1:1:160",   "48:32:1:1:160",
    "128:64:1:1:80",      "256:128:1:1:40",   "512:256:1:1:20",  "64:4:1:1:80",
    "1280:1000:1:1:1",    "16:16:3:1:160:16", "64:64:3:1:80:64", "96:96:3:2:56:96",
    "128:128:5:1:16:128",
};

static ClikaImage
new_image (ptrdiff_t size, ptrdiff_t channels)
{
  ptrdiff_t count = size * size * channels;
  return (ClikaImage){bench_floats (count), 1,        size, size, channels, count,
                      size * channels,      channels, 1};
}

static void
time_method (const ClikaConvKernels *kernels, ClikaConv conv, const ClikaConvWeights *weights,
             double operations)
{
  float *packed = bench_floats (kernels->packed_size (&conv) / sizeof (float));
  float *scratch = bench_floats (kernels->scratch_size (&conv, 1) / sizeof (float));
  volatile float *other = bench_floats (OTHER_LAYERS_FLOATS), *input = conv.input.data;
  double times[BENCH_RUNS], start = bench_seconds ();

  kernels->pack (&conv, weights, packed);
  double packing = bench_seconds () - start;
  conv.packed = packed;
  for (int run = 0; run < BENCH_RUNS; run++) {
    for (size_t i = 0; i < OTHER_LAYERS_FLOATS; i += 16)
      other[i] = 0;
    for (ptrdiff_t i = 0; i < conv.input.batch_stride; i += 16)
      input[i] = 0.5f;
    start = bench_seconds ();
    kernels->run (&conv, scratch, BENCH_TEAM);
    times[run] = bench_seconds () - start;
  }
  printf ("  %c%s %.1f us (%.0f Gop/s, packing %.0f us)",
          kernels->choose (&conv).name == conv.method.name ? '*' : ' ', conv.method.name,
          bench_median (times) * 1e6, operations / bench_median (times) / 1e9, packing * 1e6);
  free (packed);
  free (scratch);
  free ((float *) other);
}

static bool
time_layer (const ClikaConvKernels *kernels, const char *layer)
{
  enum {
    INPUTS,
    OUTPUTS,
    KERNEL,
    STRIDE,
    SIZE,
    GROUPS,
    N_FIELDS
  };
  long field[N_FIELDS] = {[GROUPS] = 1};

  if (!bench_read_sizes (layer, field, N_FIELDS))
    return false;

  ClikaConvAxis axis = {field[KERNEL], field[STRIDE], 1, (field[KERNEL] - 1) / 2};
  ptrdiff_t n_taps = axis.kernel * axis.kernel, depth = n_taps * field[INPUTS] / field[GROUPS];
  ClikaConv conv = {.y = axis,
                    .x = axis,
                    .groups = field[GROUPS],
                    .allows_int16 = true,
                    .input = new_image (field[SIZE] * axis.stride, field[INPUTS]),
                    .output = new_image (field[SIZE], field[OUTPUTS]),
                    .bias = bench_floats (field[OUTPUTS]),
                    .epilogue.activation.kind = CLIKA_ACTIVATION_SILU};
  ClikaConvWeights weights = {bench_floats (depth * field[OUTPUTS]),
                              depth * field[OUTPUTS] / field[GROUPS],
                              depth,
                              n_taps,
                              axis.kernel,
                              1};

  printf ("%-20s", layer);
  for (int i = 0; kernels->get_method (&conv, i, &conv.method); i++)
    if (conv.groups < field[OUTPUTS] || i == 0)
      time_method (kernels, conv, &weights, 2.0 * (double) (depth * conv.output.batch_stride));
  putchar ('\n');
  free (conv.input.data);
  free (conv.output.data);
  free ((float *) conv.bias);
  free ((float *) weights.data);
  return true;
}

int
main (int argc, char **argv)
{
  const ClikaCpuKernels *kernels = bench_kernels ();
  const char *const *layers = argc > 1 ? (const char *const *) argv + 1 : usual_layers;
  int n_layers = argc > 1 ? argc - 1 : (int) (sizeof usual_layers / sizeof *usual_layers);
  double start = bench_seconds (), operations = kernels->spin_fma (5000000);

  printf ("%s, peak %.0f Gop/s\n", kernels->name, operations / (bench_seconds () - start) / 1e9);
  for (int i = 0; i < n_layers; i++) {
    if (!time_layer (kernels->convolution, layers[i])) {
      fprintf (stderr, "%s is not INPUTS:OUTPUTS:KERNEL:STRIDE:OUTPUT_SIZE[:GROUPS]\n", layers[i]);
      return EXIT_FAILURE;
    }
  }
  return EXIT_SUCCESS;
}
