/* Operators that read or write at indices that are data. */
#include "engine/operators/join.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

/* Counts a negative @index from the end. */
static gboolean
resolve_index (gint64 *index, gint64 size, GError **error)
{
  if (*index < -size || *index >= size)
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "index %" G_GINT64_FORMAT
                       " is out of range for an axis of size %" G_GINT64_FORMAT,
                       *index, size);
  *index += *index < 0 ? size : 0;
  return TRUE;
}

/* Appends axes @from to @to - 1 of @source. */
static gboolean
append_axes (ClikaShape *shape, const ClikaShape *source, guint from, guint to, GError **error)
{
  if (!clika_rule_check_result_rank (shape->rank + to - from, error))
    return FALSE;
  for (guint axis = from; axis < to; axis++)
    shape->dims[shape->rank++] = source->dims[axis];
  return TRUE;
}

static gboolean
read_axis (ClikaNode *node, GError **error)
{
  return clika_rule_check_types (node, 1, 2, CLIKA_INTEGERS, error) &&
         clika_rule_axis_attribute (node, 0, node->inputs[0]->shape.rank,
                                    &((ClikaAxisParams *) node->params)->axis, error);
}

static gboolean
infer_gather (ClikaNode *node, GError **error)
{
  const ClikaAxisParams *params = node->params;
  const ClikaValue *data = node->inputs[0], *indices = node->inputs[1];
  ClikaShape shape = {0};

  if (!read_axis (node, error) || !append_axes (&shape, &data->shape, 0, params->axis, error) ||
      !append_axes (&shape, &indices->shape, 0, indices->shape.rank, error) ||
      !append_axes (&shape, &data->shape, params->axis + 1, data->shape.rank, error))
    return FALSE;
  clika_rule_set_output (node, 0, data->type, &shape);

  gint64 count = data->shape.rank == 1 ? clika_rule_begin_dims (node) : 0;
  for (gint64 i = 0; i < count; i++) {
    gint64 index = clika_dim_fix (clika_value_element (indices, i));

    if (!resolve_index (&index, clika_value_count (data), error))
      return FALSE;
    node->outputs[0]->dims[i] = clika_value_element (data, index);
  }
  return TRUE;
}

static gboolean
run_gather (const ClikaCall *call, GError **error)
{
  guint axis = ((const ClikaAxisParams *) call->params)->axis;
  const ClikaView *data = &call->inputs[0], *indices = &call->inputs[1];
  gint64 rows = clika_view_product (data, 0, axis), count = clika_view_count (indices);
  gint64 length = clika_view_product (data, axis + 1, data->rank);

  for (gint64 i = 0; i < rows * count; i++) {
    gint64 index = clika_get_int (indices, i % count);

    if (!resolve_index (&index, data->shape[axis], error))
      return FALSE;
    clika_copy_elements (call->outputs, i * length, data,
                         (i / count * data->shape[axis] + index) * length, length);
  }
  return TRUE;
}

static gboolean
infer_gather_elements (ClikaNode *node, GError **error)
{
  const ClikaAxisParams *params = node->params;
  const ClikaShape *data = &node->inputs[0]->shape, *indices = &node->inputs[1]->shape;

  if (!read_axis (node, error) ||
      !clika_rule_check_rank (node->inputs[1], data->rank, data->rank, error))
    return FALSE;
  for (guint axis = 0; axis < data->rank; axis++)
    if (axis != params->axis && clika_dim_less (data->dims[axis], indices->dims[axis]))
      return clika_rule_mismatch (data, indices, "of data and indices do not agree", error);
  clika_rule_set_output (node, 0, node->inputs[0]->type, indices);
  return TRUE;
}

static gboolean
run_gather_elements (const ClikaCall *call, GError **error)
{
  guint axis = ((const ClikaAxisParams *) call->params)->axis;
  const ClikaView *data = call->inputs;

  CLIKA_FOR_EACH (at, call->outputs) {
    ClikaCursor source = at;

    source.index[axis] = clika_get_int (&call->inputs[1], at.flat);
    if (!resolve_index (&source.index[axis], data->shape[axis], error))
      return FALSE;
    clika_copy_elements (call->outputs, at.flat, data,
                         clika_broadcast_offset (data, source.index, data->rank), 1);
  }
  return TRUE;
}

typedef enum {
  REPLACE,
  ADD,
  MULTIPLY,
  MAXIMUM,
  MINIMUM
} Reduction;

/* Each row of the indices is a position in @depth axes of the data, after the batch's. */
typedef struct {
  guint batch_rank, depth;
  guint reduction;
} TupleParams;

/* Finds the shape of all the slices that the indices point at. */
static gboolean
infer_tuples (ClikaNode *node, gint64 batch_rank, ClikaShape *shape, GError **error)
{
  TupleParams *params = node->params;
  const ClikaShape *data = &node->inputs[0]->shape, *indices = &node->inputs[1]->shape;

  if (!clika_rule_check_types (node, 1, 2, CLIKA_INTEGERS, error))
    return FALSE;

  gboolean agree = batch_rank >= 0 && batch_rank < MIN (data->rank, indices->rank);
  gint64 depth = agree ? clika_dim_fix (indices->dims[indices->rank - 1]) : 0;
  for (guint axis = 0; agree && axis < batch_rank; axis++)
    agree = clika_dim_equal (data->dims[axis], indices->dims[axis]);
  if (!agree || depth > data->rank - batch_rank)
    return clika_rule_mismatch (data, indices, "of data and indices do not agree", error);

  params->batch_rank = batch_rank;
  params->depth = depth;
  return append_axes (shape, indices, 0, indices->rank - 1, error) &&
         append_axes (shape, data, batch_rank + depth, data->rank, error);
}

static gboolean
infer_gather_nd (ClikaNode *node, GError **error)
{
  ClikaShape shape = {0};

  if (!infer_tuples (node, clika_attribute_int (node, "batch_dims", 0), &shape, error))
    return FALSE;
  clika_rule_set_output (node, 0, node->inputs[0]->type, &shape);
  return TRUE;
}

static gboolean
infer_scatter_nd (ClikaNode *node, GError **error)
{
  static const char *const reductions[] = {"none", "add", "mul", "max", "min", NULL};
  TupleParams *params = node->params;
  const ClikaValue *data = node->inputs[0], *updates = node->inputs[2];
  ClikaShape shape = {0};

  if (g_str_equal (clika_attribute_string (node, "reduction", ""), "mean"))
    return CLIKA_FAIL (error, UNSUPPORTED, "reduction=mean is not supported");
  if (updates->type != data->type)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "the data are %s, and the updates %s",
                       clika_type_name (data->type), clika_type_name (updates->type));
  clika_rule_set_output (node, 0, data->type, &data->shape);
  return infer_tuples (node, 0, &shape, error) && clika_rule_check_shape (updates, &shape, error) &&
         clika_rule_choice (node, "reduction", reductions, &params->reduction, error);
}

/* Calls @move for each row of the indices, with the offset of its slice in the data and among
 * all slices. */
static gboolean
move_slices (const ClikaCall *call, void (*move) (const ClikaCall *, gint64, gint64, gint64),
             GError **error)
{
  const TupleParams *params = call->params;
  const ClikaView *data = &call->inputs[0], *indices = &call->inputs[1];
  gint64 rows = clika_view_product (indices, 0, indices->rank - 1);
  gint64 rows_in_batch = clika_view_product (indices, params->batch_rank, indices->rank - 1);
  gint64 length = clika_view_product (data, params->batch_rank + params->depth, data->rank);

  for (gint64 row = 0; row < rows; row++) {
    gint64 slice = row / rows_in_batch;

    for (guint i = 0; i < params->depth; i++) {
      gint64 index = clika_get_int (indices, row * params->depth + i);
      gint64 size = data->shape[params->batch_rank + i];

      if (!resolve_index (&index, size, error))
        return FALSE;
      slice = slice * size + index;
    }
    move (call, slice * length, row * length, length);
  }
  return TRUE;
}

static void
gather_slice (const ClikaCall *call, gint64 in_data, gint64 in_slices, gint64 length)
{
  clika_copy_elements (call->outputs, in_slices, call->inputs, in_data, length);
}

static gboolean
run_gather_nd (const ClikaCall *call, GError **error)
{
  return move_slices (call, gather_slice, error);
}

static void
reduce_into (const ClikaView *output, gint64 to, const ClikaView *updates, gint64 from,
             Reduction reduction)
{
  if (reduction == MAXIMUM || reduction == MINIMUM) {
    ClikaOrder wins = reduction == MAXIMUM ? CLIKA_ORDER_GREATER : CLIKA_ORDER_LESS;

    if (clika_compare (updates, from, output, to) & (wins | CLIKA_ORDER_FIRST_NAN))
      clika_copy_elements (output, to, updates, from, 1);
  } else if (clika_type_is_float (output->type)) {
    double a = clika_get_float (output, to), b = clika_get_float (updates, from);

    clika_set_float (output, to, reduction == ADD ? a + b : a * b);
  } else {
    guint64 a = clika_get_int (output, to), b = clika_get_int (updates, from);

    clika_set_int (output, to, (gint64) (reduction == ADD ? a + b : a * b));
  }
}

static void
scatter_slice (const ClikaCall *call, gint64 in_data, gint64 in_slices, gint64 length)
{
  Reduction reduction = ((const TupleParams *) call->params)->reduction;

  if (reduction == REPLACE)
    clika_copy_elements (call->outputs, in_data, &call->inputs[2], in_slices, length);
  else
    for (gint64 i = 0; i < length; i++)
      reduce_into (call->outputs, in_data + i, &call->inputs[2], in_slices + i, reduction);
}

static gboolean
run_scatter_nd (const ClikaCall *call, GError **error)
{
  clika_copy_elements (call->outputs, 0, call->inputs, 0, clika_view_count (call->outputs));
  return move_slices (call, scatter_slice, error);
}

const ClikaOperator clika_gather_operators[] = {
    {CLIKA_SCHEMA ("Gather", 2, 2, 1), .params_size = sizeof (ClikaAxisParams),
     .infer = infer_gather, .reference = run_gather},
    {CLIKA_SCHEMA ("GatherElements", 2, 2, 1), .params_size = sizeof (ClikaAxisParams),
     .infer = infer_gather_elements, .reference = run_gather_elements},
    {CLIKA_SCHEMA ("GatherND", 2, 2, 1), .params_size = sizeof (TupleParams),
     .infer = infer_gather_nd, .reference = run_gather_nd},
    {CLIKA_SCHEMA ("ScatterND", 3, 3, 1), .params_size = sizeof (TupleParams),
     .infer = infer_scatter_nd, .reference = run_scatter_nd},
    {0},
};
