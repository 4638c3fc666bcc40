/* Frames as NNStreamer's tensors: bytes with the dimensions CHANNELS:WIDTH:HEIGHT:1. */
#pragma once

#include <gst/gst.h>

/* A bin that converts and scales any frames to what follows it asks for: gray, RGB or RGBA, and RGB
 * at the frames' own size if it does not say. NULL without videoconvertscale. */
GstElement *clika_frame_tensors_new (void);
