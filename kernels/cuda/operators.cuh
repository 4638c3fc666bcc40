/* What operators.cu fills its table with. */
#pragma once

#include "kernels/cuda/operators.h"
#include "kernels/cuda/queue.cuh"

float find_unit (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights);
size_t get_packed_size (const ClikaCudaFilter *filter);
void pack (const ClikaCudaFilter *filter, const ClikaCudaWeights *weights, void *packed);

void convolve_on_tensor_cores (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution);
void convolve_depthwise (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution);
void convolve_plainly (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution);
void multiply_on_tensor_cores (ClikaCudaQueue *queue, const ClikaCudaProduct *product);
void multiply_plainly (ClikaCudaQueue *queue, const ClikaCudaProduct *product);
void attend (ClikaCudaQueue *queue, const ClikaCudaAttention *attention);

void map (ClikaCudaQueue *queue, const ClikaCudaLoops *loops, const ClikaFormula *formula);
void gather (ClikaCudaQueue *queue, const ClikaCudaGather *gather);
void fill_range (ClikaCudaQueue *queue, const ClikaCudaRange *range);

void pool (ClikaCudaQueue *queue, const ClikaCudaPooling *pooling);
void resize (ClikaCudaQueue *queue, const ClikaCudaResize *resize);
void sample_grid (ClikaCudaQueue *queue, const ClikaCudaGridSampling *sampling);

void normalise (ClikaCudaQueue *queue, const ClikaCudaRows *rows,
                ClikaCudaNormalisation normalisation, float epsilon);
void reduce (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaReduction reduction);
void find_best (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaCudaRanking ranking);
void find_top (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaCudaRanking ranking,
               int count);
void accumulate (ClikaCudaQueue *queue, const ClikaCudaRows *rows, bool exclusive, bool reverse);
