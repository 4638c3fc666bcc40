/* Depthwise convolution. */
#include "kernels/cuda/tuner.cuh"

/* A thread takes a few channels of a run of pixels, one below the other. */
struct Depthwise : Convolution {
  Divisor vectors, runs;
  int n_threads;

  Depthwise (const Convolution &conv, int n_channels, int run)
      : Convolution (conv), vectors (output.channels / n_channels),
        runs (divide_up (output.height.value, run)),
        n_threads (output.batch * runs.value * output.width.value * vectors.value)
  {
  }

  /* The first pixel of this thread's run. */
  __device__ __forceinline__ Pixel
  find (int n_channels, int run, int &channel) const
  {
    int index = clamp_thread (n_threads);
    channel = vectors.peel (index) * n_channels;
    int x = output.width.peel (index), y = runs.peel (index) * run;
    return {index, y, x};
  }

  template <int N>
  __device__ __forceinline__ void
  load_weights (int tap, int channel, float (&x)[N]) const
  {
    load_floats<N> ((const float *) weights + (tap * output.channels + channel), x);
  }
};

template <int N>
static __device__ __forceinline__ void
add_products (float (&sums)[N], const float (&values)[N], const float (&weights)[N])
{
#pragma unroll
  for (int c = 0; c < N; c++)
    sums[c] += values[c] * weights[c];
}

/* For any window, with a run of one pixel. It has the least latency: all the loads of a 3 x 3 are
 * in flight at once, and its weights are there before the inputs. */
template <int N>
static __global__ void
__launch_bounds__ (BLOCK_THREADS) convolve_pixel (const __grid_constant__ Depthwise args)
{
  constexpr int BATCH = 9;
  int channel;
  Pixel pixel = args.find (N, 1, channel), corner = args.corner_of (pixel);
  float sums[N];

  load_floats<N> (args.biases + channel, sums);
#pragma unroll 1
  for (int first = 0; first < args.depth; first += BATCH) {
    float weights[BATCH][N] = {}, values[BATCH][N];
    int offsets[BATCH];

#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      Convolution::Tap tap = args.find_tap (first + i);
      offsets[i] = NOWHERE;
      if (first + i < args.depth) {
        offsets[i] =
            args.input.locate ({corner.image, corner.y + tap.dy, corner.x + tap.dx}, channel);
        args.load_weights (first + i, channel, weights[i]);
      }
    }
    if (first == 0)
      await_inputs ();
    args.input.load (offsets, values);
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      add_products (sums, values[i], weights[i]);
  }
  if (global_thread () < args.n_threads)
    args.finish (pixel, channel, sums);
}

template <int N>
static bool
launch_pixels (ClikaCudaQueue *queue, const Convolution &conv)
{
  Depthwise args (conv, N, 1);

  launch_threads (queue, convolve_pixel<N>, args.n_threads, args);
  return true;
}

/* For aligned float16, and a window whose HEIGHT rows are next to each other. It does the least
 * work: in each column, the windows of a run share their inputs and their weights. */
template <int HEIGHT, int STRIDE, int RUN>
static __global__ void
__launch_bounds__ (BLOCK_THREADS) convolve_run (const __grid_constant__ Depthwise args)
{
  constexpr int ROWS = (RUN - 1) * STRIDE + HEIGHT;
  int channel, width = args.kernel_width.value;
  Pixel first = args.find (VECTOR, RUN, channel), corner = args.corner_of (first);
  float sums[RUN][VECTOR];

#pragma unroll
  for (int i = 0; i < RUN; i++)
    load_floats<VECTOR> (args.biases + channel, sums[i]);
  await_inputs ();

#pragma unroll 1
  for (int column = 0; column < width; column++, corner.x += args.window.dilation[1]) {
    Halves<VECTOR> inputs[ROWS];
    float weights[HEIGHT][VECTOR], values[VECTOR];

#pragma unroll
    for (int row = 0; row < ROWS; row++)
      inputs[row] = args.input.fetch_halves<VECTOR> (
          args.input.locate ({corner.image, corner.y + row, corner.x}, channel));
#pragma unroll
    for (int row = 0; row < HEIGHT; row++)
      args.load_weights (row * width + column, channel, weights[row]);
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      inputs[row].widen (values);
#pragma unroll
      for (int i = 0; i < RUN; i++)
        if (int tap = row - i * STRIDE; tap >= 0 && tap < HEIGHT)
          add_products (sums[i], values, weights[tap]);
    }
  }

#pragma unroll
  for (int i = 0; i < RUN; i++)
    if (global_thread () < args.n_threads && first.y + i < args.output.height.value)
      args.finish ({first.image, first.y + i, first.x}, channel, sums[i]);
}

struct Runs {
  void (*kernel) (Depthwise);
  int height, stride, run;

  bool
  operator() (ClikaCudaQueue *queue, const Convolution &conv) const
  {
    Depthwise args (conv, VECTOR, run);

    launch_threads (queue, kernel, args.n_threads, args);
    return true;
  }
};

template <int... SIZES> constexpr Runs RUNS = {convolve_run<SIZES...>, SIZES...};

static std::vector<Way>
list_ways (ClikaCudaQueue *, const Convolution &conv)
{
  const ClikaCudaWindow &window = conv.window;

  if (!conv.loads_vectors || !conv.stores_vectors)
    return {launch_pixels<1>};

  std::vector<Way> ways = {launch_pixels<VECTOR>};
  for (Runs runs : {RUNS<3, 1, 4>, RUNS<3, 2, 2>, RUNS<5, 1, 4>, RUNS<5, 2, 2>, RUNS<7, 1, 4>})
    if (conv.input.half && window.kernel[0] == runs.height && window.stride[0] == runs.stride &&
        window.dilation[0] == 1)
      ways.push_back (runs);
  return ways;
}

void
convolve_depthwise (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution)
{
  convolve_fastest (queue, Convolution (queue, *convolution), list_ways);
}
