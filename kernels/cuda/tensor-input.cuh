/* The ways in which a convolution's input becomes the left operand of a tile, whose Shape is S.
 * Each says which output pixels the tile's rows are, fetches, and gives a warp its fragments. */
#pragma once

#include "kernels/cuda/convolution.cuh"
#include "kernels/cuda/panels.cuh"

/* A tile's rows as a rectangle of one image, and the input that their windows cover. */
struct Patch {
  Divisor width, across, down; /* the last two count tiles */
  int height;
  Divisor halo_width;
  int halo_pixels;
  int start, pitch; /* in shared memory, and of a pixel there; in bytes */
};

struct TensorConvolution : Convolution {
  using Convolution::Convolution;
  Divisor column_tiles;
  bool loads_vectors, stores_vectors;
  Patch patch;
};

/* The rows are consecutive pixels, and each slice of their windows is written out in its stage. */
template <typename S> struct UnrolledInput {
  static constexpr int STAGE_BYTES = S::ROWS * S::DEPTH * sizeof (__half);
  static constexpr int PASSES = S::ROWS / S::ROWS_AT_ONCE;
  static_assert (S::ROWS % S::ROWS_AT_ONCE == 0);

  const TensorConvolution &args;
  int first_row, first_channel;
  Pixel corners[PASSES];

  __device__ __forceinline__
  UnrolledInput (const TensorConvolution &args_, int tile, float *)
      : args (args_), first_row (tile * S::ROWS), first_channel (blockIdx.y * args.inputs.value)
  {
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
      Pixel pixel;
      find_pixel (S::fetched_row (pass), pixel);
      corners[pass] = args.corner_of (pixel);
    }
  }

  /* Returns false for a row that only repeats another, and is not stored. */
  __device__ __forceinline__ bool
  find_pixel (int row, Pixel &pixel) const
  {
    pixel = args.output.find (min (first_row + row, args.output.count_pixels () - 1));
    return first_row + row < args.output.count_pixels ();
  }

  __device__ __forceinline__ void
  begin () const
  {
  }

  __device__ __forceinline__ void
  load (unsigned (&x)[S::BANDS][4], unsigned stage, int, int step) const
  {
#pragma unroll
    for (int band = 0; band < S::BANDS; band++)
      Panels{stage, S::ROWS}.load_left (x[band], S::first_row_of (band), step);
  }
};

/* It is aligned float16, and is copied without passing through registers. */
template <typename S> struct CopiedInput : UnrolledInput<S> {
  using UnrolledInput<S>::UnrolledInput;

  __device__ __forceinline__ void
  fetch (int slice, unsigned stage) const
  {
    const Image &input = this->args.input;
    int k = slice * S::DEPTH + S::fetched_vector () * VECTOR;
    Convolution::Tap tap = this->args.find_tap (k);
    int offset = input.offset_of ({0, tap.dy, tap.dx}) + this->first_channel + tap.channel;
    unsigned to = Panels{stage, S::ROWS}.locate (S::fetched_row (0), S::fetched_vector ());

#pragma unroll
    for (int pass = 0; pass < this->PASSES; pass++) {
      Pixel corner = this->corners[pass];
      bool wanted = k < this->args.depth && input.contains (corner.y + tap.dy, corner.x + tap.dx);
      copy_async (to + pass * S::ROWS_AT_ONCE * 128,
                  (const __half *) input.data + (wanted ? input.offset_of (corner) + offset : 0),
                  wanted);
    }
  }
};

/* It has any type and strides, and the convolution may be transposed. */
template <typename S> struct GatheredInput : UnrolledInput<S> {
  using UnrolledInput<S>::UnrolledInput;

  template <int N>
  __device__ __forceinline__ void
  gather (int k, float (&x)[UnrolledInput<S>::PASSES][VECTOR]) const
  {
#pragma unroll
    for (int i = 0; i < VECTOR; i += N) {
      Convolution::Tap tap = this->args.find_tap (k + i);
      tap.channel += this->first_channel;
#pragma unroll
      for (int pass = 0; pass < this->PASSES; pass++) {
        float found[N] = {};
        if (k + i < this->args.depth)
          this->args.load_input (this->corners[pass], tap, found);
#pragma unroll
        for (int j = 0; j < N; j++)
          x[pass][i + j] = found[j];
      }
    }
  }

  __device__ __forceinline__ void
  fetch (int slice, unsigned stage) const
  {
    int k = slice * S::DEPTH + S::fetched_vector () * VECTOR;
    float x[UnrolledInput<S>::PASSES][VECTOR];

    if (this->args.loads_vectors)
      gather<VECTOR> (k, x);
    else
      gather<1> (k, x);
#pragma unroll
    for (int pass = 0; pass < this->PASSES; pass++)
      Panels{stage, S::ROWS}.store (S::fetched_row (pass), S::fetched_vector (), x[pass],
                                    this->args.overflowed);
  }
};

/* The rows are a Patch, whose input stays in shared memory with all its channels. So it crosses
 * from the L2 cache once, and not once for each tap. */
template <typename S> struct PatchInput {
  static constexpr int STAGE_BYTES = 0;

  const TensorConvolution &args;
  const Patch &patch;
  char *halo;
  Pixel origin;

  __device__ __forceinline__
  PatchInput (const TensorConvolution &args_, int tile, float *shared)
      : args (args_), patch (args.patch), halo ((char *) shared + patch.start)
  {
    origin.x = patch.across.peel (tile) * patch.width.value;
    origin.y = patch.down.peel (tile) * patch.height;
    origin.image = tile;
  }

  __device__ __forceinline__ bool
  find_pixel (int row, Pixel &pixel) const
  {
    int x = origin.x + patch.width.peel (row), y = origin.y + row;
    pixel = {origin.image, min (y, (int) args.output.height.value - 1),
             min (x, (int) args.output.width.value - 1)};
    return row < patch.height && args.output.contains (y, x);
  }

  __device__ __forceinline__ void
  fetch (int, unsigned) const
  {
  }

  /* Pixel @index of the halo in the input, unless it is padding. */
  __device__ __forceinline__ bool
  find_source (int index, int &offset) const
  {
    Pixel pixel = args.corner_of (origin);
    pixel.x += patch.halo_width.peel (index);
    pixel.y += index;
    offset =
        args.input.offset_of (pixel) + blockIdx.y * args.inputs.value * args.input.channel_stride;
    return args.input.contains (pixel.y, pixel.x);
  }

  /* An element lies in the halo at the sum of these two, in bytes. */

  __device__ __forceinline__ int
  locate_window (int row) const
  {
    int x = patch.width.peel (row), y = min (row, patch.height - 1);
    return (y * args.window.stride[0] * patch.halo_width.value + x * args.window.stride[1]) *
           patch.pitch;
  }

  __device__ __forceinline__ int
  locate_tap (int k) const
  {
    Convolution::Tap tap = args.find_tap (k);
    return (tap.dy * patch.halo_width.value + tap.dx) * patch.pitch + tap.channel * sizeof (__half);
  }
};

/* For aligned float16 with a multiple of 16 channels, so that no step crosses from tap to tap. */
template <typename S> struct HaloInput : PatchInput<S> {
  unsigned windows[S::BANDS];

  __device__ __forceinline__
  HaloInput (const TensorConvolution &args, int tile, float *shared)
      : PatchInput<S> (args, tile, shared)
  {
#pragma unroll
    for (int band = 0; band < S::BANDS; band++)
      windows[band] = __cvta_generic_to_shared (this->halo) + threadIdx.x / 16 % 2 * 16 +
                      this->locate_window (S::first_row_of (band) + threadIdx.x % 16);
  }

  __device__ __forceinline__ void
  begin () const
  {
    const TensorConvolution &args = this->args;
    int n_elements = this->patch.halo_pixels * args.inputs.value;

    for (int at = threadIdx.x * VECTOR; at < n_elements; at += S::THREADS * VECTOR) {
      int pixel = at, channel = args.inputs.peel (pixel), offset;
      bool wanted = this->find_source (pixel, offset);
      copy_async (__cvta_generic_to_shared (this->halo) + pixel * this->patch.pitch +
                      channel * sizeof (__half),
                  (const __half *) args.input.data + (wanted ? offset + channel : 0), wanted);
    }
  }

  __device__ __forceinline__ void
  load (unsigned (&x)[S::BANDS][4], unsigned, int k, int) const
  {
    int tap = this->locate_tap (k);
#pragma unroll
    for (int band = 0; band < S::BANDS; band++)
      load_matrices (x[band], windows[band] + tap);
  }
};

constexpr int MAX_STEM_CHANNELS = 4;

/* For a picture's few channels, of any type and strides. A lane picks its elements one by one. */
template <typename S> struct StemInput : PatchInput<S> {
  int windows[S::BANDS][2];

  __device__ __forceinline__
  StemInput (const TensorConvolution &args, int tile, float *shared)
      : PatchInput<S> (args, tile, shared)
  {
#pragma unroll
    for (int i = 0; i < 2 * S::BANDS; i++)
      windows[i / 2][i % 2] = this->locate_window (S::first_row_of (i / 2) + row_of_sum (2 * i));
  }

  __device__ __forceinline__ void
  begin () const
  {
    constexpr int IN_FLIGHT = 3;
    const TensorConvolution &args = this->args;
    int n_pixels = this->patch.halo_pixels, channels = args.inputs.value;

    for (int first = threadIdx.x; first < n_pixels; first += IN_FLIGHT * S::THREADS) {
      float x[IN_FLIGHT][MAX_STEM_CHANNELS];
#pragma unroll
      for (int i = 0, pixel = first; i < IN_FLIGHT; i++, pixel += S::THREADS) {
        int offset;
        bool wanted = this->find_source (pixel, offset) && pixel < n_pixels;
#pragma unroll
        for (int c = 0; c < MAX_STEM_CHANNELS; c++)
          x[i][c] =
              wanted && c < channels ? args.input.get (offset + c * args.input.channel_stride) : 0;
      }
#pragma unroll
      for (int i = 0, pixel = first; i < IN_FLIGHT; i++, pixel += S::THREADS) {
        Elements::note_overflow (x[i], args.overflowed);
#pragma unroll
        for (int c = 0; c < MAX_STEM_CHANNELS; c++)
          if (pixel < n_pixels && c < channels)
            ((__half *) this->halo)[pixel * channels + c] = __float2half (x[i][c]);
      }
    }
  }

  __device__ __forceinline__ void
  load (unsigned (&x)[S::BANDS][4], unsigned, int k, int) const
  {
#pragma unroll
    for (int side = 0; side < 2; side++) {
      /* Past the depth the weights are zero, so any element will do. */
      int first = k + column_of_sum (4 * side), last = this->args.depth - 1;
      const char *low = this->halo + this->locate_tap (min (first, last));
      const char *high = this->halo + this->locate_tap (min (first + 1, last));
#pragma unroll
      for (int i = 0; i < 2 * S::BANDS; i++) {
        int window = windows[i / 2][i % 2];
        x[i / 2][2 * side + i % 2] = *(const uint16_t *) (low + window) |
                                     (unsigned) *(const uint16_t *) (high + window) << 16;
      }
    }
  }
};
