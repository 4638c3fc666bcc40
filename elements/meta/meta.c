#include <gst/clika/meta.h>

#include <math.h>
#include <string.h>

#include "elements/meta/register.h"

typedef struct {
  GstMeta meta;
  ClikaResults *results;
  /* Where the crop began when the results were attached. videocrop works in place where it can,
   * by changing the GstVideoCropMeta, and tells no other meta. */
  guint crop_x, crop_y;
} ResultsMeta;

/* GstVideoMetaTransformMatrix, which came with GStreamer 1.28. It is spelt out so that a build
 * against older headers follows it too. */
typedef struct {
  const GstVideoInfo *in_info;
  GstVideoRectangle in_rectangle;
  const GstVideoInfo *out_info;
  GstVideoRectangle out_rectangle;
  float matrix[3][3];
} MatrixTransform;

#if GST_CHECK_VERSION(1, 28, 0)
G_STATIC_ASSERT (offsetof (MatrixTransform, matrix) ==
                 offsetof (GstVideoMetaTransformMatrix, matrix));
#endif

static GQuark matrix_quark;

GType
clika_results_meta_api_get_type (void)
{
  static const char *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                               GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
  static gsize type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, gst_meta_api_type_register ("ClikaResultsMetaAPI", tags));
  return type;
}

static ResultsMeta *
find_meta (GstBuffer *buffer)
{
  return (ResultsMeta *) gst_buffer_get_meta (buffer, CLIKA_RESULTS_META_API_TYPE);
}

static ClikaResults *
translate (ClikaResults *results, float x, float y, int width, int height)
{
  ClikaAffine affine = {.xx = 1, .x0 = x, .yy = 1, .y0 = y, .width = width, .height = height};

  return clika_results_transform (results, &affine);
}

/* @width and @height are those of the picture where it has no crop. */
static ClikaResults *
get_current_results (GstBuffer *buffer, int width, int height)
{
  const ResultsMeta *meta = find_meta (buffer);
  if (!meta)
    return NULL;

  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);
  gboolean cropped = crop && crop->width > 0 && crop->height > 0;
  if (cropped) {
    width = (int) crop->width;
    height = (int) crop->height;
  }
  gboolean moved = cropped && (crop->x != meta->crop_x || crop->y != meta->crop_y);
  if (!moved && width == clika_results_get_width (meta->results) &&
      height == clika_results_get_height (meta->results))
    return clika_results_ref (meta->results);

  /* Another size with no crop to explain it: an element copied the meta without a thought. */
  if (!cropped)
    return NULL;
  return translate (meta->results, (float) meta->crop_x - (float) crop->x,
                    (float) meta->crop_y - (float) crop->y, width, height);
}

ClikaResults *
clika_buffer_get_results (GstBuffer *buffer, const GstVideoInfo *info)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer) && info, NULL);

  return get_current_results (buffer, info->width, info->height);
}

/* A scaler that changes the picture's shape either stretches it or adds borders, and the scale
 * transform does not say which. */
static ClikaResults *
follow_scale (GstBuffer *source, const GstVideoMetaTransform *scale)
{
  const GstVideoInfo *in = scale->in_info, *out = scale->out_info;
  double in_shape = (double) in->width * in->par_n / ((double) in->height * in->par_d);
  double out_shape = (double) out->width * out->par_n / ((double) out->height * out->par_d);
  double borders = in_shape > out_shape ? out->height * (1 - out_shape / in_shape)
                                        : out->width * (1 - in_shape / out_shape);
  if (borders > 2)
    return NULL;

  g_autoptr (ClikaResults) results = clika_buffer_get_results (source, in);
  return results ? clika_results_scale (results, out->width, out->height) : NULL;
}

/* The matrix maps pixel numbers, and boxes run between pixel edges: where an axis is reversed, a
 * pixel's near edge becomes its far one. */
static float
edge_offset (const float row[3], const GstVideoRectangle *in)
{
  return row[2] - row[0] * (float) in->x - row[1] * (float) in->y - fminf (row[0] + row[1], 0);
}

static ClikaResults *
follow_matrix (GstBuffer *source, const MatrixTransform *transform)
{
  const float *x = transform->matrix[0], *y = transform->matrix[1], *w = transform->matrix[2];
  gboolean keeps_boxes_upright = (x[1] == 0 && y[0] == 0) || (x[0] == 0 && y[1] == 0);
  if (!keeps_boxes_upright || w[0] != 0 || w[1] != 0 || w[2] != 1)
    return NULL;

  g_autoptr (ClikaResults) results = clika_buffer_get_results (source, transform->in_info);
  if (!results)
    return NULL;

  const GstVideoRectangle *in = &transform->in_rectangle, *out = &transform->out_rectangle;
  ClikaAffine affine = {x[0],   x[1],  edge_offset (x, in), y[0], y[1], edge_offset (y, in),
                        out->w, out->h};
  g_autoptr (ClikaResults) within = clika_results_transform (results, &affine);
  return translate (within, (float) out->x, (float) out->y, transform->out_info->width,
                    transform->out_info->height);
}

static const GstMetaInfo *get_meta_info (void);

/* Takes the reference to @results. The meta goes behind the regions that they account for. */
static void
set_results (GstBuffer *buffer, ClikaResults *results, guint crop_x, guint crop_y)
{
  ResultsMeta *meta = find_meta (buffer);

  if (meta)
    gst_buffer_remove_meta (buffer, &meta->meta);
  meta = (ResultsMeta *) gst_buffer_add_meta (buffer, get_meta_info (), NULL);
  meta->results = results;
  meta->crop_x = crop_x;
  meta->crop_y = crop_y;
}

void
clika_buffer_set_results (GstBuffer *buffer, ClikaResults *results)
{
  g_return_if_fail (gst_buffer_is_writable (buffer) && results);

  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);
  set_results (buffer, clika_results_ref (results), crop ? crop->x : 0, crop ? crop->y : 0);
}

void
clika_buffer_add_results (GstBuffer *buffer, ClikaResults *results)
{
  g_return_if_fail (gst_buffer_is_writable (buffer) && results);

  g_autoptr (ClikaResults) earlier = get_current_results (buffer, clika_results_get_width (results),
                                                          clika_results_get_height (results));
  g_autoptr (ClikaResults) merged = clika_results_merge (earlier, results);
  clika_buffer_set_results (buffer, merged);
}

typedef struct {
  GstBuffer *source;
  gpointer state; /* how far the metas of @source have been gone through */
  gboolean results_follow;
} Mending;

static gboolean
mend_region (GstBuffer *target G_GNUC_UNUSED, GstMeta **meta, gpointer user_data)
{
  const GType type = GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE;
  GstVideoRegionOfInterestMeta *region = (GstVideoRegionOfInterestMeta *) *meta, *original;
  Mending *mending = user_data;

  if ((*meta)->info->api != type)
    return TRUE;
  do
    original = (GstVideoRegionOfInterestMeta *) gst_buffer_iterate_meta_filtered (
        mending->source, &mending->state, type);
  while (original && (original->id != region->id || original->roi_type != region->roi_type));
  if (!original)
    return FALSE;
  if (!mending->results_follow)
    *meta = NULL;
  else if (!region->params)
    for (const GList *link = original->params; link; link = link->next)
      gst_video_region_of_interest_meta_add_param (region, gst_structure_copy (link->data));
  return TRUE;
}

/* GStreamer scales a region without its parameters, and whatever the borders. It would then pass
 * for a new object. Metas are transformed in order, so @target has just those of the results. */
static void
mend_regions (GstBuffer *target, GstBuffer *source, gboolean results_follow)
{
  if (target != source)
    gst_buffer_foreach_meta (target, mend_region, &(Mending){source, NULL, results_follow});
}

static gboolean
transform_meta (GstBuffer *target, GstMeta *meta, GstBuffer *source, GQuark type, gpointer data)
{
  if (GST_META_TRANSFORM_IS_COPY (type)) {
    const ResultsMeta *original = (ResultsMeta *) meta;

    if (((GstMetaTransformCopy *) data)->region)
      return FALSE;
    set_results (target, clika_results_ref (original->results), original->crop_x, original->crop_y);
    return TRUE;
  }

  g_autoptr (ClikaResults) results = NULL;
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE (type))
    results = follow_scale (source, data);
  else if (type == matrix_quark)
    results = follow_matrix (source, data);
  mend_regions (target, source, results != NULL);
  if (results)
    clika_buffer_add_results (target, results);
  return results != NULL;
}

static gboolean
init_meta (GstMeta *meta, gpointer parameters G_GNUC_UNUSED, GstBuffer *buffer G_GNUC_UNUSED)
{
  ((ResultsMeta *) meta)->results = NULL;
  return TRUE;
}

static void
free_meta (GstMeta *meta, GstBuffer *buffer G_GNUC_UNUSED)
{
  g_clear_pointer (&((ResultsMeta *) meta)->results, clika_results_unref);
}

static gboolean
serialize (const GstMeta *meta, gpointer bytes, guint8 *version G_GNUC_UNUSED)
{
  const ResultsMeta *own = (const ResultsMeta *) meta;
  const guint crop[] = {own->crop_x, own->crop_y};

  return clika_meta_write_results (bytes, own->results) &&
         clika_meta_write (bytes, crop, sizeof crop);
}

static GstMeta *
deserialize (const GstMetaInfo *info G_GNUC_UNUSED, GstBuffer *buffer, const guint8 *data,
             gsize size, guint8 version G_GNUC_UNUSED)
{
  g_autoptr (ClikaResults) results = clika_meta_read_results (&data, &size);
  guint crop[2];

  if (!results || size != sizeof crop)
    return NULL;
  memcpy (crop, data, sizeof crop);
  set_results (buffer, g_steal_pointer (&results), crop[0], crop[1]);
  return &find_meta (buffer)->meta;
}

static const GstMetaInfo *
get_meta_info (void)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info)) {
    const ClikaMetaClass klass = {CLIKA_RESULTS_META_API_TYPE,
                                  "ClikaResultsMeta",
                                  sizeof (ResultsMeta),
                                  init_meta,
                                  free_meta,
                                  transform_meta,
                                  serialize,
                                  deserialize};

    matrix_quark = g_quark_from_static_string ("gst-video-matrix");
    g_once_init_leave (&info, clika_meta_register (&klass));
  }
  return info;
}

void
clika_meta_init (void)
{
  get_meta_info ();
  clika_sound_meta_get_info ();
}
