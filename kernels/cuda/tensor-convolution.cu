/* The tiles that are compiled, and which of them the tuner tries on a layer. */
#include "kernels/cuda/blas.cuh"
#include "kernels/cuda/tensor-tile.cuh"

struct Variant {
  void (*kernel) (TensorConvolution);
  Method method;
  int rows, columns, depth, threads, stages, stage_bytes, table_bytes;
};

template <Method METHOD, Multiplier MULTIPLIER, int... SIZES>
static constexpr Variant
variant ()
{
  using S = Shape<SIZES...>;
  return {convolve_tile<METHOD, MULTIPLIER, S>,
          METHOD,
          S::ROWS,
          S::COLUMNS,
          S::DEPTH,
          S::THREADS,
          S::STAGES,
          Tile<METHOD, MULTIPLIER, S>::STAGE_BYTES,
          TileOutput<S>::TABLE_BYTES};
}

/* Rows, columns and depth; the warps along each of those; stages. */
static const Variant variants[] = {
    variant<GATHERED, WARPS, 32, 32, 128, 2, 1, 4, 2> (),
    variant<GATHERED, WARPS, 64, 32, 64, 4, 2, 1, 2> (),
    variant<GATHERED, WARPS, 64, 128, 64, 2, 4, 1, 2> (),
    variant<STEM, WARPS, 256, 16, 64, 4, 1, 1, 2> (),
    variant<STEM, WARPS, 128, 32, 64, 4, 1, 1, 2> (),
    variant<STEM, WARPS, 128, 64, 64, 4, 1, 1, 3> (),
    variant<COPIED, WARPS, 16, 16, 256, 1, 1, 8, 5> (),
    variant<COPIED, WARPS, 32, 16, 256, 1, 1, 8, 4> (),
    variant<COPIED, WARPS, 32, 32, 128, 2, 1, 4, 6> (),
    variant<COPIED, WARPS, 64, 32, 128, 4, 1, 2, 4> (),
    variant<COPIED, WARPS, 64, 64, 128, 2, 2, 2, 3> (),
    variant<COPIED, WARPS, 32, 32, 64, 2, 2, 1, 4> (),
    variant<COPIED, WARPS, 64, 32, 64, 4, 1, 1, 4> (),
    variant<COPIED, WARPS, 64, 64, 64, 2, 2, 1, 3> (),
    variant<COPIED, WARPS, 128, 16, 64, 4, 1, 1, 3> (),
    variant<COPIED, WARPS, 128, 32, 64, 4, 1, 1, 3> (),
    variant<COPIED, WARPS, 128, 64, 64, 4, 2, 1, 3> (),
    variant<HALO, WARPS, 256, 16, 64, 4, 1, 1, 3> (),
    variant<HALO, WARPS, 256, 32, 64, 4, 1, 1, 3> (),
    variant<HALO, WARPS, 128, 64, 64, 4, 1, 1, 3> (),
    variant<HALO, WARPS, 128, 80, 64, 4, 1, 1, 3> (),
    variant<COPIED, WARPGROUPS, 64, 64, 64, 4, 1, 1, 4> (),
    variant<COPIED, WARPGROUPS, 64, 128, 64, 4, 1, 1, 4> (),
    variant<COPIED, WARPGROUPS, 128, 64, 64, 8, 1, 1, 3> (),
    variant<COPIED, WARPGROUPS, 128, 80, 64, 8, 1, 1, 4> (),
    variant<COPIED, WARPGROUPS, 128, 128, 64, 8, 1, 1, 3> (),
    variant<COPIED, WARPGROUPS, 128, 144, 64, 8, 1, 1, 3> (),
    variant<COPIED, WARPGROUPS, 128, 192, 64, 8, 1, 1, 5> (),
    variant<COPIED, WARPGROUPS, 128, 256, 64, 8, 1, 1, 4> (),
    variant<HALO, WARPGROUPS, 128, 64, 64, 8, 1, 1, 4> (),
    variant<HALO, WARPGROUPS, 256, 64, 64, 8, 1, 1, 4> (),
    variant<HALO, WARPGROUPS, 128, 80, 64, 8, 1, 1, 4> (),
    variant<HALO, WARPGROUPS, 128, 128, 64, 8, 1, 1, 3> (),
    variant<HALO, WARPGROUPS, 256, 128, 64, 8, 1, 1, 4> (),
    variant<HALO, WARPGROUPS, 128, 144, 64, 8, 1, 1, 3> (),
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

static int
count_row_tiles (const Variant &variant, const Convolution &conv)
{
  return divide_up (conv.output.count_pixels (), variant.rows);
}

/* Shared memory holds the stages and then the halo, which the table of sums overwrites, and after
 * those the places. */
static bool
launch_tiles (const Variant &variant, ClikaCudaQueue *queue, const Convolution &conv)
{
  TensorConvolution args = {conv, divide_up (conv.outputs, variant.columns)};
  int n_slices = divide_up (conv.depth, variant.depth), row_tiles = count_row_tiles (variant, conv);
  int64_t bytes = std::min (variant.stages, n_slices) * variant.stage_bytes;

  if (variant.method == HALO || variant.method == STEM) {
    Patch &patch = args.patch = fit_patch (conv, variant.rows);
    patch.start = bytes;
    /* An odd number of vectors puts neighbouring pixels in different banks. */
    patch.pitch = (conv.inputs.value + (variant.method == HALO ? VECTOR : 0)) * sizeof (__half);
    bytes += (int64_t) patch.halo_pixels * patch.pitch;
    row_tiles = conv.output.batch * patch.across.value * patch.down.value;
  }
  bytes = std::max<int64_t> ((bytes + 15) & -16, variant.table_bytes);
  args.places = bytes;
  bytes += variant.rows * sizeof (Place);
  if (bytes > queue->max_shared_bytes)
    return false;
  launch (queue, variant.kernel, dim3 (row_tiles * args.column_tiles.value, conv.packing.groups),
          variant.threads, bytes, args);
  return true;
}

static bool
can_copy (const Convolution &conv)
{
  return conv.input.half && conv.loads_vectors && !conv.transposed;
}

static bool
suits_input (Method method, const Convolution &conv)
{
  bool has_windows = conv.depth > (int) conv.inputs.value && !conv.transposed;

  switch (method) {
  case COPIED:
    return can_copy (conv);
  case HALO:
    return can_copy (conv) && has_windows && conv.inputs.value % 16 == 0;
  case STEM:
    return has_windows && conv.inputs.value <= MAX_STEM_CHANNELS;
  default:
    return !can_copy (conv);
  }
}

/* The 64 x 32 x 64 variants pass this for any layer, and fit any GPU. */
static bool
is_worth_timing (const ClikaCudaQueue *queue, const Variant &variant, const Convolution &conv)
{
  int64_t n_blocks = (int64_t) count_row_tiles (variant, conv) *
                     divide_up (conv.outputs, variant.columns) * conv.packing.groups;

  return (variant.columns <= 32 || variant.columns < 2 * conv.outputs) &&
         (variant.depth == PANEL || n_blocks <= 8 * queue->multiprocessors);
}

static bool
has_code_for (ClikaCudaQueue *queue, const Variant &variant)
{
  DeviceScope scope (queue->device);
  cudaFuncAttributes attributes = {};

  check (queue, cudaFuncGetAttributes (&attributes, (const void *) variant.kernel));
  return attributes.maxThreadsPerBlock >= variant.threads;
}

static std::vector<Way>
list_ways (ClikaCudaQueue *queue, const Convolution &conv)
{
  /* Below this for each multiprocessor, the library's second launch is more than it can win. */
  constexpr double BLAS_OPERATIONS = 4e6;
  std::vector<Way> ways;

  for (const Variant &variant : variants)
    if (suits_input (variant.method, conv) && is_worth_timing (queue, variant, conv) &&
        has_code_for (queue, variant))
      ways.push_back (std::bind_front (launch_tiles, variant));
  if (can_copy (conv) && conv.stores_vectors &&
      count_operations (conv) >= BLAS_OPERATIONS * queue->multiprocessors)
    for (const Way &way : list_blas_ways (queue, conv))
      ways.push_back (way);
  return ways;
}

void
convolve_on_tensor_cores (ClikaCudaQueue *queue, const ClikaCudaConvolution *convolution)
{
  convolve_fastest (queue, Convolution (queue, *convolution), list_ways);
}
