#include "elements/common/download.h"

#include "elements/common/cuda.h"
#include "elements/common/picture.h"

struct ClikaDownloader {
  GstCaps *caps;
  GstVideoInfo from, to;
  ClikaByteCount *count;
  GstAllocator *allocator;
  GstBufferPool *pool;

  GMutex lock;                  /* guards this, and the downloader's memories */
  GstVideoConverter *converter; /* if the formats differ */
};

typedef struct {
  GstMemory memory;
  ClikaDownloader *downloader;
  GstBuffer *source; /* until it has been downloaded */
  GstVideoFrame pixels;
} Memory;

#define CLIKA_TYPE_DOWNLOAD_ALLOCATOR (clika_download_allocator_get_type ())
G_DECLARE_FINAL_TYPE (ClikaDownloadAllocator, clika_download_allocator, CLIKA, DOWNLOAD_ALLOCATOR,
                      GstAllocator)

struct _ClikaDownloadAllocator {
  GstAllocator parent;
};

G_DEFINE_FINAL_TYPE (ClikaDownloadAllocator, clika_download_allocator, GST_TYPE_ALLOCATOR)

static gboolean
download (Memory *self)
{
  ClikaDownloader *downloader = self->downloader;
  g_autoptr (GstBuffer) room = NULL;
  ClikaPicture source;

  if (gst_buffer_pool_acquire_buffer (downloader->pool, &room, NULL) != GST_FLOW_OK ||
      !clika_picture_map (&source, self->source, &downloader->from, GST_MAP_READ, NULL))
    return FALSE;

  const gboolean mapped =
      gst_video_frame_map (&self->pixels, &downloader->to, room, GST_MAP_READWRITE);
  if (mapped && downloader->converter)
    gst_video_converter_frame (downloader->converter, &source.mapped, &self->pixels);
  else if (mapped)
    gst_video_frame_copy (&self->pixels, &source.mapped);
  clika_picture_unmap (&source);
  if (downloader->count)
    *downloader->count += downloader->from.size;
  if (mapped)
    gst_clear_buffer (&self->source);
  return mapped;
}

static gpointer
map_memory (GstMemory *memory, gsize size G_GNUC_UNUSED, GstMapFlags flags G_GNUC_UNUSED)
{
  Memory *self = (Memory *) memory;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->downloader->lock);

  return !self->source || download (self) ? self->pixels.data[0] : NULL;
}

static void
unmap_memory (GstMemory *memory G_GNUC_UNUSED)
{
}

static GstMemory *
share_memory (GstMemory *memory, gssize offset, gssize size)
{
  gpointer data = map_memory (memory, memory->maxsize, GST_MAP_READ);

  return data ? gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, data, memory->maxsize,
                                        memory->offset + offset,
                                        size < 0 ? memory->size - offset : (gsize) size,
                                        gst_memory_ref (memory), (GDestroyNotify) gst_memory_unref)
              : NULL;
}

static void
free_memory (GstAllocator *allocator G_GNUC_UNUSED, GstMemory *memory)
{
  Memory *self = (Memory *) memory;

  if (self->source)
    gst_buffer_unref (self->source);
  else
    gst_video_frame_unmap (&self->pixels);
  clika_downloader_unref (self->downloader);
  g_free (self);
}

static void
clika_download_allocator_init (ClikaDownloadAllocator *self)
{
  self->parent.mem_type = "ClikaDownload";
  self->parent.mem_map = map_memory;
  self->parent.mem_unmap = unmap_memory;
  self->parent.mem_share = share_memory;
  GST_OBJECT_FLAG_SET (self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
}

static void
clika_download_allocator_class_init (ClikaDownloadAllocatorClass *klass)
{
  GST_ALLOCATOR_CLASS (klass)->free = free_memory;
}

/* The structures of @caps with the features @from, with the features @to and any format. */
static GstCaps *
move_caps (const GstCaps *caps, const char *from, const char *to)
{
  GstCaps *moved = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    if (!gst_structure_has_name (gst_caps_get_structure (caps, i), "video/x-raw") ||
        !gst_caps_features_contains (gst_caps_get_features (caps, i), from))
      continue;

    GstStructure *structure = gst_structure_copy (gst_caps_get_structure (caps, i));
    gst_structure_remove_fields (structure, "format", "colorimetry", "chroma-site", NULL);
    moved = gst_caps_merge_structure_full (moved, structure, gst_caps_features_new (to, NULL));
  }
  return moved;
}

GstCaps *
clika_caps_after_download (const GstCaps *caps)
{
  return move_caps (caps, CLIKA_CUDA_FEATURE, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
}

GstCaps *
clika_caps_before_download (const GstCaps *caps)
{
  static GstStaticCaps readable = GST_STATIC_CAPS (CLIKA_CUDA_CAPS);
  g_autoptr (GstCaps) formats = gst_static_caps_get (&readable);
  g_autoptr (GstCaps) moved =
      move_caps (caps, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY, CLIKA_CUDA_FEATURE);

  return gst_caps_intersect (moved, formats);
}

/* If the peer takes nothing, it will say so when it is given the caps. */
static GstCaps *
choose_caps (GstCaps *caps, GstPad *pad)
{
  g_autoptr (GstCaps) same = gst_caps_copy (caps);

  gst_caps_set_features_simple (same, NULL);
  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (pad, same);
  if (!gst_caps_is_empty (taken))
    return g_steal_pointer (&same);

  g_autoptr (GstCaps) any = clika_caps_after_download (caps);
  g_autoptr (GstCaps) others = gst_pad_peer_query_caps (pad, any);
  if (gst_caps_is_empty (others))
    return g_steal_pointer (&same);

  GstCaps *first = gst_caps_copy_nth (others, 0);
  gst_structure_fixate_field_string (gst_caps_get_structure (first, 0), "format", "NV12");
  return gst_caps_fixate (first);
}

ClikaDownloader *
clika_downloader_new (GstCaps *caps, GstPad *pad, ClikaByteCount *count)
{
  ClikaDownloader *downloader = g_atomic_rc_box_new0 (ClikaDownloader);
  GstVideoInfo *from = &downloader->from, *to = &downloader->to;

  downloader->caps = choose_caps (caps, pad);
  downloader->count = count ? g_atomic_rc_box_acquire (count) : NULL;
  downloader->allocator = gst_object_ref_sink (g_object_new (CLIKA_TYPE_DOWNLOAD_ALLOCATOR, NULL));
  downloader->pool = gst_buffer_pool_new ();
  g_mutex_init (&downloader->lock);
  /* Its pool then stays inactive, and no frame can be mapped. */
  if (!gst_video_info_from_caps (from, caps) || !gst_video_info_from_caps (to, downloader->caps))
    return downloader;

  GstStructure *config = gst_buffer_pool_get_config (downloader->pool);
  gst_buffer_pool_config_set_params (config, downloader->caps, to->size, 0, 0);
  gst_buffer_pool_set_config (downloader->pool, config);
  gst_buffer_pool_set_active (downloader->pool, TRUE);
  if (!gst_video_info_is_equal (from, to))
    downloader->converter = gst_video_converter_new (from, to, NULL);
  return downloader;
}

static void
clear_downloader (gpointer data)
{
  ClikaDownloader *downloader = data;

  g_clear_pointer (&downloader->converter, gst_video_converter_free);
  g_mutex_clear (&downloader->lock);
  gst_buffer_pool_set_active (downloader->pool, FALSE);
  gst_object_unref (downloader->pool);
  gst_object_unref (downloader->allocator);
  if (downloader->count)
    g_atomic_rc_box_release (downloader->count);
  gst_caps_unref (downloader->caps);
}

void
clika_downloader_unref (ClikaDownloader *downloader)
{
  g_atomic_rc_box_release_full (downloader, clear_downloader);
}

GstCaps *
clika_downloader_get_caps (const ClikaDownloader *downloader)
{
  return downloader->caps;
}

GstBuffer *
clika_downloader_wrap (ClikaDownloader *downloader, GstBuffer *frame)
{
  GstBuffer *wrapped = gst_buffer_new ();
  Memory *memory = g_new (Memory, 1);

  /* A copy without the memory leaves the video meta behind. */
  gst_buffer_copy_into (wrapped, frame, GST_BUFFER_COPY_METADATA, 0, -1);
  *memory = (Memory){.downloader = g_atomic_rc_box_acquire (downloader), .source = frame};
  gst_memory_init (&memory->memory, 0, downloader->allocator, NULL, downloader->to.size, 0, 0,
                   downloader->to.size);
  gst_buffer_append_memory (wrapped, &memory->memory);
  return wrapped;
}
