/* Scan. Its operands and its body's are the states and then what is scanned. In opset 8 they all
 * have a batch axis in front, and the sequences' lengths come first among the inputs. */
#include <string.h>

#include "engine/operators/interpreter.h"
#include "engine/operators/plain.h"

/* An attribute with an entry for each scan input or output, or NULL for zeros. */
typedef const gint64 *List;

typedef struct {
  const ClikaGraph *body;
  gboolean has_batch;
  guint n_operands, n_states; /* among the inputs */
  List input_axes, input_directions, output_axes, output_directions;
} ScanParams;

/* The scan of one entry of the batch. */
typedef struct {
  ClikaInterpreter *interpreter;
  const ScanParams *params;
  gint64 batch_size, entry;
  gint64 full_length, length;
} Scan;

static gint64
get_entry (List list, guint index)
{
  return list ? list[index] : 0;
}

static gboolean
read_list (ClikaNode *node, const char *name, guint wanted, List *list, GError **error)
{
  gsize count = 0;
  const gint64 *entries = clika_attribute_ints (node, name, &count);

  *list = count > 0 ? entries : NULL;
  return count == 0 || count == wanted ||
         CLIKA_FAIL (error, INVALID_MODEL, "\"%s\" must have %u entries", name, wanted);
}

static gboolean
infer_scan (ClikaNode *node, GError **error)
{
  ScanParams *params = node->params;
  gint64 n_scanned = clika_attribute_int (node, "num_scan_inputs", 0);

  params->has_batch = node->opset < 9;
  gint64 n_operands = (gint64) clika_node_count_declared_inputs (node) - params->has_batch;
  if (n_scanned < 1 || n_scanned > n_operands || n_operands - n_scanned > node->n_outputs)
    return CLIKA_FAIL (error, INVALID_MODEL, "\"num_scan_inputs\" does not fit its operands");
  params->n_operands = n_operands;
  params->n_states = n_operands - n_scanned;
  params->body = clika_rule_body (node, "body", n_operands, node->n_outputs, error);

  guint n_stacked = node->n_outputs - params->n_states;
  return params->body &&
         read_list (node, params->has_batch ? "directions" : "scan_input_directions", n_scanned,
                    &params->input_directions, error) &&
         read_list (node, "scan_input_axes", n_scanned, &params->input_axes, error) &&
         read_list (node, "scan_output_axes", n_stacked, &params->output_axes, error) &&
         read_list (node, "scan_output_directions", n_stacked, &params->output_directions, error);
}

static ClikaTensor *
get_operand (const Scan *scan, guint index)
{
  return scan->interpreter->inputs[scan->params->has_batch + index];
}

static ClikaView
view_entry (const Scan *scan, const ClikaTensor *tensor)
{
  ClikaView view = clika_view_of_tensor (tensor);

  return scan->params->has_batch ? clika_view_pick (view, 0, scan->entry) : view;
}

/* @index counts the scan inputs. */
static gboolean
find_input_axis (const Scan *scan, guint index, const ClikaView *input, guint *axis, GError **error)
{
  return clika_rule_axis (get_entry (scan->params->input_axes, index), input->rank, axis, error);
}

/* Finds the size of the batch and the length that the scan inputs share. */
static gboolean
measure (Scan *scan, GError **error)
{
  const ScanParams *params = scan->params;

  for (guint i = 0; i < params->n_operands; i++) {
    const ClikaTensor *operand = get_operand (scan, i);

    if (!clika_expect_tensor (operand, "an input", error))
      return FALSE;
    if (params->has_batch) {
      if (clika_tensor_get_rank (operand) == 0 ||
          (i > 0 && clika_tensor_get_shape (operand)[0] != scan->batch_size))
        return CLIKA_FAIL (error, SHAPE_MISMATCH, "the inputs differ in their batch size");
      scan->batch_size = clika_tensor_get_shape (operand)[0];
    }
    if (i < params->n_states)
      continue;

    ClikaView input = view_entry (scan, operand);
    guint axis = 0;
    if (!find_input_axis (scan, i - params->n_states, &input, &axis, error))
      return FALSE;
    if (i > params->n_states && input.shape[axis] != scan->full_length)
      return CLIKA_FAIL (error, SHAPE_MISMATCH, "the scan inputs differ in length");
    scan->full_length = input.shape[axis];
  }
  return TRUE;
}

static gboolean
read_length (Scan *scan, GError **error)
{
  const ClikaTensor *lengths = scan->params->has_batch ? scan->interpreter->inputs[0] : NULL;

  scan->length = scan->full_length;
  if (!lengths)
    return TRUE;
  if (clika_tensor_get_element_type (lengths) != CLIKA_TYPE_INT64 ||
      clika_tensor_get_count (lengths) != scan->batch_size)
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "there must be an int64 length for each sequence");
  scan->length = ((const gint64 *) clika_tensor_get_data (lengths))[scan->entry];
  return clika_check_sequence_length (scan->length, scan->full_length, error);
}

static gint64
get_position (const Scan *scan, List directions, guint index, gint64 step)
{
  return get_entry (directions, index) ? scan->length - 1 - step : step;
}

static gboolean
give_argument (const Scan *scan, guint index, const ClikaView *view, GError **error)
{
  ClikaInterpreter *interpreter = scan->interpreter;

  interpreter->arguments[index] =
      clika_recycler_copy (&interpreter->input_recyclers[index], view, error);
  return interpreter->arguments[index] != NULL;
}

static gboolean
give_parts (const Scan *scan, gint64 step, GError **error)
{
  const ScanParams *params = scan->params;

  for (guint i = params->n_states; i < params->n_operands; i++) {
    ClikaView input = view_entry (scan, get_operand (scan, i));
    guint axis = 0, index = i - params->n_states;

    find_input_axis (scan, index, &input, &axis, NULL);
    input =
        clika_view_pick (input, axis, get_position (scan, params->input_directions, index, step));
    if (!give_argument (scan, i, &input, error))
      return FALSE;
  }
  return TRUE;
}

/* Makes output @index, unless it exists, with @entry for each of the batch. What no step writes
 * stays zero. */
static gboolean
provide_output (const Scan *scan, guint index, ClikaView entry, GError **error)
{
  ClikaTensor **output = &scan->interpreter->outputs[index];

  if (*output)
    return TRUE;
  if (scan->params->has_batch && !clika_view_insert_axis (&entry, 0, scan->batch_size, error))
    return FALSE;
  *output = clika_recycler_take (&scan->interpreter->output_recyclers[index], entry.type,
                                 entry.rank, entry.shape, error);
  if (*output && scan->params->has_batch)
    memset (clika_tensor_get_data (*output), 0, clika_tensor_get_size (*output));
  return *output != NULL;
}

static gboolean
provide_scan_output (const Scan *scan, guint index, ClikaView part, guint *axis, GError **error)
{
  const ClikaTensor *output = scan->interpreter->outputs[index];
  guint rank = output ? view_entry (scan, output).rank : part.rank + 1;

  return clika_rule_axis (get_entry (scan->params->output_axes, index - scan->params->n_states),
                          rank, axis, error) &&
         (output || (clika_view_insert_axis (&part, *axis, scan->full_length, error) &&
                     provide_output (scan, index, part, error)));
}

static gboolean
store_parts (const Scan *scan, gint64 step, GError **error)
{
  const ScanParams *params = scan->params;
  ClikaInterpreter *interpreter = scan->interpreter;

  for (guint i = params->n_states; i < interpreter->node->n_outputs; i++) {
    const ClikaTensor *part = interpreter->results[i];
    guint axis = 0;

    if (!clika_expect_tensor (part, "a scan output", error) ||
        !provide_scan_output (scan, i, clika_view_of_tensor (part), &axis, error))
      return FALSE;

    ClikaView place = clika_view_pick (
        view_entry (scan, interpreter->outputs[i]), axis,
        get_position (scan, params->output_directions, i - params->n_states, step));
    if (!clika_store_part (&place, part, "a scan output", error))
      return FALSE;
  }
  return TRUE;
}

/* Between steps, the states are in the arguments. */
static gboolean
scan_entry (const Scan *scan, GError **error)
{
  ClikaInterpreter *interpreter = scan->interpreter;
  guint n_states = scan->params->n_states;

  for (guint i = 0; i < n_states; i++) {
    ClikaView state = view_entry (scan, get_operand (scan, i));
    if (!give_argument (scan, i, &state, error))
      return FALSE;
  }
  for (gint64 step = 0; step < scan->length; step++) {
    if (!give_parts (scan, step, error) ||
        !interpreter->run_body (interpreter, scan->params->body, error) ||
        !store_parts (scan, step, error))
      return FALSE;
    for (guint i = 0; i < n_states; i++)
      interpreter->arguments[i] = g_steal_pointer (&interpreter->results[i]);
  }
  for (guint i = 0; i < n_states; i++) {
    g_autoptr (ClikaTensor) state = g_steal_pointer (&interpreter->arguments[i]);
    ClikaView place = view_entry (scan, interpreter->outputs[i]);
    if (!clika_store_part (&place, state, "a state", error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
interpret_scan (ClikaInterpreter *interpreter, GError **error)
{
  const ScanParams *params = interpreter->node->params;
  Scan scan = {interpreter, params, .batch_size = 1};
  guint axis = 0;

  if (!measure (&scan, error))
    return FALSE;
  for (guint i = 0; i < params->n_states; i++)
    if (!provide_output (&scan, i, view_entry (&scan, get_operand (&scan, i)), error))
      return FALSE;
  for (; scan.entry < scan.batch_size; scan.entry++)
    if (!clika_interpreter_count_trip (interpreter, error) || !read_length (&scan, error) ||
        !scan_entry (&scan, error))
      return FALSE;

  scan.entry = 0;
  for (guint i = params->n_states; i < interpreter->node->n_outputs; i++)
    if (!provide_scan_output (&scan, i, clika_body_get_declared_output (params->body, i), &axis,
                              error))
      return FALSE;
  return TRUE;
}

const ClikaOperator clika_scan_operators[] = {
    {CLIKA_SCHEMA ("Scan", 0, CLIKA_ANY_NUMBER, CLIKA_ANY_NUMBER),
     .params_size = sizeof (ScanParams), .infer = infer_scan, .interpret = interpret_scan},
    {0},
};
