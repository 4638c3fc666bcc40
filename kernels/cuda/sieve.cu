/* Lets only a detector's candidates cross the bus. Each thread judges a row, and then its block
 * writes those that pass to pinned memory together, since the bus is slow at single words. */
#include "kernels/cuda/elements.cuh"

struct Sifting {
  const float *table;
  int height, width; /* its last two sizes, either of which may count the rows */
  int blocks_per_image;
  ClikaSieve *sieves;
};

static __global__ void
sift (const __grid_constant__ Sifting args)
{
  __shared__ int passed[BLOCK_THREADS], n_passed, first_place;

  await_inputs ();
  const int image = blockIdx.x / args.blocks_per_image;
  const int row = blockIdx.x % args.blocks_per_image * BLOCK_THREADS + threadIdx.x;
  ClikaSieve &sieve = args.sieves[image];
  const ClikaScoreRange scores = sieve.scores;
  const bool transposed = scores.axis == 1;
  const int n_rows = transposed ? args.width : args.height;
  const int length = transposed ? args.height : args.width;
  const int row_stride = transposed ? 1 : length, value_stride = transposed ? n_rows : 1;
  const float *table = args.table + image * n_rows * length, threshold = sieve.threshold;

  if (threadIdx.x == 0)
    n_passed = 0;
  __syncthreads ();
  bool passes = false;
  for (int i = scores.first; row < n_rows && i < scores.first + scores.count; i++)
    passes |= !(table[row * row_stride + i * value_stride] < threshold);
  if (passes)
    passed[atomicAdd (&n_passed, 1)] = row;
  __syncthreads ();
  if (threadIdx.x == 0)
    first_place = n_passed > 0 ? atomicAdd (&sieve.count, n_passed) : 0;
  __syncthreads ();

  if (first_place + n_passed > sieve.capacity)
    return;
  int *words = (int *) sieve.rows + first_place * (1 + length);
  for (int i = threadIdx.x; i < n_passed * (1 + length); i += BLOCK_THREADS) {
    const int from = passed[i / (1 + length)], column = i % (1 + length) - 1;
    words[i] = column < 0 ? from : ((const int *) table)[from * row_stride + column * value_stride];
  }
}

void
sift_rows (ClikaCudaQueue *queue, const float *table, const int shape[3], ClikaSieve *sieves)
{
  int blocks_per_image = divide_up (shape[1] > shape[2] ? shape[1] : shape[2], BLOCK_THREADS);

  launch (queue, sift, shape[0] * blocks_per_image, BLOCK_THREADS, 0,
          Sifting{table, shape[1], shape[2], blocks_per_image, sieves});
}
