/* Models that give a letter or a blank for each frame of raw samples: wav2vec2, HuBERT, WavLM. */
#include <math.h>
#include <string.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/sound/cmvn.h"
#include "engine/transcribe/logits.h"
#include "engine/transcribe/recognizer.h"
#include "engine/transcribe/vocabulary.h"

#define SPAN_SECONDS 20
/* What the model hears on either side of the words that are taken from it. */
#define CONTEXT_SECONDS 1.5
/* A passage that goes on is left in the longest gap of so many seconds before that. */
#define CUT_SECONDS 5
/* The convolutions need a few frames. */
#define MIN_SECONDS 0.25
#define PHRASE_GAP_SECONDS 0.6
/* What starts a word in a SentencePiece vocabulary. */
#define WORD_MARK "\u2581"

typedef struct {
  gint64 start, end; /* in samples of the passage */
  gsize text;        /* where it starts among the letters */
  double log_probability;
  guint n_tokens;
} Word;

typedef struct {
  ClikaTranscriber *transcriber;
  ClikaRequest *request;
  double rate;
  gboolean normalizes, lowers_case;
  guint samples_slot;
  const ClikaPort *mask; /* the other input, or NULL */
  GPtrArray *vocabulary;
  char *delimiter;
  gint64 blank;

  GArray *context; /* of float: the samples before the next passage */
  GArray *words;
  GString *letters; /* each word's, after a NUL */
} Ctc;

static gboolean
claims (JsonObject *config)
{
  JsonArray *names = clika_json_array (config, "architectures");

  for (guint i = 0; names && i < json_array_get_length (names); i++)
    if (g_str_has_suffix (clika_json_to_string (json_array_get_element (names, i), ""), "ForCTC"))
      return TRUE;
  return FALSE;
}

static void
ctc_free (gpointer recognizer)
{
  Ctc *self = recognizer;

  g_clear_pointer (&self->vocabulary, g_ptr_array_unref);
  g_array_unref (self->context);
  g_array_unref (self->words);
  g_string_free (self->letters, TRUE);
  g_free (self->delimiter);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Ctc, ctc_free)

static gboolean
find_inputs (Ctc *self, const ClikaModel *model, GError **error)
{
  guint n_inputs = clika_model_get_n_inputs (model);

  for (guint slot = 0; n_inputs == 2 && slot < n_inputs; slot++)
    if (g_str_equal (clika_model_get_input (model, slot)->name, "attention_mask")) {
      self->mask = clika_model_get_input (model, slot);
      self->samples_slot = 1 - slot;
    }

  const ClikaPort *port = clika_model_get_input (model, self->samples_slot);
  if (n_inputs != (self->mask ? 2 : 1) || port->rank != 2 || port->shape[1] >= 0)
    return CLIKA_FAIL (error, UNSUPPORTED,
                       "a CTC model must take [batch, samples] of any length, and at most an "
                       "attention_mask besides");
  return TRUE;
}

static gboolean
run_model (Ctc *self, const float *samples, gint64 n_samples, GError **error)
{
  gint64 n_context = self->context->len, count = n_context + n_samples;
  gint64 shape[] = {1, MAX (count, (gint64) (MIN_SECONDS * self->rate))};
  g_autoptr (ClikaTensor) input = clika_tensor_new (CLIKA_TYPE_FLOAT32, 2, shape, error);
  if (!input)
    return FALSE;

  float *values = clika_tensor_get_data (input);
  for (gint64 i = 0; i < shape[1]; i++)
    values[i] = i < n_context ? g_array_index (self->context, float, i)
                : i < count   ? samples[i - n_context]
                              : 0;
  if (self->normalizes)
    clika_cmvn_apply (&(ClikaCmvn){.kind = CLIKA_CMVN_MEAN_VARIANCE, .n_values = 1}, values,
                      shape[1], shape[1]);

  if (self->mask) {
    g_autoptr (ClikaTensor) ones = clika_tensor_new (self->mask->type, 2, shape, error);

    for (gint64 i = 0; ones && i < shape[1]; i++)
      clika_element_set_int (self->mask->type, clika_tensor_get_data (ones), i, 1);
    if (!ones || !clika_request_set_input (self->request, 1 - self->samples_slot, ones, error))
      return FALSE;
  }
  if (!clika_request_set_input (self->request, self->samples_slot, input, error) ||
      !clika_transcriber_run_request (self->transcriber, self->request, error))
    return FALSE;

  const ClikaTensor *logits = clika_request_get_output (self->request, 0);
  return (logits && clika_tensor_get_element_type (logits) == CLIKA_TYPE_FLOAT32 &&
          clika_tensor_get_rank (logits) == 3 && clika_tensor_get_count (logits) > 0) ||
         CLIKA_FAIL (error, UNSUPPORTED,
                     "a CTC model's first output must be floats of [batch, frames, tokens]");
}

static gpointer
ctc_open (ClikaTranscriber *transcriber, ClikaModel *model, JsonObject *config,
          JsonObject *preprocessor, G_GNUC_UNUSED const ClikaTranscriberOptions *options,
          GError **error)
{
  g_autoptr (JsonObject) tokenizer = clika_hub_read (model, "tokenizer_config.json", NULL);
  g_autoptr (Ctc) self = g_new (Ctc, 1);

  *self = (Ctc){
      .transcriber = transcriber,
      .request = clika_transcriber_add_request (transcriber, model),
      .rate = clika_transcriber_get_rate (transcriber),
      .normalizes = clika_json_boolean (preprocessor, "do_normalize", TRUE),
      .lowers_case = clika_json_boolean (tokenizer, "do_lower_case", FALSE),
      .vocabulary = clika_vocabulary_read (model, error),
      .delimiter = g_strdup (clika_json_string (tokenizer, "word_delimiter_token", "|")),
      .blank = clika_json_index (config, "pad_token_id", 0),
      .context = g_array_new (FALSE, FALSE, sizeof (float)),
      .words = g_array_new (FALSE, FALSE, sizeof (Word)),
      .letters = g_string_new (NULL),
  };
  /* A first run compiles the model, and shows whether it is what it claims to be. */
  return self->vocabulary && find_inputs (self, model, error) && run_model (self, NULL, 0, error)
             ? g_steal_pointer (&self)
             : NULL;
}

/* Such as <unk> and [PAD]. */
static gboolean
is_special (const char *token)
{
  return strlen (token) > 2 &&
         (g_pattern_match_simple ("<*>", token) || g_pattern_match_simple ("[*]", token));
}

/* Takes each frame's best token, and drops repeats and blanks. */
static void
read_words (Ctc *self, gint64 n_samples)
{
  const ClikaTensor *output = clika_request_get_output (self->request, 0);
  gint64 n_frames = clika_tensor_get_shape (output)[1],
         n_tokens = clika_tensor_get_shape (output)[2];
  gint64 n_context = self->context->len, count = n_context + n_samples, previous = self->blank;
  const float *logits = clika_tensor_get_data (output);
  gboolean in_word = FALSE;

  g_array_set_size (self->words, 0);
  g_string_truncate (self->letters, 0);
  for (gint64 frame = 0; frame < n_frames; frame++, logits += n_tokens) {
    gint64 best = clika_find_largest (logits, n_tokens);
    const char *token = clika_vocabulary_get (self->vocabulary, best);
    gboolean is_new = best != previous;

    previous = best;
    if (!token || best == self->blank || is_special (token))
      continue;

    gboolean is_delimiter = g_str_equal (token, self->delimiter),
             is_marked = g_str_has_prefix (token, WORD_MARK);
    if (is_delimiter || (is_marked && is_new))
      in_word = FALSE;
    token += is_marked ? strlen (WORD_MARK) : 0;
    if (is_delimiter || !*token)
      continue;
    if (!in_word) {
      g_string_append_c (self->letters, '\0');
      g_array_append_vals (
          self->words,
          &(Word){.start = frame * count / n_frames - n_context, .text = self->letters->len}, 1);
      in_word = TRUE;
    }

    Word *word = &g_array_index (self->words, Word, self->words->len - 1);
    word->end = (frame + 1) * count / n_frames - n_context;
    if (is_new) {
      g_string_append (self->letters, token);
      word->log_probability += logits[best] - clika_log_sum_exp (logits, n_tokens, logits[best]);
      word->n_tokens++;
    }
  }
}

/* The middle of the longest stretch from @low to @high that has no word. */
static gint64
find_cut (const Ctc *self, gint64 low, gint64 high)
{
  const Word *words = (const Word *) self->words->data;
  gint64 cut = high, longest = 0;

  for (guint i = 0; i <= self->words->len; i++) {
    gint64 start = i > 0 ? MAX (words[i - 1].end, low) : low;
    gint64 end = i < self->words->len ? MIN (words[i].start, high) : high;

    if (end - start > longest) {
      longest = end - start;
      cut = start + longest / 2;
    }
  }
  return cut;
}

static void
add_phrase (Ctc *self, const Word *words, guint n_words, gint64 end)
{
  g_autoptr (GString) text = g_string_new (NULL);
  double log_probability = 0, n_tokens = 0;

  for (const Word *word = words; word < words + n_words; word++) {
    const char *letters = self->letters->str + word->text;
    g_autofree char *spelled =
        self->lowers_case ? g_utf8_strdown (letters, -1) : g_strdup (letters);

    clika_transcriber_add_word (
        self->transcriber, (ClikaPhraseWord){MAX (word->start, 0), MIN (word->end, end), spelled});
    g_string_append_printf (text, " %s", spelled);
    log_probability += word->log_probability;
    n_tokens += word->n_tokens;
  }
  clika_transcriber_add_phrase (self->transcriber,
                                (ClikaPhrase){.start = MAX (words->start, 0),
                                              .end = MIN (words[n_words - 1].end, end),
                                              .text = text->str,
                                              .score = (float) exp (log_probability / n_tokens)});
}

/* Of the words whose middle is from the start of the passage to @end. */
static void
add_phrases (Ctc *self, gint64 end)
{
  const Word *words = (const Word *) self->words->data;
  guint first = 0, n_words = self->words->len;

  while (first < n_words && words[first].start + words[first].end < 0)
    first++;
  while (first < n_words && words[n_words - 1].start + words[n_words - 1].end >= 2 * end)
    n_words--;
  for (guint next = first + 1; next <= n_words; next++)
    if (next == n_words ||
        (double) (words[next].start - words[next - 1].end) > PHRASE_GAP_SECONDS * self->rate) {
      add_phrase (self, words + first, next - first, end);
      first = next;
    }
}

static gint64
recognize (gpointer recognizer, const ClikaSpeech *passage, GError **error)
{
  Ctc *self = recognizer;
  gint64 n_context = (gint64) (CONTEXT_SECONDS * self->rate), end = passage->n_samples;

  if (!passage->follows_last)
    g_array_set_size (self->context, 0);
  if (!run_model (self, passage->samples, passage->n_samples, error))
    return -1;
  read_words (self, passage->n_samples);
  if (!passage->is_complete)
    end = find_cut (self, end - n_context - (gint64) (CUT_SECONDS * self->rate), end - n_context);
  add_phrases (self, end);

  n_context = MIN (n_context, end);
  g_array_set_size (self->context, 0);
  g_array_append_vals (self->context, passage->samples + end - n_context, n_context);
  return end;
}

const ClikaRecognizerClass clika_ctc_class = {SPAN_SECONDS, claims,    ctc_open,
                                              ctc_free,     recognize, NULL};
