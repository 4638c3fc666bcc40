/* Runs a node at compile time, on its reference kernel. */
#include "engine/graph/layout.h"
#include "engine/operators/match.h"
#include "engine/operators/operator.h"
#include "engine/passes/passes.h"

static void
copy_view (const ClikaNode *node, guint index, const ClikaView *input, const ClikaView *output)
{
  ClikaLayout layout;
  ClikaView from = *output;

  clika_layout_make_compact (&layout, &node->inputs[0]->shape, NULL);
  clika_layout_follow (&layout, node, index);
  from.data = (char *) input->data + layout.offset.hint * (gint64) clika_type_size (input->type);
  for (guint axis = 0; axis < from.rank; axis++)
    from.strides[axis] = layout.strides[axis].hint;
  clika_view_copy (output, &from);
}

gboolean
clika_node_fold (ClikaNode *node, GError **error)
{
  g_autofree ClikaView *inputs = g_new0 (ClikaView, node->n_inputs);
  g_autofree ClikaView *outputs = g_new0 (ClikaView, node->n_outputs);
  gboolean has_work = FALSE;

  for (guint i = 0; i < node->n_inputs; i++)
    if (clika_node_reads (node, i))
      inputs[i] = clika_view_of_tensor (node->inputs[i]->constant);

  for (guint i = 0; i < node->n_outputs; i++) {
    ClikaValue *output = node->outputs[i];
    if (!output)
      continue;
    ClikaView shape = clika_value_to_view (output, NULL);
    ClikaTensor *tensor = clika_tensor_new (shape.type, shape.rank, shape.shape, error);
    if (!tensor)
      return FALSE;
    clika_value_set_constant (output, tensor);
    outputs[i] = clika_view_of_tensor (tensor);
    if (clika_tensor_get_count (tensor) == 0)
      continue;
    if (clika_node_is_view (node))
      copy_view (node, i, &inputs[0], &outputs[i]);
    else
      has_work = TRUE;
  }

  ClikaCall call = {.params = node->params,
                    .n_inputs = node->n_inputs,
                    .n_outputs = node->n_outputs,
                    .inputs = inputs,
                    .outputs = outputs};
  if (!has_work)
    return TRUE;

  gint64 scratch_size = node->op->scratch_size ? (gint64) node->op->scratch_size (&call) : 0;
  g_autoptr (ClikaTensor) scratch = clika_tensor_new (CLIKA_TYPE_UINT8, 1, &scratch_size, error);
  if (!scratch)
    return FALSE;
  call.scratch = clika_tensor_get_data (scratch);
  return node->op->reference (&call, error);
}
