/* Times attention in float32 and with int16 allowed, for heads:queries:keys:depth arguments. */
#include "tests/bench/timing.h"

static double
time_attention (ClikaAttention attention, bool allows_int16)
{
  const ClikaAttentionKernels *kernels = bench_kernels ()->attention;
  double times[BENCH_RUNS];

  attention.allows_int16 = allows_int16;

  float *scratch = bench_floats (kernels->scratch_size (&attention, 1) / sizeof (float));
  for (int run = 0; run < BENCH_RUNS; run++) {
    double start = bench_seconds ();
    kernels->run (&attention, scratch, BENCH_TEAM);
    times[run] = bench_seconds () - start;
  }
  free (scratch);
  return bench_median (times);
}

/* A token's heads lie side by side, as a projection leaves them. */
static ClikaHeads
make_heads (long n_heads, long n_rows, long depth)
{
  return (ClikaHeads){bench_floats (n_heads * n_rows * depth), 0, depth, n_heads * depth};
}

static bool
report (const char *shape)
{
  long sizes[4] = {0};

  if (!bench_read_sizes (shape, sizes, 4))
    return false;

  long heads = sizes[0], queries = sizes[1], keys = sizes[2], depth = sizes[3];
  ClikaAttention attention = {1,
                              heads,
                              heads,
                              queries,
                              keys,
                              depth,
                              depth,
                              make_heads (heads, queries, depth),
                              make_heads (heads, keys, depth),
                              make_heads (heads, keys, depth),
                              make_heads (heads, queries, depth),
                              .scale = 0.125F,
                              .before = -1,
                              .after = -1};

  printf ("%-16s", shape);
  for (int allows_int16 = 0; allows_int16 < 2; allows_int16++) {
    double seconds = time_attention (attention, allows_int16);
    printf (" %9.3f %6.0f", 1e3 * seconds,
            4e-9 * (double) (heads * queries * keys * depth) / seconds);
  }
  putchar ('\n');
  free (attention.queries.data);
  free (attention.keys.data);
  free (attention.values.data);
  free (attention.output.data);
  return true;
}

int
main (int argc, char **argv)
{
  static char *usual[] = {
      "", "6:197:197:64", "8:100:850:32", "192:49:49:32", "2:1500:1500:64", "6:1:1500:64"};

  if (argc == 1) {
    argv = usual;
    argc = sizeof usual / sizeof *usual;
  }
  puts ("                 exact, ms  Gop/s  auto, ms  Gop/s");
  for (int i = 1; i < argc; i++)
    if (!report (argv[i])) {
      fprintf (stderr, "\"%s\" is not heads:queries:keys:depth\n", argv[i]);
      return EXIT_FAILURE;
    }
  return EXIT_SUCCESS;
}
