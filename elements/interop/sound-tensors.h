/* Sound as NNStreamer's tensors: windows of samples or of their features, as floats. */
#pragma once

#include <gst/gst.h>

/* An element that makes them as @settings say, in the dimensions that the peer of @src_pad asks
 * for, if it does. The settings are those of clika_listener_new_cutter(). */
GstElement *clika_sound_tensors_new (GHashTable *settings, GstPad *src_pad, GError **error);
