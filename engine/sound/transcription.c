/* The hearing that gathers sound for a transcriber, and makes a result of each phrase. */
#include <clika/transcriber.h>

#include "engine/core/error.h"
#include "engine/sound/activity.h"
#include "engine/sound/fifo.h"
#include "engine/sound/hearing.h"

/* Live captions cannot wait for a whole span. Speech that goes on for this long is cut at the
 * longest pause of its later half. */
#define LIVE_SECONDS 8

typedef struct {
  ClikaHearing hearing;
  ClikaTranscriber *transcriber;
  ClikaFifo fifo;
} Transcription;

/* Transcribes from the start of what has gathered. */
static gboolean
transcribe (Transcription *self, const ClikaPassage *passage, gint64 count, gboolean is_last,
            GError **error)
{
  const gint64 start = self->fifo.start;
  const gint64 used = clika_transcriber_run (self->transcriber, clika_fifo_get (&self->fifo, start),
                                             count, is_last, error);
  guint n_phrases;

  if (used < 0)
    return FALSE;

  const ClikaPhrase *phrases = clika_transcriber_get_phrases (self->transcriber, &n_phrases);
  for (guint i = 0; i < n_phrases; i++)
    clika_results_set_text (
        clika_passage_add_results (passage, start + phrases[i].start, start + phrases[i].end, 0),
        phrases[i].text);
  self->fifo.start += used;
  return TRUE;
}

static gint64
find_pause (const float *samples, gint64 count, int rate)
{
  ClikaActivity *activity = clika_activity_new (rate);

  clika_activity_measure (activity, samples, count);
  const gint64 pause = clika_activity_find_pause (activity, count / 2, count);
  clika_activity_free (activity);
  return pause;
}

static gboolean
push (ClikaHearing *hearing, const ClikaPassage *passage, const float *samples, gint64 n_frames,
      GError **error)
{
  Transcription *self = (Transcription *) hearing;
  ClikaFifo *fifo = &self->fifo;
  const gint64 span = clika_transcriber_get_span (self->transcriber), rate = passage->clock.rate;
  const gint64 enough = passage->live ? MIN (span, LIVE_SECONDS * rate) : span;

  if (!clika_fifo_append (fifo, samples, n_frames, error))
    return FALSE;
  /* With exactly enough, it is not known yet whether the speech ends there. */
  while (fifo->end - fifo->start > enough) {
    const gint64 count =
        enough < span ? find_pause (clika_fifo_get (fifo, fifo->start), enough, (int) rate) : span;

    if (!transcribe (self, passage, count, count < span, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
finish (ClikaHearing *hearing, const ClikaPassage *passage, GError **error)
{
  Transcription *self = (Transcription *) hearing;

  while (self->fifo.start < self->fifo.end)
    if (!transcribe (self, passage, self->fifo.end - self->fifo.start, TRUE, error))
      return FALSE;
  clika_fifo_reset (&self->fifo);
  return TRUE;
}

static void
reset (ClikaHearing *hearing)
{
  Transcription *self = (Transcription *) hearing;

  clika_fifo_reset (&self->fifo);
  clika_transcriber_reset (self->transcriber);
}

static void
cancel (ClikaHearing *hearing)
{
  clika_transcriber_cancel (((Transcription *) hearing)->transcriber);
}

static void
free_transcription (ClikaHearing *hearing)
{
  Transcription *self = (Transcription *) hearing;

  clika_transcriber_free (self->transcriber);
  clika_fifo_clear (&self->fifo);
  g_free (self);
}

ClikaHearing *
clika_transcription_new (const ClikaDescription *description, ClikaModel *model, GError **error)
{
  static const ClikaHearingClass klass = {
      .push = push, .finish = finish, .reset = reset, .cancel = cancel, .free = free_transcription};
  const ClikaSetting *language = clika_description_get (description, CLIKA_KEY_LANGUAGE);
  const ClikaSetting *translate = clika_description_get (description, CLIKA_KEY_TRANSLATE);
  const ClikaTranscriberOptions options = {language ? language->text : NULL,
                                           translate && translate->choice};
  const int rate = clika_description_get_sound_input (description)->rate;
  g_autoptr (ClikaTranscriber) transcriber = clika_transcriber_new (model, &options, error);

  if (!transcriber)
    return NULL;
  if (clika_transcriber_get_rate (transcriber) != rate) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "rate=%d does not fit the model, which takes %d",
                       rate, clika_transcriber_get_rate (transcriber));
    return NULL;
  }

  Transcription *self = g_new (Transcription, 1);
  *self = (Transcription){{&klass}, g_steal_pointer (&transcriber), {.channels = 1}};
  return &self->hearing;
}
