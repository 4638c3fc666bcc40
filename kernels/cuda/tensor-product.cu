/* Products of two run-time operands on the tensor cores. Each is fetched along whichever of its
 * axes is contiguous, and turned on its way into the registers. */
#include "kernels/cuda/panels.cuh"

constexpr int SIDE = PANEL, TILE_BYTES = SIDE * SIDE * sizeof (__half), STAGES = 3;

/* The depth runs along the rows of both operands, and down them in one that is transposed. */
struct TensorProduct {
  Walk<3> stack;
  Matrix result, operands[2];
  bool transposed[2];
  int depth;
  Divisor row_tiles, column_tiles;
  int *overflowed;
};

/* Each of four warps takes a quarter of a square tile. */
static __global__ void
__launch_bounds__ (BLOCK_THREADS) multiply_quarters (const __grid_constant__ TensorProduct args)
{
  extern __shared__ __align__ (1024) float table[];
  int index = blockIdx.x, first_column = args.column_tiles.peel (index) * SIDE;
  int first_row = args.row_tiles.peel (index) * SIDE;
  int warp_row = threadIdx.x / 64 * 32, warp_column = threadIdx.x / 32 % 2 * 32;
  auto starts = args.stack.find (index);
  float sums[2][16] = {};

  auto tile = [&] (int stage, int side) {
    return Panels{(unsigned) __cvta_generic_to_shared (table) + (2 * stage + side) * TILE_BYTES,
                  SIDE};
  };
  auto fetch = [&] (int slice, int stage) {
#pragma unroll
    for (int side = 0; side < 2; side++) {
      Matrix matrix = args.operands[side];
      int first = side ? first_column : first_row, k = slice * SIDE;
      matrix.start = starts.of[1 + side];
      fetch_tile<SIDE, SIDE> (tile (stage, side).address, matrix, args.transposed[side] ? k : first,
                              args.transposed[side] ? first : k, args.overflowed);
    }
  };
  auto multiply = [&] (int, int stage) {
#pragma unroll
    for (int step = 0; step < SIDE / 16; step++) {
      unsigned left[2][4], right[2][4];
#pragma unroll
      for (int i = 0; i < 2; i++) {
        tile (stage, 0).load_left (left[i], warp_row + 16 * i, step, args.transposed[0]);
        tile (stage, 1).load_right (right[i], warp_column + 16 * i, step, args.transposed[1]);
      }
#pragma unroll
      for (int i = 0; i < 4; i++)
        multiply_squares (&sums[i / 2][i % 2 * 8], left[i / 2], right[i % 2]);
    }
  };

  await_inputs ();
  start_slices<STAGES - 1> (divide_up (args.depth, SIDE), fetch);
  stream_slices<STAGES - 1> (divide_up (args.depth, SIDE), fetch, multiply);

#pragma unroll
  for (int i = 0; i < 32; i++) {
    int row = first_row + warp_row + i / 16 * 16 + row_of_sum (i % 16);
    int column = first_column + warp_column + column_of_sum (i % 16);
    if (row < args.result.rows && column < args.result.columns)
      args.result.set (starts.of[0] + args.result.offset_of (row, column), sums[i / 16][i % 16],
                       args.overflowed);
  }
}

void
multiply_on_tensor_cores (ClikaCudaQueue *queue, const ClikaCudaProduct *product)
{
  ClikaCudaLoops stack = product->loops;
  const ClikaCudaOperand *operands = stack.operands;
  int rank = std::exchange (stack.rank, stack.rank - 2), depth = product->depth;
  int rows = stack.sizes[rank - 2], columns = stack.sizes[rank - 1];
  bool turns_left = operands[1].strides[rank - 2] == 1;
  bool turns_right = operands[2].strides[rank - 1] == 1;
  TensorProduct args = {Walk<3> (stack),
                        {operands[0], rank, rows, columns},
                        {{operands[1], rank, rows, depth, turns_left},
                         {operands[2], rank, depth, columns, !turns_right}},
                        {turns_left, turns_right},
                        depth,
                        divide_up (rows, SIDE),
                        divide_up (columns, SIDE),
                        queue->overflowed};

  launch (queue, multiply_quarters,
          args.stack.count * args.row_tiles.value * args.column_tiles.value, BLOCK_THREADS,
          std::min (STAGES, divide_up (depth, SIDE)) * 2 * TILE_BYTES, args);
}
