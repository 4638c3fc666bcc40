/* Pooling and resizing. */
#include <string.h>

#include "engine/devices/cuda/cuda.h"
#include "engine/devices/operands.h"
#include "engine/operators/match.h"
#include "engine/operators/pooling.h"
#include "engine/operators/reduce.h"
#include "engine/operators/resize.h"

static gboolean
supports_pool (const ClikaNode *node)
{
  return clika_node_is_plain_pool (node) &&
         clika_cuda_takes_window (&((const ClikaPoolParams *) node->params)->window,
                                  node->inputs[0]);
}

static void
pool (const ClikaCall *call, gboolean average)
{
  const ClikaPoolParams *params = call->params;
  ClikaCudaPooling pooling = {
      clika_cuda_image (&call->inputs[0]), clika_cuda_image (&call->outputs[0]),
      clika_cuda_window (&params->window, call->dim_values), average, params->count_pads};

  clika_cuda->operators->pool (call->queue, &pooling);
}

static gboolean
run_max_pool (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  pool (call, FALSE);
  return TRUE;
}

static gboolean
run_average_pool (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  pool (call, TRUE);
  return TRUE;
}

static gboolean
supports_global_pool (const ClikaNode *node)
{
  return clika_node_reduces_pixels (node) &&
         ((const ClikaReduceParams *) node->params)->reduction != CLIKA_REDUCE_SUM;
}

static gboolean
run_global_pool (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaView output = call->outputs[0];
  output.rank = 4; /* also when the reduced axes are not kept */
  output.shape[2] = output.shape[3] = 1;

  ClikaCudaPooling pooling = {
      clika_cuda_image (&call->inputs[0]), clika_cuda_image (&output),
      clika_cuda_window (&(ClikaWindow){0}, NULL),
      ((const ClikaReduceParams *) call->params)->reduction == CLIKA_REDUCE_MEAN, FALSE};
  pooling.window.kernel[0] = (int) pooling.input.image.height;
  pooling.window.kernel[1] = (int) pooling.input.image.width;
  clika_cuda->operators->pool (call->queue, &pooling);
  return TRUE;
}

typedef struct {
  const ClikaResizeTaps *taps; /* of the rows, and then of the columns */
  gsize size;
} ResizeTables;

static void
copy_taps (const ClikaKernelSetup *setup, gpointer packed)
{
  const ResizeTables *tables = setup->prepared;
  memcpy (packed, tables->taps, tables->size);
}

/* The tables lie on the device, so they tie the plan to the picture's size. */
static gboolean
prepare_resize (ClikaKernelSetup *setup, GError **error)
{
  const ClikaCall *call = setup->call;
  ClikaImage output = clika_view_to_image (&call->outputs[0]);
  guint rank = call->inputs[0].rank;

  for (guint axis = 2; axis < rank; axis++) {
    clika_dim_fix (setup->node->inputs[0]->shape.dims[axis]);
    clika_dim_fix (setup->node->outputs[0]->shape.dims[axis]);
  }

  gsize size = (output.height + output.width) * sizeof (ClikaResizeTaps);
  g_autoptr (ClikaTensor) buffer =
      clika_tensor_new (CLIKA_TYPE_UINT8, 1, (gint64[]){(gint64) size}, error);
  if (!buffer)
    return FALSE;
  ClikaResizeTaps *taps = memset (clika_tensor_get_data (buffer), 0, size);
  if (rank == 4)
    clika_resize_fill_taps (taps, call, 2);
  clika_resize_fill_taps (taps + output.height, call, rank - 1);

  g_autofree char *format = g_compute_checksum_for_data (G_CHECKSUM_SHA256, (guchar *) taps, size);
  ResizeTables *tables = setup->prepared = g_memdup2 (&(ResizeTables){taps, size}, sizeof *tables);
  tables->taps = clika_kernel_pack (setup, format, size, copy_taps, error);
  return tables->taps != NULL;
}

static gboolean
run_resize (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ResizeTables *tables = call->prepared;
  ClikaCudaImage output = clika_cuda_image (&call->outputs[0]);
  ClikaCudaResize resize = {
      clika_cuda_image (&call->inputs[0]), output, tables->taps, tables->taps + output.image.height,
      ((const ClikaResizeParams *) call->params)->interpolation == CLIKA_INTERPOLATION_NEAREST};

  clika_cuda->operators->resize (call->queue, &resize);
  return TRUE;
}

#define CHANNELS_LAST .input_rule = clika_inputs_pixels, .output_rule = CLIKA_LAYOUT_PIXELS
#define RESIZES                                                             \
  .label = "resize", .supports = clika_node_is_plain_resize, CHANNELS_LAST, \
  .prepare = prepare_resize, .run = run_resize

const ClikaKernel clika_cuda_image_kernels[] = {
    {.op = "MaxPool",
     .label = "pool",
     .supports = supports_pool,
     CHANNELS_LAST,
     .run = run_max_pool},
    {.op = "AveragePool",
     .label = "pool",
     .supports = supports_pool,
     CHANNELS_LAST,
     .run = run_average_pool},
    {.label = "global pool",
     .supports = supports_global_pool,
     CHANNELS_LAST,
     .run = run_global_pool},
    {.op = "Resize", RESIZES},
    {.op = "Upsample", RESIZES},
    {0},
};
