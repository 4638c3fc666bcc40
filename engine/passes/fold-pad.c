/* A Pad with zeros before a convolution becomes the convolution's own padding. */
#include "engine/operators/convolution.h"
#include "engine/operators/pad.h"
#include "engine/passes/rewrite.h"

static gboolean
only_surrounds_with_zeros (const ClikaNode *pad)
{
  const ClikaPadParams *params = pad->params;
  ClikaDim zero = clika_dim (0);

  if (params->mode != CLIKA_PAD_CONSTANT || params->value != 0)
    return FALSE;
  for (guint axis = 0; axis < pad->inputs[0]->shape.rank; axis++) {
    ClikaDim begin = params->begin[axis], end = params->end[axis];
    if (clika_dim_less (clika_dim_min (begin, end), zero) ||
        (axis < 2 && clika_dim_less (zero, clika_dim_max (begin, end))) ||
        clika_dim_equal (pad->inputs[0]->shape.dims[axis], zero))
      return FALSE;
  }
  return TRUE;
}

gboolean
clika_rewrite_fold_pad (G_GNUC_UNUSED ClikaGraph *graph, ClikaNode *node,
                        G_GNUC_UNUSED GError **error)
{
  const ClikaNode *pad = clika_node_is (node, "Conv") ? node->inputs[0]->producer : NULL;
  if (!clika_node_is (pad, "Pad") || !only_surrounds_with_zeros (pad))
    return TRUE;

  const ClikaPadParams *params = pad->params;
  ClikaWindow *window = &((ClikaConvParams *) node->params)->window;
  for (guint axis = 0; axis < window->rank; axis++) {
    window->pad_begin[axis] = clika_dim_add (window->pad_begin[axis], params->begin[axis + 2]);
    window->pad_end[axis] = clika_dim_add (window->pad_end[axis], params->end[axis + 2]);
  }
  clika_node_set_input (node, CLIKA_CONV_INPUT, pad->inputs[0]);
  return TRUE;
}
