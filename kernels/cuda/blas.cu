/* The library is opened on first use, so that the module needs only the driver. It gives the bare
 * product, and a kernel of ours then checks the range and applies the epilogue. It gets no
 * workspace, which steps that run side by side could not share. */
#include "kernels/cuda/blas.cuh"

#if __has_include(<cublasLt.h>)

#include <cublasLt.h>
#include <dlfcn.h>
#include <map>
#include <mutex>

#define STRING(x) #x
#define NAME_OF_VERSION(major) "libcublasLt.so." STRING (major)
#define FUNCTION(name) decltype (&::cublasLt##name) name = (decltype (name)) find ("cublasLt" #name)

/* The functions that end in "internal" are those behind the header's inline ones. */
struct Library {
  void *module = dlopen (NAME_OF_VERSION (CUBLAS_VER_MAJOR), RTLD_NOW | RTLD_LOCAL);
  bool is_complete = true;

  FUNCTION (Create);
  FUNCTION (Matmul);
  FUNCTION (MatmulAlgoGetHeuristic);
  FUNCTION (MatmulDescInit_internal);
  FUNCTION (MatmulDescSetAttribute);
  FUNCTION (MatmulPreferenceInit_internal);
  FUNCTION (MatmulPreferenceSetAttribute);
  FUNCTION (MatrixLayoutInit_internal);

  void *
  find (const char *name)
  {
    void *function = module ? dlsym (module, name) : nullptr;
    is_complete = is_complete && function;
    return function;
  }
};

static const Library &
get_library ()
{
  static const Library library;
  return library;
}

/* One for each device, for the life of the process. NULL if there is no library. */
static cublasLtHandle_t
get_handle (int device)
{
  static std::mutex lock;
  static auto *handles = new std::map<int, cublasLtHandle_t>;
  std::lock_guard<std::mutex> locked (lock);
  auto [entry, is_new] = handles->try_emplace (device);

  if (is_new && get_library ().is_complete && get_library ().Create (&entry->second))
    entry->second = nullptr;
  return entry->second;
}

/* The library's matrices are column-major, so a column is a pixel, or an output's weights. Its
 * functions return zero for success. */
struct Product {
  cublasLtHandle_t handle;
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t weights, input, output;

  bool
  describe (int device, const Convolution &conv)
  {
    const Library &library = get_library ();
    int32_t transposed = CUBLAS_OP_T;
    int pixels = conv.output.count_pixels ();
    auto lay_out = [&] (cublasLtMatrixLayout_t layout, bool half, int rows, int columns,
                        int pitch) {
      return !library.MatrixLayoutInit_internal (
          layout, sizeof *layout, half ? CUDA_R_16F : CUDA_R_32F, rows, columns, pitch);
    };

    handle = get_handle (device);
    return handle &&
           !library.MatmulDescInit_internal (&operation, sizeof operation, CUBLAS_COMPUTE_32F,
                                             CUDA_R_32F) &&
           !library.MatmulDescSetAttribute (&operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                                            sizeof transposed) &&
           lay_out (&weights, true, conv.depth, conv.outputs, conv.packing.depth) &&
           lay_out (&input, true, conv.depth, pixels, conv.input.find_pitch ()) &&
           lay_out (&output, conv.output.half, conv.outputs, pixels, conv.output.find_pitch ());
  }
};

static bool
state_preferences (cublasLtMatmulPreference_t preferences)
{
  const Library &library = get_library ();
  auto set = [&] (cublasLtMatmulPreferenceAttributes_t attribute, uint32_t value) {
    return !library.MatmulPreferenceSetAttribute (preferences, attribute, &value, sizeof value);
  };

  /* The default is to allow no workspace. The mask keeps partial sums in float32. */
  return !library.MatmulPreferenceInit_internal (preferences, sizeof *preferences) &&
         set (CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) &&
         set (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 16) &&
         set (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 16) &&
         set (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 16) &&
         set (CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 16);
}

struct Finish {
  Convolution conv;
  Divisor vectors;
  int count;
};

static __global__ void
finish_in_place (const __grid_constant__ Finish args)
{
  const Convolution &conv = args.conv;
  int index = clamp_thread (args.count), channel = args.vectors.peel (index) * VECTOR;
  Pixel pixel = conv.output.find (index);
  float x[VECTOR], biases[VECTOR];

  load_floats<VECTOR> (conv.biases + channel, biases);
  await_inputs ();
  if (global_thread () >= args.count)
    return;

  conv.output.load (conv.output.offset_of (pixel) + channel, x);
  if (conv.output.half)
    Elements::note_overflow (x, conv.overflowed);
  combine (CLIKA_BINARY_ADD, x, biases);
  conv.finish (pixel, channel, x);
}

static bool
convolve_by_blas (const cublasLtMatmulAlgo_t &algorithm, ClikaCudaQueue *queue,
                  const Convolution &conv)
{
  auto multiply = [&] (cudaStream_t stream) {
    float zero = 0;
    Product product;

    return product.describe (queue->device, conv) &&
           !get_library ().Matmul (product.handle, &product.operation, &conv.unit, conv.weights,
                                   &product.weights, conv.input.data, &product.input, &zero,
                                   conv.output.data, &product.output, conv.output.data,
                                   &product.output, &algorithm, nullptr, 0, stream);
  };
  int vectors = conv.outputs / VECTOR, count = conv.output.count_pixels () * vectors;

  if (!launch_foreign (queue, multiply))
    return false;
  launch_threads (queue, finish_in_place, count, Finish{conv, vectors, count});
  return true;
}

std::vector<Way>
list_blas_ways (const ClikaCudaQueue *queue, const Convolution &conv)
{
  DeviceScope scope (queue->device);
  cublasLtMatmulHeuristicResult_t results[3];
  cublasLtMatmulPreferenceOpaque_t preferences;
  std::vector<Way> ways;
  Product product;
  int count;

  if (!conv.is_matrix_product () || !product.describe (queue->device, conv) ||
      !state_preferences (&preferences) ||
      get_library ().MatmulAlgoGetHeuristic (product.handle, &product.operation, &product.weights,
                                             &product.input, &product.output, &product.output,
                                             &preferences, std::size (results), results, &count))
    return {};
  for (int i = 0; i < count; i++)
    if (results[i].state == CUBLAS_STATUS_SUCCESS && results[i].workspaceSize == 0)
      ways.push_back (std::bind_front (convolve_by_blas, results[i].algo));
  return ways;
}

#else /* a toolkit that was installed without the library */

std::vector<Way>
list_blas_ways (const ClikaCudaQueue *, const Convolution &)
{
  return {};
}

#endif
