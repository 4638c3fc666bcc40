/* Rows of any axes and strides, each with its lanes. */
#pragma once

#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/walk.cuh"

/* The operands. */
enum {
  INPUT,
  RESULT,
  GAIN,
  BIAS,
  POSITIONS = GAIN,
};

static inline bool
has_vectors (const ClikaCudaRows &rows)
{
  for (int i = 0; i < CLIKA_CUDA_MAX_OPERANDS; i++)
    if (rows.along.operands[i].strides[rows.along.rank - 1] != 0 &&
        !is_aligned (rows.starts.operands[i], rows.starts.rank))
      return false;
  return has_vectors (rows.along, VECTOR);
}

template <int N_OPERANDS> struct Rows {
  Walk<N_OPERANDS> starts, along;
  Lanes lanes;
  int *overflowed;

  Rows (const ClikaCudaQueue *queue, const ClikaCudaRows &rows, int width)
      : starts (rows.starts), along (rows.along, width),
        lanes (queue, starts.count, along.count, along.strides[INPUT][along.rank - 1] == width),
        overflowed (queue->overflowed)
  {
  }

  /* Calls @function with the position and value of each input that falls to this lane. */
  template <int N, typename Function>
  __device__ __forceinline__ void
  visit (Function function) const
  {
    auto start = starts.find (lanes.item ());

#pragma unroll 2
    for (int at = lanes.lane (); at < along.count; at += lanes.count) {
      float x[N];
      along.load (INPUT, along.find (at, start), x);
#pragma unroll
      for (int i = 0; i < N; i++)
        function (at * N + i, x[i]);
    }
  }
};
