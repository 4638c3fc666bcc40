/* What all kernels share: addressing, and floats of either type. */
#pragma once

#include <algorithm>
#include <climits>
#include <cuda_fp16.h>
#include <utility>

#include "kernels/cuda/operators.cuh"

/* The elements in a 16-byte access to float16. */
constexpr int VECTOR = 8;
/* The float16 elements in a row of a tile in shared memory. */
constexpr int PANEL = 64;
/* What a block can have on Turing, which has the least. */
constexpr int SHARED_BYTES_EVERYWHERE = 64 << 10;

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

/* This thread's item of @count, or the last if it has none. */
static __device__ __forceinline__ int
clamp_thread (int count)
{
  return min (global_thread (), (size_t) count - 1);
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

/* So aligned, they move in one access. */
template <int N> struct alignas (2 * N) Halves {
  unsigned pairs[N / 2];
};

/* Memory of either type. */
struct Elements {
  void *data;
  bool half;

  /* N is 1, 4 or VECTOR, and @offset is a multiple of it, or of 4 for float32. */
  template <int N>
  __device__ __forceinline__ void
  load (int offset, float (&x)[N]) const
  {
    if constexpr (N == 1) {
      x[0] = half ? __half2float (((const __half *) data)[offset]) : ((const float *) data)[offset];
    } else if (half) {
      Halves<N> halves = *(const Halves<N> *) ((const __half *) data + offset);
#pragma unroll
      for (int i = 0; i < N; i += 2)
        widen (halves.pairs[i / 2], x[i], x[i + 1]);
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
      Halves<N> halves;
#pragma unroll
      for (int i = 0; i < N; i += 2)
        halves.pairs[i / 2] = narrow (x[i], x[i + 1]);
      *(Halves<N> *) ((__half *) data + offset) = halves;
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
  widen (unsigned bits, float &first, float &second)
  {
    float2 pair =
        __half22float2 (__half2_raw{(unsigned short) bits, (unsigned short) (bits >> 16)});
    first = pair.x, second = pair.y;
  }

  static __device__ __forceinline__ unsigned
  narrow (float first, float second)
  {
    __half2 pair = __floats2half2_rn (first, second);
    unsigned bits;
    memcpy (&bits, &pair, sizeof bits);
    return bits;
  }

  static __device__ __forceinline__ uint4
  narrow (const float (&x)[VECTOR])
  {
    return {narrow (x[0], x[1]), narrow (x[2], x[3]), narrow (x[4], x[5]), narrow (x[6], x[7])};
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

  /* If the pixels are evenly spaced and do not overlap, their distance. Otherwise 0. */
  int
  find_pitch () const
  {
    int64_t pitch = width.value > 1    ? pixel_stride
                    : height.value > 1 ? row_stride
                    : batch > 1        ? batch_stride
                                       : channels;
    bool is_even = (height.value == 1 || row_stride == pitch * width.value) &&
                   (batch == 1 || batch_stride == pitch * width.value * height.value);
    return is_even && pitch >= channels ? pitch : 0;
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

/* Written with comparisons, which let NaN through. */
template <typename T>
static __device__ __forceinline__ T
clip (T x, std::type_identity_t<T> low, std::type_identity_t<T> high)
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
