/* A depthwise layer that is followed by the usual 2x2 maximum keeps its results in registers until
 * they are pooled. Both do little but move memory. */
#include "engine/operators/convolution.h"
#include "engine/passes/channels.h"

/* A vector of them, in every instruction set. */
#define MIN_CHANNELS 16

static gboolean
is_square (const ClikaWindow *window, gint64 kernel, gint64 stride)
{
  for (guint axis = 0; axis < window->rank; axis++)
    if (window->kernel[axis] != kernel || window->stride[axis] != stride ||
        window->dilation[axis] != 1)
      return FALSE;
  return window->rank == 2;
}

static gboolean
halves_map (const ClikaNode *pool)
{
  const ClikaWindow *window = pool->params;

  if (!clika_node_is_plain_pool (pool) || !is_square (window, 2, 2))
    return FALSE;
  for (guint axis = 0; axis < 2; axis++)
    if (!clika_dim_equal (window->pad_begin[axis], clika_dim (0)) ||
        clika_dim_less (pool->inputs[0]->shape.dims[2 + axis],
                        clika_dim_mul (pool->outputs[0]->shape.dims[2 + axis], clika_dim (2))))
      return FALSE;
  return TRUE;
}

/* The activation will come after the maximum, so it must keep the order of its inputs. */
static gboolean
can_pool (const ClikaNode *conv)
{
  const ClikaConvParams *params = conv->params;
  ClikaActivationKind kind = params->epilogue.activation.kind;
  const ClikaShape *weights = &conv->inputs[CLIKA_CONV_WEIGHTS]->shape;

  return !clika_node_is_transposed_convolution (conv) && clika_layer_has_constant_floats (conv) &&
         is_square (&params->window, 3, 1) && params->groups >= MIN_CHANNELS &&
         weights->dims[0].hint == params->groups && weights->dims[1].hint == 1 &&
         !clika_node_input (conv, CLIKA_CONV_RESIDUAL) &&
         (kind == CLIKA_ACTIVATION_NONE || kind == CLIKA_ACTIVATION_CLIP);
}

gboolean
clika_rewrite_fuse_pool (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  if (!clika_node_is (node, "MaxPool"))
    return TRUE;

  ClikaValue *map = node->inputs[0];
  ClikaNode *conv = map->producer;
  if (!clika_node_is_convolution (conv) || !clika_value_sole_user (map) || !can_pool (conv) ||
      !halves_map (node))
    return TRUE;

  ClikaWindow *window = &((ClikaConvParams *) conv->params)->window;
  for (guint axis = 0; axis < 2; axis++) {
    window->kernel[axis]++;
    window->stride[axis] = 2;
  }
  clika_node_become (conv, "clika.PooledConv");
  map->shape = node->outputs[0]->shape;
  clika_graph_bypass (graph, node, map);
  return TRUE;
}
