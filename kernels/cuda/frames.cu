/* Pictures to a model's input. Where the frames are, and all else about them, is read at run time,
 * so one recording serves them all. */
#include "kernels/cuda/elements.cuh"

struct Sampling {
  const ClikaFrameSampling *frames;
  Image output;
  int *overflowed;
};

static __global__ void
sample_pixel (const __grid_constant__ Sampling args)
{
  await_inputs ();
  if (global_thread () >= (size_t) args.output.count_pixels ())
    return;

  Pixel pixel = args.output.find (global_thread ());
  const ClikaFrameSampling &frame = args.frames[pixel.image];
  int x = pixel.x - frame.left, y = pixel.y - frame.top;
  bool inside = x >= 0 && y >= 0 && x < frame.width && y < frame.height;
  float samples[3] = {};
#pragma unroll
  for (int i = 0; i < 3; i++) {
    const ClikaFrameComponent *component = &frame.components[i];
    if (inside && i < frame.n_components)
      samples[i] =
          clika_frame_interpolate (&frame, component, clika_frame_axis_taps (&component->x, x),
                                   clika_frame_axis_taps (&component->y, y));
  }
  for (int c = 0; c < args.output.channels; c++)
    args.output.set (args.output.offset_of (pixel) + c * args.output.channel_stride,
                     inside ? clika_frame_mix (&frame, c, samples) * frame.gain[c] + frame.bias[c]
                            : frame.fill[c],
                     args.overflowed);
}

void
sample_frames (ClikaCudaQueue *queue, const ClikaFrameSampling *samplings,
               const ClikaCudaImage *output)
{
  Sampling args = {samplings, *output, queue->overflowed};
  launch_threads (queue, sample_pixel, args.output.count_pixels (), args);
}

struct Warping {
  ClikaFrameWarp warp;
  uint8_t *rgb;
};

static __global__ void
warp_pixel (const __grid_constant__ Warping args)
{
  await_inputs ();
  const int width = args.warp.width, index = global_thread ();
  if (index < width * args.warp.height)
    clika_frame_warp_pixel (&args.warp, index % width, index / width, args.rgb + 3 * index);
}

void
warp_frame (ClikaCudaQueue *queue, const ClikaFrameWarp *warp, uint8_t *rgb)
{
  launch_threads (queue, warp_pixel, warp->width * warp->height, Warping{*warp, rgb});
}
