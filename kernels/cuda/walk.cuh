/* Walking several operands of any type over one shape. */
#pragma once

#include "kernels/cuda/elements.cuh"

/* Memory of any type. */
struct Numbers {
  void *data;
  ClikaCudaType type;

  __host__ __device__ bool
  are_floats () const
  {
    return type <= CLIKA_CUDA_FLOAT16;
  }

  __host__ __device__ Elements
  floats () const
  {
    return {data, type == CLIKA_CUDA_FLOAT16};
  }

  __device__ __forceinline__ int64_t
  get_integer (int offset) const
  {
    return type == CLIKA_CUDA_INT64   ? ((const int64_t *) data)[offset]
           : type == CLIKA_CUDA_INT32 ? ((const int32_t *) data)[offset]
           : type == CLIKA_CUDA_INT8  ? ((const int8_t *) data)[offset]
                                      : ((const uint8_t *) data)[offset];
  }

  __device__ __forceinline__ void
  set_integer (int offset, int64_t value) const
  {
    if (type == CLIKA_CUDA_INT64)
      ((int64_t *) data)[offset] = value;
    else if (type == CLIKA_CUDA_INT32)
      ((int32_t *) data)[offset] = value;
    else
      ((uint8_t *) data)[offset] = value;
  }
};

/* Whether the first @rank strides lead only to multiples of 16 bytes. */
static inline bool
is_aligned (const ClikaCudaOperand &operand, int rank)
{
  bool aligned = (uintptr_t) operand.data % 16 == 0 && operand.type <= CLIKA_CUDA_FLOAT16;
  for (int axis = 0; axis < rank; axis++)
    aligned = aligned && operand.strides[axis] % (operand.type == CLIKA_CUDA_FLOAT16 ? 8 : 4) == 0;
  return aligned;
}

/* Whether the last axis can be walked @width floats at a time: each operand is either aligned, or
 * the same all along it. */
static inline bool
has_vectors (const ClikaCudaLoops &loops, int width)
{
  int last = loops.rank - 1;

  for (const ClikaCudaOperand &operand : loops.operands)
    if (operand.strides[last] == 0 ? operand.type > CLIKA_CUDA_FLOAT16
                                   : operand.strides[last] != 1 || !is_aligned (operand, last))
      return false;
  return loops.sizes[last] % width == 0;
}

/* Turns a position in row-major order into the offsets of the first N_OPERANDS. */
template <int N_OPERANDS> struct Walk {
  Numbers operands[N_OPERANDS];
  int rank, count;
  Divisor sizes[CLIKA_CUDA_MAX_RANK];
  int strides[N_OPERANDS][CLIKA_CUDA_MAX_RANK] = {};

  /* A position stands for @width elements of the last axis. */
  explicit Walk (const ClikaCudaLoops &loops, int width = 1) : rank (loops.rank), count (1)
  {
    for (int i = 0; i < N_OPERANDS; i++)
      operands[i] = {loops.operands[i].data, loops.operands[i].type};
    for (int axis = 0; axis < rank; axis++) {
      int step = axis == rank - 1 ? width : 1;
      sizes[axis] = loops.sizes[axis] / step;
      count *= sizes[axis].value;
      for (int i = 0; i < N_OPERANDS; i++)
        strides[i][axis] = loops.operands[i].strides[axis] * step;
    }
  }

  struct Offsets {
    int of[N_OPERANDS];
  };

  __device__ __forceinline__ Offsets
  find (int index, Offsets offsets = {}) const
  {
#pragma unroll 1
    for (int axis = rank - 1; axis > 0; axis--) {
      int position = sizes[axis].peel (index);
#pragma unroll
      for (int i = 0; i < N_OPERANDS; i++)
        offsets.of[i] += position * strides[i][axis];
    }
#pragma unroll
    for (int i = 0; i < N_OPERANDS; i++)
      offsets.of[i] += index * strides[i][0];
    return offsets;
  }

  /* At COUNT positions at once. */
  template <int COUNT, int N>
  __device__ __forceinline__ void
  load (int operand, const Offsets *offsets, float (&x)[COUNT][N]) const
  {
    Elements elements = operands[operand].floats ();
    float only[COUNT][1];
    int at[COUNT];

#pragma unroll
    for (int i = 0; i < COUNT; i++)
      at[i] = offsets[i].of[operand];
    if (N == 1 || strides[operand][rank - 1] != 0)
      return elements.load (at, x);
    elements.load (at, only);
#pragma unroll
    for (int i = 0; i < COUNT * N; i++)
      x[i / N][i % N] = *only[i / N];
  }

  template <int N>
  __device__ __forceinline__ void
  load (int operand, const Offsets &offsets, float (&x)[N]) const
  {
    float found[1][N];
    load (operand, &offsets, found);
    memcpy (x, found, sizeof x);
  }

  template <int N>
  __device__ __forceinline__ void
  store (int operand, const Offsets &offsets, const float (&x)[N], int *overflowed) const
  {
    operands[operand].floats ().store (offsets.of[operand], x, overflowed);
  }
};
