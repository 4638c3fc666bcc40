/* Element-wise formulas and copies, on any strides. */
#include "kernels/cuda/terms.cuh"
#include "kernels/cuda/walk.cuh"

/* A copy of floats, an activation, or cheap arithmetic on two. */
struct Single {
  Walk<3> walk;
  ClikaTerm term;
  int *overflowed;
};

template <int N>
static __global__ void
apply_single (const __grid_constant__ Single args)
{
  auto offsets = args.walk.find (clamp_thread (args.walk.count));
  float a[N], b[N];

  await_inputs ();
  if (global_thread () >= args.walk.count)
    return;

  args.walk.load (1, offsets, a);
  if (args.term.n_operands < 2) {
    activate (args.term.activation, a);
  } else {
    args.walk.load (2, offsets, b);
    combine (args.term.binary, a, b);
  }
  args.walk.store (0, offsets, a, args.overflowed);
}

static void
launch_single (ClikaCudaQueue *queue, const ClikaCudaLoops &loops, const ClikaTerm &term)
{
  ClikaCudaLoops used = {loops.rank, {}, {loops.operands[0]}};

  std::copy_n (loops.sizes, loops.rank, used.sizes);
  for (int i = 0; i < term.n_operands; i++)
    used.operands[1 + i] = loops.operands[1 + term.operands[i]];

  bool vectors = has_vectors (used, VECTOR);
  Single args = {Walk<3> (used, vectors ? VECTOR : 1), term, queue->overflowed};
  launch_threads (queue, vectors ? apply_single<VECTOR> : apply_single<1>, args.walk.count, args);
}

/* A copy whose source runs along another axis than its result goes through shared memory, in
 * squares, so that both are met in order. */
constexpr int SQUARE = 32;

struct Transposition {
  Walk<2> matrices;
  int rows, columns;             /* of the result; the source runs down the rows */
  int row_stride, column_stride; /* in the result, and in the source */
  Divisor row_squares, column_squares;
  int *overflowed;
};

static __global__ void
transpose_square (const __grid_constant__ Transposition args)
{
  constexpr int AT_ONCE = BLOCK_THREADS / SQUARE, PASSES = SQUARE / AT_ONCE;
  __shared__ float square[SQUARE][SQUARE + 1];
  int index = blockIdx.x, near = threadIdx.x % SQUARE, far = threadIdx.x / SQUARE;
  int row = args.row_squares.peel (index) * SQUARE;
  int column = args.column_squares.peel (index) * SQUARE;
  auto starts = args.matrices.find (index);
  Elements to = args.matrices.operands[0].floats (), from = args.matrices.operands[1].floats ();
  int offsets[PASSES];
  float x[PASSES][1];

#pragma unroll
  for (int pass = 0; pass < PASSES; pass++)
    offsets[pass] = starts.of[1] + min (row + near, args.rows - 1) +
                    min (column + far + pass * AT_ONCE, args.columns - 1) * args.column_stride;
  await_inputs ();
  from.load (offsets, x);
#pragma unroll
  for (int pass = 0; pass < PASSES; pass++)
    square[far + pass * AT_ONCE][near] = *x[pass];
  __syncthreads ();
#pragma unroll 1
  for (int i = far; i < SQUARE && row + i < args.rows && column + near < args.columns; i += AT_ONCE)
    to.set (starts.of[0] + (row + i) * args.row_stride + column + near, square[near][i],
            args.overflowed);
}

static bool
launch_transposition (ClikaCudaQueue *queue, const ClikaCudaLoops &loops)
{
  const int *to = loops.operands[0].strides, *from = loops.operands[1].strides;
  int last = loops.rank - 1, axis = std::find (from, from + last, 1) - from;

  if (axis == last || to[last] != 1 || std::min (loops.sizes[axis], loops.sizes[last]) < SQUARE / 2)
    return false;

  ClikaCudaLoops others = loops;
  others.sizes[axis] = others.sizes[last] = 1;
  Transposition args = {Walk<2> (others),
                        loops.sizes[axis],
                        loops.sizes[last],
                        to[axis],
                        from[last],
                        divide_up (loops.sizes[axis], SQUARE),
                        divide_up (loops.sizes[last], SQUARE),
                        queue->overflowed};
  launch (queue, transpose_square,
          args.matrices.count * args.row_squares.value * args.column_squares.value, BLOCK_THREADS,
          0, args);
  return true;
}

/* Any other formula is interpreted. Registers cannot be indexed, so each thread has a slot of 16
 * bytes in shared memory for each input and each term. */
struct Formula {
  Walk<CLIKA_CUDA_MAX_OPERANDS> walk;
  int n_inputs;
  ClikaFormula formula; /* its operands are slots */
  int *overflowed;
};

/* Four floats or bools. */
struct __align__ (16) FloatSlot
{
  float x[4];

  __device__ __forceinline__ void load (const Formula &args, int operand, const auto &offsets)
  {
    args.walk.load (operand, offsets, x);
  }

  __device__ __forceinline__ void apply (const ClikaTerm &term, const FloatSlot &b,
                                         const FloatSlot &c)
  {
    if (term.kind == CLIKA_TERM_ACTIVATION) {
      activate (term.activation, x);
    } else if (term.kind == CLIKA_TERM_BINARY && term.binary != CLIKA_BINARY_POWER) {
      combine (term.binary, x, b.x);
    } else {
#pragma unroll
      for (int i = 0; i < 4; i++)
        x[i] = apply_to_floats (term, x[i], b.x[i], c.x[i]);
    }
  }

  __device__ __forceinline__ void store (const Formula &args, const auto &offsets) const
  {
    args.walk.store (0, offsets, x, args.overflowed);
  }
};

/* One number of any type. An integer or a bool has both forms. */
struct __align__ (16) AnySlot
{
  int64_t whole;
  float real;

  __device__ __forceinline__ void load (const Formula &args, int operand, const auto &offsets)
  {
    const Numbers &from = args.walk.operands[operand];
    whole = from.are_floats () ? 0 : from.get_integer (offsets.of[operand]);
    real = from.are_floats () ? from.floats ().get (offsets.of[operand]) : whole;
  }

  __device__ __forceinline__ void apply (const ClikaTerm &term, const AnySlot &b, const AnySlot &c)
  {
    if (is_computed_as_float (term.type)) {
      real = apply_to_floats (term, real, b.real, c.real);
      if (term.result_type == CLIKA_NUMBER_FLOAT32)
        return;
      whole = saturate_to_integer (real);
    } else {
      whole = apply_to_integers (term, whole, b.whole, c.whole);
    }
    real = whole = wrap (whole, term.result_type);
  }

  __device__ __forceinline__ void store (const Formula &args, const auto &offsets) const
  {
    const Numbers &to = args.walk.operands[0];
    if (to.are_floats ())
      to.floats ().set (offsets.of[0], real, args.overflowed);
    else
      to.set_integer (offsets.of[0], whole);
  }
};

static_assert (sizeof (FloatSlot) == sizeof (AnySlot) &&
               (CLIKA_FORMULA_MAX_INPUTS + CLIKA_FORMULA_MAX_TERMS) * BLOCK_THREADS *
                       sizeof (AnySlot) <=
                   SHARED_BYTES_EVERYWHERE);

template <typename Slot>
static __global__ void
interpret (const __grid_constant__ Formula args)
{
  extern __shared__ __align__ (1024) float table[];
  auto slot = [&] (int index) -> Slot & {
    return ((Slot *) table)[index * BLOCK_THREADS + threadIdx.x];
  };
  auto offsets = args.walk.find (clamp_thread (args.walk.count));
  Slot value = {};

  await_inputs ();
  if (global_thread () >= args.walk.count)
    return;

#pragma unroll
  for (int i = 0; i < CLIKA_FORMULA_MAX_INPUTS; i++)
    if (args.walk.operands[1 + i].data) {
      value.load (args, 1 + i, offsets);
      slot (i) = value;
    }
  for (int i = 0; i < args.formula.n_terms; i++) {
    const ClikaTerm &term = args.formula.terms[i];
    Slot b = slot (term.operands[1]), c = slot (term.operands[2]);
    value = slot (term.operands[0]);
    value.apply (term, b, c);
    slot (args.n_inputs + i) = value;
  }
  value.store (args, offsets);
}

static void
launch_interpreter (ClikaCudaQueue *queue, const ClikaCudaLoops &loops, ClikaFormula formula)
{
  bool vectors = has_vectors (loops, 4);
  int n_inputs = CLIKA_FORMULA_MAX_INPUTS;

  while (!loops.operands[n_inputs].data)
    n_inputs--;
  for (ClikaTerm *term = formula.terms; term < formula.terms + formula.n_terms; term++) {
    vectors = vectors && is_computed_as_float (term->result_type);
    for (int i = 0; i < 3; i++)
      if (i >= term->n_operands)
        term->operands[i] = term->operands[0];
      else if (term->operands[i] >= CLIKA_FORMULA_MAX_INPUTS)
        term->operands[i] -= CLIKA_FORMULA_MAX_INPUTS - n_inputs;
  }

  Formula args = {Walk<CLIKA_CUDA_MAX_OPERANDS> (loops, vectors ? 4 : 1), n_inputs, formula,
                  queue->overflowed};
  launch (queue, vectors ? interpret<FloatSlot> : interpret<AnySlot>,
          divide_up (args.walk.count, BLOCK_THREADS), BLOCK_THREADS,
          (n_inputs + formula.n_terms) * BLOCK_THREADS * sizeof (AnySlot), args);
}

static bool
is_single (const ClikaFormula &formula)
{
  const ClikaTerm &term = formula.terms[0];
  return formula.n_terms == 1 &&
         (term.kind == CLIKA_TERM_ACTIVATION ||
          (term.kind == CLIKA_TERM_BINARY && term.binary != CLIKA_BINARY_POWER));
}

void
map (ClikaCudaQueue *queue, const ClikaCudaLoops *loops, const ClikaFormula *formula)
{
  if (loops->operands[0].type > CLIKA_CUDA_FLOAT16 || (formula->n_terms && !is_single (*formula)))
    launch_interpreter (queue, *loops, *formula);
  else if (formula->n_terms)
    launch_single (queue, *loops, formula->terms[0]);
  else if (!launch_transposition (queue, *loops))
    launch_single (queue, *loops, {.n_operands = 1});
}
