/* The way of a tile's sums, whose Shape is S, into the output. They go through shared memory, so
 * that the warps' parts can be added up and each thread stores whole vectors. */
#pragma once

#include "kernels/cuda/tensor-input.cuh"

/* A row's pixel in the output, where it may be NOWHERE, and in the residual. */
struct alignas (8) Place {
  int output, residual;
};

template <typename S> struct TileOutput {
  /* A row of the table has the first halves of its vectors, and then the second halves. So neither
   * writers nor readers meet in a bank. */
  static constexpr int PITCH = S::COLUMNS + 8, SECOND_HALVES = PITCH / 2;
  static constexpr int TABLE_BYTES = S::WARP_DEPTHS * S::ROWS * PITCH * sizeof (float);
  /* A thread stores the same vector of channels, in every AT_ONCE-th row. */
  static constexpr int VECTORS = S::COLUMNS / VECTOR, AT_ONCE = S::THREADS / VECTORS;

  const TensorConvolution &args;
  float *table;
  Place *places;
  int first_channel, n_columns;
  const float *all_biases;
  float biases[VECTOR];
  Elements::Fetched next_residuals = {};

  __device__ __forceinline__
  TileOutput (const TensorConvolution &args_, float *shared, int first_column)
      : args (args_), table (shared), places ((Place *) ((char *) shared + args.places)),
        first_channel (blockIdx.y * args.outputs + first_column),
        n_columns (min (args.outputs - first_column, S::COLUMNS)),
        all_biases (args.biases + (blockIdx.y * args.packing.outputs + first_column))
  {
  }

  static __device__ __forceinline__ int
  locate (int row, unsigned column)
  {
    return row * PITCH + column / 4 % 2 * SECOND_HALVES + column / 8 * 4 + column % 4;
  }

  static __device__ __forceinline__ int
  stored_row ()
  {
    return threadIdx.x / VECTORS;
  }

  static __device__ __forceinline__ int
  stored_column ()
  {
    return threadIdx.x % VECTORS * VECTOR;
  }

  __device__ __forceinline__ bool
  has_vectors () const
  {
    return args.stores_vectors && stored_column () < n_columns &&
           stored_row () < min (AT_ONCE, S::ROWS);
  }

  /* Also starts the residual on its way into the L2 cache. */
  __device__ __forceinline__ void
  list_places (const auto &input) const
  {
    int size = args.residual.half ? sizeof (__half) : sizeof (float);

#pragma unroll 1
    for (int row = threadIdx.x; row < S::ROWS; row += S::THREADS) {
      Pixel pixel;
      bool is_stored = input.find_pixel (row, pixel);
      int residual = args.residual.offset_of (pixel) + first_channel;

      places[row] = {is_stored ? args.output.offset_of (pixel) + first_channel : NOWHERE, residual};
      if (args.residual.data)
        prefetch_bytes ((const char *) args.residual.data + (int64_t) residual * size,
                        n_columns * size, 0, 1);
    }
  }

  /* For store_vectors(). It needs no barrier after list_places(). */
  __device__ __forceinline__ void
  fetch_addends (const auto &input)
  {
    if (!has_vectors ())
      return;
    load_floats<VECTOR> (all_biases + stored_column (), biases);
    if (Pixel pixel; args.residual.data) {
      input.find_pixel (stored_row (), pixel);
      args.residual.fetch (args.residual.offset_of (pixel) + first_channel + stored_column (),
                           next_residuals);
    }
  }

  __device__ __forceinline__ void
  share (const float (&sums)[S::BANDS][S::WARP_WIDTH / 2]) const
  {
    float *corner =
        table + locate (S::warp_part () * S::ROWS, S::warp_column () + column_of_sum (0));

#pragma unroll
    for (int band = 0; band < S::BANDS; band++)
#pragma unroll
      for (int i = 0; i < S::WARP_WIDTH / 2; i += 2)
        *(float2 *) &corner[locate (S::first_row_of (band) + row_of_sum (i), i / 4 * 8)] = {
            sums[band][i], sums[band][i + 1]};
    __syncthreads ();
  }

  /* Adds up the warps' parts, and the @addends. */
  template <int N>
  __device__ __forceinline__ void
  collect (int row, int column, const float *addends, float *x) const
  {
    float parts[S::WARP_DEPTHS][N];

#pragma unroll
    for (int part = 0; part < S::WARP_DEPTHS; part++) {
      load_floats<N> (table + locate (part * S::ROWS + row, column), parts[part]);
      if (part > 0)
        combine (CLIKA_BINARY_ADD, parts[0], parts[part]);
    }
#pragma unroll
    for (int i = 0; i < N; i++)
      x[i] = parts[0][i] * args.unit + addends[i];
  }

  /* The residual is fetched a row ahead, which hides its latency. */
  __device__ __forceinline__ void
  store_vectors ()
  {
    int column = stored_column ();

    if (!has_vectors ())
      return;
#pragma unroll 1
    for (int row = stored_row (); row < S::ROWS; row += AT_ONCE) {
      int offset = places[row].output;
      float residuals[VECTOR], x[VECTOR];

      if (args.residual.data) {
        args.residual.widen (next_residuals, residuals);
        if (row + AT_ONCE < S::ROWS)
          args.residual.fetch (places[row + AT_ONCE].residual + column, next_residuals);
      }
      collect<4> (row, column, biases, x);
      collect<4> (row, column + 4, biases + 4, x + 4);
      if (offset != NOWHERE)
        args.finish (offset + column, x, residuals);
    }
  }

  __device__ __forceinline__ void
  store_elements () const
  {
#pragma unroll 1
    for (int i = threadIdx.x; i < S::ROWS * S::COLUMNS; i += S::THREADS) {
      int row = i / S::COLUMNS, column = i % S::COLUMNS;
      Place place = places[row];
      float x[1];

      if (column >= n_columns || place.output == NOWHERE)
        continue;
      float residual[] = {args.residual.data ? args.residual.get (place.residual + column) : 0};
      collect<1> (row, column, all_biases + column, x);
      args.finish (place.output + column, x, residual);
    }
  }
};
