/* Operators that reorder or repeat elements. */
#include "engine/operators/transpose.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

static gboolean
infer_transpose (ClikaNode *node, GError **error)
{
  ClikaTransposeParams *params = node->params;
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape = input->shape;
  ClikaDimList list;
  guint bits = 0;

  if (!clika_rule_attribute_list (node, "perm", &list, error) ||
      !clika_rule_axes (&list, shape.rank, params->source, &bits, error))
    return FALSE;
  if (list.count != shape.rank)
    return CLIKA_FAIL (error, INVALID_MODEL, "perm has %u entries, and the input has rank %u",
                       list.count, shape.rank);
  for (guint axis = 0; axis < shape.rank; axis++) {
    if (!list.present)
      params->source[axis] = shape.rank - 1 - axis;
    shape.dims[axis] = input->shape.dims[params->source[axis]];
  }
  clika_rule_set_output (node, 0, input->type, &shape);
  return TRUE;
}

static void
view_transpose (const ClikaNode *node, guint index G_GNUC_UNUSED, ClikaLayout *layout)
{
  const ClikaTransposeParams *params = node->params;
  ClikaLayout input = *layout;

  for (guint axis = 0; axis < node->inputs[0]->shape.rank; axis++)
    layout->strides[axis] = input.strides[params->source[axis]];
}

static gboolean
infer_expand (ClikaNode *node, GError **error)
{
  ClikaShape shape;

  if (!clika_rule_input_shape (node, 1, &shape, error) ||
      !clika_rule_broadcast (&shape, &node->inputs[0]->shape, error))
    return FALSE;
  clika_rule_set_output (node, 0, node->inputs[0]->type, &shape);
  return TRUE;
}

static void
view_expand (const ClikaNode *node, guint index G_GNUC_UNUSED, ClikaLayout *layout)
{
  const ClikaShape *from = &node->inputs[0]->shape, *to = &node->outputs[0]->shape;
  guint added = to->rank - from->rank;
  ClikaLayout input = *layout;

  for (guint axis = 0; axis < to->rank; axis++) {
    gboolean kept = axis >= added && !clika_dim_is (from->dims[axis - added], 1) &&
                    clika_dim_equal (from->dims[axis - added], to->dims[axis]);

    layout->strides[axis] = kept ? input.strides[axis - added] : clika_dim (0);
  }
}

static gboolean
infer_tile (ClikaNode *node, GError **error)
{
  ClikaShape shape = node->inputs[0]->shape, repeats;

  if (!clika_rule_input_shape (node, 1, &repeats, error))
    return FALSE;
  if (repeats.rank != shape.rank)
    return CLIKA_FAIL (error, INVALID_MODEL, "there are %u repeats, and the input has rank %u",
                       repeats.rank, shape.rank);
  for (guint axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = clika_dim_mul (shape.dims[axis], repeats.dims[axis]);
  clika_rule_set_output (node, 0, node->inputs[0]->type, &shape);
  return TRUE;
}

static gboolean
run_tile (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaView *input = call->inputs;

  CLIKA_FOR_EACH (at, call->outputs) {
    gint64 offset = 0;

    for (guint axis = 0; axis < input->rank; axis++)
      offset += at.index[axis] % input->shape[axis] * input->strides[axis];
    clika_copy_elements (call->outputs, at.flat, input, offset, 1);
  }
  return TRUE;
}

/* Divides @size, and says whether that was exact. */
static gboolean
divide (ClikaDim *size, ClikaDim divisor)
{
  ClikaDim whole = *size;

  *size = clika_dim_floor_div (whole, divisor);
  return clika_dim_equal (clika_dim_mul (*size, divisor), whole);
}

static gboolean
infer_blocks (ClikaNode *node, GError **error)
{
  ClikaBlockParams *params = node->params;
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape = input->shape;

  params->to_space = *(const gboolean *) node->op->variant;
  params->block = clika_attribute_int (node, "blocksize", 0);
  if (params->block < 1 || params->block > G_MAXINT32)
    return CLIKA_FAIL (error, INVALID_MODEL, "blocksize is missing or out of range");
  if (!clika_rule_check_rank (input, 4, 4, error) ||
      !clika_rule_choice (node, "mode", (const char *[]){"DCR", "CRD", NULL},
                          &params->channel_first, error))
    return FALSE;
  for (guint axis = 1; axis < 4; axis++) {
    ClikaDim factor = clika_dim (axis == 1 ? params->block * params->block : params->block);

    if ((axis == 1) != params->to_space)
      shape.dims[axis] = clika_dim_mul (shape.dims[axis], factor);
    else if (!divide (&shape.dims[axis], factor))
      return CLIKA_FAIL (error, SHAPE_MISMATCH,
                         "axis %u, of size %" G_GINT64_FORMAT
                         ", does not divide by %" G_GINT64_FORMAT,
                         axis, input->shape.dims[axis].hint, factor.hint);
  }
  clika_rule_set_output (node, 0, input->type, &shape);
  return TRUE;
}

static gboolean
run_blocks (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaBlockParams *params = call->params;
  const ClikaView *deep = params->to_space ? call->inputs : call->outputs;
  const ClikaView *wide = params->to_space ? call->outputs : call->inputs;
  gint64 block = params->block, channels = wide->shape[1];
  gint64 width = deep->shape[3], plane = deep->shape[2] * width;
  gint64 in_block = params->channel_first ? plane : channels * plane;

  /* Both sides as [batch, channel, row, row in the block, column, column in the block]. */
  ClikaView wide_side = {wide->data,
                         wide->type,
                         6,
                         {wide->shape[0], channels, deep->shape[2], block, width, block},
                         {deep->shape[1] * plane, block * block * plane, block * block * width,
                          block * width, block, 1}};
  ClikaView deep_side = wide_side;

  deep_side.data = deep->data;
  deep_side.strides[1] = params->channel_first ? block * block * plane : plane;
  deep_side.strides[2] = width;
  deep_side.strides[3] = block * in_block;
  deep_side.strides[4] = 1;
  deep_side.strides[5] = in_block;
  clika_view_copy (params->to_space ? &wide_side : &deep_side,
                   params->to_space ? &deep_side : &wide_side);
  return TRUE;
}

static gboolean
infer_copy (ClikaNode *node, GError **error)
{
  return clika_rule_set_broadcast_output (node, node->inputs[0]->type, error);
}

/* The one reference kernel whose operands have any strides. */
static gboolean
run_copy (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  clika_view_copy (call->outputs, call->inputs);
  return TRUE;
}

const ClikaOperator clika_transpose_operators[] = {
    {CLIKA_SCHEMA ("Transpose", 1, 1, 1), .params_size = sizeof (ClikaTransposeParams),
     .infer = infer_transpose, .view = view_transpose},
    {CLIKA_SCHEMA ("Expand", 2, 2, 1), .shape_inputs = CLIKA_INPUTS_FROM (1), .infer = infer_expand,
     .view = view_expand},
    {CLIKA_SCHEMA ("Tile", 2, 2, 1), .shape_inputs = CLIKA_INPUTS_FROM (1), .infer = infer_tile,
     .reference = run_tile},
    {CLIKA_SCHEMA ("DepthToSpace", 1, 1, 1), .params_size = sizeof (ClikaBlockParams),
     .infer = infer_blocks, .reference = run_blocks, .variant = &(const gboolean){TRUE}},
    {CLIKA_SCHEMA ("SpaceToDepth", 1, 1, 1), .params_size = sizeof (ClikaBlockParams),
     .infer = infer_blocks, .reference = run_blocks, .variant = &(const gboolean){FALSE}},
    {CLIKA_SCHEMA ("clika.Copy", 1, 1, 1), .tags = CLIKA_OPERATOR_INTERNAL, .infer = infer_copy,
     .reference = run_copy},
    {0},
};
