/* What the convolution kernels share: the layout of packed weights, windows, and the epilogue. */
#pragma once

#include "kernels/cuda/functions.cuh"

/* For the tensor cores: for each output a row of float16 in the order tap, input. Otherwise float32
 * in the order group, tap, input, output; a depthwise filter is packed as one group with one input.
 * A float32 bias for each output follows. */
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

  static size_t
  count_weight_bytes (const ClikaCudaFilter &filter)
  {
    Packing packing (filter);
    size_t size = filter.algorithm == CLIKA_CUDA_TENSOR_CORES ? sizeof (__half) : sizeof (float);
    return size * packing.groups * packing.outputs * packing.depth;
  }
};

struct Convolution {
  Image input, output, residual;
  ClikaCudaWindow window;
  bool transposed;
  Divisor spread[2]; /* the strides, of one that is */
  ClikaEpilogue epilogue;
  Packing packing;
  const void *weights;
  float unit;
  Elements biases;
  int outputs, depth; /* in a group, without padding */
  Divisor inputs, kernel_width;
  int *overflowed;

  Convolution (const ClikaCudaQueue *queue, const ClikaCudaConvolution &from)
      : input (from.input), output (from.output), residual (from.residual), window (from.window),
        transposed (from.transposed), spread{window.stride[0], window.stride[1]},
        epilogue (from.epilogue), packing (from.filter), weights (from.packed),
        unit (from.filter.unit), biases{(char *) from.packed +
                                            Packing::count_weight_bytes (from.filter),
                                        false},
        outputs (from.filter.outputs),
        depth (from.filter.kernel[0] * from.filter.kernel[1] * from.filter.inputs),
        inputs (from.filter.inputs), kernel_width (from.filter.kernel[1]),
        overflowed (queue->overflowed)
  {
    /* A transposed one slides a mirrored window over an input that is spread out. */
    for (int axis = 0; transposed && axis < 2; axis++) {
      window.stride[axis] = 1;
      window.dilation[axis] *= -1;
      window.pad_begin[axis] *= -1;
    }
  }

  /* Whether each pixel of the output is the same pixel of the input times one matrix, and both
   * images are matrices too. */
  bool
  is_matrix_product () const
  {
    return packing.groups == 1 && depth == (int) inputs.value && !transposed &&
           window.stride[0] * window.stride[1] == 1 && !window.pad_begin[0] &&
           !window.pad_begin[1] && input.height.value == output.height.value &&
           input.width.value == output.width.value && input.find_pitch () && output.find_pitch ();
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

  /* Leaves @x alone if the tap meets no pixel. */
  template <int N>
  __device__ __forceinline__ void
  load_input (Pixel corner, Tap tap, float (&x)[N]) const
  {
    Pixel pixel = {corner.image, corner.y + tap.dy, corner.x + tap.dx};

    if (transposed &&
        ((pixel.y | pixel.x) < 0 || (spread[0].peel (pixel.y) | spread[1].peel (pixel.x)) != 0))
      return;
    if (input.contains (pixel.y, pixel.x))
      input.load (input.offset_of (pixel) + tap.channel * input.channel_stride, x);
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
      combine (CLIKA_BINARY_ADD, sums, residuals);
    activate (epilogue.activation, sums);
    if (residual.data && !epilogue.residual_first)
      combine (CLIKA_BINARY_ADD, sums, residuals);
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
};
