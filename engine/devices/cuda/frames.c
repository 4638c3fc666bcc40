/* Turning frames into an input. */
#include "engine/devices/cuda/cuda.h"
#include "engine/operators/frame.h"

static ClikaLayoutRule
get_frames_rule (G_GNUC_UNUSED const ClikaNode *node, G_GNUC_UNUSED guint index)
{
  return CLIKA_LAYOUT_HOST;
}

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
     .input_rule = get_frames_rule,
     .output_rule = CLIKA_LAYOUT_DENSE,
     .run = run_frames},
    {0},
};
