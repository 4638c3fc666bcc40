/* clikainfer's sink pad. */
#include "elements/common/element.h"
#include "elements/common/sound.h"
#include "elements/infer/allocation.h"
#include "elements/infer/infer.h"

/* A live stream's frames wait behind the one being analysed, within these bounds. */
#define MIN_LIVE_DEPTH 8
#define MAX_LIVE_DEPTH 64
#define MAX_LIVE_BYTES (192 << 20)
/* Buffers of sound are short, and a model may take its time over one in many. */
#define SEQUENTIAL_DEPTH 16
#define LIVE_SEQUENTIAL_DEPTH 1024
/* Sound that stops for longer than this has ended, and what a handler holds of it is due. */
#define LONG_GAP (GST_SECOND / 4)

/* A file keeps the device busy, and one more frame ready. A live source gets one frame at a time,
 * which the engine splits over the cores. */
static ClikaQueueLimits
choose_limits (ClikaInfer *self)
{
  GstVideoInfo info;

  if (!self->handler->klass->has_frames)
    return (ClikaQueueLimits){self->live ? LIVE_SEQUENTIAL_DEPTH : SEQUENTIAL_DEPTH, 1, FALSE};
  if (!self->live) {
    guint depth = clika_model_count_useful_requests (self->handler->model) + 1;
    return (ClikaQueueLimits){depth, depth, FALSE};
  }

  gsize depth = self->caps && clika_video_info_from_caps (&info, self->caps) && info.size > 0
                    ? MAX_LIVE_BYTES / info.size
                    : MAX_LIVE_DEPTH;
  return (ClikaQueueLimits){CLAMP (depth, MIN_LIVE_DEPTH, MAX_LIVE_DEPTH), 1, TRUE};
}

void
clika_infer_reset_input (ClikaInfer *self)
{
  gst_segment_init (&self->segment, GST_FORMAT_UNDEFINED);
  self->frames_since_analysed = 0;
  self->needs_tail = FALSE;
  self->handler->klass->reset (self->handler);
  clika_queue_set_limits (self->queue, choose_limits (self));
}

static gboolean
add_work (ClikaInfer *self, ClikaWork *work)
{
  guint n_dropped;
  gboolean added = clika_queue_add (self->queue, work, &n_dropped);

  if (n_dropped > 0) {
    GST_OBJECT_LOCK (self);
    self->stats.drops += n_dropped;
    GST_OBJECT_UNLOCK (self);
  }
  return added;
}

static void
add_tail (ClikaInfer *self)
{
  if (self->needs_tail)
    add_work (self, clika_work_new (self->handler));
  self->needs_tail = FALSE;
}

static void
switch_model_if_ready (ClikaInfer *self)
{
  ClikaHandler *successor = clika_settings_has_successor (self->settings)
                                ? clika_settings_take_successor (self->settings, self->caps)
                                : NULL;
  if (!successor)
    return;

  add_tail (self);
  const gboolean moves = successor->gpu != self->handler->gpu;
  clika_infer_set_handler (self, successor);
  if (moves)
    gst_pad_push_event (self->sink_pad, gst_event_new_reconfigure ());
  clika_queue_set_limits (self->queue, choose_limits (self));
  gst_element_post_message (
      GST_ELEMENT (self),
      gst_message_new_element (GST_OBJECT (self),
                               gst_structure_new ("clika-model-changed", "model", G_TYPE_STRING,
                                                  clika_model_get_path (successor->model), NULL)));
}

static GstFlowReturn
receive_buffer (GstPad *pad G_GNUC_UNUSED, GstObject *parent, GstBuffer *buffer)
{
  ClikaInfer *self = CLIKA_INFER (parent);

  GST_OBJECT_LOCK (self);
  GstFlowReturn flow = self->flow;
  guint interval = self->interval;
  self->upstream_knows_flow = TRUE;
  GST_OBJECT_UNLOCK (self);

  if (clika_flow_takes_buffers (flow) && !self->caps)
    flow = GST_FLOW_NOT_NEGOTIATED;
  if (!clika_flow_takes_buffers (flow)) {
    gst_buffer_unref (buffer);
    return flow;
  }

  switch_model_if_ready (self);
  const ClikaHandlerClass *klass = self->handler->klass;
  ClikaWork *work = clika_work_new (self->handler);
  if (self->frames_since_analysed >= interval)
    self->frames_since_analysed = 0;
  work->skipped = klass->has_frames && self->frames_since_analysed++ > 0;
  work->buffer = buffer;
  work->live = self->live;
  if (klass->accept)
    klass->accept (work);
  self->needs_tail = TRUE;
  return add_work (self, work) ? flow : GST_FLOW_FLUSHING;
}

static gboolean
set_caps (ClikaInfer *self, GstEvent *event)
{
  g_autoptr (GError) error = NULL;
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  if (self->caps && gst_caps_is_equal (caps, self->caps))
    return TRUE;
  if (!clika_queue_drain (self->queue))
    return FALSE;

  gst_clear_caps (&self->caps);
  if (!clika_handler_set_caps (self->handler, caps, &error)) {
    clika_element_post_error (self, error);
    clika_infer_set_flow (self, GST_FLOW_ERROR);
    return FALSE;
  }
  self->caps = gst_caps_ref (caps);
  clika_outlet_set_caps (&self->outlet, caps);

  gboolean live = clika_pad_upstream_is_live (self->sink_pad);
  GST_OBJECT_LOCK (self);
  self->live = live;
  GST_OBJECT_UNLOCK (self);
  clika_queue_set_limits (self->queue, choose_limits (self));
  return TRUE;
}

static gboolean
breaks_stream (ClikaInfer *self, GstEvent *event)
{
  GstSegment before = self->segment;
  GstClockTime duration;

  switch (GST_EVENT_TYPE (event)) {
  case GST_EVENT_SEGMENT:
    gst_event_copy_segment (event, &self->segment);
    return before.format != self->segment.format || before.start != self->segment.start ||
           before.base != self->segment.base || before.rate != self->segment.rate;
  case GST_EVENT_GAP:
    gst_event_parse_gap (event, NULL, &duration);
    return !self->handler->klass->has_frames && duration > LONG_GAP;
  case GST_EVENT_STREAM_START:
  case GST_EVENT_SEGMENT_DONE:
  case GST_EVENT_EOS:
    return TRUE;
  default:
    return FALSE;
  }
}

static void
flush (ClikaInfer *self)
{
  clika_infer_interrupt (self);
  gst_pad_pause_task (self->src_pad);
}

static gboolean
handle_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  ClikaInfer *self = CLIKA_INFER (parent);
  gboolean pushed;

  switch (GST_EVENT_TYPE (event)) {
  case GST_EVENT_FLUSH_START:
    pushed = gst_pad_push_event (self->src_pad, event);
    flush (self);
    return pushed;
  case GST_EVENT_FLUSH_STOP:
    flush (self);
    pushed = gst_pad_push_event (self->src_pad, event);
    clika_queue_clear (self->queue, self->src_pad);
    clika_infer_reset_input (self);
    GST_PAD_STREAM_LOCK (self->src_pad);
    if (gst_pad_is_active (self->src_pad))
      clika_infer_start_pushing (self);
    GST_PAD_STREAM_UNLOCK (self->src_pad);
    return pushed;
  case GST_EVENT_CAPS:
    pushed = set_caps (self, event);
    if (!pushed || self->outlet.form != CLIKA_OUTLET_MEDIA) {
      gst_event_unref (event);
      return pushed;
    }
    break;
  case GST_EVENT_STREAM_START:
  case GST_EVENT_SEGMENT:
    /* Downstream may have had enough of the last segment only. */
    GST_OBJECT_LOCK (self);
    if (self->flow == GST_FLOW_EOS)
      self->flow = GST_FLOW_OK;
    GST_OBJECT_UNLOCK (self);
    break;
  default:
    if (!GST_EVENT_IS_SERIALIZED (event))
      return gst_pad_event_default (pad, parent, event);
  }

  if (breaks_stream (self, event))
    add_tail (self);
  ClikaWork *work = clika_work_new (self->handler);
  work->event = event;
  return add_work (self, work);
}

/* An event may wait here for long. If a seek or a stop turns it away, a plain refusal would be an
 * error to upstream. */
static GstFlowReturn
receive_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  const GstFlowReturn refusal =
      GST_EVENT_TYPE (event) == GST_EVENT_CAPS ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;

  if (handle_event (pad, parent, event))
    return GST_FLOW_OK;
  return clika_queue_is_flushing (CLIKA_INFER (parent)->queue) ? GST_FLOW_FLUSHING : refusal;
}

/* Upstream needs enough buffers for the queue, and for the one on its way out. */
static gboolean
propose_allocation (ClikaInfer *self, GstQuery *query)
{
  ClikaQueueLimits limits = choose_limits (self);
  gboolean answered = self->outlet.form == CLIKA_OUTLET_MEDIA && !self->outlet.downloader &&
                      gst_pad_peer_query (self->src_pad, query);

  return (self->handler->klass->has_frames &&
          clika_allocation_propose (query,
                                    (limits.may_skip ? MIN_LIVE_DEPTH : limits.depth) + 1)) ||
         answered;
}

/* The other kinds of stream link too, so that their refusal is an error that says why. */
static GstCaps *
get_sink_caps (ClikaInfer *self)
{
  g_autoptr (GstCaps) all = gst_pad_get_pad_template_caps (self->sink_pad);
  GstCaps *caps = clika_infer_get_caps (self, self->src_pad);

  if (!caps)
    return g_steal_pointer (&all);

  GST_OBJECT_LOCK (self);
  const char *own = self->handler ? self->handler->klass->caps : "";
  GST_OBJECT_UNLOCK (self);
  for (guint i = 0; i < gst_caps_get_size (all); i++) {
    const GstStructure *kind = gst_caps_get_structure (all, i);

    if (!g_str_has_prefix (own, gst_structure_get_name (kind)))
      caps = gst_caps_merge (caps, gst_caps_copy_nth (all, i));
  }
  return caps;
}

/* Sound in the wrong format is refused with its caps event, by an error that says what to do. */
static gboolean
accept_any_sound (GstQuery *query)
{
  GstCaps *caps;

  gst_query_parse_accept_caps (query, &caps);
  const gboolean is_sound =
      gst_structure_has_name (gst_caps_get_structure (caps, 0), "audio/x-raw");
  gst_query_set_accept_caps_result (query, is_sound);
  return is_sound;
}

static gboolean
runs_on_gpu (ClikaInfer *self)
{
  GST_OBJECT_LOCK (self);
  const gboolean on_gpu = self->handler && self->handler->gpu >= 0;
  GST_OBJECT_UNLOCK (self);
  return on_gpu;
}

static gboolean
answer_sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  ClikaInfer *self = CLIKA_INFER (parent);

  /* Unlike buffers and events, these reach a pad that is not active. */
  if (GST_QUERY_IS_SERIALIZED (query) && !(self->handler && clika_queue_drain (self->queue)))
    return FALSE;

  switch (GST_QUERY_TYPE (query)) {
  case GST_QUERY_CAPS:
    clika_query_answer_caps (query, get_sink_caps (self));
    clika_allocation_choose_memory (query, runs_on_gpu (self));
    return TRUE;
  case GST_QUERY_ACCEPT_CAPS:
    return accept_any_sound (query) || gst_pad_query_default (pad, parent, query);
  case GST_QUERY_ALLOCATION:
    return propose_allocation (self, query);
  default:
    return clika_infer_share_context (self, query) || gst_pad_query_default (pad, parent, query);
  }
}

void
clika_infer_set_up_sink_pad (GstPad *pad)
{
  gst_pad_set_chain_function (pad, receive_buffer);
  gst_pad_set_event_full_function (pad, receive_event);
  gst_pad_set_query_function (pad, answer_sink_query);
  clika_pad_recover_results (pad);
}
