/* Moves activations and residual sums into the convolutions that feed them, where they happen in
 * registers. */
#include "engine/operators/convolution.h"
#include "engine/passes/rewrite.h"

/* How many reshapes, transposes and concatenations an activation is moved through. */
#define MAX_DEPTH 4

static gboolean
is_transposed (const ClikaNode *node)
{
  return clika_node_is (node, "ConvTranspose") || clika_node_is (node, "clika.FusedConvTranspose");
}

/* The convolution that gives @value to one user alone, or NULL. */
static ClikaNode *
match_convolution (const ClikaValue *value)
{
  ClikaNode *node = value->producer;
  gboolean convolves = clika_node_is (node, "Conv") || clika_node_is (node, "clika.FusedConv") ||
                       is_transposed (node);
  return convolves && clika_value_sole_user (value) && value->type == CLIKA_TYPE_FLOAT32 ? node
                                                                                         : NULL;
}

static ClikaEpilogue *
get_epilogue (const ClikaNode *conv)
{
  return &((ClikaConvParams *) conv->params)->epilogue;
}

static void
make_fused (ClikaNode *conv)
{
  clika_node_become (conv, is_transposed (conv) ? "clika.FusedConvTranspose" : "clika.FusedConv");
}

/* Whether every element of @value comes straight from convolutions with no activation yet. If
 * @activation is not NULL, they get it. */
static gboolean
reach_convolutions (const ClikaValue *value, guint depth, const ClikaActivation *activation)
{
  ClikaNode *node = match_convolution (value);

  if (node) {
    if (get_epilogue (node)->activation.kind != CLIKA_ACTIVATION_NONE)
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
    return reach_convolutions (node->inputs[0], depth + 1, activation);
  if (!clika_node_is (node, "Concat"))
    return FALSE;
  for (guint i = 0; i < node->n_inputs; i++)
    if (!reach_convolutions (node->inputs[i], depth + 1, activation))
      return FALSE;
  return TRUE;
}

static void
fuse_residual (ClikaGraph *graph, ClikaNode *add)
{
  for (guint side = 0; side < 2; side++) {
    ClikaValue *sum = add->inputs[side], *residual = add->inputs[1 - side];
    ClikaNode *conv = match_convolution (sum);
    if (!conv || clika_node_input (conv, CLIKA_CONV_RESIDUAL) ||
        !clika_shape_equal (&sum->shape, &residual->shape))
      continue;

    make_fused (conv);
    get_epilogue (conv)->residual_first = FALSE;
    clika_node_set_input (conv, CLIKA_CONV_RESIDUAL, residual);
    /* The residual may be computed later than the convolution was. */
    g_queue_unlink (&graph->nodes, &conv->link);
    g_queue_insert_before_link (&graph->nodes, &add->link, &conv->link);
    clika_graph_bypass (graph, add, sum);
    return;
  }
}

gboolean
clika_rewrite_fuse_epilogue (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  ClikaActivation activation;

  if (clika_node_is (node, "Add")) {
    fuse_residual (graph, node);
  } else if (clika_node_as_activation (node, &activation) &&
             reach_convolutions (node->inputs[0], 0, NULL)) {
    reach_convolutions (node->inputs[0], 0, &activation);
    clika_graph_bypass (graph, node, node->inputs[0]);
  }
  return TRUE;
}
