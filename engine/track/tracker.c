/* The life of tracks. Every object is followed, so that all are predicted on a skipped frame; the
 * classes only choose which get ids. */
#include <clika/label-filter.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/error.h"
#include "engine/track/association.h"
#include "engine/track/fences.h"

#define SECOND 1e9
/* A camera's time stamps may slip back a little. */
#define GREATEST_SLIP ((gint64) (0.1 * SECOND))
/* An object this sure gets its id at once, and any other when it is seen again. */
#define SURE_SCORE 0.7f
/* Keeps the anchor of a clipped box inside a zone that is drawn along the frame's edge. */
#define EDGE 1e-4f

/* A model upstream, known by its labels. */
typedef struct {
  ClikaLabels *labels;
  gint64 looked;
} Source;

struct ClikaTracker {
  ClikaLabelFilter *classes; /* or NULL */
  gint64 lost_time;
  ClikaAnchor anchor;
  GArray *fences;

  gboolean running;
  gint64 time;
  guint64 last_id, last_serial;
  GArray *tracks;  /* by rising serial */
  GArray *sources; /* of Source */

  GArray *sightings;
  GArray *track_of_object; /* of int, for each of the frame's objects */
  ClikaAssignment *assignment;
};

static void
clear_source (gpointer data)
{
  clika_labels_unref (((Source *) data)->labels);
}

ClikaTracker *
clika_tracker_new (const ClikaTrackerOptions *options, GError **error)
{
  const ClikaTrackerOptions chosen = options ? *options : (ClikaTrackerOptions){0};

  if (!(chosen.lost_time >= 0 && chosen.lost_time <= CLIKA_LONGEST_LOST_TIME)) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "lost-time must be from 0 to %d seconds",
                       CLIKA_LONGEST_LOST_TIME);
    return NULL;
  }
  GArray *fences = clika_fences_parse (chosen.lines, chosen.zones, error);
  if (!fences)
    return NULL;

  ClikaTracker *tracker = g_new0 (ClikaTracker, 1);
  tracker->classes = clika_label_filter_new (chosen.classes);
  tracker->lost_time =
      llround ((chosen.lost_time > 0 ? chosen.lost_time : CLIKA_DEFAULT_LOST_TIME) * SECOND);
  tracker->anchor = chosen.anchor;
  tracker->fences = fences;
  tracker->tracks =
      g_array_new (FALSE, TRUE, sizeof (ClikaTrack) + fences->len * sizeof (ClikaVisit));
  tracker->sources = g_array_new (FALSE, FALSE, sizeof (Source));
  g_array_set_clear_func (tracker->sources, clear_source);
  tracker->sightings = g_array_new (FALSE, FALSE, sizeof (ClikaSighting));
  tracker->track_of_object = g_array_new (FALSE, FALSE, sizeof (int));
  tracker->assignment = clika_assignment_new ();
  return tracker;
}

void
clika_tracker_free (ClikaTracker *tracker)
{
  if (!tracker)
    return;
  for (guint i = 0; i < tracker->tracks->len; i++)
    clika_results_unref (clika_tracks_get (tracker->tracks, i)->results);
  g_clear_pointer (&tracker->classes, clika_label_filter_free);
  g_array_unref (tracker->fences);
  g_array_unref (tracker->tracks);
  g_array_unref (tracker->sources);
  g_array_unref (tracker->sightings);
  g_array_unref (tracker->track_of_object);
  clika_assignment_free (tracker->assignment);
  g_free (tracker);
}

void
clika_tracker_restart (ClikaTracker *tracker)
{
  if (tracker)
    tracker->running = FALSE;
}

const char *
clika_tracker_find_unknown_class (ClikaTracker *tracker, const ClikaResults *results)
{
  return tracker ? clika_label_filter_find_uncovered (tracker->classes, results) : NULL;
}

static gboolean
is_skipped (const ClikaResults *results)
{
  return (clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED) != 0;
}

/* Frames that a slow model skipped end no track: nobody has looked. */
static void
end_tracks (ClikaTracker *tracker, ClikaResults *output)
{
  guint n_kept = 0;

  for (guint i = 0; i < tracker->tracks->len; i++) {
    ClikaTrack *track = clika_tracks_get (tracker->tracks, i);
    const gboolean lost = !track->confirmed || tracker->time - track->seen > tracker->lost_time;

    if (!tracker->running || (track->missed && lost)) {
      clika_fences_end_track (tracker->fences, track, output);
      clika_results_unref (track->results);
    } else if (n_kept++ < i) {
      memcpy (clika_tracks_get (tracker->tracks, n_kept - 1), track,
              g_array_get_element_size (tracker->tracks));
    }
  }
  g_array_set_size (tracker->tracks, n_kept);
}

static void
advance (ClikaTracker *tracker, const ClikaResults *input, float seconds)
{
  for (guint i = 0; i < tracker->tracks->len; i++) {
    ClikaTrack *track = clika_tracks_get (tracker->tracks, i);

    clika_motion_advance (&track->motion, seconds);
    track->awaited =
        !is_skipped (input) || !track->labels || clika_results_has_labels (input, track->labels);
    track->id_in_frame = 0;
  }
}

static int
compare_left_edges (const void *a, const void *b)
{
  const float first = ((const ClikaSighting *) a)->box.x,
              second = ((const ClikaSighting *) b)->box.x;

  return (first > second) - (first < second);
}

static ClikaBox
to_fractions (const ClikaResults *results, const ClikaBox *box)
{
  const float width = (float) clika_results_get_width (results);
  const float height = (float) clika_results_get_height (results);

  return (ClikaBox){box->x / width, box->y / height, box->width / width, box->height / height};
}

/* Fills track_of_object. */
static void
find_tracks (ClikaTracker *tracker, const ClikaResults *input)
{
  const guint n_objects = MIN (clika_results_get_n_objects (input), CLIKA_MAX_TRACKS);

  g_array_set_size (tracker->sightings, n_objects);
  g_array_set_size (tracker->track_of_object, n_objects);
  for (guint i = 0; i < n_objects; i++) {
    const ClikaObject *object = clika_results_get_object (input, i);

    g_array_index (tracker->sightings, ClikaSighting, i) =
        (ClikaSighting){to_fractions (input, &object->box), i, &object->category,
                        clika_results_find_labels (input, &object->category), -1};
  }
  g_array_sort (tracker->sightings, compare_left_edges);
  clika_associate (tracker->assignment, tracker->tracks, tracker->sightings);
  for (guint i = 0; i < n_objects; i++) {
    const ClikaSighting *sighting = &g_array_index (tracker->sightings, ClikaSighting, i);
    g_array_index (tracker->track_of_object, int, sighting->index) = sighting->track;
  }
}

static ClikaPoint
get_anchor (const ClikaTracker *tracker, const ClikaBox *box)
{
  const float y = box->y + box->height * (tracker->anchor == CLIKA_ANCHOR_BOTTOM ? 1 : 0.5f);

  return (ClikaPoint){box->x + box->width / 2, MIN (y, 1 - EDGE)};
}

static ClikaTrack *
start_track (ClikaTracker *tracker, const ClikaBox *box, float score)
{
  g_array_set_size (tracker->tracks, tracker->tracks->len + 1);
  ClikaTrack *track = clika_tracks_get (tracker->tracks, tracker->tracks->len - 1);

  clika_motion_start (&track->motion, box);
  track->serial = ++tracker->last_serial;
  track->confirmed = score >= SURE_SCORE || (!tracker->running && score >= CLIKA_STRONG_SCORE);
  track->anchor = get_anchor (tracker, box);
  for (guint i = 0; i < tracker->fences->len; i++)
    track->visits[i].last_agreed = tracker->time;
  return track;
}

static guint64
get_parent_serial (const ClikaTracker *tracker, const ClikaResults *input,
                   const ClikaObject *object)
{
  const int parent = object->parent ? clika_results_find_object (input, object->parent) : -1;
  const int track = parent >= 0 ? g_array_index (tracker->track_of_object, int, parent) : -1;

  return track >= 0 ? clika_tracks_get (tracker->tracks, track)->serial : 0;
}

/* The filtered box is steadier than the model's, and nearer the truth. One that frames a mask or a
 * polygon must stay with it. */
static void
mark_as_tracked (ClikaObject *object, const ClikaTrack *track, const ClikaResults *output)
{
  const float width = (float) clika_results_get_width (output);
  const float height = (float) clika_results_get_height (output);
  const ClikaBox box = clika_motion_get_box (&track->motion);
  const float left = MAX (box.x, 0) * width, right = MIN (box.x + box.width, 1) * width;
  const float top = MAX (box.y, 0) * height, bottom = MIN (box.y + box.height, 1) * height;

  object->track = track->id;
  if (object->mask || object->polygon || !(left < right && top < bottom))
    return;
  if (object->seen.width == 0)
    object->seen = object->box;
  object->box = (ClikaBox){left, top, right - left, bottom - top};
}

static void
follow_object (ClikaTracker *tracker, ClikaResults *input, guint index, ClikaResults *output)
{
  const ClikaObject *object = clika_results_get_object (input, index);
  const ClikaBox box = to_fractions (input, &object->box);
  int *place = &g_array_index (tracker->track_of_object, int, index);
  ClikaTrack *track;

  if (*place >= 0) {
    track = clika_tracks_get (tracker->tracks, *place);
    clika_motion_observe (&track->motion, &box);
    clika_results_unref (track->results);
    track->confirmed = TRUE;
  } else if (tracker->tracks->len < CLIKA_MAX_TRACKS) {
    *place = (int) tracker->tracks->len;
    track = start_track (tracker, &box, object->category.score);
  } else {
    return;
  }

  track->missed = FALSE;
  track->seen = tracker->time;
  track->results = clika_results_ref (input);
  track->object = object;
  track->labels = clika_results_find_labels (input, &object->category);
  track->parent_serial = get_parent_serial (tracker, input, object);
  track->id_in_frame = object->id;
  if (!track->id && track->confirmed &&
      (!tracker->classes || clika_label_filter_passes (tracker->classes, &object->category)))
    track->id = ++tracker->last_id;

  const int copy = clika_results_find_object (output, object->id);
  if (track->id && copy >= 0)
    mark_as_tracked (clika_results_edit_object (output, copy), track, output);
  clika_fences_move (tracker->fences, track, get_anchor (tracker, &box), output);
}

static int
compare_serial (const void *serial, const void *track)
{
  const guint64 wanted = *(const guint64 *) serial, found = ((const ClikaTrack *) track)->serial;

  return (wanted > found) - (wanted < found);
}

/* The last sighting, with its keypoints and mask, moved to where the track has got to. */
static void
predict (ClikaTracker *tracker, ClikaTrack *track, ClikaResults *output)
{
  const float width = (float) clika_results_get_width (output);
  const float height = (float) clika_results_get_height (output);
  const ClikaBox to = clika_motion_get_box (&track->motion), from = track->object->box;
  ClikaAffine affine = {.xx = to.width * width / from.width,
                        .yy = to.height * height / from.height};
  const ClikaTrack *parent =
      bsearch (&track->parent_serial, tracker->tracks->data, tracker->tracks->len,
               g_array_get_element_size (tracker->tracks), compare_serial);
  ClikaObject object = *track->object;

  affine.x0 = to.x * width - from.x * affine.xx;
  affine.y0 = to.y * height - from.y * affine.yy;
  object.track = track->id;
  object.predicted = TRUE;
  object.parent = parent ? parent->id_in_frame : 0;
  clika_results_hold (output, track->results);
  const ClikaObject *added = clika_results_add_object (output, &object, &affine);
  track->id_in_frame = added ? added->id : 0;
}

/* A skipped frame's results cover the labels of each model whose objects were just predicted. */
static void
stand_in_for_sources (ClikaTracker *tracker, const ClikaResults *input, ClikaResults *output)
{
  for (guint i = tracker->sources->len; i-- > 0;) {
    const Source *source = &g_array_index (tracker->sources, Source, i);

    if (!tracker->running || !is_skipped (input) ||
        clika_results_has_labels (input, source->labels) ||
        tracker->time - source->looked > tracker->lost_time)
      g_array_remove_index_fast (tracker->sources, i);
    else
      clika_results_hold_labels (output, source->labels);
  }

  /* Maps are not predicted. */
  if (clika_results_have_class_map (input))
    return;
  ClikaLabels *labels;
  for (guint i = 0; (labels = clika_results_get_labels (input, i)); i++)
    g_array_append_vals (tracker->sources, &(Source){clika_labels_ref (labels), tracker->time}, 1);
}

ClikaResults *
clika_tracker_update (ClikaTracker *tracker, ClikaResults *results, gint64 time)
{
  if (!tracker || !results)
    return NULL;

  ClikaResults *output = clika_results_copy (results);

  tracker->running = tracker->running && time >= tracker->time - GREATEST_SLIP &&
                     time - tracker->time <= tracker->lost_time;
  const gint64 step = tracker->running ? MAX (time - tracker->time, 0) : 0;
  tracker->time = tracker->running ? tracker->time + step : time;
  end_tracks (tracker, output);
  advance (tracker, results, (float) ((double) step / SECOND));

  find_tracks (tracker, results);
  for (guint i = 0; i < tracker->track_of_object->len; i++)
    follow_object (tracker, results, i, output);

  for (guint i = 0; i < tracker->tracks->len; i++) {
    ClikaTrack *track = clika_tracks_get (tracker->tracks, i);

    if (track->awaited) {
      track->missed = TRUE;
      clika_motion_hold_size (&track->motion);
    } else if (!track->id_in_frame && !track->missed &&
               tracker->time - track->seen <= tracker->lost_time) {
      predict (tracker, track, output);
    }
  }
  stand_in_for_sources (tracker, results, output);
  if (tracker->sources->len > 0)
    clika_results_add_flags (output, CLIKA_RESULTS_OBJECTS);
  clika_fences_add_counters (tracker->fences, output);
  tracker->running = TRUE;
  return output;
}
