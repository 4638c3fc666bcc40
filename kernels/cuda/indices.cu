/* Reading at indices, and making them. */
#include "kernels/cuda/walk.cuh"

struct Gather {
  Walk<3> walk;
  int depth, step;
  int sizes[CLIKA_CUDA_MAX_RANK], strides[CLIKA_CUDA_MAX_RANK];
  int *overflowed, *bad_index;
};

static __global__ void
gather_element (const __grid_constant__ Gather args)
{
  const Numbers &to = args.walk.operands[0], &from = args.walk.operands[1];
  auto at = args.walk.find (clamp_thread (args.walk.count));

  await_inputs ();
  if (global_thread () >= args.walk.count)
    return;

  for (int i = 0; i < args.depth; i++) {
    int64_t index = args.walk.operands[2].get_integer (at.of[2] + i * args.step);
    index += index < 0 ? args.sizes[i] : 0;
    if (index >= 0 && index < args.sizes[i])
      at.of[1] += (int) index * args.strides[i];
    else
      *args.bad_index = 1;
  }
  if (to.are_floats ())
    to.floats ().set (at.of[0], from.floats ().get (at.of[1]), args.overflowed);
  else
    to.set_integer (at.of[0], from.get_integer (at.of[1]));
}

void
gather (ClikaCudaQueue *queue, const ClikaCudaGather *from)
{
  Gather args = {Walk<3> (from->loops), from->depth,     from->step, {}, {},
                 queue->overflowed,     queue->bad_index};

  std::copy_n (from->sizes, from->depth, args.sizes);
  std::copy_n (from->strides, from->depth, args.strides);
  launch_threads (queue, gather_element, args.walk.count, args);
}

struct Range : ClikaCudaRange {
  int *overflowed;
};

static __global__ void
count_up (const __grid_constant__ Range args)
{
  Numbers to = {args.output.data, args.output.type};
  int i = clamp_thread (args.count), offset = i * args.output.strides[0];

  await_inputs ();
  if (global_thread () >= args.count)
    return;
  if (to.are_floats ())
    to.floats ().set (offset, args.float_start + i * args.float_step, args.overflowed);
  else
    to.set_integer (offset, args.start + i * args.step);
}

void
fill_range (ClikaCudaQueue *queue, const ClikaCudaRange *range)
{
  launch_threads (queue, count_up, range->count, Range{*range, queue->overflowed});
}
