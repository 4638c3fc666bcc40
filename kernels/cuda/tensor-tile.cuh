/* Convolution on the tensor cores, as a matrix product whose left operand is never written out:
 * rows are output pixels, columns are output channels, and the sum runs over taps and inputs.
 *
 * A block computes one tile. Slices of the operands stream through a ring of stages in shared
 * memory, and the sums go through it once more, so that each thread stores whole vectors. */
#pragma once

#include <tuple>

#include "kernels/cuda/tensor-input.cuh"

/* Each is named after its input. */
enum Method {
  COPIED,
  WARPGROUPS, /* as COPIED, multiplied by Hopper's wgmma */
  GATHERED,
  HALO,
  STEM,
};

/* The warps divide the tile's rows and columns. Where a layer has too few pixels to fill the GPU,
 * they divide the depth as well. */
template <int ROWS_, int COLUMNS_, int DEPTH_, int WARP_ROWS_, int WARP_COLUMNS_, int WARP_DEPTHS_,
          int STAGES_>
struct Shape {
  static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_, DEPTH = DEPTH_, STAGES = STAGES_;
  static constexpr int WARP_ROWS = WARP_ROWS_, WARP_COLUMNS = WARP_COLUMNS_;
  static constexpr int WARP_DEPTHS = WARP_DEPTHS_;
  static constexpr int THREADS = 32 * WARP_ROWS * WARP_COLUMNS * WARP_DEPTHS;

  /* A thread always fetches the same vector of a row, in every ROWS_AT_ONCE-th row. */
  static constexpr int ROWS_AT_ONCE = THREADS / (DEPTH / VECTOR);
  static_assert (ROWS_AT_ONCE % 8 == 0 && DEPTH % PANEL == 0);

  static __device__ __forceinline__ int
  fetched_vector ()
  {
    return threadIdx.x % (DEPTH / VECTOR);
  }

  static __device__ __forceinline__ int
  fetched_row (int pass)
  {
    return threadIdx.x / (DEPTH / VECTOR) + pass * ROWS_AT_ONCE;
  }

  /* A warp holds BANDS bands of 16 rows, each WARP_WIDTH wide, and one part of the depth. */
  static constexpr int BANDS = ROWS / 16 / WARP_ROWS, WARP_WIDTH = COLUMNS / WARP_COLUMNS;

  static __device__ __forceinline__ int
  first_row_of (int band)
  {
    return (band * WARP_ROWS + threadIdx.x / 32 % WARP_ROWS) * 16;
  }

  static __device__ __forceinline__ int
  warp_column ()
  {
    return threadIdx.x / 32 / WARP_ROWS % WARP_COLUMNS * WARP_WIDTH;
  }

  static __device__ __forceinline__ int
  warp_part ()
  {
    return threadIdx.x / 32 / WARP_ROWS / WARP_COLUMNS % WARP_DEPTHS;
  }
};

template <Method METHOD_, typename S> struct Tile {
  using Input =
      std::tuple_element_t<METHOD_, std::tuple<CopiedInput<S>, CopiedInput<S>, GatheredInput<S>,
                                               HaloInput<S>, StemInput<S>>>;
  static constexpr Method METHOD = METHOD_;
  static constexpr int STAGE_BYTES = Input::STAGE_BYTES + S::COLUMNS * S::DEPTH * sizeof (__half);
  static constexpr int SUMS_PITCH = S::COLUMNS + 8;
  static constexpr int SUMS_BYTES = S::WARP_DEPTHS * S::ROWS * SUMS_PITCH * sizeof (float);
  /* A tile this wide has its multiprocessor to itself. To keep the tensor cores busy over the
   * barrier, one slice's products stay in flight, and their stage is refilled a turn later. */
  static constexpr int IN_FLIGHT = METHOD == WARPGROUPS && S::COLUMNS > 128;
  static constexpr int LEAD = S::STAGES - 1 - IN_FLIGHT;

  const TensorConvolution &args;
  float *table;
  int first_column;
  Input input;
  float sums[S::BANDS][S::WARP_WIDTH / 2];

  __device__ __forceinline__
  Tile (const TensorConvolution &args_, float *table_, int index)
      : args (args_), table (table_), first_column (args.column_tiles.peel (index) * S::COLUMNS),
        input (args, index, table), sums{}
  {
  }

  __device__ __forceinline__ unsigned
  inputs_of (int stage) const
  {
    return __cvta_generic_to_shared (table) + stage * STAGE_BYTES;
  }

  __device__ __forceinline__ Panels
  weights_of (int stage) const
  {
    return {inputs_of (stage) + Input::STAGE_BYTES, S::COLUMNS};
  }

  __device__ __forceinline__ void
  fetch_weights (int slice, int stage) const
  {
    const Packing &packing = args.packing;
    int k = slice * S::DEPTH + S::fetched_vector () * VECTOR;
    unsigned to = weights_of (stage).locate (S::fetched_row (0), S::fetched_vector ());

#pragma unroll
    for (int pass = 0; pass < divide_up (S::COLUMNS, S::ROWS_AT_ONCE); pass++) {
      if (S::COLUMNS % S::ROWS_AT_ONCE != 0 && S::fetched_row (pass) >= S::COLUMNS)
        break;
      int row = blockIdx.y * packing.outputs +
                min (first_column + S::fetched_row (pass), packing.outputs - 1);
      bool wanted = S::DEPTH == PANEL || k < packing.depth;
      copy_async (to + pass * S::ROWS_AT_ONCE * 128,
                  (const __half *) args.weights + (row * packing.depth + (wanted ? k : 0)), wanted);
    }
  }

  __device__ __forceinline__ void
  start_warpgroups (int stage)
  {
    static_assert (S::DEPTH == PANEL && S::WARP_ROWS % 4 == 0 && S::WARP_WIDTH == S::COLUMNS &&
                   S::WARP_DEPTHS == 1 && STAGE_BYTES % 1024 == 0);
    begin_warpgroup_products (sums);
#pragma unroll
    for (int step = 0; step < PANEL / 16; step++)
#pragma unroll
      for (int band = 0; band < S::BANDS; band++)
        multiply_by_warpgroup<S::COLUMNS> (
            sums[band], inputs_of (stage) + S::first_row_of (band) / 64 * 64 * 128 + step * 32,
            weights_of (stage).address + step * 32);
    commit_warpgroup_products ();
  }

  __device__ __forceinline__ void
  multiply_by_warps (int slice, int stage)
  {
#pragma unroll
    for (int i = 0; i < S::DEPTH / 16; i += S::WARP_DEPTHS) {
      int step = i + S::warp_part (), k = slice * S::DEPTH + step * 16;
      if (k >= args.depth)
        break;
      unsigned left[S::BANDS][4], right[4];
      input.load (left, inputs_of (stage), k, step);
#pragma unroll
      for (int column = 0; column < S::WARP_WIDTH; column += 16) {
        weights_of (stage).load_right (right, S::warp_column () + column, step);
#pragma unroll
        for (int band = 0; band < S::BANDS; band++)
          multiply_squares (&sums[band][column / 2], left[band], right);
      }
    }
  }

  /* If the compiler sees a way around the products, ptxas runs them one at a time. So the loop says
   * that there is a first slice. */
  __device__ __forceinline__ void
  stream_to_warpgroups (int n_slices, auto fetch)
  {
#pragma unroll 1
    for (int slice = 0; slice < LEAD; slice++) {
      if (slice < n_slices)
        fetch (slice, slice);
      commit_copies ();
    }
#pragma unroll 1
    for (int slice = 0; slice == 0 || slice < n_slices; slice++) {
      await_copies<LEAD - 1> ();
      publish_to_warpgroups ();
      __syncthreads ();
      start_warpgroups (slice % S::STAGES);
      if (slice + LEAD < n_slices)
        fetch (slice + LEAD, (slice + LEAD) % S::STAGES);
      commit_copies ();
      await_warpgroup_products<IN_FLIGHT> (sums);
    }
    await_warpgroup_products<0> (sums);
    __syncthreads ();
  }

  /* The first weights set out before the inputs are there. */
  __device__ __forceinline__ void
  sum_products ()
  {
    int n_slices = divide_up (args.depth, S::DEPTH);
    auto fetch = [&] (int slice, int stage) {
      if (slice >= LEAD)
        fetch_weights (slice, stage);
      input.fetch (slice, inputs_of (stage));
    };

#pragma unroll 1
    for (int slice = 0; slice < min (LEAD, n_slices); slice++)
      fetch_weights (slice, slice);
    await_inputs ();
    input.begin ();
    if constexpr (METHOD == WARPGROUPS)
      stream_to_warpgroups (n_slices, fetch);
    else
      stream_slices<S::STAGES> (n_slices, fetch,
                                [&] (int slice, int stage) { multiply_by_warps (slice, stage); });
  }

  __device__ __forceinline__ void
  share_sums () const
  {
    float *corner = table + S::warp_part () * S::ROWS * SUMS_PITCH + S::warp_column ();
#pragma unroll
    for (int band = 0; band < S::BANDS; band++)
#pragma unroll
      for (int i = 0; i < S::WARP_WIDTH / 2; i += 2)
        *(float2 *) &corner[(S::first_row_of (band) + row_of_sum (i)) * SUMS_PITCH +
                            column_of_sum (i)] = {sums[band][i], sums[band][i + 1]};
    __syncthreads ();
  }

  /* Adds up the warps' parts, and the @biases. */
  template <int N>
  __device__ __forceinline__ void
  collect (int row, int column, const float (&biases)[N], float (&x)[N]) const
  {
    Elements shared = {table, false};

    shared.load (row * SUMS_PITCH + column, x);
#pragma unroll
    for (int part = 1; part < S::WARP_DEPTHS; part++) {
      float more[N];
      shared.load ((part * S::ROWS + row) * SUMS_PITCH + column, more);
      combine (CLIKA_BINARY_ADD, x, more);
    }
#pragma unroll
    for (int i = 0; i < N; i++)
      x[i] = x[i] * args.unit + biases[i];
  }

  /* A thread stores the same vector of channels, in every STORED_AT_ONCE-th row. */
  static constexpr int STORED_VECTORS = S::COLUMNS / VECTOR;
  static constexpr int STORED_AT_ONCE = S::THREADS / STORED_VECTORS;

  __device__ __forceinline__ int
  stored_column () const
  {
    return threadIdx.x % STORED_VECTORS * VECTOR;
  }

  template <int N>
  __device__ __forceinline__ void
  load_biases (int column, float (&biases)[N]) const
  {
    int outputs = args.packing.outputs;
    args.biases.load (blockIdx.y * outputs + min (first_column + column, outputs - N), biases);
  }

  /* A residual is read a row ahead, which hides its latency. */
  __device__ __forceinline__ void
  store_vectors (const float (&biases)[VECTOR]) const
  {
    int column = first_column + stored_column (), channel = blockIdx.y * args.outputs + column;
    int row = threadIdx.x / STORED_VECTORS;
    float next_residuals[VECTOR] = {};
    Pixel next;

    if (column >= args.outputs || row >= STORED_AT_ONCE)
      return;
    bool has_next = input.find_pixel (row, next);
    args.load_residual (next, channel, next_residuals);
#pragma unroll 1
    for (; row < S::ROWS; row += STORED_AT_ONCE) {
      float residuals[VECTOR], x[VECTOR];
      Pixel pixel = next;
      bool is_stored = has_next;

      memcpy (residuals, next_residuals, sizeof residuals);
      if (row + STORED_AT_ONCE < S::ROWS) {
        has_next = input.find_pixel (row + STORED_AT_ONCE, next);
        args.load_residual (next, channel, next_residuals);
      }
      collect (row, stored_column (), biases, x);
      if (is_stored)
        args.finish (pixel, channel, x, residuals);
    }
  }

  __device__ __forceinline__ void
  store_elements () const
  {
#pragma unroll 1
    for (int i = threadIdx.x; i < S::ROWS * S::COLUMNS; i += S::THREADS) {
      int row = i / S::COLUMNS, column = i % S::COLUMNS;
      float bias[1], x[1];
      Pixel pixel;

      if (first_column + column >= args.outputs || !input.find_pixel (row, pixel))
        continue;
      load_biases (column, bias);
      collect (row, column, bias, x);
      args.finish (pixel, blockIdx.y * args.outputs + first_column + column, x);
    }
  }
};

/* Where the code has no wgmma, a kernel that needs it says that it takes too few threads. */
template <Method METHOD, typename S>
__global__ void
__launch_bounds__ (METHOD == WARPGROUPS && !HAS_WARPGROUPS ? 32 : S::THREADS)
    convolve_tile (const __grid_constant__ TensorConvolution args)
{
  extern __shared__ __align__ (1024) float table[];
  if constexpr (METHOD != WARPGROUPS || HAS_WARPGROUPS) {
    /* A small tile has registers to spare, and cannot afford the latency later. */
    constexpr bool SMALL = S::BANDS * S::WARP_WIDTH <= 64;
    Tile<METHOD, S> tile (args, table, blockIdx.x);
    float biases[VECTOR];

    if constexpr (SMALL)
      tile.load_biases (tile.stored_column (), biases);
    tile.sum_products ();
    if constexpr (!SMALL)
      tile.load_biases (tile.stored_column (), biases);
    tile.share_sums ();
    if (args.stores_vectors)
      tile.store_vectors (biases);
    else
      tile.store_elements ();
  }
}
