/* Pooling, resizing and sampling. */
#include <string.h>

#include "engine/devices/cuda/cuda.h"
#include "engine/operators/match.h"
#include "engine/operators/pooling.h"
#include "engine/operators/reduce.h"
#include "engine/operators/sample.h"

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

static gboolean
supports_resize (const ClikaNode *node)
{
  return clika_node_resizes_space (node) && node->inputs[0]->shape.rank <= 4;
}

typedef struct {
  const ClikaBlendShare *shares; /* of the rows, and then of the columns */
  int n_shares[2];
  gsize size;
} ResizeTables;

static gboolean
takes_nearest (const ClikaCall *call)
{
  return ((const ClikaResizeParams *) call->params)->interpolation == CLIKA_INTERPOLATION_NEAREST;
}

/* Axis 1 stands for the one row of a signal. */
static int
count_shares (const ClikaCall *call, guint axis)
{
  return axis == 1 || takes_nearest (call) ? 1 : (int) clika_resize_count_taps (call, axis);
}

/* Returns their end. */
static ClikaBlendShare *
list_shares (const ClikaCall *call, guint axis, ClikaBlendShare *shares)
{
  gint64 from = call->inputs->shape[axis], to = axis == 1 ? 1 : call->outputs->shape[axis];

  for (gint64 i = 0; i < to; i++, shares += count_shares (call, axis)) {
    shares->weight = 1;
    if (axis > 1 && takes_nearest (call))
      shares->offset = clika_resize_nearest (call->params, axis, from, to, i);
    else if (axis > 1)
      clika_resize_list_shares (call, axis, i, 1, shares);
  }
  return shares;
}

static void
copy_shares (const ClikaKernelSetup *setup, gpointer packed)
{
  const ResizeTables *tables = setup->prepared;
  memcpy (packed, tables->shares, tables->size);
}

/* The tables lie on the device, so they tie the plan to the picture's size. */
static gboolean
prepare_resize (ClikaKernelSetup *setup, GError **error)
{
  const ClikaCall *call = setup->call;
  ClikaImage output = clika_view_to_image (&call->outputs[0]);
  guint last = call->inputs[0].rank - 1;
  ResizeTables *tables = setup->prepared = g_new (ResizeTables, 1);

  for (guint axis = 2; axis <= last; axis++) {
    clika_dim_fix (setup->node->inputs[0]->shape.dims[axis]);
    clika_dim_fix (setup->node->outputs[0]->shape.dims[axis]);
  }
  *tables = (ResizeTables){.n_shares = {count_shares (call, last - 1), count_shares (call, last)}};
  tables->size = (output.height * tables->n_shares[0] + output.width * tables->n_shares[1]) *
                 sizeof (ClikaBlendShare);

  g_autoptr (ClikaTensor) buffer =
      clika_tensor_new (CLIKA_TYPE_UINT8, 1, (gint64[]){(gint64) tables->size}, error);
  if (!buffer)
    return FALSE;
  ClikaBlendShare *shares = memset (clika_tensor_get_data (buffer), 0, tables->size);
  list_shares (call, last, list_shares (call, last - 1, shares));

  g_autofree char *format =
      g_compute_checksum_for_data (G_CHECKSUM_SHA256, (guchar *) shares, tables->size);
  tables->shares = shares;
  tables->shares = clika_kernel_pack (setup, format, tables->size, copy_shares, error);
  return tables->shares != NULL;
}

static gboolean
run_resize (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ResizeTables *tables = call->prepared;
  ClikaCudaImage output = clika_cuda_image (&call->outputs[0]);
  ClikaCudaResize resize = {
      clika_cuda_image (&call->inputs[0]),
      output,
      {tables->shares, tables->shares + output.image.height * tables->n_shares[0]},
      {tables->n_shares[0], tables->n_shares[1]}};

  clika_cuda->operators->resize (call->queue, &resize);
  return TRUE;
}

static gboolean
supports_grid (const ClikaNode *node)
{
  const ClikaGridParams *params = node->params;

  return clika_node_takes_floats (node) && node->inputs[0]->shape.rank == 4 &&
         params->interpolation != CLIKA_INTERPOLATION_CUBIC &&
         params->outside != CLIKA_OUTSIDE_REFLECTION;
}

static ClikaLayoutRule
get_grid_rule (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return index == 0 ? CLIKA_LAYOUT_PIXELS : CLIKA_LAYOUT_ANY;
}

static gboolean
run_grid (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaGridParams *params = call->params;
  ClikaCudaGridSampling sampling = {
      clika_cuda_image (&call->inputs[0]),     clika_cuda_image (&call->outputs[0]),
      clika_cuda_operand (&call->inputs[1]),   params->interpolation == CLIKA_INTERPOLATION_NEAREST,
      params->outside == CLIKA_OUTSIDE_BORDER, params->align_corners};

  clika_cuda->operators->sample_grid (call->queue, &sampling);
  return TRUE;
}

#define CHANNELS_LAST .input_rule = clika_inputs_pixels, .output_rule = CLIKA_LAYOUT_PIXELS
#define RESIZES                                                                             \
  .label = "resize", .supports = supports_resize, CHANNELS_LAST, .prepare = prepare_resize, \
  .run = run_resize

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
    {.op = "GridSample",
     .label = "sample",
     .supports = supports_grid,
     .input_rule = get_grid_rule,
     .output_rule = CLIKA_LAYOUT_PIXELS,
     .run = run_grid},
    {0},
};
