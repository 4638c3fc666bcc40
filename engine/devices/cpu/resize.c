/* Resize and Upsample, nearest and linear, along the spatial axes of an image. */
#include "engine/operators/resize.h"
#include "engine/core/memory.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"

static gboolean
supports (const ClikaNode *node)
{
  return node->inputs[0]->type == CLIKA_TYPE_UINT8 ? clika_node_resizes_to_nearest (node)
                                                   : clika_node_is_plain_resize (node);
}

/* A plane is resized a vector of pixels at a time, if they lie side by side. */
static ClikaLayoutRule
get_input_rule (const ClikaNode *node, guint index)
{
  return clika_dim_equal (node->inputs[index]->shape.dims[1], clika_dim (1)) ? CLIKA_LAYOUT_DENSE
                                                                             : CLIKA_LAYOUT_PIXELS;
}

static ClikaResizing
describe (const ClikaCall *call)
{
  const ClikaResizeParams *params = call->params;

  return (ClikaResizing){
      .linear = params->interpolation == CLIKA_INTERPOLATION_LINEAR,
      .input = clika_view_to_image (&call->inputs[0]),
      .output = clika_view_to_image (&call->outputs[0]),
  };
}

/* The scratch starts with the taps of the rows and of the columns. */
static gsize
get_taps_size (const ClikaImage *output)
{
  return clika_align ((output->height + output->width) * sizeof (ClikaResizeTaps));
}

static gsize
get_scratch_size (const ClikaCall *call, int team_size)
{
  ClikaResizing resizing = describe (call);

  return get_taps_size (&resizing.output) +
         clika_cpu_plain_kernels (call)->resize->scratch_size (&resizing, team_size);
}

static gboolean
run (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaResizing resizing = describe (call);
  ClikaResizeTaps *rows = call->scratch, *columns = rows + resizing.output.height;
  guint rank = call->inputs[0].rank;

  rows[0] = (ClikaResizeTaps){0};
  if (rank == 4)
    clika_resize_fill_taps (rows, call, 2);
  clika_resize_fill_taps (columns, call, rank - 1);
  resizing.rows = rows;
  resizing.columns = columns;
  if (call->inputs[0].type == CLIKA_TYPE_UINT8)
    clika_cpu_plain_kernels (call)->int8->resize_nearest (&resizing, call->team);
  else
    clika_cpu_plain_kernels (call)->resize->run (
        &resizing, (char *) call->scratch + get_taps_size (&resizing.output), call->team);
  return TRUE;
}

#define RESIZE_KERNEL(name)                                                              \
  {                                                                                      \
    .op = (name), .label = "resize", .supports = supports, .input_rule = get_input_rule, \
    .output_rule = CLIKA_LAYOUT_PIXELS, .prepare = clika_cpu_prepare_plain,              \
    .scratch_size = get_scratch_size, .run = run,                                        \
  }

const ClikaKernel clika_cpu_resize_kernels[] = {
    RESIZE_KERNEL ("Resize"),
    RESIZE_KERNEL ("Upsample"),
    {0},
};
