/* The tiles that are compiled, and choosing among them. The best one depends on the layer's shape
 * and on the GPU in ways that are hard to predict, so each new shape times those that could be. */
#include <array>
#include <map>
#include <mutex>

#include "kernels/cuda/tensor-tile.cuh"

struct Variant {
  void (*kernel) (TensorConvolution);
  Method method;
  int rows, columns, depth, threads, stages, stage_bytes, sums_bytes;
};

template <Method METHOD, int... SIZES>
static constexpr Variant
variant ()
{
  using T = Tile<METHOD, SIZES...>;
  return {convolve_tile<T>, METHOD,    T::ROWS,        T::COLUMNS,   T::DEPTH,
          T::THREADS,       T::STAGES, T::STAGE_BYTES, T::SUMS_BYTES};
}

/* Rows, columns and depth; the warps along each of those; stages. */
static const Variant variants[] = {
    variant<GATHERED, 128, 16, 64, 8, 1, 1, 2> (),
    variant<GATHERED, 64, 32, 64, 4, 1, 1, 2> (),
    variant<GATHERED, 128, 64, 64, 8, 1, 1, 2> (),
    variant<COPIED, 16, 16, 256, 1, 1, 8, 5> (),
    variant<COPIED, 32, 16, 256, 1, 1, 8, 4> (),
    variant<COPIED, 32, 32, 128, 2, 1, 4, 6> (),
    variant<COPIED, 64, 32, 128, 4, 1, 2, 4> (),
    variant<COPIED, 64, 64, 128, 2, 2, 2, 3> (),
    variant<COPIED, 32, 32, 64, 2, 2, 1, 4> (),
    variant<COPIED, 64, 32, 64, 4, 1, 1, 4> (),
    variant<COPIED, 64, 64, 64, 2, 2, 1, 3> (),
    variant<COPIED, 128, 16, 64, 4, 1, 1, 3> (),
    variant<COPIED, 128, 32, 64, 4, 1, 1, 3> (),
    variant<COPIED, 128, 64, 64, 4, 2, 1, 3> (),
    variant<WARPGROUPS, 64, 64, 64, 4, 1, 1, 4> (),
    variant<WARPGROUPS, 64, 128, 64, 4, 1, 1, 4> (),
    variant<WARPGROUPS, 128, 64, 64, 8, 1, 1, 3> (),
    variant<WARPGROUPS, 128, 80, 64, 8, 1, 1, 4> (),
    variant<WARPGROUPS, 128, 128, 64, 8, 1, 1, 3> (),
    variant<WARPGROUPS, 128, 256, 64, 8, 1, 1, 4> (),
};

static bool
can_copy (const TensorConvolution &args)
{
  return args.input.half && args.input.is_aligned () && args.inputs.value % VECTOR == 0;
}

static dim3
count_blocks (const Variant &variant, const TensorConvolution &args)
{
  return dim3 (divide_up (args.output.count_pixels (), variant.rows) *
                   divide_up (args.outputs, variant.columns),
               args.packing.groups);
}

static int
count_shared_bytes (const Variant &variant, const TensorConvolution &args)
{
  int stages = std::min (variant.stages, divide_up (args.depth, variant.depth));
  return std::max (stages * variant.stage_bytes, variant.sums_bytes);
}

static void
launch_variant (ClikaCudaQueue *queue, const Variant &variant, TensorConvolution args)
{
  args.column_tiles = divide_up (args.outputs, variant.columns);
  launch (queue, variant.kernel, count_blocks (variant, args), variant.threads,
          count_shared_bytes (variant, args), args);
}

static bool
has_warpgroups (const ClikaCudaQueue *queue, const Variant &variant)
{
  DeviceScope scope (queue->device);
  cudaFuncAttributes attributes = {};
  cudaFuncGetAttributes (&attributes, (const void *) variant.kernel);
  return queue->architecture == 90 && attributes.ptxVersion == 90;
}

/* The 64 x 32 variants pass this for any layer on any GPU, so there is always one. */
static bool
is_worth_timing (const ClikaCudaQueue *queue, const Variant &variant, const TensorConvolution &args)
{
  dim3 blocks = count_blocks (variant, args);
  bool splits_depth = variant.depth > PANEL;

  return (variant.method == GATHERED) != can_copy (args) &&
         count_shared_bytes (variant, args) <= queue->max_shared_bytes &&
         (variant.columns <= 32 || variant.columns < 2 * args.outputs) &&
         (!splits_depth || blocks.x * blocks.y <= 8U * queue->multiprocessors) &&
         (variant.method != WARPGROUPS || has_warpgroups (queue, variant));
}

/* As a chain in a recording, since that is how it will run. A repeat writes the same results. */
static float
time_variant (ClikaCudaQueue *queue, const Variant &variant, const TensorConvolution &args)
{
  double operations = 2.0 * args.output.count_pixels () * args.output.channels * args.depth;
  ClikaCudaRecording *recording;

  record_begin (queue);
  record_step (queue, nullptr, 0);
  for (int i = 0; i < (operations < 1e9 ? 12 : 3); i++)
    launch_variant (queue, variant, args);
  if (record_end (queue, &recording).message)
    return 0;
  float milliseconds = time_recording (queue, recording);
  recording_free (recording);
  return milliseconds;
}

static const Variant *
choose_variant (ClikaCudaQueue *queue, const TensorConvolution &args)
{
  static std::mutex lock;
  static auto *chosen = new std::map<std::array<int, 10>, const Variant *>;
  std::lock_guard<std::mutex> locked (lock);

  const Variant *&best =
      (*chosen)[{queue->device, args.output.count_pixels (), args.outputs, args.depth,
                 args.packing.groups, args.window.kernel[0], args.window.stride[0], can_copy (args),
                 args.stores_vectors, args.residual.data != nullptr}];
  if (best)
    return best;

  float shortest = 0;
  for (const Variant &variant : variants) {
    if (!is_worth_timing (queue, variant, args))
      continue;
    float milliseconds = queue->recording ? 0 : time_variant (queue, variant, args);
    if (!best || milliseconds < shortest) {
      best = &variant;
      shortest = milliseconds;
    }
  }
  return best;
}

void
convolve_on_tensor_cores (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution)
{
  TensorConvolution args (queue, *convolution);

  args.stores_vectors =
      args.output.is_aligned () && args.residual.is_aligned () && args.outputs % VECTOR == 0;
  launch_variant (queue, *choose_variant (queue, args), args);
}
