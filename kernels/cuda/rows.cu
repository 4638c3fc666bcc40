/* Normalising, reducing and summing up rows. A row is read again, from the cache, for each pass. */
#include "kernels/cuda/functions.cuh"
#include "kernels/cuda/rows.cuh"

struct Normalisation : Rows<4> {
  ClikaCudaNormalisation kind;
  float epsilon;
};

template <int N>
static __global__ void
__launch_bounds__ (MAX_LANES) normalise_row (const __grid_constant__ Normalisation args)
{
  const Lanes &lanes = args.lanes;
  bool is_softmax = args.kind <= CLIKA_CUDA_LOG_SOFTMAX;
  float length = (float) N * args.along.count, centre = is_softmax ? -INFINITY : 0, total = 0;

  await_inputs ();
  if (args.kind != CLIKA_CUDA_ROOT_MEAN_SQUARE) {
    args.visit<N> ([&] (int, float x) { centre = is_softmax ? maximum (centre, x) : centre + x; });
    centre = is_softmax ? lanes.largest (centre) : lanes.sum (centre) / length;
  }
  args.visit<N> ([&] (int, float x) {
    total += is_softmax ? __expf (x - centre) : (x - centre) * (x - centre);
  });
  total = lanes.sum (total);
  if (!lanes.has_item ())
    return;

  float factor = is_softmax ? 1 / total : rsqrtf (total / length + args.epsilon);
  float log_total = logf (total);
  auto start = args.starts.find (lanes.item ());
  for (int at = lanes.lane (); at < args.along.count; at += lanes.count) {
    auto offsets = args.along.find (at, start);
    float x[N], other[N];

    args.along.load (INPUT, offsets, x);
#pragma unroll
    for (int i = 0; i < N; i++)
      x[i] = args.kind == CLIKA_CUDA_SOFTMAX ? __expf (x[i] - centre) * factor
             : is_softmax                    ? x[i] - centre - log_total
                                             : (x[i] - centre) * factor;
#pragma unroll
    for (int operand = GAIN; operand <= BIAS; operand++)
      if (args.along.operands[operand].data) {
        args.along.load (operand, offsets, other);
        combine (operand == GAIN ? CLIKA_BINARY_MULTIPLY : CLIKA_BINARY_ADD, x, other);
      }
    args.along.store (RESULT, offsets, x, args.overflowed);
  }
}

void
normalise (ClikaCudaQueue *queue, const ClikaCudaRows *rows, ClikaCudaNormalisation kind,
           float epsilon)
{
  bool vectors = has_vectors (*rows);
  Normalisation args = {{queue, *rows, vectors ? VECTOR : 1}, kind, epsilon};

  args.lanes.launch (queue, vectors ? normalise_row<VECTOR> : normalise_row<1>, args);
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

  await_inputs ();
  if (kind == CLIKA_REDUCE_MAX || kind == CLIKA_REDUCE_MIN || kind == CLIKA_REDUCE_LOG_SUM_EXP) {
    args.visit<N> ([&] (int, float x) { peak = maximum (peak, sign * x); });
    peak = lanes.largest (peak);
  }

  if (kind == CLIKA_REDUCE_MAX || kind == CLIKA_REDUCE_MIN) {
    result = sign * peak;
  } else if (kind == CLIKA_REDUCE_PRODUCT) {
    result = 1;
    args.visit<N> ([&] (int, float x) { result *= x; });
    result = lanes.combine (result, [] (float a, float b) { return a * b; });
  } else {
    bool squares = kind == CLIKA_REDUCE_L2 || kind == CLIKA_REDUCE_SUM_SQUARE;
    peak = fabsf (peak) < INFINITY ? peak : 0;
    args.visit<N> ([&] (int, float x) {
      result += squares                            ? x * x
                : kind == CLIKA_REDUCE_L1          ? fabsf (x)
                : kind == CLIKA_REDUCE_LOG_SUM_EXP ? __expf (x - peak)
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
    args.starts.operands[RESULT].floats ().set (args.starts.find (lanes.item ()).of[RESULT], result,
                                                args.overflowed);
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
