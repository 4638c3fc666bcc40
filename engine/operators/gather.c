/* Operators that read at indices that are data. */
#include "engine/operators/index.h"
#include "engine/operators/join.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

gboolean
clika_index_resolve (gint64 *index, gint64 size, GError **error)
{
  if (*index < -size || *index >= size)
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "index %" G_GINT64_FORMAT
                       " is out of range for an axis of size %" G_GINT64_FORMAT,
                       *index, size);
  *index += *index < 0 ? size : 0;
  return TRUE;
}

static gboolean
read_axis (ClikaNode *node, guint *axis, GError **error)
{
  return clika_rule_check_types (node, 1, 2, CLIKA_INTEGERS, error) &&
         clika_rule_axis_attribute (node, 0, node->inputs[0]->shape.rank, axis, error);
}

static gboolean
infer_gather (ClikaNode *node, GError **error)
{
  ClikaAxisParams *params = node->params;
  const ClikaValue *data = node->inputs[0], *indices = node->inputs[1];
  ClikaShape shape = {0};

  if (!read_axis (node, &params->axis, error) ||
      !clika_shape_append (&shape, &data->shape, 0, params->axis, error) ||
      !clika_shape_append (&shape, &indices->shape, 0, indices->shape.rank, error) ||
      !clika_shape_append (&shape, &data->shape, params->axis + 1, data->shape.rank, error))
    return FALSE;
  clika_rule_set_output (node, 0, data->type, &shape);

  gint64 count = data->shape.rank == 1 ? clika_rule_begin_dims (node) : 0;
  for (gint64 i = 0; i < count; i++) {
    gint64 index = clika_dim_fix (clika_value_element (indices, i));

    if (!clika_index_resolve (&index, clika_value_count (data), error))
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

    if (!clika_index_resolve (&index, data->shape[axis], error))
      return FALSE;
    clika_copy_elements (call->outputs, i * length, data,
                         (i / count * data->shape[axis] + index) * length, length);
  }
  return TRUE;
}

gboolean
clika_rule_element_indices (ClikaNode *node, guint *axis, GError **error)
{
  const ClikaShape *data = &node->inputs[0]->shape, *indices = &node->inputs[1]->shape;

  if (!read_axis (node, axis, error) ||
      !clika_rule_check_rank (node->inputs[1], data->rank, data->rank, error))
    return FALSE;
  for (guint i = 0; i < data->rank; i++)
    if (i != *axis && clika_dim_less (data->dims[i], indices->dims[i]))
      return clika_rule_mismatch (data, indices, "of data and indices do not agree", error);
  return TRUE;
}

static gboolean
infer_gather_elements (ClikaNode *node, GError **error)
{
  clika_rule_set_output (node, 0, node->inputs[0]->type, &node->inputs[1]->shape);
  return clika_rule_element_indices (node, &((ClikaAxisParams *) node->params)->axis, error);
}

gboolean
clika_index_find_element (const ClikaCall *call, guint axis, const gint64 *at, gint64 *offset,
                          GError **error)
{
  const ClikaView *data = call->inputs, *indices = &call->inputs[1];
  gint64 index = clika_get_int (indices, clika_broadcast_offset (indices, at, indices->rank));

  if (!clika_index_resolve (&index, data->shape[axis], error))
    return FALSE;
  *offset = 0;
  for (guint i = 0; i < data->rank; i++)
    *offset += (i == axis ? index : at[i]) * data->strides[i];
  return TRUE;
}

static gboolean
run_gather_elements (const ClikaCall *call, GError **error)
{
  guint axis = ((const ClikaAxisParams *) call->params)->axis;

  CLIKA_FOR_EACH (at, call->outputs) {
    gint64 offset;

    if (!clika_index_find_element (call, axis, at.index, &offset, error))
      return FALSE;
    clika_copy_elements (call->outputs, at.flat, call->inputs, offset, 1);
  }
  return TRUE;
}

gboolean
clika_rule_tuples (const ClikaNode *node, gint64 batch_rank, ClikaTuples *tuples, ClikaShape *shape,
                   GError **error)
{
  const ClikaShape *data = &node->inputs[0]->shape, *indices = &node->inputs[1]->shape;

  if (!clika_rule_check_types (node, 1, 2, CLIKA_INTEGERS, error))
    return FALSE;

  gboolean agree = batch_rank >= 0 && batch_rank < MIN (data->rank, indices->rank);
  gint64 depth = agree ? clika_dim_fix (indices->dims[indices->rank - 1]) : 0;
  for (guint axis = 0; agree && axis < batch_rank; axis++)
    agree = clika_dim_equal (data->dims[axis], indices->dims[axis]);
  if (!agree || depth > data->rank - batch_rank)
    return clika_rule_mismatch (data, indices, "of data and indices do not agree", error);

  tuples->batch_rank = batch_rank;
  tuples->depth = depth;
  return clika_shape_append (shape, indices, 0, indices->rank - 1, error) &&
         clika_shape_append (shape, data, batch_rank + depth, data->rank, error);
}

static gboolean
infer_gather_nd (ClikaNode *node, GError **error)
{
  ClikaShape shape = {0};

  if (!clika_rule_tuples (node, clika_attribute_int (node, "batch_dims", 0), node->params, &shape,
                          error))
    return FALSE;
  clika_rule_set_output (node, 0, node->inputs[0]->type, &shape);
  return TRUE;
}

gboolean
clika_tuples_visit (const ClikaCall *call, const ClikaTuples *tuples, ClikaSliceFunc visit,
                    GError **error)
{
  const ClikaView *data = &call->inputs[0], *indices = &call->inputs[1];
  gint64 rows = clika_view_product (indices, 0, indices->rank - 1);
  gint64 rows_in_batch = clika_view_product (indices, tuples->batch_rank, indices->rank - 1);
  gint64 length = clika_view_product (data, tuples->batch_rank + tuples->depth, data->rank);

  for (gint64 row = 0; row < rows; row++) {
    gint64 slice = row / rows_in_batch;

    for (guint i = 0; i < tuples->depth; i++) {
      gint64 index = clika_get_int (indices, row * tuples->depth + i);
      gint64 size = data->shape[tuples->batch_rank + i];

      if (!clika_index_resolve (&index, size, error))
        return FALSE;
      slice = slice * size + index;
    }
    visit (call, slice, row, length);
  }
  return TRUE;
}

static void
gather_slice (const ClikaCall *call, gint64 in_data, gint64 in_slices, gint64 length)
{
  clika_copy_elements (call->outputs, in_slices * length, call->inputs, in_data * length, length);
}

static gboolean
run_gather_nd (const ClikaCall *call, GError **error)
{
  return clika_tuples_visit (call, call->params, gather_slice, error);
}

static void
view_progression (const ClikaNode *node, guint index G_GNUC_UNUSED, ClikaLayout *layout)
{
  const ClikaProgressionParams *params = node->params;
  ClikaLayout from = *layout;
  ClikaDim stride = from.strides[params->axis];

  layout->offset = clika_dim_add (from.offset, clika_dim_mul (stride, clika_dim (params->start)));
  for (guint i = 0; i < params->rank; i++)
    layout->strides[params->axis + i] = clika_dim_mul (stride, clika_dim (params->steps[i]));
  for (guint axis = params->axis + 1; axis < node->inputs[0]->shape.rank; axis++)
    layout->strides[axis - 1 + params->rank] = from.strides[axis];
}

const ClikaOperator clika_gather_operators[] = {
    {CLIKA_SCHEMA ("Gather", 2, 2, 1), .params_size = sizeof (ClikaAxisParams),
     .infer = infer_gather, .reference = run_gather},
    {CLIKA_SCHEMA ("GatherElements", 2, 2, 1), .params_size = sizeof (ClikaAxisParams),
     .infer = infer_gather_elements, .reference = run_gather_elements},
    {CLIKA_SCHEMA ("GatherND", 2, 2, 1), .params_size = sizeof (ClikaTuples),
     .infer = infer_gather_nd, .reference = run_gather_nd},
    {CLIKA_SCHEMA ("clika.Progression", 1, 1, 1), .tags = CLIKA_OPERATOR_INTERNAL,
     .params_size = sizeof (ClikaProgressionParams), .view = view_progression},
    {0},
};
