/* clikaoverlay: a filter that paints in place, and a converter for what follows. */
#include "elements/common/element.h"
#include "elements/elements.h"
#include "elements/overlay/painter.h"

#include <gst/base/gstbasetransform.h>

#define DEFAULT_FONT "Sans Bold"

#define CLIKA_TYPE_OVERLAY_FILTER (clika_overlay_filter_get_type ())
G_DECLARE_FINAL_TYPE (ClikaOverlayFilter, clika_overlay_filter, CLIKA, OVERLAY_FILTER,
                      GstBaseTransform)

struct _ClikaOverlayFilter {
  GstBaseTransform parent;

  /* Guarded by the object lock. */
  ClikaShow show;
  char *font; /* a GRefString */

  /* Of the streaming thread. */
  GstVideoInfo info;
  ClikaStencils *stencils; /* made on first use, since finding fonts takes a while */
  gboolean warned;
};

#define CLIKA_TYPE_OVERLAY (clika_overlay_get_type ())
G_DECLARE_FINAL_TYPE (ClikaOverlay, clika_overlay, CLIKA, OVERLAY, GstBin)

struct _ClikaOverlay {
  GstBin parent;
  ClikaOverlayFilter *filter;
};

G_DEFINE_FINAL_TYPE (ClikaOverlayFilter, clika_overlay_filter, GST_TYPE_BASE_TRANSFORM)
G_DEFINE_FINAL_TYPE (ClikaOverlay, clika_overlay, GST_TYPE_BIN)
GST_ELEMENT_REGISTER_DEFINE (clikaoverlay, "clikaoverlay", GST_RANK_NONE, CLIKA_TYPE_OVERLAY)

enum {
  PROP_SHOW = 1,
  PROP_FONT,
};

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_PICTURE_CAPS));
static GstStaticPadTemplate painted_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_PICTURE_CAPS));
static GstStaticPadTemplate converted_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-raw"));

/* The filter */

/* The base class gives the buffer a header of its own. Pixels that another branch shares are
 * copied when they are mapped for writing, so a frame with nothing to draw is never mapped. */
static GstFlowReturn
paint (GstBaseTransform *transform, GstBuffer *buffer)
{
  ClikaOverlayFilter *self = CLIKA_OVERLAY_FILTER (transform);
  g_autoptr (ClikaResults) results =
      clika_element_expect_results (self, buffer, &self->info, &self->warned);
  g_autoptr (GError) error = NULL;
  ClikaPicture picture;

  GST_OBJECT_LOCK (self);
  ClikaShow show = self->show;
  g_autoptr (GRefString) font = g_ref_string_acquire (self->font);
  GST_OBJECT_UNLOCK (self);

  if (!results || !show ||
      clika_results_get_n_objects (results) + clika_results_get_n_classes (results) == 0)
    return GST_FLOW_OK;
  if (!clika_picture_map (&picture, buffer, &self->info, GST_MAP_READWRITE, &error)) {
    clika_element_post_error (self, error);
    return GST_FLOW_ERROR;
  }

  if (!self->stencils)
    self->stencils = clika_stencils_new ();
  clika_paint_results (&picture, results, show, font, self->stencils);
  clika_picture_unmap (&picture);
  return GST_FLOW_OK;
}

static gboolean
set_caps (GstBaseTransform *transform, GstCaps *caps, GstCaps *same_caps G_GNUC_UNUSED)
{
  return gst_video_info_from_caps (&CLIKA_OVERLAY_FILTER (transform)->info, caps);
}

static gboolean
start (GstBaseTransform *transform)
{
  CLIKA_OVERLAY_FILTER (transform)->warned = FALSE;
  return TRUE;
}

static void
finalize_filter (GObject *object)
{
  ClikaOverlayFilter *self = CLIKA_OVERLAY_FILTER (object);

  g_clear_pointer (&self->stencils, clika_stencils_free);
  g_ref_string_release (self->font);
  G_OBJECT_CLASS (clika_overlay_filter_parent_class)->finalize (object);
}

static void
clika_overlay_filter_init (ClikaOverlayFilter *self)
{
  self->show = CLIKA_SHOW_ALL;
  self->font = g_ref_string_new (DEFAULT_FONT);
}

static void
clika_overlay_filter_class_init (ClikaOverlayFilterClass *klass)
{
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = finalize_filter;
  transform_class->start = start;
  transform_class->set_caps = set_caps;
  transform_class->transform_ip = paint;
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &sink_template);
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &painted_template);
}

/* The bin */

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaOverlayFilter *filter = CLIKA_OVERLAY (object)->filter;

  GST_OBJECT_LOCK (filter);
  if (id == PROP_SHOW) {
    filter->show = g_value_get_flags (value);
  } else {
    const char *font = g_value_get_string (value);

    g_ref_string_release (filter->font);
    filter->font = g_ref_string_new (font ? font : DEFAULT_FONT);
  }
  GST_OBJECT_UNLOCK (filter);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec G_GNUC_UNUSED)
{
  ClikaOverlayFilter *filter = CLIKA_OVERLAY (object)->filter;

  GST_OBJECT_LOCK (filter);
  if (id == PROP_SHOW)
    g_value_set_flags (value, filter->show);
  else
    g_value_set_string (value, filter->font);
  GST_OBJECT_UNLOCK (filter);
}

static void
clika_overlay_init (ClikaOverlay *self)
{
  GstElement *filter = g_object_new (CLIKA_TYPE_OVERLAY_FILTER, "name", "painter", NULL);
  GstElement *converter = clika_bin_add_new (self, "videoconvert");

  self->filter = CLIKA_OVERLAY_FILTER (filter);
  gst_bin_add (GST_BIN (self), filter);
  if (converter)
    gst_element_link_pads_full (filter, "src", converter, "sink", GST_PAD_LINK_CHECK_NOTHING);
  clika_ghost_pad_aim (clika_bin_add_ghost_pad (self, "sink"), filter);
  clika_ghost_pad_aim (clika_bin_add_ghost_pad (self, "src"), converter ? converter : filter);
}

static void
clika_overlay_class_init (ClikaOverlayClass *klass)
{
  static const GFlagsValue show_values[] = {
      {CLIKA_SHOW_BOXES, "A box around each object", "boxes"},
      {CLIKA_SHOW_LABELS, "Each object's label", "labels"},
      {CLIKA_SHOW_SCORES, "Scores, as percentages", "scores"},
      {CLIKA_SHOW_KEYPOINTS, "Keypoints, such as a face's eyes", "keypoints"},
      {CLIKA_SHOW_CLASSES, "A classifier's top class", "classes"},
      {0},
  };
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  g_object_class_install_property (
      object_class, PROP_SHOW,
      g_param_spec_flags ("show", NULL, "What to draw",
                          g_flags_register_static ("ClikaOverlayShow", show_values), CLIKA_SHOW_ALL,
                          CLIKA_PARAM_LIVE));
  g_object_class_install_property (
      object_class, PROP_FONT,
      g_param_spec_string ("font", NULL,
                           "A Pango font description. Its size is in pixels, and follows the "
                           "frame's if left out",
                           DEFAULT_FONT, CLIKA_PARAM_LIVE));

  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &converted_template);
  gst_element_class_set_static_metadata (element_class, "Clika overlay", "Filter/Editor/Video",
                                         "Draws results on the frame", CLIKA_AUTHOR);
}
