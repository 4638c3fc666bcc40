/* Frames laid out by GStreamer, whose idea of each format is independent of the engine's. */
#pragma once

#include <clika/frame.h>
#include <gst/video/video.h>

static const GstVideoFormat video_formats[] = {
    [CLIKA_PIXEL_NV12] = GST_VIDEO_FORMAT_NV12,
    [CLIKA_PIXEL_NV21] = GST_VIDEO_FORMAT_NV21,
    [CLIKA_PIXEL_I420] = GST_VIDEO_FORMAT_I420,
    [CLIKA_PIXEL_YV12] = GST_VIDEO_FORMAT_YV12,
    [CLIKA_PIXEL_Y42B] = GST_VIDEO_FORMAT_Y42B,
    [CLIKA_PIXEL_Y444] = GST_VIDEO_FORMAT_Y444,
    [CLIKA_PIXEL_YUY2] = GST_VIDEO_FORMAT_YUY2,
    [CLIKA_PIXEL_UYVY] = GST_VIDEO_FORMAT_UYVY,
    [CLIKA_PIXEL_P010] = GST_VIDEO_FORMAT_P010_10LE,
    [CLIKA_PIXEL_GRAY8] = GST_VIDEO_FORMAT_GRAY8,
    [CLIKA_PIXEL_RGB] = GST_VIDEO_FORMAT_RGB,
    [CLIKA_PIXEL_BGR] = GST_VIDEO_FORMAT_BGR,
    [CLIKA_PIXEL_RGBX] = GST_VIDEO_FORMAT_RGBx,
    [CLIKA_PIXEL_BGRX] = GST_VIDEO_FORMAT_BGRx,
    [CLIKA_PIXEL_XRGB] = GST_VIDEO_FORMAT_xRGB,
    [CLIKA_PIXEL_XBGR] = GST_VIDEO_FORMAT_xBGR,
    [CLIKA_PIXEL_Y444_16] = GST_VIDEO_FORMAT_Y444_16LE,
    [CLIKA_PIXEL_GBR] = GST_VIDEO_FORMAT_GBR,
    [CLIKA_PIXEL_I420_10] = GST_VIDEO_FORMAT_I420_10LE,
    [CLIKA_PIXEL_I422_10] = GST_VIDEO_FORMAT_I422_10LE,
    [CLIKA_PIXEL_Y444_10] = GST_VIDEO_FORMAT_Y444_10LE,
};

/* Lays out @frame, which has its format and size, in new memory that is full of junk. Returns that
 * memory, for g_free(). */
static inline guint8 *
video_frame_allocate (ClikaFrame *frame, GstVideoInfo *info)
{
  gst_video_info_set_format (info, video_formats[frame->format], frame->width, frame->height);

  guint8 *pixels = g_malloc (info->size);
  for (gsize i = 0; i < info->size; i++)
    pixels[i] = (guint8) (i * 37 + i / 4099);
  for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES (info); i++) {
    frame->planes[i] = pixels + info->offset[i];
    frame->strides[i] = info->stride[i];
  }
  return pixels;
}
