/* Operators that rank the elements along one axis. */
#include "engine/operators/ranking.h"
#include "engine/operators/heap.h"
#include "engine/operators/rule.h"

/* Whether element @a of a lane comes before element @b. */
static gboolean
precedes (const ClikaCall *call, const ClikaLanes *lanes, gint64 lane, gint64 a, gint64 b)
{
  const ClikaRankParams *params = call->params;
  gint64 a_offset = clika_lane_offset (lanes, lane, a), b_offset = a_offset + (b - a) * lanes->step;
  ClikaOrder order = clika_rank (call->inputs, a_offset, b_offset);

  return order == CLIKA_ORDER_EQUAL ? (a > b) == params->last_wins_ties : order == params->wins;
}

static gboolean
infer_arg (ClikaNode *node, GError **error)
{
  ClikaRankParams *params = node->params;
  const ClikaShape *input = &node->inputs[0]->shape;
  gboolean keep_dims = clika_attribute_int (node, "keepdims", 1) != 0;
  ClikaShape shape = {0};

  params->wins = *(const ClikaOrder *) node->op->variant;
  params->last_wins_ties = clika_attribute_int (node, "select_last_index", 0) != 0;
  if (!clika_rule_check_types (node, 0, 1, CLIKA_NUMBERS, error) ||
      !clika_rule_axis_attribute (node, 0, input->rank, &params->axis, error))
    return FALSE;
  if (clika_dim_less (input->dims[params->axis], clika_dim (1)))
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "axis %u is empty", params->axis);
  for (guint axis = 0; axis < input->rank; axis++)
    if (axis != params->axis || keep_dims)
      shape.dims[shape.rank++] = axis == params->axis ? clika_dim (1) : input->dims[axis];
  clika_rule_set_output (node, 0, CLIKA_TYPE_INT64, &shape);
  return TRUE;
}

static gboolean
run_arg (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  guint axis = ((const ClikaRankParams *) call->params)->axis;
  ClikaLanes lanes = clika_view_lanes (call->inputs, axis, axis + 1);

  for (gint64 lane = 0; lane < lanes.count; lane++) {
    gint64 best = 0;

    for (gint64 i = 1; i < lanes.length; i++)
      if (precedes (call, &lanes, lane, i, best))
        best = i;
    clika_set_int (call->outputs, lane, best);
  }
  return TRUE;
}

static gboolean
infer_top (ClikaNode *node, GError **error)
{
  ClikaRankParams *params = node->params;
  const ClikaValue *input = node->inputs[0], *given = clika_node_input (node, 1);
  ClikaShape shape = input->shape;

  params->wins = clika_attribute_int (node, "largest", 1) ? CLIKA_ORDER_GREATER : CLIKA_ORDER_LESS;
  if (node->n_outputs < 2 || !node->outputs[1])
    return CLIKA_FAIL (error, INVALID_MODEL, "the output for the indices is missing");
  if (!clika_rule_check_types (node, 0, 1, CLIKA_NUMBERS, error) ||
      !clika_rule_axis_attribute (node, -1, shape.rank, &params->axis, error) ||
      (given && !clika_rule_check_scalar (given, error)))
    return FALSE;

  ClikaDim k =
      given ? clika_value_element (given, 0) : clika_dim (clika_attribute_int (node, "k", -1));
  if (clika_dim_less (k, clika_dim (0)) || clika_dim_less (shape.dims[params->axis], k))
    return CLIKA_FAIL (error, SHAPE_MISMATCH,
                       "k is %" G_GINT64_FORMAT ", and must be 0 to %" G_GINT64_FORMAT, k.hint,
                       shape.dims[params->axis].hint);
  shape.dims[params->axis] = k;
  clika_rule_set_output (node, 0, input->type, &shape);
  clika_rule_set_output (node, 1, CLIKA_TYPE_INT64, &shape);
  return TRUE;
}

typedef struct {
  const ClikaCall *call;
  ClikaLanes lanes;
  gint64 lane;
} Contest;

static gboolean
is_worse (gconstpointer context, gint64 a, gint64 b)
{
  const Contest *contest = context;

  return precedes (contest->call, &contest->lanes, contest->lane, b, a);
}

static gsize
size_top (const ClikaCall *call)
{
  return call->outputs->shape[((const ClikaRankParams *) call->params)->axis] * sizeof (gint64);
}

static gboolean
run_top (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  guint axis = ((const ClikaRankParams *) call->params)->axis;
  ClikaLanes kept = clika_view_lanes (call->outputs, axis, axis + 1);
  Contest contest = {call, clika_view_lanes (call->inputs, axis, axis + 1), 0};
  ClikaHeap best = {call->scratch, kept.length, is_worse, &contest};

  for (; contest.lane < kept.count; contest.lane++) {
    for (gint64 i = 0; i < kept.length; i++)
      best.slots[i] = i;
    clika_heap_build (&best);
    for (gint64 i = kept.length; i < contest.lanes.length; i++)
      if (is_worse (&contest, best.slots[0], i))
        clika_heap_sift (&best, 0, i);
    clika_heap_sort (best);
    for (gint64 i = 0; i < kept.length; i++) {
      gint64 to = clika_lane_offset (&kept, contest.lane, i);

      clika_copy_elements (call->outputs, to, call->inputs,
                           clika_lane_offset (&contest.lanes, contest.lane, best.slots[i]), 1);
      clika_set_int (&call->outputs[1], to, best.slots[i]);
    }
  }
  return TRUE;
}

const ClikaOperator clika_ranking_operators[] = {
    {CLIKA_SCHEMA ("ArgMax", 1, 1, 1), .params_size = sizeof (ClikaRankParams), .infer = infer_arg,
     .reference = run_arg, .variant = &(const ClikaOrder){CLIKA_ORDER_GREATER}},
    {CLIKA_SCHEMA ("ArgMin", 1, 1, 1), .params_size = sizeof (ClikaRankParams), .infer = infer_arg,
     .reference = run_arg, .variant = &(const ClikaOrder){CLIKA_ORDER_LESS}},
    {CLIKA_SCHEMA ("TopK", 1, 2, 2), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (ClikaRankParams), .infer = infer_top, .reference = run_top,
     .scratch_size = size_top},
    {0},
};
