/* The best elements of rows. */
#include "kernels/cuda/rows.cuh"

using Key = unsigned long long;

/* The best element is the one with the largest key. No two of a row have the same. */
struct Ranking : Rows<3> {
  ClikaCudaRanking ranking;
  int count;

  __device__ __forceinline__ Key
  make_key (int position, float x) const
  {
    /* Adding zero makes -0 equal to 0. */
    unsigned bits = x != x ? 0x7fffffff : __float_as_uint (x + 0.0f);
    unsigned ordered = bits >> 31 ? ~bits : bits | 1U << 31;
    return (Key) (ranking.least ? ~ordered : ordered) << 32 | flip (position);
  }

  /* From a position to the low half of its key, and back. */
  __device__ __forceinline__ unsigned
  flip (unsigned bits) const
  {
    return ranking.last_wins_ties ? bits : ~bits;
  }
};

static __global__ void
__launch_bounds__ (MAX_LANES) find_best_of_row (const __grid_constant__ Ranking args)
{
  auto larger = [] (Key a, Key b) { return a > b ? a : b; };
  Key best = 0;
  auto batch = args.begin<1> ();

  batch.visit ([&] (int at, float x) { best = larger (best, args.make_key (at, x)); });
  best = args.lanes.combine (best, larger);
  if (args.lanes.has_item () && args.lanes.lane () == 0)
    args.starts.operands[RESULT].set_integer (batch.start.of[RESULT], args.flip (best));
}

void
find_best (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaCudaRanking ranking)
{
  Ranking args = {{queue, *rows, 1}, ranking, 1};
  args.lanes.launch (queue, find_best_of_row, args);
}

/* A bound that exactly args.count keys reach, found a byte at a time from the top. */
static __device__ __forceinline__ Key
find_bound (const Ranking &args, const Ranking::Batch<1> &batch)
{
  static_assert (MAX_LANES == 256);
  __shared__ int tally[256];
  Key bound = 0;

  for (int shift = 56, lacking = args.count; lacking > 0; shift -= 8) {
    tally[threadIdx.x] = 0;
    __syncthreads ();
    batch.visit ([&] (int at, float x) {
      Key differences = (args.make_key (at, x) ^ bound) >> shift;
      if (differences < 256)
        atomicAdd (&tally[differences], 1);
    });
    __syncthreads ();

    int byte = 255;
    while (tally[byte] < lacking)
      lacking -= tally[byte--];
    bound |= (Key) byte << shift;
    if (tally[byte] == lacking)
      lacking = 0;
    __syncthreads ();
  }
  return bound;
}

/* A block takes a row. */
static __global__ void
__launch_bounds__ (MAX_LANES) find_top_of_row (const __grid_constant__ Ranking args)
{
  __shared__ Key kept[CLIKA_CUDA_MAX_TOP];
  __shared__ int n_kept;
  auto batch = args.begin<1> ();

  if (threadIdx.x == 0)
    n_kept = 0;
  Key bound = find_bound (args, batch);
  batch.visit ([&] (int at, float x) {
    if (Key key = args.make_key (at, x); key >= bound)
      kept[atomicAdd (&n_kept, 1)] = key;
  });
  __syncthreads ();

  for (int i = threadIdx.x; i < args.count; i += MAX_LANES) {
    int place = 0, position = args.flip (kept[i]);
    for (int other = 0; other < args.count; other++)
      place += kept[other] > kept[i];

    auto to = args.along.find (place, batch.start);
    float x[1];
    args.along.load (INPUT, args.along.find (position, batch.start), x);
    args.along.store (RESULT, to, x, args.overflowed);
    args.along.operands[POSITIONS].set_integer (to.of[POSITIONS], position);
  }
}

void
find_top (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaCudaRanking ranking, int count)
{
  Ranking args = {{queue, *rows, 1}, ranking, count};

  args.lanes.count = MAX_LANES;
  args.lanes.launch (queue, find_top_of_row, args);
}
