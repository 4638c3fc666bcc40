/* Transcribes a file of raw float32 samples, and prints the phrases and the time taken as JSON. It
 * serves test_transcription.py and the benchmark. */
#include <clika/transcriber.h>
#include <json-glib/json-glib.h>
#include <stdio.h>

static char *language;
static gboolean translate, exact;
static int threads, runs = 1, cancel_after;

static const GOptionEntry entries[] = {
    {"language", 0, 0, G_OPTION_ARG_STRING, &language, "Of the speech", "CODE"},
    {"translate", 0, 0, G_OPTION_ARG_NONE, &translate, "Into English", NULL},
    {"exact", 0, 0, G_OPTION_ARG_NONE, &exact, "In float32", NULL},
    {"threads", 0, 0, G_OPTION_ARG_INT, &threads, "The most cores to use", "N"},
    {"runs", 0, 0, G_OPTION_ARG_INT, &runs, "Times to do it all, a line for each", "N"},
    {"cancel-after", 0, 0, G_OPTION_ARG_INT, &cancel_after, "Cancel a run before those", "MS"},
    {0},
};

static JsonObject *
describe (gint64 start, gint64 end, const char *text, double rate)
{
  JsonObject *object = json_object_new ();

  json_object_set_double_member (object, "start", (double) start / rate);
  json_object_set_double_member (object, "end", (double) end / rate);
  json_object_set_string_member (object, "text", text);
  return object;
}

static void
list_phrases (const ClikaTranscriber *transcriber, gint64 offset, JsonArray *list)
{
  double rate = clika_transcriber_get_rate (transcriber);
  guint count;
  const ClikaPhrase *phrases = clika_transcriber_get_phrases (transcriber, &count);

  for (guint i = 0; i < count; i++) {
    const ClikaPhrase *phrase = &phrases[i];
    JsonObject *object =
        describe (offset + phrase->start, offset + phrase->end, phrase->text, rate);
    JsonArray *words = json_array_new ();

    for (guint w = 0; w < phrase->n_words; w++)
      json_array_add_object_element (words, describe (offset + phrase->words[w].start,
                                                      offset + phrase->words[w].end,
                                                      phrase->words[w].text, rate));
    json_object_set_array_member (object, "words", words);
    json_object_set_string_member (object, "language", phrase->language);
    json_object_set_double_member (object, "score", phrase->score);
    json_array_add_object_element (list, object);
  }
}

static gboolean
transcribe (ClikaTranscriber *transcriber, GMappedFile *file, GError **error)
{
  const float *samples = (const float *) g_mapped_file_get_contents (file);
  gint64 count = (gint64) (g_mapped_file_get_length (file) / sizeof (float)),
         start = g_get_monotonic_time ();
  g_autoptr (JsonNode) root = json_node_new (JSON_NODE_OBJECT);
  JsonObject *report = json_object_new ();
  JsonArray *phrases = json_array_new ();

  json_node_take_object (root, report);
  json_object_set_array_member (report, "phrases", phrases);
  for (gint64 offset = 0, n_done; offset < count; offset += n_done) {
    n_done = clika_transcriber_run (transcriber, samples + offset, count - offset, TRUE, error);
    if (n_done < 0)
      return FALSE;
    list_phrases (transcriber, offset, phrases);
  }
  json_object_set_double_member (report, "ms", (double) (g_get_monotonic_time () - start) / 1000);

  g_autofree char *line = json_to_string (root, FALSE);
  return puts (line) >= 0;
}

static gpointer
cancel_later (gpointer transcriber)
{
  g_usleep (1000UL * cancel_after);
  clika_transcriber_cancel (transcriber);
  return NULL;
}

static gboolean
run (const char *folder, const char *path, GError **error)
{
  ClikaContextOptions options = {.precision = exact ? CLIKA_PRECISION_EXACT : CLIKA_PRECISION_AUTO,
                                 .threads = threads};
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, error);
  g_autoptr (ClikaContext) context = file ? clika_context_new (&options, error) : NULL;
  g_autoptr (ClikaModel) model = context ? clika_model_load (context, folder, error) : NULL;
  g_autoptr (ClikaTranscriber) transcriber =
      model ? clika_transcriber_new (model, &(ClikaTranscriberOptions){language, translate}, error)
            : NULL;

  if (transcriber && cancel_after > 0) {
    GThread *thread = g_thread_new ("cancel", cancel_later, transcriber);
    g_autoptr (GError) cause = NULL;

    while (transcribe (transcriber, file, &cause))
      continue;
    g_thread_join (thread);
    g_printerr ("%s\n", clika_status_name (cause ? cause->code : CLIKA_STATUS_OK));
  }
  for (int i = 0; transcriber && i < runs; i++) {
    clika_transcriber_reset (transcriber);
    if (!transcribe (transcriber, file, error))
      return FALSE;
  }
  return transcriber != NULL;
}

int
main (int argc, char **argv)
{
  g_autoptr (GOptionContext) parser = g_option_context_new ("MODEL SAMPLES");
  g_autoptr (GError) error = NULL;

  g_option_context_add_main_entries (parser, entries, NULL);
  if (g_option_context_parse (parser, &argc, &argv, &error) && argc == 3 &&
      run (argv[1], argv[2], &error))
    return 0;
  g_printerr ("clika: %s: %s\n",
              clika_status_name (error ? error->code : CLIKA_STATUS_INVALID_ARGUMENT),
              error ? error->message : "give a model and samples");
  return 1;
}
