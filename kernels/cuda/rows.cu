/* Normalising, reducing and summing up rows. A long row is read again, from the cache, for each
 * pass. */
#include "kernels/cuda/rows.cuh"

struct Normalisation : Rows<4> {
  ClikaCudaNormalisation kind;
  float epsilon;

  template <int N>
  __device__ __forceinline__ void
  store (const Batch<N> &batch) const
  {
#pragma unroll
    for (int i = 0; i < get_batch_size (N); i++)
      if (batch.has (i) && lanes.has_item ())
        along.store (RESULT, batch.offsets[i], batch.inputs[i], overflowed);
  }
};

template <int N>
static __global__ void
__launch_bounds__ (MAX_LANES) apply_softmax (const __grid_constant__ Normalisation args)
{
  auto batch = args.begin<N> ();
  float peak = -INFINITY, total = 0;

  batch.visit ([&] (int, float x) { peak = maximum (peak, x); });
  peak = args.lanes.largest (peak);
  batch.visit ([&] (int, float x) { total += exponential (x - peak); });
  total = args.lanes.sum (total);

  float factor = 1 / total, log_total = args.kind == CLIKA_CUDA_SOFTMAX ? 0 : logf (total);
  for (;; batch.load ()) {
#pragma unroll
    for (int i = 0; i < get_batch_size (N) * N; i++) {
      float &x = batch.inputs[i / N][i % N];
      x = args.kind == CLIKA_CUDA_SOFTMAX ? exponential (x - peak) * factor : x - peak - log_total;
    }
    args.store (batch);
    if (!batch.advance ())
      return;
  }
}

template <int N>
static __global__ void
__launch_bounds__ (MAX_LANES) standardise (const __grid_constant__ Normalisation args)
{
  constexpr int SIZE = get_batch_size (N);
  Normalisation::Batch<N> batch (args);
  float gains[SIZE][N], biases[SIZE][N], mean = 0, squares = 0;
  float length = (float) N * args.along.count;
  bool has_gain = args.along.operands[GAIN].data, has_bias = args.along.operands[BIAS].data;
  /* The inputs come last, since only they are likely to be widened, and so waited for. */
  auto load = [&] {
    if (has_gain)
      args.along.load (GAIN, batch.offsets, gains);
    if (has_bias)
      args.along.load (BIAS, batch.offsets, biases);
    batch.load ();
  };

  batch.locate ();
  await_inputs ();
  load ();
  if (args.kind == CLIKA_CUDA_STANDARDISE) {
    batch.visit ([&] (int, float x) { mean += x; });
    mean = args.lanes.sum (mean) / length;
  }
  batch.visit ([&] (int, float x) { squares += (x - mean) * (x - mean); });

  float factor = rsqrtf (args.lanes.sum (squares) / length + args.epsilon);
  for (;; load ()) {
#pragma unroll
    for (int i = 0; i < get_batch_size (N) * N; i++) {
      float &x = batch.inputs[i / N][i % N];
      x = (x - mean) * factor;
      x = has_gain ? x * gains[i / N][i % N] : x;
      x = has_bias ? x + biases[i / N][i % N] : x;
    }
    args.store (batch);
    if (!batch.advance ())
      return;
  }
}

void
normalise (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaCudaNormalisation kind,
           float epsilon)
{
  bool vectors = has_vectors (*rows);
  Normalisation args = {{queue, *rows, vectors ? VECTOR : 1}, kind, epsilon};

  if (kind == CLIKA_CUDA_SOFTMAX || kind == CLIKA_CUDA_LOG_SOFTMAX)
    args.lanes.launch (queue, vectors ? apply_softmax<VECTOR> : apply_softmax<1>, args);
  else
    args.lanes.launch (queue, vectors ? standardise<VECTOR> : standardise<1>, args);
}

struct Reduction : Rows<2> {
  ClikaReduction kind;
};

template <int N>
static __global__ void
__launch_bounds__ (MAX_LANES) reduce_row (const __grid_constant__ Reduction args)
{
  const Lanes &lanes = args.lanes;
  ClikaReduction kind = args.kind;
  float result = 0, peak = -INFINITY, sign = kind == CLIKA_REDUCE_MIN ? -1 : 1;
  auto batch = args.begin<N> ();

  if (kind == CLIKA_REDUCE_MAX || kind == CLIKA_REDUCE_MIN || kind == CLIKA_REDUCE_LOG_SUM_EXP) {
    batch.visit ([&] (int, float x) { peak = maximum (peak, sign * x); });
    peak = lanes.largest (peak);
  }

  if (kind == CLIKA_REDUCE_MAX || kind == CLIKA_REDUCE_MIN) {
    result = sign * peak;
  } else if (kind == CLIKA_REDUCE_PRODUCT) {
    result = 1;
    batch.visit ([&] (int, float x) { result *= x; });
    result = lanes.combine (result, [] (float a, float b) { return a * b; });
  } else {
    bool squares = kind == CLIKA_REDUCE_L2 || kind == CLIKA_REDUCE_SUM_SQUARE;
    peak = fabsf (peak) < INFINITY ? peak : 0;
    batch.visit ([&] (int, float x) {
      result += squares                            ? x * x
                : kind == CLIKA_REDUCE_L1          ? fabsf (x)
                : kind == CLIKA_REDUCE_LOG_SUM_EXP ? exponential (x - peak)
                                                   : x;
    });
    result = lanes.sum (result);
    if (kind == CLIKA_REDUCE_MEAN)
      result /= (float) N * args.along.count;
    else if (kind == CLIKA_REDUCE_L2)
      result = sqrtf (result);
    else if (kind == CLIKA_REDUCE_LOG_SUM || kind == CLIKA_REDUCE_LOG_SUM_EXP)
      result = peak + logf (result);
  }

  if (lanes.has_item () && lanes.lane () == 0)
    args.starts.operands[RESULT].floats ().set (batch.start.of[RESULT], result, args.overflowed);
}

void
reduce (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaReduction kind)
{
  bool vectors = has_vectors (*rows);
  Reduction args = {{queue, *rows, vectors ? VECTOR : 1}, kind};

  args.lanes.launch (queue, vectors ? reduce_row<VECTOR> : reduce_row<1>, args);
}

struct Accumulation : Rows<2> {
  bool exclusive, reverse;
};

/* A thread takes a row. */
static __global__ void
accumulate_row (const __grid_constant__ Accumulation args)
{
  const Numbers &from = args.along.operands[INPUT], &to = args.along.operands[RESULT];
  auto start = args.starts.find (clamp_thread (args.starts.count));
  double real = 0;
  uint64_t whole = 0;

  await_inputs ();
  for (int i = 0; i < args.along.count && global_thread () < args.starts.count; i++) {
    auto at = args.along.find (args.reverse ? args.along.count - 1 - i : i, start);
    if (from.are_floats ()) {
      double next = real + from.floats ().get (at.of[INPUT]);
      to.floats ().set (at.of[RESULT], args.exclusive ? real : next, args.overflowed);
      real = next;
    } else {
      uint64_t next = whole + from.get_integer (at.of[INPUT]);
      to.set_integer (at.of[RESULT], args.exclusive ? whole : next);
      whole = next;
    }
  }
}

void
accumulate (ClikaCudaQueue *queue, const ClikaCudaRows *rows, bool exclusive, bool reverse)
{
  Accumulation args = {{queue, *rows, 1}, exclusive, reverse};
  launch_threads (queue, accumulate_row, args.starts.count, args);
}
