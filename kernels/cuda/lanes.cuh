/* Several threads, its lanes, share an item that is a long run of elements. */
#pragma once

#include "kernels/cuda/elements.cuh"

constexpr int MAX_LANES = 256;

struct Lanes {
  int n_items;
  int count; /* a power of two up to a warp, or the whole block */

  /* Lanes read neighbours together if the run @is_contiguous. Otherwise it is the items that are
   * likely to be neighbours, and they are only shared to fill the GPU. */
  Lanes (const ClikaCudaQueue *queue, int n_items_, int length, bool is_contiguous)
      : n_items (n_items_), count (1)
  {
    int enough = 512 * queue->multiprocessors;

    while (count < 32 && 2 * count <= length && (is_contiguous || n_items < enough / count))
      count *= 2;
    if (count == 32 && length >= MAX_LANES && n_items < enough / count)
      count = MAX_LANES;
  }

  template <typename Args>
  void
  launch (ClikaCudaQueue *queue, void (*kernel) (Args), const Args &args) const
  {
    ::launch (queue, kernel, divide_up (n_items, MAX_LANES / count), MAX_LANES, 0, args);
  }

  __device__ __forceinline__ int
  lane () const
  {
    return threadIdx.x & (count - 1);
  }

  /* Threads past the last item repeat it, since combining needs them all, and must not store. */
  __device__ __forceinline__ int
  item () const
  {
    return min (wanted_item (), n_items - 1);
  }

  __device__ __forceinline__ bool
  has_item () const
  {
    return wanted_item () < n_items;
  }

  __device__ __forceinline__ int
  wanted_item () const
  {
    return blockIdx.x * (MAX_LANES / count) + threadIdx.x / count;
  }

  /* Gives each lane what @combine makes of the values of all. */
  template <typename Value, typename Combine>
  __device__ __forceinline__ Value
  combine (Value value, Combine combine) const
  {
    __shared__ Value of_warps[MAX_LANES / 32];

    for (int distance = min (count, 32) / 2; distance > 0; distance /= 2)
      value = combine (value, __shfl_xor_sync (~0U, value, distance));
    if (count <= 32)
      return value;

    if (threadIdx.x % 32 == 0)
      of_warps[threadIdx.x / 32] = value;
    __syncthreads ();
    value = of_warps[0];
#pragma unroll 1
    for (int warp = 1; warp < MAX_LANES / 32; warp++)
      value = combine (value, of_warps[warp]);
    __syncthreads ();
    return value;
  }

  __device__ __forceinline__ float
  sum (float value) const
  {
    return combine (value, [] (float a, float b) { return a + b; });
  }

  __device__ __forceinline__ float
  largest (float value) const
  {
    return combine (value, [] (float a, float b) { return maximum (a, b); });
  }
};
