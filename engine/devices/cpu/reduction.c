/* Reductions, ArgMax and ArgMin; and TopK and CumSum of float32. */
#include <math.h>

#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/cumulative.h"
#include "engine/operators/formula.h"
#include "engine/operators/heap.h"
#include "engine/operators/operator.h"
#include "engine/operators/ranking.h"
#include "engine/operators/reduce.h"
#include "kernels/cpu/share.h"

static gboolean
takes_floats (const ClikaNode *node)
{
  return node->inputs[0]->type == CLIKA_TYPE_FLOAT32 && clika_value_has_elements (node->inputs[0]);
}

static gboolean
takes_numbers (const ClikaNode *node)
{
  ClikaNumber number;

  return clika_type_as_number (node->inputs[0]->type, &number) && number != CLIKA_NUMBER_BOOL &&
         clika_value_has_elements (node->inputs[0]);
}

static gboolean
supports_reduction (const ClikaNode *node)
{
  if (!clika_node_is_reduction (node) && !clika_node_reduces_range (node))
    return FALSE;

  ClikaReduction reduction = ((const ClikaReduceParams *) node->params)->reduction;
  return reduction == CLIKA_REDUCE_L1 || reduction >= CLIKA_REDUCE_LOG_SUM ? takes_floats (node)
                                                                           : takes_numbers (node);
}

static gboolean
supports_ranking (const ClikaNode *node)
{
  guint axis = ((const ClikaRankParams *) node->params)->axis;

  return takes_floats (node) &&
         clika_dim_less (node->inputs[0]->shape.dims[axis], clika_dim (G_MAXINT32));
}

static gboolean
supports_arg (const ClikaNode *node)
{
  return node->inputs[0]->type == CLIKA_TYPE_FLOAT32
             ? supports_ranking (node)
             : takes_numbers (node) && !((const ClikaRankParams *) node->params)->last_wins_ties;
}

/* @axes has a bit for each that is reduced. */
static gboolean
run_fold (const ClikaCall *call, ClikaFold *fold, guint axes)
{
  const ClikaView *input = call->inputs, *output = call->outputs;
  ClikaView kept[] = {*input, *input}, reduced = *input;

  kept[1].data = output->data;
  for (guint axis = 0, place = 0; axis < input->rank; axis++) {
    gboolean is_reduced = (axes >> axis & 1) != 0;

    if (is_reduced)
      kept[0].shape[axis] = kept[1].shape[axis] = 1;
    else
      reduced.shape[axis] = 1;
    if (!is_reduced || output->rank == input->rank)
      kept[1].strides[axis] = output->strides[place++];
  }
  clika_views_fill_loops (kept, G_N_ELEMENTS (kept), &fold->kept);
  clika_views_fill_loops (&reduced, 1, &fold->reduced);
  clika_type_as_number (input->type, &fold->type);
  clika_cpu_plain_kernels (call)->reduction->run (fold, call->team);
  return TRUE;
}

static gboolean
run_reduction (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  static const struct {
    ClikaFoldKind kind;
    ClikaFoldFinish finish;
  } folds[] = {
      [CLIKA_REDUCE_SUM] = {CLIKA_FOLD_SUM, CLIKA_FOLD_AS_IS},
      [CLIKA_REDUCE_MEAN] = {CLIKA_FOLD_SUM, CLIKA_FOLD_THEN_MEAN},
      [CLIKA_REDUCE_MAX] = {CLIKA_FOLD_MAX, CLIKA_FOLD_AS_IS},
      [CLIKA_REDUCE_MIN] = {CLIKA_FOLD_MIN, CLIKA_FOLD_AS_IS},
      [CLIKA_REDUCE_PRODUCT] = {CLIKA_FOLD_PRODUCT, CLIKA_FOLD_AS_IS},
      [CLIKA_REDUCE_L1] = {CLIKA_FOLD_SUM_OF_SIZES, CLIKA_FOLD_AS_IS},
      [CLIKA_REDUCE_L2] = {CLIKA_FOLD_SUM_OF_SQUARES, CLIKA_FOLD_THEN_ROOT},
      [CLIKA_REDUCE_SUM_SQUARE] = {CLIKA_FOLD_SUM_OF_SQUARES, CLIKA_FOLD_AS_IS},
      [CLIKA_REDUCE_LOG_SUM] = {CLIKA_FOLD_SUM, CLIKA_FOLD_THEN_LOG},
      [CLIKA_REDUCE_LOG_SUM_EXP] = {CLIKA_FOLD_LOG_SUM_EXP, CLIKA_FOLD_AS_IS},
  };
  const ClikaReduceParams *params = call->params;
  ClikaFold fold;

  fold.kind = folds[params->reduction].kind;
  fold.finish = folds[params->reduction].finish;
  return run_fold (call, &fold, params->axes);
}

static gboolean
run_arg (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaRankParams *params = call->params;
  ClikaFold fold;

  fold.kind = params->wins == CLIKA_ORDER_GREATER ? CLIKA_FOLD_ARG_MAX : CLIKA_FOLD_ARG_MIN;
  fold.finish = CLIKA_FOLD_AS_IS;
  fold.last_wins_ties = params->last_wins_ties;
  return run_fold (call, &fold, 1U << params->axis);
}

/* Its high half grows with the element's merit, and its low half falls with the position. */
static inline gint64
make_key (float x, gboolean wants_largest, gint64 position)
{
  gint32 bits;

  memcpy (&bits, &x, sizeof bits);

  gint64 size = bits & G_MAXINT32, merit = isnan (x) ? G_MAXINT32 : bits < 0 ? -size : size;
  return (wants_largest ? merit : -merit) * ((gint64) 1 << 32) + (G_MAXINT32 - position);
}

static gboolean
is_less (G_GNUC_UNUSED gconstpointer context, gint64 a, gint64 b)
{
  return a < b;
}

static void
select_in_lanes (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const ClikaCall *call = args;
  const ClikaRankParams *params = call->params;
  ClikaLanes all = clika_view_lanes (call->inputs, params->axis, params->axis + 1);
  ClikaLanes kept = clika_view_lanes (call->outputs, params->axis, params->axis + 1);
  ClikaHeap best = {(gint64 *) call->scratch + member * kept.length, kept.length, is_less, NULL};
  gboolean wants_largest = params->wins == CLIKA_ORDER_GREATER;

  for (gint64 lane = begin; lane < end; lane++) {
    const float *input = (const float *) call->inputs->data + clika_lane_offset (&all, lane, 0);
    gint64 to = clika_lane_offset (&kept, lane, 0);

    for (gint64 i = 0; i < kept.length; i++)
      best.slots[i] = make_key (input[i * all.step], wants_largest, i);
    clika_heap_build (&best);
    for (gint64 i = kept.length; i < all.length; i++) {
      gint64 key = make_key (input[i * all.step], wants_largest, i);

      if (key > best.slots[0])
        clika_heap_sift (&best, 0, key);
    }
    clika_heap_sort (best);
    for (gint64 i = 0; i < kept.length; i++, to += kept.step) {
      gint64 position = G_MAXINT32 - (best.slots[i] & G_MAXINT32);

      ((float *) call->outputs[0].data)[to] = input[position * all.step];
      ((gint64 *) call->outputs[1].data)[to] = position;
    }
  }
}

static gsize
get_top_scratch_size (const ClikaCall *call, int team_size)
{
  return team_size * call->outputs->shape[((const ClikaRankParams *) call->params)->axis] *
         sizeof (gint64);
}

static gboolean
run_top (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  guint axis = ((const ClikaRankParams *) call->params)->axis;
  ClikaLanes lanes = clika_view_lanes (call->inputs, axis, axis + 1);

  clika_share (call->team, select_in_lanes, call, lanes.count, 16 * lanes.length);
  return TRUE;
}

static void
sum_lanes (const void *args, ptrdiff_t begin, ptrdiff_t end, G_GNUC_UNUSED int member)
{
  const ClikaCall *call = args;
  const ClikaCumulativeParams *params = call->params;
  ClikaLanes lanes = clika_view_lanes (call->inputs, params->axis, params->axis + 1);
  gint64 step = params->reverse ? -lanes.step : lanes.step;
  const float *input = call->inputs->data;
  float *output = call->outputs->data;

  for (gint64 lane = begin; lane < end; lane++) {
    gint64 at = clika_lane_offset (&lanes, lane, params->reverse ? lanes.length - 1 : 0);
    double sum = 0;

    for (gint64 i = 0; i < lanes.length; i++, at += step) {
      output[at] = (float) (params->exclusive ? sum : sum + input[at]);
      sum += input[at];
    }
  }
}

static gboolean
run_cumulative_sum (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  guint axis = ((const ClikaCumulativeParams *) call->params)->axis;
  ClikaLanes lanes = clika_view_lanes (call->inputs, axis, axis + 1);

  clika_share (call->team, sum_lanes, call, lanes.count, 8 * lanes.length);
  return TRUE;
}

#define FOLD(name, can_run, function)                                                       \
  {                                                                                         \
    .op = (name), .label = "reduce", .supports = (can_run), .input_rule = clika_inputs_any, \
    .output_rule = CLIKA_LAYOUT_ANY, .prepare = clika_cpu_prepare_plain, .run = (function), \
  }

const ClikaKernel clika_cpu_reduction_kernels[] = {
    FOLD (NULL, supports_reduction, run_reduction),
    FOLD ("ArgMax", supports_arg, run_arg),
    FOLD ("ArgMin", supports_arg, run_arg),
    {
        .op = "TopK",
        .label = "top",
        .supports = supports_ranking,
        .input_rule = clika_inputs_dense,
        .scratch_size = get_top_scratch_size,
        .run = run_top,
    },
    {
        .op = "CumSum",
        .label = "running sum",
        .supports = takes_floats,
        .input_rule = clika_inputs_dense,
        .run = run_cumulative_sum,
    },
    {0},
};
