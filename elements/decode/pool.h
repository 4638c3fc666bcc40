/* Frames that a decoder hands on without a copy, although it still holds them.
 *
 * libav's decoders keep a frame mapped for writing while later frames are predicted from it. To
 * stamp it, their base class asks for a writable buffer, and GStreamer copies memory that is so
 * mapped. A buffer from this pool gives a read-only view of its pixels instead. */
#pragma once

#include <gst/gst.h>

/* Offers such a pool to @decoder whenever downstream has none of its own. */
void clika_offer_sharing_pool (GstElement *decoder);
