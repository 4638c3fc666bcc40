/* On a map that is smaller than a convolution's window, the outer taps only ever meet padding. They
 * are cut from the weights, which saves both their arithmetic and their room in the cache. */
#include "engine/operators/builder.h"
#include "engine/operators/convolution.h"
#include "engine/passes/rewrite.h"

/* The taps along @axis that reach the input from some output: @first to before @end. */
static void
find_live_taps (const ClikaNode *node, guint axis, gint64 *first, gint64 *end)
{
  const ClikaWindow *window = &((const ClikaConvParams *) node->params)->window;
  gint64 pad = window->pad_begin[axis].hint, dilation = window->dilation[axis];
  gint64 travel = (node->outputs[0]->shape.dims[2 + axis].hint - 1) * window->stride[axis];
  gint64 reach = pad + node->inputs[CLIKA_CONV_INPUT]->shape.dims[2 + axis].hint;

  *first = (MAX (pad - travel, 0) + dilation - 1) / dilation;
  *end = MIN ((reach + dilation - 1) / dilation, window->kernel[axis]);
}

static gboolean
trim_axis (ClikaGraph *graph, ClikaNode *node, guint axis, GError **error)
{
  ClikaWindow *window = &((ClikaConvParams *) node->params)->window;
  gint64 first, end;

  find_live_taps (node, axis, &first, &end);
  /* A dilated first tap may start inside the input, and a pad cannot be negative. */
  first = MIN (first, window->pad_begin[axis].hint / window->dilation[axis]);
  if (first >= end || end - first == window->kernel[axis])
    return TRUE;

  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaValue *weights = clika_build_slice (&builder, node->inputs[CLIKA_CONV_WEIGHTS],
                                           (int) (2 + axis), clika_dim (first), clika_dim (end));
  if (!clika_builder_infer (&builder, error))
    return FALSE;

  /* The plan now holds for this size only. */
  clika_dim_fix (node->inputs[CLIKA_CONV_INPUT]->shape.dims[2 + axis]);
  gint64 end_pad = clika_dim_fix (window->pad_end[axis]);
  window->pad_begin[axis] =
      clika_dim (clika_dim_fix (window->pad_begin[axis]) - first * window->dilation[axis]);
  window->pad_end[axis] =
      clika_dim (MAX (end_pad - (window->kernel[axis] - end) * window->dilation[axis], 0));
  window->kernel[axis] = end - first;
  clika_node_set_input (node, CLIKA_CONV_WEIGHTS, weights);
  return TRUE;
}

gboolean
clika_rewrite_trim_taps (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "Conv") || !node->inputs[CLIKA_CONV_WEIGHTS]->constant)
    return TRUE;
  for (guint axis = 0; axis < ((const ClikaConvParams *) node->params)->window.rank; axis++)
    if (!trim_axis (graph, node, axis, error))
      return FALSE;
  return TRUE;
}
