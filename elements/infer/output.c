/* clikainfer's source pad, and its task. */
#include "elements/common/element.h"
#include "elements/common/sound.h"
#include "elements/infer/infer.h"

#define QOS_REPORT_PERIOD G_TIME_SPAN_SECOND

void
clika_infer_set_flow (ClikaInfer *self, GstFlowReturn flow)
{
  GST_OBJECT_LOCK (self);
  if (flow != self->flow)
    self->upstream_knows_flow = FALSE;
  self->flow = flow;
  GST_OBJECT_UNLOCK (self);
}

/* Tells the application that the model is too slow for a live stream. */
static void
report_qos (ClikaInfer *self, const ClikaWork *work, const ClikaStats *stats)
{
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (self->src_pad, GST_EVENT_SEGMENT, 0);
  GstClockTime time = GST_BUFFER_PTS (work->buffer);
  const GstSegment *segment = NULL;

  if (event)
    gst_event_parse_segment (event, &segment);
  if (!segment || segment->format != GST_FORMAT_TIME)
    return;

  GstMessage *message = gst_message_new_qos (
      GST_OBJECT (self), TRUE, gst_segment_to_running_time (segment, GST_FORMAT_TIME, time),
      gst_segment_to_stream_time (segment, GST_FORMAT_TIME, time), time,
      GST_BUFFER_DURATION (work->buffer));
  gst_message_set_qos_stats (message, GST_FORMAT_BUFFERS, stats->frames - stats->skips,
                             stats->skips + stats->drops);
  gst_element_post_message (GST_ELEMENT (self), message);
  self->last_qos_report = work->started;
}

static void
account_for (ClikaInfer *self, const ClikaWork *work)
{
  GST_OBJECT_LOCK (self);
  gboolean latency_changed = clika_stats_add (&self->stats, work) && self->live;
  ClikaStats stats = self->stats;
  GST_OBJECT_UNLOCK (self);

  if (latency_changed)
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  /* A frame that the interval skips never gets as far as its start. */
  if (work->skipped && work->started > self->last_qos_report + QOS_REPORT_PERIOD)
    report_qos (self, work, &stats);
  if (work->warning)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS, ("%s", work->warning), (NULL));
  if (work->non_finite && !self->warned_of_non_finite) {
    self->warned_of_non_finite = TRUE;
    GST_ELEMENT_WARNING (self, STREAM, FAILED,
                         ("The model gave NaN or infinity, and those results are left out"),
                         (NULL));
  }
}

static void
push_work (ClikaInfer *self, ClikaWork *work, GstFlowReturn flow)
{
  work->dropped = !clika_flow_takes_buffers (flow);
  work->handler->klass->finish (work);
  clika_queue_release (self->queue);
  if (work->dropped)
    return;
  if (work->error) {
    clika_element_post_error (self, work->error);
    clika_infer_set_flow (self, GST_FLOW_ERROR);
    return;
  }

  account_for (self, work);
  if (work->buffer)
    clika_infer_set_flow (self, clika_outlet_push (&self->outlet, work, &work->error));
  if (work->error)
    clika_element_post_error (self, work->error);
}

static void
push_next (gpointer user_data)
{
  ClikaInfer *self = user_data;
  g_autoptr (ClikaWork) work = clika_queue_take (self->queue);

  if (!work) {
    gst_pad_pause_task (self->src_pad);
    return;
  }

  GST_OBJECT_LOCK (self);
  GstFlowReturn flow = self->flow;
  gboolean upstream_knows_flow = self->upstream_knows_flow;
  GST_OBJECT_UNLOCK (self);

  if (!work->event) {
    push_work (self, work, flow);
    return;
  }
  clika_queue_release (self->queue);
  /* Upstream reports a failed push, but not one of the last frames, which it had already sent. */
  if (GST_EVENT_TYPE (work->event) == GST_EVENT_EOS && !upstream_knows_flow &&
      (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED))
    GST_ELEMENT_FLOW_ERROR (self, flow);
  clika_outlet_push_event (&self->outlet, g_steal_pointer (&work->event));
}

gboolean
clika_infer_start_pushing (ClikaInfer *self)
{
  clika_infer_set_flow (self, GST_FLOW_OK);
  clika_queue_set_flushing (self->queue, FALSE);
  return gst_pad_start_task (self->src_pad, push_next, self, NULL);
}

static gboolean
activate_src (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  ClikaInfer *self = CLIKA_INFER (parent);

  if (mode != GST_PAD_MODE_PUSH || !self->handler)
    return !active;
  if (active)
    return clika_infer_start_pushing (self);
  clika_infer_interrupt (self);
  return gst_pad_stop_task (pad);
}

/* Before a model is open, a link to a muxer still has to pick the pad for the right kind. */
static GstCaps *
guess_src_caps (ClikaInfer *self)
{
  g_autoptr (GstCaps) all = gst_pad_get_pad_template_caps (self->src_pad);
  g_autoptr (GstCaps) offered = gst_pad_peer_query_caps (self->sink_pad, NULL);
  g_autoptr (GstCaps) possible = gst_caps_intersect_full (all, offered, GST_CAPS_INTERSECT_FIRST);
  const char *kind = gst_caps_is_empty (possible)
                         ? ""
                         : gst_structure_get_name (gst_caps_get_structure (possible, 0));

  if (!g_str_equal (kind, "audio/x-raw"))
    return g_steal_pointer (&all);
  return gst_caps_from_string (CLIKA_SOUND_CAPS "; " CLIKA_TENSORS_OUT_CAPS);
}

/* Links whatever the input is, since the wrong kind is refused later, with a reason. */
static GstCaps *
get_src_caps (ClikaInfer *self)
{
  g_autoptr (GstCaps) caps = clika_infer_get_caps (self, self->sink_pad);

  if (!caps)
    return guess_src_caps (self);
  if (gst_caps_is_empty (caps))
    return gst_pad_get_pad_template_caps (self->src_pad);
  caps = gst_caps_merge (caps, clika_caps_after_download (caps));
  return gst_caps_merge (g_steal_pointer (&caps), gst_caps_from_string (CLIKA_TENSORS_OUT_CAPS));
}

static gboolean
answer_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  ClikaInfer *self = CLIKA_INFER (parent);

  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS) {
    clika_query_answer_caps (query, get_src_caps (self));
    return TRUE;
  }
  if (clika_infer_share_context (self, query))
    return TRUE;
  if (clika_query_is_for_yields (query)) {
    GST_OBJECT_LOCK (self);
    if (self->handler && self->handler->yields)
      clika_query_add_yield (query, self->handler->yields);
    GST_OBJECT_UNLOCK (self);
  }
  if (!gst_pad_query_default (pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY) {
    GST_OBJECT_LOCK (self);
    GstClockTime own = self->handler ? self->stats.latency + self->handler->latency : 0;
    GST_OBJECT_UNLOCK (self);
    clika_query_add_latency (query, own);
  }
  return TRUE;
}

void
clika_infer_set_up_src_pad (GstPad *pad)
{
  gst_pad_set_activatemode_function (pad, activate_src);
  gst_pad_set_query_function (pad, answer_src_query);
}
