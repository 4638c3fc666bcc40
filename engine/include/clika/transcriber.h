/* Speech to text, with Whisper or a CTC model such as wav2vec2. A transcriber follows one stream
 * of mono samples, and one thread at a time may use it. Those of one model share its weights. */
#pragma once

#include <clika/model.h>

G_BEGIN_DECLS

typedef struct ClikaTranscriber ClikaTranscriber;

/* Zero is the default of every field. Only Whisper has a use for them. */
typedef struct {
  const char *language; /* a code such as "en"; NULL or "auto" detects it */
  gboolean translate;   /* into English */
} ClikaTranscriberOptions;

typedef struct {
  gint64 start, end;
  const char *text;
} ClikaPhraseWord;

/* A Whisper segment, or a CTC model's words between two pauses. Times count samples from the first
 * that the run was given, and @start is before @end. */
typedef struct {
  gint64 start, end;
  const char *text;     /* valid UTF-8, not empty, with no space at either end */
  const char *language; /* its code, or NULL */
  float score;          /* the geometric mean of its tokens' probabilities */
  /* Its words with their own times, where the model gives those. */
  const ClikaPhraseWord *words;
  guint n_words;
} ClikaPhrase;

/* Whether the config.json in the model's folder is that of a model that transcribes. */
CLIKA_API gboolean clika_model_transcribes (const ClikaModel *model);

/* For Whisper, @model is the encoder, which is what loading its folder gives. @options may be
 * NULL. This loads and compiles whatever else the folder has, which takes a moment. */
CLIKA_API ClikaTranscriber *
clika_transcriber_new (ClikaModel *model, const ClikaTranscriberOptions *options, GError **error);
CLIKA_API void clika_transcriber_free (ClikaTranscriber *transcriber);

/* Samples a second. */
CLIKA_API int clika_transcriber_get_rate (const ClikaTranscriber *transcriber);
/* The most samples that one run looks at. */
CLIKA_API gint64 clika_transcriber_get_span (const ClikaTranscriber *transcriber);

/* Transcribes the start of @samples on the calling thread, helped by idle workers. Call it once a
 * span of samples has gathered. With fewer, or with @is_last and no more, it takes the speech to
 * end there, and uses them all.
 *
 * Returns how many samples it is done with, at least one of any, or -1 on failure. The next run
 * starts with the rest: words near the end of a span are left to it, so none is cut in two. */
CLIKA_API gint64 clika_transcriber_run (ClikaTranscriber *transcriber, const float *samples,
                                        gint64 n_samples, gboolean is_last, GError **error);

/* What the last run found, in order. It is valid until the next. */
CLIKA_API const ClikaPhrase *clika_transcriber_get_phrases (const ClikaTranscriber *transcriber,
                                                            guint *n_phrases);

/* From any thread: makes runs fail soon with CLIKA_STATUS_CANCELLED, until the next reset. */
CLIKA_API void clika_transcriber_cancel (ClikaTranscriber *transcriber);
/* Forgets the stream, as after a seek. */
CLIKA_API void clika_transcriber_reset (ClikaTranscriber *transcriber);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaTranscriber, clika_transcriber_free)

G_END_DECLS
