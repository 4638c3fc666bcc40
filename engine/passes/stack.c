/* Turns a graph for one item into one for several, of which each gets what it would get alone,
 * whatever sizes the model's exporter wrote down. The items lie along one axis of each value, as
 * the outermost factor of its size. An operator that is not known to keep them apart is refused. */
#include "engine/core/error.h"
#include "engine/graph/attribute.h"
#include "engine/operators/builder.h"
#include "engine/operators/pad.h"
#include "engine/operators/resize.h"
#include "engine/operators/slice.h"
#include "engine/passes/rewrite.h"

#define NO_AXIS CLIKA_MAX_RANK

typedef struct {
  ClikaGraph *graph;
  gint64 count;
  GHashTable *axes; /* from a value that has items to their axis */
} Stack;

/* Where the axis of the items may be, for an operator to keep them apart. */
typedef enum {
  ANYWHERE,    /* it would change the size of that axis if it worked along it */
  ALONE,       /* the same, as long as the axis holds nothing else */
  FIRST,       /* ONNX's N */
  BEFORE_AXIS, /* it may work along its attribute "axis" and all after that */
  BESIDE_AXIS, /* it works along that one */
} Place;

typedef struct {
  const char *names;
  Place place;
  guint n_stacked; /* the inputs from this one on must be the same for all items */
} Rule;

static const Rule elementwise_rule = {NULL, ANYWHERE, CLIKA_ANY_NUMBER};
static const Rule rules[] = {
    {" MatMul Gemm ", ANYWHERE, 2},
    {" Transpose QuantizeLinear DequantizeLinear Expand ", ANYWHERE, 1},
    {" Concat ", ALONE, CLIKA_ANY_NUMBER},
    {" ArgMax ArgMin Gather Pad ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean"
     " ReduceMin ReduceProd ReduceSum ReduceSumSquare Resize Slice Split Tile TopK Upsample ",
     ALONE, 1},
    {" AveragePool BatchNormalization Conv ConvInteger ConvTranspose DepthToSpace GlobalAveragePool"
     " GlobalLpPool GlobalMaxPool GroupNormalization InstanceNormalization LpPool LRN MaxPool"
     " SpaceToDepth clika.FrameToInput ",
     FIRST, 1},
    {" GridSample ", FIRST, 2},
    {" Hardmax LayerNormalization LogSoftmax LpNormalization RMSNormalization Softmax ",
     BEFORE_AXIS, 1},
    {" GatherElements ", BESIDE_AXIS, 2},
};

static guint
get_axis (const Stack *stack, const ClikaValue *value)
{
  gpointer axis;

  return g_hash_table_lookup_extended (stack->axes, value, NULL, &axis) ? GPOINTER_TO_UINT (axis)
                                                                        : NO_AXIS;
}

static const Rule *
find_rule (const ClikaNode *node)
{
  g_autofree char *name = g_strconcat (" ", node->op->name, " ", NULL);

  /* MaxPool's indices count through all items. */
  if (clika_node_is (node, "MaxPool") && node->n_outputs > 1 && node->outputs[1])
    return NULL;
  if (clika_node_is (node, "BatchNormalization") &&
      (node->n_outputs > 1 || clika_attribute_int ((ClikaNode *) node, "training_mode", 0)))
    return NULL;
  if (node->op->tags & (CLIKA_OPERATOR_ELEMENTWISE | CLIKA_OPERATOR_RESHAPES))
    return &elementwise_rule;
  for (gsize i = 0; i < G_N_ELEMENTS (rules); i++)
    if (strstr (rules[i].names, name))
      return &rules[i];
  return NULL;
}

static gboolean
is_well_placed (const Stack *stack, ClikaNode *node, Place place, const ClikaShape *shape,
                guint axis)
{
  if (place == ANYWHERE)
    return TRUE;
  if (place == ALONE)
    return shape->dims[axis].hint == stack->count;
  if (place == FIRST)
    return axis == 0;

  /* The default differs between operators and their versions, and none is below these. */
  gint64 named =
      clika_attribute_int (node, "axis", place == BESIDE_AXIS ? 0 : MIN (shape->rank - 1, 1));
  if (named < 0)
    named += shape->rank;
  return place == BESIDE_AXIS ? axis != named : axis < named;
}

/* Whether the node reorders or blends the positions along @axis, which its size need not show. */
static gboolean
moves_items (const ClikaNode *node, guint axis)
{
  if (clika_node_is (node, "Slice"))
    return ((const ClikaSliceParams *) node->params)->step[axis] < 0;
  if (clika_node_is (node, "Pad"))
    return !clika_dim_is (((const ClikaPadParams *) node->params)->begin[axis], 0);
  if (!clika_node_is_resize (node))
    return FALSE;

  const ClikaResizeParams *params = node->params;
  return (params->scale[axis] != 0 && params->scale[axis] != 1) ||
         (params->coordinates == CLIKA_COORDINATES_TF_CROP_AND_RESIZE &&
          (params->region_start[axis] != 0 || params->region_end[axis] != 1));
}

static gboolean
keeps_items_apart (const Stack *stack, ClikaNode *node, const Rule *rule)
{
  guint from_end = 0;

  for (guint i = 0; i < node->n_inputs; i++) {
    guint axis = get_axis (stack, node->inputs[i]);

    if (axis == NO_AXIS)
      continue;

    const ClikaShape *shape = &node->inputs[i]->shape;
    if (i >= rule->n_stacked || !is_well_placed (stack, node, rule->place, shape, axis) ||
        moves_items (node, axis))
      return FALSE;
    /* Broadcasting must pair each operand's items with the others'. */
    if (from_end && from_end != shape->rank - axis)
      return FALSE;
    from_end = shape->rank - axis;
  }
  return TRUE;
}

static ClikaValue *
build_sizes (const Stack *stack, ClikaBuilder *builder, ClikaShape shape, guint axis)
{
  shape.dims[axis] = clika_dim_mul (shape.dims[axis], clika_dim (stack->count));
  return clika_build_dims (builder, shape.dims, shape.rank);
}

/* The first axis of @shape that has @outer elements outside it. */
static guint
find_axis_after (const ClikaShape *shape, gint64 outer)
{
  for (guint axis = 0; axis < shape->rank; axis++)
    if (clika_shape_product (shape, 0, axis).hint == outer)
      return axis;
  return NO_AXIS;
}

/* Makes the sizes that the node is told allow for the items. Where it cannot, the node's rule or
 * the check of its outputs fails. */
static void
widen_sizes (const Stack *stack, ClikaBuilder *builder, ClikaNode *node, guint axis)
{
  const ClikaShape *output = &node->outputs[0]->shape;

  if (node->op->tags & CLIKA_OPERATOR_RESHAPES && !clika_node_is (node, "Dropout")) {
    axis = find_axis_after (output, clika_shape_product (&node->inputs[0]->shape, 0, axis).hint);
    if (axis == NO_AXIS)
      return;
    clika_node_become (node, "Reshape");
    clika_node_set_input (node, 1, build_sizes (stack, builder, *output, axis));
    node->opset = CLIKA_NEWEST_OPSET;
  } else if (clika_node_is (node, "Resize") && clika_node_input (node, 3) &&
             node->inputs[3]->shape.dims[0].hint == output->rank) {
    clika_node_set_input (node, 3, build_sizes (stack, builder, *output, axis));
  } else if (clika_node_is (node, "Concat")) {
    for (guint i = 0; i < node->n_inputs; i++)
      if (get_axis (stack, node->inputs[i]) == NO_AXIS)
        clika_node_set_input (
            node, i,
            clika_build (builder, "Expand", node->inputs[i],
                         build_sizes (stack, builder, node->inputs[i]->shape, axis)));
  }
}

/* Exactly one axis must have grown, by the number of items. */
static gboolean
find_items (Stack *stack, Place place, ClikaValue *value, const ClikaShape *single)
{
  guint found = NO_AXIS;

  if (value->shape.rank != single->rank || value->constant || value->dims)
    return FALSE;
  for (guint axis = 0; axis < single->rank; axis++) {
    gint64 size = value->shape.dims[axis].hint, before = single->dims[axis].hint;

    if (size != before && (found != NO_AXIS || size != before * stack->count))
      return FALSE;
    if (size != before)
      found = axis;
  }
  g_hash_table_insert (stack->axes, value, GUINT_TO_POINTER (found));
  return found != NO_AXIS && (place != ALONE || single->dims[found].hint == 1);
}

static gboolean
stack_node (Stack *stack, ClikaNode *node, GError **error)
{
  guint axis = NO_AXIS;

  for (guint i = 0; axis == NO_AXIS && i < node->n_inputs; i++)
    axis = get_axis (stack, node->inputs[i]);
  if (axis == NO_AXIS && !(node->op->tags & CLIKA_OPERATOR_RANDOM))
    return TRUE;

  const Rule *rule = find_rule (node);
  if (!rule || !node->outputs[0] || !keeps_items_apart (stack, node, rule))
    return CLIKA_FAIL (error, UNSUPPORTED, "it might mix the items of a batch");

  g_autofree ClikaShape *singles = g_new0 (ClikaShape, node->n_outputs);
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i])
      singles[i] = node->outputs[i]->shape;

  ClikaBuilder builder = clika_builder_start (stack->graph, node);
  widen_sizes (stack, &builder, node, axis);
  if (!clika_builder_infer (&builder, error) || !clika_node_infer (node, error))
    return FALSE;
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i] && !find_items (stack, rule->place, node->outputs[i], &singles[i]))
      return CLIKA_FAIL (error, UNSUPPORTED, "it works across the items of a batch");
  return TRUE;
}

gboolean
clika_pass_stack (ClikaGraph *graph, gint64 count, GError **error)
{
  g_autoptr (GHashTable) axes = g_hash_table_new (NULL, NULL);
  Stack stack = {graph, count, axes};
  ClikaValue *input = graph->inputs->pdata[0];

  input->shape.dims[0] = clika_dim (count);
  g_hash_table_insert (axes, input, GUINT_TO_POINTER (0));
  for (GList *link = graph->nodes.head; link; link = link->next)
    if (!stack_node (&stack, link->data, error))
      return clika_node_blame (link->data, error);

  for (guint slot = 0; slot < graph->outputs->len; slot++) {
    const ClikaValue *output = graph->outputs->pdata[slot];
    guint axis = get_axis (&stack, output);

    if (axis == NO_AXIS || clika_shape_product (&output->shape, 0, axis).hint != 1)
      return CLIKA_FAIL (error, UNSUPPORTED, "\"%s\" does not have one item after the other",
                         output->name);
  }
  return TRUE;
}
