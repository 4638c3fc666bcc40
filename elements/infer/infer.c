/* clikainfer: frames enter a queue on the upstream thread, the engine's workers analyse them, and
 * a task on the source pad pushes them on with their results. */
#include "elements/common/element.h"
#include "elements/common/picture.h"
#include "elements/elements.h"
#include "elements/infer/queue.h"
#include "elements/infer/settings.h"
#include "elements/infer/stats.h"

GST_DEBUG_CATEGORY_STATIC (clika_infer_debug);
#define GST_CAT_DEFAULT clika_infer_debug

#define CLIKA_TYPE_INFER (clika_infer_get_type ())
G_DECLARE_FINAL_TYPE (ClikaInfer, clika_infer, CLIKA, INFER, GstElement)

struct _ClikaInfer {
  GstElement parent;
  _Atomic gint64 started; /* the monotonic time */
  GstPad *sink_pad, *src_pad;
  ClikaSettings *settings;
  ClikaQueue *queue; /* from start to stop; set with the object and sink stream locks */

  /* Of the upstream thread. */
  GstVideoInfo info;
  guint frames_since_analysed;

  /* Of the source pad's task. */
  gboolean warned_of_non_finite;

  /* Guarded by the object lock. */
  guint interval;
  ClikaContext *context; /* of the last start */
  gboolean live;
  GstFlowReturn flow; /* of the last push */
  gboolean upstream_knows_flow;
  ClikaStats stats;
};

G_DEFINE_FINAL_TYPE (ClikaInfer, clika_infer, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (clikainfer, "clikainfer", GST_RANK_NONE, CLIKA_TYPE_INFER)

enum {
  PROP_INTERVAL = 1,
  PROP_STATS,
  PROP_FIRST_SETTING,
};

/* Sound links, so that its refusal is an error that says why. */
#define SOUND_CAPS "audio/x-raw"

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_PICTURE_CAPS "; " SOUND_CAPS));
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_PICTURE_CAPS));

/* A file keeps a frame on every core, and one more ready. A live source gets one frame at a time,
 * which the engine splits over the cores. */
static guint
get_depth (const ClikaInfer *self, gboolean live)
{
  return live ? 1 : clika_context_get_threads (self->context) + 1;
}

static void
set_flow (ClikaInfer *self, GstFlowReturn flow)
{
  GST_OBJECT_LOCK (self);
  if (flow != self->flow)
    self->upstream_knows_flow = FALSE;
  self->flow = flow;
  GST_OBJECT_UNLOCK (self);
}

/* An unlinked pad may be linked again, which only another push finds out. */
static gboolean
takes_frames (GstFlowReturn flow)
{
  return flow == GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED;
}

/* The pictures that suit both the engine and the peer of @pad. */
static GstCaps *
get_picture_caps (ClikaInfer *self, GstPad *pad)
{
  g_autoptr (GstCaps) pictures = gst_pad_get_pad_template_caps (self->src_pad);
  g_autoptr (GstCaps) possible = gst_pad_peer_query_caps (pad, pictures);

  return gst_caps_intersect_full (possible, pictures, GST_CAPS_INTERSECT_FIRST);
}

/* The source pad's task */

static void
account_for (ClikaInfer *self, const ClikaQueueItem *item)
{
  GST_OBJECT_LOCK (self);
  gboolean latency_changed = clika_stats_add (&self->stats, item) && self->live;
  GST_OBJECT_UNLOCK (self);

  if (latency_changed)
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  if (clika_results_get_flags (item->results) & CLIKA_RESULTS_NON_FINITE &&
      !self->warned_of_non_finite) {
    self->warned_of_non_finite = TRUE;
    GST_ELEMENT_WARNING (self, STREAM, FAILED,
                         ("The model gave NaN or infinity, and those results are left out"),
                         (NULL));
  }
}

/* A buffer that others hold too gets a new header. Its pixels stay shared, unless their memory
 * forbids that. */
static GstBuffer *
make_writable (GstBuffer *buffer, gsize *bytes_copied)
{
  if (gst_buffer_is_writable (buffer))
    return buffer;

  GstBuffer *copy = gst_buffer_copy (buffer);
  for (guint i = 0; i < gst_buffer_n_memory (copy); i++)
    if (gst_buffer_peek_memory (copy, i) != gst_buffer_peek_memory (buffer, i))
      *bytes_copied += gst_buffer_peek_memory (copy, i)->size;
  gst_buffer_unref (buffer);
  return copy;
}

static void
push_frame (ClikaInfer *self, ClikaQueueItem *item, GstFlowReturn flow)
{
  g_autoptr (GstBuffer) buffer = GST_BUFFER_CAST (item->object);
  g_autoptr (ClikaResults) results = item->results;
  g_autoptr (GError) error = item->error;

  if (!takes_frames (flow))
    return;
  if (!results) {
    clika_element_post_error (self, error);
    set_flow (self, GST_FLOW_ERROR);
    return;
  }

  buffer = make_writable (buffer, &item->bytes_copied);
  clika_buffer_add_results (buffer, results);
  account_for (self, item);
  set_flow (self, gst_pad_push (self->src_pad, g_steal_pointer (&buffer)));
}

static void
push_next (gpointer user_data)
{
  ClikaInfer *self = user_data;
  ClikaQueueItem item;

  if (!clika_queue_take (self->queue, &item)) {
    gst_pad_pause_task (self->src_pad);
    return;
  }

  GST_OBJECT_LOCK (self);
  GstFlowReturn flow = self->flow;
  gboolean upstream_knows_flow = self->upstream_knows_flow;
  GST_OBJECT_UNLOCK (self);

  if (GST_IS_BUFFER (item.object)) {
    push_frame (self, &item, flow);
    return;
  }
  /* Upstream reports a failed push, but not one of the last frames, which it had already sent. */
  if (GST_EVENT_TYPE (item.object) == GST_EVENT_EOS && !upstream_knows_flow &&
      (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED))
    GST_ELEMENT_FLOW_ERROR (self, flow);
  gst_pad_push_event (self->src_pad, GST_EVENT_CAST (item.object));
}

static gboolean
start_pushing (ClikaInfer *self)
{
  self->frames_since_analysed = 0;
  set_flow (self, GST_FLOW_OK);
  clika_queue_set_flushing (self->queue, FALSE);
  return gst_pad_start_task (self->src_pad, push_next, self, NULL);
}

static gboolean
activate_src (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  ClikaInfer *self = CLIKA_INFER (parent);

  if (mode != GST_PAD_MODE_PUSH || !self->queue)
    return !active;
  if (active)
    return start_pushing (self);
  clika_queue_set_flushing (self->queue, TRUE);
  return gst_pad_stop_task (pad);
}

/* Links whatever the input is, since sound is refused later, with a reason. */
static GstCaps *
get_src_caps (ClikaInfer *self)
{
  GstCaps *pictures = get_picture_caps (self, self->sink_pad);

  if (gst_caps_is_empty (pictures))
    gst_caps_take (&pictures, gst_pad_get_pad_template_caps (self->src_pad));
  return pictures;
}

static gboolean
answer_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  ClikaInfer *self = CLIKA_INFER (parent);
  gboolean live;
  GstClockTime least, most;

  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS) {
    clika_query_answer_caps (query, get_src_caps (self));
    return TRUE;
  }
  if (!gst_pad_query_default (pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY) {
    gst_query_parse_latency (query, &live, &least, &most);
    GST_OBJECT_LOCK (self);
    GstClockTime own = live ? self->stats.latency : 0;
    GST_OBJECT_UNLOCK (self);
    gst_query_set_latency (query, live, least + own,
                           GST_CLOCK_TIME_IS_VALID (most) ? most + own : most);
  }
  return TRUE;
}

/* The upstream thread */

static GstFlowReturn
receive_frame (GstPad *pad G_GNUC_UNUSED, GstObject *parent, GstBuffer *buffer)
{
  ClikaInfer *self = CLIKA_INFER (parent);

  GST_OBJECT_LOCK (self);
  GstFlowReturn flow = self->flow;
  guint interval = self->interval;
  self->upstream_knows_flow = TRUE;
  GST_OBJECT_UNLOCK (self);

  if (flow == GST_FLOW_OK && GST_VIDEO_INFO_FORMAT (&self->info) == GST_VIDEO_FORMAT_UNKNOWN)
    flow = GST_FLOW_NOT_NEGOTIATED;
  if (!takes_frames (flow)) {
    gst_buffer_unref (buffer);
    return flow;
  }

  if (self->frames_since_analysed >= interval)
    self->frames_since_analysed = 0;
  gboolean analyse = self->frames_since_analysed++ == 0;
  return clika_queue_add_frame (self->queue, buffer, &self->info, analyse) ? flow
                                                                           : GST_FLOW_FLUSHING;
}

static gboolean
set_caps (ClikaInfer *self, GstEvent *event)
{
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  if (gst_structure_has_name (gst_caps_get_structure (caps, 0), SOUND_CAPS)) {
    g_autofree char *model = NULL;

    g_object_get (self, "model", &model, NULL);
    GST_ELEMENT_ERROR (
        self, STREAM, WRONG_TYPE,
        ("The model %s needs a picture, and the stream is sound (%s)", model, SOUND_CAPS), (NULL));
    set_flow (self, GST_FLOW_ERROR);
    return FALSE;
  }
  if (!gst_video_info_from_caps (&self->info, caps)) {
    gst_video_info_init (&self->info);
    return FALSE;
  }

  gboolean live = clika_pad_upstream_is_live (self->sink_pad);
  clika_queue_set_depth (self->queue, get_depth (self, live));
  GST_OBJECT_LOCK (self);
  self->live = live;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static gboolean
receive_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  ClikaInfer *self = CLIKA_INFER (parent);
  gboolean pushed;

  switch (GST_EVENT_TYPE (event)) {
  case GST_EVENT_FLUSH_START:
    pushed = gst_pad_push_event (self->src_pad, event);
    /* This event takes no stream lock, so the element may be stopping. */
    GST_OBJECT_LOCK (self);
    if (self->queue)
      clika_queue_set_flushing (self->queue, TRUE);
    GST_OBJECT_UNLOCK (self);
    gst_pad_pause_task (self->src_pad);
    return pushed;
  case GST_EVENT_FLUSH_STOP:
    clika_queue_set_flushing (self->queue, TRUE);
    gst_pad_pause_task (self->src_pad);
    pushed = gst_pad_push_event (self->src_pad, event);
    clika_queue_clear (self->queue, self->src_pad);
    GST_PAD_STREAM_LOCK (self->src_pad);
    if (gst_pad_is_active (self->src_pad))
      start_pushing (self);
    GST_PAD_STREAM_UNLOCK (self->src_pad);
    return pushed;
  case GST_EVENT_CAPS:
    if (!set_caps (self, event)) {
      gst_event_unref (event);
      return FALSE;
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
  return clika_queue_add_event (self->queue, event);
}

/* Padded and cropped frames are offered only if downstream offers them, since it gets the same
 * buffers. Upstream needs enough of them for the queue, and for the one on its way out. */
static gboolean
propose_allocation (ClikaInfer *self, GstQuery *query)
{
  guint held = get_depth (self, self->live) + 1;

  gst_pad_peer_query (self->src_pad, query);
  if (gst_query_get_n_allocation_pools (query) == 0)
    gst_query_add_allocation_pool (query, NULL, self->info.size, 0, 0);
  for (guint i = 0; i < gst_query_get_n_allocation_pools (query); i++) {
    g_autoptr (GstBufferPool) pool = NULL;
    guint size, least, most;

    gst_query_parse_nth_allocation_pool (query, i, &pool, &size, &least, &most);
    least = most > 0 ? MIN (least + held, most) : least + held;
    gst_query_set_nth_allocation_pool (query, i, pool, size, least, most);
  }
  return TRUE;
}

static gboolean
answer_sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  ClikaInfer *self = CLIKA_INFER (parent);

  /* Unlike buffers and events, these reach a pad that is not active. */
  if (GST_QUERY_IS_SERIALIZED (query) && !(self->queue && clika_queue_drain (self->queue)))
    return FALSE;

  switch (GST_QUERY_TYPE (query)) {
  case GST_QUERY_CAPS:
    clika_query_answer_caps (query, gst_caps_merge (get_picture_caps (self, self->src_pad),
                                                    gst_caps_new_empty_simple (SOUND_CAPS)));
    return TRUE;
  case GST_QUERY_ALLOCATION:
    return propose_allocation (self, query);
  default:
    return gst_pad_query_default (pad, parent, query);
  }
}

/* The element */

static gboolean
start (ClikaInfer *self)
{
  g_autoptr (GError) error = NULL;
  ClikaAnalyzer *analyzer = clika_settings_start (self->settings, &error);

  if (!analyzer) {
    clika_element_post_error (self, error);
    return FALSE;
  }

  ClikaContext *context = clika_model_get_context (clika_analyzer_get_model (analyzer));
  g_autoptr (ClikaDescription) description = clika_analyzer_get_description (analyzer);
  g_autofree char *settings = clika_description_to_string (description);
  GST_INFO_OBJECT (self, "running on %s with\n%s", clika_context_get_device (context), settings);

  gst_video_info_init (&self->info);
  self->warned_of_non_finite = FALSE;

  GST_PAD_STREAM_LOCK (self->sink_pad);
  GST_OBJECT_LOCK (self);
  g_clear_pointer (&self->context, clika_context_unref);
  self->context = clika_context_ref (context);
  self->queue = clika_queue_new (analyzer, get_depth (self, FALSE));
  self->stats = (ClikaStats){0};
  GST_OBJECT_UNLOCK (self);
  GST_PAD_STREAM_UNLOCK (self->sink_pad);
  return TRUE;
}

static void
stop (ClikaInfer *self)
{
  GST_PAD_STREAM_LOCK (self->sink_pad);
  GST_OBJECT_LOCK (self);
  ClikaQueue *queue = g_steal_pointer (&self->queue);
  GST_OBJECT_UNLOCK (self);
  GST_PAD_STREAM_UNLOCK (self->sink_pad);

  g_clear_pointer (&queue, clika_queue_free);
  clika_settings_stop (self->settings);
}

static gboolean
post_message (GstElement *element, GstMessage *message)
{
  clika_hold_early_error (message, CLIKA_INFER (element)->started);
  return GST_ELEMENT_CLASS (clika_infer_parent_class)->post_message (element, message);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  ClikaInfer *self = CLIKA_INFER (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !start (self))
    return GST_STATE_CHANGE_FAILURE;

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    self->started = g_get_monotonic_time ();
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (clika_infer_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    stop (self);
  return result;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  ClikaInfer *self = CLIKA_INFER (object);
  g_autoptr (GError) error = NULL;

  if (id == PROP_INTERVAL) {
    GST_OBJECT_LOCK (self);
    self->interval = g_value_get_uint (value);
    GST_OBJECT_UNLOCK (self);
  } else if (!clika_settings_set (self->settings, spec, value, &error)) {
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
                         ("%s stays as it was: %s", spec->name, error->message), (NULL));
  }
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  ClikaInfer *self = CLIKA_INFER (object);

  if (id >= PROP_FIRST_SETTING) {
    clika_settings_get (self->settings, spec, value);
    return;
  }
  GST_OBJECT_LOCK (self);
  if (id == PROP_INTERVAL)
    g_value_set_uint (value, self->interval);
  else
    g_value_take_boxed (
        value, clika_stats_to_structure (
                   &self->stats, self->context ? clika_context_get_device (self->context) : ""));
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  ClikaInfer *self = CLIKA_INFER (object);

  clika_settings_free (self->settings);
  g_clear_pointer (&self->context, clika_context_unref);
  G_OBJECT_CLASS (clika_infer_parent_class)->finalize (object);
}

static void
clika_infer_init (ClikaInfer *self)
{
  self->settings = clika_settings_new ();
  self->interval = 1;

  self->sink_pad = gst_pad_new_from_static_template (&sink_template, "sink");
  gst_pad_set_chain_function (self->sink_pad, receive_frame);
  gst_pad_set_event_function (self->sink_pad, receive_event);
  gst_pad_set_query_function (self->sink_pad, answer_sink_query);
  gst_element_add_pad (GST_ELEMENT (self), self->sink_pad);

  self->src_pad = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_set_activatemode_function (self->src_pad, activate_src);
  gst_pad_set_query_function (self->src_pad, answer_src_query);
  gst_element_add_pad (GST_ELEMENT (self), self->src_pad);
}

static void
clika_infer_class_init (ClikaInferClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  GST_DEBUG_CATEGORY_INIT (clika_infer_debug, "clikainfer", 0, "Clika inference");
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  element_class->change_state = change_state;
  element_class->post_message = post_message;

  g_object_class_install_property (
      object_class, PROP_INTERVAL,
      g_param_spec_uint ("interval", NULL, "Analyse every Nth frame, and mark the rest as skipped",
                         1, G_MAXINT, 1, CLIKA_PARAM_LIVE));
  g_object_class_install_property (
      object_class, PROP_STATS,
      g_param_spec_boxed ("stats", NULL, "The device in use, and totals since the last start",
                          GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
  clika_settings_install_properties (object_class, PROP_FIRST_SETTING);

  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Clika inference", "Filter/Analyzer/Video",
      "Runs an ONNX model on each frame, and attaches the results", CLIKA_AUTHOR);
}
