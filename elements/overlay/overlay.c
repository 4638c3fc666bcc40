/* clikaoverlay: a filter that paints in place, and a converter for what follows. */
#include "elements/common/element.h"
#include "elements/elements.h"
#include "elements/interop/regions.h"
#include "elements/overlay/blur.h"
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
  char *font, *blur_text; /* GRefString */
  guint64 bytes_copied;

  /* Of the streaming thread. */
  GstVideoInfo info;
  ClikaPainter *painter; /* made on first use, since finding fonts takes a while */
  ClikaBlur *blur;
  char *blur_in_use; /* the GRefString that it was made from */
  gboolean warned, warned_of_blur;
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
  PROP_BLUR,
  PROP_STATS,
};

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_DRAWN_CAPS));
static GstStaticPadTemplate painted_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_DRAWN_CAPS));
static GstStaticPadTemplate converted_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-raw"));

/* The filter */

/* Takes the reference to @text. */
static void
update_blur (ClikaOverlayFilter *self, char *text)
{
  if (text != self->blur_in_use) {
    g_clear_pointer (&self->blur, clika_blur_free);
    self->blur = clika_blur_new (text);
    self->warned_of_blur = FALSE;
  }
  g_clear_pointer (&self->blur_in_use, g_ref_string_release);
  self->blur_in_use = text;
}

static void
explain_blur (ClikaOverlayFilter *self, const ClikaResults *results)
{
  if (self->warned_of_blur || !results || clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED)
    return;

  const char *unknown = clika_blur_find_uncovered (self->blur, results);
  self->warned_of_blur = unknown != NULL;
  if (unknown)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
                         ("blur has '%s', which no detector before this element reports, so frames "
                          "are blurred whole",
                          unknown),
                         (NULL));
}

/* Pixels that the decoder or another branch still holds are copied by this. */
static gboolean
map_for_writing (ClikaOverlayFilter *self, GstBuffer *buffer, ClikaPicture *picture, GError **error)
{
  const gboolean shared = !gst_buffer_is_all_memory_writable (buffer) ||
                          (gst_buffer_n_memory (buffer) > 0 &&
                           GST_MEMORY_IS_READONLY (gst_buffer_peek_memory (buffer, 0)));

  if (!clika_picture_map (picture, buffer, &self->info, GST_MAP_READWRITE, error))
    return FALSE;
  GST_OBJECT_LOCK (self);
  self->bytes_copied += shared ? gst_buffer_get_size (buffer) : picture->bytes_copied;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

/* The base class gives the buffer a header of its own. A frame with nothing to draw is never
 * mapped. */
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
  char *blur_text = g_ref_string_acquire (self->blur_text);
  GST_OBJECT_UNLOCK (self);

  update_blur (self, blur_text);
  const gboolean blurs = self->blur && clika_blur_is_needed (self->blur, results);
  const gboolean draws =
      results && show &&
      (clika_results_found_something (results) || clika_results_get_n_counters (results) > 0);
  if (!blurs && !draws)
    return GST_FLOW_OK;
  if (!map_for_writing (self, buffer, &picture, &error)) {
    clika_element_post_error (self, error);
    return GST_FLOW_ERROR;
  }

  if (blurs) {
    explain_blur (self, results);
    clika_blur_apply (self->blur, &picture, results);
  }
  if (draws) {
    if (!self->painter)
      self->painter = clika_painter_new ();
    /* A tint would spoil the foreground that the blur sets off. */
    if (blurs && clika_results_get_n_maps (results) > 0)
      show &= ~CLIKA_SHOW_MASKS;
    clika_painter_paint (self->painter, &picture, results, show, font);
  }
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
  ClikaOverlayFilter *self = CLIKA_OVERLAY_FILTER (transform);

  self->warned = self->warned_of_blur = FALSE;
  GST_OBJECT_LOCK (self);
  self->bytes_copied = 0;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static void
finalize_filter (GObject *object)
{
  ClikaOverlayFilter *self = CLIKA_OVERLAY_FILTER (object);

  g_clear_pointer (&self->painter, clika_painter_free);
  g_clear_pointer (&self->blur, clika_blur_free);
  g_clear_pointer (&self->blur_in_use, g_ref_string_release);
  g_ref_string_release (self->blur_text);
  g_ref_string_release (self->font);
  G_OBJECT_CLASS (clika_overlay_filter_parent_class)->finalize (object);
}

static void
clika_overlay_filter_init (ClikaOverlayFilter *self)
{
  self->show = CLIKA_SHOW_ALL;
  self->font = g_ref_string_new (DEFAULT_FONT);
  self->blur_text = g_ref_string_new ("");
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
    const char *text = g_value_get_string (value), *fallback = id == PROP_FONT ? DEFAULT_FONT : "";
    char **field = id == PROP_FONT ? &filter->font : &filter->blur_text;

    g_ref_string_release (*field);
    *field = g_ref_string_new (text ? text : fallback);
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
  else if (id == PROP_STATS)
    g_value_take_boxed (value, gst_structure_new ("stats", "bytes-copied", G_TYPE_UINT64,
                                                  filter->bytes_copied, NULL));
  else
    g_value_set_string (value, id == PROP_FONT ? filter->font : filter->blur_text);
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
      {CLIKA_SHOW_MASKS, "Masks, mattes and maps of classes", "masks"},
      {CLIKA_SHOW_SKELETONS, "The bones of bodies and hands", "skeletons"},
      {CLIKA_SHOW_IDS, "Each track's id, and a colour of its own", "ids"},
      {CLIKA_SHOW_ZONES, "The tracker's lines and zones", "zones"},
      {CLIKA_SHOW_COUNTS, "Their names and counts", "counts"},
      {CLIKA_SHOW_TEXT, "Text that was read", "text"},
      {0, "Nothing", "none"},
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
      g_param_spec_string (
          "font", NULL,
          "A Pango font description. Its size is in pixels, up to 400, and follows the "
          "frame's if left out",
          DEFAULT_FONT, CLIKA_PARAM_LIVE));
  g_object_class_install_property (
      object_class, PROP_BLUR,
      g_param_spec_string (
          "blur", NULL,
          "The labels to blur, separated by commas, or background. A frame without "
          "results for them is blurred whole",
          "", CLIKA_PARAM_LIVE));
  g_object_class_install_property (
      object_class, PROP_STATS,
      g_param_spec_boxed ("stats", NULL, "The bytes copied since the last start",
                          GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));

  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &converted_template);
  gst_element_class_set_static_metadata (element_class, "Clika overlay", "Filter/Editor/Video",
                                         "Draws results on the frame, or blurs them", CLIKA_AUTHOR);
}
