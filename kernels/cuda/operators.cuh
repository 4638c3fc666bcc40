/* What operators.cu fills its table with. */
#pragma once

#include "kernels/cuda/operators.h"
#include "kernels/cuda/queue.cuh"

size_t get_packed_size (const ClikaCudaFilter *filter);
void pack (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights, void *packed);

void convolve_on_tensor_cores (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution);
void convolve_depthwise (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution);
void convolve_plainly (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution);
void multiply (ClikaCudaQueue *queue, const ClikaCudaProduct *product);
void map (ClikaCudaQueue *queue, const ClikaCudaMap *map);
void pool (ClikaCudaQueue *queue, const ClikaCudaPooling *pooling);
void resize (ClikaCudaQueue *queue, const ClikaCudaResize *resize);
void run_rows (ClikaCudaQueue *queue, const ClikaCudaRows *rows);
