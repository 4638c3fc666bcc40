#include "engine/operators/builder.h"

#include <string.h>

ClikaValue *
clika_build_node (ClikaBuilder *builder, const char *op_name, ClikaValue *const *inputs,
                  guint n_inputs, guint n_outputs)
{
  const char *name = builder->node->name;
  ClikaNode *node = clika_graph_add_node (builder->graph, builder->node, name, op_name,
                                          CLIKA_NEWEST_OPSET, n_inputs, n_outputs);

  node->op = clika_operator_find (op_name);
  for (guint i = 0; i < n_inputs; i++)
    clika_node_set_input (node, i, inputs[i]);
  for (guint i = 0; i < n_outputs; i++)
    clika_node_set_output (node, i, clika_graph_add_value (builder->graph, name));
  return node->outputs[0];
}

/* Of rank 0 or 1. Returns NULL once the builder has failed. */
static ClikaTensor *
make_tensor (ClikaBuilder *builder, ClikaType type, guint rank, gint64 count, ClikaType given_type,
             gconstpointer given)
{
  ClikaTensor *tensor =
      builder->error ? NULL : clika_tensor_new (type, rank, &count, &builder->error);

  if (tensor && count > 0)
    clika_elements_convert (type, clika_tensor_get_data (tensor), given_type, given, count);
  return tensor;
}

static ClikaValue *
add_attribute (ClikaValue *value, const char *name, ClikaAttribute attribute)
{
  attribute.name = g_strdup (name);
  clika_node_add_attribute (value->producer, attribute);
  return value;
}

static ClikaValue *
add_numbers (ClikaBuilder *builder, ClikaValue *value, const char *name, ClikaAttributeKind kind,
             gconstpointer numbers, gsize count)
{
  ClikaAttribute attribute = {0};

  if (builder->error ||
      !clika_attribute_set_numbers (&attribute, kind, numbers, count, &builder->error))
    return value;
  return add_attribute (value, name, attribute);
}

ClikaValue *
clika_build_with_int (ClikaBuilder *builder, ClikaValue *value, const char *name, gint64 number)
{
  return add_numbers (builder, value, name, CLIKA_ATTRIBUTE_INT, &number, 1);
}

ClikaValue *
clika_build_with_ints (ClikaBuilder *builder, ClikaValue *value, const char *name,
                       const gint64 *numbers, guint count)
{
  return add_numbers (builder, value, name, CLIKA_ATTRIBUTE_INTS, numbers, count);
}

ClikaValue *
clika_build_with_float (ClikaBuilder *builder, ClikaValue *value, const char *name, float number)
{
  return add_numbers (builder, value, name, CLIKA_ATTRIBUTE_FLOAT, &number, 1);
}

ClikaValue *
clika_build_with_string (ClikaValue *value, const char *name, const char *string)
{
  return add_attribute (
      value, name, (ClikaAttribute){.kind = CLIKA_ATTRIBUTE_STRING, .string = g_strdup (string)});
}

ClikaValue *
clika_build_with_own_attributes (ClikaBuilder *builder, ClikaValue *value)
{
  const GArray *own = builder->node->attributes;

  for (guint i = 0; i < own->len; i++)
    clika_node_add_attribute (value->producer,
                              clika_attribute_copy (&g_array_index (own, ClikaAttribute, i)));
  return value;
}

void
clika_build_output (ClikaBuilder *builder, guint index, ClikaValue *value)
{
  ClikaValue *output = index < builder->node->n_outputs ? builder->node->outputs[index] : NULL;

  if (output)
    clika_node_set_output (clika_build (builder, "Identity", value)->producer, 0, output);
}

static ClikaValue *
add_constant (ClikaBuilder *builder, ClikaTensor *tensor)
{
  ClikaValue *value = clika_graph_add_value (builder->graph, builder->node->name);

  if (tensor)
    clika_value_set_constant (value, tensor);
  return value;
}

ClikaValue *
clika_build_scalar (ClikaBuilder *builder, ClikaType type, double number)
{
  return add_constant (builder, make_tensor (builder, type, 0, 1, CLIKA_TYPE_FLOAT64, &number));
}

ClikaValue *
clika_build_floats (ClikaBuilder *builder, ClikaType type, const float *numbers, gsize count)
{
  return add_constant (builder,
                       make_tensor (builder, type, 1, (gint64) count, CLIKA_TYPE_FLOAT32, numbers));
}

static ClikaValue *
add_dims (ClikaBuilder *builder, guint rank, const ClikaDim *dims, guint count)
{
  g_autofree gint64 *numbers = g_new (gint64, count);
  gboolean is_symbolic = FALSE;

  for (guint i = 0; i < count; i++) {
    numbers[i] = dims[i].hint;
    is_symbolic |= dims[i].expression != NULL;
  }
  if (!is_symbolic)
    return add_constant (
        builder, make_tensor (builder, CLIKA_TYPE_INT64, rank, count, CLIKA_TYPE_INT64, numbers));

  ClikaValue *value = add_constant (builder, NULL);
  value->type = CLIKA_TYPE_INT64;
  value->shape = (ClikaShape){rank, {clika_dim (count)}};
  value->dims = g_memdup2 (dims, count * sizeof *dims);
  return value;
}

ClikaValue *
clika_build_dim (ClikaBuilder *builder, ClikaDim dim)
{
  return add_dims (builder, 0, &dim, 1);
}

ClikaValue *
clika_build_dims (ClikaBuilder *builder, const ClikaDim *dims, guint count)
{
  return add_dims (builder, 1, dims, count);
}

ClikaValue *
clika_build_fill (ClikaBuilder *builder, ClikaType type, double number, const ClikaShape *shape)
{
  return clika_build (builder, "Expand", clika_build_scalar (builder, type, number),
                      clika_build_dims (builder, shape->dims, shape->rank));
}

ClikaValue *
clika_build_cast (ClikaBuilder *builder, ClikaValue *value, ClikaType type)
{
  return clika_build_with_int (builder, clika_build (builder, "Cast", value), "to", type);
}

ClikaValue *
clika_build_reshape (ClikaBuilder *builder, ClikaValue *value, const ClikaShape *shape)
{
  ClikaValue *sizes = clika_build_dims (builder, shape->dims, shape->rank);
  return clika_build_with_int (builder, clika_build (builder, "Reshape", value, sizes), "allowzero",
                               1);
}

ClikaValue *
clika_build_reshape_last (ClikaBuilder *builder, ClikaValue *value, guint n_kept,
                          const gint64 *sizes, guint count)
{
  ClikaShape shape = {.rank = n_kept + count};

  for (guint i = 0; i < count; i++)
    shape.dims[n_kept + i] = clika_dim (sizes[i]);
  return clika_build (builder, "Reshape", value,
                      clika_build_dims (builder, shape.dims, shape.rank));
}

ClikaValue *
clika_build_unsqueeze (ClikaBuilder *builder, ClikaValue *value, int axis)
{
  return clika_build (builder, "Unsqueeze", value,
                      clika_build_dims (builder, &(ClikaDim){axis, NULL}, 1));
}

ClikaValue *
clika_build_concat (ClikaBuilder *builder, ClikaValue *first, ClikaValue *second, int axis)
{
  return clika_build_with_int (builder, clika_build (builder, "Concat", first, second), "axis",
                               axis);
}

ClikaValue *
clika_build_slice (ClikaBuilder *builder, ClikaValue *value, int axis, ClikaDim start, ClikaDim end)
{
  return clika_build (builder, "Slice", value, clika_build_dims (builder, &start, 1),
                      clika_build_dims (builder, &end, 1),
                      clika_build_dims (builder, &(ClikaDim){axis, NULL}, 1));
}

ClikaValue *
clika_build_transpose (ClikaBuilder *builder, ClikaValue *value, const char *order)
{
  gint64 axes[CLIKA_MAX_RANK];
  guint rank = strlen (order);

  for (guint i = 0; i < rank; i++)
    axes[i] = order[i] - '0';
  return clika_build_with_ints (builder, clika_build (builder, "Transpose", value), "perm", axes,
                                rank);
}

ClikaValue *
clika_build_swap (ClikaBuilder *builder, ClikaValue *value, guint rank)
{
  char order[CLIKA_MAX_RANK + 1] = "";

  for (guint axis = 0; axis < rank; axis++)
    order[axis] = (char) ('0' + (axis + 2 < rank ? axis : 2 * rank - 3 - axis));
  return clika_build_transpose (builder, value, order);
}

ClikaValue *
clika_build_column (ClikaBuilder *builder, ClikaValue *vector, guint rank)
{
  ClikaDim sizes[CLIKA_MAX_RANK];

  for (guint axis = 0; axis < rank; axis++)
    sizes[axis] = clika_dim (axis == 0 ? -1 : 1);
  return clika_build (builder, "Reshape", vector, clika_build_dims (builder, sizes, rank));
}

ClikaValue *
clika_build_by (ClikaBuilder *builder, const char *op_name, ClikaValue *value, ClikaType type,
                double number)
{
  return clika_build (builder, op_name, value, clika_build_scalar (builder, type, number));
}

ClikaValue *
clika_build_reduce (ClikaBuilder *builder, const char *op_name, ClikaValue *value,
                    const ClikaDimList *axes)
{
  return clika_build (builder, op_name, value,
                      clika_build_dims (builder, axes->items, axes->count));
}

ClikaMoments
clika_build_moments (ClikaBuilder *builder, ClikaValue *value, const ClikaDimList *axes)
{
  ClikaValue *mean = clika_build_reduce (builder, "ReduceMean", value, axes);
  ClikaValue *centred = clika_build (builder, "Sub", value, mean);
  ClikaValue *squares = clika_build (builder, "Mul", centred, centred);

  return (ClikaMoments){mean, centred, clika_build_reduce (builder, "ReduceMean", squares, axes)};
}
