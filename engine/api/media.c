/* Tensors that know that they are pictures or sound. */
#include "engine/api/strided.h"

/* Where an image has each of its axes, after the batch. */
typedef struct {
  ClikaTensorKind kind;
  int height, width, channels;
} Axes;

static const Axes layouts[] = {
    [CLIKA_IMAGE_NHWC] = {CLIKA_TENSOR_NHWC, 1, 2, 3},
    [CLIKA_IMAGE_NCHW] = {CLIKA_TENSOR_NCHW, 2, 3, 1},
};

static gboolean
check_layout (ClikaImageLayout layout, GError **error)
{
  return (guint) layout < G_N_ELEMENTS (layouts) ||
         CLIKA_FAIL (error, INVALID_ARGUMENT, "there is no image layout %d", layout);
}

static gboolean
lay_out_image (const ClikaImageDescriptor *image, ClikaView *view, GError **error)
{
  if (!CLIKA_GIVEN (image, error) || !check_layout (image->layout, error))
    return FALSE;

  const Axes *axes = &layouts[image->layout];
  gint64 size = (gint64) clika_type_size (view->type), count, stride = 1;
  view->shape[0] = image->batch ? image->batch : 1;
  view->shape[axes->height] = image->height;
  view->shape[axes->width] = image->width;
  view->shape[axes->channels] = image->channels;
  if (!clika_count_elements (view->type, view->rank, view->shape, &count, error))
    return FALSE;

  for (int axis = (int) view->rank; axis-- > 0;) {
    if (axis == axes->height && image->row_bytes != 0) {
      if (image->row_bytes % size != 0 || image->row_bytes / size < stride)
        return CLIKA_FAIL (error, INVALID_ARGUMENT,
                           "a row needs whole elements, and %" G_GINT64_FORMAT " bytes at least",
                           stride * size);
      stride = image->row_bytes / size;
    }
    view->strides[axis] = stride;
    if (__builtin_mul_overflow (stride, view->shape[axis], &stride))
      return CLIKA_FAIL (error, LIMIT_EXCEEDED, "the image is too large");
  }
  return TRUE;
}

static ClikaTensor *
wrap (gboolean is_valid, const ClikaView *view, ClikaTensorMedium medium, GDestroyNotify release,
      gpointer user_data, GError **error)
{
  if (!is_valid) {
    if (release)
      release (user_data);
    return NULL;
  }

  ClikaTensor *tensor =
      clika_tensor_wrap_strided (NULL, view->type, view->rank, view->shape, view->strides,
                                 view->data, release, user_data, error);
  if (tensor)
    tensor->medium = medium;
  return tensor;
}

ClikaTensor *
clika_tensor_wrap_image (ClikaType type, const ClikaImageDescriptor *image, gpointer data,
                         GDestroyNotify release, gpointer user_data, GError **error)
{
  ClikaView view = {data, type, .rank = 4};
  gboolean is_valid = lay_out_image (image, &view, error);
  ClikaTensorMedium medium = {.kind = layouts[is_valid ? image->layout : 0].kind};

  return wrap (is_valid, &view, medium, release, user_data, error);
}

ClikaTensor *
clika_tensor_wrap_audio (ClikaType type, const ClikaAudioDescriptor *audio, gpointer data,
                         GDestroyNotify release, gpointer user_data, GError **error)
{
  gboolean is_valid =
      CLIKA_GIVEN (audio, error) &&
      (audio->rate > 0 || CLIKA_FAIL (error, INVALID_ARGUMENT, "the rate is %d", audio->rate));
  ClikaAudioDescriptor sound = is_valid ? *audio : (ClikaAudioDescriptor){0};
  gint64 outer = sound.planar ? sound.channels : sound.frames;
  gint64 inner = sound.planar ? sound.frames : sound.channels;
  ClikaTensorMedium medium = {sound.planar ? CLIKA_TENSOR_PLANAR : CLIKA_TENSOR_INTERLEAVED,
                              sound.rate};

  return wrap (is_valid, &(ClikaView){data, type, 2, {outer, inner}, {inner, 1}}, medium, release,
               user_data, error);
}

gboolean
clika_tensor_get_image (const ClikaTensor *tensor, ClikaImageDescriptor *image)
{
  for (guint i = 0; clika_tensor_wait (tensor, NULL) && i < G_N_ELEMENTS (layouts); i++) {
    const Axes *axes = &layouts[i];

    if (tensor->medium.kind != axes->kind)
      continue;
    if (image)
      *image = (ClikaImageDescriptor){
          .layout = i,
          .batch = tensor->shape[0],
          .height = tensor->shape[axes->height],
          .width = tensor->shape[axes->width],
          .channels = tensor->shape[axes->channels],
          .row_bytes = tensor->strides[axes->height] * (gint64) clika_type_size (tensor->type),
      };
    return TRUE;
  }
  return FALSE;
}

gboolean
clika_tensor_get_audio (const ClikaTensor *tensor, ClikaAudioDescriptor *audio)
{
  if (!clika_tensor_wait (tensor, NULL) || tensor->medium.rate == 0)
    return FALSE;

  gboolean planar = tensor->medium.kind == CLIKA_TENSOR_PLANAR;
  if (audio)
    *audio = (ClikaAudioDescriptor){tensor->medium.rate, tensor->shape[!planar],
                                    tensor->shape[planar], planar};
  return TRUE;
}

ClikaTensor *
clika_tensor_to_layout (ClikaTensor *image, ClikaImageLayout layout, GError **error)
{
  ClikaImageDescriptor now;
  int order[4] = {0};

  if (!clika_tensor_check (image, error) || !check_layout (layout, error))
    return NULL;
  if (!clika_tensor_get_image (image, &now)) {
    (void) CLIKA_FAIL (error, TYPE_MISMATCH, "the tensor is not an image");
    return NULL;
  }
  order[layouts[layout].height] = layouts[now.layout].height;
  order[layouts[layout].width] = layouts[now.layout].width;
  order[layouts[layout].channels] = layouts[now.layout].channels;

  ClikaTensor *view = clika_tensor_permute (image, order, error);
  if (view)
    view->medium.kind = layouts[layout].kind;
  return view;
}
