#include "elements/decode/input.h"

#include "elements/common/picture.h"

#include <math.h>
#include <string.h>

enum {
  FLUENT_FRAME_RATE = 24,
  PREFERRED_FRAME_RATE = 30,
  PREFERRED_AREA = 1280 * 720,
};

static ClikaTrackKind
get_kind (const GstStructure *structure)
{
  static const struct {
    const char *prefix;
    ClikaTrackKind kind;
  } kinds[] = {
      {"video", CLIKA_TRACK_PICTURE},      {"image", CLIKA_TRACK_PICTURE},
      {"audio", CLIKA_TRACK_SOUND},        {"text", CLIKA_TRACK_TEXT},
      {"sub", CLIKA_TRACK_TEXT},           {"application/x-sub", CLIKA_TRACK_TEXT},
      {"closedcaption", CLIKA_TRACK_TEXT},
  };
  const char *media = gst_structure_get_string (structure, "media");
  const char *name = media ? media : gst_structure_get_name (structure);

  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++)
    if (g_str_has_prefix (name, kinds[i].prefix))
      return kinds[i].kind;
  return CLIKA_TRACK_UNKNOWN;
}

ClikaTrackKind
clika_track_kind (const GstCaps *caps)
{
  return gst_caps_get_size (caps) > 0 ? get_kind (gst_caps_get_structure (caps, 0))
                                      : CLIKA_TRACK_UNKNOWN;
}

static GstCaps *
merge_type_names (GstCaps *names, GstStaticPadTemplate *template)
{
  g_autoptr (GstCaps) caps = gst_static_pad_template_get_caps (template);

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const GstStructure *structure = gst_caps_get_structure (caps, i);
    const char *name = gst_structure_get_name (structure);
    ClikaTrackKind kind = get_kind (structure);

    if ((kind == CLIKA_TRACK_PICTURE || kind == CLIKA_TRACK_UNKNOWN) &&
        !g_str_equal (name, "application/x-rtp") && !g_str_equal (name, "video/x-raw"))
      names = gst_caps_merge_structure (names, gst_structure_new_empty (name));
  }
  return names;
}

static gpointer
list_encoded_types (gpointer unused G_GNUC_UNUSED)
{
  GstCaps *names = gst_caps_from_string ("application/x-rtp, media = (string) video");
  GList *factories =
      gst_element_factory_list_get_elements (GST_ELEMENT_FACTORY_TYPE_DECODABLE, GST_RANK_MARGINAL);

  for (const GList *factory = factories; factory; factory = factory->next)
    for (const GList *pad = gst_element_factory_get_static_pad_templates (factory->data); pad;
         pad = pad->next)
      if (((GstStaticPadTemplate *) pad->data)->direction == GST_PAD_SINK)
        names = merge_type_names (names, pad->data);
  gst_plugin_feature_list_free (factories);
  GST_MINI_OBJECT_FLAG_SET (names, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return names;
}

GstCaps *
clika_input_get_encoded_caps (void)
{
  static GOnce once = G_ONCE_INIT;

  return gst_caps_ref (g_once (&once, list_encoded_types, NULL));
}

/* Lower is better; infinite for a mode that cannot be rated or used. */
static double
rate_mode (const GstCaps *mode)
{
  static GstStaticCaps by_effort[] = {
      GST_STATIC_CAPS (CLIKA_PICTURE_CAPS),
      GST_STATIC_CAPS ("image/jpeg"),
      GST_STATIC_CAPS ("video/x-raw; video/x-h264"),
  };
  const GstStructure *structure = gst_caps_get_structure (mode, 0);
  int width, height, frames, seconds;

  if (!gst_structure_get_int (structure, "width", &width) ||
      !gst_structure_get_int (structure, "height", &height) ||
      !gst_structure_get_fraction (structure, "framerate", &frames, &seconds))
    return INFINITY;

  double missing_frames = fmax (FLUENT_FRAME_RATE - (double) frames / seconds, 0);
  double size_distance = fabs (log ((double) width * height / PREFERRED_AREA));
  for (guint effort = 0; effort < G_N_ELEMENTS (by_effort); effort++) {
    g_autoptr (GstCaps) caps = gst_static_caps_get (&by_effort[effort]);

    if (gst_caps_can_intersect (mode, caps))
      return missing_frames + size_distance + 0.01 * effort;
  }
  return INFINITY;
}

GstCaps *
clika_input_choose_camera_mode (const GstCaps *offered)
{
  GstCaps *best = gst_caps_new_empty ();
  double best_rating = INFINITY;

  if (gst_caps_get_size (offered) < 2)
    return best;
  for (guint i = 0; i < gst_caps_get_size (offered); i++) {
    g_autoptr (GstCaps) mode = gst_caps_copy_nth (offered, i);
    GstStructure *structure = gst_caps_get_structure (mode, 0);

    if (gst_structure_has_field (structure, "framerate"))
      gst_structure_fixate_field_nearest_fraction (structure, "framerate", PREFERRED_FRAME_RATE, 1);
    double rating = rate_mode (mode);
    if (rating < best_rating) {
      best_rating = rating;
      gst_caps_replace (&best, mode);
    }
  }
  return best;
}
