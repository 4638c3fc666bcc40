/* A pool of frames that need no copy: not to reach another process, since each is a memfd, and not
 * to leave a decoder that still holds them.
 *
 * libav's decoders keep a frame mapped for writing while later frames are predicted from it. To
 * stamp it, their base class asks for a writable buffer, and GStreamer copies memory that is so
 * mapped. A buffer from this pool gives a read-only view of its pixels instead. */
#pragma once

#include <gst/gst.h>

GstBufferPool *clika_sharing_pool_new (void);

/* Offers such a pool to @decoder whenever downstream has none of its own. */
void clika_offer_sharing_pool (GstElement *decoder);
