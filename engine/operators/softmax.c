#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"
#include "engine/operators/softmax.h"

static gboolean
infer_softmax (ClikaNode *node, GError **error)
{
  ClikaSoftmaxParams *params = node->params;
  const ClikaValue *input = node->inputs[0];
  gboolean flattens = node->opset < 13;

  if (!clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error) ||
      !clika_rule_axis_attribute (node, flattens ? 1 : -1, input->shape.rank, &params->axis, error))
    return FALSE;
  params->end_axis = flattens ? input->shape.rank : params->axis + 1;
  clika_rule_set_output (node, 0, input->type, &input->shape);
  return TRUE;
}

/* The offset of the first of the largest elements. */
static gint64
find_largest (const ClikaView *input, const ClikaLanes *lanes, gint64 lane)
{
  gint64 first = clika_lane_offset (lanes, lane, 0), best = first;

  for (gint64 i = first; i < first + lanes->length * lanes->step; i += lanes->step)
    if (clika_get_float (input, i) > clika_get_float (input, best))
      best = i;
  return best;
}

static gboolean
normalize (const ClikaCall *call, gboolean logarithm)
{
  const ClikaSoftmaxParams *params = call->params;
  const ClikaView *input = call->inputs;
  ClikaLanes lanes = clika_view_lanes (input, params->axis, params->end_axis);

  for (gint64 lane = 0; lane < lanes.count; lane++) {
    gint64 first = clika_lane_offset (&lanes, lane, 0), end = first + lanes.length * lanes.step;
    gint64 best = find_largest (input, &lanes, lane);

    /* The largest element's own 1 stays out of the sum, where it would round small terms away. */
    double largest = clika_get_float (input, best), others = 0;
    for (gint64 i = first; i < end; i += lanes.step)
      others += (i == best ? expm1 : exp) (clika_get_float (input, i) - largest);
    for (gint64 i = first; i < end; i += lanes.step) {
      double x = clika_get_float (input, i) - largest;

      clika_set_float (call->outputs, i, logarithm ? x - log1p (others) : exp (x) / (1 + others));
    }
  }
  return TRUE;
}

static gboolean
run_softmax (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return normalize (call, FALSE);
}

static gboolean
run_log_softmax (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return normalize (call, TRUE);
}

static gboolean
run_hardmax (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaSoftmaxParams *params = call->params;
  ClikaLanes lanes = clika_view_lanes (call->inputs, params->axis, params->end_axis);

  clika_clear_elements (call->outputs);
  for (gint64 lane = 0; lane < lanes.count; lane++)
    clika_set_float (call->outputs, find_largest (call->inputs, &lanes, lane), 1);
  return TRUE;
}

const ClikaOperator clika_softmax_operators[] = {
    {CLIKA_SCHEMA ("Softmax", 1, 1, 1), .params_size = sizeof (ClikaSoftmaxParams),
     .infer = infer_softmax, .reference = run_softmax},
    {CLIKA_SCHEMA ("LogSoftmax", 1, 1, 1), .params_size = sizeof (ClikaSoftmaxParams),
     .infer = infer_softmax, .reference = run_log_softmax},
    {CLIKA_SCHEMA ("Hardmax", 1, 1, 1), .params_size = sizeof (ClikaSoftmaxParams),
     .infer = infer_softmax, .reference = run_hardmax},
    {0},
};
