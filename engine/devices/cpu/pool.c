/* MaxPool and AveragePool, and the reductions of pixels, which are pools whose window is
 * everything. */
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/operator.h"
#include "engine/operators/plain.h"
#include "engine/operators/pooling.h"
#include "engine/operators/reduce.h"

typedef struct {
  const ClikaCpuKernels *kernels;
  ClikaPoolKind kind;
  ClikaPool (*describe) (const ClikaCall *call);
} Prepared;

static ClikaPoolAxis
get_window_axis (const ClikaCall *call, guint axis)
{
  const ClikaWindow *window = &((const ClikaPoolParams *) call->params)->window;

  return (ClikaPoolAxis){window->kernel[axis], window->stride[axis], window->dilation[axis],
                         clika_dim_evaluate (window->pad_begin[axis], call->dim_values),
                         clika_dim_evaluate (window->pad_end[axis], call->dim_values)};
}

static ClikaPoolAxis
get_whole_axis (ptrdiff_t size)
{
  return (ClikaPoolAxis){.size = size, .stride = 1, .dilation = 1};
}

static ClikaPool
describe_window (const ClikaCall *call)
{
  guint rank = ((const ClikaPoolParams *) call->params)->window.rank;

  return (ClikaPool){
      .y = rank == 2 ? get_window_axis (call, 0) : get_whole_axis (1),
      .x = get_window_axis (call, rank - 1),
      .input = clika_view_to_image (&call->inputs[0]),
      .output = clika_view_to_image (&call->outputs[0]),
  };
}

static ClikaPool
describe_whole (const ClikaCall *call)
{
  ClikaImage input = clika_view_to_image (&call->inputs[0]);
  const ClikaView *output = call->outputs;

  return (ClikaPool){
      .y = get_whole_axis (input.height),
      .x = get_whole_axis (input.width),
      .input = input,
      .output = {output->data, input.batch, 1, 1, input.channels, output->strides[0], 0, 0, 1},
  };
}

static gboolean
prepare_window (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  const ClikaPoolParams *params = setup->node->params;
  Prepared prepared = {clika_cpu_get_kernels (setup->context), CLIKA_POOL_MAX, describe_window};

  if (!clika_node_is (setup->node, "MaxPool"))
    prepared.kind = params->count_pads ? CLIKA_POOL_MEAN_WITH_PADS : CLIKA_POOL_MEAN;
  setup->row_granule = 1;
  setup->prepared = g_memdup2 (&prepared, sizeof prepared);
  return TRUE;
}

static gboolean
prepare_reduction (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  const ClikaReduceParams *params = setup->node->params;
  Prepared prepared = {clika_cpu_get_kernels (setup->context), CLIKA_POOL_MAX, describe_whole};

  if (params->reduction != CLIKA_REDUCE_MAX)
    prepared.kind = params->reduction == CLIKA_REDUCE_SUM ? CLIKA_POOL_SUM : CLIKA_POOL_MEAN;
  setup->prepared = g_memdup2 (&prepared, sizeof prepared);
  return TRUE;
}

static ClikaPool
get_pool (const ClikaCall *call)
{
  const Prepared *prepared = call->prepared;
  ClikaPool pool = prepared->describe (call);

  pool.kind = prepared->kind;
  return pool;
}

static gsize
get_scratch_size (const ClikaCall *call, int team_size)
{
  const Prepared *prepared = call->prepared;
  ClikaPool pool = get_pool (call);

  return prepared->kernels->pool->scratch_size (&pool, team_size);
}

static gboolean
run (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const Prepared *prepared = call->prepared;
  ClikaPool pool = get_pool (call);

  prepared->kernels->pool->run (&pool, call->scratch, call->team);
  return TRUE;
}

static gboolean
supports_bytes (const ClikaNode *node)
{
  return node->inputs[0]->type == CLIKA_TYPE_UINT8 && clika_node_pools_image (node);
}

static gboolean
run_on_bytes (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaPool pool = describe_window (call);

  clika_cpu_plain_kernels (call)->int8->max_pool (&pool, call->team);
  return TRUE;
}

const ClikaKernel clika_cpu_pool_kernels[] = {
    {
        .op = "MaxPool",
        .label = "pool",
        .supports = supports_bytes,
        .input_rule = clika_inputs_pixels,
        .output_rule = CLIKA_LAYOUT_PIXELS,
        .prepare = clika_cpu_prepare_plain,
        .run = run_on_bytes,
    },
    {
        .op = "MaxPool",
        .label = "pool",
        .supports = clika_node_is_plain_pool,
        .input_rule = clika_inputs_pixels,
        .output_rule = CLIKA_LAYOUT_PIXELS,
        .prepare = prepare_window,
        .scratch_size = get_scratch_size,
        .run = run,
    },
    {
        .op = "AveragePool",
        .label = "pool",
        .supports = clika_node_is_plain_pool,
        .input_rule = clika_inputs_pixels,
        .output_rule = CLIKA_LAYOUT_PIXELS,
        .prepare = prepare_window,
        .scratch_size = get_scratch_size,
        .run = run,
    },
    {
        .label = "global pool",
        .supports = clika_node_reduces_pixels,
        .input_rule = clika_inputs_pixels,
        .output_rule = CLIKA_LAYOUT_PIXELS,
        .prepare = prepare_reduction,
        .scratch_size = get_scratch_size,
        .run = run,
    },
    {0},
};
