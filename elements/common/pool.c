#include "elements/common/pool.h"

#include <gst/video/video.h>

#include "elements/common/memfd.h"

#define CLIKA_TYPE_SHARING_POOL (clika_sharing_pool_get_type ())
G_DECLARE_FINAL_TYPE (ClikaSharingPool, clika_sharing_pool, CLIKA, SHARING_POOL, GstVideoBufferPool)

struct _ClikaSharingPool {
  GstVideoBufferPool parent;
  gboolean exports; /* downstream has asked for memory with a descriptor */
};

G_DEFINE_FINAL_TYPE (ClikaSharingPool, clika_sharing_pool, GST_TYPE_VIDEO_BUFFER_POOL)

/* Of a frame that is exported: a second, read-only mapping of its file, to make views from. */
static G_DEFINE_QUARK (clika_pool_twin, twin);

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

  GstMemory *memory = view.map.memory;
  GstMemory *twin = gst_mini_object_get_qdata (GST_MINI_OBJECT_CAST (memory), twin_quark ());
  View *held = g_memdup2 (&view, sizeof view);
  if (!twin)
    return gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, view.map.data, view.map.size, 0,
                                   view.map.size, held, free_view);

  GstMemory *shared = gst_memory_share (twin, (gssize) memory->offset, (gssize) memory->size);
  gst_mini_object_set_qdata (GST_MINI_OBJECT_CAST (shared), twin_quark (), held, free_view);
  return shared;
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

static void
add_twin (GstMemory *memory)
{
  GstMemory *twin =
      gst_fd_allocator_alloc (memory->allocator, gst_fd_memory_get_fd (memory), memory->maxsize,
                              GST_FD_MEMORY_FLAG_KEEP_MAPPED | GST_FD_MEMORY_FLAG_DONT_CLOSE);

  gst_mini_object_set_qdata (GST_MINI_OBJECT_CAST (memory), twin_quark (), twin,
                             (GDestroyNotify) gst_mini_object_unref);
}

static GstFlowReturn
allocate_frame (GstBufferPool *pool, GstBuffer **frame, GstBufferPoolAcquireParams *parameters)
{
  GstFlowReturn flow = GST_BUFFER_POOL_CLASS (clika_sharing_pool_parent_class)
                           ->alloc_buffer (pool, frame, parameters);

  if (flow != GST_FLOW_OK)
    return flow;
  GST_MINI_OBJECT_CAST (*frame)->copy = copy_frame;
  if (CLIKA_SHARING_POOL (pool)->exports && gst_is_fd_memory (gst_buffer_peek_memory (*frame, 0)))
    add_twin (gst_buffer_peek_memory (*frame, 0));
  return GST_FLOW_OK;
}

/* A special allocator that downstream asked for stays, unless all it wants is a descriptor. */
static gboolean
set_config (GstBufferPool *pool, GstStructure *config)
{
  GstAllocationParams parameters;
  GstAllocator *asked = NULL;

  gst_allocation_params_init (&parameters);
  gst_buffer_pool_config_get_allocator (config, &asked, &parameters);
  gboolean wants_fd = GST_IS_FD_ALLOCATOR (asked) && !GST_IS_DMABUF_ALLOCATOR (asked);
  if (wants_fd && !CLIKA_IS_MEMFD_ALLOCATOR (asked))
    CLIKA_SHARING_POOL (pool)->exports = TRUE;
  if (!asked || wants_fd || g_strcmp0 (asked->mem_type, GST_ALLOCATOR_SYSMEM) == 0) {
    g_autoptr (GstAllocator) allocator = clika_memfd_allocator_new ();
    gst_buffer_pool_config_set_allocator (config, allocator, &parameters);
  }
  return GST_BUFFER_POOL_CLASS (clika_sharing_pool_parent_class)->set_config (pool, config);
}

/* The parent would allocate the least number of frames here, which is one for each core and more.
 * A single photograph needs only one. */
static gboolean
start_empty (GstBufferPool *pool G_GNUC_UNUSED)
{
  return TRUE;
}

static void
clika_sharing_pool_init (ClikaSharingPool *self G_GNUC_UNUSED)
{
}

static void
clika_sharing_pool_class_init (ClikaSharingPoolClass *klass)
{
  GST_BUFFER_POOL_CLASS (klass)->alloc_buffer = allocate_frame;
  GST_BUFFER_POOL_CLASS (klass)->set_config = set_config;
  GST_BUFFER_POOL_CLASS (klass)->start = start_empty;
}

GstBufferPool *
clika_sharing_pool_new (void)
{
  return gst_object_ref_sink (g_object_new (CLIKA_TYPE_SHARING_POOL, NULL));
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
    pool = clika_sharing_pool_new ();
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
