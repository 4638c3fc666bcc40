/* Loop. Its inputs and its body's are the trip, the condition and the carried values. The body
 * gives the condition, the carried values, and a part of each scan output. */
#include "engine/core/tensor.h"
#include "engine/operators/interpreter.h"

enum {
  TRIP,
  CONDITION,
  FIRST_CARRIED,
};

typedef struct {
  const ClikaGraph *body;
  guint n_carried;
} LoopParams;

static gboolean
infer_loop (ClikaNode *node, GError **error)
{
  LoopParams *params = node->params;
  guint n_inputs = clika_node_count_declared_inputs (node);

  if (n_inputs < FIRST_CARRIED || node->n_outputs < n_inputs - FIRST_CARRIED)
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "it must have two inputs, and an output for each further one");
  params->n_carried = n_inputs - FIRST_CARRIED;
  params->body = clika_rule_body (node, "body", n_inputs, node->n_outputs + 1, error);
  return params->body != NULL;
}

static gboolean
give_scalar (ClikaInterpreter *interpreter, guint index, ClikaType type, gint64 number,
             GError **error)
{
  interpreter->arguments[index] =
      clika_recycler_scalar (&interpreter->input_recyclers[index], type, number, error);
  return interpreter->arguments[index] != NULL;
}

/* Makes scan output @index hold @length parts like @part, and keeps those that it has. */
static gboolean
resize_scan_output (ClikaInterpreter *interpreter, guint index, ClikaView part, gint64 length,
                    GError **error)
{
  ClikaTensor **output = &interpreter->outputs[index];

  if (!clika_view_insert_axis (&part, 0, length, error))
    return FALSE;
  if (*output)
    return clika_tensor_resize (*output, part.type, part.rank, part.shape,
                                clika_tensor_get_size (*output), error);
  *output = clika_recycler_take (&interpreter->output_recyclers[index], part.type, part.rank,
                                 part.shape, error);
  return *output != NULL;
}

static gboolean
append_part (ClikaInterpreter *interpreter, guint index, gint64 trip, GError **error)
{
  const ClikaTensor *part = interpreter->results[index + 1];
  ClikaTensor *const *output = &interpreter->outputs[index];

  if (!clika_expect_tensor (part, "a scan output", error) ||
      !resize_scan_output (interpreter, index,
                           trip == 0 ? clika_view_of_tensor (part)
                                     : clika_view_pick (clika_view_of_tensor (*output), 0, 0),
                           trip + 1, error))
    return FALSE;

  ClikaView place = clika_view_pick (clika_view_of_tensor (*output), 0, trip);
  return clika_store_part (&place, part, "a scan output", error);
}

/* Between trips, the carried values are in the outputs. */
static gboolean
run_trip (ClikaInterpreter *interpreter, gint64 trip, gint64 *goes_on, GError **error)
{
  const LoopParams *params = interpreter->node->params;

  for (guint i = 0; i < params->n_carried; i++)
    interpreter->arguments[FIRST_CARRIED + i] = g_steal_pointer (&interpreter->outputs[i]);
  if (!give_scalar (interpreter, TRIP, CLIKA_TYPE_INT64, trip, error) ||
      !give_scalar (interpreter, CONDITION, CLIKA_TYPE_BOOL, TRUE, error) ||
      !interpreter->run_body (interpreter, params->body, error) ||
      !clika_expect_integer (interpreter->results[0], "the body's condition", goes_on, error))
    return FALSE;
  for (guint i = 0; i < params->n_carried; i++)
    interpreter->outputs[i] = g_steal_pointer (&interpreter->results[i + 1]);
  for (guint i = params->n_carried; i < interpreter->node->n_outputs; i++)
    if (!append_part (interpreter, i, trip, error))
      return FALSE;
  return TRUE;
}

static gboolean
interpret_loop (ClikaInterpreter *interpreter, GError **error)
{
  const LoopParams *params = interpreter->node->params;
  ClikaTensor *const *inputs = interpreter->inputs;
  gint64 n_trips = G_MAXINT64, goes_on = TRUE, trip = 0;

  if ((inputs[TRIP] && !clika_expect_integer (inputs[TRIP], "the trip count", &n_trips, error)) ||
      (inputs[CONDITION] &&
       !clika_expect_integer (inputs[CONDITION], "the condition", &goes_on, error)))
    return FALSE;
  for (guint i = 0; i < params->n_carried; i++)
    interpreter->outputs[i] = clika_tensor_ref (inputs[FIRST_CARRIED + i]);
  for (; trip < n_trips && goes_on; trip++)
    if (!run_trip (interpreter, trip, &goes_on, error))
      return FALSE;

  for (guint i = params->n_carried; trip == 0 && i < interpreter->node->n_outputs; i++)
    if (!resize_scan_output (interpreter, i, clika_body_get_declared_output (params->body, i + 1),
                             0, error))
      return FALSE;
  return TRUE;
}

const ClikaOperator clika_loop_operators[] = {
    {CLIKA_SCHEMA ("Loop", 0, CLIKA_ANY_NUMBER, CLIKA_ANY_NUMBER),
     .params_size = sizeof (LoopParams), .infer = infer_loop, .interpret = interpret_loop},
    {0},
};
