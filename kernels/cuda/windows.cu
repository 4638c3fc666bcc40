/* Pooling and resizing: each output pixel from a few input pixels, channel by channel. */
#include "kernels/cuda/elements.cuh"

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
};

struct Pooling : Pair {
  ClikaCudaWindow window;
  bool average, count_pads;
  int lanes; /* the threads that share a window: a power of two, up to a warp */
};

template <int N>
static __global__ void
pool_window (const __grid_constant__ Pooling args)
{
  const ClikaCudaWindow &window = args.window;
  size_t wanted = global_thread () / args.lanes;
  int index = min (wanted, (size_t) args.count - 1), lane = threadIdx.x % args.lanes;
  int channel = args.vectors.peel (index) * N;
  Pixel pixel = args.output.find (index);
  int top = pixel.y * window.stride[0] - window.pad_begin[0];
  int left = pixel.x * window.stride[1] - window.pad_begin[1];
  float results[N], counted = 0;

#pragma unroll
  for (int c = 0; c < N; c++)
    results[c] = args.average ? 0 : -INFINITY;
  await_inputs ();

#pragma unroll 4
  for (int tap = lane; tap < window.kernel[0] * window.kernel[1]; tap += args.lanes) {
    int y = top + tap / window.kernel[1] * window.dilation[0];
    int x = left + tap % window.kernel[1] * window.dilation[1];
    if (args.input.contains (y, x)) {
      float values[N];
      args.input.load (args.input.offset_of ({pixel.image, y, x}) + channel, values);
#pragma unroll
      for (int c = 0; c < N; c++)
        results[c] = args.average ? results[c] + values[c] : maximum (results[c], values[c]);
      counted++;
    } else if (args.count_pads) {
      counted += y < (int) args.input.height.value + window.pad_end[0] &&
                 x < (int) args.input.width.value + window.pad_end[1];
    }
  }

  for (int distance = args.lanes / 2; distance > 0; distance /= 2) {
    counted += __shfl_xor_sync (~0U, counted, distance);
#pragma unroll
    for (int c = 0; c < N; c++) {
      float other = __shfl_xor_sync (~0U, results[c], distance);
      results[c] = args.average ? results[c] + other : maximum (results[c], other);
    }
  }
#pragma unroll
  for (int c = 0; c < N && args.average; c++)
    results[c] /= counted;
  if (wanted < args.count && lane == 0)
    args.output.store (args.output.offset_of (pixel) + channel, results, args.overflowed);
}

void
pool (ClikaCudaQueue *queue, const ClikaCudaPooling *pooling)
{
  Pooling args = {{queue, pooling->input, pooling->output},
                  pooling->window,
                  pooling->average,
                  pooling->count_pads,
                  1};
  int taps = args.window.kernel[0] * args.window.kernel[1];

  while (args.lanes < 32 && 4 * args.lanes <= taps &&
         args.count < 512 * queue->multiprocessors / args.lanes)
    args.lanes *= 2;
  launch_threads (queue, args.width == 1 ? pool_window<1> : pool_window<VECTOR>,
                  (size_t) args.count * args.lanes, args);
}

struct Resize : Pair {
  const ClikaResizeTaps *rows, *columns;
  bool nearest;
};

template <int N>
static __global__ void
resize_pixel (const __grid_constant__ Resize args)
{
  int index = min (global_thread (), (size_t) args.count - 1);
  int channel = args.vectors.peel (index) * N;
  Pixel pixel = args.output.find (index);
  ClikaResizeTaps down = args.rows[pixel.y], across = args.columns[pixel.x];
  auto load = [&] (int y, int x, float (&values)[N]) {
    args.input.load (args.input.offset_of ({pixel.image, y, x}) + channel, values);
  };
  float corners[4][N];

  await_inputs ();
  if (global_thread () >= args.count)
    return;
  load (down.first, across.first, corners[0]);
  if (!args.nearest) {
    load (down.first, across.second, corners[1]);
    load (down.second, across.first, corners[2]);
    load (down.second, across.second, corners[3]);
#pragma unroll
    for (int c = 0; c < N; c++)
      corners[0][c] = blend (blend (corners[0][c], corners[1][c], across.weight),
                             blend (corners[2][c], corners[3][c], across.weight), down.weight);
  }
  args.output.store (args.output.offset_of (pixel) + channel, corners[0], args.overflowed);
}

void
resize (ClikaCudaQueue *queue, const ClikaCudaResize *from)
{
  Resize args = {{queue, from->input, from->output}, from->rows, from->columns, from->nearest};
  launch_threads (queue, args.width == 1 ? resize_pixel<1> : resize_pixel<VECTOR>, args.count,
                  args);
}
