/* Operators that have no tuned kernel of their own become views and operators that have one. */
#include "engine/operators/builder.h"
#include "engine/operators/normalization.h"
#include "engine/operators/transpose.h"
#include "engine/operators/window.h"
#include "engine/passes/rewrite.h"

/* Wider windows would make more nodes than they are worth. */
#define MAX_RESPONSE_CHANNELS 64

/* Each returns what replaces the node's output, or NULL to leave the node alone. */
typedef ClikaValue *(*Lowering) (ClikaBuilder *builder, ClikaNode *node);

static ClikaValue *
expand_to (ClikaBuilder *builder, ClikaValue *value, const ClikaShape *shape)
{
  return clika_build (builder, "Expand", value,
                      clika_build_dims (builder, shape->dims, shape->rank));
}

/* A repeated axis gets another in front of it, along which it is broadcast. */
static ClikaValue *
lower_tile (ClikaBuilder *builder, ClikaNode *node)
{
  const ClikaShape *input = &node->inputs[0]->shape;
  ClikaShape narrow = {0}, wide = {0};

  for (guint axis = 0; axis < input->rank; axis++) {
    ClikaDim repeats = clika_value_element (node->inputs[1], axis);

    if (wide.rank + 2 > CLIKA_MAX_RANK)
      return NULL;
    if (!clika_dim_is (repeats, 1)) {
      narrow.dims[narrow.rank++] = clika_dim (1);
      wide.dims[wide.rank++] = repeats;
    }
    narrow.dims[narrow.rank++] = wide.dims[wide.rank++] = input->dims[axis];
  }
  return clika_build_reshape (
      builder, expand_to (builder, clika_build_reshape (builder, node->inputs[0], &narrow), &wide),
      &node->outputs[0]->shape);
}

static ClikaValue *
lower_blocks (ClikaBuilder *builder, ClikaNode *node)
{
  const ClikaBlockParams *params = node->params;
  const ClikaValue *deep = params->to_space ? node->inputs[0] : node->outputs[0];
  const ClikaValue *wide = params->to_space ? node->outputs[0] : node->inputs[0];
  ClikaDim block = clika_dim (params->block), channels = wide->shape.dims[1];
  /* The wide side's axes, and which of them each of the deep side's is. */
  ClikaShape parts = {
      6, {deep->shape.dims[0], channels, deep->shape.dims[2], block, deep->shape.dims[3], block}};
  const char *order = params->channel_first ? "013524" : "035124";
  char inverse[7] = "";
  ClikaShape shape = parts;

  for (int axis = 0; params->to_space && axis < 6; axis++) {
    shape.dims[axis] = parts.dims[order[axis] - '0'];
    inverse[order[axis] - '0'] = (char) ('0' + axis);
  }

  ClikaValue *value = clika_build_reshape (builder, node->inputs[0], &shape);
  return clika_build_reshape (
      builder, clika_build_transpose (builder, value, params->to_space ? inverse : order),
      &node->outputs[0]->shape);
}

/* Patches that tile a picture only have to be put in their places. */
static ClikaValue *
lower_patches (ClikaBuilder *builder, ClikaNode *node)
{
  const ClikaWindow *window = node->params;
  const ClikaShape *image = &node->outputs[0]->shape;
  ClikaShape parts = {6, {image->dims[0], image->dims[1]}};

  if (window->rank != 2)
    return NULL;
  for (guint axis = 0; axis < 2; axis++) {
    const ClikaDim size = image->dims[2 + axis], side = clika_dim (window->kernel[axis]);
    const ClikaDim count = clika_dim_floor_div (size, side);

    if (window->stride[axis] != window->kernel[axis] || window->dilation[axis] != 1 ||
        !clika_dim_is (window->pad_begin[axis], 0) || !clika_dim_is (window->pad_end[axis], 0) ||
        !clika_dim_equal (clika_dim_mul (count, side), size))
      return NULL;
    parts.dims[2 + axis] = side;
    parts.dims[4 + axis] = count;
  }

  ClikaValue *patches = clika_build_reshape (builder, node->inputs[0], &parts);
  return clika_build_reshape (builder, clika_build_transpose (builder, patches, "014253"), image);
}

static ClikaValue *
lower_response (ClikaBuilder *builder, ClikaNode *node)
{
  const ClikaResponseParams *params = node->params;
  ClikaValue *input = node->inputs[0], *sum = NULL;
  ClikaDim pads[2 * CLIKA_MAX_RANK] = {0};
  ClikaType type = input->type;

  if (type != CLIKA_TYPE_FLOAT32 || params->size > MAX_RESPONSE_CHANNELS)
    return NULL;
  pads[1] = clika_dim ((params->size - 1) / 2);
  pads[input->shape.rank + 1] = clika_dim (params->size / 2);

  ClikaValue *squares = clika_build (builder, "Pad", clika_build (builder, "Mul", input, input),
                                     clika_build_dims (builder, pads, 2 * input->shape.rank));
  for (gint64 i = 0; i < params->size; i++) {
    ClikaValue *shifted = clika_build_slice (builder, squares, 1, clika_dim (i),
                                             clika_dim_add (input->shape.dims[1], clika_dim (i)));

    sum = sum ? clika_build (builder, "Add", sum, shifted) : shifted;
  }
  sum = clika_build_by (builder, "Mul", sum, type, params->alpha / (double) params->size);
  sum = clika_build_by (builder, "Add", sum, type, params->bias);
  return clika_build (builder, "Mul", input,
                      clika_build_by (builder, "Pow", sum, type, -params->beta));
}

/* Exporters spell GroupNormalization before opset 18 as an InstanceNormalization between reshapes,
 * which would take the channels of a pixel apart. */
static ClikaValue *
lower_regrouping (ClikaBuilder *builder, ClikaNode *node)
{
  const ClikaNode *norm = clika_match_private (node->inputs[0], "InstanceNormalization");
  const ClikaNode *grouping = norm ? clika_match_private (norm->inputs[0], "Reshape") : NULL;
  const ClikaShape *shape = &node->outputs[0]->shape;

  if (!grouping || shape->rank < 3 || !clika_keeps_shape (node, grouping->inputs[0]) ||
      !clika_dim_equal (norm->inputs[0]->shape.dims[0], shape->dims[0]))
    return NULL;

  gint64 groups = clika_dim_fix (norm->inputs[0]->shape.dims[1]);
  if (groups == 0 || clika_dim_fix (shape->dims[1]) % groups != 0)
    return NULL;

  ClikaValue *result = clika_build (builder, "GroupNormalization", grouping->inputs[0],
                                    norm->inputs[CLIKA_NORM_SCALE], norm->inputs[CLIKA_NORM_BIAS]);
  /* The last opset with a scale and a bias for each group. */
  result->producer->opset = 20;
  clika_build_with_int (builder, result, "num_groups", groups);
  return clika_build_with_float (builder, result, "epsilon",
                                 ((const ClikaGroupNormParams *) norm->params)->epsilon);
}

static ClikaValue *
lower_fill (ClikaBuilder *builder, ClikaNode *node)
{
  ClikaTensor *given = clika_attribute_tensor (node, "value");
  ClikaValue *element =
      given ? clika_graph_add_constant (builder->graph, node->name, clika_tensor_ref (given))
            : clika_build_scalar (builder, CLIKA_TYPE_FLOAT32, 0);

  return expand_to (builder, clika_build_reshape (builder, element, &(ClikaShape){0}),
                    &node->outputs[0]->shape);
}

/* Detectors that rank all their classes at once take an index apart with this. */
static ClikaValue *
lower_modulo (ClikaBuilder *builder, ClikaNode *node)
{
  ClikaValue *dividend = node->inputs[0], *divisor = node->inputs[1];

  if (dividend->type != CLIKA_TYPE_INT64 || clika_attribute_int (node, "fmod", 0) ||
      !divisor->constant || clika_value_count (divisor) != 1 ||
      clika_value_float_element (divisor, 0) <= 0)
    return NULL;

  ClikaValue *rest = clika_build (
      builder, "Sub", dividend,
      clika_build (builder, "Mul", clika_build (builder, "Div", dividend, divisor), divisor));
  return clika_build (builder, "Where", clika_build_by (builder, "Less", rest, dividend->type, 0),
                      clika_build (builder, "Add", rest, divisor), rest);
}

gboolean
clika_rewrite_lower (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  static const struct {
    const char *op;
    Lowering lower;
  } lowerings[] = {
      {"Col2Im", lower_patches},      {"ConstantOfShape", lower_fill},
      {"DepthToSpace", lower_blocks}, {"LRN", lower_response},
      {"Mod", lower_modulo},          {"Reshape", lower_regrouping},
      {"SpaceToDepth", lower_blocks}, {"Tile", lower_tile},
  };
  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *result = NULL;

  for (gsize i = 0; !result && i < G_N_ELEMENTS (lowerings); i++)
    if (clika_node_is (node, lowerings[i].op))
      result = lowerings[i].lower (&builder, node);
  return clika_builder_replace (&builder, result, error);
}
