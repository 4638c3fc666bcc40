#include "elements/common/picture.h"

static const ClikaPixelFormat pixel_formats[] = {
    [GST_VIDEO_FORMAT_I420] = CLIKA_PIXEL_I420,
    [GST_VIDEO_FORMAT_NV12] = CLIKA_PIXEL_NV12,
    [GST_VIDEO_FORMAT_NV21] = CLIKA_PIXEL_NV21,
    [GST_VIDEO_FORMAT_YV12] = CLIKA_PIXEL_YV12,
    [GST_VIDEO_FORMAT_Y42B] = CLIKA_PIXEL_Y42B,
    [GST_VIDEO_FORMAT_Y444] = CLIKA_PIXEL_Y444,
    [GST_VIDEO_FORMAT_YUY2] = CLIKA_PIXEL_YUY2,
    [GST_VIDEO_FORMAT_UYVY] = CLIKA_PIXEL_UYVY,
    [GST_VIDEO_FORMAT_RGB] = CLIKA_PIXEL_RGB,
    [GST_VIDEO_FORMAT_BGR] = CLIKA_PIXEL_BGR,
    [GST_VIDEO_FORMAT_RGBx] = CLIKA_PIXEL_RGBX,
    [GST_VIDEO_FORMAT_RGBA] = CLIKA_PIXEL_RGBX,
    [GST_VIDEO_FORMAT_BGRx] = CLIKA_PIXEL_BGRX,
    [GST_VIDEO_FORMAT_BGRA] = CLIKA_PIXEL_BGRX,
    [GST_VIDEO_FORMAT_xRGB] = CLIKA_PIXEL_XRGB,
    [GST_VIDEO_FORMAT_ARGB] = CLIKA_PIXEL_XRGB,
    [GST_VIDEO_FORMAT_xBGR] = CLIKA_PIXEL_XBGR,
    [GST_VIDEO_FORMAT_ABGR] = CLIKA_PIXEL_XBGR,
    [GST_VIDEO_FORMAT_P010_10LE] = CLIKA_PIXEL_P010,
    [GST_VIDEO_FORMAT_GRAY8] = CLIKA_PIXEL_GRAY8,
    [GST_VIDEO_FORMAT_P012_LE] = CLIKA_PIXEL_P010,
    [GST_VIDEO_FORMAT_P016_LE] = CLIKA_PIXEL_P010,
    [GST_VIDEO_FORMAT_GBR] = CLIKA_PIXEL_GBR,
    [GST_VIDEO_FORMAT_Y444_16LE] = CLIKA_PIXEL_Y444_16,
    [GST_VIDEO_FORMAT_I420_10LE] = CLIKA_PIXEL_I420_10,
    [GST_VIDEO_FORMAT_I422_10LE] = CLIKA_PIXEL_I422_10,
    [GST_VIDEO_FORMAT_Y444_10LE] = CLIKA_PIXEL_Y444_10,
};

/* One is newer than the headers may be. */
static ClikaPixelFormat
get_pixel_format (const GstVideoInfo *info)
{
  return g_str_equal (GST_VIDEO_INFO_NAME (info), "GBR_16LE")
             ? CLIKA_PIXEL_GBR_16
             : pixel_formats[GST_VIDEO_INFO_FORMAT (info)];
}

gboolean
clika_video_info_from_caps (GstVideoInfo *info, const GstCaps *caps)
{
  static const char *const formats[][2] = {
      {"YU12", "I420"},      {"YU16", "Y42B"}, {"YU24", "Y444"}, {"YUYV", "YUY2"},
      {"P010", "P010_10LE"}, {"BG24", "RGB"},  {"RG24", "BGR"},  {"XR24", "BGRx"},
      {"AR24", "BGRA"},      {"XB24", "RGBx"}, {"AB24", "RGBA"}};
  const char *drm = gst_structure_get_string (gst_caps_get_structure (caps, 0), "drm-format");

  /* Another layout than the linear one has a modifier, after a colon. */
  if (!drm || strchr (drm, ':'))
    return gst_video_info_from_caps (info, caps);

  const char *format = drm;
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
    if (g_str_equal (drm, formats[i][0]))
      format = formats[i][1];
  g_autoptr (GstCaps) plain = gst_caps_copy (caps);
  gst_caps_set_simple (plain, "format", G_TYPE_STRING, format, NULL);
  return gst_video_info_from_caps (info, plain);
}

static gboolean
leaves_format_to_caps (const GstVideoMeta *meta)
{
  return g_strcmp0 (gst_video_format_to_string (meta->format), "DMA_DRM") == 0;
}

/* gst_video_frame_map() insists that the meta name the format too. */
static gboolean
map_frame (GstVideoFrame *frame, const GstVideoInfo *info, GstBuffer *buffer, GstMapFlags flags)
{
  GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  flags |= (GstMapFlags) GST_VIDEO_FRAME_MAP_FLAG_NO_REF;
  if (!meta || meta->format == GST_VIDEO_INFO_FORMAT (info))
    return gst_video_frame_map (frame, info, buffer, flags);

  *frame = (GstVideoFrame){.info = *info, .buffer = buffer, .meta = meta, .id = meta->id};
  frame->info.width = (int) meta->width;
  frame->info.height = (int) meta->height;
  for (guint plane = 0; plane < meta->n_planes; plane++)
    if (!gst_video_meta_map (meta, plane, &frame->map[plane], &frame->data[plane],
                             &frame->info.stride[plane], flags)) {
      while (plane-- > 0)
        gst_video_meta_unmap (meta, plane, &frame->map[plane]);
      return FALSE;
    }
  return TRUE;
}

static gboolean
meta_agrees (const GstVideoMeta *meta, const GstVideoInfo *info)
{
  return (meta->format == GST_VIDEO_INFO_FORMAT (info) || leaves_format_to_caps (meta)) &&
         meta->n_planes == GST_VIDEO_INFO_N_PLANES (info) && (int) meta->width >= info->width &&
         (int) meta->height >= info->height;
}

/* gst_video_frame_map() trusts a GstVideoMeta's strides and sizes. */
static gboolean
rows_lie_in_memory (const GstVideoFrame *frame)
{
  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS (frame); component++) {
    guint plane = GST_VIDEO_FRAME_COMP_PLANE (frame, component);
    const GstMapInfo *memory = &frame->map[frame->meta ? plane : 0];
    gint64 stride = GST_VIDEO_FRAME_PLANE_STRIDE (frame, plane);
    gint64 row_size = (gint64) GST_VIDEO_FRAME_COMP_WIDTH (frame, component) *
                      GST_VIDEO_FRAME_COMP_PSTRIDE (frame, component);
    gint64 first_row = (guint8 *) frame->data[plane] - memory->data;
    gint64 last_row = first_row + stride * (GST_VIDEO_FRAME_COMP_HEIGHT (frame, component) - 1);

    if (ABS (stride) < row_size || MIN (first_row, last_row) < 0 ||
        MAX (first_row, last_row) + row_size > (gint64) memory->size)
      return FALSE;
  }
  return TRUE;
}

static gboolean
find_view (ClikaPicture *picture, const GstVideoInfo *info, GError **error)
{
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (picture->mapped.buffer);
  guint width = picture->mapped.info.width, height = picture->mapped.info.height;

  if (!crop || crop->width == 0 || crop->height == 0) {
    picture->view = (GstVideoRectangle){0, 0, info->width, info->height};
    return TRUE;
  }
  if ((guint64) crop->x + crop->width > width || (guint64) crop->y + crop->height > height) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                 "A frame's crop, %ux%u at %u,%u, reaches outside its %ux%u pixels", crop->width,
                 crop->height, crop->x, crop->y, width, height);
    return FALSE;
  }
  picture->view =
      (GstVideoRectangle){(int) crop->x, (int) crop->y, (int) crop->width, (int) crop->height};
  return TRUE;
}

static gboolean
fail_as_too_short (GstBuffer *buffer, const GstVideoInfo *info, GError **error)
{
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
               "A buffer of %" G_GSIZE_FORMAT " bytes is too short for the layout of its %dx%d %s "
               "frame, or cannot be mapped",
               gst_buffer_get_size (buffer), info->width, info->height, GST_VIDEO_INFO_NAME (info));
  return FALSE;
}

gboolean
clika_picture_map (ClikaPicture *picture, GstBuffer *buffer, const GstVideoInfo *info,
                   GstMapFlags flags, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  if (meta && !meta_agrees (meta, info)) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                 "A frame's video meta (%ux%u %s) contradicts its caps (%dx%d %s)", meta->width,
                 meta->height, gst_video_format_to_string (meta->format), info->width, info->height,
                 GST_VIDEO_INFO_NAME (info));
    return FALSE;
  }

  picture->bytes_copied =
      !meta && gst_buffer_n_memory (buffer) > 1 ? gst_buffer_get_size (buffer) : 0;
  if (!map_frame (&picture->mapped, info, buffer, flags))
    return fail_as_too_short (buffer, info, error);

  gboolean valid = rows_lie_in_memory (&picture->mapped) ? find_view (picture, info, error)
                                                         : fail_as_too_short (buffer, info, error);
  if (!valid)
    clika_picture_unmap (picture);
  return valid;
}

void
clika_picture_unmap (ClikaPicture *picture)
{
  gst_video_frame_unmap (&picture->mapped);
}

gboolean
clika_video_info_is_full_range (const GstVideoInfo *info)
{
  if (info->colorimetry.range == GST_VIDEO_COLOR_RANGE_UNKNOWN)
    return !GST_VIDEO_INFO_IS_YUV (info);
  return info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
}

void
clika_picture_to_frame (const ClikaPicture *picture, ClikaFrame *frame)
{
  const GstVideoInfo *info = &picture->mapped.info;
  const GstVideoRectangle *view = &picture->view;

  *frame = (ClikaFrame){
      .format = get_pixel_format (info),
      .width = info->width,
      .height = info->height,
      .crop = {view->x, view->y, view->w, view->h},
      .pixel_aspect_ratio = (double) info->par_n / info->par_d,
      .full_range = clika_video_info_is_full_range (info),
      .chroma_cosited_x = (info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0,
      .chroma_cosited_y = (info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0,
  };
  gst_video_color_matrix_get_Kr_Kb (info->colorimetry.matrix, &frame->kr, &frame->kb);
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES (info); plane++) {
    frame->planes[plane] = picture->mapped.data[plane];
    frame->strides[plane] = info->stride[plane];
  }
}

/* The cubic filter's weights are rounded so coarsely that they stripe a flat colour. */
GstVideoConverter *
clika_converter_new (const GstVideoInfo *from, const GstVideoRectangle *view,
                     const GstVideoInfo *to)
{
  GstVideoInfo like_to = *from;

  /* It refuses to differ in these, which say nothing about where the pixels are. */
  like_to.fps_n = to->fps_n;
  like_to.fps_d = to->fps_d;
  like_to.interlace_mode = to->interlace_mode;
  return gst_video_converter_new (
      &like_to, to,
      gst_structure_new ("options", GST_VIDEO_CONVERTER_OPT_SRC_X, G_TYPE_INT, view->x,
                         GST_VIDEO_CONVERTER_OPT_SRC_Y, G_TYPE_INT, view->y,
                         GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, G_TYPE_INT, view->w,
                         GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT, G_TYPE_INT, view->h,
                         GST_VIDEO_CONVERTER_OPT_RESAMPLER_METHOD, GST_TYPE_VIDEO_RESAMPLER_METHOD,
                         GST_VIDEO_RESAMPLER_METHOD_LINEAR, GST_VIDEO_CONVERTER_OPT_DITHER_METHOD,
                         GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE, NULL));
}
