/* What a kind of speech model gives a transcriber, and what it gets from it. */
#pragma once

#include <clika/request.h>
#include <clika/transcriber.h>

#include "engine/model/hub.h"
#include "engine/sound/activity.h"

/* Samples that are all the recognizer's to transcribe, though it may leave some for the next. */
typedef struct {
  const float *samples;
  gint64 n_samples;
  gboolean is_complete;          /* no speech runs on past them */
  gboolean follows_last;         /* they start where the last passage was left */
  const ClikaActivity *activity; /* of the samples */
} ClikaSpeech;

typedef struct {
  int span_seconds;
  gboolean (*claims) (JsonObject *config);
  /* @preprocessor is the folder's preprocessor_config.json. */
  gpointer (*open) (ClikaTranscriber *transcriber, ClikaModel *model, JsonObject *config,
                    JsonObject *preprocessor, const ClikaTranscriberOptions *options,
                    GError **error);
  GDestroyNotify free;
  /* Returns how many samples it is done with, at least one, or -1. */
  gint64 (*recognize) (gpointer recognizer, const ClikaSpeech *passage, GError **error);
  void (*reset) (gpointer recognizer);
} ClikaRecognizerClass;

extern const ClikaRecognizerClass clika_ctc_class, clika_whisper_class;

/* A request that belongs to the transcriber, which cancels it. Only while opening. */
ClikaRequest *clika_transcriber_add_request (ClikaTranscriber *transcriber, ClikaModel *model);
gboolean clika_transcriber_run_request (ClikaTranscriber *transcriber, ClikaRequest *request,
                                        GError **error);

/* Times count from the start of the passage, and texts are copied. A phrase takes the words that
 * were added since the last. Its text may be any bytes, and it is dropped if they are only space.
 */
void clika_transcriber_add_word (ClikaTranscriber *transcriber, ClikaPhraseWord word);
void clika_transcriber_add_phrase (ClikaTranscriber *transcriber, ClikaPhrase phrase);
