#include "elements/render/frames.h"

void
clika_frames_clear (ClikaFrames *frames)
{
  if (frames->pool)
    gst_buffer_pool_set_active (frames->pool, FALSE);
  gst_clear_object (&frames->pool);
  gst_clear_buffer (&frames->canvas);
  g_clear_pointer (&frames->exporter, gst_video_converter_free);
  g_clear_pointer (&frames->importer, gst_video_converter_free);
  *frames = (ClikaFrames){0};
}

/* Those of @taken with the @preferred format, or else with one that loses least, or that players
 * know best. */
static GstCaps *
choose_format (GstCaps *taken, GstVideoFormat preferred)
{
  const GstVideoFormat formats[] = {preferred, GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_I420};

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autoptr (GstCaps) one = gst_caps_new_simple ("video/x-raw", "format", G_TYPE_STRING,
                                                   gst_video_format_to_string (formats[i]), NULL);

    if (gst_caps_can_intersect (taken, one))
      return gst_caps_intersect (taken, one);
  }
  return gst_caps_ref (taken);
}

/* The caps that are nearest to @drawn, among those that the peer takes. */
static GstCaps *
choose_caps (GstPad *pad, const GstVideoInfo *drawn, GstVideoFormat preferred)
{
  g_autoptr (GstCaps) offer = gst_caps_new_simple ("video/x-raw", "framerate", GST_TYPE_FRACTION,
                                                   drawn->fps_n, drawn->fps_d, NULL);
  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (pad, offer);
  GstCaps *caps = choose_format (taken, preferred);

  if (gst_caps_is_empty (caps))
    return caps;

  caps = gst_caps_make_writable (gst_caps_truncate (caps));
  GstStructure *structure = gst_caps_get_structure (caps, 0);
  g_autoptr (GstCaps) own = gst_video_info_to_caps (drawn);
  for (const char *const *name =
           (const char *const[]){"width", "height", "pixel-aspect-ratio", NULL};
       *name; name++)
    if (!gst_structure_has_field (structure, *name))
      gst_structure_set_value (structure, *name,
                               gst_structure_get_value (gst_caps_get_structure (own, 0), *name));
  gst_structure_fixate_field_nearest_int (structure, "width", drawn->width);
  gst_structure_fixate_field_nearest_int (structure, "height", drawn->height);
  gst_structure_fixate_field_nearest_fraction (structure, "pixel-aspect-ratio", drawn->par_n,
                                               drawn->par_d);
  return gst_caps_fixate (caps);
}

static gboolean
start_pool (ClikaFrames *frames, GstCaps *caps)
{
  frames->pool = gst_video_buffer_pool_new ();

  GstStructure *config = gst_buffer_pool_get_config (frames->pool);
  gst_buffer_pool_config_set_params (config, caps, frames->given.size, 0, 0);
  return gst_buffer_pool_set_config (frames->pool, config) &&
         gst_buffer_pool_set_active (frames->pool, TRUE);
}

gboolean
clika_frames_configure (ClikaFrames *frames, ClikaRenderer *renderer, const GstVideoInfo *drawn,
                        GstVideoFormat preferred)
{
  if (!gst_pad_check_reconfigure (renderer->src_pad) && frames->pool &&
      gst_video_info_is_equal (drawn, &frames->drawn))
    return TRUE;

  g_autoptr (GstCaps) caps = choose_caps (renderer->src_pad, drawn, preferred);
  clika_frames_clear (frames);
  frames->drawn = *drawn;
  if (!gst_caps_is_fixed (caps) || !gst_video_info_from_caps (&frames->given, caps) ||
      !clika_renderer_set_output (renderer, caps) || !start_pool (frames, caps)) {
    clika_frames_clear (frames);
    return FALSE;
  }
  if (frames->given.finfo != drawn->finfo || GST_VIDEO_INFO_IS_YUV (drawn) ||
      frames->given.width != drawn->width || frames->given.height != drawn->height) {
    frames->canvas = gst_buffer_new_allocate (NULL, drawn->size, NULL);
    frames->exporter = clika_converter_new (
        drawn, &(GstVideoRectangle){0, 0, drawn->width, drawn->height}, &frames->given);
  }
  return TRUE;
}

static gboolean
map_new_frame (ClikaFrames *frames, GstVideoFrame *frame)
{
  GstBuffer *buffer;

  if (gst_buffer_pool_acquire_buffer (frames->pool, &buffer, NULL) != GST_FLOW_OK)
    return FALSE;
  if (gst_video_frame_map (frame, &frames->given, buffer,
                           GST_MAP_WRITE | (GstMapFlags) GST_VIDEO_FRAME_MAP_FLAG_NO_REF))
    return TRUE;
  gst_buffer_unref (buffer);
  return FALSE;
}

gboolean
clika_frames_begin (ClikaFrames *frames, GstVideoFrame *canvas)
{
  return frames->canvas
             ? gst_video_frame_map (canvas, &frames->drawn, frames->canvas, GST_MAP_READWRITE)
             : map_new_frame (frames, canvas);
}

void
clika_frames_import (ClikaFrames *frames, const ClikaPicture *picture, GstVideoFrame *canvas)
{
  const GstVideoInfo *source = &picture->mapped.info;

  if (!frames->importer || !gst_video_info_is_equal (source, &frames->source) ||
      memcmp (&picture->view, &frames->view, sizeof frames->view) != 0) {
    g_clear_pointer (&frames->importer, gst_video_converter_free);
    frames->source = *source;
    frames->view = picture->view;
    frames->importer = clika_converter_new (source, &picture->view, &frames->drawn);
  }
  gst_video_converter_frame (frames->importer, &picture->mapped, canvas);
}

GstBuffer *
clika_frames_end (ClikaFrames *frames, GstVideoFrame *canvas)
{
  GstBuffer *buffer = frames->canvas ? NULL : canvas->buffer;
  GstVideoFrame frame;

  if (frames->canvas && map_new_frame (frames, &frame)) {
    gst_video_converter_frame (frames->exporter, canvas, &frame);
    buffer = frame.buffer;
    gst_video_frame_unmap (&frame);
  }
  gst_video_frame_unmap (canvas);
  return buffer;
}
