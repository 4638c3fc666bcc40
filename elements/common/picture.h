/* A video buffer, mapped and checked, and its form for the engine. */
#pragma once

#include <clika/frame.h>
#include <gst/video/video.h>

/* The formats that the engine reads in place. */
#define CLIKA_PICTURE_CAPS                                                                      \
  "video/x-raw, format = (string) { I420, NV12, NV21, YV12, Y42B, Y444, YUY2, UYVY, RGB, BGR, " \
  "RGBx, BGRx, xRGB, xBGR, RGBA, BGRA, ARGB, ABGR, P010_10LE, GRAY8 }"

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
