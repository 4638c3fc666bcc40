/* Operators that make a tensor from attributes or shapes. */
#include "engine/operators/generate.h"

#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

static gboolean
infer_constant (ClikaNode *node, GError **error)
{
  if (node->attributes->len != 1)
    return CLIKA_FAIL (error, INVALID_MODEL, "it must have exactly one attribute");

  const ClikaAttribute *attribute = &g_array_index (node->attributes, ClikaAttribute, 0);
  if (!attribute->tensor || !strstr (attribute->name, "value"))
    return CLIKA_FAIL (error, UNSUPPORTED, "attribute \"%s\" is not a tensor of numbers",
                       attribute->name);
  clika_value_set_constant (node->outputs[0], clika_tensor_ref (attribute->tensor));
  return TRUE;
}

static guint
clamp_axis (gint64 axis, gint64 rank)
{
  axis += axis < 0 ? rank : 0;
  return CLAMP (axis, 0, rank);
}

static gboolean
infer_shape (ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  const ClikaShape *shape = &node->inputs[0]->shape;
  guint start = clamp_axis (clika_attribute_int (node, "start", 0), shape->rank);
  guint end = clamp_axis (clika_attribute_int (node, "end", shape->rank), shape->rank);
  guint count = MAX (start, end) - start;

  clika_rule_set_output (node, 0, CLIKA_TYPE_INT64, &(ClikaShape){1, {clika_dim (count)}});
  node->outputs[0]->dims = g_new0 (ClikaDim, MAX (count, 1));
  for (guint i = 0; i < count; i++)
    node->outputs[0]->dims[i] = shape->dims[start + i];
  return TRUE;
}

static gboolean
infer_size (ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  const ClikaShape *shape = &node->inputs[0]->shape;
  ClikaDim count = clika_shape_product (shape, 0, shape->rank);

  clika_rule_set_output (node, 0, CLIKA_TYPE_INT64, &(ClikaShape){0});
  node->outputs[0]->dims = g_memdup2 (&count, sizeof count);
  return TRUE;
}

/* The params are the bytes of the element. */
static gboolean
infer_fill (ClikaNode *node, GError **error)
{
  const ClikaTensor *value = clika_attribute_tensor (node, "value");
  ClikaShape shape;

  if (value && clika_tensor_get_count (value) != 1)
    return CLIKA_FAIL (error, INVALID_MODEL, "\"value\" must have one element");
  if (!clika_rule_input_shape (node, 0, &shape, error))
    return FALSE;
  if (value)
    memcpy (node->params, clika_tensor_get_data (value), clika_tensor_get_size (value));
  clika_rule_set_output (
      node, 0, value ? clika_tensor_get_element_type (value) : CLIKA_TYPE_FLOAT32, &shape);
  return TRUE;
}

static gboolean
run_fill (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  ClikaView value = {.data = (gpointer) call->params};

  for (gint64 i = 0, count = clika_view_count (call->outputs); i < count; i++)
    clika_copy_elements (call->outputs, i, &value, 0, 1);
  return TRUE;
}

static ClikaDim
count_float_range (const ClikaNode *node, ClikaRangeParams *params)
{
  params->float_start = clika_value_float_element (node->inputs[0], 0);
  params->float_delta = clika_value_float_element (node->inputs[2], 0);

  double count = ceil ((clika_value_float_element (node->inputs[1], 0) - params->float_start) /
                       params->float_delta);
  return clika_dim (fabs (count) < 0x1p62 ? (gint64) count : CLIKA_DIM_INVALID);
}

static ClikaDim
count_integer_range (const ClikaNode *node, ClikaRangeParams *params)
{
  params->start = clika_value_element (node->inputs[0], 0);
  params->delta = clika_value_element (node->inputs[2], 0);
  return clika_dim_ceil_div (
      clika_dim_sub (clika_value_element (node->inputs[1], 0), params->start), params->delta);
}

static gboolean
infer_range (ClikaNode *node, GError **error)
{
  ClikaType type = node->inputs[0]->type;

  if (!clika_rule_check_types (node, 0, 3, CLIKA_NUMBERS, error))
    return FALSE;
  for (guint i = 0; i < 3; i++)
    if (!clika_rule_check_scalar (node->inputs[i], error))
      return FALSE;

  ClikaDim count = clika_type_is_float (type) ? count_float_range (node, node->params)
                                              : count_integer_range (node, node->params);
  if (count.hint == CLIKA_DIM_INVALID)
    return CLIKA_FAIL (error, INVALID_MODEL, "the range has no end, or its length overflows");
  clika_rule_set_output (node, 0, type, &(ClikaShape){1, {clika_dim_max (count, clika_dim (0))}});
  return TRUE;
}

static gboolean
run_range (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaRangeParams *params = call->params;
  const ClikaView *output = call->outputs;
  gint64 start = clika_dim_evaluate (params->start, call->dim_values);
  gint64 delta = clika_dim_evaluate (params->delta, call->dim_values);

  for (gint64 i = 0; i < output->shape[0]; i++)
    if (clika_type_is_float (output->type))
      clika_set_float (output, i, params->float_start + (double) i * params->float_delta);
    else
      clika_set_int (output, i, start + i * delta);
  return TRUE;
}

/* The params are the elements, as ClikaDim. */
static gboolean
run_sizes (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaDim *elements = call->params;

  for (gint64 i = 0, count = clika_view_count (call->outputs); i < count; i++)
    clika_set_int (call->outputs, i, clika_dim_evaluate (elements[i], call->dim_values));
  return TRUE;
}

const ClikaOperator clika_generate_operators[] = {
    {CLIKA_SCHEMA ("Constant", 0, 0, 1), .infer = infer_constant},
    {CLIKA_SCHEMA ("Shape", 1, 1, 1), .infer = infer_shape},
    {CLIKA_SCHEMA ("Size", 1, 1, 1), .infer = infer_size},
    {CLIKA_SCHEMA ("ConstantOfShape", 1, 1, 1), .shape_inputs = CLIKA_INPUTS_FROM (0),
     .params_size = sizeof (gint64), .infer = infer_fill, .reference = run_fill},
    {CLIKA_SCHEMA ("Range", 3, 3, 1), .shape_inputs = CLIKA_INPUTS_FROM (0),
     .params_size = sizeof (ClikaRangeParams), .infer = infer_range, .reference = run_range},
    {CLIKA_SCHEMA ("clika.Sizes", 0, 0, 1), .tags = CLIKA_OPERATOR_INTERNAL,
     .reference = run_sizes},
    {0},
};
