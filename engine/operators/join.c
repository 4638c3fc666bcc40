#include "engine/operators/join.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

static gboolean
infer_concat (ClikaNode *node, GError **error)
{
  ClikaAxisParams *params = node->params;
  const ClikaValue *first = node->inputs[0];
  ClikaShape shape = first->shape;

  if (!clika_attribute_present (node, "axis"))
    return CLIKA_FAIL (error, INVALID_MODEL, "\"axis\" is missing");
  if (!clika_rule_check_all_present (node, error) ||
      !clika_rule_check_types (node, 0, node->n_inputs, CLIKA_ALL_TYPES, error) ||
      !clika_rule_axis_attribute (node, 0, shape.rank, &params->axis, error))
    return FALSE;
  for (guint i = 1; i < node->n_inputs; i++) {
    const ClikaShape *part = &node->inputs[i]->shape;
    ClikaShape expected = first->shape;

    expected.dims[params->axis] = part->dims[params->axis];
    if (!clika_shape_equal (part, &expected))
      return clika_rule_mismatch (&first->shape, part, "differ outside the joined axis", error);
    shape.dims[params->axis] = clika_dim_add (shape.dims[params->axis], part->dims[params->axis]);
  }
  clika_rule_set_output (node, 0, first->type, &shape);

  if (params->axis == 0 && clika_rule_begin_dims (node)) {
    ClikaDim *next = node->outputs[0]->dims;

    for (guint i = 0; i < node->n_inputs; i++)
      for (gint64 j = 0; j < clika_value_count (node->inputs[i]); j++)
        *next++ = clika_value_element (node->inputs[i], j);
  }
  return TRUE;
}

static gboolean
run_concat (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  guint axis = ((const ClikaAxisParams *) call->params)->axis;
  gint64 rows = clika_view_product (call->outputs, 0, axis), offset = 0;

  for (gint64 row = 0; row < rows; row++)
    for (guint i = 0; i < call->n_inputs; i++) {
      const ClikaView *part = &call->inputs[i];
      gint64 length = clika_view_product (part, axis, part->rank);

      clika_copy_elements (call->outputs, offset, part, row * length, length);
      offset += length;
    }
  return TRUE;
}

typedef struct {
  ClikaAxisParams along;
  ClikaDim bounds[]; /* where each part starts, and where the last one ends */
} SplitParams;

/* Sets all bounds but the first. */
static gboolean
find_bounds (ClikaNode *node, ClikaDim total, ClikaDim *bounds, GError **error)
{
  const ClikaValue *input = clika_node_input (node, 1);
  guint parts = node->n_outputs;
  gsize count = 0;
  const gint64 *attribute = clika_attribute_ints (node, "split", &count);

  if (input && (!clika_rule_check_types (node, 1, 2, CLIKA_INTEGERS, error) ||
                !clika_rule_check_known (input, error)))
    return FALSE;
  if (input)
    count = clika_value_count (input);
  if ((count > 0 && count != parts) || clika_attribute_int (node, "num_outputs", parts) != parts)
    return CLIKA_FAIL (error, INVALID_MODEL, "the number of parts is not that of the outputs, %u",
                       parts);

  ClikaDim even = clika_dim_ceil_div (total, clika_dim (parts));
  for (guint i = 0; i < parts; i++) {
    ClikaDim size = count == 0 ? even
                    : input    ? clika_value_element (input, i)
                               : clika_dim (attribute[i]);

    bounds[i + 1] = clika_dim_add (bounds[i], size);
    if (count == 0 && node->opset >= 18)
      bounds[i + 1] = clika_dim_min (bounds[i + 1], total);
  }
  return clika_dim_equal (bounds[parts], total) ||
         CLIKA_FAIL (error, SHAPE_MISMATCH,
                     "the parts add up to %" G_GINT64_FORMAT
                     ", and the axis has size %" G_GINT64_FORMAT,
                     bounds[parts].hint, total.hint);
}

static gboolean
infer_split (ClikaNode *node, GError **error)
{
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape = input->shape;
  SplitParams *params = node->params =
      g_realloc (node->params, sizeof *params + (node->n_outputs + 1) * sizeof (ClikaDim));

  params->bounds[0] = clika_dim (0);
  if (!clika_rule_axis_attribute (node, 0, shape.rank, &params->along.axis, error) ||
      !find_bounds (node, shape.dims[params->along.axis], params->bounds, error))
    return FALSE;
  for (guint i = 0; i < node->n_outputs; i++) {
    ClikaDim size = clika_dim_sub (params->bounds[i + 1], params->bounds[i]);

    if (clika_dim_less (size, clika_dim (0)))
      return CLIKA_FAIL (error, INVALID_MODEL, "part %u has a negative size", i);
    shape.dims[params->along.axis] = size;
    clika_rule_set_output (node, i, input->type, &shape);
  }
  return TRUE;
}

static void
view_split (const ClikaNode *node, guint index, ClikaLayout *layout)
{
  const SplitParams *params = node->params;

  layout->offset = clika_dim_add (
      layout->offset, clika_dim_mul (params->bounds[index], layout->strides[params->along.axis]));
}

const ClikaOperator clika_join_operators[] = {
    {CLIKA_SCHEMA ("Concat", 1, CLIKA_ANY_NUMBER, 1), .params_size = sizeof (ClikaAxisParams),
     .infer = infer_concat, .reference = run_concat},
    {CLIKA_SCHEMA ("Split", 1, 2, CLIKA_ANY_NUMBER), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (SplitParams), .infer = infer_split, .view = view_split},
    {0},
};
