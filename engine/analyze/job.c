#include "engine/analyze/job.h"

#include <math.h>

#include "engine/analyze/history.h"
#include "engine/core/error.h"
#include "engine/media/frame.h"
#include "engine/model/model.h"

static void
clear_piece (gpointer data)
{
  g_clear_pointer (&((ClikaPiece *) data)->results, clika_results_unref);
}

ClikaJob *
clika_job_new (ClikaAnalyzer *analyzer, GError **error)
{
  if (!CLIKA_GIVEN (analyzer, error))
    return NULL;

  g_autoptr (ClikaJob) job = g_new0 (ClikaJob, 1);

  job->analyzer = clika_analyzer_ref (analyzer);
  job->description = clika_analyzer_get_description (analyzer);
  job->output_names = clika_labels_new_for_outputs (clika_analyzer_get_model (analyzer));
  job->own_history = clika_history_new ();
  job->pieces = g_array_new (FALSE, FALSE, sizeof (ClikaPiece));
  g_array_set_clear_func (job->pieces, clear_piece);
  job->link.data = job;
  g_mutex_init (&job->lock);
  if (job->description->medium != CLIKA_MEDIUM_PICTURE) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "the model does not take pictures");
    return NULL;
  }

  const ClikaSetting *regions = clika_description_get (job->description, CLIKA_KEY_REGIONS);
  job->regions = regions ? clika_label_filter_new (regions->text) : NULL;
  job->lanes[0] = clika_lane_new (job, error);
  return job->lanes[0] ? g_steal_pointer (&job) : NULL;
}

static void
clear_outcome (ClikaJob *job)
{
  g_clear_pointer (&job->results, clika_results_unref);
  g_clear_error (&job->error);
  job->seconds = (ClikaJobSeconds){0};
  job->mapping = (ClikaFrameMapping){.scale_x = 1, .scale_y = 1};
}

void
clika_job_free (ClikaJob *job)
{
  if (!job)
    return;
  clear_outcome (job);
  for (guint i = 0; i < CLIKA_MAX_LANES && job->lanes[i]; i++)
    clika_lane_free (job->lanes[i]);
  for (gsize i = 0; i < G_N_ELEMENTS (job->working); i++)
    g_clear_pointer (&job->working[i], g_array_unref);
  g_clear_pointer (&job->regions, clika_label_filter_free);
  clika_recycler_clear (&job->canvases);
  g_array_unref (job->pieces);
  g_mutex_clear (&job->lock);
  clika_history_unref (job->own_history);
  clika_labels_unref (job->output_names);
  clika_description_unref (job->description);
  clika_analyzer_unref (job->analyzer);
  g_free (job);
}

ClikaAnalyzer *
clika_job_get_analyzer (const ClikaJob *job)
{
  return job ? job->analyzer : NULL;
}

/* At least one pixel. */
static void
round_span (float start, float length, float margin, int limit, float *first, int *count)
{
  *first = CLAMP (roundf (start - margin * length), 0.0f, (float) limit - 1);
  *count =
      (int) (CLAMP (roundf (start + (1 + margin) * length), *first + 1, (float) limit) - *first);
}

ClikaPiece *
clika_job_add_piece (ClikaJob *job, ClikaBox box)
{
  const ClikaSetting *setting = clika_description_get (job->description, CLIKA_KEY_MARGIN);
  const float margin =
      setting && !clika_description_get_tiles (job->description) ? setting->number : 0;
  ClikaPiece piece = {.to_frame = CLIKA_AFFINE_UNCHANGED};

  round_span (box.x, box.width, margin, job->width, &piece.to_frame.x0, &piece.width);
  round_span (box.y, box.height, margin, job->height, &piece.to_frame.y0, &piece.height);
  g_array_append_val (job->pieces, piece);
  return clika_job_get_piece (job, job->pieces->len - 1);
}

static void
find_mapping (ClikaJob *job, const ClikaPiece *whole)
{
  const ClikaFrame part = clika_piece_crop (whole, &job->frame);
  const ClikaFrameInput input = clika_job_fit_input (job, whole);

  clika_frame_get_mapping (&part, &input, &job->mapping);
  job->mapping.offset_x += whole->to_frame.x0;
  job->mapping.offset_y += whole->to_frame.y0;
}

ClikaFrameMapping
clika_job_get_mapping (const ClikaJob *job)
{
  return job ? job->mapping : (ClikaFrameMapping){0};
}

static gboolean
cut_frame (ClikaJob *job, GError **error)
{
  if (job->regions) {
    clika_regions_cut (job);
    return TRUE;
  }
  if (clika_description_get_tiles (job->description))
    return clika_tiles_cut (job, error);

  ClikaPiece *whole =
      clika_job_add_piece (job, (ClikaBox){0, 0, (float) job->width, (float) job->height});
  gboolean due = TRUE;
  find_mapping (job, whole);
  if (job->description->picture.clip.n_frames > 0 &&
      !clika_history_add_to_clip (job->history, job, whole, &due, error))
    return FALSE;
  if (!due)
    whole->results = clika_results_new_skipped (whole->width, whole->height);
  return TRUE;
}

static ClikaResults *
join_pieces (ClikaJob *job, GError **error)
{
  const ClikaPiece *first = job->pieces->len > 0 ? clika_job_get_piece (job, 0) : NULL;
  const gboolean is_whole = !job->regions && job->pieces->len == 1;

  if (is_whole && !job->earlier && first->width == job->width && first->height == job->height)
    return clika_results_ref (first->results);

  g_autoptr (ClikaResults) results = job->earlier ? clika_results_copy (job->earlier)
                                                  : clika_results_new (job->width, job->height, 0);
  if (is_whole)
    clika_results_add_all (results, first->results, &first->to_frame);
  else if (job->regions)
    clika_regions_join (job, results);
  else if (job->description->decoder.layout->yields == CLIKA_RESULTS_OBJECTS)
    clika_tiles_join_objects (job, results);
  else if (!clika_tiles_stitch_maps (job, results, error))
    return NULL;
  return g_steal_pointer (&results);
}

void
clika_job_fail (ClikaJob *job, GError *error)
{
  g_mutex_lock (&job->lock);
  if (!job->error)
    job->error = g_steal_pointer (&error);
  g_mutex_unlock (&job->lock);
  g_clear_error (&error);
}

/* Returns whether the lane has more pieces, on which it must then be started. */
static gboolean
take_next_pieces (ClikaJob *job, ClikaLane *lane)
{
  g_mutex_lock (&job->lock);
  if (!job->error && g_atomic_int_get (&job->cancelled))
    (void) CLIKA_FAIL (&job->error, CANCELLED, "the job was cancelled");
  const gboolean has_pieces = !job->error && clika_lane_take_pieces (lane);
  job->n_busy += has_pieces;
  g_mutex_unlock (&job->lock);
  return has_pieces;
}

static void
start_lane (ClikaJob *job, ClikaLane *lane)
{
  if (clika_lane_start (lane))
    return;
  g_mutex_lock (&job->lock);
  job->n_busy--;
  g_mutex_unlock (&job->lock);
}

/* Returns whether the caller was the last to be busy with the job. */
static gboolean
leave (ClikaJob *job, double decoding_seconds)
{
  g_mutex_lock (&job->lock);
  const gboolean last = --job->n_busy == 0;
  job->seconds.decoding += decoding_seconds;
  g_mutex_unlock (&job->lock);
  return last;
}

/* Returns whether the job is over already. Otherwise its last lane ends it. */
static gboolean
begin (ClikaJob *job)
{
  GError *error = NULL;

  job->next_piece = 0;
  job->n_busy = 1;
  if (job->history)
    clika_history_advance (job->history, job);
  if (!cut_frame (job, &job->error))
    return TRUE;

  const guint batch = job->description->picture.batch;
  guint n_lanes = 0;
  for (; n_lanes < CLIKA_MAX_LANES && n_lanes * batch < job->pieces->len; n_lanes++) {
    if (!job->lanes[n_lanes])
      job->lanes[n_lanes] = clika_lane_new (job, &error);
    if (!job->lanes[n_lanes])
      clika_job_fail (job, error);
    if (!job->lanes[n_lanes] || !take_next_pieces (job, job->lanes[n_lanes]))
      break;
  }
  /* Only now, so that a quick lane cannot leave another to make its first run at some later time.
   */
  for (guint i = 0; i < n_lanes; i++)
    start_lane (job, job->lanes[i]);
  return leave (job, 0);
}

static double
seconds_since (gint64 time)
{
  return (double) (g_get_monotonic_time () - time) / G_USEC_PER_SEC;
}

/* Returns the job that has waited for this one, if any. */
static ClikaJob *
end (ClikaJob *job)
{
  g_autoptr (ClikaHistory) history = job->history;
  const gint64 joining_time = g_get_monotonic_time ();

  if (!job->error)
    job->results = join_pieces (job, &job->error);
  g_array_set_size (job->pieces, 0);
  g_clear_pointer (&job->earlier, clika_results_unref);
  job->history = NULL;
  job->seconds.decoding += seconds_since (joining_time);
  job->seconds.inference = MAX (seconds_since (job->start_time) - job->seconds.decoding, 0);

  job->callback (job, job->user_data);
  return history ? clika_history_pass_on (history) : NULL;
}

static void
end_in_turn (ClikaJob *job)
{
  do
    job = end (job);
  while (job && begin (job));
}

void
clika_job_continue (ClikaJob *job, ClikaLane *lane, double decoding_seconds)
{
  if (take_next_pieces (job, lane))
    start_lane (job, lane);
  if (leave (job, decoding_seconds))
    end_in_turn (job);
}

static gboolean
needs_history (ClikaJob *job)
{
  const ClikaPicture *picture = &job->description->picture;

  return picture->clip.n_frames > 0 || clika_wiring_has_state (picture->wiring) ||
         (job->regions && clika_regions_are_tracked (job));
}

void
clika_job_submit_input (ClikaJob *job, const ClikaJobInput *input, ClikaJobCallback callback,
                        gpointer user_data)
{
  if (!callback)
    return;
  if (!job || !input || !input->frame) {
    if (job) {
      clear_outcome (job);
      clika_report_missing ("frame", &job->error);
    }
    callback (job, user_data);
    return;
  }
  clear_outcome (job);
  clika_description_unref (job->description);
  job->description = clika_analyzer_get_description (job->analyzer);
  job->frame = *input->frame;
  job->time = input->time;
  job->callback = callback;
  job->user_data = user_data;
  job->start_time = g_get_monotonic_time ();
  g_atomic_int_set (&job->cancelled, FALSE);

  if (!clika_frame_measure (&job->frame, &job->width, &job->height, &job->error) ||
      !clika_model_check_frame (clika_analyzer_get_model (job->analyzer), &job->frame,
                                &job->error)) {
    callback (job, user_data);
    return;
  }
  if (input->earlier)
    job->earlier = clika_results_scale (input->earlier, job->width, job->height);
  if (needs_history (job)) {
    job->history = clika_history_ref (input->history ? input->history : job->own_history);
    if (!clika_history_queue (job->history, job))
      return;
  }
  if (begin (job))
    end_in_turn (job);
}

void
clika_job_submit (ClikaJob *job, const ClikaFrame *frame, ClikaJobCallback callback,
                  gpointer user_data)
{
  clika_job_submit_input (job, &(ClikaJobInput){.frame = frame, .time = -1}, callback, user_data);
}

void
clika_job_cancel (ClikaJob *job)
{
  if (!job)
    return;
  g_atomic_int_set (&job->cancelled, TRUE);
  for (guint i = 0; i < CLIKA_MAX_LANES && job->lanes[i]; i++)
    clika_lane_cancel (job->lanes[i]);
}

ClikaResults *
clika_job_finish (ClikaJob *job, ClikaJobSeconds *seconds, GError **error)
{
  if (!CLIKA_GIVEN (job, error))
    return NULL;
  if (seconds)
    *seconds = job->seconds;
  if (job->error)
    g_propagate_error (error, g_steal_pointer (&job->error));
  else if (!job->results)
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "the job has no finished submission");
  return g_steal_pointer (&job->results);
}
