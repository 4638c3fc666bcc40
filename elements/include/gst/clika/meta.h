/* Results on GStreamer buffers. A buffer has at most one such meta, which holds what every model
 * upstream found. It follows copies and scaling, and is dropped by a transform that it cannot
 * follow.
 *
 * These functions take none of their arguments, and are thread-safe as GstBuffer's own are: any
 * number of threads may read a buffer, and only the one that holds it alone may add to it. */
#pragma once

#include <clika/results.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

/* Lets results come in from another process, as through unixfdsrc. Loading the plugin does this. */
CLIKA_API void clika_meta_init (void);

#define CLIKA_RESULTS_META_API_TYPE (clika_results_meta_api_get_type ())
CLIKA_API GType clika_results_meta_api_get_type (void);

/* Adds @results to those that the writable @buffer has, and keeps a reference. Their positions are
 * in the picture as the buffer shows it now: within its crop, if it has a GstVideoCropMeta. */
CLIKA_API void clika_buffer_add_results (GstBuffer *buffer, ClikaResults *results);

/* The same, but in place of those that it has: for results that were made from them. */
CLIKA_API void clika_buffer_set_results (GstBuffer *buffer, ClikaResults *results);

/* A new reference to the buffer's results, in pixels of the picture as the buffer shows it now.
 * @info describes the buffer's caps. NULL when it has none, or when they belong to a picture that
 * has since been changed in an unknown way. */
CLIKA_API ClikaResults *clika_buffer_get_results (GstBuffer *buffer, const GstVideoInfo *info);

/* A buffer of sound has the results that were complete when it passed: none or several, each with
 * its own span of time. They follow conversion and resampling. */
#define CLIKA_SOUND_META_API_TYPE (clika_sound_meta_api_get_type ())
CLIKA_API GType clika_sound_meta_api_get_type (void);

/* Appends @results to those of the writable @buffer, and keeps a reference. */
CLIKA_API void clika_buffer_add_sound_results (GstBuffer *buffer, ClikaResults *results);
/* They belong to the buffer. NULL once @index is past the last. */
CLIKA_API ClikaResults *clika_buffer_peek_sound_results (GstBuffer *buffer, guint index);

G_END_DECLS
