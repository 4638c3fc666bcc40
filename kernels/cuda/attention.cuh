/* What the attention kernels share. A block takes some queries of one head through all their keys,
 * a few at a time, and rescales what it has summed whenever a higher score comes. So the scores are
 * never written out. */
#pragma once

#include "kernels/cuda/functions.cuh"
#include "kernels/cuda/panels.cuh"

struct Attention {
  ClikaCudaAttention call;
  Matrix output, queries, keys, values, mask;
  Divisor blocks, heads; /* for each head, and for each item of the batch */
  int *overflowed;

  Attention (const ClikaCudaQueue *queue, const ClikaCudaAttention &from, int block_queries)
      : call (from), output (from.output, 4, from.n_queries, from.value_depth),
        queries (from.queries, 4, from.n_queries, from.depth),
        keys (from.keys, 4, from.n_keys, from.depth),
        values (from.values, 4, from.n_keys, from.value_depth),
        mask (from.mask, 4, from.n_queries, from.n_keys),
        blocks (divide_up (from.n_queries, block_queries)), heads (from.n_heads),
        overflowed (queue->overflowed)
  {
  }

  int
  count_blocks () const
  {
    return call.batch * call.n_heads * blocks.value;
  }
};

/* A block's part. */
struct Head {
  const Attention &args;
  Matrix output, queries, keys, values, mask;
  int first_query;
  int nearest, farthest; /* the bounds on a key's position minus that of a query that sees it */
  int first_key, end_key;

  __device__ __forceinline__
  Head (const Attention &args_, int n_queries)
      : args (args_), output (args.output), queries (args.queries), keys (args.keys),
        values (args.values), mask (args.mask)
  {
    constexpr int64_t FAR = (int64_t) 1 << 48;
    const ClikaCudaAttention &call = args.call;
    int item = blockIdx.x;
    first_query = args.blocks.peel (item) * n_queries;
    int head = args.heads.peel (item), key_head = head / (call.n_heads / call.n_key_heads);

    auto find = [&] (const ClikaCudaOperand &operand, int at_head) {
      return item * operand.strides[0] + at_head * operand.strides[1];
    };
    auto read = [&] (const ClikaCudaOperand &operand, int64_t fallback) {
      if (!operand.data)
        return fallback;
      await_inputs ();
      return Numbers{operand.data, operand.type}.get_integer (item * operand.strides[0]);
    };
    output.start = find (call.output, head);
    queries.start = find (call.queries, head);
    mask.start = find (call.mask, head);
    keys.start = find (call.keys, key_head);
    values.start = find (call.values, key_head);
    keys.rows = values.rows = clip<int64_t> (read (call.lengths, call.n_keys), 0, call.n_keys);

    int64_t position = call.position + clip (read (call.shifts, 0), -FAR, FAR);
    nearest = clip<int64_t> (call.before < 0 ? -FAR : position - call.before, INT_MIN, INT_MAX);
    farthest = clip<int64_t> (call.after < 0 ? FAR : position + call.after, INT_MIN, INT_MAX);
    first_key = clip<int64_t> ((int64_t) first_query + nearest, 0, keys.rows);
    end_key = clip<int64_t> ((int64_t) first_query + n_queries + farthest, first_key, keys.rows);
  }

  __device__ __forceinline__ bool
  sees (int query, int key) const
  {
    return (key < keys.rows) & (key - query >= nearest) & (key - query <= farthest);
  }

  /* Out of line, since it is rare. */
  static __device__ __noinline__ float
  limit (float score, float cap)
  {
    return cap * tanhf (score / cap);
  }

  /* Turns products into scores. @query and @key say whose each is. */
  template <int N>
  __device__ __forceinline__ void
  score (float (&x)[N], auto query, auto key, bool sees_all) const
  {
    constexpr int BATCH = N < 8 ? N : 8;

#pragma unroll
    for (int i = 0; i < N; i++)
      x[i] *= args.call.scale;
    if (args.call.cap > 0)
#pragma unroll
      for (int i = 0; i < N; i++)
        x[i] = limit (x[i], args.call.cap);
#pragma unroll
    for (int first = 0; first < N && mask.data; first += BATCH) {
      int offsets[BATCH];
      float biases[BATCH][1];
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        offsets[i] = mask.locate (query (first + i), key (first + i));
      mask.load (offsets, biases);
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        x[first + i] = *biases[i] == -INFINITY ? -INFINITY : x[first + i] + *biases[i];
    }
    if (!sees_all)
#pragma unroll
      for (int i = 0; i < N; i++)
        x[i] = sees (query (i), key (i)) ? x[i] : -INFINITY;
  }

  /* What a query's weighted sum is multiplied by. */
  __device__ __forceinline__ float
  find_factor (float total_weight) const
  {
    return total_weight == 0 && args.call.zero_when_blind ? 0 : 1 / total_weight;
  }
};

/* The weight of @score when @peak is the highest. While a query has seen nothing, it is 0. */
static __device__ __forceinline__ float
weigh (float score, float peak)
{
  return exponential (score - (peak == -INFINITY ? 0 : peak));
}
