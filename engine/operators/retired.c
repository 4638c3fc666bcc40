/* What old files contain: the experimental operators that ONNX has dropped, and the forms that some
 * operators had before opset 7. Each becomes today's operators. */
#include "engine/operators/builder.h"

static gboolean
expand_image_scaler (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *image = node->inputs[0];
  ClikaValue *result =
      clika_build_by (builder, "Mul", image, image->type, clika_attribute_float (node, "scale", 1));
  gsize count;
  const float *bias = clika_attribute_floats (node, "bias", &count);

  if (count > 0)
    result = clika_build (
        builder, "Add", result,
        clika_build_column (builder, clika_build_floats (builder, image->type, bias, count), 3));
  clika_build_output (builder, 0, result);
  return clika_rule_check_rank (image, 4, 4, error);
}

/* The border is left, top, right, bottom, and the scale is a height and a width. */
static gboolean
expand_crop (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *image = node->inputs[0];
  ClikaDimList border, scale;

  if (!clika_rule_check_rank (image, 4, 4, error) ||
      !clika_rule_attribute_list (node, "border", &border, error) ||
      !clika_rule_attribute_list (node, "scale", &scale, error))
    return FALSE;
  if (border.count != 4 || (scale.count != 0 && scale.count != 2))
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "border must have four entries, and scale two or none");
  for (int i = 0; i < 2; i++) {
    ClikaDim start = border.items[1 - i];
    ClikaDim end = scale.count
                       ? clika_dim_add (start, scale.items[i])
                       : clika_dim_sub (node->inputs[0]->shape.dims[2 + i], border.items[3 - i]);

    image = clika_build_slice (builder, image, 2 + i, start, end);
  }
  clika_build_output (builder, 0, image);
  return TRUE;
}

static gboolean
expand_dynamic_slice (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  clika_build_output (builder, 0,
                      clika_build_node (builder, "Slice", node->inputs, node->n_inputs, 1));
  return TRUE;
}

static gboolean
expand_constant_fill (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *sizes = clika_node_input (node, 0);
  ClikaDimList listed;
  ClikaType type;

  if (!clika_rule_attribute_list (node, sizes ? "extra_shape" : "shape", &listed, error) ||
      !clika_rule_type_attribute (node, "dtype", CLIKA_TYPE_FLOAT32, &type, error))
    return FALSE;

  ClikaValue *shape = clika_build_dims (builder, listed.items, listed.count);
  if (sizes && !clika_attribute_int (node, "input_as_shape", 0))
    sizes = clika_build (builder, "Shape", sizes);
  if (sizes)
    shape =
        clika_build_concat (builder, clika_build_cast (builder, sizes, CLIKA_TYPE_INT64), shape, 0);

  ClikaValue *value = clika_build_scalar (builder, type, clika_attribute_float (node, "value", 0));
  clika_build_output (builder, 0, clika_build (builder, "Expand", value, shape));
  return TRUE;
}

/* The second operand's axes lie from "axis" on, and not at the end. PRelu's follow the channels. */
static gboolean
expand_broadcast (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *a = node->inputs[0], *b = node->inputs[1];
  ClikaShape shape = b->shape;
  gint64 spare = (gint64) a->shape.rank - shape.rank;
  gboolean by_channel = g_str_equal (node->op->name, "PRelu") && shape.rank == 1 && spare > 0;
  gint64 axis = clika_attribute_int (node, "axis", by_channel ? 1 : spare);

  if (spare > 0 && (axis < 0 || axis > spare))
    return clika_rule_mismatch (&a->shape, &shape, "do not broadcast at that axis", error);
  for (; spare > 0 && axis < spare; axis++)
    shape.dims[shape.rank++] = clika_dim (1);
  clika_build_output (
      builder, 0,
      clika_build (builder, node->op->name, a, clika_build_reshape (builder, b, &shape)));
  return TRUE;
}

/* The variant names the attribute that became input 1. */
static gboolean
expand_list (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaDimList list;

  if (!clika_rule_attribute_list (node, node->op->variant, &list, error) ||
      !clika_rule_require_list (&list, node->op->variant, error))
    return FALSE;

  ClikaValue *result = clika_build_like (builder, node->op->name, node->inputs[0],
                                         clika_build_dims (builder, list.items, list.count));
  clika_build_output (builder, 0, result);
  return TRUE;
}

static gboolean
expand_concat (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  ClikaValue *joined = clika_build_node (builder, "Concat", node->inputs, node->n_inputs, 1);

  clika_build_output (
      builder, 0,
      clika_build_with_int (builder, joined, "axis", clika_attribute_int (node, "axis", 1)));
  return TRUE;
}

static gboolean
expand_upsample (ClikaBuilder *builder, ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  float scales[] = {1, 1, clika_attribute_float (node, "height_scale", 0),
                    clika_attribute_float (node, "width_scale", 0)};
  const char *mode = clika_attribute_string (node, "mode", "nearest");
  ClikaValue *result = clika_build (builder, "Upsample", node->inputs[0],
                                    clika_build_floats (builder, CLIKA_TYPE_FLOAT32, scales, 4));

  result->producer->opset = 9;
  clika_build_output (
      builder, 0,
      clika_build_with_string (result, "mode", g_str_equal (mode, "bilinear") ? "linear" : mode));
  return TRUE;
}

static gboolean
expand_cast (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  static const char *const names[] = {"UNDEFINED", "FLOAT",  "UINT8",  "INT8",   "UINT16",
                                      "INT16",     "INT32",  "INT64",  "STRING", "BOOL",
                                      "FLOAT16",   "DOUBLE", "UINT32", "UINT64", NULL};
  guint type;

  if (!clika_rule_choice (node, "to", names, &type, error))
    return FALSE;
  clika_build_output (builder, 0, clika_build_cast (builder, node->inputs[0], type));
  return TRUE;
}

#define OLD(op_name, least, most, last, function) \
  CLIKA_SCHEMA (op_name, least, most, 1), .last_opset = (last), .expand = (function)
#define BINARY(op_name)                      \
  {                                          \
    OLD (op_name, 2, 2, 6, expand_broadcast) \
  }

const ClikaOperator clika_retired_operators[] = {
    {CLIKA_SCHEMA ("ImageScaler", 1, 1, 1), .expand = expand_image_scaler},
    {CLIKA_SCHEMA ("Crop", 1, 1, 1), .expand = expand_crop},
    {CLIKA_SCHEMA ("DynamicSlice", 3, 4, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .expand = expand_dynamic_slice},
    {CLIKA_SCHEMA ("ConstantFill", 0, 1, 1), .expand = expand_constant_fill},
    BINARY ("Add"),
    BINARY ("Sub"),
    BINARY ("Mul"),
    BINARY ("Div"),
    BINARY ("Pow"),
    BINARY ("PRelu"),
    BINARY ("And"),
    BINARY ("Or"),
    BINARY ("Xor"),
    BINARY ("Equal"),
    BINARY ("Greater"),
    BINARY ("Less"),
    {OLD ("Reshape", 1, 1, 4, expand_list), .variant = "shape"},
    {OLD ("Pad", 1, 1, 1, expand_list), .variant = "paddings"},
    {OLD ("Concat", 1, CLIKA_ANY_NUMBER, 3, expand_concat)},
    {OLD ("Upsample", 1, 1, 6, expand_upsample)},
    {OLD ("Cast", 1, 1, 5, expand_cast)},
    {0},
};
