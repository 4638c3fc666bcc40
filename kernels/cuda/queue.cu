/* Streams, and CUDA graphs. A graph is built node by node and not captured from a stream: capture
 * would make some calls illegal on the application's other threads. */
#include <algorithm>
#include <utility>

#include "kernels/cuda/memory.cuh"

struct ClikaCudaRecording {
  int device;
  cudaGraphExec_t executable;
};

bool
check (ClikaCudaQueue *queue, cudaError_t error)
{
  if (queue->error == cudaSuccess)
    queue->error = error;
  return queue->error == cudaSuccess;
}

static ClikaCudaStatus
take_status (ClikaCudaQueue *queue)
{
  ClikaCudaStatus status = to_status (queue->error);
  queue->error = cudaSuccess;
  return status;
}

static int
read_attribute (ClikaCudaQueue *queue, cudaDeviceAttr attribute)
{
  int value = 0;
  check (queue, cudaDeviceGetAttribute (&value, attribute, queue->device));
  return value;
}

ClikaCudaStatus
queue_new (int device, ClikaCudaQueue **result)
{
  DeviceScope scope (device);
  ClikaCudaQueue *queue = new ClikaCudaQueue{device};

  queue->multiprocessors = read_attribute (queue, cudaDevAttrMultiProcessorCount);
  queue->max_shared_bytes = read_attribute (queue, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  queue->architecture = 10 * read_attribute (queue, cudaDevAttrComputeCapabilityMajor) +
                        read_attribute (queue, cudaDevAttrComputeCapabilityMinor);
  cudaFuncAttributes code = {};
  queue->starts_early = check (queue, describe_code (&code)) && code.ptxVersion >= 90;
  check (queue, cudaStreamCreateWithFlags (&queue->stream, cudaStreamNonBlocking));
  if (check (queue, cudaHostAlloc (&queue->overflowed, 2 * sizeof (int), cudaHostAllocMapped))) {
    queue->bad_index = queue->overflowed + 1;
    *queue->overflowed = *queue->bad_index = 0;
  }

  ClikaCudaStatus status = take_status (queue);
  if (status.message)
    queue_free (queue);
  *result = status.message ? nullptr : queue;
  return status;
}

void
queue_free (ClikaCudaQueue *queue)
{
  DeviceScope scope (queue->device);
  if (queue->stream)
    cudaStreamDestroy (queue->stream);
  cudaFreeHost (queue->overflowed);
  free_staging (queue);
  delete queue;
}

ClikaCudaStatus
queue_wait (ClikaCudaQueue *queue, ClikaCudaOutcome *outcome)
{
  DeviceScope scope (queue->device);
  check (queue, cudaStreamSynchronize (queue->stream));
  finish_staging (queue);
  *outcome = {std::exchange (*queue->overflowed, 0) != 0, std::exchange (queue->uploaded, 0),
              std::exchange (queue->downloaded, 0)};

  /* After an overflow the index may be made of nonsense, and the run will be repeated. */
  if (std::exchange (*queue->bad_index, 0) && !outcome->overflowed && queue->error == cudaSuccess)
    return {.message = "an index is out of range for its axis", .bad_data = true};
  return take_status (queue);
}

static bool
is_kernel (ClikaCudaQueue *queue, cudaGraphNode_t node)
{
  cudaGraphNodeType type;
  return check (queue, cudaGraphNodeGetType (node, &type)) && type == cudaGraphNodeTypeKernel;
}

/* Makes a new node follow the step so far. Only between two kernels can it start early. */
static void
append_node (ClikaCudaQueue *queue, cudaGraphNode_t node)
{
  for (cudaGraphNode_t earlier : queue->step_ends.back ()) {
    cudaGraphEdgeData edge = {};
    if (queue->starts_early && is_kernel (queue, earlier) && is_kernel (queue, node)) {
      edge.from_port = cudaGraphKernelNodePortProgrammatic;
      edge.type = cudaGraphDependencyTypeProgrammatic;
    }
    check (queue, cudaGraphAddDependencies (queue->graph, &earlier, &node, &edge, 1));
  }
  queue->step_ends.back () = {node};
}

static void
record_kernel (ClikaCudaQueue *queue, const cudaKernelNodeParams &params)
{
  cudaGraphNode_t node;
  if (check (queue, cudaGraphAddKernelNode (&node, queue->graph, nullptr, 0, &params)))
    append_node (queue, node);
}

/* This is the one capture. It is relaxed and lasts for one call, so all that it forbids other
 * threads, for some microseconds, is to wait for the whole device. */
bool
launch_foreign (ClikaCudaQueue *queue, const std::function<bool (cudaStream_t)> &call)
{
  DeviceScope scope (queue->device);
  cudaGraph_t captured = nullptr;
  cudaGraphNode_t node;

  if (queue->error != cudaSuccess)
    return false;
  if (!queue->recording)
    return call (queue->stream);
  if (cudaStreamBeginCapture (queue->stream, cudaStreamCaptureModeRelaxed) != cudaSuccess)
    return false;

  bool called = call (queue->stream);
  bool added =
      cudaStreamEndCapture (queue->stream, &captured) == cudaSuccess && called &&
      cudaGraphAddChildGraphNode (&node, queue->graph, nullptr, 0, captured) == cudaSuccess;
  if (captured)
    cudaGraphDestroy (captured);
  if (added)
    append_node (queue, node);
  return added;
}

void
launch_untyped (ClikaCudaQueue *queue, const void *kernel, dim3 blocks, int threads,
                size_t shared_bytes, const void *args)
{
  DeviceScope scope (queue->device);
  void *arguments[] = {const_cast<void *> (args)};
  cudaFuncAttributes code = {};

  /* The limits count the kernel's static shared memory too. */
  if (shared_bytes > 0 && check (queue, cudaFuncGetAttributes (&code, kernel)))
    check (queue, cudaFuncSetAttribute (kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        queue->max_shared_bytes - (int) code.sharedSizeBytes));
  /* With one split of L1 and shared memory for all, neighbouring kernels can share an SM. */
  check (queue, cudaFuncSetAttribute (kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                      shared_bytes ? cudaSharedmemCarveoutMaxShared
                                                   : cudaSharedmemCarveoutDefault));
  if (queue->error != cudaSuccess)
    return;
  if (queue->recording)
    record_kernel (queue, {const_cast<void *> (kernel), blocks, dim3 (threads),
                           (unsigned) shared_bytes, arguments, nullptr});
  else
    check (queue,
           cudaLaunchKernel (kernel, blocks, threads, arguments, shared_bytes, queue->stream));
}

void
record_begin (ClikaCudaQueue *queue)
{
  DeviceScope scope (queue->device);
  queue->recording = true;
  check (queue, cudaGraphCreate (&queue->graph, 0));
}

void
record_step (ClikaCudaQueue *queue, const unsigned *after, unsigned n_after)
{
  std::vector<cudaGraphNode_t> ends;
  for (unsigned i = 0; i < n_after; i++)
    ends.insert (ends.end (), queue->step_ends[after[i]].begin (),
                 queue->step_ends[after[i]].end ());
  /* Steps that launch nothing pass on what they follow, which may be the same. */
  std::sort (ends.begin (), ends.end ());
  ends.erase (std::unique (ends.begin (), ends.end ()), ends.end ());
  queue->step_ends.push_back (ends);
}

ClikaCudaStatus
record_end (ClikaCudaQueue *queue, ClikaCudaRecording **recording)
{
  DeviceScope scope (queue->device);
  cudaGraphExec_t executable;

  *recording = nullptr;
  if (queue->error == cudaSuccess &&
      check (queue, cudaGraphInstantiate (&executable, queue->graph, 0)))
    *recording = new ClikaCudaRecording{queue->device, executable};
  if (queue->graph)
    cudaGraphDestroy (queue->graph);
  queue->graph = nullptr;
  queue->recording = false;
  queue->step_ends.clear ();
  return to_status (queue->error);
}

void
replay (ClikaCudaQueue *queue, const ClikaCudaRecording *recording)
{
  DeviceScope scope (queue->device);
  check (queue, cudaGraphLaunch (recording->executable, queue->stream));
}

void
recording_free (ClikaCudaRecording *recording)
{
  DeviceScope scope (recording->device);
  cudaGraphExecDestroy (recording->executable);
  delete recording;
}

float
time_recording (ClikaCudaQueue *queue, const ClikaCudaRecording *recording)
{
  DeviceScope scope (queue->device);
  cudaEvent_t start = nullptr, end = nullptr;
  float milliseconds = 0;

  check (queue, cudaEventCreate (&start));
  check (queue, cudaEventCreate (&end));
  replay (queue, recording); /* warms the caches, and hides the launch of the one that counts */
  check (queue, cudaEventRecord (start, queue->stream));
  replay (queue, recording);
  check (queue, cudaEventRecord (end, queue->stream));
  if (check (queue, cudaEventSynchronize (end)))
    check (queue, cudaEventElapsedTime (&milliseconds, start, end));
  cudaEventDestroy (start);
  cudaEventDestroy (end);
  return milliseconds;
}
