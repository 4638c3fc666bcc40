#include "elements/common/sound.h"

#define YIELDS "clika-yields"
#define LAST_RESULTS "clika-last-results"

GstCaps *
clika_sound_input_to_caps (const ClikaSoundInput *input)
{
  GstCaps *caps = gst_caps_from_string (CLIKA_SOUND_CAPS);

  gst_caps_set_simple (caps, "rate", G_TYPE_INT, input->rate, "channels", G_TYPE_INT,
                       input->channels, NULL);
  return caps;
}

gsize
clika_listener_hear_buffer (ClikaListener *listener, GstBuffer *buffer, ClikaSoundPiece *piece,
                            GPtrArray *results, GError **error)
{
  const gboolean is_merged = gst_buffer_n_memory (buffer) > 1;
  GstMapInfo map;

  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ,
                 "A buffer of sound cannot be read");
    return 0;
  }

  /* A buffer may begin at any byte of a file. */
  g_autofree float *aligned =
      GPOINTER_TO_SIZE (map.data) % sizeof (float) ? g_memdup2 (map.data, map.size) : NULL;
  const gsize copied = aligned || is_merged ? map.size : 0;
  piece->samples = aligned ? aligned : (const float *) map.data;
  piece->n_frames = map.size / sizeof (float) / clika_listener_get_input (listener)->channels;
  piece->time = (gint64) GST_BUFFER_PTS (buffer);
  clika_listener_hear (listener, piece, results, error);
  piece->samples = NULL;
  gst_buffer_unmap (buffer, &map);
  return copied;
}

GstFlowReturn
clika_pad_push_with_results (GstPad *src_pad, GstBuffer *buffer)
{
  if (gst_buffer_get_size (buffer) > 0)
    return gst_pad_push (src_pad, buffer);

  GstEvent *spare = gst_event_new_custom (
      GST_EVENT_CUSTOM_DOWNSTREAM,
      gst_structure_new (LAST_RESULTS, "buffer", GST_TYPE_BUFFER, buffer, NULL));
  const GstFlowReturn flow = gst_pad_push (src_pad, buffer);
  gst_pad_push_event (src_pad, spare);
  return flow;
}

static GstPadProbeReturn
recover_results (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  gboolean *has_arrived = user_data;
  GstBuffer *buffer;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    *has_arrived = gst_buffer_get_size (info->data) == 0;
    return GST_PAD_PROBE_OK;
  }
  if (!gst_event_has_name (info->data, LAST_RESULTS))
    return GST_PAD_PROBE_OK;
  if (!*has_arrived && gst_structure_get (gst_event_get_structure (info->data), "buffer",
                                          GST_TYPE_BUFFER, &buffer, NULL))
    gst_pad_chain (pad, buffer);
  *has_arrived = FALSE;
  return GST_PAD_PROBE_DROP;
}

void
clika_pad_recover_results (GstPad *sink_pad)
{
  gst_pad_add_probe (sink_pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                     recover_results, g_new0 (gboolean, 1), g_free);
}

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
