/* Sequences of tensors. They never change: each operator makes a new one, of the same items. */
#include "engine/core/tensor.h"
#include "engine/operators/interpreter.h"

static GPtrArray *
new_list (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) clika_tensor_unref);
}

static gboolean
give_sequence (ClikaInterpreter *interpreter, guint index, gconstpointer items, guint count,
               GError **error)
{
  interpreter->outputs[index] = clika_tensor_new_sequence (items, count, error);
  return interpreter->outputs[index] != NULL;
}

static gboolean
interpret_construct (ClikaInterpreter *interpreter, GError **error)
{
  return give_sequence (interpreter, 0, interpreter->inputs, interpreter->n_inputs, error);
}

static gboolean
interpret_length (ClikaInterpreter *interpreter, GError **error)
{
  if (clika_expect_sequence (interpreter->inputs[0], "the input", error))
    interpreter->outputs[0] =
        clika_recycler_scalar (interpreter->output_recyclers, CLIKA_TYPE_INT64,
                               clika_tensor_get_count (interpreter->inputs[0]), error);
  return interpreter->outputs[0] != NULL;
}

/* The position in input 0 that input @index gives, by default the last. It may be @extra past the
 * last item. */
static gboolean
read_position (const ClikaInterpreter *interpreter, guint index, gint64 extra, gint64 *position,
               GError **error)
{
  const ClikaTensor *given = clika_interpreter_input (interpreter, index);

  if (!clika_expect_sequence (interpreter->inputs[0], "the input", error))
    return FALSE;

  gint64 length = clika_tensor_get_count (interpreter->inputs[0]);
  *position = length + extra - 1;
  if (given && !clika_expect_integer (given, "the position", position, error))
    return FALSE;
  if (*position < -length || *position >= length + extra)
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "position %" G_GINT64_FORMAT
                       " is out of range for a sequence of length %" G_GINT64_FORMAT,
                       *position, length);
  *position += *position < 0 ? length : 0;
  return TRUE;
}

static gboolean
interpret_at (ClikaInterpreter *interpreter, GError **error)
{
  gint64 position = 0;

  if (!read_position (interpreter, 1, 0, &position, error))
    return FALSE;
  interpreter->outputs[0] =
      clika_tensor_ref (clika_tensor_get_item (interpreter->inputs[0], position));
  return TRUE;
}

/* Insert, which has the item as its input 1, and Erase. */
static gboolean
interpret_edit (ClikaInterpreter *interpreter, GError **error)
{
  gboolean inserts = interpreter->node->op->min_inputs == 2;
  const ClikaTensor *sequence = interpreter->inputs[0];
  gint64 position = 0;

  if (!read_position (interpreter, inserts ? 2 : 1, inserts, &position, error))
    return FALSE;
  if (position == clika_tensor_get_count (sequence)) {
    interpreter->outputs[0] = clika_sequence_append (sequence, interpreter->inputs[1], error);
    return interpreter->outputs[0] != NULL;
  }

  g_autoptr (GArray) items = g_array_new (FALSE, FALSE, sizeof (gpointer));
  g_array_append_vals (items, clika_tensor_get_data (sequence), clika_tensor_get_count (sequence));
  if (inserts)
    g_array_insert_vals (items, position, &interpreter->inputs[1], 1);
  else
    g_array_remove_index (items, position);
  return give_sequence (interpreter, 0, items->data, items->len, error);
}

typedef struct {
  gint64 axis;
  gboolean items_have_axis;
} AxisParams;

static gboolean
infer_split (ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  *(AxisParams *) node->params =
      (AxisParams){clika_attribute_int (node, "axis", 0),
                   clika_node_input (node, 1) || clika_attribute_int (node, "keepdims", 1)};
  return TRUE;
}

static gint64
get_integer (const ClikaTensor *tensor, gint64 index)
{
  return clika_element_get_int (clika_tensor_get_element_type (tensor),
                                clika_tensor_get_data (tensor), index);
}

/* @sizes is NULL, one size for all parts but the last, or a list. */
static gboolean
count_parts (const ClikaTensor *sizes, gint64 total, gint64 *count, GError **error)
{
  gint64 size = 1;

  if (sizes && !clika_expect_tensor (sizes, "\"split\"", error))
    return FALSE;
  if (sizes && clika_tensor_get_rank (sizes) > 0) {
    *count = clika_tensor_get_count (sizes);
    for (gint64 i = 0; i < *count && total >= 0; i++)
      total = get_integer (sizes, i) < 0 ? -1 : total - get_integer (sizes, i);
    return total == 0 ||
           CLIKA_FAIL (error, SHAPE_MISMATCH, "the parts do not add up to the size of the axis");
  }
  if (sizes && !clika_expect_integer (sizes, "\"split\"", &size, error))
    return FALSE;
  if (size < 1)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "\"split\" must be positive");
  *count = total / size + (total % size != 0);
  return TRUE;
}

static gboolean
interpret_split (ClikaInterpreter *interpreter, GError **error)
{
  const AxisParams *params = interpreter->node->params;
  const ClikaTensor *sizes = clika_interpreter_input (interpreter, 1);
  gint64 count = 0;
  guint axis = 0;

  if (!clika_expect_tensor (interpreter->inputs[0], "the input", error))
    return FALSE;

  ClikaView input = clika_view_of_tensor (interpreter->inputs[0]);
  if (!clika_rule_axis (params->axis, input.rank, &axis, error) ||
      !count_parts (sizes, input.shape[axis], &count, error))
    return FALSE;
  /* An empty tensor costs no memory however long that axis is, and each item does. */
  if (count > CLIKA_MAX_SEQUENCE)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "it makes more than %d parts", CLIKA_MAX_SEQUENCE);

  g_autoptr (GPtrArray) items = new_list ();
  for (gint64 i = 0, start = 0; i < count; i++) {
    gint64 size = sizes ? get_integer (sizes, clika_tensor_get_rank (sizes) > 0 ? i : 0) : 1;

    size = MIN (size, input.shape[axis] - start);
    ClikaView part = params->items_have_axis ? clika_view_narrow (input, axis, start, size)
                                             : clika_view_pick (input, axis, start);
    ClikaTensor *item = clika_recycler_copy (interpreter->output_recyclers, &part, error);
    if (!item)
      return FALSE;
    g_ptr_array_add (items, item);
    start += size;
  }
  return give_sequence (interpreter, 0, items->pdata, items->len, error);
}

static gboolean
infer_concat (ClikaNode *node, GError **error)
{
  *(AxisParams *) node->params = (AxisParams){clika_attribute_int (node, "axis", 0),
                                              !clika_attribute_int (node, "new_axis", 0)};
  return clika_attribute_present (node, "axis") ||
         CLIKA_FAIL (error, INVALID_MODEL, "\"axis\" is missing");
}

/* 0 for an item of too low a rank, which is refused when it is stored. */
static gint64
get_extent (const ClikaTensor *item, guint axis)
{
  return axis < clika_tensor_get_rank (item) ? clika_tensor_get_shape (item)[axis] : 0;
}

static gboolean
find_joined_shape (const AxisParams *params, const ClikaTensor *sequence, ClikaView *joined,
                   guint *axis, GError **error)
{
  gint64 count = clika_tensor_get_count (sequence);

  if (count == 0)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the sequence is empty");
  *joined = clika_view_of_tensor (clika_tensor_get_item (sequence, 0));
  if (!clika_rule_axis (params->axis, joined->rank + !params->items_have_axis, axis, error))
    return FALSE;
  if (!params->items_have_axis)
    return clika_view_insert_axis (joined, *axis, count, error);
  for (gint64 i = 1, *size = &joined->shape[*axis]; i < count; i++)
    if (__builtin_add_overflow (*size, get_extent (clika_tensor_get_item (sequence, i), *axis),
                                size))
      return CLIKA_FAIL (error, LIMIT_EXCEEDED, "the size of the result overflows");
  return TRUE;
}

static gboolean
interpret_concat (ClikaInterpreter *interpreter, GError **error)
{
  const AxisParams *params = interpreter->node->params;
  const ClikaTensor *sequence = interpreter->inputs[0];
  ClikaView joined;
  guint axis = 0;

  if (!clika_expect_sequence (sequence, "the input", error) ||
      !find_joined_shape (params, sequence, &joined, &axis, error))
    return FALSE;
  interpreter->outputs[0] = clika_recycler_take (interpreter->output_recyclers, joined.type,
                                                 joined.rank, joined.shape, error);
  if (!interpreter->outputs[0])
    return FALSE;

  joined = clika_view_of_tensor (interpreter->outputs[0]);
  for (gint64 i = 0, start = 0; i < clika_tensor_get_count (sequence); i++) {
    const ClikaTensor *item = clika_tensor_get_item (sequence, i);
    gint64 size = params->items_have_axis ? get_extent (item, axis) : 1;
    ClikaView place = params->items_have_axis ? clika_view_narrow (joined, axis, start, size)
                                              : clika_view_pick (joined, axis, start);

    if (!clika_store_part (&place, item, "an item", error))
      return FALSE;
    start += size;
  }
  return TRUE;
}

/* The params are the body. */
static gboolean
infer_map (ClikaNode *node, GError **error)
{
  guint n_inputs = clika_node_count_declared_inputs (node);
  const ClikaGraph **body = node->params;

  *body = clika_rule_body (node, "body", n_inputs, node->n_outputs, error);
  return *body && (n_inputs > 0 || CLIKA_FAIL (error, INVALID_MODEL, "input 0 is missing"));
}

/* A tensor goes to every trip whole. */
static gboolean
give_items (ClikaInterpreter *interpreter, gint64 position, GError **error)
{
  for (guint i = 0; i < interpreter->n_inputs; i++) {
    ClikaTensor *input = interpreter->inputs[i];

    if (input && clika_tensor_get_element_type (input) == CLIKA_TYPE_SEQUENCE) {
      if (clika_tensor_get_count (input) != clika_tensor_get_count (interpreter->inputs[0]))
        return CLIKA_FAIL (error, SHAPE_MISMATCH, "the sequences differ in length");
      input = clika_tensor_get_item (input, position);
    }
    interpreter->arguments[i] = clika_tensor_ref (input);
  }
  return TRUE;
}

static gboolean
interpret_map (ClikaInterpreter *interpreter, GError **error)
{
  const ClikaNode *node = interpreter->node;
  g_autoptr (GPtrArray) lists = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);

  if (!clika_expect_sequence (interpreter->inputs[0], "the first input", error))
    return FALSE;
  for (guint i = 0; i < node->n_outputs; i++)
    g_ptr_array_add (lists, new_list ());
  for (gint64 position = 0; position < clika_tensor_get_count (interpreter->inputs[0]);
       position++) {
    if (!give_items (interpreter, position, error) ||
        !interpreter->run_body (interpreter, *(const ClikaGraph **) node->params, error))
      return FALSE;
    for (guint i = 0; i < node->n_outputs; i++)
      g_ptr_array_add (lists->pdata[i], g_steal_pointer (&interpreter->results[i]));
  }
  for (guint i = 0; i < node->n_outputs; i++) {
    const GPtrArray *items = lists->pdata[i];
    if (!give_sequence (interpreter, i, items->pdata, items->len, error))
      return FALSE;
  }
  return TRUE;
}

const ClikaOperator clika_sequence_operators[] = {
    {CLIKA_SCHEMA ("SequenceEmpty", 0, 0, 1), .interpret = interpret_construct},
    {CLIKA_SCHEMA ("SequenceConstruct", 1, CLIKA_ANY_NUMBER, 1), .interpret = interpret_construct},
    {CLIKA_SCHEMA ("SequenceLength", 1, 1, 1), .interpret = interpret_length},
    {CLIKA_SCHEMA ("SequenceAt", 2, 2, 1), .interpret = interpret_at},
    {CLIKA_SCHEMA ("SequenceInsert", 2, 3, 1), .interpret = interpret_edit},
    {CLIKA_SCHEMA ("SequenceErase", 1, 2, 1), .interpret = interpret_edit},
    {CLIKA_SCHEMA ("SplitToSequence", 1, 2, 1), .params_size = sizeof (AxisParams),
     .infer = infer_split, .interpret = interpret_split},
    {CLIKA_SCHEMA ("ConcatFromSequence", 1, 1, 1), .params_size = sizeof (AxisParams),
     .infer = infer_concat, .interpret = interpret_concat},
    {CLIKA_SCHEMA ("SequenceMap", 1, CLIKA_ANY_NUMBER, CLIKA_ANY_NUMBER),
     .params_size = sizeof (gpointer), .infer = infer_map, .interpret = interpret_map},
    {0},
};
