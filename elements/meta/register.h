/* Registers a meta that, from GStreamer 1.24 on, can go to another process. */
#pragma once

#include <gst/clika/meta.h>

typedef struct {
  GType api;
  const char *name;
  gsize size;
  GstMetaInitFunction init;
  GstMetaFreeFunction free;
  GstMetaTransformFunction transform;
  /* As GstMetaSerializeFunction and GstMetaDeserializeFunction. */
  gboolean (*serialize) (const GstMeta *meta, gpointer bytes, guint8 *version);
  GstMeta *(*deserialize) (const GstMetaInfo *info, GstBuffer *buffer, const guint8 *data,
                           gsize size, guint8 version);
} ClikaMetaClass;

const GstMetaInfo *clika_meta_register (const ClikaMetaClass *klass);

/* For serialize: appends @results to @bytes. */
gboolean clika_meta_write_results (gpointer bytes, ClikaResults *results);
gboolean clika_meta_write (gpointer bytes, gconstpointer data, gsize size);
/* For deserialize: takes the next results off the front of @data. NULL if they are damaged. */
ClikaResults *clika_meta_read_results (const guint8 **data, gsize *size);

const GstMetaInfo *clika_sound_meta_get_info (void);
