#include "engine/analyze/clip.h"

#include "engine/core/tensor.h"
#include "engine/media/frame.h"
#include "engine/media/patches.h"
#include "engine/model/model.h"

/* The ring has the clip's own shape, with frame n at place n modulo its length. */
static ClikaImage
view_frame (const ClikaClip *clip, const ClikaClipShape *shape, const ClikaFrameInput *input)
{
  const ptrdiff_t channels = input->color == CLIKA_COLOR_GRAY ? 1 : 3;
  const ptrdiff_t plane = (ptrdiff_t) input->width * input->height;
  const ptrdiff_t pixel = input->channels_last ? channels : 1;
  const ptrdiff_t place = (ptrdiff_t) (clip->n_added % shape->n_frames);

  return (ClikaImage){
      (float *) clika_tensor_get_data (clip->ring) +
          place * plane * (shape->channels_first ? 1 : channels),
      1,
      input->height,
      input->width,
      channels,
      .row_stride = pixel * input->width,
      .pixel_stride = pixel,
      .channel_stride =
          input->channels_last ? 1 : plane * (shape->channels_first ? shape->n_frames : 1)};
}

static void
put_in_order (const ClikaClip *clip, const ClikaClipShape *shape)
{
  const gsize n_runs = shape->channels_first ? clika_tensor_get_shape (clip->ring)[1] : 1;
  const gsize run = clika_tensor_get_size (clip->ring) / n_runs;
  const gsize newer = run / shape->n_frames * (clip->n_added % shape->n_frames);
  const guint8 *from = clika_tensor_get_data (clip->ring);
  guint8 *to = clika_tensor_get_data (clip->ordered);

  for (gsize i = 0; i < n_runs; i++, from += run, to += run) {
    memcpy (to, from + newer, run - newer);
    memcpy (to + run - newer, from, newer);
  }
}

/* The ring is in system memory. */
static gboolean
download (ClikaClip *clip, ClikaModel *model, ClikaFrameSampling *sampling, GError **error)
{
  const ClikaDevice *device = clika_model_get_context (model)->device;
  ClikaPatches patches = clika_patches_find (sampling);
  const gint64 size = (gint64) patches.size;

  if (clip->pixels ? !clika_tensor_resize (clip->pixels, CLIKA_TYPE_UINT8, 1, &size, 0, error)
                   : !(clip->pixels = clika_tensor_new (CLIKA_TYPE_UINT8, 1, &size, error)))
    return FALSE;
  clika_patches_aim (&patches, sampling, clika_tensor_get_data (clip->pixels));
  for (guint i = 0; i < patches.count; i++)
    if (!device->klass->accelerator->copy_now (device, &patches.copies[i], error))
      return FALSE;
  clika_model_count_traffic (model, (ClikaTraffic){.downloaded = patches.size});
  return TRUE;
}

gboolean
clika_clip_add (ClikaClip *clip, ClikaModel *model, const ClikaPicture *picture,
                const ClikaFrameInput *input, const ClikaFrame *frame, gboolean *due,
                GError **error)
{
  const ClikaFrameKernels *kernels = clika_model_get_context (model)->cpu_kernels->frame;
  const ClikaClipShape *shape = &picture->clip;
  ClikaFrameSampling sampling;

  if (!clika_frame_sampling_init (&sampling, frame, input, error) ||
      (frame->device && !download (clip, model, &sampling, error)) ||
      (!clip->ring && !(clip->ring = clika_picture_new_clip (picture, input, error))) ||
      (!clip->ordered && !(clip->ordered = clika_picture_new_clip (picture, input, error))))
    return FALSE;

  const ClikaImage image = view_frame (clip, shape, input);
  const gint64 scratch_size = (gint64) kernels->scratch_size (&image, 1);
  if (!clip->scratch &&
      !(clip->scratch = clika_tensor_new (CLIKA_TYPE_UINT8, 1, &scratch_size, error)))
    return FALSE;
  kernels->run (&sampling, &image, clika_tensor_get_data (clip->scratch), &clika_lone_team);

  clip->n_added++;
  *due = clip->n_added >= shape->n_frames && (clip->n_added - shape->n_frames) % shape->hop == 0;
  if (*due)
    put_in_order (clip, shape);
  return TRUE;
}

void
clika_clip_clear (ClikaClip *clip)
{
  clika_tensor_unref (clip->ring);
  clika_tensor_unref (clip->ordered);
  clika_tensor_unref (clip->scratch);
  clika_tensor_unref (clip->pixels);
  *clip = (ClikaClip){0};
}
