/* The part of the CUDA runtime that the module calls, for small Hopper GPUs that are emulated on
 * the CPU. */
#include <cstdio>
#include <dlfcn.h>
#include <memory>
#include <random>
#include <set>
#include <utility>

#include "tests/cuda/driver.cuh"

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
  std::shared_ptr<std::vector<CUgraphNode_st>> nodes;
};

struct CUevent_st {
  bool times;
  cudaStream_t stream;
  size_t position;
};

/* It keeps as much as it has ever lent, until it is trimmed. */
struct CUmemPoolHandle_st {
  int device;
  uint64_t reserved, peak_used, peak_reserved;
};

static cudaError_t
allocate (void **memory, Block::Kind kind, size_t size)
{
  *memory = allocate_block (kind, size);
  return *memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t
cudaMalloc (void **memory, size_t size)
{
  return allocate (memory, Block::OF_CONTEXT, size);
}

cudaError_t
cudaHostAlloc (void **memory, size_t size, unsigned)
{
  return allocate (memory, Block::PINNED, size);
}

cudaError_t
cudaFree (void *memory)
{
  free_block (memory);
  return cudaSuccess;
}

cudaError_t
cudaFreeHost (void *memory)
{
  return cudaFree (memory);
}

cudaError_t
cudaFreeAsync (void *memory, cudaStream_t)
{
  return cudaFree (memory);
}

/* The second GPU is one without pools. */
cudaError_t
cudaMemPoolCreate (cudaMemPool_t *pool, const cudaMemPoolProps *properties)
{
  static CUmemPoolHandle_st first;

  *pool = &first;
  return properties->location.id == 0 ? cudaSuccess : cudaErrorNotSupported;
}

cudaError_t
cudaMallocFromPoolAsync (void **memory, size_t size, cudaMemPool_t pool, cudaStream_t)
{
  DriverLock locked (driver_lock);
  cudaError_t error = allocate (memory, Block::POOLED, size);
  uint64_t used = count_bytes (pool->device, Block::POOLED);

  pool->reserved = std::max (pool->reserved, used);
  pool->peak_used = std::max (pool->peak_used, used);
  pool->peak_reserved = std::max (pool->peak_reserved, pool->reserved);
  return error;
}

cudaError_t
cudaMemPoolTrimTo (cudaMemPool_t pool, size_t kept)
{
  DriverLock locked (driver_lock);
  pool->reserved = std::clamp (kept, count_bytes (pool->device, Block::POOLED), pool->reserved);
  return cudaSuccess;
}

cudaError_t
cudaMemPoolGetAttribute (cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value)
{
  DriverLock locked (driver_lock);
  *(uint64_t *) value = attribute == cudaMemPoolAttrReservedMemCurrent ? pool->reserved
                        : attribute == cudaMemPoolAttrReservedMemHigh  ? pool->peak_reserved
                        : attribute == cudaMemPoolAttrUsedMemHigh
                            ? pool->peak_used
                            : count_bytes (pool->device, Block::POOLED);
  return cudaSuccess;
}

cudaError_t
cudaMemPoolSetAttribute (cudaMemPool_t pool, cudaMemPoolAttr attribute, void *)
{
  DriverLock locked (driver_lock);
  if (attribute != cudaMemPoolAttrReleaseThreshold)
    (attribute == cudaMemPoolAttrUsedMemHigh ? pool->peak_used : pool->peak_reserved) = 0;
  return cudaSuccess;
}

cudaError_t
cudaMemGetInfo (size_t *free, size_t *total)
{
  const int device = get_current ()->device;

  *total = get_memory_size ();
  *free = *total - count_bytes (device, Block::POOLED) - count_bytes (device, Block::OF_CONTEXT);
  return cudaSuccess;
}

cudaError_t
cudaMemcpy2DAsync (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                   size_t height, cudaMemcpyKind, cudaStream_t stream)
{
  return enqueue_copy (stream, {to, from, width, height, to_pitch, from_pitch})
             ? cudaSuccess
             : cudaErrorInvalidValue;
}

cudaError_t
cudaMemcpyAsync (void *to, const void *from, size_t size, cudaMemcpyKind kind, cudaStream_t stream)
{
  return cudaMemcpy2DAsync (to, size, from, size, size, 1, kind, stream);
}

cudaError_t
cudaStreamCreateWithFlags (cudaStream_t *stream, unsigned flags)
{
  return (cudaError_t) cuStreamCreate (stream, flags);
}

cudaError_t
cudaStreamSynchronize (cudaStream_t stream)
{
  return (cudaError_t) cuStreamSynchronize (stream);
}

cudaError_t
cudaStreamDestroy (cudaStream_t stream)
{
  return (cudaError_t) cuStreamDestroy (stream);
}

static CUgraphNode_st
make_node (const cudaKernelNodeParams &params)
{
  const char *argument = (const char *) params.kernelParams[0];
  return {params, {argument, argument + ARGUMENT_BYTES}};
}

static void
run_node (const CUgraphNode_st &node)
{
  run_grid (node.params.func, node.params.gridDim, node.params.blockDim.x,
            node.params.sharedMemBytes, node.argument.data ());
}

static cudaError_t
launch (cudaStream_t stream, const std::function<void ()> &task)
{
  if (stream->context != get_current ())
    return cudaErrorInvalidResourceHandle;
  enqueue (stream, task);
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
                  cudaStream_t stream)
{
  cudaKernelNodeParams params = {(void *) kernel, grid, block, (unsigned) shared_bytes, args};
  cudaGraphNode_t added;

  if (grid.x == 0 || grid.y == 0 || grid.y > 65535)
    return cudaErrorInvalidConfiguration;
  if (capture)
    return cudaGraphAddKernelNode (&added, capture, nullptr, 0, &params);
  return launch (stream, [node = make_node (params)] { run_node (node); });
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
  *node = new CUgraphNode_st{make_node (*params)};
  (*node)->index = graph->nodes.size ();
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

  *executable = new CUgraphExec_st{std::make_shared<std::vector<CUgraphNode_st>> ()};
  while (done.size () < graph->nodes.size ()) {
    auto ready = std::find_if (graph->nodes.rbegin (), graph->nodes.rend (), [&] (auto node) {
      return !done.contains (node->index) && std::ranges::includes (done, node->after);
    });
    done.insert ((*ready)->index);
    (*executable)->nodes->push_back (**ready);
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

/* Only tuning times anything. What it times is not run, and takes a random time, so that every tile
 * gets chosen now and then. */
static thread_local int n_timers;

cudaError_t
cudaEventCreateWithFlags (cudaEvent_t *event, unsigned flags)
{
  *event = new CUevent_st{!(flags & cudaEventDisableTiming)};
  n_timers += (*event)->times;
  return cudaSuccess;
}

cudaError_t
cudaEventCreate (cudaEvent_t *event)
{
  return cudaEventCreateWithFlags (event, cudaEventDefault);
}

cudaError_t
cudaEventDestroy (cudaEvent_t event)
{
  n_timers -= event->times;
  delete event;
  return cudaSuccess;
}

cudaError_t
cudaEventRecord (cudaEvent_t event, cudaStream_t stream)
{
  DriverLock locked (driver_lock);
  event->stream = stream;
  event->position = stream->n_done + stream->tasks.size ();
  return cudaSuccess;
}

cudaError_t
cudaEventSynchronize (cudaEvent_t event)
{
  if (event->stream)
    run_stream (event->stream, event->position);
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
cudaGraphLaunch (cudaGraphExec_t executable, cudaStream_t stream)
{
  if (n_timers > 0)
    return cudaSuccess;
  return launch (stream, [nodes = executable->nodes] { std::ranges::for_each (*nodes, run_node); });
}

/* The two sets of attributes have the same numbers. */
cudaError_t
cudaDeviceGetAttribute (int *value, cudaDeviceAttr attribute, int device)
{
  return (cudaError_t) cuDeviceGetAttribute (value, (CUdevice_attribute) attribute, device);
}

cudaError_t
cudaGetDeviceProperties (cudaDeviceProp *properties, int)
{
  strcpy (properties->name, "emulated");
  properties->major = 9;
  properties->totalGlobalMem = get_memory_size ();
  return cudaSuccess;
}

cudaError_t
cudaGetDeviceCount (int *count)
{
  return (cudaError_t) cuDeviceGetCount (count);
}

cudaError_t
cudaSetDevice (int device)
{
  return (cudaError_t) cuCtxSetCurrent (&primary_contexts[device]);
}

cudaError_t
cudaFuncGetAttributes (cudaFuncAttributes *attributes, const void *)
{
  attributes->ptxVersion = 90;
  attributes->maxThreadsPerBlock = 256;
  return cudaSuccess;
}

cudaError_t
cudaGetDriverEntryPointByVersion (const char *name, void **function, unsigned, unsigned long long,
                                  cudaDriverEntryPointQueryResult *)
{
  *function = dlsym (dlopen ("libcuda.so.1", RTLD_NOW), name);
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

DOES_NOTHING (cudaFuncSetAttribute, const void *, cudaFuncAttribute, int)
DOES_NOTHING (cudaInitDevice, int, unsigned, unsigned)
