/* What the convolution kernels share: the layout of packed weights, and the epilogue. */
#pragma once

#include "kernels/cuda/elements.cuh"

/* The float16 elements in a row of a tile in shared memory. */
constexpr int PANEL = 64;

/* For the tensor cores: a float32 bias and gain for each output, and then for each a row of
 * float16 in the order tap, input. Otherwise: the biases, and then float32 in the order group, tap,
 * input, output; a depthwise filter is packed as one group with one input. */
struct Packing {
  int groups, outputs, depth; /* as they are packed, with their padding */

  explicit Packing (const ClikaCudaFilter &filter)
      : groups (filter.groups), outputs (filter.outputs),
        depth (filter.kernel[0] * filter.kernel[1] * filter.inputs)
  {
    if (filter.algorithm == CLIKA_CUDA_TENSOR_CORES) {
      outputs = divide_up (outputs, VECTOR) * VECTOR;
      depth = divide_up (depth, PANEL) * PANEL;
    } else if (filter.algorithm == CLIKA_CUDA_DEPTHWISE) {
      outputs = groups;
      groups = 1;
    }
  }
};

struct Convolution {
  Image input, output, residual;
  ClikaCudaWindow window;
  ClikaEpilogue epilogue;
  Packing packing;
  const float *bias;  /* the start of the packed weights */
  int outputs, depth; /* in a group, without padding */
  Divisor inputs, kernel_width;
  int *overflowed;

  Convolution (const ClikaCudaQueue *queue, const ClikaCudaConvolution &from)
      : input (from.input), output (from.output), residual (from.residual), window (from.window),
        epilogue (from.epilogue), packing (from.filter), bias ((const float *) from.packed),
        outputs (from.filter.outputs),
        depth (from.filter.kernel[0] * from.filter.kernel[1] * from.filter.inputs),
        inputs (from.filter.inputs), kernel_width (from.filter.kernel[1]),
        overflowed (queue->overflowed)
  {
  }

  /* The input pixel under the window's first tap. */
  __device__ __forceinline__ Pixel
  corner_of (Pixel pixel) const
  {
    return {pixel.image, pixel.y * window.stride[0] - window.pad_begin[0],
            pixel.x * window.stride[1] - window.pad_begin[1]};
  }

  /* A position in the sum, as its input channel and its distance from the window's corner. */
  struct Tap {
    int channel, dy, dx;
  };

  __device__ __forceinline__ Tap
  find_tap (int k) const
  {
    int channel = inputs.peel (k), column = kernel_width.peel (k);
    return {channel, k * window.dilation[0], column * window.dilation[1]};
  }

  template <int N>
  __device__ __forceinline__ void
  load_residual (Pixel pixel, int channel, float (&x)[N]) const
  {
    if (residual.data)
      residual.load (residual.offset_of (pixel) + channel, x);
  }

  /* @sums have their bias. */
  template <int N>
  __device__ __forceinline__ void
  finish (Pixel pixel, int channel, float (&sums)[N], const float (&residuals)[N]) const
  {
    if (residual.data && epilogue.residual_first)
      add (sums, residuals);
    activate (epilogue.activation, sums);
    if (residual.data && !epilogue.residual_first)
      add (sums, residuals);
    output.store (output.offset_of (pixel) + channel, sums, overflowed);
  }

  template <int N>
  __device__ __forceinline__ void
  finish (Pixel pixel, int channel, float (&sums)[N]) const
  {
    float residuals[N] = {};
    load_residual (pixel, channel, residuals);
    finish (pixel, channel, sums, residuals);
  }

  template <int N>
  static __device__ __forceinline__ void
  add (float (&sums)[N], const float (&terms)[N])
  {
#pragma unroll
    for (int i = 0; i < N; i++)
      sums[i] += terms[i];
  }
};
