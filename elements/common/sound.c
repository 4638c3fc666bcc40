#include "elements/common/sound.h"

#define YIELDS "clika-yields"

static GstCaps *
get_yields (GstQuery *query)
{
  GstCaps *caps = NULL;

  gst_structure_get (gst_query_get_structure (query), "caps", GST_TYPE_CAPS, &caps, NULL);
  return caps ? caps : gst_caps_new_empty ();
}

/* The query gathers its answer on the way, so it does not matter that the source refuses it. */
GstCaps *
clika_pad_query_yields (GstPad *sink_pad)
{
  g_autoptr (GstQuery) query =
      gst_query_new_custom (GST_QUERY_CUSTOM, gst_structure_new_empty (YIELDS));

  gst_pad_peer_query (sink_pad, query);
  return get_yields (query);
}

gboolean
clika_query_is_for_yields (GstQuery *query)
{
  const GstStructure *structure = gst_query_get_structure (query);

  return GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM && structure &&
         gst_structure_has_name (structure, YIELDS);
}

void
clika_query_add_yield (GstQuery *query, const char *caps)
{
  g_autoptr (GstCaps) all = gst_caps_merge (get_yields (query), gst_caps_from_string (caps));

  gst_structure_set (gst_query_writable_structure (query), "caps", GST_TYPE_CAPS, all, NULL);
}
