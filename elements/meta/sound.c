/* The results on a buffer of sound. */
#include "elements/meta/register.h"

typedef struct {
  GstMeta meta;
  GPtrArray *results;
} SoundMeta;

/* With no tags, converters and resamplers copy it. */
GType
clika_sound_meta_api_get_type (void)
{
  static const char *tags[] = {NULL};
  static gsize type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, gst_meta_api_type_register ("ClikaSoundMetaAPI", tags));
  return type;
}

static gboolean
init_meta (GstMeta *meta, gpointer parameters G_GNUC_UNUSED, GstBuffer *buffer G_GNUC_UNUSED)
{
  ((SoundMeta *) meta)->results =
      g_ptr_array_new_with_free_func ((GDestroyNotify) clika_results_unref);
  return TRUE;
}

static void
free_meta (GstMeta *meta, GstBuffer *buffer G_GNUC_UNUSED)
{
  g_ptr_array_unref (((SoundMeta *) meta)->results);
}

/* Of a buffer that is cut up, the first piece gets them, so that each is reported once. */
static gboolean
transform_meta (GstBuffer *target, GstMeta *meta, GstBuffer *source G_GNUC_UNUSED, GQuark type,
                gpointer data)
{
  const GPtrArray *results = ((SoundMeta *) meta)->results;
  const GstMetaTransformCopy *copy = data;

  if (!GST_META_TRANSFORM_IS_COPY (type) || (copy->region && copy->offset > 0))
    return FALSE;
  for (guint i = 0; i < results->len; i++)
    clika_buffer_add_sound_results (target, results->pdata[i]);
  return TRUE;
}

static gboolean
serialize (const GstMeta *meta, gpointer bytes, guint8 *version G_GNUC_UNUSED)
{
  const GPtrArray *results = ((const SoundMeta *) meta)->results;

  for (guint i = 0; i < results->len; i++)
    if (!clika_meta_write_results (bytes, results->pdata[i]))
      return FALSE;
  return TRUE;
}

static GstMeta *
deserialize (const GstMetaInfo *info, GstBuffer *buffer, const guint8 *data, gsize size,
             guint8 version G_GNUC_UNUSED)
{
  for (ClikaResults *results; (results = clika_meta_read_results (&data, &size));
       clika_results_unref (results))
    clika_buffer_add_sound_results (buffer, results);
  return gst_buffer_get_meta (buffer, info->api);
}

const GstMetaInfo *
clika_sound_meta_get_info (void)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info)) {
    const ClikaMetaClass klass = {CLIKA_SOUND_META_API_TYPE,
                                  "ClikaSoundMeta",
                                  sizeof (SoundMeta),
                                  init_meta,
                                  free_meta,
                                  transform_meta,
                                  serialize,
                                  deserialize};

    g_once_init_leave (&info, clika_meta_register (&klass));
  }
  return info;
}

void
clika_buffer_add_sound_results (GstBuffer *buffer, ClikaResults *results)
{
  g_return_if_fail (gst_buffer_is_writable (buffer) && results);

  GstMeta *meta = gst_buffer_get_meta (buffer, CLIKA_SOUND_META_API_TYPE);
  if (!meta)
    meta = gst_buffer_add_meta (buffer, clika_sound_meta_get_info (), NULL);
  g_ptr_array_add (((SoundMeta *) meta)->results, clika_results_ref (results));
}

ClikaResults *
clika_buffer_peek_sound_results (GstBuffer *buffer, guint index)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);

  const SoundMeta *meta = (SoundMeta *) gst_buffer_get_meta (buffer, CLIKA_SOUND_META_API_TYPE);
  return meta && index < meta->results->len ? meta->results->pdata[index] : NULL;
}
