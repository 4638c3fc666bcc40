/* analyze SECONDS model=PATH [SETTING=VALUE...] [MILLISECONDS]
 *
 * As feed.c, through the C API and with no pipeline: gives a job the same 1080p frame of NV12 over
 * and over, or a listener the same MILLISECONDS of noise. */
#include <clika/clika.h>

#include "tests/bench/usage.h"

#define WIDTH 1920
#define HEIGHT 1080

typedef struct {
  ClikaJob *job;
  ClikaFrame frame;
  GAsyncQueue *done;
  ClikaListener *listener;
  ClikaSoundPiece piece;
  GPtrArray *results;
} Stream;

static void
hand_back (ClikaJob *job, gpointer done)
{
  g_async_queue_push (done, job);
}

static void
analyse_once (Stream *stream)
{
  g_autoptr (GError) error = NULL;

  if (stream->listener) {
    clika_listener_hear (stream->listener, &stream->piece, stream->results, &error);
  } else {
    clika_job_submit (stream->job, &stream->frame, hand_back, stream->done);
    g_ptr_array_add (stream->results,
                     clika_job_finish (g_async_queue_pop (stream->done), NULL, &error));
  }
  bench_check (error);
  g_ptr_array_set_size (stream->results, 0);
}

/* Returns how many times. */
static guint64
analyse_for (Stream *stream, double seconds)
{
  const double end = bench_seconds () + seconds;
  guint64 count = 0;

  for (; count < BENCH_WARM_UP || bench_seconds () < end; count++)
    analyse_once (stream);
  return count;
}

/* Takes the settings off the front of @words. */
static ClikaAnalyzer *
open_analyzer (char ***words)
{
  g_autoptr (GHashTable) settings = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GError) error = NULL;

  for (char *equals; **words && (equals = strchr (**words, '=')); ++*words) {
    *equals = '\0';
    g_hash_table_insert (settings, **words, equals + 1);
  }
  const char *path = g_hash_table_lookup (settings, "model");
  g_hash_table_remove (settings, "model");
  g_autoptr (ClikaContext) context =
      clika_context_new (&(ClikaContextOptions){.device = "cpu", .threads = 1}, &error);
  g_autoptr (ClikaModel) model = context ? clika_model_load (context, path, &error) : NULL;
  ClikaAnalyzer *analyzer = model ? clika_analyzer_new (model, settings, &error) : NULL;
  bench_check (error);
  return analyzer;
}

int
main (int argc, char **argv)
{
  bench_require (argc >= 3, "usage: analyze SECONDS model=PATH [SETTING=VALUE...] [MILLISECONDS]");

  const double seconds = g_ascii_strtod (argv[1], NULL);
  /* It serves as pixels too. */
  g_autofree float *noise = bench_floats ((gsize) WIDTH * HEIGHT);
  const guint8 *bytes = (const guint8 *) noise;
  const double before = bench_restart_peak ();
  char **words = argv + 2;
  g_autoptr (GError) error = NULL;
  g_autoptr (ClikaAnalyzer) analyzer = open_analyzer (&words);
  g_autoptr (ClikaJob) job = *words ? NULL : clika_job_new (analyzer, &error);
  g_autoptr (ClikaListener) listener = *words ? clika_listener_new (analyzer, &error) : NULL;
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  g_autoptr (GPtrArray) results =
      g_ptr_array_new_with_free_func ((GDestroyNotify) clika_results_unref);
  Stream stream = {job,
                   {CLIKA_PIXEL_NV12, WIDTH, HEIGHT, .strides = {WIDTH, WIDTH},
                    .planes = {bytes, bytes + (gsize) WIDTH * HEIGHT}},
                   done,
                   listener,
                   {noise, .time = -1},
                   results};

  bench_check (error);
  if (listener)
    stream.piece.n_frames = MIN (g_ascii_strtoull (*words, NULL, 10), 10000) *
                            clika_listener_get_input (listener)->rate / 1000;
  analyse_for (&stream, seconds / 4);

  const double warm = bench_read_mebibytes ("VmRSS:");
  const double start = bench_read_clock (CLOCK_PROCESS_CPUTIME_ID);
  const guint64 count = analyse_for (&stream, seconds);
  bench_print_usage ((bench_read_clock (CLOCK_PROCESS_CPUTIME_ID) - start) / (double) count, before,
                     warm);
  return EXIT_SUCCESS;
}
