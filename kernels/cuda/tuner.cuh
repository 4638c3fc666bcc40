/* Which way of running a layer is best depends on its shape and on the GPU in ways that are hard to
 * predict. So each new kind of layer times those that could be. */
#pragma once

#include "kernels/cuda/convolution.cuh"

/* Puts a layer on the queue, or returns false and does nothing. */
using Way = std::function<bool (ClikaCudaQueue *queue, const Convolution &conv)>;

/* The ways that are worth timing. They also serve layers whose sizes are a little different, and
 * one of them must take any of those. */
using ListWays = std::vector<Way> (*) (ClikaCudaQueue *queue, const Convolution &conv);

void convolve_fastest (ClikaCudaQueue *queue, const Convolution &conv, ListWays list_ways);

static inline double
count_operations (const Convolution &conv)
{
  return 2.0 * conv.output.count_pixels () * conv.output.channels * conv.depth;
}
