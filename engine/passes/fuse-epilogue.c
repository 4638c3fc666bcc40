/* Moves activations and residual sums into the layers that feed them, where they happen in
 * registers. A layer is a convolution or a MatMul with a constant matrix, which also takes a bias.
 */
#include "engine/operators/int8.h"
#include "engine/operators/matrix.h"
#include "engine/passes/rewrite.h"

/* How many reshapes, transposes and concatenations an activation is moved through. */
#define MAX_DEPTH 4

#define RESIDUAL CLIKA_CONV_RESIDUAL
G_STATIC_ASSERT ((int) CLIKA_PRODUCT_RESIDUAL == RESIDUAL);

static gboolean
is_product (const ClikaNode *node)
{
  if (!clika_node_is (node, "MatMul"))
    return clika_node_is (node, "clika.FusedMatMul");

  const ClikaValue *right = node->inputs[CLIKA_PRODUCT_RIGHT];
  return right->constant && right->shape.rank == 2 && clika_value_has_elements (right);
}

/* The layer that gives @value to one user alone, or NULL. */
static ClikaNode *
match_layer (const ClikaValue *value)
{
  ClikaNode *node = value->producer;
  gboolean is_layer =
      clika_node_is_convolution (node) || is_product (node) || clika_node_is_int8_layer (node);
  return is_layer && clika_value_sole_user (value) && value->type == CLIKA_TYPE_FLOAT32 ? node
                                                                                        : NULL;
}

/* Not for a plain MatMul, which has no params. */
static ClikaEpilogue *
get_epilogue (const ClikaNode *layer)
{
  return is_product (layer) ? &((ClikaGemmParams *) layer->params)->epilogue
                            : &((ClikaConvParams *) layer->params)->epilogue;
}

static void
make_fused (ClikaNode *layer)
{
  if (clika_node_is (layer, "MatMul")) {
    clika_node_become (layer, "clika.FusedMatMul");
    layer->params = g_memdup2 (&(ClikaGemmParams){.alpha = 1, .beta = 1}, sizeof (ClikaGemmParams));
  } else if (clika_node_is_convolution (layer)) {
    clika_convolution_make_fused (layer);
  }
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
      make_fused (node);
      *get_epilogue (node) = (ClikaEpilogue){*activation, .residual_first = TRUE};
    }
    return TRUE;
  }

  node = value->producer;
  if (!node || depth == MAX_DEPTH || !clika_value_sole_user (value))
    return FALSE;
  if ((node->op->tags & CLIKA_OPERATOR_RESHAPES) || clika_node_is (node, "Transpose"))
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
  make_fused (layer);
  clika_node_set_input (layer, CLIKA_PRODUCT_ADDEND, bias);
  clika_graph_bypass (graph, add, sum);
  return TRUE;
}

static void
fuse_residual (ClikaGraph *graph, ClikaNode *add)
{
  for (guint side = 0; side < 2; side++) {
    ClikaValue *sum = add->inputs[side], *residual = add->inputs[1 - side];
    ClikaNode *layer = match_layer (sum);
    if (!layer || clika_node_input (layer, RESIDUAL) ||
        !clika_shape_equal (&sum->shape, &residual->shape))
      continue;

    make_fused (layer);
    get_epilogue (layer)->residual_first = FALSE;
    clika_node_set_input (layer, RESIDUAL, residual);
    /* The residual may be computed later than the layer was. */
    clika_graph_move_node (graph, layer, add);
    clika_graph_bypass (graph, add, sum);
    return;
  }
}

gboolean
clika_rewrite_fuse_epilogue (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  ClikaActivation activation;

  /* A product's scale can be folded only now that it has its bias. */
  if (clika_node_is (node, "Mul"))
    return clika_rewrite_fold_affine (graph, node, error);
  if (clika_node_is (node, "Add")) {
    if (!fuse_bias (graph, node))
      fuse_residual (graph, node);
  } else if (clika_node_as_activation (node, &activation) &&
             reach_layers (node->inputs[0], 0, NULL)) {
    reach_layers (node->inputs[0], 0, &activation);
    clika_graph_bypass (graph, node, node->inputs[0]);
  }
  return TRUE;
}
