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

const ClikaCudaOperators operators = {
    .get_packed_size = get_packed_size,
    .pack = pack,
    .convolve = convolve,
    .multiply = multiply,
    .map = map,
    .pool = pool,
    .resize = resize,
    .run_rows = run_rows,
};
