/* A video buffer, mapped and checked, and its form for the engine. */
#pragma once

#include <clika/frame.h>
#include <gst/video/video.h>

/* The formats that can be drawn on, since one byte has the upper eight bits of each sample. */
#define CLIKA_DRAWN_FORMATS                                                                  \
  "I420, NV12, NV21, YV12, Y42B, Y444, YUY2, UYVY, RGB, BGR, RGBx, BGRx, xRGB, xBGR, RGBA, " \
  "BGRA, ARGB, ABGR, P010_10LE, GRAY8"
#define CLIKA_DRAWN_CAPS "video/x-raw, format = (string) { " CLIKA_DRAWN_FORMATS " }"

/* The formats that the engine reads in place. */
#define CLIKA_PICTURE_FORMATS \
  "format = (string) { " CLIKA_DRAWN_FORMATS ", I420_10LE, I422_10LE, Y444_10LE }"
#define CLIKA_PICTURE_CAPS "video/x-raw, " CLIKA_PICTURE_FORMATS

/* Those of them in linear DMA-BUF memory, as GStreamer names it since 1.24 and before. A DRM format
 * without a modifier is linear. */
#define CLIKA_DMABUF_FEATURE "memory:DMABuf"
#define CLIKA_DMABUF_CAPS                                                                      \
  "video/x-raw(" CLIKA_DMABUF_FEATURE                                                          \
  "), format = (string) DMA_DRM, drm-format = (string) { NV12, NV21, YU12, YV12, YU16, YU24, " \
  "YUYV, UYVY, P010, BG24, RG24, XR24, AR24, XB24, AB24 }; video/x-raw(" CLIKA_DMABUF_FEATURE  \
  "), " CLIKA_PICTURE_FORMATS

/* gst_video_info_from_caps(), which sees through those DRM formats on any version. */
gboolean clika_video_info_from_caps (GstVideoInfo *info, const GstCaps *caps);

typedef struct {
  GstVideoFrame mapped;
  GstVideoRectangle view; /* the part that is shown: the crop, if there is one */
  gsize bytes_copied;     /* by mapping, which joins the pieces of a scattered buffer */
} ClikaPicture;

/* Takes no reference to @buffer. Fails unless every row of every plane lies within its memory. */
gboolean clika_picture_map (ClikaPicture *picture, GstBuffer *buffer, const GstVideoInfo *info,
                            GstMapFlags flags, GError **error);
void clika_picture_unmap (ClikaPicture *picture);

/* @frame points into the picture's memory. */
void clika_picture_to_frame (const ClikaPicture *picture, ClikaFrame *frame);

/* Whether the samples span 0..255, not 16..235. */
gboolean clika_video_info_is_full_range (const GstVideoInfo *info);

/* One that stretches the @view of a frame over the whole of another. */
GstVideoConverter *clika_converter_new (const GstVideoInfo *from, const GstVideoRectangle *view,
                                        const GstVideoInfo *to);
