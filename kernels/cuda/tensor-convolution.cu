/* The tiles that are compiled, and choosing among them and cuBLASLt's products. The best depends on
 * the layer's shape and on the GPU in ways that are hard to predict, so each new shape times those
 * that could be. */
#include <array>
#include <map>
#include <mutex>

#include "kernels/cuda/blas.cuh"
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
  using S = Shape<SIZES...>;
  using T = Tile<METHOD, S>;
  return {
      convolve_tile<METHOD, S>, METHOD,       S::ROWS, S::COLUMNS, S::DEPTH, S::THREADS, S::STAGES,
      T::STAGE_BYTES,           T::SUMS_BYTES};
}

/* Rows, columns and depth; the warps along each of those; stages. */
static const Variant variants[] = {
    variant<GATHERED, 32, 32, 128, 2, 1, 4, 2> (),
    variant<GATHERED, 64, 32, 64, 4, 1, 1, 2> (),
    variant<GATHERED, 128, 64, 64, 8, 1, 1, 2> (),
    variant<STEM, 256, 16, 64, 4, 1, 1, 2> (),
    variant<STEM, 128, 32, 64, 4, 1, 1, 2> (),
    variant<STEM, 128, 64, 64, 4, 1, 1, 3> (),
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
    variant<HALO, 256, 16, 64, 4, 1, 1, 3> (),
    variant<HALO, 256, 32, 64, 4, 1, 1, 3> (),
    variant<HALO, 128, 64, 64, 4, 1, 1, 3> (),
    variant<HALO, 128, 80, 64, 4, 1, 1, 3> (),
    variant<WARPGROUPS, 64, 64, 64, 4, 1, 1, 4> (),
    variant<WARPGROUPS, 64, 128, 64, 4, 1, 1, 4> (),
    variant<WARPGROUPS, 128, 64, 64, 8, 1, 1, 3> (),
    variant<WARPGROUPS, 128, 80, 64, 8, 1, 1, 4> (),
    variant<WARPGROUPS, 128, 128, 64, 8, 1, 1, 3> (),
    variant<WARPGROUPS, 128, 192, 64, 8, 1, 1, 5> (),
    variant<WARPGROUPS, 128, 256, 64, 8, 1, 1, 4> (),
};

/* How a variant runs a layer. Nothing in it depends on where the operands lie. */
struct Tiling {
  const Variant *variant;
  Patch patch;
  dim3 blocks;
  int64_t shared_bytes;
};

/* The input's extent under @n_outputs along an axis. */
static int64_t
count_covered (const ClikaCudaWindow &window, int axis, int64_t n_outputs)
{
  return (n_outputs - 1) * window.stride[axis] + (window.kernel[axis] - 1) * window.dilation[axis] +
         1;
}

/* The rectangle of up to @n_pixels that needs the fewest tiles, and then the least input. */
static Patch
fit_patch (const Convolution &conv, int n_pixels)
{
  int rows = conv.output.height.value, columns = conv.output.width.value;
  std::pair<int, int64_t> least = {INT_MAX, 0};
  Patch best = {};

  for (int width = std::min (columns, n_pixels); width > 0; width--) {
    int height = std::min (rows, n_pixels / width);
    int across = divide_up (columns, width), down = divide_up (rows, height);
    int64_t halo_width = count_covered (conv.window, 1, width);
    std::pair cost = {across * down, halo_width * count_covered (conv.window, 0, height)};

    if (cost < least) {
      least = cost;
      best = {width,  across,     down,
              height, halo_width, (int) std::min<int64_t> (cost.second, INT_MAX)};
    }
  }
  return best;
}

static Tiling
plan_tiling (const Variant &variant, const TensorConvolution &args)
{
  int n_slices = divide_up (args.depth, variant.depth);
  int row_tiles = divide_up (args.output.count_pixels (), variant.rows);
  Tiling tiling = {.variant = &variant,
                   .shared_bytes = std::min (variant.stages, n_slices) * variant.stage_bytes};

  if (variant.method == HALO || variant.method == STEM) {
    Patch &patch = tiling.patch = fit_patch (args, variant.rows);
    patch.start = tiling.shared_bytes;
    /* An odd number of vectors puts neighbouring pixels in different banks. */
    patch.pitch = (args.inputs.value + (variant.method == HALO ? VECTOR : 0)) * sizeof (__half);
    tiling.shared_bytes += (int64_t) patch.halo_pixels * patch.pitch;
    row_tiles = args.output.batch * patch.across.value * patch.down.value;
  }
  tiling.shared_bytes = std::max<int64_t> (tiling.shared_bytes, variant.sums_bytes);
  tiling.blocks = dim3 (row_tiles * divide_up (args.outputs, variant.columns), args.packing.groups);
  return tiling;
}

static void
launch_tiles (ClikaCudaQueue *queue, const Tiling &tiling, TensorConvolution args)
{
  const Variant &variant = *tiling.variant;

  args.column_tiles = divide_up (args.outputs, variant.columns);
  args.patch = tiling.patch;
  launch (queue, variant.kernel, tiling.blocks, variant.threads, tiling.shared_bytes, args);
}

static bool
can_copy (const TensorConvolution &args)
{
  return args.input.half && args.loads_vectors && !args.transposed;
}

static bool
has_code_for (const ClikaCudaQueue *queue, const Variant &variant)
{
  DeviceScope scope (queue->device);
  cudaFuncAttributes attributes = {};

  cudaFuncGetAttributes (&attributes, (const void *) variant.kernel);
  return attributes.maxThreadsPerBlock >= variant.threads;
}

static bool
can_run (const ClikaCudaQueue *queue, const Variant &variant, const TensorConvolution &args)
{
  bool has_windows = args.depth > (int) args.inputs.value && !args.transposed;

  switch (variant.method) {
  case COPIED:
    return can_copy (args);
  case WARPGROUPS:
    return can_copy (args) && has_code_for (queue, variant);
  case HALO:
    return can_copy (args) && has_windows && args.inputs.value % 16 == 0;
  case STEM:
    return has_windows && args.inputs.value <= MAX_STEM_CHANNELS;
  default:
    return !can_copy (args);
  }
}

/* The 64 x 32 x 64 variants pass this for any layer on any GPU, so there is always one. */
static bool
is_worth_timing (const ClikaCudaQueue *queue, const Tiling &tiling, const TensorConvolution &args)
{
  const Variant &variant = *tiling.variant;
  bool splits_depth = variant.depth > PANEL;

  return tiling.shared_bytes <= queue->max_shared_bytes &&
         (variant.columns <= 32 || variant.columns < 2 * args.outputs) &&
         (!splits_depth ||
          (int64_t) tiling.blocks.x * tiling.blocks.y <= 8 * queue->multiprocessors);
}

static double
count_operations (const Convolution &conv)
{
  return 2.0 * conv.output.count_pixels () * conv.output.channels * conv.depth;
}

/* As a chain in a recording, since that is how it will run. A repeat writes the same results. */
static float
time_launches (ClikaCudaQueue *queue, const Convolution &conv, const std::function<bool ()> &launch)
{
  ClikaCudaRecording *recording;
  bool launched = true;

  record_begin (queue);
  record_step (queue, nullptr, 0);
  for (int i = 0; launched && i < (count_operations (conv) < 1e9 ? 12 : 3); i++)
    launched = launch ();
  if (record_end (queue, &recording).message)
    return INFINITY;

  float milliseconds = launched ? time_recording (queue, recording) : INFINITY;
  recording_free (recording);
  return milliseconds;
}

struct Choice {
  Tiling tiling;
  std::optional<BlasAlgorithm> blas; /* if that is faster still */
};

static Choice
tune (ClikaCudaQueue *queue, const TensorConvolution &args)
{
  /* Below this for each multiprocessor, the library's second launch is more than it can win. */
  constexpr double BLAS_OPERATIONS = 4e6;
  Choice choice = {};
  float shortest = INFINITY;
  auto is_faster = [&] (const std::function<bool ()> &launch) {
    float milliseconds = queue->recording ? INFINITY : time_launches (queue, args, launch);
    return milliseconds < std::exchange (shortest, std::min (shortest, milliseconds));
  };

  for (const Variant &variant : variants) {
    if (!can_run (queue, variant, args))
      continue;
    Tiling tiling = plan_tiling (variant, args);
    if (is_worth_timing (queue, tiling, args) &&
        (is_faster ([&] { return launch_tiles (queue, tiling, args), true; }) ||
         !choice.tiling.variant))
      choice.tiling = tiling;
  }
  if (can_copy (args) && args.stores_vectors &&
      count_operations (args) >= BLAS_OPERATIONS * queue->multiprocessors)
    for (const BlasAlgorithm &algorithm : list_blas_algorithms (queue, args))
      if (is_faster ([&] { return convolve_by_blas (queue, args, algorithm); }))
        choice.blas = algorithm;
  return choice;
}

/* Layers with the same key can run in the same ways. */
static auto
make_key (const ClikaCudaQueue *queue, const TensorConvolution &args)
{
  const ClikaCudaWindow &window = args.window;

  return std::to_array<int64_t> ({queue->device,
                                  args.output.batch,
                                  args.output.height.value,
                                  args.output.width.value,
                                  args.inputs.value,
                                  args.outputs,
                                  args.packing.groups,
                                  window.kernel[0],
                                  window.kernel[1],
                                  window.stride[0],
                                  window.stride[1],
                                  window.dilation[0],
                                  window.dilation[1],
                                  args.transposed,
                                  args.input.half,
                                  args.output.half,
                                  args.loads_vectors,
                                  args.stores_vectors,
                                  args.residual.data != nullptr,
                                  args.is_matrix_product (),
                                  args.input.find_pitch (),
                                  args.output.find_pitch ()});
}

static const Choice &
choose (ClikaCudaQueue *queue, const TensorConvolution &args)
{
  auto key = make_key (queue, args);
  static std::mutex lock;
  static auto *choices = new std::map<decltype (key), Choice>;
  std::lock_guard<std::mutex> locked (lock);

  Choice &choice = (*choices)[key];
  if (!choice.tiling.variant)
    choice = tune (queue, args);
  return choice;
}

void
convolve_on_tensor_cores (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution)
{
  TensorConvolution args (queue, *convolution);

  args.loads_vectors = args.input.is_aligned () && args.inputs.value % VECTOR == 0;
  args.stores_vectors =
      args.output.is_aligned () && args.residual.is_aligned () && args.outputs % VECTOR == 0;

  const Choice &choice = choose (queue, args);
  if (!choice.blas || !convolve_by_blas (queue, args, *choice.blas))
    launch_tiles (queue, choice.tiling, args);
}
