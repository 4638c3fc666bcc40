/* clikainfer: buffers enter a queue on the upstream thread (input.c), the engine's workers analyse
 * them, and a task on the source pad pushes them on with their results (output.c). */
#pragma once

#include "elements/infer/outlet.h"
#include "elements/infer/queue.h"
#include "elements/infer/settings.h"
#include "elements/infer/stats.h"

#define CLIKA_TYPE_INFER (clika_infer_get_type ())
G_DECLARE_FINAL_TYPE (ClikaInfer, clika_infer, CLIKA, INFER, GstElement)

struct _ClikaInfer {
  GstElement parent;
  _Atomic gint64 started; /* the monotonic time */
  GstPad *sink_pad, *src_pad;
  ClikaSettings *settings;
  ClikaQueue *queue;
  ClikaHandler *handler; /* from start to stop; set with the object and sink stream locks */

  /* Of the upstream thread. */
  GstCaps *caps; /* that the handler has taken */
  GstSegment segment;
  guint frames_since_analysed;
  gboolean needs_tail; /* a buffer has come since the last one */

  /* Of the source pad's task. */
  ClikaOutlet outlet; /* its caps are set by the upstream thread, while the queue is drained */
  gboolean warned_of_non_finite;
  gint64 last_qos_report; /* the monotonic time */

  /* Guarded by the object lock. */
  guint interval;
  ClikaContext *context; /* of the last model */
  gboolean live;
  GstFlowReturn flow; /* of the last push */
  gboolean upstream_knows_flow;
  ClikaStats stats;
};

/* infer.c */

/* Takes @handler, which may be NULL. Needs the sink pad's stream lock. */
void clika_infer_set_handler (ClikaInfer *self, ClikaHandler *handler);
/* What suits both the model and the peer of @pad. NULL while there is no model. */
GstCaps *clika_infer_get_caps (ClikaInfer *self, GstPad *pad);

/* Answers @query if it is for a CUDA context, and the model runs or will run on a GPU. */
gboolean clika_infer_share_context (ClikaInfer *self, GstQuery *query);

/* Makes the queue flush, and the source pad's task come back to it soon. */
void clika_infer_interrupt (ClikaInfer *self);

/* input.c */

void clika_infer_set_up_sink_pad (GstPad *pad);
/* Forgets the stream so far. Needs the sink pad's stream lock, and an empty queue. */
void clika_infer_reset_input (ClikaInfer *self);

/* output.c */

void clika_infer_set_up_src_pad (GstPad *pad);
gboolean clika_infer_start_pushing (ClikaInfer *self);
void clika_infer_set_flow (ClikaInfer *self, GstFlowReturn flow);

/* An unlinked pad may be linked again, which only another push finds out. */
static inline gboolean
clika_flow_takes_buffers (GstFlowReturn flow)
{
  return flow == GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED;
}
