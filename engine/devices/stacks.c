#include "engine/devices/stacks.h"

const ClikaGemmParams *
clika_product_get_params (gconstpointer params)
{
  static const ClikaGemmParams plain = {.alpha = 1};
  return params ? params : &plain;
}

static void
insert_axis (ClikaView *view, guint axis)
{
  for (guint i = view->rank++; i > axis; i--) {
    view->shape[i] = view->shape[i - 1];
    view->strides[i] = view->strides[i - 1];
  }
  view->shape[axis] = view->strides[axis] = 1;
}

/* Gives @operand the batch axes of @result. */
static ClikaView
stack_operand (ClikaView operand, gboolean transpose, ClikaView result)
{
  if (transpose)
    operand = (ClikaView){operand.data,
                          operand.type,
                          2,
                          {operand.shape[1], operand.shape[0]},
                          {operand.strides[1], operand.strides[0]}};
  for (guint i = 1; i <= 2; i++)
    result.shape[result.rank - i] = operand.shape[operand.rank - i];
  return clika_view_broadcast (&operand, &result);
}

ClikaStacks
clika_product_get_stacks (const ClikaCall *call)
{
  const ClikaGemmParams *params = clika_product_get_params (call->params);
  ClikaView left = call->inputs[CLIKA_PRODUCT_LEFT], right = call->inputs[CLIKA_PRODUCT_RIGHT],
            result = call->outputs[0];

  if (right.rank == 1) {
    insert_axis (&right, 1);
    insert_axis (&result, result.rank);
  }
  if (left.rank == 1) {
    insert_axis (&left, 0);
    insert_axis (&result, result.rank - 1);
  }
  if (result.rank == 2)
    insert_axis (&result, 0);

  const ClikaView *residual = clika_call_input (call, CLIKA_PRODUCT_RESIDUAL);
  guint axis = result.rank - 3;
  left = stack_operand (left, params->transpose_a, result);
  right = stack_operand (right, params->transpose_b, result);
  return (ClikaStacks){left,
                       right,
                       result,
                       axis,
                       result.shape[axis],
                       result.shape[axis + 1],
                       left.shape[axis + 2],
                       result.shape[axis + 2],
                       residual ? clika_view_broadcast (residual, &result) : (ClikaView){0}};
}

void
clika_stacks_for_each (const ClikaCall *call, const ClikaStacks *stacks, guint n_axes,
                       ClikaStacksFunc func)
{
  gint64 index[CLIKA_MAX_RANK] = {0};
  ClikaStacks part = *stacks;

  do {
    part.left.data = clika_view_at (&stacks->left, index);
    part.right.data = stacks->right.data ? clika_view_at (&stacks->right, index) : NULL;
    part.result.data = clika_view_at (&stacks->result, index);
    part.residual.data = stacks->residual.data ? clika_view_at (&stacks->residual, index) : NULL;
    func (call, &part);
  } while (clika_index_next (index, stacks->result.shape, n_axes));
}

ClikaImage
clika_stack_to_image (const ClikaView *stack)
{
  const gint64 *shape = stack->shape + stack->rank - 3, *strides = stack->strides + stack->rank - 3;

  return (ClikaImage){stack->data, shape[0], 1,          shape[1],  shape[2],
                      strides[0],  0,        strides[1], strides[2]};
}
