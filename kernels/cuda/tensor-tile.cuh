/* Convolution on the tensor cores, as a matrix product whose left operand is never written out:
 * rows are output pixels, columns are output channels, and the sum runs over taps and inputs.
 *
 * A block computes one tile. Slices of both operands stream through a ring of stages in shared
 * memory, and the sums go through it once more, so that each thread stores whole vectors. */
#pragma once

#include "kernels/cuda/convolution.cuh"
#include "kernels/cuda/instructions.cuh"

enum Method {
  COPIED,     /* the input is aligned float16, and is copied without passing through registers */
  GATHERED,   /* it has any type and strides, and is read element by element */
  WARPGROUPS, /* as COPIED, multiplied by Hopper's wgmma */
};

struct TensorConvolution : Convolution {
  using Convolution::Convolution;
  Divisor column_tiles;
  bool stores_vectors;
};

/* The warps divide the tile's rows and columns. Where a layer has too few pixels to fill the GPU,
 * they divide the depth as well. */
template <Method METHOD_, int ROWS_, int COLUMNS_, int DEPTH_, int WARP_ROWS, int WARP_COLUMNS,
          int WARP_DEPTHS, int STAGES_>
struct Tile {
  static constexpr Method METHOD = METHOD_;
  static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_, DEPTH = DEPTH_, STAGES = STAGES_;
  static constexpr int THREADS = 32 * WARP_ROWS * WARP_COLUMNS * WARP_DEPTHS;
  static constexpr int STAGE_BYTES = (ROWS + COLUMNS) * DEPTH * sizeof (__half);
  static constexpr int SUMS_PITCH = COLUMNS + 8;
  static constexpr int SUMS_BYTES = WARP_DEPTHS * ROWS * SUMS_PITCH * sizeof (float);

  /* A thread always fetches the same vector of a row, in every ROWS_AT_ONCE-th row. */
  static constexpr int VECTORS = DEPTH / VECTOR, ROWS_AT_ONCE = THREADS / VECTORS;
  static constexpr int INPUT_PASSES = ROWS / ROWS_AT_ONCE;
  static constexpr int WEIGHT_PASSES = divide_up (COLUMNS, ROWS_AT_ONCE);
  static_assert (ROWS % ROWS_AT_ONCE == 0 && ROWS_AT_ONCE % 8 == 0 && DEPTH % PANEL == 0);

  /* A warp holds BANDS bands of 16 rows, WARP_ROWS bands apart, each WARP_WIDTH wide. */
  static constexpr int BANDS = ROWS / 16 / WARP_ROWS, WARP_WIDTH = COLUMNS / WARP_COLUMNS;
  static constexpr int WARP_STEPS = DEPTH / 16 / WARP_DEPTHS;

  const TensorConvolution &args;
  unsigned shared;
  int first_row, first_column, group;
  int vector, row;                       /* that this thread fetches */
  int warp_row, warp_column, warp_depth; /* of this thread's warp */
  int corner_offset[INPUT_PASSES], corner_y[INPUT_PASSES], corner_x[INPUT_PASSES];
  float sums[BANDS][WARP_WIDTH / 2];

  __device__ __forceinline__
  Tile (const TensorConvolution &args_, unsigned shared_)
      : args (args_), shared (shared_), group (blockIdx.y), vector (threadIdx.x % VECTORS),
        row (threadIdx.x / VECTORS), sums{}
  {
    int tile = blockIdx.x, warp = threadIdx.x / 32;
    first_column = args.column_tiles.peel (tile) * COLUMNS;
    first_row = tile * ROWS;
    warp_row = warp % WARP_ROWS;
    warp_column = warp / WARP_ROWS % WARP_COLUMNS;
    warp_depth = warp / WARP_ROWS / WARP_COLUMNS;

#pragma unroll
    for (int pass = 0; pass < INPUT_PASSES; pass++) {
      /* Rows past the last repeat it, and are not stored. */
      int index = min (first_row + row + pass * ROWS_AT_ONCE, args.output.count_pixels () - 1);
      Pixel corner = args.corner_of (args.output.find (index));
      corner_offset[pass] =
          args.input.offset_of (corner) + group * args.inputs.value * args.input.channel_stride;
      corner_y[pass] = corner.y;
      corner_x[pass] = corner.x;
    }
  }

  /* Panels of 128 bytes a row, swizzled so that a column of vectors lies in different banks. */
  static __device__ __forceinline__ unsigned
  locate (int n_rows, int at_row, int at_vector)
  {
    return (at_vector / 8 * n_rows + at_row) * 128 + (at_vector % 8 ^ at_row % 8) * 16;
  }

  __device__ __forceinline__ unsigned
  input_stage (int stage) const
  {
    return shared + stage * STAGE_BYTES;
  }

  __device__ __forceinline__ unsigned
  weight_stage (int stage) const
  {
    return input_stage (stage) + ROWS * DEPTH * sizeof (__half);
  }

  __device__ __forceinline__ void
  fetch_weights (int slice, int stage) const
  {
    const Packing &packing = args.packing;
    const __half *weights = (const __half *) (args.bias + 2 * packing.groups * packing.outputs);
    int k = slice * DEPTH + vector * VECTOR;
    unsigned to = weight_stage (stage) + locate (COLUMNS, row, vector);

#pragma unroll
    for (int pass = 0; pass < WEIGHT_PASSES; pass++) {
      if (COLUMNS % ROWS_AT_ONCE != 0 && row + pass * ROWS_AT_ONCE >= COLUMNS)
        break;
      int column = min (first_column + row + pass * ROWS_AT_ONCE, packing.outputs - 1);
      bool wanted = DEPTH == PANEL || k < packing.depth;
      copy_async (to + pass * ROWS_AT_ONCE * 128,
                  weights + ((group * packing.outputs + column) * packing.depth + (wanted ? k : 0)),
                  wanted);
    }
  }

  __device__ __forceinline__ int
  offset_of (Convolution::Tap tap) const
  {
    return args.input.offset_of ({0, tap.dy, tap.dx}) + tap.channel * args.input.channel_stride;
  }

  __device__ __forceinline__ bool
  sees (int pass, Convolution::Tap tap) const
  {
    return args.input.contains (corner_y[pass] + tap.dy, corner_x[pass] + tap.dx);
  }

  __device__ __forceinline__ void
  fetch_input (int slice, int stage) const
  {
    int k = slice * DEPTH + vector * VECTOR;
    unsigned to = input_stage (stage) + locate (ROWS, row, vector);

    if constexpr (METHOD == GATHERED) {
      float x[INPUT_PASSES][VECTOR];
#pragma unroll
      for (int i = 0; i < VECTOR; i++) {
        Convolution::Tap tap = args.find_tap (k + i);
#pragma unroll
        for (int pass = 0; pass < INPUT_PASSES; pass++)
          x[pass][i] = k + i < args.depth && sees (pass, tap)
                           ? args.input.get (corner_offset[pass] + offset_of (tap))
                           : 0;
      }
#pragma unroll
      for (int pass = 0; pass < INPUT_PASSES; pass++) {
        Elements::note_overflow (x[pass], args.overflowed);
        store_shared (to + pass * ROWS_AT_ONCE * 128, Elements::narrow (x[pass]));
      }
    } else {
      Convolution::Tap tap = args.find_tap (k);
      int offset = offset_of (tap);
#pragma unroll
      for (int pass = 0; pass < INPUT_PASSES; pass++) {
        bool wanted = k < args.depth && sees (pass, tap);
        copy_async (to + pass * ROWS_AT_ONCE * 128,
                    (const __half *) args.input.data + (wanted ? corner_offset[pass] + offset : 0),
                    wanted);
      }
    }
  }

  __device__ __forceinline__ void
  start_multiplying (int slice, int stage)
  {
    if constexpr (METHOD == WARPGROUPS) {
      static_assert (DEPTH == PANEL && WARP_ROWS % 4 == 0 && WARP_COLUMNS * WARP_DEPTHS == 1);
      begin_warpgroup_products ();
#pragma unroll
      for (int step = 0; step < WARP_STEPS; step++)
#pragma unroll
        for (int band = 0; band < BANDS; band++)
          multiply_by_warpgroup<COLUMNS> (
              sums[band],
              input_stage (stage) + (band * WARP_ROWS + warp_row / 4 * 4) * 16 * 128 + step * 32,
              weight_stage (stage) + step * 32);
      commit_warpgroup_products ();
    } else {
      int lane = threadIdx.x % 32;
#pragma unroll
      for (int i = 0; i < WARP_STEPS; i++) {
        int step = i * WARP_DEPTHS + warp_depth;
        if (slice * DEPTH + step * 16 >= args.depth)
          break;
        unsigned a[BANDS][4], b[4];
#pragma unroll
        for (int band = 0; band < BANDS; band++)
          load_matrices (a[band], input_stage (stage) +
                                      locate (ROWS, (band * WARP_ROWS + warp_row) * 16 + lane % 16,
                                              2 * step + lane / 16));
#pragma unroll
        for (int column = 0; column < WARP_WIDTH; column += 16) {
          load_matrices (
              b, weight_stage (stage) +
                     locate (COLUMNS, warp_column * WARP_WIDTH + column + lane / 16 * 8 + lane % 8,
                             2 * step + lane / 8 % 2));
#pragma unroll
          for (int band = 0; band < BANDS; band++) {
            multiply_by_warp (&sums[band][column / 2], a[band], b[0], b[1]);
            multiply_by_warp (&sums[band][column / 2 + 4], a[band], b[2], b[3]);
          }
        }
      }
    }
  }

  __device__ __forceinline__ void
  sum_products ()
  {
    int n_slices = divide_up (args.depth, DEPTH);

    for (int slice = 0; slice < min (STAGES - 1, n_slices); slice++)
      fetch_weights (slice, slice);
    await_inputs ();
#pragma unroll 1
    for (int slice = 0; slice < STAGES - 1; slice++) {
      if (slice < n_slices)
        fetch_input (slice, slice);
      commit_copies ();
    }

#pragma unroll 1
    for (int slice = 0; slice < n_slices; slice++) {
      int ahead = slice + STAGES - 1;
      await_copies<STAGES - 2> ();
      if constexpr (METHOD == WARPGROUPS)
        publish_to_warpgroups ();
      __syncthreads ();
      if constexpr (METHOD == WARPGROUPS)
        start_multiplying (slice, slice % STAGES);
      if (ahead < n_slices) {
        fetch_weights (ahead, ahead % STAGES);
        fetch_input (ahead, ahead % STAGES);
      }
      commit_copies ();
      if constexpr (METHOD == WARPGROUPS)
        await_warpgroup_products (sums);
      else
        start_multiplying (slice, slice % STAGES);
    }
    __syncthreads ();
  }

  __device__ __forceinline__ void
  share_sums (float *table) const
  {
    int lane = threadIdx.x % 32;
    table += (warp_depth * ROWS + warp_row * 16 + lane / 4) * SUMS_PITCH +
             warp_column * WARP_WIDTH + lane % 4 * 2;
#pragma unroll
    for (int band = 0; band < BANDS; band++)
#pragma unroll
      for (int i = 0; i < WARP_WIDTH / 2; i += 2)
        *(float2 *) &table[(band * WARP_ROWS * 16 + i / 2 % 2 * 8) * SUMS_PITCH + i / 4 * 8] = {
            sums[band][i], sums[band][i + 1]};
    __syncthreads ();
  }

  /* A thread stores the same vector of channels, in every STORED_AT_ONCE-th row. */
  static constexpr int STORED_VECTORS = COLUMNS / VECTOR;
  static constexpr int STORED_AT_ONCE = THREADS / STORED_VECTORS;
  static constexpr int STORE_PASSES = divide_up (ROWS, STORED_AT_ONCE);
  /* Residuals are read this many rows ahead, which hides their latency. */
  static constexpr int BATCH = STORE_PASSES < 2 ? 1 : 2;

  struct Affine {
    float bias[VECTOR], gain[VECTOR];
  };

  __device__ __forceinline__ int
  stored_column () const
  {
    return threadIdx.x % STORED_VECTORS * VECTOR;
  }

  __device__ __forceinline__ Affine
  load_affine () const
  {
    const Packing &packing = args.packing;
    Elements packed = {const_cast<float *> (args.bias), false};
    int at =
        group * packing.outputs + min (first_column + stored_column (), packing.outputs - VECTOR);
    Affine affine;
    packed.load (at, affine.bias);
    packed.load (at + packing.groups * packing.outputs, affine.gain);
    return affine;
  }

  __device__ __forceinline__ void
  collect (float *table, int at_row, const Affine &affine, float (&x)[VECTOR]) const
  {
    Elements shared_sums = {table, false};
    shared_sums.load (at_row * SUMS_PITCH + stored_column (), x);
#pragma unroll
    for (int part = 1; part < WARP_DEPTHS; part++) {
      float more[VECTOR];
      shared_sums.load ((part * ROWS + at_row) * SUMS_PITCH + stored_column (), more);
      Convolution::add (x, more);
    }
#pragma unroll
    for (int i = 0; i < VECTOR; i++)
      x[i] = x[i] * affine.gain[i] + affine.bias[i];
  }

  __device__ __forceinline__ void
  store_vectors (float *table, const Affine &affine) const
  {
    int column = first_column + stored_column (), channel = group * args.outputs + column;
    int n_rows = min (ROWS, args.output.count_pixels () - first_row);

    if (column >= args.outputs || threadIdx.x >= STORED_AT_ONCE * STORED_VECTORS)
      return;
#pragma unroll 1
    for (int at = threadIdx.x / STORED_VECTORS; at < n_rows; at += BATCH * STORED_AT_ONCE) {
      Pixel pixels[BATCH];
      float residuals[BATCH][VECTOR] = {}, x[VECTOR];
#pragma unroll
      for (int i = 0; i < BATCH; i++) {
        pixels[i] = args.output.find (first_row + min (at + i * STORED_AT_ONCE, n_rows - 1));
        args.load_residual (pixels[i], channel, residuals[i]);
      }
#pragma unroll
      for (int i = 0; i < BATCH && at + i * STORED_AT_ONCE < n_rows; i++) {
        collect (table, at + i * STORED_AT_ONCE, affine, x);
        args.finish (pixels[i], channel, x, residuals[i]);
      }
    }
  }

  __device__ __forceinline__ void
  store_elements (const float *table) const
  {
    const Packing &packing = args.packing;
    int n_rows = min (ROWS, args.output.count_pixels () - first_row);

#pragma unroll 1
    for (int i = threadIdx.x; i < n_rows * COLUMNS; i += THREADS) {
      int at_row = i / COLUMNS, column = first_column + i % COLUMNS;
      if (column >= args.outputs)
        continue;
      const float *bias = args.bias + group * packing.outputs + column;
      float x[] = {0};
      for (int part = 0; part < WARP_DEPTHS; part++)
        x[0] += table[(part * ROWS + at_row) * SUMS_PITCH + i % COLUMNS];
      x[0] = x[0] * bias[packing.groups * packing.outputs] + *bias;
      args.finish (args.output.find (first_row + at_row), group * args.outputs + column, x);
    }
  }
};

template <typename T>
__global__ void
__launch_bounds__ (T::THREADS) convolve_tile (const __grid_constant__ TensorConvolution args)
{
  extern __shared__ __align__ (1024) float table[];
  if constexpr (T::METHOD == WARPGROUPS && !HAS_WARPGROUPS) {
    __trap ();
  } else {
    /* A small tile has registers to spare, and cannot afford the latency later. */
    constexpr bool SMALL = T::BANDS * T::WARP_WIDTH <= 64;
    T tile (args, __cvta_generic_to_shared (table));
    typename T::Affine affine;

    if constexpr (SMALL)
      affine = tile.load_affine ();
    tile.sum_products ();
    if constexpr (!SMALL)
      affine = tile.load_affine ();
    tile.share_sums (table);
    if (args.stores_vectors)
      tile.store_vectors (table, affine);
    else
      tile.store_elements (table);
  }
}
