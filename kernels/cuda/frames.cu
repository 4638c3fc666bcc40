/* Pictures to a model's input. Frames in device memory are read where they are; of those in system
 * memory, the bytes that cover the crop are uploaded first. */
#include <algorithm>

#include "kernels/cuda/elements.cuh"

struct Sampling {
  ClikaFrameSampling frame;
  Image output;
  int image;
  int *overflowed;
};

static __device__ __forceinline__ float
interpolate (const ClikaFrameComponent &component, int sample_size, int x, int y)
{
  ClikaFrameTaps across = clika_frame_axis_taps (&component.x, x);
  ClikaFrameTaps down = clika_frame_axis_taps (&component.y, y);
  auto read = [&] (ptrdiff_t column, ptrdiff_t row) {
    const uint8_t *bytes = component.data + row * component.stride + column * component.step;
    return (float) (sample_size == 1 ? bytes[0]
                                     : (bytes[0] | bytes[1] << 8) >> CLIKA_FRAME_WIDE_SAMPLE_SHIFT);
  };

  return blend (
      blend (read (across.first, down.first), read (across.second, down.first), across.weight),
      blend (read (across.first, down.second), read (across.second, down.second), across.weight),
      down.weight);
}

static __global__ void
sample_pixel (const __grid_constant__ Sampling args)
{
  const ClikaFrameSampling &frame = args.frame;
  Pixel pixel = args.output.find (global_thread ());
  if (pixel.image > 0)
    return;

  int x = pixel.x - frame.left, y = pixel.y - frame.top;
  bool inside = x >= 0 && y >= 0 && x < frame.width && y < frame.height;
  float samples[3] = {};
#pragma unroll
  for (int i = 0; i < 3; i++)
    if (inside && i < frame.n_components)
      samples[i] = interpolate (frame.components[i], frame.sample_size, x, y);

  pixel.image = args.image;
  for (int c = 0; c < args.output.channels; c++) {
    float value = frame.offset[c] + frame.matrix[c][0] * samples[0] +
                  frame.matrix[c][1] * samples[1] + frame.matrix[c][2] * samples[2];
    args.output.set (args.output.offset_of (pixel) + c * args.output.channel_stride,
                     inside ? clip (value, 0, 255) * frame.gain[c] + frame.bias[c] : frame.fill[c],
                     args.overflowed);
  }
}

/* The bytes from a component's lowest sample to its highest. Those of components that share a
 * plane overlap, and are joined. */
struct Span {
  const uint8_t *start, *end;
};

static Span
find_span (const ClikaFrameComponent &component, int sample_size)
{
  const uint8_t *last_row = component.data + (component.y.size - 1) * component.stride;
  return {std::min (component.data, last_row),
          std::max (component.data, last_row) +
              (ptrdiff_t) (component.x.size - 1) * component.step + sample_size};
}

static bool
reserve_staging (ClikaCudaQueue *queue, size_t size)
{
  if (size > queue->staging_size) {
    cudaFree (queue->staging); /* waits for the kernels that read it */
    queue->staging = nullptr;
    queue->staging_size = check (queue, cudaMalloc (&queue->staging, size)) ? size : 0;
  }
  return queue->error == cudaSuccess;
}

static void
upload_frame (ClikaCudaQueue *queue, ClikaFrameSampling &frame)
{
  Span spans[3];
  int n_spans = 0, span_of[3];

  for (int i = 0; i < frame.n_components; i++) {
    Span span = find_span (frame.components[i], frame.sample_size);
    int at = 0;
    while (at < n_spans && (span.start > spans[at].end || span.end < spans[at].start))
      at++;
    spans[at] = at == n_spans ? span
                              : Span{std::min (span.start, spans[at].start),
                                     std::max (span.end, spans[at].end)};
    n_spans = std::max (n_spans, at + 1);
    span_of[i] = at;
  }

  size_t offsets[4] = {0};
  for (int at = 0; at < n_spans; at++)
    offsets[at + 1] = offsets[at] + (spans[at].end - spans[at].start + 255) / 256 * 256;
  if (!reserve_staging (queue, offsets[n_spans]))
    return;
  for (int at = 0; at < n_spans; at++)
    transfer (queue, queue->staging + offsets[at], spans[at].start,
              spans[at].end - spans[at].start);
  for (int i = 0; i < frame.n_components; i++)
    frame.components[i].data = (const uint8_t *) queue->staging + offsets[span_of[i]] +
                               (frame.components[i].data - spans[span_of[i]].start);
}

void
sample_frames (ClikaCudaQueue *queue, const ClikaFrameSampling *samplings,
               const ClikaCudaImage *output)
{
  DeviceScope scope (queue->device);

  for (int image = 0; image < output->image.batch; image++) {
    Sampling args = {samplings[image], *output, image, queue->overflowed};
    cudaPointerAttributes where = {};

    check (queue, cudaPointerGetAttributes (&where, args.frame.components[0].data));
    if (where.type != cudaMemoryTypeDevice || where.device != queue->device)
      upload_frame (queue, args.frame);
    launch_threads (queue, sample_pixel, output->image.height * output->image.width, args);
  }
}
