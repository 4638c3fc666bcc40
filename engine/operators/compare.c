/* Element-wise operators that compare their inputs or choose among them. */
#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

/* An element of an input. */
typedef struct {
  const ClikaView *view;
  gint64 offset;
} Element;

static Element
element_at (const ClikaCall *call, guint input, const ClikaCursor *at)
{
  const ClikaView *view = &call->inputs[input];

  return (Element){view, clika_broadcast_offset (view, at->index, call->outputs->rank)};
}

static ClikaOrder
compare (Element a, Element b)
{
  return clika_compare (a.view, a.offset, b.view, b.offset);
}

/* The number of dims that output 0 gets. */
static gint64
begin_dims (ClikaNode *node)
{
  return node->outputs[0]->shape.rank <= 1 ? clika_rule_begin_dims (node) : 0;
}

/* The params are the set of orders for which the comparison holds. */
static gboolean
infer_comparison (ClikaNode *node, GError **error)
{
  guint orders = *(guint *) node->params = *(const guint *) node->op->variant;

  if (!clika_rule_check_types (
          node, 0, 2, orders == CLIKA_ORDER_EQUAL ? CLIKA_ALL_TYPES : CLIKA_NUMBERS, error) ||
      !clika_rule_set_broadcast_output (node, CLIKA_TYPE_BOOL, error))
    return FALSE;

  /* A guard on the answer is much weaker than one on the sizes themselves. */
  for (gint64 i = 0, count = begin_dims (node); i < count; i++) {
    ClikaDim a = clika_value_broadcast_element (node->inputs[0], i);
    ClikaDim b = clika_value_broadcast_element (node->inputs[1], i);

    node->outputs[0]->dims[i] =
        clika_dim (((orders & CLIKA_ORDER_EQUAL) && clika_dim_equal (a, b)) ||
                   ((orders & CLIKA_ORDER_LESS) && clika_dim_less (a, b)) ||
                   ((orders & CLIKA_ORDER_GREATER) && clika_dim_less (b, a)));
  }
  return TRUE;
}

static gboolean
run_comparison (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  guint orders = *(const guint *) call->params;

  CLIKA_FOR_EACH (at, call->outputs)
    clika_set_int (call->outputs, at.flat,
                   (compare (element_at (call, 0, &at), element_at (call, 1, &at)) & orders) != 0);
  return TRUE;
}

/* The params are the order in which the winner stands to the others. */
static gboolean
infer_extreme (ClikaNode *node, GError **error)
{
  guint order = *(guint *) node->params = *(const guint *) node->op->variant;

  if (!clika_rule_check_types (node, 0, node->n_inputs, CLIKA_NUMBERS, error) ||
      !clika_rule_set_broadcast_output (node, node->inputs[0]->type, error))
    return FALSE;
  for (gint64 i = 0, count = node->n_inputs == 2 ? begin_dims (node) : 0; i < count; i++)
    node->outputs[0]->dims[i] = (order == CLIKA_ORDER_LESS ? clika_dim_min : clika_dim_max) (
        clika_value_broadcast_element (node->inputs[0], i),
        clika_value_broadcast_element (node->inputs[1], i));
  return TRUE;
}

static gboolean
run_extreme (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  guint wins = *(const guint *) call->params | CLIKA_ORDER_FIRST_NAN;

  CLIKA_FOR_EACH (at, call->outputs) {
    Element best = element_at (call, 0, &at);

    for (guint i = 1; i < call->n_inputs; i++) {
      Element other = element_at (call, i, &at);

      if (compare (other, best) & wins)
        best = other;
    }
    clika_copy_elements (call->outputs, at.flat, best.view, best.offset, 1);
  }
  return TRUE;
}

static gboolean
infer_where (ClikaNode *node, GError **error)
{
  if (!clika_rule_check_types (node, 0, 1, CLIKA_BOOLS, error) ||
      !clika_rule_check_types (node, 1, 3, CLIKA_ALL_TYPES, error) ||
      !clika_rule_set_broadcast_output (node, node->inputs[1]->type, error))
    return FALSE;
  for (gint64 i = 0, count = begin_dims (node); i < count; i++) {
    guint chosen = clika_dim_fix (clika_value_broadcast_element (node->inputs[0], i)) ? 1 : 2;

    node->outputs[0]->dims[i] = clika_value_broadcast_element (node->inputs[chosen], i);
  }
  return TRUE;
}

static gboolean
run_where (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  CLIKA_FOR_EACH (at, call->outputs) {
    Element condition = element_at (call, 0, &at);
    Element chosen =
        element_at (call, clika_get_int (condition.view, condition.offset) ? 1 : 2, &at);

    clika_copy_elements (call->outputs, at.flat, chosen.view, chosen.offset, 1);
  }
  return TRUE;
}

/* The bounds from before opset 11, when they were attributes. */
typedef struct {
  float low, high;
} ClipParams;

static gboolean
infer_clip (ClikaNode *node, GError **error)
{
  ClipParams *params = node->params;
  const ClikaValue *input = node->inputs[0];

  if (!clika_rule_check_types (node, 0, 3, node->opset < 11 ? CLIKA_FLOATS : CLIKA_NUMBERS, error))
    return FALSE;
  if (node->opset < 11
          ? node->n_inputs > 1
          : clika_attribute_present (node, "min") || clika_attribute_present (node, "max"))
    return CLIKA_FAIL (error, INVALID_MODEL, "in opset %d, the bounds must be %s", node->opset,
                       node->opset < 11 ? "attributes" : "inputs");
  for (guint i = 1; i < node->n_inputs; i++)
    if (node->inputs[i] && clika_value_count (node->inputs[i]) != 1)
      return CLIKA_FAIL (error, SHAPE_MISMATCH, "the bound \"%s\" must have one element",
                         node->inputs[i]->name);
  params->low = clika_attribute_float (node, "min", -INFINITY);
  params->high = clika_attribute_float (node, "max", INFINITY);
  clika_rule_set_output (node, 0, input->type, &input->shape);
  return TRUE;
}

static gboolean
run_clip (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClipParams *params = call->params;
  Element low = {clika_call_input (call, 1), 0}, high = {clika_call_input (call, 2), 0};

  for (gint64 i = 0, count = clika_view_count (call->outputs); i < count; i++) {
    Element result = {call->inputs, i};

    if (low.view && compare (result, low) == CLIKA_ORDER_LESS)
      result = low;
    if (high.view && compare (result, high) == CLIKA_ORDER_GREATER)
      result = high;
    clika_copy_elements (call->outputs, i, result.view, result.offset, 1);
    if (clika_get_float (call->outputs, i) < params->low)
      clika_set_float (call->outputs, i, params->low);
    if (clika_get_float (call->outputs, i) > params->high)
      clika_set_float (call->outputs, i, params->high);
  }
  return TRUE;
}

static gboolean
clip_as_activation (const ClikaNode *node, ClikaActivation *activation)
{
  const ClipParams *params = node->params;
  const ClikaValue *low = clika_node_input (node, 1), *high = clika_node_input (node, 2);

  if (node->inputs[0]->type != CLIKA_TYPE_FLOAT32 || (low && !low->constant) ||
      (high && !high->constant))
    return FALSE;
  *activation = (ClikaActivation){
      CLIKA_ACTIVATION_CLIP, low ? (float) clika_value_float_element (low, 0) : params->low,
      high ? (float) clika_value_float_element (high, 0) : params->high};
  return activation->alpha <= activation->beta;
}

#define ENTRY(op_name, least, most, rule, kernel, orders)                                   \
  {                                                                                         \
    CLIKA_SCHEMA (op_name, least, most, 1),                                                 \
        .tags = CLIKA_OPERATOR_ELEMENTWISE, .params_size = sizeof (guint), .infer = (rule), \
        .reference = (kernel), .variant = &(const guint){orders},                           \
  }
#define COMPARISON(op_name, orders) ENTRY (op_name, 2, 2, infer_comparison, run_comparison, orders)

const ClikaOperator clika_compare_operators[] = {
    COMPARISON ("Equal", CLIKA_ORDER_EQUAL),
    COMPARISON ("Less", CLIKA_ORDER_LESS),
    COMPARISON ("LessOrEqual", CLIKA_ORDER_LESS | CLIKA_ORDER_EQUAL),
    COMPARISON ("Greater", CLIKA_ORDER_GREATER),
    COMPARISON ("GreaterOrEqual", CLIKA_ORDER_GREATER | CLIKA_ORDER_EQUAL),
    ENTRY ("Min", 1, CLIKA_ANY_NUMBER, infer_extreme, run_extreme, CLIKA_ORDER_LESS),
    ENTRY ("Max", 1, CLIKA_ANY_NUMBER, infer_extreme, run_extreme, CLIKA_ORDER_GREATER),
    {CLIKA_SCHEMA ("Where", 3, 3, 1), .tags = CLIKA_OPERATOR_ELEMENTWISE, .infer = infer_where,
     .reference = run_where},
    {CLIKA_SCHEMA ("Clip", 1, 3, 1), .tags = CLIKA_OPERATOR_ELEMENTWISE,
     .params_size = sizeof (ClipParams), .infer = infer_clip, .reference = run_clip,
     .as_activation = clip_as_activation},
    {0},
};
