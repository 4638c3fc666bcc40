/* Attention: on the tensor cores, and in float32. */
#include "kernels/cuda/attention.cuh"

/* For heads of up to DEPTH. A warp has a band of 16 queries. Where there are too few of those to
 * fill the GPU, warps share a band and SPLIT each slice of its keys. */
template <int DEPTH, bool SPLIT> struct Band {
  static constexpr int STAGES = 3, KEYS = 4096 / DEPTH;
  static constexpr int WARP_KEYS = SPLIT ? 16 : KEYS, PARTS = KEYS / WARP_KEYS;
  static constexpr int QUERIES = BLOCK_THREADS / 32 / PARTS * 16;
  static constexpr int ROW_BYTES = DEPTH * sizeof (__half);
  static constexpr int SHARED_BYTES = (QUERIES + 2 * STAGES * KEYS) * ROW_BYTES;
  /* At the end each warp shares, for each query, its sums, its peak and its total weight. */
  static constexpr int PEAK = DEPTH, TOTAL = DEPTH + 1, PITCH = DEPTH + 8;
  static_assert (SHARED_BYTES <= SHARED_BYTES_EVERYWHERE &&
                 PARTS * QUERIES * PITCH * sizeof (float) <= SHARED_BYTES);

  const Head &head;
  unsigned shared;
  int row, part; /* of this warp */
  /* A lane has parts of two queries. */
  float sums[DEPTH / 2] = {}, peaks[2] = {-INFINITY, -INFINITY}, totals[2] = {};

  __device__ __forceinline__
  Band (const Head &head_, unsigned shared_)
      : head (head_), shared (shared_), row (threadIdx.x / 32 / PARTS * 16),
        part (threadIdx.x / 32 % PARTS)
  {
  }

  __device__ __forceinline__ Panels
  keys_of (int stage) const
  {
    return {shared + (QUERIES + 2 * stage * KEYS) * ROW_BYTES, KEYS};
  }

  __device__ __forceinline__ Panels
  values_of (int stage) const
  {
    return {keys_of (stage).address + KEYS * ROW_BYTES, KEYS};
  }

  __device__ __forceinline__ void
  find_scores (int stage, int key, float (&scores)[WARP_KEYS / 2]) const
  {
    const ClikaCudaAttention &call = head.args.call;
    int query = head.first_query + row;

#pragma unroll
    for (int step = 0; step < DEPTH / 16; step++) {
      if (16 * step >= call.depth)
        break;
      unsigned left[4], right[4];
      Panels{shared, QUERIES}.load_left (left, row, step);
#pragma unroll
      for (int column = 0; column < WARP_KEYS; column += 16) {
        keys_of (stage).load_right (right, part * WARP_KEYS + column, step);
        multiply_squares (&scores[column / 2], left, right);
      }
    }

    head.score (
        scores, [&] (int i) { return query + row_of_sum (i); },
        [&] (int i) { return key + column_of_sum (i); },
        head.sees (query + 15, key) && head.sees (query, key + WARP_KEYS - 1));
  }

  /* Turns scores into weights. The four lanes that share a query agree on its peak. */
  __device__ __forceinline__ void
  weigh_scores (float (&scores)[WARP_KEYS / 2])
  {
    float earlier[] = {peaks[0], peaks[1]}, fading[2];

#pragma unroll
    for (int i = 0; i < WARP_KEYS / 2; i++)
      peaks[i / 2 % 2] = fmaxf (peaks[i / 2 % 2], scores[i]);
#pragma unroll
    for (int i = 0; i < 2; i++) {
      peaks[i] = fmaxf (peaks[i], __shfl_xor_sync (~0U, peaks[i], 1));
      peaks[i] = fmaxf (peaks[i], __shfl_xor_sync (~0U, peaks[i], 2));
      fading[i] = weigh (earlier[i], peaks[i]);
      totals[i] *= fading[i];
    }
#pragma unroll
    for (int i = 0; i < DEPTH / 2; i++)
      sums[i] *= fading[i / 2 % 2];
#pragma unroll
    for (int i = 0; i < WARP_KEYS / 2; i++)
      totals[i / 2 % 2] += scores[i] = weigh (scores[i], peaks[i / 2 % 2]);
  }

  /* A lane's sums of one product lie where the next wants its left operand. */
  __device__ __forceinline__ void
  add_values (int stage, const float (&weights)[WARP_KEYS / 2])
  {
    unsigned left[WARP_KEYS / 16][4], right[4];

#pragma unroll
    for (int i = 0; i < WARP_KEYS / 4; i++)
      left[i / 4][i % 4] = Elements::narrow (weights[2 * i], weights[2 * i + 1]);
#pragma unroll
    for (int column = 0; column < DEPTH; column += 16) {
      if (column >= head.values.columns)
        break;
#pragma unroll
      for (int step = 0; step < WARP_KEYS / 16; step++) {
        values_of (stage).load_right (right, column, part * WARP_KEYS / 16 + step, true);
        multiply_squares (&sums[column / 2], left[step], right);
      }
    }
  }

  __device__ __forceinline__ void
  sum_values ()
  {
    int *overflowed = head.args.overflowed;
    int n_slices = divide_up (head.end_key - head.first_key, KEYS);
    auto fetch = [&] (int slice, int stage) {
      int key = head.first_key + slice * KEYS;
      fetch_tile<KEYS, DEPTH> (keys_of (stage).address, head.keys, key, 0, overflowed);
      fetch_tile<KEYS, DEPTH> (values_of (stage).address, head.values, key, 0, overflowed);
    };
    auto use = [&] (int slice, int stage) {
      int key = head.first_key + slice * KEYS + part * WARP_KEYS;
      float scores[WARP_KEYS / 2] = {};
      if (key >= head.end_key || head.first_query + row >= head.queries.rows)
        return;
      find_scores (stage, key, scores);
      weigh_scores (scores);
      add_values (stage, scores);
    };

    fetch_tile<QUERIES, DEPTH> (shared, head.queries, head.first_query, 0, overflowed);
    start_slices<STAGES - 1> (n_slices, fetch);
    stream_slices<STAGES - 1> (n_slices, fetch, use);
  }

  __device__ __forceinline__ void
  share (float *table)
  {
    table += (part * QUERIES + row) * PITCH;
#pragma unroll
    for (int i = 0; i < DEPTH / 2; i += 2)
      *(float2 *) &table[row_of_sum (i) * PITCH + column_of_sum (i)] = {sums[i], sums[i + 1]};
#pragma unroll
    for (int i = 0; i < 2; i++) {
      totals[i] += __shfl_xor_sync (~0U, totals[i], 1);
      totals[i] += __shfl_xor_sync (~0U, totals[i], 2);
      if (threadIdx.x % 4 == 0)
        *(float2 *) &table[row_of_sum (2 * i) * PITCH + PEAK] = {peaks[i], totals[i]};
    }
    __syncthreads ();
  }

  /* Joins the parts, N columns at a time. */
  template <int N>
  __device__ __forceinline__ void
  store (float *table) const
  {
#pragma unroll 1
    for (int at = threadIdx.x * N; at < QUERIES * DEPTH; at += BLOCK_THREADS * N) {
      int query = head.first_query + at / DEPTH, column = at % DEPTH;
      float *first = table + at / DEPTH * PITCH, peak = -INFINITY, total = 0, result[N] = {}, x[N];
      if (query >= head.output.rows || column >= head.output.columns)
        continue;
#pragma unroll
      for (int i = 0; i < PARTS; i++)
        peak = fmaxf (peak, first[i * QUERIES * PITCH + PEAK]);
#pragma unroll
      for (int i = 0; i < PARTS; i++) {
        float *one = first + i * QUERIES * PITCH, fading = weigh (one[PEAK], peak);
        Elements{one, false}.load (column, x);
        total += fading * one[TOTAL];
#pragma unroll
        for (int j = 0; j < N; j++)
          result[j] += fading * x[j];
      }
#pragma unroll
      for (int j = 0; j < N; j++)
        result[j] *= head.find_factor (total);
      head.output.store (head.output.offset_of (query, column), result, head.args.overflowed);
    }
  }
};

template <typename B>
static __global__ void
__launch_bounds__ (BLOCK_THREADS) attend_in_bands (const __grid_constant__ Attention args)
{
  extern __shared__ __align__ (1024) float table[];
  Head head (args, B::QUERIES);
  B band (head, __cvta_generic_to_shared (table));

  await_inputs ();
  band.sum_values ();
  band.share (table);
  if (args.output.has_vectors)
    band.template store<VECTOR> (table);
  else
    band.template store<1> (table);
}

template <int DEPTH>
static void
launch_bands (ClikaCudaQueue *queue, const ClikaCudaAttention &attention)
{
  using Whole = Band<DEPTH, false>;
  using Split = Band<DEPTH, true>;
  Attention whole (queue, attention, Whole::QUERIES), split (queue, attention, Split::QUERIES);

  if (whole.count_blocks () >= queue->multiprocessors && attention.n_queries > Split::QUERIES)
    launch (queue, attend_in_bands<Whole>, whole.count_blocks (), BLOCK_THREADS,
            Whole::SHARED_BYTES, whole);
  else
    launch (queue, attend_in_bands<Split>, split.count_blocks (), BLOCK_THREADS,
            Split::SHARED_BYTES, split);
}

/* In float32 a warp has one query, and its lanes have a key each and then PLAIN_SUMS of the
 * output's columns each. The grid's second axis goes through wider outputs. */
constexpr int PLAIN_QUERIES = 8, PLAIN_SUMS = 4;

static __global__ void __launch_bounds__ (32 * PLAIN_QUERIES)
    attend_plainly (const __grid_constant__ Attention args)
{
  __shared__ float square[32][33], factors[PLAIN_QUERIES][32];

  await_inputs ();
  Head head (args, PLAIN_QUERIES);
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, query = head.first_query + warp;
  int first_column = blockIdx.y * 32 * PLAIN_SUMS;
  float sums[PLAIN_SUMS] = {}, peak = -INFINITY, total = 0;

  /* This lane's part of a product of the warp's factors with 32 keys' rows, or their columns. */
  auto multiply = [&] (float factor, const Matrix &matrix, int key, int column, bool by_rows) {
    float sum = 0;
    factors[warp][lane] = factor;
    for (int row = warp; row < 32; row += PLAIN_QUERIES)
      square[by_rows ? lane : row][by_rows ? row : lane] = matrix.at (key + row, column + lane);
    __syncthreads ();
#pragma unroll 8
    for (int i = 0; i < 32; i++)
      sum += factors[warp][i] * square[i][lane];
    __syncthreads ();
    return sum;
  };

  for (int key = head.first_key; key < head.end_key; key += 32) {
    float score[] = {0}, earlier = peak;
    for (int k = 0; k < head.keys.columns; k += 32)
      *score += multiply (head.queries.at (query, k + lane), head.keys, key, k, true);

    head.score (
        score, [&] (int) { return query; }, [&] (int) { return key + lane; }, false);
    peak = fmaxf (peak, *score);
    for (int distance = 16; distance > 0; distance /= 2)
      peak = fmaxf (peak, __shfl_xor_sync (~0U, peak, distance));

    float weight = weigh (*score, peak), fading = weigh (earlier, peak);
    total = total * fading + weight;
#pragma unroll
    for (int i = 0; i < PLAIN_SUMS; i++)
      if (first_column + 32 * i < head.values.columns)
        sums[i] =
            sums[i] * fading + multiply (weight, head.values, key, first_column + 32 * i, false);
  }

  for (int distance = 16; distance > 0; distance /= 2)
    total += __shfl_xor_sync (~0U, total, distance);
#pragma unroll
  for (int i = 0, column = first_column + lane; i < PLAIN_SUMS; i++, column += 32)
    if (query < head.output.rows && column < head.output.columns)
      head.output.set (head.output.offset_of (query, column), sums[i] * head.find_factor (total),
                       args.overflowed);
}

void
attend (ClikaCudaQueue *queue, const ClikaCudaAttention *attention)
{
  if (!attention->on_tensor_cores) {
    Attention args (queue, *attention, PLAIN_QUERIES);
    launch (queue, attend_plainly,
            dim3 (args.count_blocks (), divide_up (attention->value_depth, 32 * PLAIN_SUMS)),
            32 * PLAIN_QUERIES, 0, args);
  } else if (std::max (attention->depth, attention->value_depth) <= PANEL) {
    launch_bands<PANEL> (queue, *attention);
  } else {
    launch_bands<CLIKA_CUDA_MAX_HEAD> (queue, *attention);
  }
}
