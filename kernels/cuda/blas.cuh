/* cuBLASLt's products, for a layer whose input is float16 and whose operands are all aligned. */
#pragma once

#include <optional>

#include "kernels/cuda/convolution.cuh"

/* A cublasLtMatmulAlgo_t. */
struct BlasAlgorithm {
  uint64_t data[8];
};

/* A few that the library expects to be fast. None if it is not installed, or if the layer is not a
 * plain product. */
std::vector<BlasAlgorithm> list_blas_algorithms (const ClikaCudaQueue *queue,
                                                 const Convolution &conv);

/* Returns false, having done nothing, if the library refuses. */
bool convolve_by_blas (ClikaCudaQueue *queue, const Convolution &conv,
                       const BlasAlgorithm &algorithm);
