/* The part of the CUDA runtime that the module calls, for one small Hopper GPU that is emulated on
 * the CPU. CLIKA_EMULATED_BYTES limits its memory. */
#include <cstdio>
#include <random>
#include <set>
#include <utility>

constexpr size_t ARGUMENT_BYTES = 4096;

struct CUgraphNode_st {
  cudaKernelNodeParams params;
  std::vector<char> argument;
  std::set<int> after;
  int index;
  cudaGraphNodeType type = cudaGraphNodeTypeKernel;
};

struct CUgraph_st {
  std::vector<CUgraphNode_st *> nodes;
};

struct CUgraphExec_st {
  std::vector<CUgraphNode_st> nodes;
};

static std::mutex lock;
static std::map<const char *, size_t> blocks;

/* New memory is full of NaN. */
cudaError_t
cudaMalloc (void **memory, size_t size)
{
  std::lock_guard<std::mutex> locked (lock);
  const char *limit = getenv ("CLIKA_EMULATED_BYTES");
  size_t used = size;

  for (auto block : blocks)
    used += block.second;
  if ((limit && used > strtoul (limit, nullptr, 10)) || posix_memalign (memory, 256, size) != 0)
    return cudaErrorMemoryAllocation;
  blocks[(char *) memset (*memory, 0xff, size)] = size;
  return cudaSuccess;
}

cudaError_t
cudaFree (void *memory)
{
  std::lock_guard<std::mutex> locked (lock);
  if (memory && !blocks.erase ((char *) memory))
    abort ();
  free (memory);
  return cudaSuccess;
}

/* How many bytes of device memory start at @pointer. */
static size_t
count_device_bytes (const void *pointer)
{
  std::lock_guard<std::mutex> locked (lock);
  auto block = blocks.upper_bound ((const char *) pointer);

  if (block-- == blocks.begin ())
    return 0;
  return std::max<ptrdiff_t> (block->first + block->second - (const char *) pointer, 0);
}

cudaError_t
cudaPointerGetAttributes (cudaPointerAttributes *attributes, const void *pointer)
{
  attributes->type =
      count_device_bytes (pointer) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

cudaError_t
cudaMemcpyAsync (void *to, const void *from, size_t size, cudaMemcpyKind, cudaStream_t)
{
  if (std::max (count_device_bytes (to), count_device_bytes (from)) < size)
    return cudaErrorInvalidValue;
  memcpy (to, from, size);
  return cudaSuccess;
}

static thread_local cudaGraph_t capture;

cudaError_t
cudaStreamBeginCapture (cudaStream_t, cudaStreamCaptureMode)
{
  return cudaGraphCreate (&capture, 0);
}

cudaError_t
cudaStreamEndCapture (cudaStream_t, cudaGraph_t *graph)
{
  *graph = std::exchange (capture, nullptr);
  return cudaSuccess;
}

cudaError_t
cudaLaunchKernel (const void *kernel, dim3 grid, dim3 block, void **args, size_t shared_bytes,
                  cudaStream_t)
{
  if (grid.x == 0 || grid.y == 0 || grid.y > 65535)
    return cudaErrorInvalidConfiguration;
  if (capture) {
    cudaKernelNodeParams params = {(void *) kernel, grid, block, (unsigned) shared_bytes, args};
    cudaGraphNode_t node;
    return cudaGraphAddKernelNode (&node, capture, nullptr, 0, &params);
  }
  run_grid (kernel, grid, block.x, shared_bytes, args[0]);
  return cudaSuccess;
}

cudaError_t
cudaGraphCreate (cudaGraph_t *graph, unsigned)
{
  *graph = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t
cudaGraphAddKernelNode (cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *, size_t,
                        const cudaKernelNodeParams *params)
{
  const char *argument = (const char *) params->kernelParams[0];

  *node = new CUgraphNode_st{
      *params, {argument, argument + ARGUMENT_BYTES}, {}, (int) graph->nodes.size ()};
  graph->nodes.push_back (*node);
  return cudaSuccess;
}

/* The child must be one kernel. */
cudaError_t
cudaGraphAddChildGraphNode (cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *,
                            size_t, cudaGraph_t child)
{
  if (child->nodes.size () != 1)
    abort ();
  *node = new CUgraphNode_st{*child->nodes[0]};
  (*node)->index = graph->nodes.size ();
  (*node)->type = cudaGraphNodeTypeGraph;
  graph->nodes.push_back (*node);
  return cudaSuccess;
}

cudaError_t
cudaGraphNodeGetType (cudaGraphNode_t node, cudaGraphNodeType *type)
{
  *type = node->type;
  return cudaSuccess;
}

cudaError_t
cudaGraphAddDependencies (cudaGraph_t, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                          const cudaGraphEdgeData *edge, size_t)
{
  if (edge->type == cudaGraphDependencyTypeProgrammatic &&
      ((*from)->type != cudaGraphNodeTypeKernel || (*to)->type != cudaGraphNodeTypeKernel))
    return cudaErrorInvalidValue;
  return (*to)->after.insert ((*from)->index).second ? cudaSuccess : cudaErrorInvalidValue;
}

/* Always takes the last node that is ready, which is as far from the order in which they were added
 * as their edges allow. */
cudaError_t
cudaGraphInstantiate (cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long)
{
  std::set<int> done;

  *executable = new CUgraphExec_st;
  while (done.size () < graph->nodes.size ()) {
    auto ready = std::find_if (graph->nodes.rbegin (), graph->nodes.rend (), [&] (auto node) {
      return !done.contains (node->index) && std::ranges::includes (done, node->after);
    });
    done.insert ((*ready)->index);
    (*executable)->nodes.push_back (**ready);
  }
  return cudaSuccess;
}

cudaError_t
cudaGraphDestroy (cudaGraph_t graph)
{
  for (auto node : graph->nodes)
    delete node;
  delete graph;
  return cudaSuccess;
}

cudaError_t
cudaGraphExecDestroy (cudaGraphExec_t executable)
{
  delete executable;
  return cudaSuccess;
}

/* Only tuning uses events. What it times is not run, and takes a random time, so that every tile
 * gets chosen now and then. */
static thread_local int n_events;

cudaError_t
cudaEventCreate (cudaEvent_t *)
{
  n_events++;
  return cudaSuccess;
}

cudaError_t
cudaEventDestroy (cudaEvent_t)
{
  n_events--;
  return cudaSuccess;
}

cudaError_t
cudaEventElapsedTime (float *milliseconds, cudaEvent_t, cudaEvent_t)
{
  static std::minstd_rand random;
  *milliseconds = random ();
  return cudaSuccess;
}

cudaError_t
cudaGraphLaunch (cudaGraphExec_t executable, cudaStream_t)
{
  for (const CUgraphNode_st &node : executable->nodes)
    if (n_events == 0)
      run_grid (node.params.func, node.params.gridDim, node.params.blockDim.x,
                node.params.sharedMemBytes, node.argument.data ());
  return cudaSuccess;
}

cudaError_t
cudaDeviceGetAttribute (int *value, cudaDeviceAttr attribute, int)
{
  *value = attribute == cudaDevAttrMultiProcessorCount            ? 4
           : attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin ? 227 << 10
           : attribute == cudaDevAttrComputeCapabilityMajor       ? 9
                                                                  : 0;
  return cudaSuccess;
}

cudaError_t
cudaGetDeviceProperties (cudaDeviceProp *properties, int)
{
  strcpy (properties->name, "emulated");
  properties->major = 9;
  return cudaSuccess;
}

cudaError_t
cudaGetDeviceCount (int *count)
{
  *count = 1;
  return cudaSuccess;
}

cudaError_t
cudaFuncGetAttributes (cudaFuncAttributes *attributes, const void *)
{
  attributes->ptxVersion = 90;
  attributes->maxThreadsPerBlock = 256;
  return cudaSuccess;
}

cudaError_t
cudaHostAlloc (void **memory, size_t size, unsigned)
{
  *memory = malloc (size);
  return cudaSuccess;
}

cudaError_t
cudaFreeHost (void *memory)
{
  free (memory);
  return cudaSuccess;
}

const char *
cudaGetErrorString (cudaError_t)
{
  return "the emulator refused a call";
}

#define DOES_NOTHING(name, ...)  \
  cudaError_t name (__VA_ARGS__) \
  {                              \
    return cudaSuccess;          \
  }

DOES_NOTHING (cudaEventRecord, cudaEvent_t, cudaStream_t)
DOES_NOTHING (cudaEventSynchronize, cudaEvent_t)
DOES_NOTHING (cudaFuncSetAttribute, const void *, cudaFuncAttribute, int)
DOES_NOTHING (cudaGetDriverEntryPointByVersion, const char *, void **, unsigned, unsigned long long,
              cudaDriverEntryPointQueryResult *)
DOES_NOTHING (cudaInitDevice, int, unsigned, unsigned)
DOES_NOTHING (cudaSetDevice, int)
DOES_NOTHING (cudaStreamCreateWithFlags, cudaStream_t *, unsigned)
DOES_NOTHING (cudaStreamDestroy, cudaStream_t)
DOES_NOTHING (cudaStreamSynchronize, cudaStream_t)
