/* The ways in which a convolution's input becomes the left operand of a tile, whose Shape is S.
 * Each says which output pixels the tile's rows are, fetches, and gives a warp its fragments.
 * It awaits the inputs itself, in begin() or else in its first fetch. */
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
  Divisor column_tiles;
  Patch patch;
  int places; /* where they start in shared memory, in bytes */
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
  begin () const
  {
  }

  /* Awaiting any earlier, the compiler would put all the arithmetic after it. */
  __device__ __forceinline__ void
  fetch (int slice, unsigned stage) const
  {
    const Image &input = this->args.input;
    int k = slice * S::DEPTH + S::fetched_vector () * VECTOR;
    Convolution::Tap tap = this->args.find_tap (k);
    int offset = input.offset_of ({0, tap.dy, tap.dx}) + this->first_channel + tap.channel;
    unsigned to = Panels{stage, S::ROWS}.locate (S::fetched_row (0), S::fetched_vector ());

    if (slice == 0)
      await_inputs ();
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

  __device__ __forceinline__ void
  begin () const
  {
    await_inputs ();
  }

  template <int N>
  __device__ __forceinline__ void
  gather (int k, Panels to) const
  {
    constexpr int PASSES = UnrolledInput<S>::PASSES, PARTS = VECTOR / N;
    int offsets[PASSES * PARTS];
    float found[PASSES * PARTS][N], x[VECTOR];

#pragma unroll
    for (int i = 0; i < PASSES * PARTS; i++)
      offsets[i] = this->args.locate_input (this->corners[i / PARTS], k + i % PARTS * N,
                                            this->first_channel);
    this->args.input.load (offsets, found);
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
#pragma unroll
      for (int i = 0; i < VECTOR; i++)
        x[i] = found[pass * PARTS + i / N][i % N];
      to.store (S::fetched_row (pass), S::fetched_vector (), x, this->args.overflowed);
    }
  }

  __device__ __forceinline__ void
  fetch (int slice, unsigned stage) const
  {
    int k = slice * S::DEPTH + S::fetched_vector () * VECTOR;

    if (this->args.loads_vectors)
      gather<VECTOR> (k, {stage, S::ROWS});
    else
      gather<1> (k, {stage, S::ROWS});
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

  /* A channel of pixel @index of the halo in the input, or NOWHERE. */
  __device__ __forceinline__ int
  locate_source (int index, int channel) const
  {
    Pixel pixel = args.corner_of (origin);
    pixel.x += patch.halo_width.peel (index);
    pixel.y += index;
    return args.input.locate (pixel, blockIdx.y * args.inputs.value + channel);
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

    await_inputs ();
#pragma unroll 2
    for (int at = threadIdx.x * VECTOR; at < n_elements; at += S::THREADS * VECTOR) {
      int pixel = at, channel = args.inputs.peel (pixel);
      int offset = this->locate_source (pixel, channel);
      bool wanted = offset != NOWHERE;
      copy_async (__cvta_generic_to_shared (this->halo) + pixel * this->patch.pitch +
                      channel * sizeof (__half),
                  (const __half *) args.input.data + (wanted ? offset : 0), wanted);
    }
  }

  __device__ __forceinline__ void
  load (unsigned (&x)[S::BANDS][4], unsigned, int k, int) const
  {
    /* Past the depth the weights are zero, so any step will do. */
    int tap = this->locate_tap (min (k, this->args.depth - 16));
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
    constexpr int IN_FLIGHT = 3, COUNT = IN_FLIGHT * MAX_STEM_CHANNELS;
    const TensorConvolution &args = this->args;
    int n_pixels = this->patch.halo_pixels, channels = args.inputs.value;

    await_inputs ();
    for (int first = threadIdx.x; first < n_pixels; first += IN_FLIGHT * S::THREADS) {
      int offsets[COUNT];
      float found[COUNT][1], x[COUNT];
#pragma unroll
      for (int i = 0, pixel = first; i < COUNT; i += MAX_STEM_CHANNELS, pixel += S::THREADS) {
        int offset = this->locate_source (min (pixel, n_pixels - 1), 0);
#pragma unroll
        for (int c = 0; c < MAX_STEM_CHANNELS; c++)
          offsets[i + c] =
              offset == NOWHERE || c >= channels ? NOWHERE : offset + c * args.input.channel_stride;
      }
      args.input.load (offsets, found);
#pragma unroll
      for (int i = 0; i < COUNT; i++) {
        int pixel = first + i / MAX_STEM_CHANNELS * S::THREADS, c = i % MAX_STEM_CHANNELS;
        x[i] = *found[i];
        if (pixel < n_pixels && c < channels)
          ((__half *) this->halo)[pixel * channels + c] = __float2half (x[i]);
      }
      Elements::note_overflow (x, args.overflowed);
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
