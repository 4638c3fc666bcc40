/* cuBLASLt's products, for a layer whose input is float16 and whose operands are all aligned. */
#pragma once

#include "kernels/cuda/tuner.cuh"

/* A few that the library expects to be fast. None if it is not installed, or if the layer is not a
 * plain product. */
std::vector<Way> list_blas_ways (const ClikaCudaQueue *queue, const Convolution &conv);
