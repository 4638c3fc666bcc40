#include "engine/operators/interpreter.h"

#include "engine/core/tensor.h"

gboolean
clika_interpreter_count_trip (ClikaInterpreter *interpreter, GError **error)
{
  if (g_atomic_int_get (interpreter->cancelled))
    return CLIKA_FAIL (error, CANCELLED, "the request was cancelled");
  return ++*interpreter->n_trips <= CLIKA_MAX_TRIPS ||
         CLIKA_FAIL (error, LIMIT_EXCEEDED, "the run has made %d loop trips, which is the limit",
                     CLIKA_MAX_TRIPS);
}

static gboolean
expect (const ClikaTensor *value, gboolean wants_sequence, const char *role, GError **error)
{
  const char *wanted = wants_sequence ? "a sequence" : "a tensor";

  if (!value)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "%s is an empty optional, not %s", role, wanted);
  return (clika_tensor_get_element_type (value) == CLIKA_TYPE_SEQUENCE) == wants_sequence ||
         CLIKA_FAIL (error, TYPE_MISMATCH, "%s is not %s", role, wanted);
}

gboolean
clika_expect_tensor (const ClikaTensor *value, const char *role, GError **error)
{
  return expect (value, FALSE, role, error);
}

gboolean
clika_expect_sequence (const ClikaTensor *value, const char *role, GError **error)
{
  return expect (value, TRUE, role, error);
}

gboolean
clika_expect_integer (const ClikaTensor *value, const char *role, gint64 *number, GError **error)
{
  if (!clika_expect_tensor (value, role, error))
    return FALSE;

  ClikaType type = clika_tensor_get_element_type (value);
  if (clika_type_is_float (type))
    return CLIKA_FAIL (error, TYPE_MISMATCH, "%s cannot be %s", role, clika_type_name (type));
  if (clika_tensor_get_count (value) != 1)
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "%s must have one element", role);
  *number = clika_element_get_int (type, clika_tensor_get_data (value), 0);
  return TRUE;
}

gboolean
clika_store_part (const ClikaView *place, const ClikaTensor *tensor, const char *role,
                  GError **error)
{
  if (!clika_expect_tensor (tensor, role, error))
    return FALSE;

  ClikaView part = clika_view_of_tensor (tensor);
  if (part.type == place->type && clika_tensor_has_shape (tensor, place->rank, place->shape)) {
    clika_view_copy (place, &part);
    return TRUE;
  }

  g_autofree char *actual = clika_format_shape (part.rank, part.shape);
  g_autofree char *expected = clika_format_shape (place->rank, place->shape);
  return CLIKA_FAIL (error, SHAPE_MISMATCH, "%s is %s%s, and must be %s%s to go with the first",
                     role, clika_type_name (part.type), actual, clika_type_name (place->type),
                     expected);
}

const ClikaGraph *
clika_rule_body (ClikaNode *node, const char *name, guint n_inputs, guint n_outputs, GError **error)
{
  const ClikaGraph *body = clika_attribute_graph (node, name);

  if (body && body->n_declared == n_inputs && body->outputs->len == n_outputs)
    return body;
  (void) CLIKA_FAIL (error, INVALID_MODEL, "\"%s\" must be a graph with %u inputs and %u outputs",
                     name, n_inputs, n_outputs);
  return NULL;
}

ClikaView
clika_body_get_declared_output (const ClikaGraph *body, guint index)
{
  const ClikaPort *port = &g_array_index (body->output_ports, ClikaPort, index);
  ClikaView view = {.type = port->type ? port->type : CLIKA_TYPE_FLOAT32,
                    .rank = MAX (port->rank, 0)};

  for (guint axis = 0; axis < view.rank; axis++)
    view.shape[axis] = MAX (port->shape[axis], 0);
  return view;
}

gboolean
clika_view_insert_axis (ClikaView *view, guint axis, gint64 size, GError **error)
{
  if (!clika_rule_check_result_rank (view->rank + 1, error))
    return FALSE;
  for (guint i = view->rank++; i > axis; i--)
    view->shape[i] = view->shape[i - 1];
  view->shape[axis] = size;
  return TRUE;
}

ClikaTensor *
clika_recycler_copy (ClikaRecycler *recycler, const ClikaView *view, GError **error)
{
  ClikaTensor *copy = clika_recycler_take (recycler, view->type, view->rank, view->shape, error);

  if (copy) {
    ClikaView to = clika_view_of_tensor (copy);
    clika_view_copy (&to, view);
  }
  return copy;
}

ClikaTensor *
clika_recycler_scalar (ClikaRecycler *recycler, ClikaType type, gint64 number, GError **error)
{
  ClikaTensor *scalar = clika_recycler_take (recycler, type, 0, NULL, error);

  if (scalar)
    clika_element_set_int (type, clika_tensor_get_data (scalar), 0, number);
  return scalar;
}
