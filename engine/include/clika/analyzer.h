/* An analyzer turns frames into results: a model, its description and its task's decoder. It is
 * reference-counted and thread-safe. Work goes through jobs, one for each frame in flight. */
#pragma once

#include <clika/description.h>
#include <clika/results.h>

G_BEGIN_DECLS

typedef struct ClikaAnalyzer ClikaAnalyzer;

/* @settings are those of clika_description_new(). The model is compiled here, so that whatever is
 * wrong with it or with its description shows before the first frame. */
CLIKA_API ClikaAnalyzer *clika_analyzer_new (ClikaModel *model, GHashTable *settings,
                                             GError **error);
CLIKA_API ClikaAnalyzer *clika_analyzer_ref (ClikaAnalyzer *analyzer);
CLIKA_API void clika_analyzer_unref (ClikaAnalyzer *analyzer);

CLIKA_API ClikaModel *clika_analyzer_get_model (const ClikaAnalyzer *analyzer);
/* A new reference to the description in force. */
CLIKA_API ClikaDescription *clika_analyzer_get_description (ClikaAnalyzer *analyzer);

/* Whether clika_analyzer_set() takes the setting: "labels", "classes", "threshold", "iou" and the
 * others that only steer decoding. */
CLIKA_API gboolean clika_setting_is_live (const char *name);

/* Changes a setting for the jobs submitted from now on. A NULL or empty @value takes it back to
 * the default. On failure nothing changes. */
CLIKA_API gboolean clika_analyzer_set (ClikaAnalyzer *analyzer, const char *name, const char *value,
                                       GError **error);

/* What one stream remembers from frame to frame: a model's recurrent state, the frames of a clip,
 * and what a second stage found for each track. It is reference-counted and thread-safe. */
typedef struct ClikaHistory ClikaHistory;

CLIKA_API ClikaHistory *clika_history_new (void);
CLIKA_API ClikaHistory *clika_history_ref (ClikaHistory *history);
CLIKA_API void clika_history_unref (ClikaHistory *history);
/* The next frame submitted starts afresh. So does one of another size, an earlier time or another
 * analyzer. */
CLIKA_API void clika_history_reset (ClikaHistory *history);

/* A job is reused from frame to frame, and then allocates nothing. One thread at a time may use
 * it, and none between clika_job_submit() and the callback. */
typedef struct ClikaJob ClikaJob;

/* Called once for each submission: on one of the engine's workers or, for a frame that needs no
 * run, from within a submission. It may finish, submit or free the job, and should not block. */
typedef void (*ClikaJobCallback) (ClikaJob *job, gpointer user_data);

typedef struct {
  double
      inference; /* from submission to the model's outputs, pre-processing and waiting included */
  double decoding;
} ClikaJobSeconds;

/* The job keeps a reference to @analyzer. */
CLIKA_API ClikaJob *clika_job_new (ClikaAnalyzer *analyzer, GError **error);
CLIKA_API void clika_job_free (ClikaJob *job);
CLIKA_API ClikaAnalyzer *clika_job_get_analyzer (const ClikaJob *job);

/* Queues the frame and returns. Its pixels must stay as they are until the callback. */
CLIKA_API void clika_job_submit (ClikaJob *job, const ClikaFrame *frame, ClikaJobCallback callback,
                                 gpointer user_data);

typedef struct {
  const ClikaFrame *frame;
  /* What other models found in it, or NULL. The setting "regions" chooses among these, and the
   * job's results include them. */
  ClikaResults *earlier;
  /* NULL for the job's own. Jobs that need theirs run one after another, as they were submitted. */
  ClikaHistory *history;
  gint64 time; /* in nanoseconds, or negative if it is not known */
} ClikaJobInput;

/* Like clika_job_submit(), for a frame of a stream. */
CLIKA_API void clika_job_submit_input (ClikaJob *job, const ClikaJobInput *input,
                                       ClikaJobCallback callback, gpointer user_data);

/* Makes the submission in flight end soon, with CLIKA_STATUS_CANCELLED unless it is done first.
 * This alone may be called from any thread while the job is in flight. */
CLIKA_API void clika_job_cancel (ClikaJob *job);

/* Hands over the outcome of the last submission, once. @seconds may be NULL. */
CLIKA_API ClikaResults *clika_job_finish (ClikaJob *job, ClikaJobSeconds *seconds, GError **error);

/* For raw outputs: what takes the model's input to the frame of the last submission. With regions
 * or tiles it changes nothing. */
CLIKA_API ClikaFrameMapping clika_job_get_mapping (const ClikaJob *job);

/* Why a detector found nothing: the best score in the job's last run, whatever the threshold.
 * Negative if there is none. It decodes again, so it is for debugging. */
CLIKA_API float clika_job_find_best_score (ClikaJob *job);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaAnalyzer, clika_analyzer_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaHistory, clika_history_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaJob, clika_job_free)

G_END_DECLS
