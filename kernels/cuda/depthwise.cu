/* Depthwise convolution. A thread takes N channels of RUN pixels, one below the other. */
#include "kernels/cuda/convolution.cuh"

struct Depthwise {
  Convolution conv;
  Divisor vectors, runs;
  int n_threads;
};

/* With SIZE other than 0 the kernel is SIZE x SIZE, and all its loads are in flight at once. */
template <int N, int SIZE, int RUN>
static __global__ void
convolve_run (const __grid_constant__ Depthwise args)
{
  const Convolution &conv = args.conv;
  const Elements packed = {const_cast<void *> (conv.weights), false};
  int index = clamp_thread (args.n_threads);
  int channel = args.vectors.peel (index) * N, x = conv.output.width.peel (index);
  int first_y = args.runs.peel (index) * RUN;
  Pixel corner = conv.corner_of ({index, first_y, x});
  float sums[RUN][N];

#pragma unroll
  for (int i = 0; i < RUN; i++)
    conv.biases.load (channel, sums[i]);
  await_inputs ();
  if (global_thread () >= args.n_threads)
    return;

  int height = SIZE ? SIZE : conv.window.kernel[0], width = SIZE ? SIZE : conv.window.kernel[1];
#pragma unroll
  for (int row = 0; row < height; row++)
#pragma unroll
    for (int column = 0; column < width; column++) {
      float weights[N];
      packed.load ((row * width + column) * conv.output.channels + channel, weights);
#pragma unroll
      for (int i = 0; i < RUN; i++) {
        Pixel pixel = {corner.image,
                       corner.y + i * conv.window.stride[0] + row * conv.window.dilation[0],
                       corner.x + column * conv.window.dilation[1]};
        float values[N] = {};
        if (conv.input.contains (pixel.y, pixel.x))
          conv.input.load (conv.input.offset_of (pixel) + channel * conv.input.channel_stride,
                           values);
#pragma unroll
        for (int c = 0; c < N; c++)
          sums[i][c] += values[c] * weights[c];
      }
    }

#pragma unroll
  for (int i = 0; i < RUN; i++)
    if (first_y + i < conv.output.height.value)
      conv.finish ({corner.image, first_y + i, x}, channel, sums[i]);
}

template <int N, int SIZE, int RUN>
static void
launch_runs (ClikaCudaQueue *queue, const Convolution &conv)
{
  const Image &output = conv.output;
  int vectors = output.channels / N, runs = divide_up (output.height.value, RUN);
  int n_threads = output.batch * runs * output.width.value * vectors;

  launch_threads (queue, convolve_run<N, SIZE, RUN>, n_threads,
                  Depthwise{conv, vectors, runs, n_threads});
}

void
convolve_depthwise (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution)
{
  Convolution conv (queue, *convolution);
  bool aligned = conv.input.is_aligned () && conv.output.is_aligned () &&
                 conv.residual.is_aligned () && conv.output.channels % VECTOR == 0;
  bool fills_gpu =
      conv.output.count_pixels () * (conv.output.channels / VECTOR) > 2048 * queue->multiprocessors;

  if (!aligned)
    launch_runs<1, 0, 1> (queue, conv);
  else if (conv.window.kernel[0] != 3 || conv.window.kernel[1] != 3)
    launch_runs<VECTOR, 0, 1> (queue, conv);
  else if (fills_gpu)
    launch_runs<VECTOR, 3, 4> (queue, conv);
  else
    launch_runs<VECTOR, 3, 1> (queue, conv);
}
