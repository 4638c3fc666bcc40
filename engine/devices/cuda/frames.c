/* Turning frames into an input. One step, which is never recorded, brings their descriptions to the
 * GPU, and those pixels that it cannot read where they are. The next samples them. */
#include "engine/devices/cuda/cuda.h"
#include "engine/media/patches.h"
#include "engine/operators/frame.h"

/* The descriptions that are uploaded together. */
#define GROUP 32

/* These two leave a failure to the queue. */
static void
bring_pixels (ClikaCudaQueue *queue, ClikaFrameSampling *sampling)
{
  if (sampling->on_device && clika_cuda->can_read (queue, sampling->components[0].data))
    return;

  ClikaPatches patches = clika_patches_find (sampling);
  guint8 *memory = clika_cuda->borrow (queue, patches.size);
  if (!memory)
    return;
  clika_patches_aim (&patches, sampling, memory);
  for (guint i = 0; i < patches.count; i++)
    clika_cuda->copy (queue, &patches.copies[i],
                      sampling->on_device ? CLIKA_COPY_ADOPT : CLIKA_COPY_UPLOAD);
}

static void
make_pixels (ClikaCudaQueue *queue, ClikaFrameSampling *sampling)
{
  ClikaFrameWarp warp = *sampling->warp;
  ClikaPatches patches = clika_patches_find (sampling);
  guint8 *rgb = clika_cuda->borrow (queue, patches.size);

  if (!rgb)
    return;
  clika_patches_aim (&patches, sampling, rgb);
  bring_pixels (queue, &warp.source);
  clika_cuda->warp_frame (queue, &warp, rgb);
}

static gboolean
run_transfer (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaFrameSampling *given = call->inputs[0].data;
  const gint64 count = call->inputs[0].shape[0];
  ClikaFrameSampling group[GROUP];

  for (gint64 i = 0; i < count; i++) {
    ClikaFrameSampling *sampling = &group[i % GROUP];

    *sampling = given[i].repeats ? group[(i - 1) % GROUP] : given[i];
    if (!given[i].repeats)
      (sampling->warp ? make_pixels : bring_pixels) (call->queue, sampling);
    if (i % GROUP == GROUP - 1 || i == count - 1)
      clika_cuda->copy (
          call->queue,
          &(ClikaRowCopy){.to = (ClikaFrameSampling *) call->outputs[0].data + i / GROUP * GROUP,
                          .from = group,
                          .width = (i % GROUP + 1) * sizeof *group,
                          .height = 1},
          CLIKA_COPY_UPLOAD);
  }
  return TRUE;
}

const ClikaKernel clika_cuda_frame_transfer = {
    .label = "transfer",
    .input_rule = clika_inputs_dense,
    .output_rule = CLIKA_LAYOUT_DENSE,
    .run = run_transfer,
};

static gboolean
run_frames (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaCudaImage output = {clika_frame_output_image (call),
                           call->outputs[0].type == CLIKA_TYPE_FLOAT16};

  clika_cuda->sample_frames (call->queue, call->inputs[0].data, &output);
  return TRUE;
}

const ClikaKernel clika_cuda_frame_kernels[] = {
    {.op = "clika.FrameToInput",
     .label = "frame",
     .input_rule = clika_inputs_dense,
     .output_rule = CLIKA_LAYOUT_DENSE,
     .run = run_frames},
    {0},
};
