/* Frames in CUDA memory as ordinary ones, for elements that know nothing of it. A frame crosses the
 * bus only when its pixels are first mapped, so one that nobody looks at never does. */
#pragma once

#include <gst/gst.h>

/* It is reference-counted and thread-safe. */
typedef struct ClikaDownloader ClikaDownloader;

/* A count of bytes in an atomic GRcBox. */
typedef _Atomic guint64 ClikaByteCount;

/* For frames with the fixed @caps that go out through @pad. They keep their format if its peer
 * takes that. It keeps a reference to @count, which may be NULL, and adds to it. */
ClikaDownloader *clika_downloader_new (GstCaps *caps, GstPad *pad, ClikaByteCount *count);
void clika_downloader_unref (ClikaDownloader *downloader);

/* Of the frames that it gives. They belong to it. */
GstCaps *clika_downloader_get_caps (const ClikaDownloader *downloader);

/* Takes @frame, and gives one with its times and metas, in the default layout. */
GstBuffer *clika_downloader_wrap (ClikaDownloader *downloader, GstBuffer *frame);

/* The caps in system memory that the CUDA part of @caps can become, and the reverse. */
GstCaps *clika_caps_after_download (const GstCaps *caps);
GstCaps *clika_caps_before_download (const GstCaps *caps);
