/* GStreamer's CUDA memory and context. Its library for them is opened when it is first needed, and
 * only what every version since 1.22 has in common is assumed. */
#pragma once

#include <gst/gst.h>

/* What the engine reads there: all that it reads elsewhere, and whatever else NVDEC gives. */
#define CLIKA_CUDA_FEATURE "memory:CUDAMemory"
#define CLIKA_CUDA_CAPS                                                                          \
  "video/x-raw(" CLIKA_CUDA_FEATURE "), format = (string) { NV12, P010_10LE, P012_LE, P016_LE, " \
  "Y444_16LE, GBR, GBR_16LE, I420, NV21, YV12, Y42B, Y444, YUY2, UYVY, RGB, BGR, RGBx, BGRx, "   \
  "xRGB, xBGR, RGBA, BGRA, ARGB, ABGR }"

/* GST_MAP_CUDA. Without it, mapping downloads. */
#define CLIKA_MAP_CUDA ((GstMapFlags) (GST_MAP_FLAG_LAST << 1))

#define CLIKA_CUDA_CONTEXT_TYPE "gst.cuda.context"

/* Whether a structure names CUDA memory, which one for any memory does not. */
gboolean clika_caps_name_cuda (const GstCaps *caps, guint index);
/* Whether the peer of @pad names CUDA memory among what it takes, for some of @caps. */
gboolean clika_pad_peer_wants_cuda (GstPad *pad, const GstCaps *caps);

gboolean clika_buffer_is_cuda (GstBuffer *buffer);
/* Waits for the writes to a CUDA buffer, which must be mapped: that may have started an upload. */
void clika_cuda_await_writes (GstBuffer *buffer);

/* The index in "cuda" or "cuda:N", or -1 for any other device. */
int clika_cuda_parse_device (const char *name);

gboolean clika_query_is_for_cuda_context (GstQuery *query);
/* Answers with the GPU's primary context, which the engine works in, and so can read the frames of
 * in place. Left alone, GStreamer's elements make a context of their own. */
gboolean clika_query_answer_cuda_context (GstQuery *query, int gpu);
