#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/reduce.h"
#include "engine/operators/rule.h"

static gboolean
set_output (ClikaNode *node, GError **error)
{
  ClikaReduceParams *params = node->params;
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape = {0};

  params->reduction = *(const ClikaReduction *) node->op->variant;
  for (guint axis = 0; axis < input->shape.rank; axis++)
    if (!(params->axes >> axis & 1))
      shape.dims[shape.rank++] = input->shape.dims[axis];
    else if (params->keep_dims)
      shape.dims[shape.rank++] = clika_dim (1);
  clika_rule_set_output (node, 0, input->type, &shape);

  gboolean selects = params->reduction == CLIKA_REDUCE_MAX || params->reduction == CLIKA_REDUCE_MIN;
  return clika_rule_check_types (node, 0, 1, selects ? CLIKA_ALL_TYPES : CLIKA_NUMBERS, error);
}

/* TensorFlow counts the rows of a dense layer as the product of some sizes. */
static void
multiply_dims (ClikaNode *node)
{
  const ClikaValue *input = node->inputs[0];
  ClikaDim product = clika_dim (1);

  if (!input->dims || input->shape.rank != 1 || !clika_rule_begin_dims (node))
    return;
  for (gint64 i = 0; i < clika_value_count (input); i++)
    product = clika_dim_mul (product, input->dims[i]);
  clika_rule_set_dim (node, 0, product);
}

static gboolean
infer_reduce (ClikaNode *node, GError **error)
{
  ClikaReduceParams *params = node->params;
  gboolean is_sum = *(const ClikaReduction *) node->op->variant == CLIKA_REDUCE_SUM;
  guint axes[CLIKA_MAX_RANK];
  ClikaDimList list;

  if (!clika_rule_list (node, "axes", 1, is_sum ? 13 : 18, &list, error))
    return FALSE;
  list.present = list.count > 0 || clika_attribute_int (node, "noop_with_empty_axes", 0);
  params->keep_dims = clika_attribute_int (node, "keepdims", 1) != 0;
  if (!clika_rule_axes (&list, node->inputs[0]->shape.rank, axes, &params->axes, error) ||
      !set_output (node, error))
    return FALSE;
  if (params->reduction == CLIKA_REDUCE_PRODUCT && params->axes)
    multiply_dims (node);
  return TRUE;
}

static gboolean
infer_global_pool (ClikaNode *node, GError **error)
{
  ClikaReduceParams *params = node->params;

  params->keep_dims = TRUE;
  params->axes = ((1U << node->inputs[0]->shape.rank) - 1) & ~3U;
  return clika_rule_check_rank (node->inputs[0], 3, CLIKA_MAX_RANK, error) &&
         set_output (node, error);
}

/* The elements that make one output: those of @input at @first plus the offsets of @reduced. */
typedef struct {
  const ClikaView *input, *reduced;
  gint64 first;
} Group;

static gint64
member (const Group *group, const ClikaCursor *at)
{
  return group->first + clika_broadcast_offset (group->reduced, at->index, group->reduced->rank);
}

/* The offset of the least or greatest element, or -1 when there is none. */
static gint64
find_extreme (const Group *group, ClikaOrder wins)
{
  gint64 best = -1;

  CLIKA_FOR_EACH (at, group->reduced)
    if (best < 0 || clika_compare (group->input, member (group, &at), group->input, best) &
                        (wins | CLIKA_ORDER_FIRST_NAN))
      best = member (group, &at);
  return best;
}

static double
log_sum_exp (const Group *group)
{
  gint64 best = find_extreme (group, CLIKA_ORDER_GREATER);
  double largest = best < 0 ? -INFINITY : clika_get_float (group->input, best), sum = 0;

  if (!isfinite (largest))
    return largest;
  CLIKA_FOR_EACH (at, group->reduced)
    sum += exp (clika_get_float (group->input, member (group, &at)) - largest);
  return largest + log (sum);
}

static double
reduce_floats (const Group *group, ClikaReduction reduction)
{
  double result = reduction == CLIKA_REDUCE_PRODUCT;

  if (reduction == CLIKA_REDUCE_LOG_SUM_EXP)
    return log_sum_exp (group);
  CLIKA_FOR_EACH (at, group->reduced) {
    double x = clika_get_float (group->input, member (group, &at));

    if (reduction == CLIKA_REDUCE_PRODUCT)
      result *= x;
    else if (reduction == CLIKA_REDUCE_L2 || reduction == CLIKA_REDUCE_SUM_SQUARE)
      result += x * x;
    else
      result += reduction == CLIKA_REDUCE_L1 ? fabs (x) : x;
  }
  if (reduction == CLIKA_REDUCE_MEAN)
    return result / (double) clika_view_count (group->reduced);
  if (reduction == CLIKA_REDUCE_L2)
    return sqrt (result);
  return reduction == CLIKA_REDUCE_LOG_SUM ? log (result) : result;
}

/* Sums and products, which a double would round. */
static gint64
reduce_integers (const Group *group, ClikaReduction reduction)
{
  guint64 result = reduction == CLIKA_REDUCE_PRODUCT;

  CLIKA_FOR_EACH (at, group->reduced) {
    guint64 x = clika_get_int (group->input, member (group, &at));

    result = reduction == CLIKA_REDUCE_PRODUCT ? result * x : result + x;
  }
  return (gint64) result;
}

static void
reduce_group (const Group *group, ClikaReduction reduction, const ClikaView *output, gint64 offset)
{
  if (reduction == CLIKA_REDUCE_MAX || reduction == CLIKA_REDUCE_MIN) {
    gboolean is_max = reduction == CLIKA_REDUCE_MAX;
    gint64 best = find_extreme (group, is_max ? CLIKA_ORDER_GREATER : CLIKA_ORDER_LESS);

    if (best < 0)
      clika_set_limit (output, offset, is_max ? CLIKA_ORDER_LESS : CLIKA_ORDER_GREATER);
    else
      clika_copy_elements (output, offset, group->input, best, 1);
  } else if (!clika_type_is_float (output->type) &&
             (reduction == CLIKA_REDUCE_SUM || reduction == CLIKA_REDUCE_PRODUCT))
    clika_set_int (output, offset, reduce_integers (group, reduction));
  else
    clika_set_float (output, offset, reduce_floats (group, reduction));
}

static gboolean
run_reduce (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaReduceParams *params = call->params;
  const ClikaView *input = call->inputs;
  ClikaView kept = {0}, reduced = {0};

  for (guint axis = 0; axis < input->rank; axis++) {
    ClikaView *side = params->axes >> axis & 1 ? &reduced : &kept;

    side->shape[side->rank] = input->shape[axis];
    side->strides[side->rank++] = input->strides[axis];
  }
  CLIKA_FOR_EACH (at, &kept) {
    Group group = {input, &reduced, clika_broadcast_offset (&kept, at.index, kept.rank)};

    reduce_group (&group, params->reduction, call->outputs, at.flat);
  }
  return TRUE;
}

#define ENTRY(op_name, most, rule, reduction)                                                    \
  {                                                                                              \
    CLIKA_SCHEMA (op_name, 1, most, 1),                                                          \
        .shape_inputs = CLIKA_INPUTS_FROM (1), .params_size = sizeof (ClikaReduceParams),        \
        .infer = (rule), .reference = run_reduce, .variant = &(const ClikaReduction){reduction}, \
  }

const ClikaOperator clika_reduce_operators[] = {
    ENTRY ("ReduceSum", 2, infer_reduce, CLIKA_REDUCE_SUM),
    ENTRY ("ReduceMean", 2, infer_reduce, CLIKA_REDUCE_MEAN),
    ENTRY ("ReduceMax", 2, infer_reduce, CLIKA_REDUCE_MAX),
    ENTRY ("ReduceMin", 2, infer_reduce, CLIKA_REDUCE_MIN),
    ENTRY ("ReduceProd", 2, infer_reduce, CLIKA_REDUCE_PRODUCT),
    ENTRY ("ReduceL1", 2, infer_reduce, CLIKA_REDUCE_L1),
    ENTRY ("ReduceL2", 2, infer_reduce, CLIKA_REDUCE_L2),
    ENTRY ("ReduceSumSquare", 2, infer_reduce, CLIKA_REDUCE_SUM_SQUARE),
    ENTRY ("ReduceLogSum", 2, infer_reduce, CLIKA_REDUCE_LOG_SUM),
    ENTRY ("ReduceLogSumExp", 2, infer_reduce, CLIKA_REDUCE_LOG_SUM_EXP),
    ENTRY ("GlobalAveragePool", 1, infer_global_pool, CLIKA_REDUCE_MEAN),
    ENTRY ("GlobalMaxPool", 1, infer_global_pool, CLIKA_REDUCE_MAX),
    {0},
};
