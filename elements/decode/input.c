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

/* All that the installed elements of @type take. */
static GstCaps *
list_sink_caps (GstElementFactoryListType type)
{
  GList *factories = gst_element_factory_list_get_elements (type, GST_RANK_MARGINAL);
  GstCaps *all = gst_caps_new_empty ();

  for (const GList *factory = factories; factory; factory = factory->next)
    for (const GList *pad = gst_element_factory_get_static_pad_templates (factory->data); pad;
         pad = pad->next) {
      GstStaticPadTemplate *template = pad->data;
      g_autoptr (GstCaps) caps =
          template->direction == GST_PAD_SINK ? gst_static_pad_template_get_caps (template) : NULL;

      if (caps && !gst_caps_is_any (caps))
        gst_caps_append (all, g_steal_pointer (&caps));
    }
  gst_plugin_feature_list_free (factories);
  return all;
}

static gpointer
list_containers (gpointer unused G_GNUC_UNUSED)
{
  GstCaps *containers = list_sink_caps (GST_ELEMENT_FACTORY_TYPE_DEMUXER);

  GST_MINI_OBJECT_FLAG_SET (containers, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return containers;
}

gboolean
clika_track_may_hold (const GstCaps *caps, ClikaTrackKind wanted)
{
  static GOnce containers = G_ONCE_INIT;
  ClikaTrackKind kind = clika_track_kind (caps);

  return kind == wanted || kind == CLIKA_TRACK_UNKNOWN ||
         (kind == CLIKA_TRACK_PICTURE &&
          gst_caps_can_intersect (caps, g_once (&containers, list_containers, NULL)));
}

GError *
clika_track_explain_missing (ClikaTrackKind wanted, const char *input, const GstCaps *found)
{
  ClikaTrackKind kind = found ? clika_track_kind (found) : CLIKA_TRACK_UNKNOWN;

  if (kind > CLIKA_TRACK_SOUND)
    return g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE, "%s has no %s", input,
                        wanted == CLIKA_TRACK_SOUND ? "sound" : "picture");

  const char *type = gst_structure_get_name (gst_caps_get_structure (found, 0));
  if (kind == wanted)
    return g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND,
                        "%s is %s, for which no GStreamer decoder is installed", input, type);
  return g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE,
                      wanted == CLIKA_TRACK_SOUND
                          ? "%s has a picture (%s) but no sound, and clikaaudio needs sound"
                          : "%s has sound (%s) but no picture, and clikadecode needs a picture",
                      input, type);
}

static gpointer
list_encoded_types (gpointer data)
{
  ClikaTrackKind wanted = GPOINTER_TO_INT (data);
  g_autoptr (GstCaps) decodable = list_sink_caps (GST_ELEMENT_FACTORY_TYPE_DECODABLE);
  GstCaps *types = gst_caps_new_simple ("application/x-rtp", "media", G_TYPE_STRING,
                                        wanted == CLIKA_TRACK_SOUND ? "audio" : "video", NULL);

  for (guint i = 0; i < gst_caps_get_size (decodable); i++) {
    g_autoptr (GstCaps) caps = gst_caps_copy_nth (decodable, i);
    const char *name = gst_structure_get_name (gst_caps_get_structure (caps, 0));

    if (clika_track_may_hold (caps, wanted) && !g_str_equal (name, "application/x-rtp") &&
        !g_str_has_suffix (name, "/x-raw"))
      types = gst_caps_merge_structure (types, gst_structure_new_empty (name));
  }
  GST_MINI_OBJECT_FLAG_SET (types, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return types;
}

GstCaps *
clika_input_get_encoded_caps (ClikaTrackKind wanted)
{
  static GOnce once[] = {[CLIKA_TRACK_PICTURE] = G_ONCE_INIT, [CLIKA_TRACK_SOUND] = G_ONCE_INIT};

  return gst_caps_ref (g_once (&once[wanted], list_encoded_types, GINT_TO_POINTER (wanted)));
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
