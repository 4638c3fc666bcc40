/* What all kinds of speech model share: skipping what cannot be speech, and keeping the results. */
#include <math.h>

#include "engine/core/error.h"
#include "engine/transcribe/recognizer.h"

#define DEFAULT_RATE 16000
#define MIN_RATE 8000
#define MAX_RATE 48000
/* Models invent words for silence, and misplace what follows a long one. So a longer wait for the
 * first sound is cut short, and so is what comes after the last. */
#define MAX_WAIT_SECONDS 1.5
#define LEAD_SECONDS 0.5
#define TAIL_SECONDS 1.0
/* Far beyond full scale, and low enough that no energy overflows. */
#define MAX_SAMPLE 1e6F

struct ClikaTranscriber {
  const ClikaRecognizerClass *klass;
  gpointer recognizer;
  int rate;
  GPtrArray *requests;
  gint cancelled; /* atomic */

  float *samples; /* a span of them, all finite */
  ClikaActivity *activity;
  gboolean follows_last;
  gint64 passage_start;

  GArray *phrases, *words;
  guint n_claimed_words;
  GStringChunk *texts;
};

static const ClikaRecognizerClass *
find_class (JsonObject *config)
{
  static const ClikaRecognizerClass *const classes[] = {&clika_ctc_class, &clika_whisper_class};

  for (guint i = 0; config && i < G_N_ELEMENTS (classes); i++)
    if (classes[i]->claims (config))
      return classes[i];
  return NULL;
}

gboolean
clika_model_transcribes (const ClikaModel *model)
{
  if (!model)
    return FALSE;

  g_autoptr (JsonObject) config = clika_hub_read (model, "config.json", NULL);

  return find_class (config) != NULL;
}

static gboolean
open_recognizer (ClikaTranscriber *transcriber, ClikaModel *model,
                 const ClikaTranscriberOptions *options, GError **error)
{
  g_autoptr (JsonObject) config = clika_hub_read (model, "config.json", error);
  if (!config)
    return FALSE;
  transcriber->klass = find_class (config);
  if (!transcriber->klass)
    return CLIKA_FAIL (error, UNSUPPORTED,
                       "its config.json is neither Whisper's nor a CTC model's");

  g_autoptr (JsonObject) preprocessor = clika_hub_read (model, "preprocessor_config.json", error);
  if (!preprocessor)
    return FALSE;

  double rate = clika_json_number (preprocessor, "sampling_rate", DEFAULT_RATE);
  if (!(rate >= MIN_RATE && rate <= MAX_RATE))
    return CLIKA_FAIL (error, UNSUPPORTED, "its sampling_rate is not from %d to %d", MIN_RATE,
                       MAX_RATE);
  transcriber->rate = (int) rate;
  transcriber->samples = g_new (float, clika_transcriber_get_span (transcriber));
  transcriber->activity = clika_activity_new (transcriber->rate);
  transcriber->recognizer =
      transcriber->klass->open (transcriber, model, config, preprocessor, options, error);
  return transcriber->recognizer != NULL;
}

ClikaTranscriber *
clika_transcriber_new (ClikaModel *model, const ClikaTranscriberOptions *options, GError **error)
{
  if (!CLIKA_GIVEN (model, error))
    return NULL;

  g_autoptr (ClikaTranscriber) transcriber = g_new (ClikaTranscriber, 1);

  *transcriber = (ClikaTranscriber){
      .requests = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_request_free),
      .phrases = g_array_new (FALSE, FALSE, sizeof (ClikaPhrase)),
      .words = g_array_new (FALSE, FALSE, sizeof (ClikaPhraseWord)),
      .texts = g_string_chunk_new (1024),
  };
  if (open_recognizer (transcriber, model, options ? options : &(ClikaTranscriberOptions){0},
                       error))
    return g_steal_pointer (&transcriber);

  g_autofree char *name = g_filename_display_name (clika_model_get_path (model));
  g_prefix_error (error, "cannot transcribe with \"%s\": ", name);
  return NULL;
}

void
clika_transcriber_free (ClikaTranscriber *transcriber)
{
  if (!transcriber)
    return;
  g_ptr_array_unref (transcriber->requests);
  if (transcriber->recognizer)
    transcriber->klass->free (transcriber->recognizer);
  g_clear_pointer (&transcriber->activity, clika_activity_free);
  g_string_chunk_free (transcriber->texts);
  g_array_unref (transcriber->words);
  g_array_unref (transcriber->phrases);
  g_free (transcriber->samples);
  g_free (transcriber);
}

int
clika_transcriber_get_rate (const ClikaTranscriber *transcriber)
{
  return transcriber ? transcriber->rate : 0;
}

gint64
clika_transcriber_get_span (const ClikaTranscriber *transcriber)
{
  return transcriber ? (gint64) transcriber->klass->span_seconds * transcriber->rate : 0;
}

ClikaRequest *
clika_transcriber_add_request (ClikaTranscriber *transcriber, ClikaModel *model)
{
  ClikaRequest *request = clika_request_new (model);

  g_ptr_array_add (transcriber->requests, request);
  return request;
}

static gboolean
check_cancelled (ClikaTranscriber *transcriber, GError **error)
{
  return !g_atomic_int_get (&transcriber->cancelled) ||
         CLIKA_FAIL (error, CANCELLED, "the transcription was cancelled");
}

gboolean
clika_transcriber_run_request (ClikaTranscriber *transcriber, ClikaRequest *request, GError **error)
{
  /* A run forgets earlier cancellations, so the compiling is kept out of it. */
  return check_cancelled (transcriber, error) && clika_request_prepare (request, error) &&
         check_cancelled (transcriber, error) && clika_request_run (request, error);
}

static const char *
keep_text (ClikaTranscriber *transcriber, const char *bytes)
{
  g_autofree char *text = g_strstrip (g_utf8_make_valid (bytes, -1));

  return g_string_chunk_insert (transcriber->texts, text);
}

void
clika_transcriber_add_word (ClikaTranscriber *transcriber, ClikaPhraseWord word)
{
  word =
      (ClikaPhraseWord){word.start + transcriber->passage_start,
                        word.end + transcriber->passage_start, keep_text (transcriber, word.text)};
  g_array_append_val (transcriber->words, word);
}

void
clika_transcriber_add_phrase (ClikaTranscriber *transcriber, ClikaPhrase phrase)
{
  phrase.start += transcriber->passage_start;
  phrase.end += transcriber->passage_start;
  phrase.text = keep_text (transcriber, phrase.text);
  phrase.n_words = transcriber->words->len - transcriber->n_claimed_words;
  if (*phrase.text && phrase.start < phrase.end)
    g_array_append_val (transcriber->phrases, phrase);
  else
    g_array_set_size (transcriber->words, transcriber->n_claimed_words);
  transcriber->n_claimed_words = transcriber->words->len;
}

/* Returns how many samples from the start of the passage it is done with, or -1. */
static gint64
run_passage (ClikaTranscriber *transcriber, ClikaSpeech passage, GError **error)
{
  gint64 first, last, n_samples = passage.n_samples;
  gint64 lead = (gint64) (LEAD_SECONDS * transcriber->rate),
         tail = (gint64) (TAIL_SECONDS * transcriber->rate);

  transcriber->follows_last = FALSE;
  clika_activity_measure (transcriber->activity, passage.samples, n_samples);
  /* A sound that has not ended yet cannot be told from steady noise. */
  if (!clika_activity_find (transcriber->activity, 0, n_samples, &first, &last))
    return passage.is_complete ? n_samples : n_samples - lead - tail;
  if (first > (gint64) (MAX_WAIT_SECONDS * transcriber->rate))
    return first - lead;

  gboolean ends_early = last + tail + (passage.is_complete ? 0 : lead + tail) < n_samples;
  if (ends_early) {
    passage.n_samples = last + tail;
    passage.is_complete = TRUE;
  }
  transcriber->follows_last = TRUE;
  return transcriber->klass->recognize (transcriber->recognizer, &passage, error);
}

gint64
clika_transcriber_run (ClikaTranscriber *transcriber, const float *samples, gint64 n_samples,
                       gboolean is_last, GError **error)
{
  if (!CLIKA_GIVEN (transcriber, error) || (n_samples > 0 && !CLIKA_GIVEN (samples, error)))
    return -1;

  gint64 span = clika_transcriber_get_span (transcriber), count = CLAMP (n_samples, 0, span);
  gboolean is_complete = n_samples < span || (is_last && n_samples == span);

  g_array_set_size (transcriber->phrases, 0);
  g_array_set_size (transcriber->words, transcriber->n_claimed_words = 0);
  g_string_chunk_clear (transcriber->texts);
  for (gint64 i = 0; i < count; i++)
    transcriber->samples[i] = fabsf (samples[i]) <= MAX_SAMPLE ? samples[i] : 0;

  for (transcriber->passage_start = 0; transcriber->passage_start < (is_complete ? count : 1);) {
    ClikaSpeech passage = {transcriber->samples + transcriber->passage_start,
                           count - transcriber->passage_start, is_complete,
                           transcriber->follows_last, transcriber->activity};
    gint64 n_done =
        check_cancelled (transcriber, error) ? run_passage (transcriber, passage, error) : -1;

    if (n_done < 0) {
      g_array_set_size (transcriber->phrases, 0);
      return -1;
    }
    transcriber->passage_start += n_done;
  }
  transcriber->follows_last &= !is_complete;

  for (guint i = 0, word = 0; i < transcriber->phrases->len; i++) {
    ClikaPhrase *phrase = &g_array_index (transcriber->phrases, ClikaPhrase, i);

    phrase->words =
        phrase->n_words > 0 ? &g_array_index (transcriber->words, ClikaPhraseWord, word) : NULL;
    word += phrase->n_words;
  }
  return transcriber->passage_start;
}

const ClikaPhrase *
clika_transcriber_get_phrases (const ClikaTranscriber *transcriber, guint *n_phrases)
{
  if (n_phrases)
    *n_phrases = transcriber ? transcriber->phrases->len : 0;
  return transcriber ? (const ClikaPhrase *) transcriber->phrases->data : NULL;
}

void
clika_transcriber_cancel (ClikaTranscriber *transcriber)
{
  if (!transcriber)
    return;
  g_atomic_int_set (&transcriber->cancelled, TRUE);
  for (guint i = 0; i < transcriber->requests->len; i++)
    clika_request_cancel (transcriber->requests->pdata[i]);
}

void
clika_transcriber_reset (ClikaTranscriber *transcriber)
{
  if (!transcriber)
    return;
  g_atomic_int_set (&transcriber->cancelled, FALSE);
  transcriber->follows_last = FALSE;
  if (transcriber->klass->reset)
    transcriber->klass->reset (transcriber->recognizer);
}
