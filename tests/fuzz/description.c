/* The files that describe a model, and its use as they say. An input is a line with the model's
 * name, and then the files below, separated by form feeds. The models are in the folder that
 * CLIKA_FUZZ_MODELS names. */
#include <glib/gstdio.h>
#include <string.h>

#include "harness.h"

#define FRAME_WIDTH 48
#define FRAME_HEIGHT 20
#define N_SAMPLES 1500

static const char *const files[] = {
    "model.onnx.modelinfo",     "labels.txt", "labels.yaml", "config.json",
    "preprocessor_config.json", "cmvn.txt"};

static ClikaModel *
load_model (const char *name)
{
  g_autofree char *path = g_build_filename (g_getenv ("CLIKA_FUZZ_MODELS"), name, NULL);
  g_autofree char *bytes = NULL;
  gsize size;

  if (strchr (name, '/') || !g_file_get_contents (path, &bytes, &size, NULL))
    return NULL;
  return fuzz_load (fuzz_write ("model.onnx", bytes, size), "cpu");
}

/* Returns the length of what is before the next @separator, and moves past that. */
static gsize
skip_part (const char **rest, const char *end, char separator)
{
  const char *start = *rest, *found = memchr (start, separator, end - start);

  *rest = found ? found + 1 : end;
  return (found ? found : end) - start;
}

static void
report (ClikaJob *job, gpointer data)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_ref (data);

  g_async_queue_push (done, job);
}

/* Three times, since a plan leaves out the borders that it has seen twice. */
static void
show_frames (ClikaAnalyzer *analyzer)
{
  static const guint8 pixels[FRAME_HEIGHT][3 * FRAME_WIDTH] = {{255, 9, 40}, {0, 200}};
  const ClikaFrame frame = {CLIKA_PIXEL_RGB, FRAME_WIDTH, FRAME_HEIGHT, .strides = {sizeof *pixels},
                            .planes = {*pixels}};
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  g_autoptr (ClikaJob) job = clika_job_new (analyzer, NULL);
  g_autoptr (ClikaResults) earlier = NULL;

  for (int i = 0; job && i < 3; i++) {
    GError *error = NULL;

    clika_job_submit_input (job, &(ClikaJobInput){&frame, earlier, .time = i}, report, done);
    g_async_queue_pop (done);
    clika_results_unref (earlier);
    earlier = clika_job_finish (job, NULL, &error);
    fuzz_check (earlier != NULL, &error);
  }
}

static void
play_sound (ClikaAnalyzer *analyzer)
{
  static const float samples[N_SAMPLES] = {0.5F, -1, 0.25F};
  g_autoptr (GPtrArray) results =
      g_ptr_array_new_with_free_func ((GDestroyNotify) clika_results_unref);
  g_autoptr (ClikaListener) listener = clika_listener_new (analyzer, NULL);
  GError *error = NULL;

  if (!listener)
    return;

  const ClikaSoundPiece piece = {
      samples, .n_frames = N_SAMPLES / clika_listener_get_input (listener)->channels};
  fuzz_check (clika_listener_hear (listener, &piece, results, &error) &&
                  clika_listener_finish (listener, results, &error),
              &error);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  const char *rest = (const char *) data, *end = rest + size;
  g_autofree char *name = g_strndup ((const char *) data, skip_part (&rest, end, '\n'));

  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    const char *start = rest;
    gsize length = skip_part (&rest, end, '\f');
    const char *path = fuzz_write (files[i], start, length);

    if (length == 0)
      g_remove (path);
  }

  g_autoptr (ClikaModel) model = load_model (name);
  if (!model)
    return 0;

  GError *error = NULL;
  g_autoptr (ClikaAnalyzer) analyzer = clika_analyzer_new (model, NULL, &error);
  fuzz_check (analyzer != NULL, &error);
  if (!analyzer)
    return 0;

  g_autoptr (ClikaDescription) description = clika_analyzer_get_description (analyzer);
  g_free (clika_description_to_string (description));
  if (clika_description_get_medium (description) == CLIKA_MEDIUM_PICTURE)
    show_frames (analyzer);
  else if (clika_description_get_medium (description) == CLIKA_MEDIUM_SOUND)
    play_sound (analyzer);
  return 0;
}
