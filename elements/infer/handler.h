/* A handler is a model in use on one stream, and all that clikainfer knows about that kind of
 * stream. The element keeps buffers and events in order, and sees to flushing, latency and changes
 * of model. It hands each buffer to the handler as a piece of work:
 *
 *   accept  on the upstream thread, as the buffer arrives
 *   start   in order, on that thread or on the one that ended the work before; not if skipped
 *   finish  in order, on the source pad's task, or on a flushing thread if the work is dropped
 *
 * Where a stream ends or jumps, and before another model takes over, a work without a buffer, the
 * tail, follows the last one. It gives up what the handler still holds, and forgets the past. */
#pragma once

#include <clika/analyzer.h>

#include "elements/common/cuda.h"
#include "elements/common/picture.h"
#include "elements/interop/nnstreamer.h"

/* What some handler takes. */
#define CLIKA_MEDIA_CAPS                                         \
  CLIKA_PICTURE_CAPS "; " CLIKA_DMABUF_CAPS "; " CLIKA_CUDA_CAPS \
                     "; audio/x-raw; " CLIKA_TENSORS_IN_CAPS

#define CLIKA_UNKNOWN_REGION "regions has '%s', which no model before this one reports"

GST_DEBUG_CATEGORY_EXTERN (clika_infer_debug);

typedef struct ClikaHandler ClikaHandler;

/* A handler's own structure for a work begins with this, and begins zeroed. */
typedef struct {
  ClikaHandler *handler;
  /* What came, or NULL for a tail. What is here after finish, if anything, is pushed. */
  GstBuffer *buffer;
  gboolean live;
  gboolean skipped; /* it leaves without having been started */
  gboolean dropped; /* it is finished only to release what it holds */

  /* For the handler to fill. */
  GError *error;            /* ends the stream */
  gboolean skipped_earlier; /* by another model, so that its neighbours are the better choice */
  gboolean non_finite;      /* some of its results were left out for that */
  char *warning;            /* for the bus, from finish; it is freed */
  ClikaJobSeconds seconds;
  gsize bytes_copied, bytes_downloaded;
  ClikaFrameMapping mapping; /* for raw outputs: from the model's input to the frame */

  /* The queue's. */
  struct ClikaQueue *queue;
  GstEvent *event; /* in place of all the above */
  GList link;
  guint stage;
  gint64 arrived, started, ended; /* monotonic times */
} ClikaWork;

/* What a handler is opened with. */
typedef struct {
  ClikaModel *model;
  GHashTable *settings; /* as for clika_description_new() */
  GstPad *sink_pad;     /* the element's, to ask upstream what it may send */
} ClikaHandlerSource;

typedef struct {
  const char *name;      /* for messages: "a picture" */
  const char *caps;      /* the most that it takes */
  gsize size, work_size; /* of its structures, which begin with ClikaHandler and ClikaWork */
  /* Whether it is frames: those that run side by side, and may be skipped. Otherwise every work is
   * started, and only once the one before has ended. */
  gboolean has_frames;

  /* Whether the model is one for this handler. The last class takes those that none claims. */
  gboolean (*claims) (const ClikaHandlerSource *source);
  /* Fills the zeroed @handler. Close is called after a failure too. */
  gboolean (*open) (ClikaHandler *handler, const ClikaHandlerSource *source, GError **error);
  void (*close) (ClikaHandler *handler);
  /* Changes a live setting, on any thread. */
  gboolean (*set) (ClikaHandler *handler, const char *name, const char *value, GError **error);

  /* Optional, on any thread: the part of @caps that this model takes. */
  GstCaps *(*get_caps) (ClikaHandler *handler);
  /* These two are called with no work in flight. Reset follows a flush, and forgets the past. */
  gboolean (*set_caps) (ClikaHandler *handler, GstCaps *caps, GError **error);
  void (*reset) (ClikaHandler *handler);

  /* Optional, and not for a tail. A work that gets an error here is not started. */
  void (*accept) (ClikaWork *work);
  /* Must lead to one call of clika_work_end(), at once or on any thread, and should not block. */
  void (*start) (ClikaWork *work);
  /* Optional: makes the works that have been started end soon, and one that is being finished. They
   * may end during the call. */
  void (*cancel) (ClikaHandler *handler);
  /* Releases what the work holds and, unless it is dropped or has an error, attaches its results.
   */
  void (*finish) (ClikaWork *work);
} ClikaHandlerClass;

struct ClikaHandler {
  const ClikaHandlerClass *klass;
  ClikaModel *model;
  ClikaModelCounts counted; /* the model's, when the element's stats last took them */
  int gpu;                  /* that it runs on, or -1 */
  /* Optional, for open to fill: the media that it puts into its results, and by how much that
   * trails the stream. */
  const char *yields;
  GstClockTime latency;
  GMutex lock; /* guards @idle_works */
  GQueue idle_works;
};

extern const ClikaHandlerClass clika_tensors, clika_sound, clika_pictures;

/* The index of the GPU that it runs on, or -1. */
int clika_model_get_gpu (const ClikaModel *model);

ClikaHandler *clika_handler_open (const ClikaHandlerSource *source, GError **error);
ClikaHandler *clika_handler_ref (ClikaHandler *handler);
void clika_handler_unref (ClikaHandler *handler);

/* What @handler takes. */
GstCaps *clika_handler_get_caps (ClikaHandler *handler);
/* Fails, with the reason, for a stream that the model cannot take. */
gboolean clika_handler_set_caps (ClikaHandler *handler, GstCaps *caps, GError **error);

/* A work holds a reference to its handler, which keeps it for reuse. */
ClikaWork *clika_work_new (ClikaHandler *handler);
void clika_work_free (ClikaWork *work);

/* For handlers. After this call, the work and its handler may be gone, and the next work started.
 */
void clika_work_end (ClikaWork *work);
/* Makes the work's buffer, which must not be mapped, ready to take results. */
void clika_work_make_writable (ClikaWork *work);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaHandler, clika_handler_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaWork, clika_work_free)
