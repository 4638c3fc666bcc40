/* Moves activations and residual sums into the layers that feed them, where they happen in
 * registers. A layer is a convolution or a MatMul with a constant matrix, which also takes a bias.
 */
#include "engine/operators/int8.h"
#include "engine/operators/matrix.h"
#include "engine/operators/transpose.h"
#include "engine/passes/rewrite.h"

/* How many reshapes, transposes and concatenations an activation or a sum is moved through. */
#define MAX_DEPTH 4

#define RESIDUAL CLIKA_CONV_RESIDUAL
G_STATIC_ASSERT ((int) CLIKA_PRODUCT_RESIDUAL == RESIDUAL);

/* The layer that gives @value to one user alone, or NULL. */
static ClikaNode *
match_layer (const ClikaValue *value)
{
  ClikaNode *node = value->producer;
  gboolean is_layer = clika_node_is_convolution (node) || clika_node_is_linear (node) ||
                      clika_node_is_int8_layer (node);
  return is_layer && clika_value_sole_user (value) && value->type == CLIKA_TYPE_FLOAT32 ? node
                                                                                        : NULL;
}

/* Not for a plain MatMul, which has no params. */
static ClikaEpilogue *
get_epilogue (const ClikaNode *layer)
{
  return clika_node_is_linear (layer) ? &((ClikaGemmParams *) layer->params)->epilogue
                                      : &((ClikaConvParams *) layer->params)->epilogue;
}

/* Whether @node, which may be NULL, shows all of its input in another shape or order. */
static gboolean
rearranges (const ClikaNode *node)
{
  return node && ((node->op->tags & CLIKA_OPERATOR_RESHAPES) || clika_node_is (node, "Transpose"));
}

/* Whether every element of @value comes straight from layers with no activation yet. If
 * @activation is not NULL, they get it. */
static gboolean
reach_layers (const ClikaValue *value, guint depth, const ClikaActivation *activation)
{
  ClikaNode *node = match_layer (value);

  if (node) {
    if (!clika_node_is (node, "MatMul") &&
        get_epilogue (node)->activation.kind != CLIKA_ACTIVATION_NONE)
      return FALSE;
    if (activation) {
      clika_layer_make_fused (node);
      *get_epilogue (node) = (ClikaEpilogue){*activation, .residual_first = TRUE};
    }
    return TRUE;
  }

  node = value->producer;
  if (!node || depth == MAX_DEPTH || !clika_value_sole_user (value))
    return FALSE;
  if (rearranges (node))
    return reach_layers (node->inputs[0], depth + 1, activation);
  if (!clika_node_is (node, "Concat"))
    return FALSE;
  for (guint i = 0; i < node->n_inputs; i++)
    if (!reach_layers (node->inputs[i], depth + 1, activation))
      return FALSE;
  return TRUE;
}

static gboolean
is_bare_product (const ClikaNode *layer)
{
  return clika_node_is (layer, "MatMul") ||
         (clika_node_is (layer, "clika.Int8MatMul") && !layer->inputs[CLIKA_PRODUCT_ADDEND] &&
          !layer->inputs[RESIDUAL] &&
          get_epilogue (layer)->activation.kind == CLIKA_ACTIVATION_NONE);
}

static gboolean
fuse_bias (ClikaGraph *graph, ClikaNode *add)
{
  ClikaValue *sum, *bias = clika_match_column_constant (add, &sum);
  ClikaNode *layer = match_layer (sum);

  if (!bias || !is_bare_product (layer))
    return FALSE;
  clika_layer_make_fused (layer);
  clika_node_set_input (layer, CLIKA_PRODUCT_ADDEND, bias);
  clika_graph_bypass (graph, add, sum);
  return TRUE;
}

/* Whether @sum is the result of a layer with no residual, but for up to @n_views rearrangements. */
static gboolean
can_take_residual (const ClikaValue *sum, guint n_views)
{
  const ClikaNode *layer = match_layer (sum);

  if (layer)
    return !clika_node_input (layer, RESIDUAL);
  return n_views > 0 && clika_value_sole_user (sum) && rearranges (sum->producer) &&
         can_take_residual (sum->producer->inputs[0], n_views - 1);
}

/* Shows @value, which has the shape of @view's output, as @view's input is. */
static ClikaValue *
undo_view (ClikaGraph *graph, ClikaNode *next, const ClikaNode *view, ClikaValue *value)
{
  gboolean transposes = clika_node_is (view, "Transpose");
  ClikaNode *inverse = clika_graph_insert (
      graph, next, view->name, transposes ? "Transpose" : "Reshape", value, NULL, view->inputs[0]);

  for (guint axis = 0; transposes && axis < value->shape.rank; axis++)
    ((ClikaTransposeParams *) inverse->params)
        ->source[((const ClikaTransposeParams *) view->params)->source[axis]] = axis;
  return inverse->outputs[0];
}

static void
give_residual (ClikaGraph *graph, ClikaNode *add, ClikaNode *node, ClikaValue *residual)
{
  if (rearranges (node)) {
    give_residual (graph, add, node->inputs[0]->producer, undo_view (graph, add, node, residual));
  } else {
    clika_layer_make_fused (node);
    get_epilogue (node)->residual_first = FALSE;
    clika_node_set_input (node, RESIDUAL, residual);
  }
  /* The residual may be computed later than the layer was. */
  clika_graph_move_node (graph, node, add);
}

static gboolean
fuse_residual (ClikaGraph *graph, ClikaNode *add, guint n_views)
{
  for (guint side = 0; side < 2; side++) {
    ClikaValue *sum = add->inputs[side], *residual = add->inputs[1 - side];

    /* A rearranged constant would be kept twice. */
    if (can_take_residual (sum, residual->constant ? 0 : n_views) &&
        clika_shape_equal (&sum->shape, &residual->shape)) {
      give_residual (graph, add, sum->producer, residual);
      clika_graph_bypass (graph, add, sum);
      return TRUE;
    }
  }
  return FALSE;
}

gboolean
clika_rewrite_fuse_epilogue (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  ClikaActivation activation;

  if (clika_node_is (node, "Add")) {
    if (!fuse_bias (graph, node) && !fuse_residual (graph, node, 0))
      fuse_residual (graph, node, MAX_DEPTH);
  } else if (clika_node_as_activation (node, &activation) &&
             reach_layers (node->inputs[0], 0, NULL)) {
    reach_layers (node->inputs[0], 0, &activation);
    clika_graph_bypass (graph, node, node->inputs[0]);
  }
  return TRUE;
}
