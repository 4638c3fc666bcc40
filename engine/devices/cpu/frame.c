/* clika.FrameToInput. */
#include "engine/operators/frame.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"

static gsize
get_scratch_size (const ClikaCall *call, int team_size)
{
  ClikaImage output = clika_frame_output_image (call);

  return clika_cpu_plain_kernels (call)->frame->scratch_size (&output, team_size);
}

static gboolean
run (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaImage output = clika_frame_output_image (call);

  clika_cpu_plain_kernels (call)->frame->run (call->inputs[0].data, &output, call->scratch,
                                              call->team);
  return TRUE;
}

const ClikaKernel clika_cpu_frame_kernels[] = {
    {
        .op = "clika.FrameToInput",
        .label = "frame",
        .input_rule = clika_inputs_dense,
        .output_rule = CLIKA_LAYOUT_DENSE,
        .prepare = clika_cpu_prepare_plain,
        .scratch_size = get_scratch_size,
        .run = run,
    },
    {0},
};
