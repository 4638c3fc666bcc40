#include "elements/common/cuda.h"

#include <gmodule.h>
#include <string.h>

#define LIBRARY "libgstcuda-1.0.so.0"
#define DRIVER "libcuda.so.1"

typedef struct {
  gboolean (*load_driver) (void);
  GstObject *(*wrap_context) (gpointer context, int device);
  GstContext *(*share_context) (GstObject *context);
  void (*sync_memory) (GstMemory *memory); /* since 1.24; before, writers waited themselves */
} Library;

/* NULL if either is missing. The library is never closed. */
static gpointer
find_symbol (const char *library, const char *name)
{
  GModule *module = g_module_open (library, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);
  gpointer symbol;

  return module && g_module_symbol (module, name, &symbol) ? symbol : NULL;
}

static gpointer
open_library (gpointer library)
{
  *(Library *) library = (Library){
      find_symbol (LIBRARY, "gst_cuda_load_library"),
      find_symbol (LIBRARY, "gst_cuda_context_new_wrapped"),
      find_symbol (LIBRARY, "gst_context_new_cuda_context"),
      find_symbol (LIBRARY, "gst_cuda_memory_sync"),
  };
  return library;
}

static const Library *
get_library (void)
{
  static GOnce once = G_ONCE_INIT;
  static Library library;

  return g_once (&once, open_library, &library);
}

gboolean
clika_caps_name_cuda (const GstCaps *caps, guint index)
{
  const GstCapsFeatures *features = gst_caps_get_features (caps, index);

  return !gst_caps_features_is_any (features) &&
         gst_caps_features_contains (features, CLIKA_CUDA_FEATURE);
}

static gboolean
peer_names_cuda (GstPad *pad, GstCaps *filter, const GstCaps *caps)
{
  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (pad, filter);

  for (guint i = 0; i < gst_caps_get_size (taken); i++) {
    g_autoptr (GstCaps) one = clika_caps_name_cuda (taken, i) ? gst_caps_copy_nth (taken, i) : NULL;

    if (one && gst_caps_can_intersect (one, caps))
      return TRUE;
  }
  return FALSE;
}

/* With a filter, a peer that takes anything seems to name it. Without one, so does a model on the
 * CPU, which takes it only for want of a choice. */
gboolean
clika_pad_peer_wants_cuda (GstPad *pad, const GstCaps *caps)
{
  g_autoptr (GstCaps) either =
      gst_caps_from_string ("video/x-raw(" CLIKA_CUDA_FEATURE "); video/x-raw");

  return peer_names_cuda (pad, NULL, caps) && peer_names_cuda (pad, either, caps);
}

gboolean
clika_buffer_is_cuda (GstBuffer *buffer)
{
  return gst_buffer_n_memory (buffer) == 1 &&
         gst_memory_is_type (gst_buffer_peek_memory (buffer, 0), "gst.cuda.memory");
}

void
clika_cuda_await_writes (GstBuffer *buffer)
{
  if (get_library ()->sync_memory)
    get_library ()->sync_memory (gst_buffer_peek_memory (buffer, 0));
}

int
clika_cuda_parse_device (const char *name)
{
  guint64 index;

  if (g_str_equal (name, "cuda"))
    return 0;
  return g_str_has_prefix (name, "cuda:") &&
                 g_ascii_string_to_unsigned (name + strlen ("cuda:"), 10, 0, G_MAXINT, &index, NULL)
             ? (int) index
             : -1;
}

gboolean
clika_query_is_for_cuda_context (GstQuery *query)
{
  const char *type;

  return GST_QUERY_TYPE (query) == GST_QUERY_CONTEXT &&
         gst_query_parse_context_type (query, &type) && g_str_equal (type, CLIKA_CUDA_CONTEXT_TYPE);
}

/* Like the engine's own hold on it, this one lasts as long as the process. */
static GstContext *
wrap_primary_context (int gpu)
{
  const Library *library = get_library ();
  int (*get_device) (int *, int) = find_symbol (DRIVER, "cuDeviceGet");
  int (*retain) (gpointer *, int) = find_symbol (DRIVER, "cuDevicePrimaryCtxRetain");
  gpointer primary;
  int device;

  if (!library->load_driver || !library->wrap_context || !library->share_context || !get_device ||
      !retain || !library->load_driver () || get_device (&device, gpu) != 0 ||
      retain (&primary, device) != 0)
    return NULL;

  g_autoptr (GstObject) wrapped = library->wrap_context (primary, device);
  if (!wrapped)
    return NULL;

  GstContext *context = library->share_context (wrapped);
  GST_OBJECT_FLAG_SET (wrapped, GST_OBJECT_FLAG_MAY_BE_LEAKED);
  GST_MINI_OBJECT_FLAG_SET (context, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return context;
}

/* GStreamer's elements compare their contexts by address, so each GPU has one. */
gboolean
clika_query_answer_cuda_context (GstQuery *query, int gpu)
{
  static GMutex lock;
  static GHashTable *contexts;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (!contexts)
    contexts = g_hash_table_new (NULL, NULL);

  GstContext *context = g_hash_table_lookup (contexts, GINT_TO_POINTER (gpu));
  if (!context && !(context = wrap_primary_context (gpu)))
    return FALSE;
  g_hash_table_insert (contexts, GINT_TO_POINTER (gpu), context);
  gst_query_set_context (query, context);
  return TRUE;
}
