/* clikatrack: gives each frame's results to a tracker, and puts its answer in their place. */
#include "elements/common/element.h"
#include "elements/common/picture.h"
#include "elements/elements.h"
#include "elements/interop/regions.h"

#include <clika/tracker.h>
#include <gst/base/gstbasetransform.h>

#define CLIKA_TYPE_TRACK (clika_track_get_type ())
G_DECLARE_FINAL_TYPE (ClikaTrack, clika_track, CLIKA, TRACK, GstBaseTransform)

enum {
  PROP_CLASSES = 1,
  PROP_LINES,
  PROP_ZONES,
  PROP_LOST_TIME,
  PROP_ANCHOR,
};

struct _ClikaTrack {
  GstBaseTransform parent;

  /* Guarded by the object lock. */
  char *texts[PROP_ZONES + 1];
  double lost_time;
  ClikaAnchor anchor;

  /* Of the streaming thread. */
  ClikaTracker *tracker;
  GstVideoInfo info;
  gint64 time;
  gboolean warned_of_no_results, checked_classes;
};

G_DEFINE_FINAL_TYPE (ClikaTrack, clika_track, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (clikatrack, "clikatrack", GST_RANK_NONE, CLIKA_TYPE_TRACK)

#define CAPS "video/x-raw; video/x-raw(ANY)"
/* For frames with neither time stamps nor a rate. */
#define USUAL_FRAME_RATE 25

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (CAPS));
static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CAPS));

static void
keep_time (ClikaTrack *self, GstBuffer *buffer)
{
  const GstVideoInfo *info = &self->info;

  if (GST_BUFFER_PTS_IS_VALID (buffer))
    self->time = (gint64) MIN (GST_BUFFER_PTS (buffer), G_MAXINT64 / 2);
  else if (info->fps_n > 0)
    self->time += (gint64) gst_util_uint64_scale_int (GST_SECOND, info->fps_d, info->fps_n);
  else
    self->time += GST_SECOND / USUAL_FRAME_RATE;
}

static void
check_classes (ClikaTrack *self, const ClikaResults *results)
{
  if (self->checked_classes || clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED)
    return;

  const char *unknown = clika_tracker_find_unknown_class (self->tracker, results);
  self->checked_classes = TRUE;
  if (unknown)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
                         ("classes has '%s', which no model before this element reports", unknown),
                         (NULL));
}

static GstFlowReturn
track_frame (GstBaseTransform *transform, GstBuffer *buffer)
{
  ClikaTrack *self = CLIKA_TRACK (transform);
  g_autoptr (ClikaResults) results =
      clika_element_expect_results (self, buffer, &self->info, &self->warned_of_no_results);

  keep_time (self, buffer);
  if (!results)
    return GST_FLOW_OK;
  check_classes (self, results);

  g_autoptr (ClikaResults) tracked = clika_tracker_update (self->tracker, results, self->time);
  clika_export_results (buffer, tracked);
  return GST_FLOW_OK;
}

static gboolean
set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same_caps G_GNUC_UNUSED)
{
  return clika_video_info_from_caps (&CLIKA_TRACK (transform)->info, caps);
}

static gboolean
receive_event (GstBaseTransform *transform, GstEvent *event)
{
  ClikaTrack *self = CLIKA_TRACK (transform);
  const GstEventType type = GST_EVENT_TYPE (event);

  if ((type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) && self->tracker)
    clika_tracker_restart (self->tracker);
  return GST_BASE_TRANSFORM_CLASS (clika_track_parent_class)->sink_event (transform, event);
}

static gboolean
start (GstBaseTransform *transform)
{
  ClikaTrack *self = CLIKA_TRACK (transform);
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  const ClikaTrackerOptions options = {self->texts[PROP_CLASSES], self->lost_time,
                                       self->texts[PROP_LINES], self->texts[PROP_ZONES],
                                       self->anchor};
  self->tracker = clika_tracker_new (&options, &error);
  GST_OBJECT_UNLOCK (self);

  self->warned_of_no_results = self->checked_classes = FALSE;
  if (error)
    clika_element_post_error (self, error);
  return error == NULL;
}

static gboolean
stop (GstBaseTransform *transform)
{
  g_clear_pointer (&CLIKA_TRACK (transform)->tracker, clika_tracker_free);
  return TRUE;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaTrack *self = CLIKA_TRACK (object);

  GST_OBJECT_LOCK (self);
  if (id == PROP_LOST_TIME) {
    self->lost_time = g_value_get_double (value);
  } else if (id == PROP_ANCHOR) {
    self->anchor = g_value_get_enum (value);
  } else {
    g_free (self->texts[id]);
    self->texts[id] = g_value_dup_string (value);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaTrack *self = CLIKA_TRACK (object);

  GST_OBJECT_LOCK (self);
  if (id == PROP_LOST_TIME)
    g_value_set_double (value, self->lost_time);
  else if (id == PROP_ANCHOR)
    g_value_set_enum (value, self->anchor);
  else
    g_value_set_string (value, self->texts[id]);
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  ClikaTrack *self = CLIKA_TRACK (object);

  for (gsize i = 0; i < G_N_ELEMENTS (self->texts); i++)
    g_free (self->texts[i]);
  G_OBJECT_CLASS (clika_track_parent_class)->finalize (object);
}

static void
clika_track_init (ClikaTrack *self)
{
  self->lost_time = CLIKA_DEFAULT_LOST_TIME;
}

static void
clika_track_class_init (ClikaTrackClass *klass)
{
  static const GEnumValue anchor_values[] = {
      {CLIKA_ANCHOR_CENTER, "The middle of the box", "center"},
      {CLIKA_ANCHOR_BOTTOM, "The middle of its lower edge: a person's feet", "bottom"},
      {0},
  };
  GParamSpec *specs[] = {
      [PROP_CLASSES] = g_param_spec_string ("classes", NULL,
                                            "The labels or class numbers that get ids and are "
                                            "counted, separated by commas. Default: all",
                                            NULL, CLIKA_PARAM_AT_START),
      [PROP_LINES] = g_param_spec_string (
          "lines", NULL,
          "Lines to count crossings at, as name:x,y,x,y;... in fractions of the frame", NULL,
          CLIKA_PARAM_AT_START),
      [PROP_ZONES] = g_param_spec_string (
          "zones", NULL,
          "Polygons to count objects in, as name:x,y,x,y,x,y;... in fractions of the frame", NULL,
          CLIKA_PARAM_AT_START),
      [PROP_LOST_TIME] = g_param_spec_double (
          "lost-time", NULL, "Seconds for which an object that is not seen keeps its id", 0.001,
          CLIKA_LONGEST_LOST_TIME, CLIKA_DEFAULT_LOST_TIME, CLIKA_PARAM_AT_START),
      [PROP_ANCHOR] = g_param_spec_enum ("anchor", NULL,
                                         "The point of a box that crosses lines and enters zones",
                                         g_enum_register_static ("ClikaTrackAnchor", anchor_values),
                                         CLIKA_ANCHOR_CENTER, CLIKA_PARAM_AT_START),
  };
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  transform_class->start = start;
  transform_class->stop = stop;
  transform_class->set_caps = set_caps;
  transform_class->sink_event = receive_event;
  transform_class->transform_ip = track_frame;

  g_object_class_install_properties (object_class, G_N_ELEMENTS (specs), specs);
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (
      element_class, "Clika tracker", "Filter/Analyzer/Video",
      "Gives objects lasting ids, and counts them at lines and in zones", CLIKA_AUTHOR);
}
