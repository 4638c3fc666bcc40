/* Objects to and from other people's elements, as region-of-interest metas and, where GStreamer has
 * it, in the GstAnalytics meta. A region and the detection that it stands for have the same id, as
 * DL Streamer expects. */
#pragma once

#include <gst/clika/meta.h>

/* In a region's "detection" parameters: the id of its object in the buffer's results. A region
 * without it has yet to be imported. */
#define CLIKA_OBJECT_ID_FIELD "clika-id"

/* Whether another's element has put on @buffer what its results lack. */
gboolean clika_import_is_due (GstBuffer *buffer, const GstVideoInfo *info);
/* Adds those objects and track ids to the results of the writable @buffer. */
void clika_import_objects (GstBuffer *buffer, const GstVideoInfo *info);
/* clika_buffer_get_results() for an element that consumes results, other people's too. The first
 * frame without them is a warning on the bus, and sets *@warned. */
ClikaResults *clika_element_expect_results (gpointer element, GstBuffer *buffer,
                                            const GstVideoInfo *info, gboolean *warned);

/* clika_buffer_set_results(), which also tells others of what is new in @results. */
void clika_export_results (GstBuffer *buffer, ClikaResults *results);

/* 0 for a region that has none. */
guint clika_region_get_object_id (GstVideoRegionOfInterestMeta *region);
/* Leaves what its "detection" parameters already say. */
void clika_region_set_object (GstVideoRegionOfInterestMeta *region, const ClikaObject *object,
                              const ClikaResults *results);

static inline GstVideoRegionOfInterestMeta *
clika_buffer_next_region (GstBuffer *buffer, gpointer *state)
{
  return (GstVideoRegionOfInterestMeta *) gst_buffer_iterate_meta_filtered (
      buffer, state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
}
