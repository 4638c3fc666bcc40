/* Frames of video: each is read in place by a job, and leaves with that job's results. */
#include <clika/label-filter.h>
#include <gst/clika/meta.h>

#include "elements/infer/handler.h"
#include "elements/interop/regions.h"

#define GST_CAT_DEFAULT clika_infer_debug

typedef struct {
  ClikaHandler handler;
  ClikaAnalyzer *analyzer;
  ClikaHistory *history;
  const ClikaDevice *gpu; /* that the model runs on, or NULL */
  GstVideoInfo info;
  gboolean has_cuda_caps;
  ClikaLabelFilter *regions; /* until they have been checked against earlier results */
  ClikaJob *lent_job;        /* of the last frame that left with its tensors */

  GMutex lock; /* guards the rest */
  GPtrArray *jobs;
  GPtrArray *idle_jobs; /* a stack, so that a short queue keeps using the same memory */
} Pictures;

typedef struct {
  ClikaWork work;
  ClikaPicture picture;
  gboolean mapped, on_gpu;
  ClikaJob *job;
  ClikaResults *earlier, *results;
} Frame;

static gboolean
open_pictures (ClikaHandler *handler, const ClikaHandlerSource *source, GError **error)
{
  Pictures *self = (Pictures *) handler;

  g_mutex_init (&self->lock);
  self->jobs = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_job_free);
  self->idle_jobs = g_ptr_array_new ();
  self->history = clika_history_new ();
  self->analyzer = clika_analyzer_new (source->model, source->settings, error);
  if (!self->analyzer)
    return FALSE;
  if (handler->gpu >= 0)
    self->gpu = clika_device_start (
        clika_context_get_device (clika_model_get_context (source->model)), NULL);

  g_autoptr (ClikaDescription) description = clika_analyzer_get_description (self->analyzer);
  g_autofree char *settings = clika_description_to_string (description);
  self->regions = clika_label_filter_new (clika_description_get_setting (description, "regions"));
  GST_INFO ("%s is used with\n%s", clika_model_get_path (source->model), settings);
  return TRUE;
}

static void
close_pictures (ClikaHandler *handler)
{
  Pictures *self = (Pictures *) handler;

  g_ptr_array_unref (self->idle_jobs);
  g_ptr_array_unref (self->jobs);
  clika_history_unref (self->history);
  g_clear_pointer (&self->regions, clika_label_filter_free);
  g_clear_pointer (&self->analyzer, clika_analyzer_unref);
  g_mutex_clear (&self->lock);
}

static gboolean
set_setting (ClikaHandler *handler, const char *name, const char *value, GError **error)
{
  return clika_analyzer_set (((Pictures *) handler)->analyzer, name, value, error);
}

static gboolean
set_caps (ClikaHandler *handler, GstCaps *caps, GError **error)
{
  Pictures *self = (Pictures *) handler;

  self->has_cuda_caps = clika_caps_name_cuda (caps, 0);
  if (clika_video_info_from_caps (&self->info, caps))
    return TRUE;

  g_autofree char *text = gst_caps_to_string (caps);
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, "These are not frames: %s", text);
  return FALSE;
}

static void
reset (ClikaHandler *handler)
{
  clika_history_reset (((Pictures *) handler)->history);
}

/* A model on the CPU has GStreamer download a frame that it needs. */
static void
map_frame (Frame *frame, const Pictures *self)
{
  ClikaWork *work = &frame->work;
  const gboolean is_cuda = self->has_cuda_caps && clika_buffer_is_cuda (work->buffer);

  frame->on_gpu = is_cuda && (self->gpu || work->skipped);
  frame->mapped =
      clika_picture_map (&frame->picture, work->buffer, &self->info,
                         GST_MAP_READ | (frame->on_gpu ? CLIKA_MAP_CUDA : 0), &work->error);
  work->bytes_copied += frame->picture.bytes_copied;
  if (frame->on_gpu && !work->skipped)
    clika_cuda_await_writes (work->buffer);
  if (is_cuda && !frame->on_gpu)
    work->bytes_downloaded = self->info.size;
}

static void
accept_frame (ClikaWork *work)
{
  Frame *frame = (Frame *) work;
  const GstVideoInfo *info = &((Pictures *) work->handler)->info;

  if (clika_import_is_due (work->buffer, info)) {
    clika_work_make_writable (work);
    clika_import_objects (work->buffer, info);
  }
  map_frame (frame, (Pictures *) work->handler);
  frame->earlier = clika_buffer_get_results (work->buffer, info);
  work->skipped_earlier =
      frame->earlier && clika_results_get_flags (frame->earlier) & CLIKA_RESULTS_SKIPPED;
}

static ClikaJob *
take_job (Pictures *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (self->idle_jobs->len > 0)
    return g_ptr_array_steal_index (self->idle_jobs, self->idle_jobs->len - 1);

  g_clear_pointer (&locker, g_mutex_locker_free);
  ClikaJob *job = clika_job_new (self->analyzer, error);
  locker = g_mutex_locker_new (&self->lock);
  if (job)
    g_ptr_array_add (self->jobs, job);
  return job;
}

static void
give_job_back (Frame *frame)
{
  Pictures *self = (Pictures *) frame->work.handler;

  if (!frame->job)
    return;
  g_mutex_lock (&self->lock);
  g_ptr_array_add (self->idle_jobs, g_steal_pointer (&frame->job));
  g_mutex_unlock (&self->lock);
}

/* A wrong normalisation lowers the scores, and coarse quantisation rounds them all to 0. */
static void
explain_silence (ClikaJob *job)
{
  const float best = gst_debug_category_get_threshold (GST_CAT_DEFAULT) >= GST_LEVEL_DEBUG
                         ? clika_job_find_best_score (job)
                         : -1;

  if (best >= 0)
    GST_DEBUG ("no objects; the best score is %g", best);
}

static void
collect_results (ClikaJob *job, gpointer user_data)
{
  Frame *frame = user_data;

  frame->results = clika_job_finish (job, &frame->work.seconds, &frame->work.error);
  frame->work.mapping = clika_job_get_mapping (job);
  if (frame->results && clika_results_get_n_objects (frame->results) == 0)
    explain_silence (job);
  /* A live stream's next frame starts now, and one job serves them all. A file's frames keep
   * theirs, so that every job it will need exists once its queue has filled. */
  if (frame->work.live)
    give_job_back (frame);
  clika_work_end (&frame->work);
}

static void
start_frame (ClikaWork *work)
{
  Frame *frame = (Frame *) work;
  Pictures *self = (Pictures *) work->handler;
  ClikaFrame pixels;

  if (!work->buffer)
    clika_history_reset (self->history);
  frame->job = work->buffer ? take_job (self, &work->error) : NULL;
  if (!frame->job) {
    clika_work_end (work);
    return;
  }
  clika_picture_to_frame (&frame->picture, &pixels);
  pixels.device = frame->on_gpu ? self->gpu : NULL;

  /* GST_CLOCK_TIME_NONE becomes -1. */
  const ClikaJobInput input = {&pixels, frame->earlier, self->history,
                               (gint64) GST_BUFFER_PTS (work->buffer)};
  clika_job_submit_input (frame->job, &input, collect_results, work);
}

static void
cancel_frames (ClikaHandler *handler)
{
  Pictures *self = (Pictures *) handler;

  g_mutex_lock (&self->lock);
  for (guint i = 0; i < self->jobs->len; i++)
    clika_job_cancel (self->jobs->pdata[i]);
  g_mutex_unlock (&self->lock);
}

/* A misspelt label would otherwise only show as silence. */
static void
check_regions (ClikaWork *work, const ClikaResults *earlier)
{
  Pictures *self = (Pictures *) work->handler;

  if (!self->regions || !earlier || clika_results_get_flags (earlier) & CLIKA_RESULTS_SKIPPED)
    return;

  g_autoptr (ClikaLabelFilter) regions = g_steal_pointer (&self->regions);
  const char *unknown = clika_label_filter_find_uncovered (regions, earlier);
  if (unknown)
    work->warning = g_strdup_printf (CLIKA_UNKNOWN_REGION, unknown);
}

static void
finish_frame (ClikaWork *work)
{
  Frame *frame = (Frame *) work;
  g_autoptr (ClikaResults) results = frame->results;
  g_autoptr (ClikaResults) earlier = frame->earlier;

  /* Raw outputs and maps leave with the frame. By the next one they have mostly been let go, and
   * the job needs no second set. */
  if (frame->job && !work->dropped && results &&
      clika_results_get_n_tensors (results) + clika_results_get_n_maps (results) > 0) {
    Pictures *self = (Pictures *) work->handler;
    ClikaJob *earlier_job = self->lent_job;

    self->lent_job = frame->job;
    frame->job = earlier_job;
  }
  give_job_back (frame);
  if (!frame->mapped)
    return;
  clika_picture_unmap (&frame->picture);
  if (work->dropped || work->error)
    return;

  clika_work_make_writable (work);
  if (work->skipped) {
    g_autoptr (ClikaResults) skipped =
        clika_results_new_skipped (frame->picture.view.w, frame->picture.view.h);
    results = clika_results_merge (earlier, skipped);
  }

  check_regions (work, earlier);
  /* An earlier model has had its own warning. */
  const ClikaResultsFlags known = earlier ? clika_results_get_flags (earlier) : 0;
  work->non_finite = (clika_results_get_flags (results) & ~known & CLIKA_RESULTS_NON_FINITE) != 0;
  clika_export_results (work->buffer, results);
}

const ClikaHandlerClass clika_pictures = {
    .name = "a picture",
    .caps = CLIKA_PICTURE_CAPS "; " CLIKA_DMABUF_CAPS "; " CLIKA_CUDA_CAPS,
    .size = sizeof (Pictures),
    .work_size = sizeof (Frame),
    .has_frames = TRUE,
    .open = open_pictures,
    .close = close_pictures,
    .set = set_setting,
    .set_caps = set_caps,
    .reset = reset,
    .accept = accept_frame,
    .start = start_frame,
    .cancel = cancel_frames,
    .finish = finish_frame,
};
