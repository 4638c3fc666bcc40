/* Several threads, its lanes, share an item that is a long run of elements. */
#pragma once

#include "kernels/cuda/functions.cuh"

constexpr int MAX_LANES = 256;

struct Lanes {
  int n_items;
  int count; /* a power of two up to a warp, or the whole block */

  /* A run is worth cutting into up to @n_parts. Lanes read neighbours together if it
   * @is_contiguous. Otherwise it is the items that are likely to be neighbours, and they are only
   * shared to fill the GPU. */
  Lanes (const ClikaCudaQueue *queue, int n_items_, int n_parts, bool is_contiguous)
      : n_items (n_items_), count (1)
  {
    int enough = 512 * queue->multiprocessors;

    while (count < std::min (n_parts, 32) && (is_contiguous || n_items < enough / count))
      count *= 2;
    if (count == 32 && n_parts > MAX_LANES / 2 && n_items < enough / count)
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
  template <typename Value, int N, typename Combine>
  __device__ __forceinline__ void
  combine_each (Value (&values)[N], Combine combine) const
  {
    constexpr int WARPS = MAX_LANES / 32;
    __shared__ Value of_warps[N][WARPS];
    auto shuffle = [&] (int n_lanes) {
#pragma unroll 1
      for (int distance = n_lanes / 2; distance > 0; distance /= 2)
#pragma unroll
        for (int i = 0; i < N; i++)
          values[i] = combine (values[i], __shfl_xor_sync (~0U, values[i], distance));
    };

    shuffle (min (count, 32));
    if (count <= 32)
      return;

#pragma unroll
    for (int i = 0; i < N; i++)
      if (threadIdx.x % 32 == 0)
        of_warps[i][threadIdx.x / 32] = values[i];
    __syncthreads ();
#pragma unroll
    for (int i = 0; i < N; i++)
      values[i] = of_warps[i][threadIdx.x % WARPS];
    __syncthreads ();
    shuffle (WARPS);
  }

  template <typename Value, typename Combine>
  __device__ __forceinline__ Value
  combine (Value value, Combine combine) const
  {
    Value values[] = {value};
    combine_each (values, combine);
    return *values;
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
