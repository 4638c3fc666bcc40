/* Whisper's decoder, a token at a time, with a cache of its keys and values. */
#pragma once

#include "engine/transcribe/recognizer.h"

/* The most tokens that it takes after starting, which is half of what Whisper's positions allow. */
#define CLIKA_WHISPER_MAX_TOKENS 228

typedef struct ClikaWhisperDecoder ClikaWhisperDecoder;

/* Loads the files beside @encoder: a merged decoder, or one without a cache and one with it. */
ClikaWhisperDecoder *clika_whisper_decoder_new (ClikaTranscriber *transcriber, ClikaModel *encoder,
                                                GError **error);
void clika_whisper_decoder_free (ClikaWhisperDecoder *self);

/* The scores of the next token, which the caller may change. */
typedef struct {
  float *data;
  gint64 count;
} ClikaLogits;

/* Starts a text about @encoded with @token. */
gboolean clika_whisper_decoder_start (ClikaWhisperDecoder *self, ClikaTensor *encoded, gint64 token,
                                      ClikaLogits *logits, GError **error);

/* Puts @token at @position, from 1 to one past the last, and forgets any that came after. */
gboolean clika_whisper_decoder_put (ClikaWhisperDecoder *self, gint64 position, gint64 token,
                                    ClikaLogits *logits, GError **error);
