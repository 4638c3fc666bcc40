/* Operations along a row: softmax, layer normalisation, sums. A row belongs to as many lanes of a
 * warp as suit its length, and is read again from the cache for each pass. */
#include "kernels/cuda/elements.cuh"

struct Rows {
  Walk<2> walk;
  Elements output, input;
  int length, output_step, input_step;
  int lanes; /* a power of two, up to a warp */
  ClikaCudaRowOperation operation;
  const float *gain, *bias;
  float epsilon;
  int *overflowed;
};

static __global__ void
run_row (const __grid_constant__ Rows args)
{
  size_t wanted = global_thread () / args.lanes;
  int lane = threadIdx.x % args.lanes, starts[2];

  /* Lanes past the last row repeat it, since the shuffles need the whole warp. */
  args.walk.find (min (wanted, (size_t) args.walk.count - 1), starts);
  await_inputs ();

  auto reduce = [&] (float result, auto term, auto combine) {
#pragma unroll 4
    for (int i = lane; i < args.length; i += args.lanes)
      result = combine (result, term (args.input.get (starts[1] + i * args.input_step)));
    for (int distance = args.lanes / 2; distance > 0; distance /= 2)
      result = combine (result, __shfl_xor_sync (~0U, result, distance));
    return result;
  };
  auto write = [&] (auto result) {
#pragma unroll 4
    for (int i = lane; i < args.length && wanted < args.walk.count; i += args.lanes)
      args.output.set (starts[0] + i * args.output_step,
                       result (i, args.input.get (starts[1] + i * args.input_step)),
                       args.overflowed);
  };
  auto itself = [] (float x) { return x; };
  auto plus = [] (float a, float b) { return a + b; };

  if (args.operation == CLIKA_CUDA_SOFTMAX) {
    float largest = reduce (-INFINITY, itself, [] (float a, float b) { return maximum (a, b); });
    float gain = 1 / reduce (
                         0, [=] (float x) { return __expf (x - largest); }, plus);
    write ([=] (int, float x) { return __expf (x - largest) * gain; });
    return;
  }

  float sum = reduce (0, itself, plus), mean = sum / args.length;
  if (args.operation == CLIKA_CUDA_LAYER_NORM) {
    float squares = reduce (
        0, [=] (float x) { return (x - mean) * (x - mean); }, plus);
    float gain = rsqrtf (squares / args.length + args.epsilon);
    write ([&] (int i, float x) {
      return (x - mean) * gain * args.gain[i] + (args.bias ? args.bias[i] : 0);
    });
  } else if (wanted < args.walk.count && lane == 0) {
    args.output.set (starts[0], args.operation == CLIKA_CUDA_SUM ? sum : mean, args.overflowed);
  }
}

void
run_rows (ClikaCudaQueue *queue, const ClikaCudaRows *rows)
{
  int last = rows->shape.rank - 1;
  Rows args = {Walk<2> (last, rows->shape.sizes, {&rows->output, &rows->input}),
               {rows->output.data, rows->output.half},
               {rows->input.data, rows->input.half},
               rows->shape.sizes[last],
               rows->output.strides[last],
               rows->input.strides[last],
               1,
               rows->operation,
               rows->gain,
               rows->bias,
               rows->epsilon,
               queue->overflowed};

  while (args.lanes < 32 && 8 * args.lanes <= args.length)
    args.lanes *= 2;
  launch_threads (queue, run_row, (size_t) args.walk.count * args.lanes, args);
}
