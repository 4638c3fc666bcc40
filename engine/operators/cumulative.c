#include "engine/operators/cumulative.h"

#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

static gboolean
infer_cumulative (ClikaNode *node, GError **error)
{
  ClikaCumulativeParams *params = node->params;
  const ClikaValue *input = node->inputs[0];
  ClikaDim axis = clika_dim (clika_attribute_int (node, "axis", 0));

  params->accumulation = *(const ClikaAccumulation *) node->op->variant;
  params->exclusive = clika_attribute_int (node, "exclusive", 0) != 0;
  params->reverse = clika_attribute_int (node, "reverse", 0) != 0;
  clika_rule_set_output (node, 0, input->type, &input->shape);
  return clika_rule_check_types (
             node, 0, 1,
             params->accumulation == CLIKA_ACCUMULATE_LOG_SUM_EXP ? CLIKA_FLOATS : CLIKA_NUMBERS,
             error) &&
         clika_rule_input_dim (node, 1, &axis, error) &&
         clika_rule_axis (clika_dim_fix (axis), input->shape.rank, &params->axis, error);
}

static double
accumulate (ClikaAccumulation accumulation, double total, double x)
{
  if (accumulation != CLIKA_ACCUMULATE_LOG_SUM_EXP)
    return accumulation == CLIKA_ACCUMULATE_SUM ? total + x : total * x;
  return total == x ? x + G_LN2 : fmax (total, x) + log1p (exp (-fabs (total - x)));
}

static gboolean
run_cumulative (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  static const double starts[] = {[CLIKA_ACCUMULATE_SUM] = 0,
                                  [CLIKA_ACCUMULATE_PRODUCT] = 1,
                                  [CLIKA_ACCUMULATE_LOG_SUM_EXP] = -INFINITY};
  const ClikaCumulativeParams *params = call->params;
  const ClikaView *input = call->inputs, *output = call->outputs;
  ClikaLanes lanes = clika_view_lanes (input, params->axis, params->axis + 1);

  for (gint64 lane = 0; lane < lanes.count; lane++) {
    double real = starts[params->accumulation];
    guint64 integer = params->accumulation == CLIKA_ACCUMULATE_PRODUCT;

    for (gint64 i = 0; i < lanes.length; i++) {
      gint64 at = clika_lane_offset (&lanes, lane, params->reverse ? lanes.length - 1 - i : i);

      if (clika_type_is_float (input->type)) {
        double next = accumulate (params->accumulation, real, clika_get_float (input, at));

        clika_set_float (output, at, params->exclusive ? real : next);
        real = next;
      } else {
        guint64 x = clika_get_int (input, at);
        guint64 next = params->accumulation == CLIKA_ACCUMULATE_SUM ? integer + x : integer * x;

        clika_set_int (output, at, (gint64) (params->exclusive ? integer : next));
        integer = next;
      }
    }
  }
  return TRUE;
}

#define CUMULATIVE(op_name, inputs, accumulation)                                             \
  {                                                                                           \
    CLIKA_SCHEMA (op_name, inputs, inputs, 1),                                                \
        .shape_inputs = CLIKA_INPUTS_FROM (1), .params_size = sizeof (ClikaCumulativeParams), \
        .infer = infer_cumulative, .reference = run_cumulative,                               \
        .variant = &(const ClikaAccumulation){accumulation},                                  \
  }

const ClikaOperator clika_cumulative_operators[] = {
    CUMULATIVE ("CumSum", 2, CLIKA_ACCUMULATE_SUM),
    CUMULATIVE ("CumProd", 2, CLIKA_ACCUMULATE_PRODUCT),
    CUMULATIVE ("LogCumSumExp", 1, CLIKA_ACCUMULATE_LOG_SUM_EXP),
    {0},
};
