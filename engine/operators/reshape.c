/* Operators that keep the elements and their order. */
#include "engine/operators/rare-forms.h"
#include "engine/operators/rule.h"

static gboolean
set_shape (ClikaNode *node, const ClikaShape *shape)
{
  clika_rule_set_output (node, 0, node->inputs[0]->type, shape);
  clika_rule_pass_dims (node);
  return TRUE;
}

/* Takes a size that is the very same as @dim out of @factors. */
static gboolean
cancel (ClikaShape *factors, ClikaDim dim)
{
  for (guint i = 0; dim.expression && i < factors->rank; i++)
    if (factors->dims[i].expression == dim.expression) {
      factors->dims[i] = clika_dim (1);
      return TRUE;
    }
  return FALSE;
}

/* The size for axis @open of @shape. Sizes that both shapes have are cancelled first, so that
 * [N,8,4] to [N,-1] gives a constant. */
static ClikaDim
remaining_size (ClikaShape input, ClikaShape shape, guint open)
{
  shape.dims[open] = clika_dim (1);
  for (guint i = 0; i < shape.rank; i++)
    if (cancel (&input, shape.dims[i]))
      shape.dims[i] = clika_dim (1);
  return clika_dim_floor_div (clika_shape_product (&input, 0, input.rank),
                              clika_shape_product (&shape, 0, shape.rank));
}

static gboolean
infer_reshape (ClikaNode *node, GError **error)
{
  const ClikaShape *input = &node->inputs[0]->shape;
  gboolean allow_zero = clika_attribute_int (node, "allowzero", 0) != 0;
  guint open = CLIKA_MAX_RANK;
  ClikaShape shape;

  if (!clika_rule_input_shape (node, 1, &shape, error))
    return FALSE;
  for (guint i = 0; i < shape.rank; i++) {
    if (clika_dim_less (clika_dim (0), shape.dims[i]))
      continue;

    gint64 size = clika_dim_fix (shape.dims[i]);
    if (size == -1 && open == CLIKA_MAX_RANK)
      open = i;
    else if (size == 0 && (allow_zero || i < input->rank))
      shape.dims[i] = allow_zero ? clika_dim (0) : input->dims[i];
    else
      return CLIKA_FAIL (error, INVALID_MODEL,
                         "entry %u of the new shape cannot be %" G_GINT64_FORMAT, i, size);
  }

  ClikaShape asked = shape;
  if (open < shape.rank)
    shape.dims[open] = remaining_size (*input, shape, open);
  if (!clika_dim_equal (clika_shape_product (input, 0, input->rank),
                        clika_shape_product (&shape, 0, shape.rank)))
    return clika_rule_mismatch (input, &asked, "differ in their number of elements", error);
  return set_shape (node, &shape);
}

static gboolean
infer_flatten (ClikaNode *node, GError **error)
{
  const ClikaShape *input = &node->inputs[0]->shape;
  guint axis = input->rank;

  if (clika_attribute_int (node, "axis", 1) != axis &&
      !clika_rule_axis_attribute (node, 1, input->rank, &axis, error))
    return FALSE;
  return set_shape (node, &(ClikaShape){2,
                                        {clika_shape_product (input, 0, axis),
                                         clika_shape_product (input, axis, input->rank)}});
}

static gboolean
infer_squeeze (ClikaNode *node, GError **error)
{
  const ClikaShape *input = &node->inputs[0]->shape;
  guint axes[CLIKA_MAX_RANK], bits = 0;
  ClikaShape shape = {0};
  ClikaDimList list;

  if (!clika_rule_list (node, "axes", 1, 13, &list, error))
    return FALSE;
  list.present = list.count > 0;
  if (!clika_rule_axes (&list, input->rank, axes, &bits, error))
    return FALSE;
  for (guint i = 0; i < input->rank; i++) {
    gboolean listed = (bits >> i & 1) != 0;

    if (listed && clika_dim_equal (input->dims[i], clika_dim (1)))
      continue;
    if (listed && list.present)
      return CLIKA_FAIL (error, SHAPE_MISMATCH, "axis %u has size %" G_GINT64_FORMAT ", not 1", i,
                         input->dims[i].hint);
    shape.dims[shape.rank++] = input->dims[i];
  }
  return set_shape (node, &shape);
}

static gboolean
infer_unsqueeze (ClikaNode *node, GError **error)
{
  const ClikaShape *input = &node->inputs[0]->shape;
  guint axes[CLIKA_MAX_RANK], bits = 0;
  ClikaDimList list;

  if (!clika_rule_list (node, "axes", 1, 13, &list, error) ||
      !clika_rule_require_list (&list, "axes", error))
    return FALSE;

  ClikaShape shape = {.rank = input->rank + list.count};
  if (!clika_rule_check_result_rank (shape.rank, error) ||
      !clika_rule_axes (&list, shape.rank, axes, &bits, error))
    return FALSE;
  for (guint i = 0, next = 0; i < shape.rank; i++)
    shape.dims[i] = bits >> i & 1 ? clika_dim (1) : input->dims[next++];
  return set_shape (node, &shape);
}

static gboolean
infer_identity (ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  return set_shape (node, &node->inputs[0]->shape);
}

static gboolean
make_full_mask (const ClikaNode *node, ClikaValue *mask, GError **error)
{
  const ClikaValue *input = node->inputs[0];
  ClikaType type = node->opset < 10 ? input->type : CLIKA_TYPE_BOOL;
  gint64 shape[CLIKA_MAX_RANK] = {0};

  for (guint i = 0; i < input->shape.rank; i++)
    shape[i] = clika_dim_fix (input->shape.dims[i]);

  ClikaTensor *ones = clika_tensor_new (type, input->shape.rank, shape, error);
  if (!ones)
    return FALSE;
  for (gint64 i = 0; i < clika_tensor_get_count (ones); i++)
    clika_element_set_int (type, clika_tensor_get_data (ones), i, 1);
  clika_value_set_constant (mask, ones);
  return TRUE;
}

static gboolean
infer_dropout (ClikaNode *node, GError **error)
{
  const ClikaValue *training = clika_node_input (node, 2);
  ClikaValue *mask = node->n_outputs > 1 ? node->outputs[1] : NULL;

  if (training && !clika_rule_check_scalar (training, error))
    return FALSE;
  if (mask) {
    clika_node_set_output (node, 1, NULL);
    if ((mask->is_output || mask->uses->len > 0) && !make_full_mask (node, mask, error))
      return FALSE;
  }
  return infer_identity (node, error);
}

#define ENTRY(op_name, least, most, outputs, rule)                                               \
  {                                                                                              \
    CLIKA_SCHEMA (op_name, least, most, outputs),                                                \
        .tags = CLIKA_OPERATOR_RESHAPES, .shape_inputs = CLIKA_INPUTS_FROM (1), .infer = (rule), \
  }

const ClikaOperator clika_reshape_operators[] = {
    ENTRY ("Reshape", 2, 2, 1, infer_reshape),
    ENTRY ("Flatten", 1, 1, 1, infer_flatten),
    ENTRY ("Squeeze", 1, 2, 1, infer_squeeze),
    ENTRY ("Unsqueeze", 1, 2, 1, infer_unsqueeze),
    ENTRY ("Identity", 1, 1, 1, infer_identity),
    {CLIKA_SCHEMA ("Dropout", 1, 3, 2), .tags = CLIKA_OPERATOR_RESHAPES,
     .shape_inputs = CLIKA_INPUTS_FROM (1), .infer = infer_dropout,
     .is_composite = clika_dropout_is_rare, .expand = clika_dropout_expand},
    {0},
};
