/* The frame on which something happened, as a JPEG file. */
#pragma once

#include <gst/video/video.h>

/* Makes @folder if it is missing, and checks that it can be written to. */
gboolean clika_snapshots_prepare (const char *folder, GError **error);

/* Returns the path of a new file in @folder, as UTF-8. @stream may be NULL. */
char *clika_snapshot_save (const char *folder, const char *stream, guint64 frame, GstBuffer *buffer,
                           const GstVideoInfo *info, GError **error);
