#include "engine/operators/pad.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

static gboolean
read_value (ClikaNode *node, ClikaPadParams *params, GError **error)
{
  const ClikaValue *value = clika_node_input (node, 2);

  if (!value || (value->constant && clika_value_count (value) == 0)) {
    params->value = clika_attribute_float (node, "value", 0);
    clika_element_set_float (CLIKA_TYPE_INT64, &params->integer_value, 0, params->value);
    return TRUE;
  }
  if (!clika_rule_check_scalar (value, error))
    return FALSE;
  params->value = clika_value_float_element (value, 0);
  params->integer_value = clika_dim_fix (clika_value_element (value, 0));
  return TRUE;
}

static gboolean
infer_pad (ClikaNode *node, GError **error)
{
  static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
  ClikaPadParams *params = node->params;
  ClikaShape shape = node->inputs[0]->shape;
  guint axes[CLIKA_MAX_RANK], bits = 0, mode = 0;
  ClikaDimList pads, listed;

  if (!clika_rule_list (node, "pads", 1, 11, &pads, error) ||
      !clika_rule_input_list (node, 3, &listed, error) ||
      !clika_rule_axes (&listed, shape.rank, axes, &bits, error) ||
      !clika_rule_choice (node, "mode", modes, &mode, error) || !read_value (node, params, error))
    return FALSE;
  if (pads.count != 2 * listed.count)
    return CLIKA_FAIL (error, INVALID_MODEL, "pads has %u entries, and must have %u", pads.count,
                       2 * listed.count);

  params->mode = mode;
  for (guint i = 0; i < listed.count; i++) {
    ClikaDim begin = params->begin[axes[i]] = pads.items[i];
    ClikaDim end = params->end[axes[i]] = pads.items[listed.count + i];
    ClikaDim *size = &shape.dims[axes[i]];

    if (clika_dim_less (clika_dim_min (begin, end), clika_dim (G_MININT32)))
      return CLIKA_FAIL (error, LIMIT_EXCEEDED, "a pad is below %d", G_MININT32);

    ClikaDim kept = clika_dim_add (*size, clika_dim_add (clika_dim_min (begin, clika_dim (0)),
                                                         clika_dim_min (end, clika_dim (0))));

    *size = clika_dim_add (*size, clika_dim_add (begin, end));
    if (mode != CLIKA_PAD_CONSTANT && clika_dim_less (kept, clika_dim_min (*size, clika_dim (1))))
      return CLIKA_FAIL (error, SHAPE_MISMATCH, "nothing is left of axis %u to pad", axes[i]);
  }
  clika_rule_set_output (node, 0, node->inputs[0]->type, &shape);
  return TRUE;
}

static gint64
wrap (gint64 position, gint64 period)
{
  position %= period;
  return position < 0 ? position + period : position;
}

gint64
clika_pad_find_source (const ClikaCall *call, guint axis, gint64 position)
{
  const ClikaPadParams *params = call->params;
  gint64 begin = clika_dim_evaluate (params->begin[axis], call->dim_values);
  gint64 end = clika_dim_evaluate (params->end[axis], call->dim_values);
  gint64 first = -MIN (begin, 0), size = call->inputs->shape[axis] - first + MIN (end, 0);

  position -= MAX (begin, 0);
  if (position >= 0 && position < size)
    return first + position;

  switch (params->mode) {
  case CLIKA_PAD_EDGE:
    return position < 0 ? first : first + size - 1;
  case CLIKA_PAD_WRAP:
    return first + wrap (position, size);
  case CLIKA_PAD_REFLECT:
    position = wrap (position, MAX (2 * size - 2, 1));
    return first + MIN (position, 2 * size - 2 - position);
  default:
    return -1;
  }
}

static gboolean
run_pad (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaPadParams *params = call->params;
  const ClikaView *input = call->inputs, *output = call->outputs;

  CLIKA_FOR_EACH (at, output) {
    gint64 offset = 0, source = 0;

    for (guint axis = 0; axis < input->rank && source >= 0; axis++) {
      source = clika_pad_find_source (call, axis, at.index[axis]);
      offset += source * input->strides[axis];
    }
    if (source >= 0)
      clika_copy_elements (output, at.flat, input, offset, 1);
    else if (clika_type_is_float (output->type))
      clika_set_float (output, at.flat, params->value);
    else
      clika_set_int (output, at.flat, params->integer_value);
  }
  return TRUE;
}

const ClikaOperator clika_pad_operators[] = {
    {CLIKA_SCHEMA ("Pad", 1, 4, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (ClikaPadParams), .infer = infer_pad, .reference = run_pad},
    {0},
};
