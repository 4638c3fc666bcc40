/* Reads from the header of JPEG pictures what jpegdec ignores. */
#pragma once

#include <gst/video/video.h>

/* Zero is the initial state. */
typedef struct {
  GByteArray *header; /* what is unread of the current picture's header; NULL once past it */
  GstVideoOrientationMethod method; /* makes the current picture upright */
  gboolean has_attachments;         /* previews, depth or gain maps follow it in its file */
  gboolean is_cmyk;
} ClikaExifScanner;

/* Takes the next piece of a JPEG stream. A picture may span pieces, and begins at the start of
 * one. Returns whether one begins here. */
gboolean clika_exif_scanner_feed (ClikaExifScanner *scanner, const guint8 *data, gsize size);
void clika_exif_scanner_reset (ClikaExifScanner *scanner);
