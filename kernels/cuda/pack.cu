/* Packs a convolution's weights, on the CPU. convolution.cuh has the layouts. */
#include <cmath>
#include <cstring>

#include "kernels/cuda/convolution.cuh"

size_t
get_packed_size (const ClikaCudaFilter *filter)
{
  Packing packing (*filter);
  size_t outputs = (size_t) packing.groups * packing.outputs;

  if (filter->algorithm == CLIKA_CUDA_TENSOR_CORES)
    return outputs * (2 * sizeof (float) + packing.depth * sizeof (__half));
  return outputs * (1 + packing.depth) * sizeof (float);
}

/* Scales a row by a power of two so that its largest weight is about 1: whatever the model's own
 * magnitudes, none then overflows float16, and few underflow. Returns the gain that undoes it. */
static float
narrow_row (const std::vector<float> &row, __half *packed)
{
  float largest = 0;
  int exponent;

  for (float weight : row)
    if (std::isfinite (weight))
      largest = std::max (largest, std::fabs (weight));
  std::frexp (largest, &exponent);
  exponent = std::min (std::max (exponent, -100), 120);

  float factor = std::ldexp (1.0f, -exponent);
  for (float weight : row)
    *packed++ = __float2half (weight * factor);
  return 1 / factor;
}

void
pack (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights, void *packed)
{
  Packing packing (*filter);
  size_t n_outputs = (size_t) packing.groups * packing.outputs;
  int taps = filter->kernel[0] * filter->kernel[1];
  float *biases = (float *) packed, *rest = biases + n_outputs;
  std::vector<float> row ((size_t) taps * filter->inputs);

  memset (packed, 0, get_packed_size (filter));
  for (int group = 0; group < filter->groups; group++)
    for (int output = 0; output < filter->outputs; output++) {
      const float *from =
          weights->data + group * weights->group_stride + output * weights->output_stride;
      for (int tap = 0; tap < taps; tap++)
        for (int input = 0; input < filter->inputs; input++)
          row[tap * filter->inputs + input] =
              weights->gain * from[tap * weights->tap_stride + input * weights->input_stride];

      size_t index =
          filter->algorithm == CLIKA_CUDA_DEPTHWISE ? group : group * packing.outputs + output;
      if (weights->bias)
        biases[index] = weights->bias_gain *
                        weights->bias[(group * filter->outputs + output) * weights->bias_stride];

      if (filter->algorithm == CLIKA_CUDA_TENSOR_CORES) {
        rest[index] = narrow_row (row, (__half *) (rest + n_outputs) + index * packing.depth);
      } else {
        float *column = rest + index / packing.outputs * packing.depth * packing.outputs +
                        index % packing.outputs;
        for (size_t k = 0; k < row.size (); k++)
          column[k * packing.outputs] = row[k];
      }
    }
}
