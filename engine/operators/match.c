#include "engine/operators/match.h"

#include "engine/graph/layout.h"
#include "engine/operators/convolution.h"
#include "engine/operators/normalization.h"
#include "engine/operators/operator.h"
#include "engine/operators/pad.h"
#include "engine/operators/pooling.h"
#include "engine/operators/reduce.h"
#include "engine/operators/resize.h"
#include "engine/operators/rule.h"
#include "engine/operators/softmax.h"

gboolean
clika_node_is_transposed_convolution (const ClikaNode *node)
{
  return clika_node_is (node, "ConvTranspose") || clika_node_is (node, "clika.FusedConvTranspose");
}

gboolean
clika_node_is_convolution (const ClikaNode *node)
{
  return clika_node_is (node, "Conv") || clika_node_is (node, "clika.FusedConv") ||
         clika_node_is_transposed_convolution (node);
}

gboolean
clika_node_is_resize (const ClikaNode *node)
{
  return clika_node_is (node, "Resize") || clika_node_is (node, "Upsample");
}

gboolean
clika_node_filters_volume (const ClikaNode *node)
{
  if (!clika_node_is_convolution (node) || clika_node_is_transposed_convolution (node))
    return FALSE;

  const ClikaConvParams *params = node->params;
  return params->window.rank == 3 &&
         clika_dim_is (node->inputs[CLIKA_CONV_INPUT]->shape.dims[1], params->groups) &&
         clika_dim_is (node->outputs[0]->shape.dims[1], params->groups);
}

gboolean
clika_node_leads_to (const ClikaNode *node, const char *op_name, guint max_steps)
{
  for (guint step = 0; step < max_steps; step++) {
    const ClikaValue *output = node->n_outputs > 0 ? node->outputs[0] : NULL;

    if (!output || output->uses->len == 0)
      return FALSE;
    node = g_array_index (output->uses, ClikaUse, 0).node;
    /* The name in the file, which a node keeps when it ends a fused formula. */
    if (g_str_equal (node->op_name, op_name))
      return TRUE;
  }
  return FALSE;
}

gboolean
clika_node_reads (const ClikaNode *node, guint index)
{
  return node->inputs[index] && (index >= 32 || !(node->op->shape_inputs >> index & 1));
}

gboolean
clika_node_ignores_elements (const ClikaNode *node, guint index)
{
  return clika_node_is (node, "Shape") || clika_node_is (node, "Size") ||
         (clika_node_is (node, "CastLike") && index == 1);
}

gboolean
clika_node_takes_floats (const ClikaNode *node)
{
  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i] && node->inputs[i]->type != CLIKA_TYPE_FLOAT32)
      return FALSE;
  return TRUE;
}

static const struct {
  const char *op;
  ClikaBinary binary;
} binaries[] = {
    {"Add", CLIKA_BINARY_ADD},      {"Sum", CLIKA_BINARY_ADD},    {"Sub", CLIKA_BINARY_SUBTRACT},
    {"Mul", CLIKA_BINARY_MULTIPLY}, {"Div", CLIKA_BINARY_DIVIDE}, {"Pow", CLIKA_BINARY_POWER},
    {"Max", CLIKA_BINARY_MAX},      {"Min", CLIKA_BINARY_MIN},    {"PRelu", CLIKA_BINARY_PRELU},
};

gboolean
clika_node_as_binary (const ClikaNode *node, ClikaBinary *binary)
{
  if (node->n_inputs != 2 || !node->inputs[1] || !clika_node_takes_floats (node))
    return FALSE;
  for (gsize i = 0; i < G_N_ELEMENTS (binaries); i++) {
    if (g_str_equal (node->op->name, binaries[i].op)) {
      *binary = binaries[i].binary;
      return TRUE;
    }
  }
  return FALSE;
}

gboolean
clika_node_as_activation (const ClikaNode *node, ClikaActivation *activation)
{
  return node && node->op->as_activation && node->inputs[0]->type == CLIKA_TYPE_FLOAT32 &&
         node->op->as_activation (node, activation);
}

static gboolean
leaves_axis_alone (const ClikaNode *node, guint axis)
{
  const ClikaResizeParams *params = node->params;

  return (params->scale[axis] == 1 || params->scale[axis] == 0) &&
         clika_dim_equal (node->inputs[0]->shape.dims[axis], node->outputs[0]->shape.dims[axis]);
}

static gboolean
resizes_space (const ClikaNode *node)
{
  return node->inputs[0]->shape.rank >= 3 &&
         ((const ClikaResizeParams *) node->params)->coordinates !=
             CLIKA_COORDINATES_TF_CROP_AND_RESIZE &&
         leaves_axis_alone (node, 0) && leaves_axis_alone (node, 1);
}

gboolean
clika_node_resizes_image (const ClikaNode *node)
{
  const ClikaResizeParams *params = node->params;

  return params->interpolation != CLIKA_INTERPOLATION_CUBIC && !params->antialias &&
         node->inputs[0]->shape.rank <= 4 && resizes_space (node);
}

gboolean
clika_node_resizes_space (const ClikaNode *node)
{
  return node->inputs[0]->type == CLIKA_TYPE_FLOAT32 && resizes_space (node);
}

gboolean
clika_node_is_filtering_resize (const ClikaNode *node)
{
  return ((const ClikaResizeParams *) node->params)->interpolation != CLIKA_INTERPOLATION_NEAREST &&
         node->inputs[0]->shape.rank == 4 && clika_node_resizes_space (node);
}

gboolean
clika_node_is_plain_resize (const ClikaNode *node)
{
  return node->inputs[0]->type == CLIKA_TYPE_FLOAT32 && clika_node_resizes_image (node);
}

gboolean
clika_node_resizes_to_nearest (const ClikaNode *node)
{
  return ((const ClikaResizeParams *) node->params)->interpolation == CLIKA_INTERPOLATION_NEAREST &&
         clika_node_resizes_image (node);
}

gboolean
clika_node_pools_image (const ClikaNode *node)
{
  const ClikaPoolParams *params = node->params;
  gboolean wants_indices = node->n_outputs > 1 && node->outputs[1];

  return params->window.rank <= 2 && !wants_indices;
}

gboolean
clika_node_is_plain_pool (const ClikaNode *node)
{
  return clika_node_takes_floats (node) && clika_node_pools_image (node);
}

gboolean
clika_node_is_reduction (const ClikaNode *node)
{
  return g_str_has_prefix (node->op->name, "Reduce");
}

gboolean
clika_node_reduces_range (const ClikaNode *node)
{
  static const char *const ops[] = {"GlobalAveragePool", "GlobalMaxPool", "ReduceMax",
                                    "ReduceMean",        "ReduceSum",     NULL};

  if (!g_strv_contains (ops, node->op->name) || node->inputs[0]->type != CLIKA_TYPE_FLOAT32)
    return FALSE;

  const ClikaShape *shape = &node->inputs[0]->shape;
  guint axes = ((const ClikaReduceParams *) node->params)->axes;
  guint from_zero = axes ? axes >> g_bit_nth_lsf (axes, -1) : 0;

  return axes && (from_zero & (from_zero + 1)) == 0 &&
         clika_dim_less (clika_dim (0), clika_shape_product (shape, 0, shape->rank));
}

gboolean
clika_node_reduces_pixels (const ClikaNode *node)
{
  return clika_node_reduces_range (node) && node->inputs[0]->shape.rank == 4 &&
         ((const ClikaReduceParams *) node->params)->axes == (1U << 2 | 1U << 3);
}

gboolean
clika_node_is_softmax_of_one_axis (const ClikaNode *node)
{
  const ClikaSoftmaxParams *params = node->params;

  return clika_node_takes_floats (node) && params->end_axis == params->axis + 1;
}

/* Whether @value, if present, has one element for each that is normalised, and no more. */
static gboolean
spans_normalized_axes (const ClikaNode *node, const ClikaValue *value)
{
  const ClikaShape *input = &node->inputs[CLIKA_NORM_INPUT]->shape;
  guint n_axes = input->rank - ((const ClikaLayerNormParams *) node->params)->axis;

  if (!value)
    return TRUE;

  guint rank = value->shape.rank, first = rank - MIN (rank, n_axes);
  return clika_dim_equal (clika_shape_product (&value->shape, 0, first), clika_dim (1)) &&
         clika_dim_equal (clika_shape_product (&value->shape, first, rank),
                          clika_shape_product (input, input->rank - n_axes, input->rank));
}

gboolean
clika_node_is_plain_layer_norm (const ClikaNode *node)
{
  for (guint i = 1; i < node->n_outputs; i++)
    if (node->outputs[i])
      return FALSE;
  return clika_node_takes_floats (node) &&
         spans_normalized_axes (node, node->inputs[CLIKA_NORM_SCALE]) &&
         spans_normalized_axes (node, clika_node_input (node, CLIKA_NORM_BIAS));
}

gboolean
clika_node_is_constant_pad (const ClikaNode *node)
{
  const ClikaPadParams *params = node->params;

  return params->mode == CLIKA_PAD_CONSTANT && node->inputs[0]->type == CLIKA_TYPE_FLOAT32;
}

gboolean
clika_value_has_elements (const ClikaValue *value)
{
  return clika_dim_less (clika_dim (0), clika_shape_product (&value->shape, 0, value->shape.rank));
}

gboolean
clika_node_is_composite (ClikaNode *node)
{
  return node->op->expand && (!node->op->is_composite || node->op->is_composite (node));
}

gboolean
clika_node_is_view (const ClikaNode *node)
{
  return node->op->view || (node->op->tags & CLIKA_OPERATOR_RESHAPES);
}

gboolean
clika_layout_follow (ClikaLayout *layout, const ClikaNode *node, guint index)
{
  if (!node->op->view)
    return clika_layout_reshape (layout, &node->inputs[0]->shape, &node->outputs[index]->shape);
  node->op->view (node, index, layout);
  return TRUE;
}
