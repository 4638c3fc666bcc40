/* Choosing between NVIDIA's decoders and the others. */
#pragma once

#include <gst/gst.h>

/* Whether it makes a decoder that can leave its frames in CUDA memory. */
gboolean clika_factory_is_nvdec (GstElementFactory *factory);

/* Whether any is installed for that GPU. */
gboolean clika_nvdec_is_present (int gpu);

/* A copy of decodebin's list with the decoders for @gpu first or, for -1, those in software. The
 * others are tried if these refuse the stream or cannot start. */
GValueArray *clika_factories_prefer (const GValueArray *factories, int gpu);
