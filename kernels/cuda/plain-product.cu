/* Matrix products in float32 on the ordinary cores: the convolutions that the tensor cores do not
 * take, and products of two run-time operands. One tiled loop serves both. */
#include "kernels/cuda/convolution.cuh"

constexpr int SLICE = 16, SIDE = 16, THREADS = SIDE * SIDE;

/* Each thread sums EACH x EACH elements of a square tile. A Problem gives the sizes of its
 * matrices, and for each of them a Matrix, which reads and writes elements. */
template <typename Problem, int EACH>
static __global__ void
__launch_bounds__ (THREADS) multiply_tile (const __grid_constant__ Problem problem)
{
  constexpr int TILE = SIDE * EACH;
  __shared__ __align__ (16) float left[SLICE][TILE + 4], right[SLICE][TILE + 4];
  int near = threadIdx.x % SIDE, far = threadIdx.x / SIDE;
  int column_tiles = divide_up (problem.columns, TILE), row_tiles = divide_up (problem.rows, TILE);
  int first_column = blockIdx.x % column_tiles * TILE;
  int first_row = blockIdx.x / column_tiles % row_tiles * TILE;
  typename Problem::Matrix matrix (problem, blockIdx.x / column_tiles / row_tiles);
  float sums[EACH][EACH] = {}, next_left[EACH], next_right[EACH];

  auto fetch = [&] (int k) {
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      int row = first_row + far + i * SIDE, column = first_column + near + i * SIDE;
      next_left[i] =
          row < problem.rows && k + near < problem.depth ? matrix.left (row, k + near) : 0;
      next_right[i] =
          column < problem.columns && k + far < problem.depth ? matrix.right (k + far, column) : 0;
    }
  };

  await_inputs ();
  fetch (0);
  for (int k = 0; k < problem.depth; k += SLICE) {
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      left[near][far + i * SIDE] = next_left[i];
      right[far][near + i * SIDE] = next_right[i];
    }
    __syncthreads ();
    fetch (k + SLICE);
#pragma unroll
    for (int step = 0; step < SLICE; step++)
#pragma unroll
      for (int i = 0; i < EACH; i++)
#pragma unroll
        for (int j = 0; j < EACH; j++)
          sums[i][j] += left[step][far * EACH + i] * right[step][near * EACH + j];
    __syncthreads ();
  }

#pragma unroll
  for (int i = 0; i < EACH; i++)
#pragma unroll
    for (int j = 0; j < EACH; j++) {
      int row = first_row + far * EACH + i, column = first_column + near * EACH + j;
      if (row < problem.rows && column < problem.columns)
        matrix.store (row, column, sums[i][j]);
    }
}

template <typename Problem>
static void
launch_product (ClikaCudaQueue *queue, const Problem &problem, int n_matrices)
{
  auto count_blocks = [&] (int tile) {
    return divide_up (problem.rows, tile) * divide_up (problem.columns, tile) * n_matrices;
  };

  if (problem.columns > 2 * SIDE && count_blocks (4 * SIDE) >= queue->multiprocessors)
    launch (queue, multiply_tile<Problem, 4>, count_blocks (4 * SIDE), THREADS, 0, problem);
  else if (problem.columns > SIDE && count_blocks (2 * SIDE) >= queue->multiprocessors)
    launch (queue, multiply_tile<Problem, 2>, count_blocks (2 * SIDE), THREADS, 0, problem);
  else
    launch (queue, multiply_tile<Problem, 1>, count_blocks (SIDE), THREADS, 0, problem);
}

/* One matrix for each group. */
struct PlainConvolution {
  Convolution conv;
  bool transposed;
  int rows, columns, depth;

  struct Matrix {
    const PlainConvolution &problem;
    int group;

    __device__
    Matrix (const PlainConvolution &problem_, int group_)
        : problem (problem_), group (group_)
    {
    }

    __device__ __forceinline__ float
    left (int row, int k) const
    {
      const Convolution &conv = problem.conv;
      const ClikaCudaWindow &window = conv.window;
      Convolution::Tap tap = conv.find_tap (k);
      Pixel pixel = conv.output.find (row);

      if (problem.transposed) {
        int y = pixel.y + window.pad_begin[0] - tap.dy, x = pixel.x + window.pad_begin[1] - tap.dx;
        if (y % window.stride[0] != 0 || x % window.stride[1] != 0)
          return 0;
        pixel = {pixel.image, y / window.stride[0], x / window.stride[1]};
      } else {
        pixel = conv.corner_of (pixel);
        pixel.y += tap.dy;
        pixel.x += tap.dx;
      }
      if (!conv.input.contains (pixel.y, pixel.x))
        return 0;
      return conv.input.get (conv.input.offset_of (pixel) +
                             (group * conv.inputs.value + tap.channel) * conv.input.channel_stride);
    }

    __device__ __forceinline__ float
    right (int k, int column) const
    {
      return problem.conv
          .bias[(problem.conv.packing.groups + group * problem.depth + k) * problem.columns +
                column];
    }

    __device__ __forceinline__ void
    store (int row, int column, float sum) const
    {
      int channel = group * problem.columns + column;
      float x[] = {sum + problem.conv.bias[channel]};
      problem.conv.finish (problem.conv.output.find (row), channel, x);
    }
  };
};

void
convolve_plainly (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution)
{
  Convolution conv (queue, *convolution);
  launch_product (queue,
                  PlainConvolution{conv, convolution->transposed, conv.output.count_pixels (),
                                   conv.outputs, conv.depth},
                  conv.packing.groups);
}

struct BatchedProduct {
  enum {
    OUTPUT,
    LEFT,
    RIGHT
  };
  Walk<3> batches;
  Elements elements[3];
  int row_strides[3], column_strides[3];
  int rows, columns, depth;
  int *overflowed;

  struct Matrix {
    const BatchedProduct &problem;
    int starts[3];

    __device__
    Matrix (const BatchedProduct &problem_, int batch)
        : problem (problem_)
    {
      problem.batches.find (batch, starts);
    }

    __device__ __forceinline__ int
    offset_of (int operand, int row, int column) const
    {
      return starts[operand] + row * problem.row_strides[operand] +
             column * problem.column_strides[operand];
    }

    __device__ __forceinline__ float
    left (int row, int k) const
    {
      return problem.elements[LEFT].get (offset_of (LEFT, row, k));
    }

    __device__ __forceinline__ float
    right (int k, int column) const
    {
      return problem.elements[RIGHT].get (offset_of (RIGHT, k, column));
    }

    __device__ __forceinline__ void
    store (int row, int column, float sum) const
    {
      problem.elements[OUTPUT].set (offset_of (OUTPUT, row, column), sum, problem.overflowed);
    }
  };
};

void
multiply (ClikaCudaQueue *queue, const ClikaCudaProduct *product)
{
  const ClikaCudaOperand *const operands[] = {&product->output, &product->a, &product->b};
  int row_axis = product->shape.rank - 2;
  BatchedProduct problem = {Walk<3> (row_axis, product->shape.sizes, operands)};

  for (int i = 0; i < 3; i++) {
    problem.elements[i] = {operands[i]->data, operands[i]->half};
    problem.row_strides[i] = operands[i]->strides[row_axis];
    problem.column_strides[i] = operands[i]->strides[row_axis + 1];
  }
  problem.rows = product->shape.sizes[row_axis];
  problem.columns = product->shape.sizes[row_axis + 1];
  problem.depth = product->depth;
  problem.overflowed = queue->overflowed;
  launch_product (queue, problem, problem.batches.count);
}
