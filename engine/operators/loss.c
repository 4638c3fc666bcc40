/* NegativeLogLikelihoodLoss. */
#include <math.h>

#include "engine/operators/index.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

typedef enum {
  MEAN,
  SUM,
  NONE,
} Reduction;

typedef struct {
  guint reduction;
  gboolean ignores;
  gint64 ignored;
} LossParams;

static gboolean
infer_loss (ClikaNode *node, GError **error)
{
  LossParams *params = node->params;
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape = {1, {input->shape.dims[0]}};

  params->ignores = clika_attribute_present (node, "ignore_index");
  params->ignored = clika_attribute_int (node, "ignore_index", 0);
  if (!clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error) ||
      !clika_rule_check_types (node, 1, 2, CLIKA_INTEGERS, error) ||
      !clika_rule_check_rank (input, 2, CLIKA_MAX_RANK, error) ||
      !clika_shape_append (&shape, &input->shape, 2, input->shape.rank, error) ||
      !clika_rule_choice (node, "reduction", (const char *[]){"mean", "sum", "none", NULL},
                          &params->reduction, error))
    return FALSE;
  clika_rule_set_output (node, 0, input->type,
                         params->reduction == NONE ? &shape : &(ClikaShape){0});
  return clika_rule_check_shape (node->inputs[1], &shape, error) &&
         clika_rule_check_like (clika_node_input (node, 2), input->type,
                                &(ClikaShape){1, {input->shape.dims[1]}}, error);
}

static gboolean
run_loss (const ClikaCall *call, GError **error)
{
  const LossParams *params = call->params;
  const ClikaView *weights = clika_call_input (call, 2);
  ClikaLanes lanes = clika_view_lanes (call->inputs, 1, 2);
  double sum = 0, total_weight = 0;

  for (gint64 lane = 0; lane < lanes.count; lane++) {
    gint64 target = clika_get_int (&call->inputs[1], lane);
    double loss = 0;

    if (!params->ignores || target != params->ignored) {
      if (!clika_index_resolve (&target, lanes.length, error))
        return FALSE;

      double weight = weights ? clika_get_float (weights, target) : 1;
      loss = -weight * clika_get_float (call->inputs, clika_lane_offset (&lanes, lane, target));
      total_weight += weight;
    }
    if (params->reduction == NONE)
      clika_set_float (call->outputs, lane, loss);
    sum += loss;
  }
  if (params->reduction != NONE)
    clika_set_float (call->outputs, 0, params->reduction == MEAN ? sum / total_weight : sum);
  return TRUE;
}

const ClikaOperator clika_loss_operators[] = {
    {CLIKA_SCHEMA ("NegativeLogLikelihoodLoss", 2, 3, 1), .params_size = sizeof (LossParams),
     .infer = infer_loss, .reference = run_loss},
    {0},
};
