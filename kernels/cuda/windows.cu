/* Pooling, resizing and sampling: each output pixel from a few input pixels, channel by channel. */
#include "kernels/cuda/lanes.cuh"

struct Pair {
  Image input, output;
  int width; /* the channels that a thread takes */
  Divisor vectors;
  int count; /* of pixels times vectors */
  int *overflowed;

  Pair (const ClikaCudaQueue *queue, const ClikaCudaImage &in, const ClikaCudaImage &out)
      : input (in), output (out),
        width (input.is_aligned () && output.is_aligned () && output.channels % VECTOR == 0 ? VECTOR
                                                                                            : 1),
        vectors (output.channels / width), count (output.count_pixels () * vectors.value),
        overflowed (queue->overflowed)
  {
  }

  __device__ __forceinline__ Pixel
  find (int index, int &channel) const
  {
    channel = vectors.peel (index) * width;
    return output.find (index);
  }

  /* A pixel with no share is not read, so that it cannot bring in a NaN. */
  template <int N>
  __device__ __forceinline__ void
  add_share (Pixel pixel, int channel, float weight, float (&sums)[N]) const
  {
    float values[N];

    if (weight == 0)
      return;
    input.load (input.offset_of (pixel) + channel, values);
#pragma unroll
    for (int c = 0; c < N; c++)
      sums[c] += weight * values[c];
  }
};

struct Pooling : Pair {
  ClikaCudaWindow window;
  bool average, count_pads;
  Divisor kernel_width;
  Lanes lanes;
};

/* The taps that a lane has in flight at once. */
constexpr int POOL_BATCH = 5;

template <int N>
static __global__ void
__launch_bounds__ (MAX_LANES) pool_window (const __grid_constant__ Pooling args)
{
  const ClikaCudaWindow &window = args.window;
  const Lanes &lanes = args.lanes;
  int channel, n_taps = window.kernel[0] * window.kernel[1], counted = 0;
  Pixel pixel = args.find (lanes.item (), channel);
  int top = pixel.y * window.stride[0] - window.pad_begin[0];
  int left = pixel.x * window.stride[1] - window.pad_begin[1];
  auto join = [&] (float a, float b) { return args.average ? a + b : maximum (a, b); };
  float results[N];

#pragma unroll
  for (int c = 0; c < N; c++)
    results[c] = args.average ? 0 : -INFINITY;
  await_inputs ();

#pragma unroll 1
  for (int first = lanes.lane (); first < n_taps; first += POOL_BATCH * lanes.count) {
    int offsets[POOL_BATCH];
    float values[POOL_BATCH][N];

#pragma unroll
    for (int i = 0, tap = first; i < POOL_BATCH; i++, tap += lanes.count) {
      int row = tap, x = left + args.kernel_width.peel (row) * window.dilation[1];
      int y = top + row * window.dilation[0];
      offsets[i] = tap < n_taps ? args.input.locate ({pixel.image, y, x}, channel) : NOWHERE;
      counted += offsets[i] != NOWHERE || (args.count_pads && tap < n_taps &&
                                           y < (int) args.input.height.value + window.pad_end[0] &&
                                           x < (int) args.input.width.value + window.pad_end[1]);
    }
    args.input.load (offsets, values);
#pragma unroll
    for (int i = 0; i < POOL_BATCH; i++)
      if (offsets[i] != NOWHERE)
#pragma unroll
        for (int c = 0; c < N; c++)
          results[c] = join (results[c], values[i][c]);
  }

  lanes.combine_each (results, join);
  if (args.average) {
    float share = 1 / lanes.sum (counted);
#pragma unroll
    for (int c = 0; c < N; c++)
      results[c] *= share;
  }
  if (lanes.has_item () && lanes.lane () == 0)
    args.output.store (args.output.offset_of (pixel) + channel, results, args.overflowed);
}

void
pool (ClikaCudaQueue *queue, const ClikaCudaPooling *pooling)
{
  const ClikaCudaWindow &window = pooling->window;
  Pair pair (queue, pooling->input, pooling->output);
  Lanes lanes (queue, pair.count, divide_up (window.kernel[0] * window.kernel[1], POOL_BATCH),
               false);

  lanes.launch (
      queue, pair.width == 1 ? pool_window<1> : pool_window<VECTOR>,
      Pooling{pair, window, pooling->average, pooling->count_pads, window.kernel[1], lanes});
}

struct Resize : Pair {
  const ClikaBlendShare *rows, *columns;
  int n_rows, n_columns;
};

template <int N>
static __global__ void
resize_pixel (const __grid_constant__ Resize args)
{
  int channel;
  Pixel pixel = args.find (clamp_thread (args.count), channel);
  const ClikaBlendShare *rows = args.rows + (size_t) pixel.y * args.n_rows;
  const ClikaBlendShare *columns = args.columns + (size_t) pixel.x * args.n_columns;
  float sums[N] = {};

  await_inputs ();
  if (global_thread () >= args.count)
    return;
#pragma unroll 1
  for (int i = 0; i < args.n_rows; i++)
#pragma unroll 2
    for (int j = 0; j < args.n_columns; j++)
      args.add_share ({pixel.image, (int) rows[i].offset, (int) columns[j].offset}, channel,
                      rows[i].weight * columns[j].weight, sums);
  args.output.store (args.output.offset_of (pixel) + channel, sums, args.overflowed);
}

void
resize (ClikaCudaQueue *queue, const ClikaCudaResize *from)
{
  Resize args = {{queue, from->input, from->output},
                 from->shares[0],
                 from->shares[1],
                 from->n_shares[0],
                 from->n_shares[1]};
  launch_threads (queue, args.width == 1 ? resize_pixel<1> : resize_pixel<VECTOR>, args.count,
                  args);
}

struct GridSampling : Pair {
  ClikaCudaOperand grid;
  bool nearest, repeats_border, align_corners;

  /* Along @axis, x first: the pixel at or before the sample, and the share of the next. */
  __device__ __forceinline__ int
  find_source (Pixel pixel, int axis, float &share) const
  {
    const int *strides = grid.strides;
    float size = (axis ? input.height : input.width).value;
    float from_edge = 1 + Elements{grid.data, grid.type == CLIKA_CUDA_FLOAT16}.get (
                              pixel.image * strides[0] + pixel.y * strides[1] +
                              pixel.x * strides[2] + axis * strides[3]);
    float position = align_corners ? from_edge / 2 * (size - 1) : (from_edge * size - 1) / 2;

    /* This also takes NaN to the lower bound. */
    position =
        repeats_border ? fminf (fmaxf (position, 0), size - 1) : fminf (fmaxf (position, -1), size);
    position = nearest ? rintf (position) : position;
    share = position - floorf (position);
    return floorf (position);
  }
};

template <int N>
static __global__ void
sample_pixel (const __grid_constant__ GridSampling args)
{
  int channel;
  Pixel pixel = args.find (clamp_thread (args.count), channel);
  float sums[N] = {}, across, down;

  await_inputs ();
  if (global_thread () >= args.count)
    return;

  int left = args.find_source (pixel, 0, across), top = args.find_source (pixel, 1, down);
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (args.input.contains (top + i / 2, left + i % 2))
      args.add_share ({pixel.image, top + i / 2, left + i % 2}, channel,
                      (i / 2 ? down : 1 - down) * (i % 2 ? across : 1 - across), sums);
  args.output.store (args.output.offset_of (pixel) + channel, sums, args.overflowed);
}

void
sample_grid (ClikaCudaQueue *queue, const ClikaCudaGridSampling *from)
{
  GridSampling args = {{queue, from->input, from->output},
                       from->grid,
                       from->nearest,
                       from->repeats_border,
                       from->align_corners};
  launch_threads (queue, args.width == 1 ? sample_pixel<1> : sample_pixel<VECTOR>, args.count,
                  args);
}
