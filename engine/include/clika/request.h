/* A request is one set of inputs to a model, and the outputs of its last run. It is reused from
 * run to run, and then allocates nothing. One thread at a time may use it, and none between
 * clika_request_submit() and the callback. */
#pragma once

#include <clika/frame.h>
#include <clika/model.h>

G_BEGIN_DECLS

typedef struct ClikaRequest ClikaRequest;

/* Called once for each submission, on one of the engine's workers, with @error NULL on success.
 * It may submit or free the request, and should not block. See clika_model_allow_direct_runs(). */
typedef void (*ClikaRequestCallback) (ClikaRequest *request, const GError *error,
                                      gpointer user_data);

CLIKA_API ClikaRequest *clika_request_new (ClikaModel *model);
CLIKA_API void clika_request_free (ClikaRequest *request);

/* Keeps a reference to @tensor. An input declared as float16 also takes float32. An optional one
 * takes NULL, which is also its default. One that is strided or on a GPU is copied now. */
CLIKA_API gboolean clika_request_set_input (ClikaRequest *request, guint slot, ClikaTensor *tensor,
                                            GError **error);

CLIKA_API gboolean clika_request_set_named_input (ClikaRequest *request, const char *name,
                                                  ClikaTensor *tensor, GError **error);

/* Has every run write an output into @buffer, which is in system memory, and keeps a reference to
 * it. NULL undoes that. A run fails if the output has another type or shape, or if @buffer overlaps
 * an input. Buffers must not share elements; a run fails if two dense ones do. A dense one is
 * written in place, unless the output's size depends on data. */
CLIKA_API gboolean clika_request_set_output (ClikaRequest *request, guint slot, ClikaTensor *buffer,
                                             GError **error);
CLIKA_API gboolean clika_request_set_named_output (ClikaRequest *request, const char *name,
                                                   ClikaTensor *buffer, GError **error);

/* Feeds an input from a batch of pictures, which the run reads in place. The structures are
 * copied, the pixels are not. */
CLIKA_API gboolean clika_request_set_frames (ClikaRequest *request, guint slot,
                                             const ClikaFrameInput *input, const ClikaFrame *frames,
                                             guint n_frames, GError **error);

/* Compiles the model for the inputs' shapes, unless a plan for them is cached, and allocates what
 * a run needs. The outputs then have their shapes, but for those that follow a loop or a size that
 * depends on data: they are NULL until the run. Running does this by itself; calling it first moves
 * the cost and the errors to a time of the caller's choosing. It reads only those inputs whose
 * elements decide a shape or a branch. */
CLIKA_API gboolean clika_request_prepare (ClikaRequest *request, GError **error);

/* Runs on the calling thread, helped by idle workers. */
CLIKA_API gboolean clika_request_run (ClikaRequest *request, GError **error);

/* Queues the request and returns. Requests start in order and may finish in any. A lone request
 * is split over the cores; a backlog runs side by side. */
CLIKA_API void clika_request_submit (ClikaRequest *request, ClikaRequestCallback callback,
                                     gpointer user_data);

/* Makes the submission in flight end soon, with CLIKA_STATUS_CANCELLED unless it is done first.
 * This alone may be called from any thread while the request is in flight. */
CLIKA_API void clika_request_cancel (ClikaRequest *request);

/* Valid until the request is next prepared, run or profiled; take a reference to keep it, and later
 * runs leave it alone. An output declared as float16 is float32. NULL after a failure, and for an
 * empty optional. */
CLIKA_API ClikaTensor *clika_request_get_output (const ClikaRequest *request, guint slot);
CLIKA_API ClikaTensor *clika_request_get_named_output (const ClikaRequest *request,
                                                       const char *name);

/* One step of the plan that a request runs. The strings belong to the request's plan. */
typedef struct {
  const char *node;   /* its name in the model */
  const char *op;     /* "Conv" */
  const char *kernel; /* "winograd", "reference" */
  const char *device;
  const char *shapes; /* "[1,3,640,640] -> [1,16,320,320]" */
  double operations;  /* multiplications and additions, counted as the plain algorithm does them */
  double seconds;     /* the median, from clika_request_profile() */
  /* Whether it takes turns with the step before it, a few rows at a time. Such steps share their
   * time in proportion to their operations. */
  gboolean chained;
} ClikaStepInfo;

/* Returns a GArray of ClikaStepInfo, timed over @runs runs. With 0 runs it only lists them, for
 * which a model with loops or sizes that depend on data is run once. A step in a loop is listed
 * once, with the time of all its trips. */
CLIKA_API GArray *clika_request_profile (ClikaRequest *request, guint runs, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaRequest, clika_request_free)

G_END_DECLS
