/* Tiles of float16 in shared memory, and their way into the tensor cores' registers. */
#pragma once

#include "kernels/cuda/walk.cuh"

/* A tile is cut into panels of PANEL columns. Their rows of 128 bytes are swizzled, so that a
 * column of vectors lies in different banks. */
struct Panels {
  unsigned address;
  int n_rows;

  __device__ __forceinline__ unsigned
  locate (unsigned row, unsigned vector) const
  {
    return address + (vector / 8 * n_rows + row) * 128 + (vector % 8 ^ row % 8) * 16;
  }

  __device__ __forceinline__ void
  store (int row, int vector, const float (&x)[VECTOR], int *overflowed) const
  {
    Elements::note_overflow (x, overflowed);
    store_shared (locate (row, vector), Elements::narrow (x));
  }

  /* These give a warp 16 x 16 of a product's operand: from @first on of its rows or columns, and
   * step @step of its depth. The depth runs along the tile's rows, unless it is @transposed. */

  __device__ __forceinline__ void
  load_left (unsigned (&x)[4], int first, int step, bool transposed = false) const
  {
    if (transposed)
      load_transposed_matrices (x, locate_across (16 * step, first / 8));
    else
      load_matrices (x, locate_down (first, 2 * step));
  }

  __device__ __forceinline__ void
  load_right (unsigned (&x)[4], int first, int step, bool transposed = false) const
  {
    if (transposed)
      load_transposed_matrices (x, locate_down (16 * step, first / 8));
    else
      load_matrices (x, locate_across (first, 2 * step));
  }

private:
  /* This lane's row of a square's four 8 x 8 matrices, with the second below the first, */
  __device__ __forceinline__ unsigned
  locate_down (int row, int vector) const
  {
    return locate (row + threadIdx.x % 16, vector + threadIdx.x / 16 % 2);
  }

  /* or beside it. */
  __device__ __forceinline__ unsigned
  locate_across (int row, int vector) const
  {
    return locate (row + threadIdx.x / 16 % 2 * 8 + threadIdx.x % 8, vector + threadIdx.x / 8 % 2);
  }
};

/* sums (16 x 16) += left right, by one warp. A lane has two neighbouring sums in each 8 x 8. */
static __device__ __forceinline__ void
multiply_squares (float *sums, const unsigned (&left)[4], const unsigned (&right)[4])
{
  multiply_by_warp (sums, left, right[0], right[1]);
  multiply_by_warp (sums + 4, left, right[2], right[3]);
}

/* Where this lane's sum @i lies, in a band of 16 rows. */

static __device__ __forceinline__ int
row_of_sum (int i)
{
  return threadIdx.x % 32 / 4 + i / 2 % 2 * 8;
}

static __device__ __forceinline__ int
column_of_sum (int i)
{
  return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
}

/* Into the L2 cache, which no write can leave stale, by @n_threads of which this is @thread. */
static __device__ __forceinline__ void
prefetch_bytes (const void *from, int64_t size, int thread, int n_threads)
{
  constexpr int LINE = 64;

#pragma unroll 1
  for (int64_t at = thread * LINE; at < size; at += n_threads * LINE)
    prefetch ((const char *) from + at);
}

/* One matrix of a stack in global memory. */
struct Matrix : Elements {
  int rows, columns, row_stride, column_stride;
  int start;
  bool has_vectors;

  /* The last two of the operand's @rank axes, and the other way round if @transposed. */
  Matrix (const ClikaCudaOperand &operand, int rank, int rows_, int columns_,
          bool transposed = false)
      : Elements{operand.data, operand.type == CLIKA_CUDA_FLOAT16},
        rows (transposed ? columns_ : rows_), columns (transposed ? rows_ : columns_),
        row_stride (operand.strides[rank - 2 + transposed]),
        column_stride (operand.strides[rank - 1 - transposed]), start (0),
        has_vectors (is_aligned (operand, rank - 2) && column_stride == 1 &&
                     row_stride % (half ? 8 : 4) == 0 && columns % VECTOR == 0)
  {
  }

  __device__ __forceinline__ int
  offset_of (int row, int column) const
  {
    return start + row * row_stride + column * column_stride;
  }

  __device__ __forceinline__ int
  locate (int row, int column) const
  {
    return row < rows && column < columns ? offset_of (row, column) : NOWHERE;
  }

  /* Zero outside. */
  __device__ __forceinline__ float
  at (int row, int column) const
  {
    return row < rows && column < columns ? get (offset_of (row, column)) : 0;
  }
};

/* Through registers. Out of line, since it is long and the exception. */
static __device__ __noinline__ void
convert_tile (Panels to, int n_vectors, Matrix from, int first_row, int first_column,
              int *overflowed)
{
  for (int at = threadIdx.x; at < to.n_rows * n_vectors; at += BLOCK_THREADS) {
    int row = first_row + at / n_vectors, column = first_column + at % n_vectors * VECTOR;
    float x[1][VECTOR];

    if (from.has_vectors) {
      from.load ({from.locate (row, column)}, x);
    } else {
      int offsets[VECTOR];
      float found[VECTOR][1];
#pragma unroll
      for (int i = 0; i < VECTOR; i++)
        offsets[i] = from.locate (row, column + i);
      from.load (offsets, found);
      memcpy (x, found, sizeof x);
    }
    to.store (at / n_vectors, at % n_vectors, *x, overflowed);
  }
}

/* A block of BLOCK_THREADS fills a tile, with zeros where the matrix ends. It is complete once its
 * copies have been awaited. */
template <int ROWS, int COLUMNS>
static __device__ __forceinline__ void
fetch_tile (unsigned address, const Matrix &from, int first_row, int first_column, int *overflowed)
{
  constexpr int VECTORS = COLUMNS / VECTOR, AT_ONCE = BLOCK_THREADS / VECTORS;
  static_assert (ROWS % AT_ONCE == 0);
  Panels to = {address, ROWS};
  int vector = threadIdx.x % VECTORS, column = first_column + vector * VECTOR;

  if (!from.half || !from.has_vectors)
    return convert_tile (to, VECTORS, from, first_row, first_column, overflowed);
#pragma unroll
  for (int pass = 0, row = threadIdx.x / VECTORS; pass < ROWS / AT_ONCE; pass++, row += AT_ONCE) {
    bool wanted = first_row + row < from.rows && column < from.columns;
    copy_async (to.locate (row, vector),
                (const __half *) from.data +
                    (wanted ? from.offset_of (first_row + row, column) : 0),
                wanted);
  }
}

/* Slices go through a ring of stages in shared memory. This has @fetch start on the first LEAD. */
template <int LEAD>
static __device__ __forceinline__ void
start_slices (int n_slices, auto fetch)
{
#pragma unroll 1
  for (int slice = 0; slice < LEAD; slice++) {
    if (slice < n_slices)
      fetch (slice, slice);
    commit_copies ();
  }
}

/* Goes on from there, in a ring of one more stage. @use is called when the whole block can see a
 * slice. Afterwards the memory is free. */
template <int LEAD>
static __device__ __forceinline__ void
stream_slices (int n_slices, auto fetch, auto use)
{
#pragma unroll 1
  for (int slice = 0, stage = 0, vacant = LEAD; slice < n_slices; slice++) {
    await_copies<LEAD - 1> ();
    __syncthreads ();
    if (slice + LEAD < n_slices)
      fetch (slice + LEAD, vacant);
    commit_copies ();
    use (slice, stage);
    vacant = stage;
    stage = stage == LEAD ? 0 : stage + 1;
  }
  await_copies<0> ();
  __syncthreads ();
}
