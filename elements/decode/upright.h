/* The end of clikadecode: any raw frames in; upright, progressive frames out, in a format that the
 * engine reads. Frames that suit pass through untouched, in CUDA memory if what follows names it.
 */
#pragma once

#include <gst/gst.h>

#define CLIKA_TYPE_UPRIGHT (clika_upright_get_type ())
G_DECLARE_FINAL_TYPE (ClikaUpright, clika_upright, CLIKA, UPRIGHT, GstBin)

/* Learns the orientation from what goes into @decoder: its tags, which the decoder passes on only
 * after its caps, and EXIF headers, which it does not pass on. */
void clika_upright_watch_decoder (ClikaUpright *self, GstElement *decoder);
