/* Compress and Unique, which keep some of the slices along an axis. Without an axis they take the
 * input as a vector. */
#include "engine/operators/heap.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

typedef struct {
  guint axis, end_axis; /* these axes count as one */
  gboolean sorted;
} Params;

/* Gives the shape of all slices. */
static gboolean
read_axis (ClikaNode *node, ClikaShape *shape, GError **error)
{
  Params *params = node->params;

  *shape = node->inputs[0]->shape;
  if (!clika_attribute_present (node, "axis")) {
    params->end_axis = shape->rank;
    *shape = (ClikaShape){1, {clika_shape_product (shape, 0, shape->rank)}};
    return TRUE;
  }
  if (!clika_rule_axis_attribute (node, 0, shape->rank, &params->axis, error))
    return FALSE;
  params->end_axis = params->axis + 1;
  return TRUE;
}

static ClikaLanes
find_lanes (const ClikaCall *call)
{
  const Params *params = call->params;

  return clika_view_lanes (call->inputs, params->axis, params->end_axis);
}

/* Makes the @count slices that @chosen lists the result. */
static void
keep_slices (const ClikaCall *call, const gint64 *chosen, gint64 count)
{
  ClikaLanes lanes = find_lanes (call);

  for (gint64 outer = 0; outer * lanes.step < lanes.count; outer++)
    for (gint64 i = 0; i < count; i++)
      clika_copy_elements (call->outputs, (outer * count + i) * lanes.step, call->inputs,
                           (outer * lanes.length + chosen[i]) * lanes.step, lanes.step);
  clika_call_report_size (call, count);
}

static gboolean
infer_compress (ClikaNode *node, GError **error)
{
  ClikaShape shape;

  if (!read_axis (node, &shape, error) ||
      !clika_rule_check_types (node, 1, 2, CLIKA_BOOLS, error) ||
      !clika_rule_check_rank (node->inputs[1], 1, 1, error))
    return FALSE;
  clika_rule_set_bounded_output (node, 0, node->inputs[0]->type, &shape,
                                 ((const Params *) node->params)->axis);
  return TRUE;
}

static gboolean
run_compress (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaView *condition = &call->inputs[1];
  gint64 *chosen = call->scratch, count = 0, length = find_lanes (call).length;

  for (gint64 i = 0; i < MIN (length, condition->shape[0]); i++)
    if (((const guint8 *) condition->data)[i])
      chosen[count++] = i;
  keep_slices (call, chosen, count);
  return TRUE;
}

enum {
  UNIQUE_FIRSTS = 1,
  UNIQUE_INVERSE,
  UNIQUE_COUNTS,
};

static gboolean
infer_unique (ClikaNode *node, GError **error)
{
  Params *params = node->params;
  ClikaShape shape;

  if (!read_axis (node, &shape, error))
    return FALSE;

  ClikaShape list = {1, {shape.dims[params->axis]}};
  params->sorted = clika_attribute_int (node, "sorted", 1) != 0;
  clika_rule_set_bounded_output (node, 0, node->inputs[0]->type, &shape, params->axis);
  clika_rule_set_bounded_output (node, UNIQUE_FIRSTS, CLIKA_TYPE_INT64, &list, 0);
  clika_rule_set_output (node, UNIQUE_INVERSE, CLIKA_TYPE_INT64, &list);
  clika_rule_set_bounded_output (node, UNIQUE_COUNTS, CLIKA_TYPE_INT64, &list, 0);
  return TRUE;
}

typedef struct {
  const ClikaView *input;
  ClikaLanes lanes;
} Slices;

static ClikaOrder
compare_slices (const Slices *slices, gint64 a, gint64 b)
{
  ClikaOrder order = CLIKA_ORDER_EQUAL;

  for (gint64 lane = 0; lane < slices->lanes.count && order == CLIKA_ORDER_EQUAL; lane++)
    order = clika_rank (slices->input, clika_lane_offset (&slices->lanes, lane, a),
                        clika_lane_offset (&slices->lanes, lane, b));
  return order;
}

static gboolean
comes_later (gconstpointer slices, gint64 a, gint64 b)
{
  ClikaOrder order = compare_slices (slices, a, b);

  return order == CLIKA_ORDER_EQUAL ? a > b : order == CLIKA_ORDER_GREATER;
}

static void
store_list (const ClikaCall *call, guint index, const gint64 *list, gint64 count)
{
  if (clika_call_output (call, index))
    clika_copy_elements (&call->outputs[index], 0, &(ClikaView){.data = (gpointer) list}, 0, count);
}

static gboolean
run_unique (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  gboolean sorted = ((const Params *) call->params)->sorted;
  Slices slices = {call->inputs, find_lanes (call)};
  gint64 length = slices.lanes.length, count = 0;
  gint64 *order = call->scratch, *inverse = order + length, *firsts = inverse + length;
  gint64 *counts = firsts + length;
  ClikaHeap heap = {order, length, comes_later, &slices};

  for (gint64 i = 0; i < length; i++)
    order[i] = i;
  clika_heap_build (&heap);
  clika_heap_sort (heap);

  /* Each slice first points at the first that equals it, and then at the place that this gets. */
  for (gint64 i = 0; i < length; i++) {
    gboolean repeats =
        i > 0 && compare_slices (&slices, order[i - 1], order[i]) == CLIKA_ORDER_EQUAL;

    inverse[order[i]] = repeats ? inverse[order[i - 1]] : order[i];
  }
  for (gint64 i = 0; i < length; i++) {
    gint64 slice = sorted ? order[i] : i;

    if (inverse[slice] == slice) {
      firsts[count] = slice;
      counts[count] = 0;
      inverse[slice] = count++;
    } else {
      inverse[slice] = inverse[inverse[slice]];
    }
    counts[inverse[slice]]++;
  }
  store_list (call, UNIQUE_FIRSTS, firsts, count);
  store_list (call, UNIQUE_INVERSE, inverse, length);
  store_list (call, UNIQUE_COUNTS, counts, count);
  keep_slices (call, firsts, count);
  return TRUE;
}

static gsize
size_list (const ClikaCall *call)
{
  return find_lanes (call).length * sizeof (gint64);
}

static gsize
size_unique (const ClikaCall *call)
{
  return 4 * size_list (call);
}

const ClikaOperator clika_select_operators[] = {
    {CLIKA_SCHEMA ("Compress", 2, 2, 1), .tags = CLIKA_OPERATOR_DATA_SIZED,
     .params_size = sizeof (Params), .infer = infer_compress, .reference = run_compress,
     .scratch_size = size_list},
    {CLIKA_SCHEMA ("Unique", 1, 1, 4), .tags = CLIKA_OPERATOR_DATA_SIZED,
     .params_size = sizeof (Params), .infer = infer_unique, .reference = run_unique,
     .scratch_size = size_unique},
    {0},
};
