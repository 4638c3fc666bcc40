/* Packs a convolution's weights, on the CPU. convolution.cuh has the layouts. */
#include <cmath>
#include <cstring>

#include "kernels/cuda/convolution.cuh"

/* A power of two that puts the largest weight near the top of float16's range. Whatever the model's
 * own magnitudes, none then overflows, and one that is 2^28 times smaller keeps all its digits. */
float
find_unit (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights)
{
  size_t count = (size_t) filter->groups * filter->outputs * filter->inputs * filter->kernel[0] *
                 filter->kernel[1];
  float largest = 0;
  int exponent;

  for (size_t i = 0; i < count; i++)
    if (float size = std::fabs (weights->gain * weights->elements.data[i]); size < INFINITY)
      largest = std::max (largest, size);
  std::frexp (largest, &exponent);
  return std::ldexp (1.0f, std::max (exponent - 15, -120));
}

size_t
get_packed_size (const ClikaCudaFilter *filter)
{
  Packing packing (*filter);
  return Packing::count_weight_bytes (*filter) + sizeof (float) * packing.groups * packing.outputs;
}

void
pack (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights, void *packed)
{
  const ClikaConvWeights &from = weights->elements;
  Packing packing (*filter);
  float *biases = (float *) ((char *) packed + Packing::count_weight_bytes (*filter));

  memset (packed, 0, get_packed_size (filter));
  for (int channel = 0; channel < filter->groups * filter->outputs; channel++) {
    int group = channel / filter->outputs, output = channel % filter->outputs;
    size_t index =
        filter->algorithm == CLIKA_CUDA_DEPTHWISE ? group : group * packing.outputs + output;
    const float *first = from.data + group * from.group_stride + output * from.output_stride;
    __half *row = (__half *) packed + index * packing.depth;
    float *column = (float *) packed + index / packing.outputs * packing.depth * packing.outputs +
                    index % packing.outputs;
    size_t k = 0;

    for (int y = 0; y < filter->kernel[0]; y++)
      for (int x = 0; x < filter->kernel[1]; x++)
        for (int input = 0; input < filter->inputs; input++, k++) {
          float weight = weights->gain *
                         first[y * from.y_stride + x * from.x_stride + input * from.input_stride];
          if (filter->algorithm == CLIKA_CUDA_TENSOR_CORES)
            row[k] = __float2half (weight / filter->unit);
          else
            column[k * packing.outputs] = weight;
        }
    if (weights->bias)
      biases[index] = weights->bias_gain * weights->bias[channel * weights->bias_stride];
  }
}
