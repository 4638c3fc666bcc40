/* The best token at each step, under the rules and thresholds of Whisper's authors. A text that
 * falls into a loop is tried again with more and more chance in it. */
#include "engine/transcribe/whisper-search.h"

#include <math.h>
#include <string.h>

#include "engine/core/error.h"
#include "engine/transcribe/logits.h"

#define MAX_PROMPT 3
#define MAX_TEXT_TOKENS (CLIKA_WHISPER_MAX_TOKENS - MAX_PROMPT)
/* The first segment starts within a second. */
#define MAX_FIRST_TIME 50

/* A window is dropped if the model takes it for silence, unless it is sure of its text. */
#define MAX_NO_SPEECH 0.6
#define MIN_LOG_PROBABILITY (-1.0)

/* A loop is a run of tokens that comes so many times, and for so long, with no time stamp. */
#define LOOP_REPEATS 4
#define LOOP_TOKENS 32
#define N_ATTEMPTS 4
#define TEMPERATURE_STEP 0.2

/* How much of the evidence for a language remains after each window. */
#define LANGUAGE_MEMORY 0.5

typedef struct {
  const char *code;
  gint64 id;
  double evidence;
} Language;

struct ClikaWhisperSearch {
  ClikaWhisperDecoder *decoder;
  gint64 start, end, task, no_speech, first_time; /* the text's tokens come before @end */
  GArray *suppressed;                             /* of gint64 */
  GArray *languages; /* those to choose from; none for a model that only knows English */
  GRand *chance;
  GArray *tokens;
};

/* Its keys are such as "<|en|>". */
static void
read_languages (ClikaWhisperSearch *self, JsonObject *ids, const char *wanted)
{
  g_autoptr (GList) names = ids ? json_object_get_members (ids) : NULL;

  for (const GList *name = names; name; name = name->next) {
    g_autofree char *code =
        g_strstrip (g_strdelimit (g_utf8_make_valid (name->data, -1), "<|>", ' '));
    Language language = {g_intern_string (code), clika_json_index (ids, name->data, -1), 0};

    if (language.id >= 0 && (!wanted || g_ascii_strcasecmp (code, wanted) == 0))
      g_array_append_val (self->languages, language);
  }
}

static gboolean
read_task (ClikaWhisperSearch *self, JsonObject *config, const ClikaTranscriberOptions *options,
           GError **error)
{
  const char *wanted =
      options->language && *options->language && !g_str_equal (options->language, "auto")
          ? options->language
          : NULL;
  JsonObject *ids = clika_json_object (config, "lang_to_id");

  if (!clika_json_boolean (config, "is_multilingual", ids != NULL))
    return !wanted || g_ascii_strcasecmp (wanted, "en") == 0 ||
           CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "it only knows English, and not the language \"%s\"", wanted);

  read_languages (self, ids, wanted);
  if (wanted && self->languages->len == 0)
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "it has no language \"%s\"; give \"auto\", or a code such as \"en\" from "
                       "lang_to_id in its generation_config.json",
                       wanted);
  self->task = clika_json_index (clika_json_object (config, "task_to_id"),
                                 options->translate ? "translate" : "transcribe", -1);
  return (self->task >= 0 && self->languages->len > 0) ||
         CLIKA_FAIL (error, INVALID_MODEL,
                     "its generation_config.json lacks lang_to_id or task_to_id");
}

static gboolean
read_tokens (ClikaWhisperSearch *self, JsonObject *config, GError **error)
{
  JsonArray *suppressed = clika_json_array (config, "suppress_tokens");
  gint64 no_times = clika_json_index (config, "no_timestamps_token_id", -1);

  self->start = clika_json_index (config, "decoder_start_token_id", -1);
  self->end = clika_json_index (config, "eos_token_id", -1);
  self->no_speech = no_times - 1;
  self->first_time = no_times + 1;
  if (self->start < 0 || self->end < 1 || no_times <= self->end)
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "its generation_config.json lacks Whisper's decoder_start_token_id, "
                       "eos_token_id or no_timestamps_token_id");
  for (guint i = 0; suppressed && i < json_array_get_length (suppressed); i++) {
    double id = clika_json_to_number (json_array_get_element (suppressed, i), -1);

    if (id >= 0 && id < (double) self->end)
      g_array_append_vals (self->suppressed, &(gint64){(gint64) id}, 1);
  }
  return TRUE;
}

ClikaWhisperSearch *
clika_whisper_search_new (ClikaTranscriber *transcriber, ClikaModel *encoder,
                          const ClikaTranscriberOptions *options, GError **error)
{
  g_autoptr (JsonObject) config = clika_hub_read (encoder, "generation_config.json", error);
  ClikaWhisperSearch *self = g_new0 (ClikaWhisperSearch, 1);

  self->suppressed = g_array_new (FALSE, FALSE, sizeof (gint64));
  self->languages = g_array_new (FALSE, FALSE, sizeof (Language));
  self->tokens = g_array_new (FALSE, FALSE, sizeof (ClikaWhisperToken));
  self->chance = g_rand_new_with_seed (0);
  if (config && read_tokens (self, config, error) && read_task (self, config, options, error))
    self->decoder = clika_whisper_decoder_new (transcriber, encoder, error);
  if (!self->decoder)
    g_clear_pointer (&self, clika_whisper_search_free);
  return self;
}

void
clika_whisper_search_free (ClikaWhisperSearch *self)
{
  g_clear_pointer (&self->decoder, clika_whisper_decoder_free);
  g_array_unref (self->suppressed);
  g_array_unref (self->languages);
  g_array_unref (self->tokens);
  g_rand_free (self->chance);
  g_free (self);
}

void
clika_whisper_search_reset (ClikaWhisperSearch *self)
{
  for (guint i = 0; i < self->languages->len; i++)
    g_array_index (self->languages, Language, i).evidence = 0;
}

static gboolean
check_logits (const ClikaWhisperSearch *self, const ClikaLogits *logits, GError **error)
{
  gint64 last = self->first_time + MAX_FIRST_TIME;

  for (guint i = 0; i < self->languages->len; i++)
    last = MAX (last, g_array_index (self->languages, Language, i).id);
  return last < logits->count || CLIKA_FAIL (error, INVALID_MODEL,
                                             "its decoder scores %" G_GINT64_FORMAT
                                             " tokens, fewer than its generation_config.json has",
                                             logits->count);
}

static gboolean
start_text (ClikaWhisperSearch *self, ClikaTensor *encoded, ClikaLogits *logits, GError **error)
{
  return clika_whisper_decoder_start (self->decoder, encoded, self->start, logits, error) &&
         check_logits (self, logits, error);
}

static gboolean
put_token (ClikaWhisperSearch *self, gint64 position, gint64 id, ClikaLogits *logits,
           GError **error)
{
  return clika_whisper_decoder_put (self->decoder, position, id, logits, error) &&
         check_logits (self, logits, error);
}

gboolean
clika_whisper_search_prepare (ClikaWhisperSearch *self, ClikaTensor *encoded, GError **error)
{
  ClikaLogits logits;

  return start_text (self, encoded, &logits, error) &&
         put_token (self, 1, self->start, &logits, error) &&
         put_token (self, 2, self->start, &logits, error);
}

static double
get_log_total (const float *logits, gint64 count)
{
  return clika_log_sum_exp (logits, count, logits[clika_find_largest (logits, count)]);
}

/* A short or doubtful window keeps to the language of those before it. */
static const Language *
choose_language (ClikaWhisperSearch *self, const ClikaLogits *logits, double log_total, int n_times)
{
  Language *best = NULL;

  for (guint i = 0; i < self->languages->len; i++) {
    Language *language = &g_array_index (self->languages, Language, i);
    double probability = exp (logits->data[language->id] - log_total);

    language->evidence =
        language->evidence * LANGUAGE_MEMORY + (probability > 0 ? probability * n_times : 0);
    if (!best || language->evidence > best->evidence)
      best = language;
  }
  return best;
}

static void
forbid (const ClikaLogits *logits, gint64 first, gint64 end)
{
  for (gint64 id = first; id < MIN (end, logits->count); id++)
    logits->data[id] = -INFINITY;
}

/* Time stamps come in pairs between the segments, and never go back. */
static void
apply_rules (const ClikaWhisperSearch *self, const ClikaLogits *logits)
{
  const ClikaWhisperToken *tokens = (const ClikaWhisperToken *) self->tokens->data;
  guint count = self->tokens->len, after_time = count;

  for (guint i = 0; i < self->suppressed->len; i++)
    logits->data[g_array_index (self->suppressed, gint64, i)] = -INFINITY;
  forbid (logits, self->end + 1, self->first_time);
  if (count == 0) {
    forbid (logits, 0, self->first_time);
    forbid (logits, self->first_time + MAX_FIRST_TIME + 1, logits->count);
    return;
  }

  while (after_time > 1 && tokens[after_time - 1].time < 0)
    after_time--;
  gboolean ends_segment = after_time == count && count > 1 && tokens[count - 2].time < 0;
  if (ends_segment)
    forbid (logits, 0, self->end);
  else if (after_time == count)
    forbid (logits, self->first_time, logits->count);
  forbid (logits, self->first_time, self->first_time + tokens[after_time - 1].time + !ends_segment);
}

static gint64
draw (ClikaWhisperSearch *self, const float *logits, gint64 count, gint64 best, double temperature)
{
  double total = 0;

  /* Each token replaces the choice so far with its share of the weight so far. */
  for (gint64 id = 0, peak = best; id < count; id++) {
    double distance = (logits[id] - logits[peak]) / temperature,
           weight = distance > -CLIKA_NEGLIGIBLE_LOGIT ? exp (distance) : 0;

    total += weight;
    if (weight > 0 && g_rand_double (self->chance) * total <= weight)
      best = id;
  }
  return best;
}

static ClikaWhisperToken
choose_token (ClikaWhisperSearch *self, const ClikaLogits *logits, double temperature)
{
  apply_rules (self, logits);

  /* The times together compete with each token of text. */
  gint64 n_times = logits->count - self->first_time, first = 0;
  gint64 id = clika_find_largest (logits->data, self->first_time);
  gint64 time = self->first_time + clika_find_largest (logits->data + self->first_time, n_times);
  if (clika_log_sum_exp (logits->data + self->first_time, n_times, logits->data[time]) >
      logits->data[id]) {
    first = self->first_time;
    id = time;
  }

  double log_total =
      clika_log_sum_exp (logits->data + first, logits->count - first, logits->data[id]);
  if (temperature > 0)
    id = first + draw (self, logits->data + first, logits->count - first, id - first, temperature);
  /* Scores that are not numbers say nothing. */
  if (!isfinite (logits->data[id]) || !isfinite (log_total))
    return (ClikaWhisperToken){self->end, -1, -INFINITY};
  return (ClikaWhisperToken){id, (int) MAX (id - self->first_time, -1),
                             (float) (logits->data[id] - log_total)};
}

/* How many of the last tokens only repeat a loop; 0 if there is none. */
static guint
measure_loop (const GArray *text)
{
  const ClikaWhisperToken *end = &g_array_index (text, ClikaWhisperToken, text->len);

  for (gint64 period = 1; period * LOOP_REPEATS <= text->len; period++) {
    gint64 n_same = 0;

    while (n_same + period < text->len && end[-1 - n_same].id == end[-1 - n_same - period].id)
      n_same++;
    if (n_same + period >= MAX (LOOP_TOKENS, period * LOOP_REPEATS))
      return n_same;
  }
  return 0;
}

typedef struct {
  gint64 position; /* of the first token of the text */
  double temperature;
  /* Results. */
  double log_probability; /* the mean */
  gboolean has_looped, has_ended;
} Attempt;

static gboolean
attempt_text (ClikaWhisperSearch *self, Attempt *attempt, ClikaLogits *logits, GError **error)
{
  GArray *tokens = g_array_set_size (self->tokens, 0);
  double sum = 0;

  for (;;) {
    ClikaWhisperToken token = choose_token (self, logits, attempt->temperature);

    sum += token.log_probability;
    attempt->log_probability = sum / (tokens->len + 1);
    attempt->has_ended = token.id == self->end;
    if (attempt->has_ended)
      return TRUE;
    g_array_append_val (tokens, token);

    guint n_repeated = measure_loop (tokens);
    attempt->has_looped = n_repeated > 0;
    g_array_set_size (tokens, tokens->len - n_repeated);
    if (attempt->has_looped || tokens->len == MAX_TEXT_TOKENS)
      return TRUE;
    if (!put_token (self, attempt->position + tokens->len - 1, token.id, logits, error))
      return FALSE;
  }
}

gboolean
clika_whisper_search_run (ClikaWhisperSearch *self, ClikaTensor *encoded, int n_times,
                          ClikaWhisperText *text, GError **error)
{
  ClikaLogits logits;
  if (!start_text (self, encoded, &logits, error))
    return FALSE;

  double log_total = get_log_total (logits.data, logits.count);
  gboolean seems_silent = exp (logits.data[self->no_speech] - log_total) > MAX_NO_SPEECH;
  const Language *language = choose_language (self, &logits, log_total, n_times);
  Attempt attempt = {0};

  if (language && !put_token (self, 1, language->id, &logits, error))
    return FALSE;
  /* The same sound always gives the same text. */
  g_rand_set_seed (self->chance, 0);
  for (int i = 0; i == 0 || (attempt.has_looped && !seems_silent && i < N_ATTEMPTS); i++) {
    attempt = (Attempt){.position = language ? MAX_PROMPT : 1, .temperature = i * TEMPERATURE_STEP};
    if (!(language ? put_token (self, 2, self->task, &logits, error)
                   : i == 0 || start_text (self, encoded, &logits, error)) ||
        !attempt_text (self, &attempt, &logits, error))
      return FALSE;
  }

  if (seems_silent && (attempt.has_looped || attempt.log_probability < MIN_LOG_PROBABILITY))
    g_array_set_size (self->tokens, 0);
  *text = (ClikaWhisperText){(const ClikaWhisperToken *) self->tokens->data, self->tokens->len,
                             !attempt.has_ended, language ? language->code : "en"};
  return TRUE;
}
