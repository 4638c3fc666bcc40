#include "elements/common/picture.h"
#include "elements/python/binding.h"

/* FALSE, and no size, for what is not raw video. */
static gboolean
read_video_info (GstSample *sample, GstVideoInfo *info)
{
  GstCaps *caps = gst_sample_get_caps (sample);

  gst_video_info_init (info);
  return caps && gst_caps_is_fixed (caps) &&
         gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw") &&
         gst_video_info_from_caps (info, caps);
}

ClikaResults *
clika_results_from_sample (GstSample *sample)
{
  GstBuffer *buffer = gst_sample_get_buffer (sample);
  GstVideoInfo info;

  read_video_info (sample, &info);
  return buffer ? clika_buffer_get_results (buffer, &info) : NULL;
}

GPtrArray *
clika_results_from_sound (GstSample *sample)
{
  GPtrArray *all = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_results_unref);
  GstBuffer *buffer = gst_sample_get_buffer (sample);
  ClikaResults *results;

  while (buffer && (results = clika_buffer_peek_sound_results (buffer, all->len)))
    g_ptr_array_add (all, clika_results_ref (results));
  return all;
}

static void
release_picture (gpointer data)
{
  ClikaPicture *picture = data;
  GstBuffer *buffer = picture->mapped.buffer;

  clika_picture_unmap (picture);
  gst_buffer_unref (buffer);
  g_free (picture);
}

ClikaTensor *
clika_map_plane (GstSample *sample, guint plane, int *rows, int *columns, int *stride, int *step,
                 int *sample_size, GError **error)
{
  g_autoptr (GstCaps) suited = gst_caps_from_string (CLIKA_PICTURE_CAPS);
  GstBuffer *buffer = gst_sample_get_buffer (sample);
  int components[GST_VIDEO_MAX_COMPONENTS];
  ClikaPicture picture;
  GstVideoInfo info;

  if (!buffer || !read_video_info (sample, &info) ||
      !gst_caps_can_intersect (gst_sample_get_caps (sample), suited) ||
      plane >= GST_VIDEO_INFO_N_PLANES (&info)) {
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_INVALID_ARGUMENT,
                 "the sample is no frame with a plane %u, in a format that clikadecode gives",
                 plane);
    return NULL;
  }
  if (!clika_picture_map (&picture, buffer, &info, GST_MAP_READ, error))
    return NULL;
  gst_buffer_ref (buffer);

  gst_video_format_info_component (info.finfo, (int) plane, components);
  const int shift_x = (int) info.finfo->w_sub[components[0]],
            shift_y = (int) info.finfo->h_sub[components[0]];
  const GstVideoRectangle *view = &picture.view;
  const int left = view->x >> shift_x, top = view->y >> shift_y;

  *rows = ((view->y + view->h - 1) >> shift_y) + 1 - top;
  *columns = ((view->x + view->w - 1) >> shift_x) + 1 - left;
  *stride = GST_VIDEO_FRAME_PLANE_STRIDE (&picture.mapped, plane);
  *step = GST_VIDEO_INFO_COMP_PSTRIDE (&info, components[0]);
  *sample_size = GST_VIDEO_INFO_COMP_DEPTH (&info, components[0]) > 8 ? 2 : 1;

  /* In a bottom-up frame, the last row comes first. */
  const gint64 size = (gint64) (*rows - 1) * ABS (*stride) + (gint64) *columns * *step;
  guint8 *first = (guint8 *) picture.mapped.data[plane] +
                  (gssize) (*stride < 0 ? top + *rows - 1 : top) * *stride + (gssize) left * *step;
  return clika_tensor_wrap (CLIKA_TYPE_UINT8, 1, &size, first, release_picture,
                            g_memdup2 (&picture, sizeof picture), error);
}
