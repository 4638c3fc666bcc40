/* What all kernels share: addressing, elements of either type, and the epilogue. */
#pragma once

#include <cuda_fp16.h>

#include "kernels/cuda/operators.cuh"

/* The elements in a 16-byte access to float16. */
constexpr int VECTOR = 8;

constexpr __host__ __device__ int
divide_up (int a, int b)
{
  return (a + b - 1) / b;
}

/* Every thread calls this before it touches anything but weights. From Hopper on, a kernel starts
 * while the one before it still runs, and this waits for that one's results. */
static __device__ __forceinline__ void
await_inputs ()
{
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

static __device__ __forceinline__ size_t
global_thread ()
{
  return (size_t) blockIdx.x * blockDim.x + threadIdx.x;
}

/* Division of a number below 2^31 as one multiplication. */
struct Divisor {
  unsigned value, multiplier, shift;

  Divisor () = default;
  Divisor (ptrdiff_t divisor) : value (divisor), shift (0)
  {
    while (((uint64_t) 1 << shift) < value)
      shift++;
    multiplier = ((((uint64_t) 1 << shift) - value) << 32) / (value ? value : 1) + 1;
  }

  /* Returns the remainder, and leaves the quotient in @n. */
  __device__ __forceinline__ int
  peel (int &n) const
  {
    int whole = n;
    n = (__umulhi (whole, multiplier) + whole) >> shift;
    return whole - n * value;
  }
};

/* Memory of either type. */
struct Elements {
  void *data;
  bool half;

  template <int N>
  __device__ __forceinline__ void
  load (int offset, float (&x)[N]) const
  {
    if constexpr (N == 1) {
      x[0] = half ? __half2float (((const __half *) data)[offset]) : ((const float *) data)[offset];
    } else if (half) {
      widen (*(const uint4 *) ((const __half *) data + offset), x);
    } else {
#pragma unroll
      for (int i = 0; i < N; i += 4) {
        float4 four = *(const float4 *) ((const float *) data + offset + i);
        x[i] = four.x, x[i + 1] = four.y, x[i + 2] = four.z, x[i + 3] = four.w;
      }
    }
  }

  __device__ __forceinline__ float
  get (int offset) const
  {
    float x[1];
    load (offset, x);
    return x[0];
  }

  template <int N>
  __device__ __forceinline__ void
  store (int offset, const float (&x)[N], int *overflowed) const
  {
    if (half)
      note_overflow (x, overflowed);
    if constexpr (N == 1) {
      if (half)
        ((__half *) data)[offset] = __float2half (x[0]);
      else
        ((float *) data)[offset] = x[0];
    } else if (half) {
      *(uint4 *) ((__half *) data + offset) = narrow (x);
    } else {
#pragma unroll
      for (int i = 0; i < N; i += 4)
        *(float4 *) ((float *) data + offset + i) = {x[i], x[i + 1], x[i + 2], x[i + 3]};
    }
  }

  __device__ __forceinline__ void
  set (int offset, float value, int *overflowed) const
  {
    float x[] = {value};
    store (offset, x, overflowed);
  }

  template <int N>
  static __device__ __forceinline__ void
  note_overflow (const float (&x)[N], int *overflowed)
  {
    float largest = 0;
#pragma unroll
    for (int i = 0; i < N; i++)
      largest = fmaxf (largest, fabsf (x[i]));
    if (largest > 65504)
      *overflowed = 1;
  }

  static __device__ __forceinline__ void
  widen (uint4 bits, float (&x)[VECTOR])
  {
    unsigned words[] = {bits.x, bits.y, bits.z, bits.w};
#pragma unroll
    for (int i = 0; i < 4; i++) {
      float2 pair = __half22float2 (
          __half2_raw{(unsigned short) words[i], (unsigned short) (words[i] >> 16)});
      x[2 * i] = pair.x, x[2 * i + 1] = pair.y;
    }
  }

  static __device__ __forceinline__ uint4
  narrow (const float (&x)[VECTOR])
  {
    unsigned words[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      __half2 pair = __floats2half2_rn (x[2 * i], x[2 * i + 1]);
      memcpy (&words[i], &pair, sizeof pair);
    }
    return {words[0], words[1], words[2], words[3]};
  }
};

struct Pixel {
  int image, y, x;
};

struct Image : Elements {
  int batch, channels;
  Divisor height, width;
  int batch_stride, row_stride, pixel_stride, channel_stride;

  Image (const ClikaCudaImage &from)
      : Elements{from.image.data, from.half}, batch (from.image.batch),
        channels (from.image.channels), height (from.image.height), width (from.image.width),
        batch_stride (from.image.batch_stride), row_stride (from.image.row_stride),
        pixel_stride (from.image.pixel_stride), channel_stride (from.image.channel_stride)
  {
  }

  __host__ __device__ int
  count_pixels () const
  {
    return batch * height.value * width.value;
  }

  /* Whether each pixel starts a vector. An image that is absent does not stand in the way. */
  bool
  is_aligned () const
  {
    return !data || ((uintptr_t) data % 16 == 0 && channel_stride == 1 &&
                     (batch_stride | row_stride | pixel_stride) % (half ? 8 : 4) == 0);
  }

  __device__ __forceinline__ Pixel
  find (int index) const
  {
    int x = width.peel (index), y = height.peel (index);
    return {index, y, x};
  }

  __device__ __forceinline__ bool
  contains (int y, int x) const
  {
    return (unsigned) y < height.value && (unsigned) x < width.value;
  }

  __device__ __forceinline__ int
  offset_of (Pixel pixel) const
  {
    return pixel.image * batch_stride + pixel.y * row_stride + pixel.x * pixel_stride;
  }
};

/* Turns a position in row-major order into the offsets of several operands. */
template <int N_OPERANDS> struct Walk {
  int rank;
  Divisor sizes[CLIKA_CUDA_MAX_RANK];
  int strides[N_OPERANDS][CLIKA_CUDA_MAX_RANK];
  int count;

  Walk (int rank_, const int *sizes_, const ClikaCudaOperand *const (&operands)[N_OPERANDS])
      : rank (rank_), count (1)
  {
    for (int axis = 0; axis < rank; axis++) {
      sizes[axis] = sizes_[axis];
      count *= sizes_[axis];
      for (int i = 0; i < N_OPERANDS; i++)
        strides[i][axis] = operands[i]->strides[axis];
    }
  }

  __device__ __forceinline__ void
  find (int index, int (&offsets)[N_OPERANDS]) const
  {
#pragma unroll
    for (int i = 0; i < N_OPERANDS; i++)
      offsets[i] = 0;
#pragma unroll
    for (int axis = CLIKA_CUDA_MAX_RANK - 1; axis >= 0; axis--) {
      if (axis >= rank)
        continue;
      int position = sizes[axis].peel (index);
#pragma unroll
      for (int i = 0; i < N_OPERANDS; i++)
        offsets[i] += position * strides[i][axis];
    }
  }
};

/* Written with comparisons, which let NaN through. */
static __device__ __forceinline__ float
clip (float x, float low, float high)
{
  x = x < low ? low : x;
  return x > high ? high : x;
}

static __device__ __forceinline__ float
maximum (float a, float b)
{
  return a > b || a != a ? a : b;
}

static __device__ __forceinline__ float
blend (float first, float second, float weight)
{
  return first * (1 - weight) + second * weight;
}

static __device__ __forceinline__ float
sigmoid (float x)
{
  return __fdividef (1, 1 + __expf (-x));
}

/* Out of line, so that the common activations keep the kernels small. */
static __device__ __noinline__ float
activate_rarely (ClikaActivationKind kind, float alpha, float beta, float x)
{
  switch (kind) {
  case CLIKA_ACTIVATION_LEAKY_RELU:
    return x < 0 ? alpha * x : x;
  case CLIKA_ACTIVATION_SIGMOID:
    return sigmoid (x);
  case CLIKA_ACTIVATION_HARD_SIGMOID:
    return clip (alpha * x + beta, 0, 1);
  case CLIKA_ACTIVATION_HARD_SWISH:
    return x * clip (alpha * x + beta, 0, 1);
  case CLIKA_ACTIVATION_TANH:
    return tanhf (x);
  case CLIKA_ACTIVATION_GELU:
    return 0.5f * x * (1 + erff (x * 0.70710678f));
  case CLIKA_ACTIVATION_ELU:
    return beta * (x < 0 ? alpha * (expf (x) - 1) : x);
  case CLIKA_ACTIVATION_MISH:
    return x * tanhf (log1pf (expf (x)));
  case CLIKA_ACTIVATION_ERF:
    return erff (x);
  case CLIKA_ACTIVATION_EXP:
    return expf (x);
  default:
    return sqrtf (x);
  }
}

template <int N>
static __device__ __forceinline__ void
activate (const ClikaActivation &activation, float (&x)[N])
{
  if (activation.kind == CLIKA_ACTIVATION_SILU) {
#pragma unroll
    for (int i = 0; i < N; i++)
      x[i] *= sigmoid (x[i]);
  } else if (activation.kind == CLIKA_ACTIVATION_CLIP) {
#pragma unroll
    for (int i = 0; i < N; i++)
      x[i] = clip (x[i], activation.alpha, activation.beta);
  } else if (activation.kind != CLIKA_ACTIVATION_NONE) {
#pragma unroll
    for (int i = 0; i < N; i++)
      x[i] = activate_rarely (activation.kind, activation.alpha, activation.beta, x[i]);
  }
}
