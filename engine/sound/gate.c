#include "engine/sound/gate.h"

#include <clika/label-filter.h>

#include "engine/sound/fifo.h"

/* How far back a segment may start when it is first announced. */
#define HISTORY_SECONDS 40
/* An open segment may turn out to have ended about this long ago. */
#define DOUBT_SECONDS 0.5

/* A transcriber does better with the quiet edges of the words, and with whole sentences. */
#define SPEECH_LEAD_SECONDS 0.1
#define SPEECH_TRAIL_SECONDS 0.2
#define SPEECH_JOIN_SECONDS 0.5
/* A word or two alone are easily misheard. Unless the stream is live, they wait longer for more. */
#define SPEECH_SHORT_SECONDS 1.5
#define SPEECH_PATIENCE_SECONDS 1.5

struct ClikaGate {
  ClikaHearing *hearing;
  ClikaLabelFilter *labels; /* NULL if the setting names nothing */
  /* All lengths and positions count frames. */
  gint64 history, doubt, lead, trail, join, short_length, patience;
  ClikaFifo fifo;

  gint64 judged; /* how far the earlier models have got */
  gint64 passed; /* the end of what has been passed on */
  gboolean in_passage;
  gint64 start, end; /* of the passage, and of its last segment that has closed */
  guint n_open;
};

ClikaGate *
clika_gate_new (const ClikaDescription *description, ClikaHearing *hearing)
{
  const ClikaSoundInput *input = clika_description_get_sound_input (description);
  const double speech_rate = description->task == CLIKA_TASK_TRANSCRIBE ? input->rate : 0;
  ClikaGate *gate = g_new (ClikaGate, 1);

  *gate = (ClikaGate){
      .hearing = hearing,
      .labels =
          clika_label_filter_new (clika_description_get (description, CLIKA_KEY_REGIONS)->text),
      .history = (gint64) HISTORY_SECONDS * input->rate,
      .doubt = (gint64) (DOUBT_SECONDS * input->rate),
      .lead = (gint64) (SPEECH_LEAD_SECONDS * speech_rate),
      .trail = (gint64) (SPEECH_TRAIL_SECONDS * speech_rate),
      .join = (gint64) (SPEECH_JOIN_SECONDS * speech_rate),
      .short_length = (gint64) (SPEECH_SHORT_SECONDS * speech_rate),
      .patience = (gint64) (SPEECH_PATIENCE_SECONDS * speech_rate),
      .fifo.channels = input->channels,
  };
  return gate;
}

void
clika_gate_free (ClikaGate *gate)
{
  clika_fifo_clear (&gate->fifo);
  g_clear_pointer (&gate->labels, clika_label_filter_free);
  g_free (gate);
}

void
clika_gate_reset (ClikaGate *gate)
{
  clika_fifo_reset (&gate->fifo);
  gate->judged = gate->passed = 0;
  gate->in_passage = FALSE;
  gate->n_open = 0;
}

static ClikaPassage
get_passage (const ClikaGate *gate, const ClikaPassage *stream)
{
  ClikaPassage passage = *stream;

  passage.clock.origin = clika_clock_get_time (&stream->clock, gate->start);
  return passage;
}

static gboolean
pass_on (ClikaGate *gate, const ClikaPassage *stream, gint64 until, GError **error)
{
  const ClikaPassage passage = get_passage (gate, stream);
  const gint64 from = gate->passed;

  gate->passed = CLAMP (until, from, gate->fifo.end);
  return gate->passed == from ||
         gate->hearing->klass->push (gate->hearing, &passage, clika_fifo_get (&gate->fifo, from),
                                     gate->passed - from, error);
}

static gboolean
end_passage (ClikaGate *gate, const ClikaPassage *stream, GError **error)
{
  const ClikaPassage passage = get_passage (gate, stream);

  gate->in_passage = FALSE;
  return pass_on (gate, stream, gate->n_open > 0 ? gate->fifo.end : gate->end + gate->trail,
                  error) &&
         gate->hearing->klass->finish (gate->hearing, &passage, error);
}

static void
take_segment (ClikaGate *gate, const ClikaClock *clock, const ClikaSegment *segment)
{
  const gint64 start = clika_clock_get_position (clock, segment->span.start);
  const gint64 end = clika_clock_get_position (clock, segment->span.end);

  /* One that closes outside a passage is from before a jump in time. */
  if (!gate->labels || !clika_label_filter_passes (gate->labels, &segment->category) ||
      (!segment->open && gate->n_open == 0))
    return;
  if (!gate->in_passage) {
    gate->passed = CLAMP (start - gate->lead, MAX (gate->passed, gate->fifo.start), gate->fifo.end);
    gate->start = gate->end = gate->passed;
    gate->in_passage = TRUE;
  }
  gate->n_open += segment->open ? 1 : -1;
  gate->end = MAX (gate->end, end);
}

static gboolean
follow (ClikaGate *gate, const ClikaPassage *stream, const ClikaResults *earlier, GError **error)
{
  const ClikaSegment *segment = clika_results_get_segment (earlier);
  const ClikaSpan *span = clika_results_get_span (earlier);

  if (segment)
    take_segment (gate, &stream->clock, segment);
  if (span && clika_results_get_flags (earlier) & CLIKA_RESULTS_CLASSES)
    gate->judged = MIN (clika_clock_get_position (&stream->clock, span->end), gate->fifo.end);

  const gboolean needs_context = !stream->live && gate->end - gate->start < gate->short_length;
  if (!gate->in_passage || gate->n_open > 0 ||
      gate->judged < gate->end + (needs_context ? gate->patience : gate->join))
    return TRUE;
  return end_passage (gate, stream, error);
}

gboolean
clika_gate_push (ClikaGate *gate, const ClikaPassage *stream, const ClikaSoundPiece *piece,
                 GError **error)
{
  ClikaFifo *fifo = &gate->fifo;

  if (!clika_fifo_append (fifo, piece->samples, (gint64) piece->n_frames, error))
    return FALSE;
  for (guint i = 0; piece->earlier && i < piece->earlier->len; i++)
    if (!follow (gate, stream, piece->earlier->pdata[i], error))
      return FALSE;

  const gint64 oldest = MAX (fifo->end - gate->history, fifo->start);
  const gint64 sure = gate->n_open > 0 ? gate->judged - gate->doubt : gate->end;
  if (gate->in_passage && !pass_on (gate, stream, MAX (sure, oldest), error))
    return FALSE;
  fifo->start = MAX (oldest, gate->passed);
  return TRUE;
}

gboolean
clika_gate_finish (ClikaGate *gate, const ClikaPassage *stream, GError **error)
{
  const gboolean finished = !gate->in_passage || end_passage (gate, stream, error);

  clika_gate_reset (gate);
  return finished;
}
