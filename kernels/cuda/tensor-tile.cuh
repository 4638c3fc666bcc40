/* Convolution on the tensor cores, as a matrix product whose left operand is never written out:
 * rows are output pixels, columns are output channels, and the sum runs over taps and inputs.
 *
 * A block computes one tile. Slices of the operands stream through a ring of stages in shared
 * memory. */
#pragma once

#include <tuple>

#include "kernels/cuda/tensor-output.cuh"

/* Each is named after its input. */
enum Method {
  COPIED,
  GATHERED,
  HALO,
  STEM,
};

enum Multiplier {
  WARPS,      /* with mma */
  WARPGROUPS, /* with Hopper's wgmma */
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

template <Method METHOD, Multiplier MULTIPLIER, typename S> struct Tile {
  using Input = std::tuple_element_t<
      METHOD, std::tuple<CopiedInput<S>, GatheredInput<S>, HaloInput<S>, StemInput<S>>>;
  static constexpr int STAGE_BYTES = Input::STAGE_BYTES + S::COLUMNS * S::DEPTH * sizeof (__half);
  /* A tile this wide has its multiprocessor to itself. To keep the tensor cores busy over the
   * barrier, one slice's products stay in flight, and their stage is refilled a turn later. */
  static constexpr int IN_FLIGHT = MULTIPLIER == WARPGROUPS && METHOD == COPIED && S::COLUMNS > 160;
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

  /* The rows of a halo are not evenly spaced, so they go through registers. */
  __device__ __forceinline__ void
  start_warpgroups (int slice, int stage)
  {
    static_assert (S::DEPTH == PANEL && S::WARP_ROWS % 4 == 0 && S::WARP_WIDTH == S::COLUMNS &&
                   S::WARP_DEPTHS == 1 && STAGE_BYTES % 1024 == 0);
    unsigned left[PANEL / 16][S::BANDS][4];

    pin_sums (sums);
#pragma unroll
    for (int step = 0; step < PANEL / 16; step++) {
      unsigned right = weights_of (stage).address + step * 32;
      if constexpr (METHOD == HALO)
        input.load (left[step], 0, slice * PANEL + step * 16, step);
      if (METHOD == HALO || step == 0)
        begin_warpgroup_products ();
#pragma unroll
      for (int band = 0; band < S::BANDS; band++)
        if constexpr (METHOD == HALO)
          multiply_by_warpgroup<S::COLUMNS> (sums[band], left[step][band], right);
        else
          multiply_by_warpgroup<S::COLUMNS> (
              sums[band], inputs_of (stage) + S::first_row_of (band) / 64 * 64 * 128 + step * 32,
              right);
    }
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
    for (int slice = 0; slice == 0 || slice < n_slices; slice++) {
      await_copies<LEAD - 1> ();
      publish_to_warpgroups ();
      __syncthreads ();
      start_warpgroups (slice, slice % S::STAGES);
      if (slice + LEAD < n_slices)
        fetch (slice + LEAD, (slice + LEAD) % S::STAGES);
      commit_copies ();
      await_warpgroup_products<IN_FLIGHT> (sums);
    }
    await_warpgroup_products<0> (sums);
    __syncthreads ();
  }

  __device__ __forceinline__ int
  count_slices () const
  {
    return divide_up (args.depth, S::DEPTH);
  }

  /* A large model's weights do not stay in the L2 cache from run to run, so the blocks of the first
   * rows also send for those of the later slices. */
  __device__ __forceinline__ void
  fetch_first_weights () const
  {
    const Packing &packing = args.packing;
    int first = (blockIdx.y * packing.outputs + first_column) * packing.depth;

#pragma unroll 1
    for (int slice = 0; slice < min (LEAD, count_slices ()); slice++)
      fetch_weights (slice, slice);
    if (blockIdx.x < args.column_tiles.value && count_slices () > LEAD)
      prefetch_bytes ((const __half *) args.weights + first,
                      (int64_t) min (S::COLUMNS, packing.outputs - first_column) * packing.depth *
                          sizeof (__half),
                      threadIdx.x, S::THREADS);
  }

  __device__ __forceinline__ void
  fetch_first_inputs () const
  {
    input.begin ();
    start_slices<LEAD> (count_slices (),
                        [&] (int slice, int stage) { input.fetch (slice, inputs_of (stage)); });
  }

  __device__ __forceinline__ void
  sum_products ()
  {
    auto fetch = [&] (int slice, int stage) {
      fetch_weights (slice, stage);
      input.fetch (slice, inputs_of (stage));
    };

    if constexpr (MULTIPLIER == WARPGROUPS)
      stream_to_warpgroups (count_slices (), fetch);
    else
      stream_slices<LEAD> (count_slices (), fetch,
                           [&] (int slice, int stage) { multiply_by_warps (slice, stage); });
  }
};

/* Where the code has no wgmma, a kernel that needs it says that it takes too few threads. */
template <Method METHOD, Multiplier MULTIPLIER, typename S>
__global__ void
__launch_bounds__ (MULTIPLIER == WARPGROUPS && !HAS_WARPGROUPS ? 32 : S::THREADS)
    convolve_tile (const __grid_constant__ TensorConvolution args)
{
  extern __shared__ __align__ (1024) float table[];
  if constexpr (MULTIPLIER == WARPS || HAS_WARPGROUPS) {
    /* A small tile has registers to spare, and cannot afford the latency later. */
    constexpr bool SMALL = S::ROWS * S::COLUMNS <= 2048 || S::WARP_DEPTHS > 1;
    Tile<METHOD, MULTIPLIER, S> tile (args, table, blockIdx.x);
    TileOutput<S> output (args, table, tile.first_column);

    tile.fetch_first_weights ();
    output.list_places (tile.input);
    tile.fetch_first_inputs ();
    if constexpr (SMALL)
      output.fetch_addends (tile.input);
    tile.sum_products ();
    if constexpr (!SMALL)
      output.fetch_addends (tile.input);
    output.share (tile.sums);
    if (args.stores_vectors)
      output.store_vectors ();
    else
      output.store_elements ();
  }
}
