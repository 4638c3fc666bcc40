/* Reading scores: voice activity, sound events and keywords, and plain classes. A model gives one
 * row of them for a window, or one for each of its frames, and each row makes one result. */
#include <math.h>

#include "engine/sound/reader.h"
#include "engine/sound/segments.h"
#include "engine/tasks/candidates.h"

typedef struct {
  ClikaReader reader;
  guint n_classes;
  float *scores;              /* of the row in hand */
  GArray *best;               /* ClikaClass */
  ClikaSegmenter *segmenters; /* for each class; NULL for a task without segments */
  ClikaSpan last_span;
  gint64 quiet_since; /* the time since which no segment has been under way, or -1 */
} ScoreReader;

static void
reset (ClikaReader *reader)
{
  ScoreReader *self = (ScoreReader *) reader;

  if (self->segmenters)
    memset (self->segmenters, 0, self->n_classes * sizeof *self->segmenters);
  self->quiet_since = -1;
}

static gboolean
open_reader (ClikaReader *reader, const ClikaDescription *description, G_GNUC_UNUSED GError **error)
{
  ScoreReader *self = (ScoreReader *) reader;

  self->n_classes = description->decoder.n_classes;
  self->scores = g_new (float, self->n_classes);
  self->best = g_array_new (FALSE, FALSE, sizeof (ClikaClass));
  if (clika_description_uses (description, CLIKA_KEY_MIN_GAP))
    self->segmenters = g_new (ClikaSegmenter, self->n_classes);
  reset (reader);
  return TRUE;
}

static void
close_reader (ClikaReader *reader)
{
  ScoreReader *self = (ScoreReader *) reader;

  g_free (self->scores);
  g_clear_pointer (&self->best, g_array_unref);
  g_free (self->segmenters);
}

/* Rounded, because 0.1 as a float is a little more than ten frames of 10 ms. */
static gint64
get_duration (const ClikaDescription *description, ClikaKey key)
{
  return llround (clika_description_get (description, key)->number * 1e4) * (CLIKA_SECOND / 10000);
}

/* Returns whether all are finite. Those that are not become NaN, which passes no threshold. */
static gboolean
take_scores (ScoreReader *self, const ClikaDecoder *decoder, const float *row)
{
  const guint first = self->reader.setup->first_class, count = first + self->n_classes;
  const ClikaScoreScale scale = clika_score_scale_new (decoder->scores, row, count);
  gboolean finite = TRUE;

  for (guint i = 0; i < self->n_classes; i++) {
    const float score = clika_score_scale_apply (&scale, row[first + i]);

    self->scores[i] = isfinite (score) ? score : NAN;
    finite &= isfinite (score) != 0;
  }
  return finite;
}

static int
compare_classes (gconstpointer first, gconstpointer second)
{
  const ClikaClass *a = first, *b = second;

  return a->score != b->score ? (a->score < b->score ? 1 : -1) : a->index - b->index;
}

/* Voice activity is listed however low it is, since applications follow its level. */
static void
add_classes (ScoreReader *self, const ClikaDescription *description, ClikaResults *results)
{
  const ClikaDecoder *decoder = &description->decoder;
  const gboolean lists_all = description->task == CLIKA_TASK_VAD;
  GArray *best = g_array_set_size (self->best, 0);

  for (guint i = 0; i < self->n_classes; i++)
    if (clika_decoder_wants (decoder, i) &&
        self->scores[i] >= (lists_all ? -INFINITY : decoder->threshold))
      g_array_append_vals (best, &(ClikaClass){decoder->labels->names[i], (int) i, self->scores[i]},
                           1);
  if (best->len > 1)
    g_array_sort (best, compare_classes);
  for (guint i = 0; i < best->len && (lists_all || i < decoder->top); i++)
    clika_results_add_class (results, &g_array_index (best, ClikaClass, i));
  if (best->len > 0 && g_array_index (best, ClikaClass, 0).score < decoder->threshold)
    clika_results_add_flags (results, CLIKA_RESULTS_BELOW_THRESHOLD);
}

/* Results hold one segment, so any other gets its own. @results may be NULL. */
static void
add_segment (const ScoreReader *self, const ClikaPassage *passage, ClikaResults *results,
             guint index, ClikaSegment *segment)
{
  ClikaLabels *labels = passage->description->decoder.labels;

  if (!results || clika_results_get_segment (results)) {
    results = clika_results_new (0, 0, 0);
    clika_results_hold_labels (results, labels);
    clika_results_set_span (results, self->last_span);
    g_ptr_array_add (passage->results, results);
  }
  segment->category.label = labels->names[index];
  segment->category.index = (int) index;
  clika_results_set_segment (results, segment);
}

static void
follow_segments (ScoreReader *self, const ClikaPassage *passage, ClikaResults *results)
{
  const ClikaDescription *description = passage->description;
  const ClikaSegmentRules rules = {
      description->decoder.threshold,
      clika_description_get (description, CLIKA_KEY_HYSTERESIS)->number,
      get_duration (description, CLIKA_KEY_MIN_DURATION),
      get_duration (description, CLIKA_KEY_MIN_GAP)};
  const gint64 reset_after = get_duration (description, CLIKA_KEY_RESET_AFTER);
  gboolean quiet = TRUE;
  ClikaSegment segment;

  for (guint i = 0; i < self->n_classes; i++) {
    const float score = clika_decoder_wants (&description->decoder, i) ? self->scores[i] : NAN;

    if (clika_segmenter_step (&self->segmenters[i], &rules, self->last_span, score, &segment))
      add_segment (self, passage, results, i, &segment);
    quiet &= !self->segmenters[i].under_way;
  }

  const gboolean due = quiet && reset_after > 0 && self->quiet_since >= 0 &&
                       self->last_span.end - self->quiet_since >= reset_after;
  self->reader.wants_reset |= due;
  if (!quiet || due || self->quiet_since < 0)
    self->quiet_since = self->last_span.end;
}

static void
read_row (ScoreReader *self, const ClikaPassage *passage, const float *row, ClikaResults *results)
{
  const ClikaDecoder *decoder = &passage->description->decoder;

  clika_results_hold_labels (results, decoder->labels);
  if (!take_scores (self, decoder, row))
    clika_results_add_flags (results, CLIKA_RESULTS_NON_FINITE);
  add_classes (self, passage->description, results);
  self->last_span = *clika_results_get_span (results);
  if (self->segmenters)
    follow_segments (self, passage, results);
}

/* Where windows overlap, a frame is taken from the one in whose middle it lies, and which so had
 * the most to go on. */
static void
read_frames (ScoreReader *self, const ClikaWindowRun *run)
{
  ClikaReader *reader = &self->reader;
  const ClikaSoundSetup *setup = reader->setup;
  const gint64 first = run->window->start + setup->windowing.context;
  const gint64 length = setup->spec.kind == CLIKA_FEATURES_PCM
                            ? run->n_frames - setup->windowing.context
                            : run->n_frames * setup->spec.frame_hop;
  const gint64 limit =
      run->window->last ? run->end : first + MIN ((length + setup->windowing.hop) / 2, length);

  for (gint64 row = 0; row < run->n_rows; row++) {
    const gint64 start = first + row * length / run->n_rows;
    const gint64 end = MIN (first + (row + 1) * length / run->n_rows, run->end);

    if (start >= limit)
      break;
    if ((start + end) / 2 < reader->covered)
      continue;
    read_row (self, run->passage, run->values + row * setup->output.sizes[CLIKA_AXIS_VALUES],
              clika_passage_add_results (run->passage, MAX (start, reader->covered), end,
                                         CLIKA_RESULTS_CLASSES));
    reader->covered = end;
  }
  if (run->window->last)
    reader->covered = run->end;
}

static gboolean
read_scores (ClikaReader *reader, const ClikaWindowRun *run, G_GNUC_UNUSED GError **error)
{
  ScoreReader *self = (ScoreReader *) reader;

  if (reader->setup->output.sizes[CLIKA_AXIS_FRAMES] > 1 || run->n_rows == 0)
    read_frames (self, run);
  else
    read_row (self, run->passage, run->values,
              clika_reader_cover_window (reader, run, CLIKA_RESULTS_CLASSES));
  return TRUE;
}

static void
close_segments (ClikaReader *reader, const ClikaPassage *passage)
{
  ScoreReader *self = (ScoreReader *) reader;
  ClikaSegment segment;

  self->last_span.start = self->last_span.end;
  for (guint i = 0; self->segmenters && i < self->n_classes; i++)
    if (clika_segmenter_close (&self->segmenters[i], &segment))
      add_segment (self, passage, NULL, i, &segment);
}

const ClikaReaderClass clika_score_reader = {
    .size = sizeof (ScoreReader),
    .open = open_reader,
    .close = close_reader,
    .read = read_scores,
    .finish = close_segments,
    .reset = reset,
};
