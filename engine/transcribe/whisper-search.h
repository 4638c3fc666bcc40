/* Choosing Whisper's tokens for a window of sound. */
#pragma once

#include "engine/transcribe/whisper-decoder.h"

typedef struct ClikaWhisperSearch ClikaWhisperSearch;

typedef struct {
  gint64 id;
  int time; /* for a time stamp, which of them it is; otherwise -1 */
  float log_probability;
} ClikaWhisperToken;

/* Valid until the next search. Tokens come as a time, text, a time, and so again. */
typedef struct {
  const ClikaWhisperToken *tokens;
  guint n_tokens;        /* none if the model heard no speech */
  gboolean is_cut_short; /* the model had more to say than it has room for */
  const char *language;
} ClikaWhisperText;

/* Reads the generation_config.json of @encoder's folder, and loads its decoder. */
ClikaWhisperSearch *clika_whisper_search_new (ClikaTranscriber *transcriber, ClikaModel *encoder,
                                              const ClikaTranscriberOptions *options,
                                              GError **error);
void clika_whisper_search_free (ClikaWhisperSearch *self);

/* Runs the decoder as far as it takes to compile it, and to check that it has these tokens. */
gboolean clika_whisper_search_prepare (ClikaWhisperSearch *self, ClikaTensor *encoded,
                                       GError **error);

/* @n_times is how many time stamps the sound lasts. */
gboolean clika_whisper_search_run (ClikaWhisperSearch *self, ClikaTensor *encoded, int n_times,
                                   ClikaWhisperText *text, GError **error);

/* Forgets which language has been spoken. */
void clika_whisper_search_reset (ClikaWhisperSearch *self);
