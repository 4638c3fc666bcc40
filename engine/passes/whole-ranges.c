/* Exporters spell arange (n, dtype=float) as a Range whose limit is a size cast to float. A plan is
 * tied to each float that decides a shape, so the cast moves behind the Range. This runs before any
 * type is known, and goes by the operators alone. */
#include <math.h>

#include "engine/operators/builder.h"
#include "engine/passes/passes.h"

#define MAX_DEPTH 16
/* What a float32 counts exactly. */
#define MAX_WHOLE (1 << 24)

static gint64
get_cast_type (ClikaNode *node)
{
  return clika_node_is (node, "Cast") && node->n_inputs == 1 && node->inputs[0]
             ? clika_attribute_int (node, "to", 0)
             : 0;
}

static gboolean
is_integer (const ClikaValue *value)
{
  static const char *const keep_type[] = {"Add",     "Div", "Gather",    "Identity", "Max",
                                          "Min",     "Mul", "ReduceMax", "Reshape",  "Slice",
                                          "Squeeze", "Sub", NULL};

  for (guint depth = 0; value && value->producer && depth < MAX_DEPTH; depth++) {
    ClikaNode *node = value->producer;
    gint64 type = get_cast_type (node);

    if (!g_strv_contains (keep_type, node->op->name))
      return clika_node_is (node, "Shape") || type == CLIKA_TYPE_INT64 || type == CLIKA_TYPE_INT32;
    value = clika_node_input (node, 0);
  }
  return FALSE;
}

/* Whether @value is a constant of that @type which holds a small whole number. */
static gboolean
read_whole (const ClikaValue *value, gint64 type, double *number)
{
  const ClikaTensor *tensor = value && clika_node_is (value->producer, "Constant")
                                  ? clika_attribute_tensor (value->producer, "value")
                              : value ? value->constant
                                      : NULL;

  if (!tensor || clika_tensor_get_element_type (tensor) != type ||
      clika_tensor_get_count (tensor) != 1 || !clika_tensor_get_data (tensor))
    return FALSE;
  *number = clika_element_get_float (type, clika_tensor_get_data (tensor), 0);
  return *number == floor (*number) && fabs (*number) < MAX_WHOLE;
}

gboolean
clika_rewrite_whole_range (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "Range") || node->n_inputs != 3 || node->n_outputs != 1 ||
      !node->inputs[1])
    return TRUE;

  ClikaNode *cast = node->inputs[1]->producer;
  gint64 type = get_cast_type (cast);
  double start, step;
  if ((type != CLIKA_TYPE_FLOAT32 && type != CLIKA_TYPE_FLOAT64) || !is_integer (cast->inputs[0]) ||
      !read_whole (node->inputs[0], type, &start) || !read_whole (node->inputs[2], type, &step))
    return TRUE;

  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *first = clika_build_scalar (&builder, CLIKA_TYPE_INT64, start);
  ClikaValue *limit = clika_build_cast (&builder, cast->inputs[0], CLIKA_TYPE_INT64);
  ClikaValue *numbers = clika_build (&builder, "Range", first, limit,
                                     clika_build_scalar (&builder, CLIKA_TYPE_INT64, step));
  clika_build_output (&builder, 0, clika_build_cast (&builder, numbers, type));
  clika_graph_remove_node (graph, node);
  if (builder.error)
    g_propagate_error (error, builder.error);
  return !builder.error;
}
