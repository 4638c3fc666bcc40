/* Operators that write at indices that are data. */
#include <math.h>

#include "engine/operators/index.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

/* For a mean, the scratch memory has one for each element. */
typedef struct {
  long double sum; /* exact for integers of 64 bits */
  gint64 count;
} Tally;

static gboolean
infer_updates (ClikaNode *node, const ClikaShape *shape, GError **error)
{
  static const char *const reductions[] = {"none", "add", "mul", "max", "min", "mean", NULL};
  const ClikaValue *data = node->inputs[0], *updates = node->inputs[2];

  clika_rule_set_output (node, 0, data->type, &data->shape);
  return clika_rule_check_like (updates, data->type, shape, error) &&
         clika_rule_choice (node, "reduction", reductions,
                            &((ClikaScatterParams *) node->params)->reduction, error);
}

static gboolean
infer_elements (ClikaNode *node, GError **error)
{
  return clika_rule_element_indices (node, &((ClikaScatterParams *) node->params)->axis, error) &&
         infer_updates (node, &node->inputs[1]->shape, error);
}

static gboolean
infer_slices (ClikaNode *node, GError **error)
{
  ClikaShape shape = {0};

  return clika_rule_tuples (node, 0, &((ClikaScatterParams *) node->params)->tuples, &shape,
                            error) &&
         infer_updates (node, &shape, error);
}

static long double
get_exactly (const ClikaView *view, gint64 offset)
{
  if (clika_type_is_float (view->type))
    return clika_get_float (view, offset);
  return view->type == CLIKA_TYPE_UINT64 ? (long double) (guint64) clika_get_int (view, offset)
                                         : (long double) clika_get_int (view, offset);
}

static void
add_to_mean (const ClikaCall *call, gint64 to, gint64 from)
{
  Tally *tally = (Tally *) call->scratch + to;

  tally->sum += get_exactly (&call->inputs[2], from);
  tally->count++;

  long double mean = (tally->sum + get_exactly (call->inputs, to)) / (tally->count + 1);
  if (clika_type_is_float (call->outputs->type))
    clika_set_float (call->outputs, to, (double) mean);
  else
    clika_set_int (call->outputs, to, mean < 0 ? (gint64) floorl (mean) : (gint64) (guint64) mean);
}

static void
reduce_into (const ClikaCall *call, gint64 to, gint64 from, ClikaScatterReduction reduction)
{
  const ClikaView *output = call->outputs, *updates = &call->inputs[2];

  if (reduction == CLIKA_SCATTER_MEAN) {
    add_to_mean (call, to, from);
  } else if (reduction == CLIKA_SCATTER_MAXIMUM || reduction == CLIKA_SCATTER_MINIMUM) {
    ClikaOrder wins = reduction == CLIKA_SCATTER_MAXIMUM ? CLIKA_ORDER_GREATER : CLIKA_ORDER_LESS;

    if (clika_compare (updates, from, output, to) & (wins | CLIKA_ORDER_FIRST_NAN))
      clika_copy_elements (output, to, updates, from, 1);
  } else if (clika_type_is_float (output->type)) {
    double a = clika_get_float (output, to), b = clika_get_float (updates, from);

    clika_set_float (output, to, reduction == CLIKA_SCATTER_ADD ? a + b : a * b);
  } else {
    guint64 a = clika_get_int (output, to), b = clika_get_int (updates, from);

    clika_set_int (output, to, (gint64) (reduction == CLIKA_SCATTER_ADD ? a + b : a * b));
  }
}

static void
scatter_slice (const ClikaCall *call, gint64 in_data, gint64 in_slices, gint64 length)
{
  ClikaScatterReduction reduction = ((const ClikaScatterParams *) call->params)->reduction;

  if (reduction == CLIKA_SCATTER_REPLACE)
    clika_copy_elements (call->outputs, in_data * length, &call->inputs[2], in_slices * length,
                         length);
  else
    for (gint64 i = 0; i < length; i++)
      reduce_into (call, in_data * length + i, in_slices * length + i, reduction);
}

static gsize
size_tallies (const ClikaCall *call)
{
  gboolean is_mean = ((const ClikaScatterParams *) call->params)->reduction == CLIKA_SCATTER_MEAN;

  return is_mean ? clika_view_count (call->outputs) * sizeof (Tally) : 0;
}

static void
start_from_data (const ClikaCall *call)
{
  clika_copy_elements (call->outputs, 0, call->inputs, 0, clika_view_count (call->outputs));
  if (size_tallies (call))
    memset (call->scratch, 0, size_tallies (call));
}

static gboolean
run_slices (const ClikaCall *call, GError **error)
{
  start_from_data (call);
  return clika_tuples_visit (call, &((const ClikaScatterParams *) call->params)->tuples,
                             scatter_slice, error);
}

static gboolean
run_elements (const ClikaCall *call, GError **error)
{
  guint axis = ((const ClikaScatterParams *) call->params)->axis;

  start_from_data (call);
  CLIKA_FOR_EACH (at, &call->inputs[1]) {
    gint64 offset;

    if (!clika_index_find_element (call, axis, at.index, &offset, error))
      return FALSE;
    scatter_slice (call, offset, at.flat, 1);
  }
  return TRUE;
}

typedef struct {
  guint axis, circular;
} CacheParams;

static gboolean
infer_cache (ClikaNode *node, GError **error)
{
  CacheParams *params = node->params;
  const ClikaValue *cache = node->inputs[0], *update = node->inputs[1];
  const ClikaValue *starts = clika_node_input (node, 2);
  ClikaShape shape = cache->shape;

  if (!clika_rule_axis_attribute (node, -2, shape.rank, &params->axis, error) ||
      !clika_rule_choice (node, "mode", (const char *[]){"linear", "circular", NULL},
                          &params->circular, error) ||
      !clika_rule_check_rank (update, shape.rank, shape.rank, error))
    return FALSE;
  if (params->axis == 0)
    return CLIKA_FAIL (error, INVALID_MODEL, "the axis cannot be the batch's");
  clika_rule_set_output (node, 0, cache->type, &shape);
  shape.dims[params->axis] =
      clika_dim_min (shape.dims[params->axis], update->shape.dims[params->axis]);
  return clika_rule_check_like (update, cache->type, &shape, error) &&
         clika_rule_check_like (starts, CLIKA_TYPE_INT64, &(ClikaShape){1, {shape.dims[0]}}, error);
}

static gboolean
run_cache (const ClikaCall *call, GError **error)
{
  const CacheParams *params = call->params;
  const ClikaView *cache = call->outputs, *update = &call->inputs[1];
  const ClikaView *starts = clika_call_input (call, 2);
  gint64 room = cache->shape[params->axis], length = update->shape[params->axis];
  gint64 rows = clika_view_product (cache, 1, params->axis);
  gint64 size = clika_view_product (cache, params->axis + 1, cache->rank);

  clika_copy_elements (cache, 0, call->inputs, 0, clika_view_count (cache));
  for (gint64 row = 0; row < cache->shape[0] * rows; row++) {
    gint64 start = starts ? clika_get_int (starts, row / rows) : 0;

    if (start < 0 || (!params->circular && start > room - length))
      return CLIKA_FAIL (error, INVALID_ARGUMENT,
                         "the update does not fit in the cache at index %" G_GINT64_FORMAT, start);
    for (gint64 i = 0; i < length; i++)
      clika_copy_elements (cache, (row * room + (start % room + i) % room) * size, update,
                           (row * length + i) * size, size);
  }
  return TRUE;
}

#define ENTRY(op_name, rule, kernel)                                                              \
  {                                                                                               \
    CLIKA_SCHEMA (op_name, 3, 3, 1), .params_size = sizeof (ClikaScatterParams), .infer = (rule), \
                                     .reference = (kernel), .scratch_size = size_tallies,         \
  }

const ClikaOperator clika_scatter_operators[] = {
    ENTRY ("Scatter", infer_elements, run_elements),
    ENTRY ("ScatterElements", infer_elements, run_elements),
    ENTRY ("ScatterND", infer_slices, run_slices),
    {CLIKA_SCHEMA ("TensorScatter", 2, 3, 1), .params_size = sizeof (CacheParams),
     .infer = infer_cache, .reference = run_cache},
    {0},
};
