#include "engine/devices/cuda/cuda.h"

G_STATIC_ASSERT (CLIKA_CUDA_MAX_RANK == CLIKA_MAX_RANK);

ClikaCudaImage
clika_cuda_image (const ClikaView *view)
{
  if (!view)
    return (ClikaCudaImage){0};
  return (ClikaCudaImage){clika_view_to_image (view), view->type == CLIKA_TYPE_FLOAT16};
}

ClikaCudaOperand
clika_cuda_operand (const ClikaView *view)
{
  ClikaCudaOperand operand = {.data = view->data, .half = view->type == CLIKA_TYPE_FLOAT16};
  for (guint axis = 0; axis < view->rank; axis++)
    operand.strides[axis] = view->shape[axis] > 1 ? (int) view->strides[axis] : 0;
  return operand;
}

ClikaCudaShape
clika_cuda_shape (const ClikaView *view)
{
  ClikaCudaShape shape = {.rank = (int) view->rank};
  for (guint axis = 0; axis < view->rank; axis++)
    shape.sizes[axis] = (int) view->shape[axis];
  return shape;
}

ClikaCudaWindow
clika_cuda_window (const ClikaWindow *window, const gint64 *dim_values)
{
  ClikaCudaWindow result = {.kernel = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};

  for (guint axis = 0, to = 2 - window->rank; axis < window->rank; axis++, to++) {
    result.kernel[to] = (int) window->kernel[axis];
    result.stride[to] = (int) window->stride[axis];
    result.dilation[to] = (int) window->dilation[axis];
    result.pad_begin[to] = (int) clika_dim_evaluate (window->pad_begin[axis], dim_values);
    result.pad_end[to] = (int) clika_dim_evaluate (window->pad_end[axis], dim_values);
  }
  return result;
}

gboolean
clika_cuda_takes_window (const ClikaWindow *window, const ClikaValue *input)
{
  ClikaDim limit = clika_dim (1 << 14), least = clika_dim (-(1 << 14));

  for (guint axis = 0; axis < window->rank; axis++) {
    ClikaDim begin = window->pad_begin[axis], end = window->pad_end[axis];
    gint64 largest = MAX (window->kernel[axis], MAX (window->stride[axis], window->dilation[axis]));
    if (largest >= limit.hint || !clika_dim_less (clika_dim_max (begin, end), limit) ||
        !clika_dim_less (least, clika_dim_min (begin, end)) ||
        !clika_dim_less (input->shape.dims[axis + 2], clika_dim (1 << 30)))
      return FALSE;
  }
  return window->rank <= 2;
}
