#include <gst/audio/audio.h>
#include <gst/clika/sample.h>

#include "elements/common/picture.h"
#include "elements/interop/nnstreamer.h"

#define FAIL(error, ...) \
  (g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_INVALID_ARGUMENT, __VA_ARGS__), NULL)

static GstBuffer *
get_buffer (GstSample *sample)
{
  return sample ? gst_sample_get_buffer (sample) : NULL;
}

static gboolean
holds (GstSample *sample, const char *media_type)
{
  GstCaps *caps = sample ? gst_sample_get_caps (sample) : NULL;

  return caps && gst_caps_is_fixed (caps) &&
         gst_structure_has_name (gst_caps_get_structure (caps, 0), media_type);
}

/* FALSE, and no size, for what is not raw video. */
static gboolean
read_video_info (GstSample *sample, GstVideoInfo *info)
{
  gst_video_info_init (info);
  return holds (sample, "video/x-raw") &&
         clika_video_info_from_caps (info, gst_sample_get_caps (sample));
}

ClikaResults *
clika_results_from_sample (GstSample *sample)
{
  GstBuffer *buffer = get_buffer (sample);
  GstVideoInfo info;

  read_video_info (sample, &info);
  return buffer ? clika_buffer_get_results (buffer, &info) : NULL;
}

GPtrArray *
clika_results_from_sound (GstSample *sample)
{
  GPtrArray *all = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_results_unref);
  GstBuffer *buffer = get_buffer (sample);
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

/* Takes the mapping. */
static ClikaTensor *
wrap_plane (const ClikaPicture *picture, int plane, GError **error)
{
  const GstVideoFormatInfo *format = picture->mapped.info.finfo;
  const GstVideoRectangle *view = &picture->view;
  int components[GST_VIDEO_MAX_COMPONENTS];

  gst_video_format_info_component (format, plane, components);

  const int first = components[0], step = format->pixel_stride[first];
  const int shift_x = (int) format->w_sub[first], shift_y = (int) format->h_sub[first];
  const int left = view->x >> shift_x, right = (view->x + view->w - 1) >> shift_x;
  const int top = view->y >> shift_y, bottom = (view->y + view->h - 1) >> shift_y;
  const gssize stride = GST_VIDEO_FRAME_PLANE_STRIDE (&picture->mapped, plane);
  const ClikaType type = format->depth[first] > 8 ? CLIKA_TYPE_UINT16 : CLIKA_TYPE_UINT8;
  ClikaImageDescriptor image = {
      CLIKA_IMAGE_NHWC, .height = bottom + 1 - top, .width = right + 1 - left,
      .channels = step / (int) clika_type_size (type), .row_bytes = ABS (stride)};

  /* In a bottom-up frame, the last row comes first. */
  guint8 *start = (guint8 *) picture->mapped.data[plane] + (stride < 0 ? bottom : top) * stride +
                  (gssize) left * step;
  g_autoptr (ClikaTensor) rows = clika_tensor_wrap_image (
      type, &image, start, release_picture, g_memdup2 (picture, sizeof *picture), error);
  return stride < 0 ? clika_tensor_slice (rows, 1, -1, G_MININT64, -1, error)
                    : g_steal_pointer (&rows);
}

static ClikaTensor *
wrap_frame (GstSample *sample, guint plane, GError **error)
{
  static GstStaticCaps known = GST_STATIC_CAPS (CLIKA_PICTURE_CAPS "; " CLIKA_DMABUF_CAPS);
  g_autoptr (GstCaps) suited = gst_static_caps_get (&known);
  ClikaPicture picture;
  GstVideoInfo info;

  if (!read_video_info (sample, &info) ||
      !gst_caps_can_intersect (gst_sample_get_caps (sample), suited))
    return FAIL (error, "the frame is not in a format and a memory that Clika reads");
  if (plane >= GST_VIDEO_INFO_N_PLANES (&info))
    return FAIL (error, "%s has no plane %u", GST_VIDEO_INFO_NAME (&info), plane);
  if (!clika_picture_map (&picture, get_buffer (sample), &info, GST_MAP_READ, error))
    return NULL;
  gst_buffer_ref (get_buffer (sample));
  return wrap_plane (&picture, (int) plane, error);
}

static void
release_sound (gpointer data)
{
  GstAudioBuffer *sound = data;
  GstBuffer *buffer = sound->buffer;

  gst_audio_buffer_unmap (sound);
  gst_buffer_unref (buffer);
  g_free (sound);
}

static ClikaType
find_sound_type (GstAudioFormat format)
{
  switch (format) {
  case GST_AUDIO_FORMAT_F32:
    return CLIKA_TYPE_FLOAT32;
  case GST_AUDIO_FORMAT_F64:
    return CLIKA_TYPE_FLOAT64;
  case GST_AUDIO_FORMAT_S16:
    return CLIKA_TYPE_INT16;
  case GST_AUDIO_FORMAT_S32:
    return CLIKA_TYPE_INT32;
  case GST_AUDIO_FORMAT_U8:
    return CLIKA_TYPE_UINT8;
  default:
    return CLIKA_TYPE_NONE;
  }
}

static ClikaTensor *
wrap_sound (GstSample *sample, guint index, GError **error)
{
  g_autofree GstAudioBuffer *sound = g_new (GstAudioBuffer, 1);
  GstAudioInfo info;

  if (index != 0)
    return FAIL (error, "sound is one tensor, and has no number %u", index);
  if (!gst_audio_info_from_caps (&info, gst_sample_get_caps (sample)) ||
      info.layout != GST_AUDIO_LAYOUT_INTERLEAVED || !find_sound_type (info.finfo->format) ||
      !gst_audio_buffer_map (sound, &info, get_buffer (sample), GST_MAP_READ))
    return FAIL (error, "the sound is not interleaved F32, F64, S16, S32 or U8 in system memory");
  gst_buffer_ref (get_buffer (sample));

  ClikaAudioDescriptor audio = {info.rate, .channels = info.channels,
                                .frames = (gint64) sound->n_samples};
  gpointer samples = sound->planes[0];
  return clika_tensor_wrap_audio (find_sound_type (info.finfo->format), &audio, samples,
                                  release_sound, g_steal_pointer (&sound), error);
}

static ClikaTensor *
wrap_tensor (GstSample *sample, guint index, GError **error)
{
  const GstStructure *structure = gst_caps_get_structure (gst_sample_get_caps (sample), 0);
  ClikaTensorsInfo info;

  if (!clika_tensors_info_from_structure (&info, structure, error))
    return NULL;
  if (index >= (info.flexible ? CLIKA_MAX_STREAM_TENSORS : info.count))
    return FAIL (error, "the sample has no tensor %u", index);
  return clika_tensors_wrap (&info, get_buffer (sample), index, 0, error);
}

ClikaTensor *
clika_tensor_from_sample (GstSample *sample, guint index, GError **error)
{
  g_autoptr (ClikaTensor) tensor = NULL;

  if (!get_buffer (sample))
    return FAIL (error, "there is no sample, or it has no buffer");
  if (holds (sample, "video/x-raw"))
    tensor = wrap_frame (sample, index, error);
  else if (holds (sample, "audio/x-raw"))
    tensor = wrap_sound (sample, index, error);
  else if (holds (sample, CLIKA_TENSORS_TYPE))
    tensor = wrap_tensor (sample, index, error);
  else
    return FAIL (error, "the sample is not raw video, raw sound or " CLIKA_TENSORS_TYPE);
  return clika_tensor_to_read_only (tensor, error);
}
