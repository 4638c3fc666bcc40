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

/* The positions of a row that a lane has in flight at once, if each is @width elements. */
constexpr __host__ __device__ int
get_batch_size (int width)
{
  return width == 1 ? 4 : 2;
}

template <int N_OPERANDS> struct Rows {
  using Offsets = typename Walk<N_OPERANDS>::Offsets;

  Walk<N_OPERANDS> starts, along;
  Lanes lanes;
  int *overflowed;

  Rows (const ClikaCudaQueue *queue, const ClikaCudaRows &rows, int width)
      : starts (rows.starts), along (rows.along, width),
        lanes (queue, starts.count, divide_up (along.count, get_batch_size (width)),
               along.strides[INPUT][along.rank - 1] == width),
        overflowed (queue->overflowed)
  {
  }

  /* Some of the positions that fall to this lane. Those past the row's end repeat its last. */
  template <int N> struct Batch {
    static constexpr int SIZE = get_batch_size (N);

    const Rows &rows;
    Offsets start, offsets[SIZE];
    int first;
    float inputs[SIZE][N];

    __device__ __forceinline__ explicit Batch (const Rows &rows_)
        : rows (rows_), start (rows.starts.find (rows.lanes.item ())), first (rows.lanes.lane ())
    {
    }

    __device__ __forceinline__ int
    position (int i) const
    {
      return first + i * rows.lanes.count;
    }

    __device__ __forceinline__ bool
    has (int i) const
    {
      return position (i) < rows.along.count;
    }

    __device__ __forceinline__ void
    locate ()
    {
#pragma unroll
      for (int i = 0; i < SIZE; i++)
        offsets[i] = rows.along.find (min (position (i), rows.along.count - 1), start);
    }

    /* Moves on to the next positions, if there are any. */
    __device__ __forceinline__ bool
    advance ()
    {
      first = position (SIZE);
      if (has (0))
        locate ();
      return has (0);
    }

    __device__ __forceinline__ void
    load ()
    {
      rows.along.load (INPUT, offsets, inputs);
    }

    /* Calls @function with the position and value of each input that has been loaded, and of all
     * that follow for this lane. */
    __device__ __forceinline__ void
    visit (auto function) const
    {
      for (Batch batch = *this;; batch.load ()) {
#pragma unroll
        for (int i = 0; i < SIZE; i++)
          if (batch.has (i))
#pragma unroll
            for (int j = 0; j < N; j++)
              function (batch.position (i) * N + j, batch.inputs[i][j]);
        if (!batch.advance ())
          return;
      }
    }
  };

  /* Awaits the inputs, and gives this lane's first. A short row is thus read only once. */
  template <int N>
  __device__ __forceinline__ Batch<N>
  begin () const
  {
    Batch<N> batch (*this);

    batch.locate ();
    await_inputs ();
    batch.load ();
    return batch;
  }
};
