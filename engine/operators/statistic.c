/* NegativeLogLikelihoodLoss and Det. */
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

static gboolean
infer_determinant (ClikaNode *node, GError **error)
{
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape = input->shape;

  if (!clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error) ||
      !clika_rule_check_rank (input, 2, CLIKA_MAX_RANK, error))
    return FALSE;
  shape.dims[shape.rank - 1] = shape.dims[shape.rank - 2];
  if (!clika_rule_check_shape (input, &shape, error))
    return FALSE;
  shape.rank -= 2;
  clika_rule_set_output (node, 0, input->type, &shape);
  return TRUE;
}

/* By elimination with row pivoting, which overwrites @matrix. */
static double
find_determinant (double *matrix, gint64 size)
{
  double product = 1;

  for (gint64 k = 0; k < size && product != 0; k++) {
    double *row = matrix + k * size, *pivot = row;

    for (double *other = row; other < matrix + size * size; other += size)
      if (fabs (other[k]) > fabs (pivot[k]))
        pivot = other;
    product *= pivot == row ? pivot[k] : -pivot[k];
    for (gint64 i = k; i < size; i++) {
      double swapped = row[i];

      row[i] = pivot[i];
      pivot[i] = swapped;
    }
    for (double *other = row + size; other < matrix + size * size; other += size)
      for (gint64 i = k + 1; i < size; i++)
        other[i] -= other[k] / row[k] * row[i];
  }
  return product;
}

static gsize
size_matrix (const ClikaCall *call)
{
  return clika_view_product (call->inputs, call->outputs->rank, call->inputs->rank) *
         sizeof (double);
}

static gboolean
run_determinant (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  gint64 size = call->inputs->shape[call->outputs->rank];
  double *matrix = call->scratch;

  CLIKA_FOR_EACH (at, call->outputs) {
    for (gint64 i = 0; i < size * size; i++)
      matrix[i] = clika_get_float (call->inputs, at.flat * size * size + i);
    clika_set_float (call->outputs, at.flat, find_determinant (matrix, size));
  }
  return TRUE;
}

const ClikaOperator clika_statistic_operators[] = {
    {CLIKA_SCHEMA ("NegativeLogLikelihoodLoss", 2, 3, 1), .params_size = sizeof (LossParams),
     .infer = infer_loss, .reference = run_loss},
    {CLIKA_SCHEMA ("Det", 1, 1, 1), .infer = infer_determinant, .reference = run_determinant,
     .scratch_size = size_matrix},
    {0},
};
