#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/quantise.h"
#include "engine/operators/rule.h"

gboolean
clika_value_is_per_tensor (const ClikaValue *value)
{
  return !value ||
         clika_dim_equal (clika_shape_product (&value->shape, 0, value->shape.rank), clika_dim (1));
}

ClikaRange
clika_quantised_range (ClikaType type)
{
  float count = ldexpf (1, 8 * (int) clika_type_size (type));
  float least = type == CLIKA_TYPE_UINT8 || type == CLIKA_TYPE_UINT16 ? 0 : -count / 2;

  return (ClikaRange){least, floorf (nextafterf (least + count, 0))};
}

ClikaQuantisation
clika_call_get_quantisation (const ClikaCall *call, guint scale)
{
  const ClikaView *zero = clika_call_input (call, scale + 1);

  return (ClikaQuantisation){(float) clika_get_float (&call->inputs[scale], 0),
                             zero ? (int) clika_get_int (zero, 0) : 0};
}

/* Checks the shape of the scale or the zero point. */
static gboolean
check_granularity (ClikaNode *node, const ClikaValue *value, GError **error)
{
  ClikaQuantiseParams *params = node->params;
  ClikaShape shape = node->inputs[0]->shape;
  gint64 block_size = clika_attribute_int (node, "block_size", 0);

  if (block_size < 0)
    return CLIKA_FAIL (error, INVALID_MODEL, "block_size is negative");
  if (clika_value_is_per_tensor (value))
    return TRUE;
  if (block_size == 0 && value->shape.rank > 1)
    return clika_rule_check_broadcasts_to (value, &shape, error);
  if (!clika_rule_axis_attribute (node, shape.rank > 1, shape.rank, &params->axis, error))
    return FALSE;
  if (block_size == 0)
    return clika_rule_check_shape (value, &(ClikaShape){1, {shape.dims[params->axis]}}, error);

  params->block_size = block_size;
  shape.dims[params->axis] = clika_dim_ceil_div (shape.dims[params->axis], clika_dim (block_size));
  return clika_rule_check_shape (value, &shape, error);
}

static gboolean
check_parameters (ClikaNode *node, GError **error)
{
  ((ClikaQuantiseParams *) node->params)->block_size = 1;
  return clika_rule_check_types (node, 1, 2, CLIKA_NUMBERS, error) &&
         check_granularity (node, node->inputs[CLIKA_QUANTISED_SCALE], error) &&
         check_granularity (node, clika_node_input (node, CLIKA_QUANTISED_ZERO), error);
}

static gboolean
get_output_type (ClikaNode *node, ClikaType fallback, ClikaType *type, GError **error)
{
  *type = fallback;
  return clika_attribute_int (node, "output_dtype", CLIKA_TYPE_NONE) == CLIKA_TYPE_NONE ||
         clika_rule_type_attribute (node, "output_dtype", fallback, type, error);
}

static gboolean
is_quantised_type (ClikaType type)
{
  return type == CLIKA_TYPE_UINT8 || type == CLIKA_TYPE_INT8 || type == CLIKA_TYPE_UINT16 ||
         type == CLIKA_TYPE_INT16 || type == CLIKA_TYPE_INT32;
}

static gboolean
check_quantised_type (const ClikaNode *node, ClikaType type, GError **error)
{
  const ClikaValue *zero = clika_node_input (node, CLIKA_QUANTISED_ZERO);

  if (!is_quantised_type (type))
    return CLIKA_FAIL (error, TYPE_MISMATCH, "quantised values cannot be %s",
                       clika_type_name (type));
  return !zero || zero->type == type ||
         CLIKA_FAIL (error, TYPE_MISMATCH, "the values are %s, and their zero point is %s",
                     clika_type_name (type), clika_type_name (zero->type));
}

static gboolean
infer_quantise (ClikaNode *node, GError **error)
{
  const ClikaValue *zero = clika_node_input (node, CLIKA_QUANTISED_ZERO);
  ClikaType type = CLIKA_TYPE_NONE;

  if (!clika_rule_check_types (node, 0, 1, CLIKA_NUMBERS, error) ||
      !get_output_type (node, zero ? zero->type : CLIKA_TYPE_UINT8, &type, error) ||
      !check_quantised_type (node, type, error) || !check_parameters (node, error))
    return FALSE;
  clika_rule_set_output (node, 0, type, &node->inputs[0]->shape);
  return TRUE;
}

static gboolean
infer_dequantise (ClikaNode *node, GError **error)
{
  ClikaType type = CLIKA_TYPE_NONE;

  if (!check_quantised_type (node, node->inputs[0]->type, error) ||
      !get_output_type (node, node->inputs[CLIKA_QUANTISED_SCALE]->type, &type, error) ||
      !check_parameters (node, error))
    return FALSE;
  if (!clika_type_is_float (type))
    return CLIKA_FAIL (error, TYPE_MISMATCH, "the result cannot be %s", clika_type_name (type));
  clika_rule_set_output (node, 0, type, &node->inputs[0]->shape);
  return TRUE;
}

static gboolean
infer_dynamic (ClikaNode *node, GError **error)
{
  if (!clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error))
    return FALSE;
  clika_rule_set_output (node, CLIKA_QUANTISED_VALUE, CLIKA_TYPE_UINT8, &node->inputs[0]->shape);
  clika_rule_set_output (node, CLIKA_QUANTISED_SCALE, CLIKA_TYPE_FLOAT32, &(ClikaShape){0});
  clika_rule_set_output (node, CLIKA_QUANTISED_ZERO, CLIKA_TYPE_UINT8, &(ClikaShape){0});
  return TRUE;
}

/* The elements of a scale or zero point that serve one row of the tensor. */
typedef struct {
  const ClikaView *view; /* NULL gives zeros */
  gint64 first, run;     /* each serves @run neighbours */
} RowParameter;

/* @row is a position in all axes but the last. */
static RowParameter
find_parameter (const ClikaCall *call, guint input, const ClikaCursor *row)
{
  const ClikaQuantiseParams *params = call->params;
  const ClikaView *view = clika_call_input (call, input);
  guint rank = call->inputs->rank;
  gboolean along_row = params->axis + 1 == rank;
  ClikaCursor at = *row;

  if (!view || clika_view_count (view) == 1)
    return (RowParameter){view, 0, G_MAXINT64};
  at.index[params->axis] /= params->block_size;
  if (view->rank == 1)
    return (RowParameter){view, at.index[params->axis],
                          along_row ? params->block_size : G_MAXINT64};
  return (RowParameter){view, clika_broadcast_offset (view, at.index, rank),
                        view->shape[view->rank - 1] == 1 ? G_MAXINT64
                        : along_row                      ? params->block_size
                                                         : 1};
}

static double
get_parameter (const RowParameter *parameter, gint64 position)
{
  return parameter->view
             ? clika_get_float (parameter->view, parameter->first + position / parameter->run)
             : 0;
}

/* Converts the elements from @begin to @end - 1. */
typedef void (*ConvertFunc) (const ClikaCall *call, gint64 begin, gint64 end, double scale,
                             double zero);

static gboolean
convert (const ClikaCall *call, ConvertFunc func)
{
  ClikaView rows = call->inputs[0];
  gint64 width = rows.rank > 0 ? rows.shape[--rows.rank] : 1;

  CLIKA_FOR_EACH (row, &rows) {
    RowParameter scale = find_parameter (call, CLIKA_QUANTISED_SCALE, &row);
    RowParameter zero = find_parameter (call, CLIKA_QUANTISED_ZERO, &row);
    gint64 run = MIN (width, MIN (scale.run, zero.run)), first = row.flat * width;

    for (gint64 x = 0; x < width; x += run)
      func (call, first + x, first + MIN (x + run, width), get_parameter (&scale, x),
            get_parameter (&zero, x));
  }
  return TRUE;
}

/* A NaN becomes the least value. */
static void
quantise (const ClikaCall *call, gint64 begin, gint64 end, double scale, double zero)
{
  ClikaRange range = clika_quantised_range (call->outputs->type);

  for (gint64 i = begin; i < end; i++) {
    double rounded = rintf ((float) clika_get_float (call->inputs, i) / (float) scale) + zero;
    clika_set_float (call->outputs, i, fmin (fmax (rounded, range.least), range.greatest));
  }
}

static void
dequantise (const ClikaCall *call, gint64 begin, gint64 end, double scale, double zero)
{
  const guint8 *bytes = call->inputs->data;
  float *floats = call->outputs->data;
  int flip = call->inputs->type == CLIKA_TYPE_INT8 ? 128 : 0;

  /* A model's weights pass through here, so bytes have a loop that the compiler can vectorise. */
  if (clika_type_size (call->inputs->type) == 1 && call->outputs->type == CLIKA_TYPE_FLOAT32)
    for (gint64 i = begin; i < end; i++)
      floats[i] = (float) (((bytes[i] ^ flip) - flip - zero) * scale);
  else
    for (gint64 i = begin; i < end; i++)
      clika_set_float (call->outputs, i, (clika_get_float (call->inputs, i) - zero) * scale);
}

static gboolean
run_quantise (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return convert (call, quantise);
}

static gboolean
run_dequantise (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return convert (call, dequantise);
}

ClikaQuantisation
clika_dynamic_quantise_choose (const ClikaCall *call, ClikaRange range)
{
  float scale = range.greatest > range.least ? (range.greatest - range.least) / G_MAXUINT8 : 1;
  float zero = rintf (fminf (fmaxf (-range.least / scale, 0), G_MAXUINT8));

  if (clika_call_output (call, CLIKA_QUANTISED_SCALE))
    clika_set_float (&call->outputs[CLIKA_QUANTISED_SCALE], 0, scale);
  if (clika_call_output (call, CLIKA_QUANTISED_ZERO))
    clika_set_float (&call->outputs[CLIKA_QUANTISED_ZERO], 0, zero);
  return (ClikaQuantisation){scale, (int) zero};
}

static gboolean
run_dynamic (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  gint64 count = clika_view_count (call->inputs);
  float least = 0, greatest = 0;

  for (gint64 i = 0; i < count; i++) {
    least = fminf (least, (float) clika_get_float (call->inputs, i));
    greatest = fmaxf (greatest, (float) clika_get_float (call->inputs, i));
  }

  ClikaQuantisation chosen = clika_dynamic_quantise_choose (call, (ClikaRange){least, greatest});
  quantise (call, 0, count, chosen.scale, chosen.zero);
  return TRUE;
}

const ClikaOperator clika_quantise_operators[] = {
    {CLIKA_SCHEMA ("QuantizeLinear", 2, 3, 1), .params_size = sizeof (ClikaQuantiseParams),
     .infer = infer_quantise, .reference = run_quantise},
    {CLIKA_SCHEMA ("DequantizeLinear", 2, 3, 1), .params_size = sizeof (ClikaQuantiseParams),
     .infer = infer_dequantise, .reference = run_dequantise},
    {CLIKA_SCHEMA ("DynamicQuantizeLinear", 1, 1, 3), .infer = infer_dynamic,
     .reference = run_dynamic},
    {0},
};
