/* Operators that work along some axes: softmax, normalisations, reductions, ranking and CumSum. */
#include "engine/devices/cuda/cuda.h"
#include "engine/operators/cumulative.h"
#include "engine/operators/match.h"
#include "engine/operators/normalization.h"
#include "engine/operators/ranking.h"
#include "engine/operators/reduce.h"
#include "engine/operators/softmax.h"

#define MAX_VIEWS 4
/* One thread walks it, which the CPU does faster. */
#define MAX_RUNNING_SUM 4096

/* A bit for each axis from @first to @end - 1. */
static guint
span_axes (guint first, guint end)
{
  return (1U << end) - (1U << first);
}

/* All views are walked over the shape of the first. A row is the axes that have a bit in @axes. */
static ClikaCudaRows
make_rows (const ClikaView *views, guint n_views, guint axes)
{
  ClikaView starts[MAX_VIEWS], along[MAX_VIEWS];

  for (guint i = 0; i < n_views; i++) {
    starts[i] = along[i] = views[i];
    for (guint axis = 0; axis < views->rank; axis++) {
      starts[i].shape[axis] = axes >> axis & 1 ? 1 : views->shape[axis];
      along[i].shape[axis] = axes >> axis & 1 ? views->shape[axis] : 1;
    }
  }
  return (ClikaCudaRows){clika_cuda_simplest_loops (starts, n_views),
                         clika_cuda_simplest_loops (along, n_views)};
}

/* For an output that has one element for each row, whether or not it keeps those axes. */
static ClikaCudaRows
make_reduced_rows (const ClikaCall *call, guint axes)
{
  const ClikaView *output = call->outputs;
  ClikaView views[] = {call->inputs[0], {output->data, output->type, .rank = call->inputs->rank}};

  for (guint axis = 0, kept = 0; axis < views->rank; axis++)
    if (!(axes >> axis & 1))
      views[1].strides[axis] = output->strides[output->rank == views->rank ? axis : kept++];
  return make_rows (views, G_N_ELEMENTS (views), axes);
}

static gboolean
run_any_softmax (const ClikaCall *call, ClikaCudaNormalisation normalisation)
{
  const ClikaSoftmaxParams *params = call->params;
  ClikaCudaRows rows = make_rows ((ClikaView[]){call->inputs[0], call->outputs[0]}, 2,
                                  span_axes (params->axis, params->end_axis));

  clika_cuda->operators->normalise (call->queue, &rows, normalisation, 0);
  return TRUE;
}

static gboolean
run_softmax (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  return run_any_softmax (call, CLIKA_CUDA_SOFTMAX);
}

static gboolean
run_log_softmax (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  return run_any_softmax (call, CLIKA_CUDA_LOG_SOFTMAX);
}

static gboolean
run_layer_norm (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaLayerNormParams *params = call->params;
  ClikaView views[MAX_VIEWS] = {call->inputs[CLIKA_NORM_INPUT], call->outputs[0]};

  for (guint i = CLIKA_NORM_SCALE; i < call->n_inputs; i++)
    views[1 + i] = clika_view_broadcast (&call->inputs[i], views);

  ClikaCudaRows rows = make_rows (views, 1 + call->n_inputs, span_axes (params->axis, views->rank));
  clika_cuda->operators->normalise (
      call->queue, &rows, params->keeps_mean ? CLIKA_CUDA_ROOT_MEAN_SQUARE : CLIKA_CUDA_STANDARDISE,
      params->epsilon);
  return TRUE;
}

static gboolean
supports_group_norm (const ClikaNode *node)
{
  return clika_node_takes_floats (node) && node->inputs[0]->shape.rank < CLIKA_MAX_RANK;
}

/* Axis 1 comes to count groups, and a new last axis the channels in each. */
static gboolean
run_group_norm (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaGroupNormParams *params = call->params;
  ClikaView views[] = {call->inputs[CLIKA_NORM_INPUT], call->outputs[0],
                       call->inputs[CLIKA_NORM_SCALE], call->inputs[CLIKA_NORM_BIAS]};
  guint last = views->rank;

  views->shape[1] /= params->channels_in_group;
  views->shape[last] = params->channels_in_group;
  for (guint i = 0; i < G_N_ELEMENTS (views); i++) {
    ClikaView *view = &views[i];
    gboolean is_vector = i >= 2;

    if (is_vector)
      *view = (ClikaView){view->data, view->type, .strides[1] = view->strides[0]};
    view->rank = last + 1;
    if (!is_vector || !params->scales_groups) {
      view->strides[last] = view->strides[1];
      view->strides[1] *= params->channels_in_group;
    }
  }

  ClikaCudaRows rows = make_rows (views, G_N_ELEMENTS (views), span_axes (2, last + 1));
  clika_cuda->operators->normalise (call->queue, &rows, CLIKA_CUDA_STANDARDISE, params->epsilon);
  return TRUE;
}

static gboolean
starts_with_floats (const ClikaNode *node)
{
  return node->inputs[0]->type == CLIKA_TYPE_FLOAT32;
}

static gboolean
supports_reduction (const ClikaNode *node)
{
  return (clika_node_is_reduction (node) || clika_node_reduces_range (node)) &&
         starts_with_floats (node);
}

static gboolean
run_reduction (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaReduceParams *params = call->params;
  ClikaCudaRows rows = make_reduced_rows (call, params->axes);

  clika_cuda->operators->reduce (call->queue, &rows, params->reduction);
  return TRUE;
}

static ClikaCudaRanking
get_ranking (const ClikaRankParams *params)
{
  return (ClikaCudaRanking){params->wins == CLIKA_ORDER_LESS, params->last_wins_ties};
}

static gboolean
run_arg (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaRankParams *params = call->params;
  ClikaCudaRows rows = make_reduced_rows (call, 1U << params->axis);

  clika_cuda->operators->find_best (call->queue, &rows, get_ranking (params));
  return TRUE;
}

static gboolean
supports_top (const ClikaNode *node)
{
  guint axis = ((const ClikaRankParams *) node->params)->axis;

  return starts_with_floats (node) &&
         !clika_dim_less (clika_dim (CLIKA_CUDA_MAX_TOP), node->outputs[0]->shape.dims[axis]);
}

static gboolean
run_top (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaRankParams *params = call->params;
  ClikaCudaRows rows = make_rows (
      (ClikaView[]){call->inputs[0], call->outputs[0], call->outputs[1]}, 3, 1U << params->axis);

  clika_cuda->operators->find_top (call->queue, &rows, get_ranking (params),
                                   (int) call->outputs->shape[params->axis]);
  return TRUE;
}

static gboolean
supports_running_sum (const ClikaNode *node)
{
  guint axis = ((const ClikaCumulativeParams *) node->params)->axis;

  return !clika_dim_less (clika_dim (MAX_RUNNING_SUM), node->inputs[0]->shape.dims[axis]);
}

static gboolean
run_running_sum (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaCumulativeParams *params = call->params;
  ClikaCudaRows rows =
      make_rows ((ClikaView[]){call->inputs[0], call->outputs[0]}, 2, 1U << params->axis);

  clika_cuda->operators->accumulate (call->queue, &rows, params->exclusive, params->reverse);
  return TRUE;
}

#define KERNEL(name, text, can_run, function)                                     \
  {                                                                               \
    .op = (name), .label = (text), .supports = (can_run), CLIKA_CUDA_ANY_STRIDES, \
    .run = (function)                                                             \
  }

const ClikaKernel clika_cuda_row_kernels[] = {
    KERNEL ("Softmax", "softmax", NULL, run_softmax),
    KERNEL ("LogSoftmax", "softmax", NULL, run_log_softmax),
    KERNEL ("LayerNormalization", "layer norm", clika_node_is_plain_layer_norm, run_layer_norm),
    KERNEL ("RMSNormalization", "layer norm", clika_node_is_plain_layer_norm, run_layer_norm),
    KERNEL ("InstanceNormalization", "instance norm", supports_group_norm, run_group_norm),
    KERNEL ("GroupNormalization", "instance norm", supports_group_norm, run_group_norm),
    KERNEL (NULL, "reduce", supports_reduction, run_reduction),
    KERNEL ("ArgMax", "top", starts_with_floats, run_arg),
    KERNEL ("ArgMin", "top", starts_with_floats, run_arg),
    KERNEL ("TopK", "top", supports_top, run_top),
    KERNEL ("CumSum", "running sum", supports_running_sum, run_running_sum),
    {0},
};
