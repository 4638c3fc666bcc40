/* Matrix products in float32 on the ordinary cores: the convolutions that the tensor cores do not
 * take, and such products of two run-time operands. One tiled loop serves both. */
#include "kernels/cuda/tuner.cuh"
#include "kernels/cuda/walk.cuh"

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

static int
count_blocks (const auto &problem, int n_matrices, int each)
{
  return divide_up (problem.rows, each * SIDE) * divide_up (problem.columns, each * SIDE) *
         n_matrices;
}

template <int EACH, typename Problem>
static void
launch_tiles (ClikaCudaQueue *queue, const Problem &problem, int n_matrices)
{
  launch (queue, multiply_tile<Problem, EACH>, count_blocks (problem, n_matrices, EACH), THREADS, 0,
          problem);
}

/* One matrix for each group. */
struct PlainConvolution {
  Convolution conv;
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
      int offset =
          conv.locate_input (conv.corner_of (conv.output.find (row)), k, group * conv.inputs.value);

      return offset == NOWHERE ? 0 : conv.input.get (offset);
    }

    __device__ __forceinline__ float
    right (int k, int column) const
    {
      return ((const float *)
                  problem.conv.weights)[(group * problem.depth + k) * problem.columns + column];
    }

    __device__ __forceinline__ void
    store (int row, int column, float sum) const
    {
      int channel = group * problem.columns + column;
      float x[] = {sum + problem.conv.biases[channel]};
      problem.conv.finish (problem.conv.output.find (row), channel, x);
    }
  };
};

template <int EACH>
static bool
convolve_in_tiles (ClikaCudaQueue *queue, const Convolution &conv)
{
  launch_tiles<EACH> (queue,
                      PlainConvolution{conv, conv.output.count_pixels (), conv.outputs, conv.depth},
                      conv.packing.groups);
  return true;
}

/* With few outputs in a group, most of a tile would be idle. Here a thread takes one output. */
struct NarrowConvolution : Convolution {
  Divisor group_outputs, groups;
  int count;
};

template <int N>
static __global__ void
convolve_element (const __grid_constant__ NarrowConvolution args)
{
  constexpr int BATCH = N == 1 ? 8 : 2;
  int index = clamp_thread (args.count), column = args.group_outputs.peel (index);
  int group = args.groups.peel (index), channel = group * args.outputs + column;
  const float *weights = (const float *) args.weights + group * args.depth * args.outputs + column;
  Pixel pixel = args.output.find (index), corner = args.corner_of (pixel);
  float sum[] = {args.biases[channel]};

  await_inputs ();
#pragma unroll 1
  for (int first = 0; first < args.depth; first += BATCH * N) {
    float factors[BATCH * N], x[BATCH][N];
    int offsets[BATCH];

#pragma unroll
    for (int i = 0; i < BATCH * N; i++)
      factors[i] = first + i < args.depth ? weights[(first + i) * args.outputs] : 0;
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      offsets[i] = args.locate_input (corner, first + i * N, group * args.inputs.value);
    args.input.load (offsets, x);
#pragma unroll
    for (int i = 0; i < BATCH * N; i++)
      *sum += factors[i] * x[i / N][i % N];
  }
  if (global_thread () < args.count)
    args.finish (pixel, channel, sum);
}

static bool
convolve_by_elements (ClikaCudaQueue *queue, const Convolution &conv)
{
  NarrowConvolution args = {conv, conv.outputs, conv.packing.groups,
                            conv.output.count_pixels () * conv.output.channels};

  launch_threads (queue, conv.loads_vectors ? convolve_element<VECTOR> : convolve_element<1>,
                  args.count, args);
  return true;
}

static std::vector<Way>
list_ways (ClikaCudaQueue *, const Convolution &conv)
{
  if (conv.outputs <= SIDE)
    return {convolve_in_tiles<1>, convolve_by_elements};
  return {convolve_in_tiles<1>, convolve_in_tiles<2>, convolve_in_tiles<4>};
}

void
convolve_plainly (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution)
{
  convolve_fastest (queue, Convolution (queue, *convolution), list_ways);
}

struct BatchedProduct {
  enum {
    OUTPUT,
    LEFT,
    RIGHT
  };
  Walk<3> batches;
  int row_strides[3], column_strides[3];
  int rows, columns, depth;
  int *overflowed;

  struct Matrix {
    const BatchedProduct &problem;
    Walk<3>::Offsets starts;

    __device__
    Matrix (const BatchedProduct &problem_, int batch)
        : problem (problem_), starts (problem.batches.find (batch))
    {
    }

    __device__ __forceinline__ int
    offset_of (int operand, int row, int column) const
    {
      return starts.of[operand] + row * problem.row_strides[operand] +
             column * problem.column_strides[operand];
    }

    __device__ __forceinline__ float
    left (int row, int k) const
    {
      return problem.batches.operands[LEFT].floats ().get (offset_of (LEFT, row, k));
    }

    __device__ __forceinline__ float
    right (int k, int column) const
    {
      return problem.batches.operands[RIGHT].floats ().get (offset_of (RIGHT, k, column));
    }

    __device__ __forceinline__ void
    store (int row, int column, float sum) const
    {
      problem.batches.operands[OUTPUT].floats ().set (offset_of (OUTPUT, row, column), sum,
                                                      problem.overflowed);
    }
  };
};

void
multiply_plainly (ClikaCudaQueue *queue, const ClikaCudaProduct *product)
{
  ClikaCudaLoops loops = product->loops;
  int row_axis = loops.rank -= 2;
  BatchedProduct problem = {Walk<3> (loops)};

  for (int i = 0; i < 3; i++) {
    problem.row_strides[i] = loops.operands[i].strides[row_axis];
    problem.column_strides[i] = loops.operands[i].strides[row_axis + 1];
  }
  problem.rows = loops.sizes[row_axis];
  problem.columns = loops.sizes[row_axis + 1];
  problem.depth = product->depth;
  problem.overflowed = queue->overflowed;

  int n_matrices = problem.batches.count;
  if (problem.columns > 2 * SIDE && count_blocks (problem, n_matrices, 4) >= queue->multiprocessors)
    launch_tiles<4> (queue, problem, n_matrices);
  else
    launch_tiles<1> (queue, problem, n_matrices);
}
