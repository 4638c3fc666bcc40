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
  const float *biases;
  int outputs, depth; /* in a group, without padding */
  Divisor inputs, kernel_width;
  bool loads_vectors, stores_vectors; /* whether each packed group is made of aligned ones */
  int *overflowed;

  Convolution (const ClikaCudaQueue *queue, const ClikaCudaConvolution &from)
      : input (from.input), output (from.output), residual (from.residual), window (from.window),
        transposed (from.transposed), spread{window.stride[0], window.stride[1]},
        epilogue (from.epilogue), packing (from.filter), weights (from.packed),
        unit (from.filter.unit),
        biases ((const float *) ((const char *) from.packed +
                                 Packing::count_weight_bytes (from.filter))),
        outputs (from.filter.outputs),
        depth (from.filter.kernel[0] * from.filter.kernel[1] * from.filter.inputs),
        inputs (from.filter.inputs), kernel_width (from.filter.kernel[1]),
        loads_vectors (input.is_aligned () && input.channels / packing.groups % VECTOR == 0),
        stores_vectors (output.is_aligned () && residual.is_aligned () &&
                        output.channels / packing.groups % VECTOR == 0),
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

  /* NOWHERE if the tap meets no pixel, or is past the end of the sum. */
  __device__ __forceinline__ int
  locate_input (Pixel corner, int k, int first_channel) const
  {
    Tap tap = find_tap (k);
    Pixel pixel = {corner.image, corner.y + tap.dy, corner.x + tap.dx};
    bool is_in_gap = transposed && ((pixel.y | pixel.x) < 0 ||
                                    (spread[0].peel (pixel.y) | spread[1].peel (pixel.x)) != 0);

    return k >= depth || is_in_gap ? NOWHERE : input.locate (pixel, first_channel + tap.channel);
  }

  /* Stores at @offset of the output. @sums have their bias. */
  template <int N>
  __device__ __forceinline__ void
  finish (int offset, float (&sums)[N], const float (&residuals)[N]) const
  {
    if (residual.data && epilogue.residual_first)
      combine (CLIKA_BINARY_ADD, sums, residuals);
    activate (epilogue.activation, sums);
    if (residual.data && !epilogue.residual_first)
      combine (CLIKA_BINARY_ADD, sums, residuals);
    output.store (offset, sums, overflowed);
  }

  template <int N>
  __device__ __forceinline__ void
  finish (Pixel pixel, int channel, float (&sums)[N]) const
  {
    float residuals[N] = {};

    if (residual.data)
      residual.load (residual.offset_of (pixel) + channel, residuals);
    finish (output.offset_of (pixel) + channel, sums, residuals);
  }
};
