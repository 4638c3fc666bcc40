/* Operators that place elements by their position: triangles, diagonals, one-hot rows, reversed
 * sequences, and windows that are put back into an image. */
#include "engine/operators/index.h"
#include "engine/operators/join.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"
#include "engine/operators/window.h"

/* The params say whether it is the upper triangle. */
static gboolean
infer_triangle (ClikaNode *node, GError **error)
{
  const ClikaValue *input = node->inputs[0];

  *(gboolean *) node->params = clika_attribute_int (node, "upper", 1) != 0;
  clika_rule_set_output (node, 0, input->type, &input->shape);
  return clika_rule_check_rank (input, 2, CLIKA_MAX_RANK, error) &&
         clika_rule_check_single (node, 1, CLIKA_INTEGERS, error);
}

static gboolean
run_triangle (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaView *output = call->outputs, *given = clika_call_input (call, 1);
  gint64 rows = output->shape[output->rank - 2], columns = output->shape[output->rank - 1];
  gint64 shift = given ? clika_get_int (given, 0) : 0;
  gboolean upper = *(const gboolean *) call->params;

  shift = CLAMP (shift, -rows - 1, columns);
  clika_clear_elements (output);
  for (gint64 row = 0, count = clika_view_count (output) / columns; row < count; row++) {
    gint64 edge = CLAMP (row % rows + shift + !upper, 0, columns);
    gint64 first = row * columns + (upper ? edge : 0);

    clika_copy_elements (output, first, call->inputs, first, upper ? columns - edge : edge);
  }
  return TRUE;
}

/* The params are the diagonal's number. */
static gboolean
infer_eye (ClikaNode *node, GError **error)
{
  const ClikaValue *input = node->inputs[0];
  ClikaType type;

  if (!clika_rule_check_rank (input, 2, 2, error) ||
      !clika_rule_type_attribute (node, "dtype", input->type, &type, error))
    return FALSE;
  *(gint64 *) node->params = clika_attribute_int (node, "k", 0);
  clika_rule_set_output (node, 0, type, &input->shape);
  return TRUE;
}

static gboolean
run_eye (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  CLIKA_FOR_EACH (at, call->outputs)
    clika_set_int (call->outputs, at.flat,
                   at.index[1] - at.index[0] == *(const gint64 *) call->params);
  return TRUE;
}

static gboolean
infer_one_hot (ClikaNode *node, GError **error)
{
  ClikaAxisParams *params = node->params;
  const ClikaShape *indices = &node->inputs[0]->shape;
  const ClikaValue *depth = node->inputs[1], *values = node->inputs[2];
  ClikaShape shape = {.rank = indices->rank + 1};

  if (!clika_rule_check_types (node, 0, 1, CLIKA_NUMBERS, error) ||
      !clika_rule_check_result_rank (shape.rank, error) ||
      !clika_rule_axis_attribute (node, -1, shape.rank, &params->axis, error) ||
      !clika_rule_check_scalar (depth, error) ||
      !clika_rule_check_shape (values, &(ClikaShape){1, {clika_dim (2)}}, error))
    return FALSE;
  for (guint axis = 0; axis < indices->rank; axis++)
    shape.dims[axis + (axis >= params->axis)] = indices->dims[axis];
  shape.dims[params->axis] = clika_value_element (depth, 0);
  clika_rule_set_output (node, 0, values->type, &shape);
  return TRUE;
}

static gboolean
run_one_hot (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  guint axis = ((const ClikaAxisParams *) call->params)->axis;
  ClikaLanes lanes = clika_view_lanes (call->outputs, axis, axis + 1);

  for (gint64 lane = 0; lane < lanes.count; lane++) {
    gint64 hot = clika_get_int (call->inputs, lane);

    for (gint64 i = 0; i < lanes.length; i++)
      clika_copy_elements (call->outputs, clika_lane_offset (&lanes, lane, i), &call->inputs[2],
                           i == hot || i - lanes.length == hot, 1);
  }
  return TRUE;
}

/* The params hold the axis of time. */
static gboolean
infer_reverse (ClikaNode *node, GError **error)
{
  const ClikaValue *input = node->inputs[0];
  gint64 time = clika_attribute_int (node, "time_axis", 0);

  if ((time != 0 && time != 1) || clika_attribute_int (node, "batch_axis", 1) != 1 - time)
    return CLIKA_FAIL (error, INVALID_MODEL, "time_axis and batch_axis must be 0 and 1");
  ((ClikaAxisParams *) node->params)->axis = time;
  clika_rule_set_output (node, 0, input->type, &input->shape);
  return clika_rule_check_rank (input, 2, CLIKA_MAX_RANK, error) &&
         clika_rule_check_like (node->inputs[1], CLIKA_TYPE_INT64,
                                &(ClikaShape){1, {input->shape.dims[1 - time]}}, error);
}

static gboolean
run_reverse (const ClikaCall *call, GError **error)
{
  guint time = ((const ClikaAxisParams *) call->params)->axis;
  ClikaView steps = call->inputs[0];
  gint64 size = clika_view_product (&steps, 2, steps.rank);

  steps.rank = 2;
  CLIKA_FOR_EACH (at, &steps) {
    gint64 length = clika_get_int (&call->inputs[1], at.index[1 - time]);
    gint64 from[] = {at.index[0], at.index[1]};

    if (!clika_check_sequence_length (length, steps.shape[time], error))
      return FALSE;
    if (from[time] < length)
      from[time] = length - 1 - from[time];
    clika_copy_elements (call->outputs, at.flat * size, call->inputs,
                         clika_broadcast_offset (&steps, from, 2), size);
  }
  return TRUE;
}

static gboolean
find_unpooled_shape (ClikaNode *node, ClikaShape *shape, GError **error)
{
  ClikaDimList kernel, strides, pads;

  *shape = node->inputs[0]->shape;
  if (!clika_rule_attribute_list (node, "kernel_shape", &kernel, error) ||
      !clika_rule_attribute_list (node, "strides", &strides, error) ||
      !clika_rule_attribute_list (node, "pads", &pads, error))
    return FALSE;
  if (kernel.count + 2 != shape->rank || (strides.present && strides.count != kernel.count) ||
      (pads.present && pads.count != 2 * kernel.count))
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "kernel_shape, strides or pads do not suit the input's rank");
  for (guint i = 0; i < kernel.count; i++) {
    ClikaDim *size = &shape->dims[2 + i], one = clika_dim (1);
    ClikaDim last =
        clika_dim_mul (clika_dim_sub (*size, one), strides.present ? strides.items[i] : one);

    *size = clika_dim_sub (clika_dim_add (last, kernel.items[i]),
                           clika_dim_add (pads.items[i], pads.items[kernel.count + i]));
  }
  return TRUE;
}

static gboolean
infer_unpool (ClikaNode *node, GError **error)
{
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape;

  if (!clika_rule_check_like (node->inputs[1], CLIKA_TYPE_INT64, &input->shape, error) ||
      !(clika_node_input (node, 2) ? clika_rule_input_shape (node, 2, &shape, error)
                                   : find_unpooled_shape (node, &shape, error)))
    return FALSE;
  clika_rule_set_output (node, 0, input->type, &shape);
  return TRUE;
}

static gboolean
run_unpool (const ClikaCall *call, GError **error)
{
  gint64 size = clika_view_count (call->outputs);

  clika_clear_elements (call->outputs);
  for (gint64 i = 0, count = clika_view_count (call->inputs); i < count; i++) {
    gint64 index = clika_get_int (&call->inputs[1], i);

    if (!clika_index_resolve (&index, size, error))
      return FALSE;
    clika_copy_elements (call->outputs, index, call->inputs, i, 1);
  }
  return TRUE;
}

typedef struct {
  ClikaWindow window; /* first, since the passes read it as the params */
  ClikaShape blocks;  /* [N,C,...]: how many windows the image has along each axis */
} FoldParams;

static gboolean
infer_fold (ClikaNode *node, GError **error)
{
  FoldParams *params = node->params;
  const ClikaValue *columns = node->inputs[0];
  ClikaShape sizes, block;

  if (!clika_rule_check_types (node, 0, 1, CLIKA_NUMBERS, error) ||
      !clika_rule_check_rank (columns, 3, 3, error) ||
      !clika_rule_input_shape (node, 1, &sizes, error) ||
      !clika_rule_input_shape (node, 2, &block, error))
    return FALSE;

  ClikaDim taps = clika_shape_product (&block, 0, block.rank);
  ClikaValue image = {
      .name = node->inputs[1]->name,
      .shape = {2, {columns->shape.dims[0], clika_dim_floor_div (columns->shape.dims[1], taps)}}};
  ClikaShape kernel = {.rank = 2};
  if (!clika_shape_append (&image.shape, &sizes, 0, sizes.rank, error) ||
      !clika_shape_append (&kernel, &block, 0, block.rank, error) ||
      !clika_window_infer_over (node, &image, &kernel, FALSE, &params->window, &params->blocks,
                                error))
    return FALSE;
  clika_rule_set_output (node, 0, columns->type, &image.shape);
  return clika_rule_check_shape (
      columns,
      &(ClikaShape){3,
                    {image.shape.dims[0], clika_dim_mul (image.shape.dims[1], taps),
                     clika_shape_product (&params->blocks, 2, params->blocks.rank)}},
      error);
}

/* The offset in a plane of the image that a tap of a block falls on, or -1 in the pads. */
static gint64
find_pixel (const ClikaCall *call, const gint64 *tap, const gint64 *block)
{
  const ClikaWindow *window = &((const FoldParams *) call->params)->window;
  gint64 offset = 0;

  for (guint i = 0; i < window->rank; i++) {
    gint64 at = block[i] * window->stride[i] + tap[i] * window->dilation[i] -
                clika_dim_evaluate (window->pad_begin[i], call->dim_values);

    if (at < 0 || at >= call->outputs->shape[2 + i])
      return -1;
    offset = offset * call->outputs->shape[2 + i] + at;
  }
  return offset;
}

static gboolean
run_fold (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const FoldParams *params = call->params;
  const ClikaView *image = call->outputs;
  guint rank = params->window.rank;
  gint64 plane = clika_view_product (image, 2, image->rank);
  ClikaView columns = {.rank = 1 + 2 * rank, .shape = {image->shape[0] * image->shape[1]}};

  for (guint i = 0; i < rank; i++) {
    columns.shape[1 + i] = params->window.kernel[i];
    columns.shape[1 + rank + i] = clika_dim_evaluate (params->blocks.dims[2 + i], call->dim_values);
  }
  clika_clear_elements (image);
  CLIKA_FOR_EACH (at, &columns) {
    gint64 pixel = find_pixel (call, at.index + 1, at.index + 1 + rank);
    gint64 to = at.index[0] * plane + pixel;

    if (pixel >= 0)
      clika_set_float (image, to,
                       clika_get_float (image, to) + clika_get_float (call->inputs, at.flat));
  }
  return TRUE;
}

#define TRIANGLE(op_name)                                                                       \
  {                                                                                             \
    CLIKA_SCHEMA (op_name, 1, 2, 1), .params_size = sizeof (gboolean), .infer = infer_triangle, \
                                     .reference = run_triangle,                                 \
  }

const ClikaOperator clika_arrange_operators[] = {
    TRIANGLE ("Trilu"),
    TRIANGLE ("com.microsoft.Trilu"),
    {CLIKA_SCHEMA ("EyeLike", 1, 1, 1), .params_size = sizeof (gint64), .infer = infer_eye,
     .reference = run_eye},
    {CLIKA_SCHEMA ("OneHot", 3, 3, 1), .shape_inputs = 1 << 1,
     .params_size = sizeof (ClikaAxisParams), .infer = infer_one_hot, .reference = run_one_hot},
    {CLIKA_SCHEMA ("ReverseSequence", 2, 2, 1), .params_size = sizeof (ClikaAxisParams),
     .infer = infer_reverse, .reference = run_reverse},
    {CLIKA_SCHEMA ("MaxUnpool", 2, 3, 1), .shape_inputs = CLIKA_INPUTS_FROM (2),
     .infer = infer_unpool, .reference = run_unpool},
    {CLIKA_SCHEMA ("Col2Im", 3, 3, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (FoldParams), .infer = infer_fold, .reference = run_fold},
    {0},
};
