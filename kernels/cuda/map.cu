/* Element-wise operations and copies, on any strides. */
#include "kernels/cuda/elements.cuh"

struct Map {
  Walk<3> walk;
  Elements output, a, b;
  bool repeats[2]; /* whether an input has one element for a whole vector */
  ClikaBinary binary;
  ClikaActivation activation;
  int *overflowed;
};

static __device__ __forceinline__ float
combine (ClikaBinary binary, float a, float b)
{
  switch (binary) {
  case CLIKA_BINARY_ADD:
    return a + b;
  case CLIKA_BINARY_SUBTRACT:
    return a - b;
  case CLIKA_BINARY_MULTIPLY:
    return a * b;
  case CLIKA_BINARY_DIVIDE:
    return a / b;
  case CLIKA_BINARY_POWER:
    return b == 2 ? a * a : powf (a, b);
  case CLIKA_BINARY_MAX:
    return maximum (a, b);
  case CLIKA_BINARY_MIN:
    return -maximum (-a, -b);
  default:
    return a < 0 ? a * b : a;
  }
}

template <int N>
static __device__ __forceinline__ void
load_or_repeat (const Elements &elements, bool repeats, int offset, float (&x)[N])
{
  if (!repeats)
    return elements.load (offset, x);
  float only = elements.get (offset);
#pragma unroll
  for (int i = 0; i < N; i++)
    x[i] = only;
}

template <int N>
static __global__ void
map_elements (const __grid_constant__ Map args)
{
  int offsets[3];
  float a[N], b[N];

  args.walk.find (global_thread (), offsets);
  await_inputs ();
  if (global_thread () >= args.walk.count)
    return;

  load_or_repeat (args.a, args.repeats[0], offsets[1], a);
  if (!args.b.data) {
    activate (args.activation, a);
  } else {
    load_or_repeat (args.b, args.repeats[1], offsets[2], b);
#pragma unroll
    for (int i = 0; i < N; i++)
      a[i] = combine (args.binary, a[i], b[i]);
  }
  args.output.store (offsets[0], a, args.overflowed);
}

static bool
has_vectors (const ClikaCudaOperand &operand, int last)
{
  bool aligned = (uintptr_t) operand.data % 16 == 0 && operand.strides[last] == 1;
  for (int axis = 0; axis < last; axis++)
    aligned = aligned && operand.strides[axis] % (operand.half ? 8 : 4) == 0;
  return aligned || operand.strides[last] == 0;
}

void
map (ClikaCudaQueue *queue, const ClikaCudaMap *from)
{
  ClikaCudaMap m = *from;
  int last = m.shape.rank - 1;
  bool vectors = m.shape.sizes[last] % VECTOR == 0 && has_vectors (m.output, last) &&
                 has_vectors (m.a, last) && has_vectors (m.b, last);

  if (vectors) {
    m.shape.sizes[last] /= VECTOR;
    for (ClikaCudaOperand *operand : {&m.output, &m.a, &m.b})
      operand->strides[last] *= VECTOR;
  }
  Map args = {Walk<3> (m.shape.rank, m.shape.sizes, {&m.output, &m.a, &m.b}),
              {m.output.data, m.output.half},
              {m.a.data, m.a.half},
              {m.b.data, m.b.half},
              {m.a.strides[last] == 0, m.b.strides[last] == 0},
              m.binary,
              m.activation,
              queue->overflowed};
  launch_threads (queue, vectors ? map_elements<VECTOR> : map_elements<1>, args.walk.count, args);
}
