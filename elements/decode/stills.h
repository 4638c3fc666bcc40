/* Help for the elements that read still pictures from a file. */
#pragma once

#include <gst/gst.h>

/* Gives @decoder a BMP or TIFF file in one piece. libav takes each buffer for a whole picture, and
 * these formats have no parser to see to that. */
void clika_feed_whole_pictures (GstElement *decoder);

/* Mends the frames that pngdec makes of 16-bit RGB without alpha. On GStreamer 1.22 each row begins
 * a sample late, so the colours are in the wrong channels. */
void clika_mend_deep_png (GstElement *decoder);

/* Makes libav's GIF demuxer stop at the end of the file, which in GStreamer 1.22 it reads again for
 * ever. */
void clika_stop_at_end_of_file (GstElement *demuxer);
