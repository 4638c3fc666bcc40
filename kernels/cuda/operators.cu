#include "kernels/cuda/operators.cuh"

static void
convolve (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution)
{
  switch (convolution->filter.algorithm) {
  case CLIKA_CUDA_TENSOR_CORES:
    return convolve_on_tensor_cores (queue, convolution);
  case CLIKA_CUDA_DEPTHWISE:
    return convolve_depthwise (queue, convolution);
  case CLIKA_CUDA_PLAIN:
    return convolve_plainly (queue, convolution);
  }
}

static void
multiply (ClikaCudaQueue *queue, const ClikaCudaProduct *product)
{
  (product->on_tensor_cores ? multiply_on_tensor_cores : multiply_plainly) (queue, product);
}

const ClikaCudaOperators operators = {
    .find_unit = find_unit,
    .get_packed_size = get_packed_size,
    .pack = pack,
    .convolve = convolve,
    .multiply = multiply,
    .attend = attend,
    .map = map,
    .gather = gather,
    .fill_range = fill_range,
    .pool = pool,
    .resize = resize,
    .sample_grid = sample_grid,
    .normalise = normalise,
    .reduce = reduce,
    .find_best = find_best,
    .find_top = find_top,
    .accumulate = accumulate,
};
