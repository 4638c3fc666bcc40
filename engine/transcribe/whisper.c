/* Whisper: windows of 30 s, and the timed segments of their text.
 *
 * Its time stamps are often wrong by the length of a word, so a window that they cut would lose or
 * double one. A long passage is cut in a pause instead, before the model hears it. */
#include <math.h>
#include <string.h>

#include "engine/core/error.h"
#include "engine/model/edit.h"
#include "engine/sound/features.h"
#include "engine/transcribe/vocabulary.h"
#include "engine/transcribe/whisper-search.h"

#define RATE 16000
#define SPAN_SECONDS 30
#define N_FRAMES 3000
#define DEFAULT_BINS 80
#define MAX_BINS 512
/* Samples from one time stamp to the next. */
#define TIME_STEP 320

/* Where a passage that goes on is cut. The model only ends its last sentence if silence follows. */
#define EARLIEST_CUT (22 * RATE)
#define LATEST_CUT (29 * RATE)
/* How far from a time stamp the pause may be that it stands for. */
#define TIME_TOLERANCE (RATE * 3 / 10)
/* Text that stops earlier than this before the sound does is taken up again. */
#define MAX_UNHEARD (2 * RATE)
#define MIN_PROGRESS RATE
/* A window with a longer segment is heard again, in shorter parts. */
#define MAX_SEGMENT (20 * RATE)

typedef struct {
  ClikaTranscriber *transcriber;
  ClikaFeatures *features;
  ClikaTensor *mel;
  ClikaRequest *encoder;
  ClikaWhisperSearch *search;
  GPtrArray *vocabulary;
} Whisper;

static gboolean
claims (JsonObject *config)
{
  return g_str_equal (clika_json_string (config, "model_type", ""), "whisper");
}

static void
whisper_free (gpointer recognizer)
{
  Whisper *self = recognizer;

  g_clear_pointer (&self->features, clika_features_free);
  g_clear_pointer (&self->search, clika_whisper_search_free);
  g_clear_pointer (&self->vocabulary, g_ptr_array_unref);
  clika_tensor_unref (self->mel);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Whisper, whisper_free)

/* Some exports also give every attention's weights, which would keep those from being fused. */
static gboolean
edit_encoder (ClikaEdit *edit, G_GNUC_UNUSED gconstpointer data, GError **error)
{
  if (clika_edit_count_inputs (edit) != 1)
    return CLIKA_FAIL (
        error, INVALID_ARGUMENT,
        "it is not Whisper's encoder, which has one input; name that file or its folder");
  for (guint slot = clika_edit_count_outputs (edit); slot-- > 1;)
    clika_edit_drop_output (edit, slot);
  return TRUE;
}

static gboolean
open_encoder (Whisper *self, ClikaModel *model, JsonObject *preprocessor, GError **error)
{
  ClikaFeatureSpec spec = clika_feature_spec_default (CLIKA_FEATURES_LOG_MEL, RATE);
  gint64 bins = clika_json_index (preprocessor, "feature_size", DEFAULT_BINS);

  if (clika_transcriber_get_rate (self->transcriber) != RATE || bins < 1 || bins > MAX_BINS ||
      clika_json_index (preprocessor, "chunk_length", SPAN_SECONDS) != SPAN_SECONDS)
    return CLIKA_FAIL (error, UNSUPPORTED,
                       "its preprocessor_config.json is not for %d s at %d Hz, in up to %d bands",
                       SPAN_SECONDS, RATE, MAX_BINS);
  spec.bins = bins;
  spec.bins_first = TRUE;
  self->features = clika_features_new (&spec, error);
  self->mel = self->features
                  ? clika_tensor_new (CLIKA_TYPE_FLOAT32, 3, (gint64[]){1, bins, N_FRAMES}, error)
                  : NULL;

  g_autoptr (ClikaModel) encoder =
      self->mel
          ? clika_model_load_part (model, clika_model_get_path (model), edit_encoder, NULL, error)
          : NULL;
  if (!encoder)
    return FALSE;
  self->encoder = clika_transcriber_add_request (self->transcriber, encoder);
  return clika_request_set_input (self->encoder, 0, self->mel, error) &&
         clika_request_prepare (self->encoder, error);
}

/* Compiles the decoder now, and not while the first words wait. */
static gboolean
prepare_decoder (Whisper *self, GError **error)
{
  ClikaTensor *encoded = clika_request_get_output (self->encoder, 0);

  if (!encoded)
    return TRUE;
  memset (clika_tensor_get_data (encoded), 0, clika_tensor_get_size (encoded));
  return clika_whisper_search_prepare (self->search, encoded, error);
}

static gpointer
whisper_open (ClikaTranscriber *transcriber, ClikaModel *model, G_GNUC_UNUSED JsonObject *config,
              JsonObject *preprocessor, const ClikaTranscriberOptions *options, GError **error)
{
  g_autoptr (Whisper) self = g_new0 (Whisper, 1);

  self->transcriber = transcriber;
  if (!open_encoder (self, model, preprocessor, error))
    return NULL;
  self->search = clika_whisper_search_new (transcriber, model, options, error);
  self->vocabulary = self->search ? clika_vocabulary_read (model, error) : NULL;
  return self->vocabulary && prepare_decoder (self, error) ? g_steal_pointer (&self) : NULL;
}

/* Tokens @first to @end - 1 of a text, and the samples that they are said to take. */
typedef struct {
  guint first, end;
  gint64 start, stop;
  gboolean is_closed; /* by a time stamp */
} Segment;

/* Moves @segment, which starts as zeros, on to the next. */
static gboolean
next_segment (const ClikaWhisperText *text, gint64 n_samples, Segment *segment)
{
  const ClikaWhisperToken *tokens = text->tokens;
  guint i = segment->end;

  for (segment->start = segment->stop; i < text->n_tokens && tokens[i].time >= 0; i++)
    segment->start = (gint64) tokens[i].time * TIME_STEP;
  for (segment->first = i; i < text->n_tokens && tokens[i].time < 0;)
    i++;
  segment->end = i;
  segment->is_closed = i < text->n_tokens;
  segment->stop =
      segment->is_closed ? MIN ((gint64) tokens[i].time * TIME_STEP, n_samples) : n_samples;
  return segment->first < segment->end;
}

/* Where the next window starts: after this one, unless the model stopped while the sound went on.
 */
static gint64
find_end (const ClikaWhisperText *text, const ClikaActivity *activity, gint64 n_samples)
{
  gint64 begun = 0, heard = 0, first, last;

  for (Segment segment = {0}; next_segment (text, n_samples, &segment);)
    if (segment.is_closed || !text->is_cut_short) {
      begun = segment.start;
      heard = segment.stop;
    }
  if (heard < MIN_PROGRESS || !clika_activity_find (activity, heard, n_samples, &first, &last) ||
      last - first < (text->is_cut_short ? 0 : MAX_UNHEARD))
    return n_samples;
  return clika_activity_find_pause (activity,
                                    CLAMP (begun + TIME_STEP, heard - TIME_TOLERANCE, heard),
                                    MIN (heard + TIME_TOLERANCE, n_samples));
}

static void
add_segment (Whisper *self, const ClikaWhisperText *text, const Segment *segment,
             const ClikaActivity *activity, gint64 end)
{
  g_autoptr (GString) bytes = g_string_new (NULL);
  double log_probability = 0;
  gint64 first, last;

  for (guint i = segment->first; i < segment->end; i++) {
    clika_vocabulary_append_bytes (bytes,
                                   clika_vocabulary_get (self->vocabulary, text->tokens[i].id));
    log_probability += text->tokens[i].log_probability;
  }

  /* The model counts the silence around a segment in. What it puts into silence alone is invented,
   * unless its times are only a little off. */
  gint64 start = segment->start, stop = MIN (segment->stop, end);
  if (clika_activity_find (activity, start, stop, &first, &last)) {
    start = MAX (start, first - TIME_TOLERANCE);
    stop = MIN (stop, last + TIME_TOLERANCE);
  } else if (!clika_activity_find (activity, start - TIME_TOLERANCE,
                                   MIN (stop + TIME_TOLERANCE, end), &first, &last)) {
    return;
  }
  clika_transcriber_add_phrase (
      self->transcriber,
      (ClikaPhrase){.start = start,
                    .end = stop,
                    .text = bytes->str,
                    .language = text->language,
                    .score = (float) exp (log_probability / (segment->end - segment->first))});
}

static gboolean
hear (Whisper *self, const float *samples, gint64 n_samples, ClikaWhisperText *text, GError **error)
{
  clika_features_compute (self->features, samples, n_samples, N_FRAMES,
                          clika_tensor_get_data (self->mel));
  return clika_transcriber_run_request (self->transcriber, self->encoder, error) &&
         clika_whisper_search_run (self->search, clika_request_get_output (self->encoder, 0),
                                   (int) (n_samples / TIME_STEP), text, error);
}

/* In a list with no sentences, such as counting, the model loses its place and repeats or skips. */
static gboolean
has_lost_its_place (const ClikaWhisperText *text, gint64 n_samples)
{
  for (Segment segment = {0}; next_segment (text, n_samples, &segment);)
    if (segment.stop - segment.start > MAX_SEGMENT)
      return TRUE;
  return FALSE;
}

static gint64
recognize (gpointer recognizer, const ClikaSpeech *passage, GError **error)
{
  Whisper *self = recognizer;
  gint64 n_samples = passage->is_complete
                         ? passage->n_samples
                         : clika_activity_find_pause (passage->activity, EARLIEST_CUT, LATEST_CUT);
  ClikaWhisperText text;

  if (!hear (self, passage->samples, n_samples, &text, error))
    return -1;
  if (has_lost_its_place (&text, n_samples)) {
    n_samples = clika_activity_find_pause (passage->activity, MAX_SEGMENT / 2, MAX_SEGMENT * 3 / 4);
    if (!hear (self, passage->samples, n_samples, &text, error))
      return -1;
  }

  gint64 end = find_end (&text, passage->activity, n_samples);
  for (Segment segment = {0}; next_segment (&text, n_samples, &segment);)
    if (segment.is_closed || end == n_samples)
      add_segment (self, &text, &segment, passage->activity, end);
  return end;
}

static void
reset (gpointer recognizer)
{
  clika_whisper_search_reset (((Whisper *) recognizer)->search);
}

const ClikaRecognizerClass clika_whisper_class = {SPAN_SECONDS, claims,    whisper_open,
                                                  whisper_free, recognize, reset};
