#include "elements/decode/pool.h"

#include <gst/video/video.h>

#define CLIKA_TYPE_SHARING_POOL (clika_sharing_pool_get_type ())
G_DECLARE_FINAL_TYPE (ClikaSharingPool, clika_sharing_pool, CLIKA, SHARING_POOL, GstVideoBufferPool)

struct _ClikaSharingPool {
  GstVideoBufferPool parent;
};

G_DEFINE_FINAL_TYPE (ClikaSharingPool, clika_sharing_pool, GST_TYPE_VIDEO_BUFFER_POOL)

/* Holding the frame keeps it out of the pool, and keeps anyone from starting to write to it. */
typedef struct {
  GstBuffer *frame;
  GstMapInfo map;
} View;

static void
free_view (gpointer data)
{
  View *view = data;

  gst_buffer_unmap (view->frame, &view->map);
  gst_buffer_unref (view->frame);
  g_free (view);
}

static GstMemory *
new_view (GstBuffer *frame)
{
  View view = {.frame = frame};

  if (!gst_buffer_map (frame, &view.map, GST_MAP_READ))
    return NULL;
  gst_buffer_ref (frame);
  return gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, view.map.data, view.map.size, 0,
                                 view.map.size, g_memdup2 (&view, sizeof view), free_view);
}

static gboolean
is_mapped_for_writing (GstBuffer *frame)
{
  GstMemory *memory = gst_buffer_peek_memory (frame, 0);

  if (!gst_memory_lock (memory, GST_LOCK_FLAG_EXCLUSIVE))
    return TRUE;
  gst_memory_unlock (memory, GST_LOCK_FLAG_EXCLUSIVE);
  return FALSE;
}

static GstMiniObject *
copy_frame (const GstMiniObject *object)
{
  GstBuffer *frame = GST_BUFFER_CAST (object), *copy = gst_buffer_new ();
  GstMeta *layout = (GstMeta *) gst_buffer_get_video_meta (frame);
  gboolean needs_view = layout && gst_buffer_n_memory (frame) == 1 && is_mapped_for_writing (frame);
  GstMemory *view = needs_view ? new_view (frame) : NULL;

  gst_buffer_copy_into (copy, frame, view ? GST_BUFFER_COPY_METADATA : GST_BUFFER_COPY_ALL, 0, -1);
  if (view) {
    gst_buffer_append_memory (copy, view);
    /* A copy without the memory leaves this meta behind. */
    if (!gst_buffer_get_video_meta (copy))
      layout->info->transform_func (copy, layout, frame, _gst_meta_transform_copy,
                                    &(GstMetaTransformCopy){.size = -1});
  }
  GST_BUFFER_FLAG_UNSET (copy, GST_BUFFER_FLAG_TAG_MEMORY);
  return GST_MINI_OBJECT_CAST (copy);
}

static GstFlowReturn
allocate_frame (GstBufferPool *pool, GstBuffer **frame, GstBufferPoolAcquireParams *parameters)
{
  GstFlowReturn flow = GST_BUFFER_POOL_CLASS (clika_sharing_pool_parent_class)
                           ->alloc_buffer (pool, frame, parameters);

  if (flow == GST_FLOW_OK)
    GST_MINI_OBJECT_CAST (*frame)->copy = copy_frame;
  return flow;
}

static void
clika_sharing_pool_init (ClikaSharingPool *self G_GNUC_UNUSED)
{
}

static void
clika_sharing_pool_class_init (ClikaSharingPoolClass *klass)
{
  GST_BUFFER_POOL_CLASS (klass)->alloc_buffer = allocate_frame;
}

static GstPadProbeReturn
add_pool (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe, gpointer unused G_GNUC_UNUSED)
{
  GstQuery *query = probe->data;
  g_autoptr (GstBufferPool) pool = NULL;
  guint size, least, most;

  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION ||
      !gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL) ||
      gst_query_get_n_allocation_pools (query) == 0)
    return GST_PAD_PROBE_OK;

  gst_query_parse_nth_allocation_pool (query, 0, &pool, &size, &least, &most);
  if (!pool) {
    pool = gst_object_ref_sink (g_object_new (CLIKA_TYPE_SHARING_POOL, NULL));
    gst_query_set_nth_allocation_pool (query, 0, pool, size, least, most);
  }
  return GST_PAD_PROBE_OK;
}

void
clika_offer_sharing_pool (GstElement *decoder)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (decoder, "src");

  /* The pull stage of a query is its answer, on the way back. */
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL, add_pool,
                     NULL, NULL);
}
