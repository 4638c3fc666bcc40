/* Checks of types, shapes and attributes. */
#include "engine/operators/rule.h"

static ClikaTypeClass
class_of (ClikaType type)
{
  if (type == CLIKA_TYPE_BOOL)
    return CLIKA_BOOLS;
  return clika_type_is_float (type) ? CLIKA_FLOATS : CLIKA_INTEGERS;
}

gboolean
clika_rule_check_types (const ClikaNode *node, guint from, guint to, ClikaTypeClass allowed,
                        GError **error)
{
  const ClikaValue *first = NULL;

  for (guint i = from; i < MIN (to, node->n_inputs); i++) {
    const ClikaValue *input = node->inputs[i];

    if (!input)
      continue;
    if (!(class_of (input->type) & allowed))
      return CLIKA_FAIL (error, TYPE_MISMATCH, "input \"%s\" cannot be %s", input->name,
                         clika_type_name (input->type));
    if (first && first->type != input->type)
      return CLIKA_FAIL (
          error, TYPE_MISMATCH, "inputs \"%s\" and \"%s\" must have one type, and are %s and %s",
          first->name, input->name, clika_type_name (first->type), clika_type_name (input->type));
    first = input;
  }
  return TRUE;
}

gboolean
clika_rule_check_all_present (const ClikaNode *node, GError **error)
{
  for (guint i = 0; i < node->n_inputs; i++)
    if (!node->inputs[i])
      return CLIKA_FAIL (error, INVALID_MODEL, "input %u is missing", i);
  for (guint i = 0; i < node->n_outputs; i++)
    if (!node->outputs[i])
      return CLIKA_FAIL (error, INVALID_MODEL, "output %u is missing", i);
  return TRUE;
}

gboolean
clika_rule_check_rank (const ClikaValue *value, guint least, guint most, GError **error)
{
  guint rank = value->shape.rank;

  if (rank >= least && rank <= most)
    return TRUE;
  return CLIKA_FAIL (error, SHAPE_MISMATCH, "input \"%s\" has rank %u, and must have at %s %u",
                     value->name, rank, rank < least ? "least" : "most",
                     rank < least ? least : most);
}

gboolean
clika_rule_check_result_rank (gint64 rank, GError **error)
{
  return rank <= CLIKA_MAX_RANK ||
         CLIKA_FAIL (error, LIMIT_EXCEEDED,
                     "the result has rank %" G_GINT64_FORMAT ", and the limit is %d", rank,
                     CLIKA_MAX_RANK);
}

gboolean
clika_rule_check_shape (const ClikaValue *value, const ClikaShape *shape, GError **error)
{
  if (clika_shape_equal (&value->shape, shape))
    return TRUE;

  g_autofree char *actual = clika_shape_format (&value->shape);
  g_autofree char *expected = clika_shape_format (shape);
  return CLIKA_FAIL (error, SHAPE_MISMATCH, "input \"%s\" has the shape %s, and must have %s",
                     value->name, actual, expected);
}

gboolean
clika_rule_check_like (const ClikaValue *value, ClikaType type, const ClikaShape *shape,
                       GError **error)
{
  if (value && value->type != type)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "input \"%s\" is %s, and must be %s", value->name,
                       clika_type_name (value->type), clika_type_name (type));
  return !value || clika_rule_check_shape (value, shape, error);
}

gboolean
clika_rule_check_single (const ClikaNode *node, guint index, ClikaTypeClass allowed, GError **error)
{
  const ClikaValue *value = clika_node_input (node, index);

  if (value && clika_value_count (value) != 1)
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "input \"%s\" must have one element", value->name);
  return clika_rule_check_types (node, index, index + 1, allowed, error);
}

gboolean
clika_rule_mismatch (const ClikaShape *a, const ClikaShape *b, const char *problem, GError **error)
{
  g_autofree char *first = clika_shape_format (a);
  g_autofree char *second = clika_shape_format (b);

  return CLIKA_FAIL (error, SHAPE_MISMATCH, "the shapes %s and %s %s", first, second, problem);
}

void
clika_rule_set_output (ClikaNode *node, guint index, ClikaType type, const ClikaShape *shape)
{
  if (index < node->n_outputs && node->outputs[index]) {
    node->outputs[index]->type = type;
    node->outputs[index]->shape = *shape;
  }
}

void
clika_rule_set_bounded_output (ClikaNode *node, guint index, ClikaType type,
                               const ClikaShape *bound, guint axis)
{
  clika_rule_set_output (node, index, type, bound);
  if (node->outputs[index])
    node->outputs[index]->open_axis = axis + 1;
  clika_rule_set_output (node, node->op->max_outputs, CLIKA_TYPE_INT64, &(ClikaShape){0});
}

gboolean
clika_rule_axis (gint64 number, guint rank, guint *axis, GError **error)
{
  if (number < -(gint64) rank || number >= rank)
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "axis %" G_GINT64_FORMAT " is out of range for rank %u", number, rank);
  *axis = number < 0 ? number + rank : number;
  return TRUE;
}

gboolean
clika_rule_axis_attribute (ClikaNode *node, gint64 fallback, guint rank, guint *axis,
                           GError **error)
{
  return clika_rule_axis (clika_attribute_int (node, "axis", fallback), rank, axis, error);
}

gboolean
clika_rule_axes (ClikaDimList *list, guint rank, guint axes[CLIKA_MAX_RANK], guint *bits,
                 GError **error)
{
  if (!list->present)
    for (list->count = 0; list->count < rank; list->count++)
      list->items[list->count] = clika_dim (list->count);

  *bits = 0;
  for (guint i = 0; i < list->count; i++) {
    guint axis = 0;

    if (!clika_rule_axis (clika_dim_fix (list->items[i]), rank, &axis, error))
      return FALSE;
    if (*bits >> axis & 1)
      return CLIKA_FAIL (error, INVALID_MODEL, "axis %u is listed twice", axis);
    *bits |= 1U << axis;
    axes[i] = axis;
  }
  return TRUE;
}

gboolean
clika_rule_choice (ClikaNode *node, const char *name, const char *const *choices, guint *choice,
                   GError **error)
{
  const char *text = clika_attribute_string (node, name, choices[0]);

  for (guint i = 0; choices[i]; i++)
    if (g_str_equal (text, choices[i])) {
      *choice = i;
      return TRUE;
    }

  g_autofree char *allowed = g_strjoinv (", ", (char **) choices);
  return CLIKA_FAIL (error, INVALID_MODEL, "%s is \"%s\", and must be one of: %s", name, text,
                     allowed);
}

gboolean
clika_rule_type_attribute (ClikaNode *node, const char *name, ClikaType fallback, ClikaType *type,
                           GError **error)
{
  gint64 number = clika_attribute_int (node, name, fallback);

  if (number <= CLIKA_TYPE_NONE || number > G_MAXINT)
    return CLIKA_FAIL (error, INVALID_MODEL, "\"%s\" is missing or is not an element type", name);
  if (clika_type_size (number) == 0)
    return CLIKA_FAIL (error, UNSUPPORTED, "ONNX element type %d is not supported", (int) number);
  *type = clika_type_widen (number);
  return TRUE;
}

double
clika_rule_norm_order (ClikaNode *node)
{
  return node->opset < 2 ? clika_attribute_float (node, "p", 2)
                         : (double) clika_attribute_int (node, "p", 2);
}

gboolean
clika_shape_append (ClikaShape *shape, const ClikaShape *source, guint from, guint to,
                    GError **error)
{
  if (!clika_rule_check_result_rank (shape->rank + to - from, error))
    return FALSE;
  for (guint axis = from; axis < to; axis++)
    shape->dims[shape->rank++] = source->dims[axis];
  return TRUE;
}

gboolean
clika_rule_broadcast (ClikaShape *shape, const ClikaShape *other, GError **error)
{
  const ClikaShape *shorter = shape->rank < other->rank ? shape : other;
  ClikaShape result = shape->rank < other->rank ? *other : *shape;

  for (guint i = 0; i < shorter->rank; i++) {
    ClikaDim *a = &result.dims[result.rank - shorter->rank + i];
    ClikaDim b = shorter->dims[i];

    /* Equality is asked before being 1, so that two batches of one do not fix the batch. */
    if (clika_dim_is (b, 1))
      continue;
    if (!clika_dim_is (*a, 1) && clika_dim_equal (*a, b))
      *a = b.expression ? *a : b;
    else if (clika_dim_equal (*a, clika_dim (1)))
      *a = b;
    else if (!clika_dim_equal (b, clika_dim (1)))
      return clika_rule_mismatch (shape, other, "do not broadcast", error);
  }
  *shape = result;
  return TRUE;
}

gboolean
clika_rule_check_broadcasts_to (const ClikaValue *value, const ClikaShape *shape, GError **error)
{
  ClikaShape widened = *shape;

  if (clika_rule_broadcast (&widened, &value->shape, NULL) && clika_shape_equal (&widened, shape))
    return TRUE;
  return clika_rule_mismatch (&value->shape, shape, "do not broadcast to the second", error);
}

gboolean
clika_rule_set_broadcast_output (ClikaNode *node, ClikaType type, GError **error)
{
  ClikaShape shape = {0};

  if (!clika_rule_check_all_present (node, error))
    return FALSE;
  for (guint i = 0; i < node->n_inputs; i++)
    if (!clika_rule_broadcast (&shape, &node->inputs[i]->shape, error))
      return FALSE;
  clika_rule_set_output (node, 0, type, &shape);
  return TRUE;
}
