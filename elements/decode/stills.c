#include "elements/decode/stills.h"

#include <gst/base/gstadapter.h>
#include <gst/video/video.h>
#include <string.h>

#define MAX_PICTURE_SIZE (G_GINT64_CONSTANT (1) << 30)
#define PNG_DEPTH_OFFSET 24

/* -1 unless the pad's peer reads one file. */
static gint64
get_file_size (GstPad *pad)
{
  gint64 size;

  return gst_pad_peer_query_duration (pad, GST_FORMAT_BYTES, &size) ? size : -1;
}

static gboolean
takes_unparsed_picture (GstPad *pad)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  const GstStructure *type = caps ? gst_caps_get_structure (caps, 0) : NULL;
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (pad, GST_EVENT_SEGMENT, 0);
  const GstSegment *segment = NULL;

  if (event)
    gst_event_parse_segment (event, &segment);
  return type && g_str_has_prefix (gst_structure_get_name (type), "image/") &&
         !(segment && segment->format == GST_FORMAT_TIME);
}

static GstPadProbeReturn
gather (GstPad *pad, GstPadProbeInfo *probe, gpointer pieces)
{
  gint64 size = takes_unparsed_picture (pad) ? get_file_size (pad) : -1;

  if (size <= 0 || size > MAX_PICTURE_SIZE)
    return GST_PAD_PROBE_REMOVE;
  if (GST_BUFFER_OFFSET (probe->data) == 0)
    gst_adapter_clear (pieces);
  gst_adapter_push (pieces, gst_buffer_ref (probe->data));
  if (gst_adapter_available (pieces) < (gsize) size)
    return GST_PAD_PROBE_DROP;

  gst_buffer_unref (probe->data);
  probe->data = gst_adapter_take_buffer (pieces, size);
  return GST_PAD_PROBE_OK;
}

void
clika_feed_whole_pictures (GstElement *decoder)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (decoder, "sink");

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, gather, gst_adapter_new (), g_object_unref);
}

/* Each row is to begin with an opaque alpha. The last blue is lost, and its neighbour stands in. */
static GstPadProbeReturn
shift_rows (GstPad *pad, GstPadProbeInfo *probe, gpointer is_deep_rgb)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstVideoFrame frame;
  GstVideoInfo info;

  if (!*(gboolean *) is_deep_rgb || !gst_video_info_from_caps (&info, caps) ||
      GST_VIDEO_INFO_FORMAT (&info) != GST_VIDEO_FORMAT_ARGB64)
    return GST_PAD_PROBE_OK;
  probe->data = gst_buffer_make_writable (probe->data);
  if (!gst_video_frame_map (&frame, &info, probe->data, GST_MAP_READWRITE))
    return GST_PAD_PROBE_OK;

  const guint16 *first = frame.data[0];
  const gboolean is_late = first[0] == 0 && first[1] == G_MAXUINT16;
  const gsize last = 4 * (gsize) info.width - 1;
  for (gsize y = 0; is_late && y < (gsize) info.height; y++) {
    guint16 *row = (guint16 *) ((guint8 *) frame.data[0] + y * frame.info.stride[0]);

    memmove (row, row + 1, last * sizeof *row);
    row[last] = row[last > 3 ? last - 4 : last - 1];
  }
  gst_video_frame_unmap (&frame);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
read_png_header (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe, gpointer is_deep_rgb)
{
  static const guint8 signature[] = "\x89PNG", depth_and_color_type[] = {16, 2};

  if (gst_buffer_memcmp (probe->data, 0, signature, sizeof signature - 1) == 0)
    *(gboolean *) is_deep_rgb =
        gst_buffer_memcmp (probe->data, PNG_DEPTH_OFFSET, depth_and_color_type,
                           sizeof depth_and_color_type) == 0;
  return GST_PAD_PROBE_OK;
}

void
clika_mend_deep_png (GstElement *decoder)
{
  gboolean *is_deep_rgb = g_new0 (gboolean, 1);

  gst_pad_add_probe (GST_VIDEO_DECODER_SINK_PAD (decoder), GST_PAD_PROBE_TYPE_BUFFER,
                     read_png_header, is_deep_rgb, NULL);
  gst_pad_add_probe (GST_VIDEO_DECODER_SRC_PAD (decoder), GST_PAD_PROBE_TYPE_BUFFER, shift_rows,
                     is_deep_rgb, g_free);
}

/* The demuxer retries a read that ends in EOS, and takes any other failure for the end. */
static GstPadProbeReturn
fail_read_past_end (GstPad *pad, GstPadProbeInfo *probe, gpointer unused G_GNUC_UNUSED)
{
  gint64 size = get_file_size (pad);

  return size >= 0 && probe->offset >= (guint64) size ? GST_PAD_PROBE_HANDLED : GST_PAD_PROBE_PASS;
}

void
clika_stop_at_end_of_file (GstElement *demuxer)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (demuxer, "sink");
  GstPluginFeature *feature = GST_PLUGIN_FEATURE (gst_element_get_factory (demuxer));

  if (!gst_plugin_feature_check_version (feature, 1, 24, 0))
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_PULL | GST_PAD_PROBE_TYPE_BLOCK, fail_read_past_end,
                       NULL, NULL);
}
