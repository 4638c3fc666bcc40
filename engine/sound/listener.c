/* The listener keeps a stream's time. What is done with its sound is up to a hearing. */
#include "engine/core/error.h"
#include "engine/sound/gate.h"

#define MILLISECOND (CLIKA_SECOND / 1000)
/* A time stamp that is later than the count of samples says, by more than jitter, moves the clock:
 * a packet was lost, or the source's clock is slow. Beyond the other bounds, the stream jumped. */
#define MAX_JITTER (20 * MILLISECOND)
#define MAX_LATE (250 * MILLISECOND)
#define MAX_EARLY (100 * MILLISECOND)
/* Far enough under the largest time for any count of samples to be added. */
#define MAX_TIME (G_MAXINT64 / 4 * 3)

struct ClikaListener {
  ClikaAnalyzer *analyzer;             /* NULL for a cutter */
  ClikaDescription *first_description; /* that the hearing was made with */
  ClikaHearing *hearing;
  ClikaGate *gate; /* NULL without regions */
  ClikaClock clock;
  gint64 position;
  gboolean live;
};

ClikaResults *
clika_passage_add_results (const ClikaPassage *passage, gint64 start, gint64 end,
                           ClikaResultsFlags flags)
{
  ClikaResults *results = clika_results_new (0, 0, flags);

  clika_results_set_span (results, (ClikaSpan){clika_clock_get_time (&passage->clock, start),
                                               clika_clock_get_time (&passage->clock, end)});
  g_ptr_array_add (passage->results, results);
  return results;
}

static ClikaHearing *
make_hearing (const ClikaDescription *description, ClikaModel *model, GError **error)
{
  if (description->medium != CLIKA_MEDIUM_SOUND) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "the model does not take sound");
    return NULL;
  }
  if (description->task != CLIKA_TASK_TRANSCRIBE)
    return clika_windowed_new (description, model, error);

  ClikaHearing *transcription = clika_transcription_new (description, model, error);
  return transcription ? clika_background_new (
                             transcription, clika_description_get_sound_input (description), error)
                       : NULL;
}

/* Takes @description and @hearing, which is NULL after a failure. */
static ClikaListener *
make_listener (ClikaAnalyzer *analyzer, ClikaDescription *description, ClikaHearing *hearing)
{
  if (!hearing) {
    clika_description_unref (description);
    return NULL;
  }

  const ClikaSoundInput *input = clika_description_get_sound_input (description);
  ClikaListener *listener = g_new (ClikaListener, 1);
  *listener =
      (ClikaListener){.analyzer = analyzer ? clika_analyzer_ref (analyzer) : NULL,
                      .first_description = description,
                      .hearing = hearing,
                      .gate = input->has_regions ? clika_gate_new (description, hearing) : NULL,
                      .clock.rate = input->rate};
  return listener;
}

ClikaListener *
clika_listener_new (ClikaAnalyzer *analyzer, GError **error)
{
  if (!CLIKA_GIVEN (analyzer, error))
    return NULL;

  ClikaDescription *description = clika_analyzer_get_description (analyzer);

  return make_listener (analyzer, description,
                        make_hearing (description, clika_analyzer_get_model (analyzer), error));
}

ClikaListener *
clika_listener_new_cutter (GHashTable *settings, guint rank, const gint64 *shape, GError **error)
{
  if (rank > 0 && !CLIKA_GIVEN (shape, error))
    return NULL;

  ClikaDescription *description = clika_cutter_describe (settings, rank, shape, error);

  return description ? make_listener (NULL, description, clika_cutter_new (description, error))
                     : NULL;
}

const ClikaSoundInput *
clika_listener_get_input (const ClikaListener *listener)
{
  return listener ? clika_description_get_sound_input (listener->first_description) : NULL;
}

static ClikaDescription *
ref_description (const ClikaListener *listener)
{
  return listener->analyzer ? clika_analyzer_get_description (listener->analyzer)
                            : clika_description_ref (listener->first_description);
}

void
clika_listener_free (ClikaListener *listener)
{
  if (!listener)
    return;
  g_clear_pointer (&listener->gate, clika_gate_free);
  listener->hearing->klass->free (listener->hearing);
  clika_description_unref (listener->first_description);
  g_clear_pointer (&listener->analyzer, clika_analyzer_unref);
  g_free (listener);
}

static gboolean
collect (ClikaListener *listener, gboolean all, GPtrArray *results, GError **error)
{
  ClikaHearing *hearing = listener->hearing;

  return !hearing->klass->collect || hearing->klass->collect (hearing, all, results, error);
}

static gboolean
end_stream (ClikaListener *listener, const ClikaDescription *description, GPtrArray *results,
            GError **error)
{
  const ClikaPassage stream = {description, listener->clock, listener->live, results};

  listener->position = listener->clock.origin = 0;
  return listener->gate ? clika_gate_finish (listener->gate, &stream, error)
                        : listener->hearing->klass->finish (listener->hearing, &stream, error);
}

static gboolean
keep_time (ClikaListener *listener, const ClikaDescription *description, gint64 time,
           GPtrArray *results, GError **error)
{
  const gint64 lateness = time - clika_clock_get_time (&listener->clock, listener->position);

  if (listener->position > 0 && (lateness > MAX_LATE || lateness < -MAX_EARLY) &&
      !end_stream (listener, description, results, error))
    return FALSE;
  if (listener->position == 0)
    listener->clock.origin = time;
  else if (lateness > MAX_JITTER)
    listener->clock.origin += lateness;
  return TRUE;
}

gboolean
clika_listener_hear (ClikaListener *listener, const ClikaSoundPiece *piece, GPtrArray *results,
                     GError **error)
{
  if (!CLIKA_GIVEN (listener, error) || !CLIKA_GIVEN (piece, error) ||
      !CLIKA_GIVEN (results, error) ||
      (piece->n_frames > 0 && !CLIKA_GIVEN (piece->samples, error)))
    return FALSE;

  g_autoptr (ClikaDescription) description = ref_description (listener);
  ClikaHearing *hearing = listener->hearing;

  listener->live = piece->live;
  if (piece->time >= 0 && piece->time < MAX_TIME && piece->n_frames > 0 &&
      !keep_time (listener, description, piece->time, results, error))
    return FALSE;
  listener->position += (gint64) piece->n_frames;

  const ClikaPassage stream = {description, listener->clock, listener->live, results};
  const gboolean heard = listener->gate ? clika_gate_push (listener->gate, &stream, piece, error)
                                        : hearing->klass->push (hearing, &stream, piece->samples,
                                                                (gint64) piece->n_frames, error);
  return heard && collect (listener, !piece->live, results, error);
}

gboolean
clika_listener_finish (ClikaListener *listener, GPtrArray *results, GError **error)
{
  if (!CLIKA_GIVEN (listener, error) || !CLIKA_GIVEN (results, error))
    return FALSE;

  g_autoptr (ClikaDescription) description = ref_description (listener);

  return end_stream (listener, description, results, error) &&
         collect (listener, TRUE, results, error);
}

void
clika_listener_reset (ClikaListener *listener)
{
  if (!listener)
    return;
  listener->position = listener->clock.origin = 0;
  if (listener->gate)
    clika_gate_reset (listener->gate);
  listener->hearing->klass->reset (listener->hearing);
}

void
clika_listener_cancel (ClikaListener *listener)
{
  if (listener && listener->hearing->klass->cancel)
    listener->hearing->klass->cancel (listener->hearing);
}

ClikaListenerStats
clika_listener_get_stats (ClikaListener *listener)
{
  ClikaListenerStats stats = {0};

  if (listener && listener->hearing->klass->add_stats)
    listener->hearing->klass->add_stats (listener->hearing, &stats);
  return stats;
}
