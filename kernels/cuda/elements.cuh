/* What all kernels share: addressing, and floats of either type. */
#pragma once

#include <algorithm>
#include <climits>
#include <cuda_fp16.h>
#include <utility>

#include "kernels/cuda/instructions.cuh"
#include "kernels/cuda/operators.cuh"

/* The elements in a 16-byte access to float16. */
constexpr int VECTOR = 8;
/* The float16 elements in a row of a tile in shared memory. */
constexpr int PANEL = 64;
/* An offset at which nothing is read, and zeros are found. */
constexpr int NOWHERE = INT_MIN;
/* What a block can have on Turing, which has the least. */
constexpr int SHARED_BYTES_EVERYWHERE = 64 << 10;

constexpr __host__ __device__ int
divide_up (int a, int b)
{
  return (a + b - 1) / b;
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

  __device__ __forceinline__ void
  widen (float (&x)[N]) const
  {
#pragma unroll
    for (int i = 0; i < N / 2; i++) {
      __half2 both;
      memcpy ((void *) &both, &pairs[i], sizeof both);
      float2 pair = __half22float2 (both);
      x[2 * i] = pair.x, x[2 * i + 1] = pair.y;
    }
  }
};

template <> struct Halves<1> {
  unsigned short bits;

  __device__ __forceinline__ void
  widen (float (&x)[1]) const
  {
    x[0] = __half2float (__half_raw{bits});
  }
};

/* N is 1, or a multiple of 4 with @from aligned to 16 bytes. */
template <int N>
static __device__ __forceinline__ void
load_floats (const float *from, float *x)
{
  if constexpr (N == 1) {
    *x = *from;
  } else {
#pragma unroll
    for (int i = 0; i < N; i += 4) {
      float4 four = *(const float4 *) (from + i);
      x[i] = four.x, x[i + 1] = four.y, x[i + 2] = four.z, x[i + 3] = four.w;
    }
  }
}

/* Memory of either type. N is 1, 4 or VECTOR, and offsets are multiples of it, or of 4 for float32.
 *
 * A thread waits for a load where it first uses the bits, and widening them is such a use. So the
 * loads that are to overlap must be made in one call, or be fetched and widened later. */
struct Elements {
  void *data;
  bool half;

  template <int N>
  __device__ __forceinline__ void
  load (int offset, float (&x)[N]) const
  {
    if (half) {
      Halves<N> halves = *(const Halves<N> *) ((const __half *) data + offset);
      halves.widen (x);
    } else {
      load_floats<N> ((const float *) data + offset, x);
    }
  }

  /* Offsets may be NOWHERE. */
  template <int COUNT, int N>
  __device__ __forceinline__ void
  load (const int (&offsets)[COUNT], float (&x)[COUNT][N]) const
  {
    if (half) {
      Halves<N> halves[COUNT];
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        halves[i] = fetch_halves<N> (offsets[i]);
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        halves[i].widen (x[i]);
    } else {
#pragma unroll
      for (int i = 0; i < COUNT; i++) {
#pragma unroll
        for (int j = 0; j < N; j++)
          x[i][j] = 0;
        if (offsets[i] != NOWHERE)
          load_floats<N> ((const float *) data + offsets[i], x[i]);
      }
    }
  }

  /* For float16 only. @offset may be NOWHERE. */
  template <int N>
  __device__ __forceinline__ Halves<N>
  fetch_halves (int offset) const
  {
    return offset == NOWHERE ? Halves<N>{} : *(const Halves<N> *) ((const __half *) data + offset);
  }

  /* A vector as it lies in memory. Only float32 needs the second part. */
  struct Fetched {
    Halves<VECTOR> first, second;
  };

  __device__ __forceinline__ void
  fetch (int offset, Fetched &fetched) const
  {
    auto *from = (const Halves<VECTOR> *) ((const char *) data + (int64_t) offset * (half ? 2 : 4));

    fetched.first = from[0];
    if (!half)
      fetched.second = from[1];
  }

  __device__ __forceinline__ void
  widen (const Fetched &fetched, float (&x)[VECTOR]) const
  {
    if (half)
      return fetched.first.widen (x);
#pragma unroll
    for (int i = 0; i < VECTOR; i++)
      x[i] = __uint_as_float ((i < 4 ? fetched.first : fetched.second).pairs[i % 4]);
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

  /* NOWHERE for a pixel of the padding. */
  __device__ __forceinline__ int
  locate (Pixel pixel, int channel) const
  {
    return contains (pixel.y, pixel.x) ? offset_of (pixel) + channel * channel_stride : NOWHERE;
  }
};
