/* The structures of GStreamer 1.24 are spelt out, and its functions looked up, so that a build
 * against older headers uses them too. */
#include "elements/meta/register.h"

#include <dlfcn.h>
#include <string.h>

typedef struct {
  GType api, type;
  gsize size;
  GstMetaInitFunction init;
  GstMetaFreeFunction free;
  GstMetaTransformFunction transform;
  __typeof__ (((ClikaMetaClass *) NULL)->serialize) serialize;
  __typeof__ (((ClikaMetaClass *) NULL)->deserialize) deserialize;
} MetaInfo;

/* GstByteArrayInterface */
typedef struct Bytes {
  guint8 *data;
  gsize length;
  gboolean (*resize) (struct Bytes *bytes, gsize length);
} Bytes;

const GstMetaInfo *
clika_meta_register (const ClikaMetaClass *klass)
{
  MetaInfo *(*new_info) (GType, const char *, gsize) = dlsym (RTLD_DEFAULT, "gst_meta_info_new");
  const GstMetaInfo *(*register_info) (MetaInfo *) = dlsym (RTLD_DEFAULT, "gst_meta_info_register");

  if (!new_info || !register_info)
    return gst_meta_register (klass->api, klass->name, klass->size, klass->init, klass->free,
                              klass->transform);

  MetaInfo *info = new_info (klass->api, klass->name, klass->size);
  info->init = klass->init;
  info->free = klass->free;
  info->transform = klass->transform;
  info->serialize = klass->serialize;
  info->deserialize = klass->deserialize;
  return register_info (info);
}

gboolean
clika_meta_write (gpointer bytes, gconstpointer data, gsize size)
{
  Bytes *array = bytes;
  const gsize start = array->length;

  if (!array->resize || !array->resize (array, start + size))
    return FALSE;
  array->length = start + size;
  memcpy (array->data + start, data, size);
  return TRUE;
}

gboolean
clika_meta_write_results (gpointer bytes, ClikaResults *results)
{
  g_autoptr (GBytes) packed = clika_results_pack (results);
  const guint32 size = packed ? g_bytes_get_size (packed) : 0;

  return packed && clika_meta_write (bytes, &size, sizeof size) &&
         clika_meta_write (bytes, g_bytes_get_data (packed, NULL), size);
}

ClikaResults *
clika_meta_read_results (const guint8 **data, gsize *size)
{
  guint32 length;

  if (*size < sizeof length)
    return NULL;
  memcpy (&length, *data, sizeof length);
  if (length > *size - sizeof length)
    return NULL;
  *data += sizeof length + length;
  *size -= sizeof length + length;
  return clika_results_unpack (*data - length, length, NULL);
}
