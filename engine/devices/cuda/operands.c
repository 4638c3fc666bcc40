#include "engine/devices/cuda/cuda.h"

G_STATIC_ASSERT (CLIKA_CUDA_MAX_RANK == CLIKA_MAX_RANK);

ClikaCudaImage
clika_cuda_image (const ClikaView *view)
{
  if (!view)
    return (ClikaCudaImage){0};
  return (ClikaCudaImage){clika_view_to_image (view), view->type == CLIKA_TYPE_FLOAT16};
}

gboolean
clika_cuda_find_type (ClikaType type, ClikaCudaType *found)
{
  static const ClikaType types[] = {
      [CLIKA_CUDA_FLOAT32] = CLIKA_TYPE_FLOAT32, [CLIKA_CUDA_FLOAT16] = CLIKA_TYPE_FLOAT16,
      [CLIKA_CUDA_INT32] = CLIKA_TYPE_INT32,     [CLIKA_CUDA_INT64] = CLIKA_TYPE_INT64,
      [CLIKA_CUDA_INT8] = CLIKA_TYPE_INT8,       [CLIKA_CUDA_UINT8] = CLIKA_TYPE_UINT8};

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if (types[i] == (type == CLIKA_TYPE_BOOL ? CLIKA_TYPE_UINT8 : type)) {
      *found = i;
      return TRUE;
    }
  return FALSE;
}

ClikaCudaOperand
clika_cuda_operand (const ClikaView *view)
{
  ClikaCudaOperand operand = {0};

  if (!view || !clika_cuda_find_type (view->type, &operand.type))
    return operand;
  operand.data = view->data;
  for (guint axis = 0; axis < view->rank; axis++)
    operand.strides[axis] = view->shape[axis] > 1 ? (int) view->strides[axis] : 0;
  return operand;
}

ClikaCudaLoops
clika_cuda_loops (const ClikaView *views, guint n_views)
{
  ClikaCudaLoops loops = {.rank = (int) views->rank};

  for (guint axis = 0; axis < views->rank; axis++)
    loops.sizes[axis] = (int) views->shape[axis];
  for (guint i = 0; i < n_views; i++)
    loops.operands[i] = clika_cuda_operand (&views[i]);
  return loops;
}

ClikaCudaLoops
clika_cuda_simplest_loops (ClikaView *views, guint n_views)
{
  clika_views_simplify (views, n_views);
  return clika_cuda_loops (views, n_views);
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
