/* Reading the inputs whose elements a shape rule knows, and passing shape arithmetic along. */
#include "engine/graph/layout.h"
#include "engine/operators/rule.h"

/* More than any list of sizes or pads has. */
#define MAX_DIMS 64

gboolean
clika_value_is_known (const ClikaValue *value)
{
  return value->constant || value->dims;
}

gboolean
clika_rule_check_known (const ClikaValue *value, GError **error)
{
  return clika_value_is_known (value) ||
         CLIKA_FAIL (error, UNSUPPORTED,
                     "input \"%s\" depends on data, and must follow from constants and shapes",
                     value->name);
}

gint64
clika_value_count (const ClikaValue *value)
{
  return clika_dim_fix (clika_shape_product (&value->shape, 0, value->shape.rank));
}

ClikaDim
clika_value_element (const ClikaValue *value, gint64 index)
{
  if (!value->constant)
    return value->dims[index];
  return clika_dim (
      clika_element_get_int (value->type, clika_tensor_get_data (value->constant), index));
}

double
clika_value_float_element (const ClikaValue *value, gint64 index)
{
  if (!value->constant)
    return (double) clika_dim_fix (value->dims[index]);
  return clika_element_get_float (value->type, clika_tensor_get_data (value->constant), index);
}

ClikaDim
clika_value_broadcast_element (const ClikaValue *value, gint64 index)
{
  return clika_value_element (value, clika_value_count (value) == 1 ? 0 : index);
}

gboolean
clika_rule_check_scalar (const ClikaValue *value, GError **error)
{
  return clika_rule_check_known (value, error) &&
         (clika_value_count (value) == 1 ||
          CLIKA_FAIL (error, SHAPE_MISMATCH, "input \"%s\" must have one element", value->name));
}

static gboolean
start_list (ClikaDimList *list, const char *name, gsize count, GError **error)
{
  if (count > G_N_ELEMENTS (list->items))
    return CLIKA_FAIL (error, LIMIT_EXCEEDED,
                       "\"%s\" has %zu entries, too many for the largest rank, %d", name, count,
                       CLIKA_MAX_RANK);
  list->present = TRUE;
  list->count = count;
  return TRUE;
}

gboolean
clika_rule_attribute_list (ClikaNode *node, const char *name, ClikaDimList *list, GError **error)
{
  gsize count = 0;
  const gint64 *ints = clika_attribute_ints (node, name, &count);

  *list = (ClikaDimList){0};
  if (clika_attribute_present (node, name) && !start_list (list, name, count, error))
    return FALSE;
  for (guint i = 0; i < list->count; i++)
    list->items[i] = clika_dim (ints[i]);
  return TRUE;
}

gboolean
clika_rule_input_list (const ClikaNode *node, guint index, ClikaDimList *list, GError **error)
{
  const ClikaValue *value = clika_node_input (node, index);

  *list = (ClikaDimList){0};
  if (!value)
    return TRUE;
  if (!clika_rule_check_types (node, index, index + 1, CLIKA_INTEGERS, error) ||
      !clika_rule_check_rank (value, 0, 1, error) || !clika_rule_check_known (value, error) ||
      !start_list (list, value->name, clika_value_count (value), error))
    return FALSE;
  for (guint i = 0; i < list->count; i++)
    list->items[i] = clika_value_element (value, i);
  return TRUE;
}

gboolean
clika_rule_list (ClikaNode *node, const char *name, guint index, int moved_in, ClikaDimList *list,
                 GError **error)
{
  gboolean is_input = node->opset >= moved_in;

  if (is_input ? clika_attribute_present (node, name) : clika_node_input (node, index) != NULL)
    return CLIKA_FAIL (error, INVALID_MODEL, "in opset %d, \"%s\" must be an %s", node->opset, name,
                       is_input ? "input" : "attribute");
  return is_input ? clika_rule_input_list (node, index, list, error)
                  : clika_rule_attribute_list (node, name, list, error);
}

gboolean
clika_rule_require_list (const ClikaDimList *list, const char *name, GError **error)
{
  return list->present || CLIKA_FAIL (error, INVALID_MODEL, "\"%s\" is missing", name);
}

static gboolean
list_to_shape (const ClikaDimList *list, ClikaShape *shape, GError **error)
{
  if (!clika_rule_check_result_rank (list->count, error))
    return FALSE;
  for (shape->rank = 0; shape->rank < list->count; shape->rank++)
    shape->dims[shape->rank] = list->items[shape->rank];
  return TRUE;
}

gboolean
clika_rule_input_shape (const ClikaNode *node, guint index, ClikaShape *shape, GError **error)
{
  ClikaDimList list;

  return clika_rule_input_list (node, index, &list, error) && list_to_shape (&list, shape, error);
}

gboolean
clika_rule_attribute_shape (ClikaNode *node, const char *name, ClikaShape *shape, GError **error)
{
  ClikaDimList list;

  return clika_rule_attribute_list (node, name, &list, error) &&
         clika_rule_require_list (&list, name, error) && list_to_shape (&list, shape, error);
}

gboolean
clika_rule_input_dim (const ClikaNode *node, guint index, ClikaDim *dim, GError **error)
{
  const ClikaValue *value = clika_node_input (node, index);

  if (value && !clika_rule_check_scalar (value, error))
    return FALSE;
  if (value)
    *dim = clika_value_element (value, 0);
  return TRUE;
}

static gint64
begin_dims (const ClikaNode *node, ClikaValue *output)
{
  gboolean symbolic = FALSE;

  for (guint i = 0; i < node->n_inputs; i++) {
    const ClikaValue *input = node->inputs[i];
    if (input && !clika_value_is_known (input))
      return 0;
    symbolic |= input && !input->constant;
  }

  ClikaDim count = clika_shape_product (&output->shape, 0, output->shape.rank);
  if (!symbolic || count.expression || count.hint < 0 || count.hint > MAX_DIMS ||
      (output->type != CLIKA_TYPE_INT64 && output->type != CLIKA_TYPE_INT32 &&
       output->type != CLIKA_TYPE_BOOL))
    return 0;
  /* An empty result is known too, and folding it would tie the plan to the inputs' values. */
  output->dims = g_new0 (ClikaDim, MAX (count.hint, 1));
  return count.hint;
}

gint64
clika_rule_begin_dims (ClikaNode *node)
{
  return begin_dims (node, node->outputs[0]);
}

void
clika_rule_view_dims (ClikaNode *node, guint index)
{
  ClikaValue *output = node->outputs[index];
  gint64 count = output ? begin_dims (node, output) : 0;
  ClikaLayout layout = {0};

  if (count == 0)
    return;
  clika_layout_make_compact (&layout, &node->inputs[0]->shape, NULL);
  node->op->view (node, index, &layout);
  for (gint64 i = 0; i < count; i++) {
    gint64 offset = clika_dim_fix (layout.offset), rest = i;

    for (guint axis = output->shape.rank; axis-- > 0; rest /= output->shape.dims[axis].hint)
      offset += rest % output->shape.dims[axis].hint * clika_dim_fix (layout.strides[axis]);
    output->dims[i] = clika_value_element (node->inputs[0], offset);
  }
}

void
clika_rule_pass_dims (ClikaNode *node)
{
  gint64 count = clika_rule_begin_dims (node);

  for (gint64 i = 0; i < count; i++)
    node->outputs[0]->dims[i] = clika_value_element (node->inputs[0], i);
}

gboolean
clika_rule_set_dim (ClikaNode *node, gint64 index, ClikaDim dim)
{
  ClikaValue *output = node->outputs[0];

  output->dims[index] = dim;
  if (!clika_dim_fits (dim, output->type))
    g_clear_pointer (&output->dims, g_free);
  return output->dims != NULL;
}

gboolean
clika_dim_fits (ClikaDim dim, ClikaType type)
{
  if (dim.hint == CLIKA_DIM_INVALID)
    return FALSE;
  return type == CLIKA_TYPE_INT64 ||
         (type == CLIKA_TYPE_INT32 && !clika_dim_less (dim, clika_dim (G_MININT32)) &&
          !clika_dim_less (clika_dim (G_MAXINT32), dim));
}
