/* The gathers, and the operators that make indices and sizes. */
#include "engine/devices/cuda/cuda.h"
#include "engine/operators/generate.h"
#include "engine/operators/index.h"
#include "engine/operators/join.h"

typedef struct {
  ClikaView result, data, indices;
} Walked;

/* The operands in the shape of the result, with no strides yet. */
static Walked
start_walk (const ClikaCall *call)
{
  const ClikaView *inputs = call->inputs, *result = call->outputs;

  return (Walked){
      *result, clika_view_broadcast (&(ClikaView){inputs[0].data, .type = inputs[0].type}, result),
      clika_view_broadcast (&(ClikaView){inputs[1].data, .type = inputs[1].type}, result)};
}

/* Makes @count axes of the result, from @at on, those of @operand from @first on. */
static void
follow (ClikaView *walked, guint at, const ClikaView *operand, guint first, guint count)
{
  for (guint i = 0; i < count; i++)
    walked->strides[at + i] = operand->strides[first + i];
}

/* The indices point into @depth axes of the data, from @axis on. */
static gboolean
gather (const ClikaCall *call, const Walked *walked, guint axis, guint depth)
{
  const ClikaView *data = &call->inputs[0], *indices = &call->inputs[1];
  ClikaCudaGather gather = {
      clika_cuda_simplest_loops ((ClikaView[]){walked->result, walked->data, walked->indices}, 3),
      .depth = (int) depth, .step = depth > 1 ? (int) indices->strides[indices->rank - 1] : 0};

  for (guint i = 0; i < depth; i++) {
    gather.sizes[i] = (int) data->shape[axis + i];
    gather.strides[i] = (int) data->strides[axis + i];
  }
  clika_cuda->operators->gather (call->queue, &gather);
  return TRUE;
}

static gboolean
run_gather (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  guint axis = ((const ClikaAxisParams *) call->params)->axis;
  const ClikaView *data = &call->inputs[0], *indices = &call->inputs[1];
  Walked walked = start_walk (call);

  follow (&walked.data, 0, data, 0, axis);
  follow (&walked.indices, axis, indices, 0, indices->rank);
  follow (&walked.data, axis + indices->rank, data, axis + 1, data->rank - axis - 1);
  return gather (call, &walked, axis, 1);
}

static gboolean
run_elements (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  guint axis = ((const ClikaAxisParams *) call->params)->axis;
  Walked walked = start_walk (call);

  walked.indices = call->inputs[1];
  follow (&walked.data, 0, call->inputs, 0, call->inputs->rank);
  walked.data.strides[axis] = 0;
  return gather (call, &walked, axis, 1);
}

static gboolean
run_slices (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaTuples *tuples = call->params;
  const ClikaView *data = &call->inputs[0], *indices = &call->inputs[1];
  guint end = tuples->batch_rank + tuples->depth;
  Walked walked = start_walk (call);

  follow (&walked.data, 0, data, 0, tuples->batch_rank);
  follow (&walked.indices, 0, indices, 0, indices->rank - 1);
  follow (&walked.data, indices->rank - 1, data, end, data->rank - end);
  return gather (call, &walked, tuples->batch_rank, tuples->depth);
}

static gboolean
run_range (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaRangeParams *params = call->params;
  ClikaCudaRange range = {clika_cuda_operand (call->outputs),
                          (int) call->outputs->shape[0],
                          clika_dim_evaluate (params->start, call->dim_values),
                          clika_dim_evaluate (params->delta, call->dim_values),
                          params->float_start,
                          params->float_delta};

  clika_cuda->operators->fill_range (call->queue, &range);
  return TRUE;
}

/* There are few, and they are written once for each shape. */
static gboolean
run_sizes (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaDim *elements = call->params;
  ClikaCudaRange range = {clika_cuda_operand (call->outputs), .count = 1};

  for (gint64 i = 0; i < clika_view_count (call->outputs); i++) {
    range.start = clika_dim_evaluate (elements[i], call->dim_values);
    range.float_start = (double) range.start;
    clika_cuda->operators->fill_range (call->queue, &range);
    range.output.data = (char *) range.output.data + clika_type_size (call->outputs->type);
  }
  return TRUE;
}

const ClikaKernel clika_cuda_index_kernels[] = {
    {.op = "Gather", .label = "gather", CLIKA_CUDA_ANY_STRIDES, .run = run_gather},
    {.op = "GatherElements", .label = "gather", CLIKA_CUDA_ANY_STRIDES, .run = run_elements},
    {.op = "GatherND", .label = "gather", CLIKA_CUDA_ANY_STRIDES, .run = run_slices},
    {.op = "Range", .label = "range", .input_rule = clika_inputs_dense, .run = run_range},
    {.op = "clika.Sizes", .label = "range", .input_rule = clika_inputs_dense, .run = run_sizes},
    {0},
};
