#include <dlfcn.h>
#include <stdlib.h>

#include "engine/core/error.h"
#include "engine/devices/cuda/cuda.h"

typedef struct {
  ClikaDevice device;
  ClikaLedger ledger;
} CudaDevice;

const ClikaCudaKernels *clika_cuda;

static CudaDevice devices[CLIKA_CUDA_MAX_DEVICES];
static int n_devices;

/* Returns why there is no GPU to use, or NULL. */
static gpointer
load_module (G_GNUC_UNUSED gpointer data)
{
  void *module = dlopen (CLIKA_CUDA_MODULE, RTLD_NOW | RTLD_LOCAL);
  const ClikaCudaKernels *table = module ? dlsym (module, CLIKA_CUDA_ENTRY) : NULL;

  if (!table)
    return g_strdup_printf ("Clika's CUDA module, which is built where the CUDA Toolkit is "
                            "installed, did not load: %s",
                            dlerror ());
  if (table->size != sizeof *table || !g_str_equal (table->version, CLIKA_VERSION))
    return g_strdup (CLIKA_CUDA_MODULE " belongs to another version of Clika");

  ClikaCudaStatus status = table->count_devices (&n_devices);
  if (status.message)
    return g_strdup_printf ("there is no NVIDIA GPU with a working driver: %s", status.message);

  clika_cuda = table;
  n_devices = MIN (n_devices, CLIKA_CUDA_MAX_DEVICES);
  for (int i = 0; i < n_devices; i++) {
    devices[i] =
        (CudaDevice){.device = {&clika_cuda_class, .index = i, .ledger = &devices[i].ledger}};
    g_snprintf (devices[i].device.name, sizeof devices[i].device.name, "cuda:%d", i);
  }
  return NULL;
}

static const char *
find_obstacle (void)
{
  static GOnce once = G_ONCE_INIT;
  return g_once (&once, load_module, NULL);
}

static gboolean
check (ClikaCudaStatus status, GError **error)
{
  if (status.out_of_memory)
    return CLIKA_FAIL (error, OUT_OF_MEMORY, "the GPU has no memory left");
  if (status.bad_data)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "%s", status.message);
  return !status.message || CLIKA_FAIL (error, DEVICE_FAILED, "CUDA: %s", status.message);
}

static int
index_of (const ClikaDevice *device)
{
  return (int) device->index;
}

static void
cuda_describe (GString *lines)
{
  ClikaCudaProperties properties;

  if (find_obstacle ()) {
    g_string_append_printf (lines, "cuda: none; %s\n", find_obstacle ());
    return;
  }
  for (int i = 0; i < n_devices; i++)
    if (check (clika_cuda->get_properties (i, &properties), NULL))
      g_string_append_printf (lines, "%s: %s, compute capability %d.%d, %zu MiB\n",
                              devices[i].device.name, properties.name, properties.major,
                              properties.minor, properties.memory >> 20);
}

static guint
cuda_count (void)
{
  return find_obstacle () ? 0 : (guint) n_devices;
}

static const ClikaDevice *
cuda_open (guint index, GError **error)
{
  g_autofree char *obstacle = g_strdup (find_obstacle ());

  if (!obstacle && index >= (guint) n_devices)
    obstacle = g_strdup_printf ("this machine has %d GPU%s, counted from 0", n_devices,
                                n_devices == 1 ? "" : "s");
  if (!obstacle)
    obstacle = g_strdup (clika_cuda->start ((int) index).message);
  if (!obstacle)
    return &devices[index].device;
  g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_DEVICE_UNAVAILABLE,
               "device \"cuda:%u\" cannot be used: %s", index, obstacle);
  return NULL;
}

static gpointer
cuda_allocate (const ClikaDevice *device, gsize size, GError **error)
{
  void *memory;
  return check (clika_cuda->allocate (index_of (device), size, &memory), error) ? memory : NULL;
}

static void
cuda_free (const ClikaDevice *device, gpointer memory)
{
  clika_cuda->free (index_of (device), memory);
}

static gpointer
cuda_allocate_pinned (const ClikaDevice *device, gsize size, GError **error)
{
  void *memory;
  return check (clika_cuda->allocate_pinned (index_of (device), size, &memory), error) ? memory
                                                                                       : NULL;
}

static void
cuda_free_pinned (const ClikaDevice *device, gpointer memory)
{
  clika_cuda->free_pinned (index_of (device), memory);
}

static gboolean
cuda_copy_now (const ClikaDevice *device, const ClikaRowCopy *rows, GError **error)
{
  return check (clika_cuda->copy_now (index_of (device), rows), error);
}

/* The pool also knows what the module has taken for itself. */
static gboolean
cuda_measure_memory (const ClikaDevice *device, ClikaMemoryStats *stats, GError **error)
{
  ClikaCudaMemory memory;

  if (!check (clika_cuda->measure_memory (index_of (device), &memory), error))
    return FALSE;
  stats->free = memory.free;
  stats->total = memory.total;
  stats->active = MAX (stats->active, memory.used);
  stats->reserved = MAX (stats->active, memory.reserved);
  stats->cached = stats->reserved - stats->active;
  stats->peak_active = MAX (MAX (stats->peak_active, memory.peak_used), stats->active);
  stats->peak_reserved = MAX (MAX (stats->peak_active, memory.peak_reserved), stats->reserved);
  return TRUE;
}

static void
cuda_reset_peaks (const ClikaDevice *device)
{
  clika_cuda->reset_peaks (index_of (device));
}

static void
cuda_empty_cache (const ClikaDevice *device)
{
  clika_cuda->empty_cache (index_of (device));
}

static gpointer
cuda_queue_new (const ClikaDevice *device, GError **error)
{
  ClikaCudaQueue *queue;
  return check (clika_cuda->queue_new (index_of (device), &queue), error) ? queue : NULL;
}

static void
cuda_queue_free (gpointer queue)
{
  clika_cuda->queue_free (queue);
}

static gboolean
cuda_wait (gpointer queue, ClikaQueueOutcome *outcome, GError **error)
{
  ClikaCudaOutcome latest;
  ClikaCudaStatus status = clika_cuda->wait (queue, &latest);

  outcome->overflowed |= latest.overflowed;
  outcome->traffic.uploaded += latest.uploaded;
  outcome->traffic.downloaded += latest.downloaded;
  return check (status, error);
}

static void
cuda_copy (gpointer queue, const ClikaRowCopy *rows, ClikaCopyKind kind)
{
  clika_cuda->copy (queue, rows, kind);
}

static void
cuda_sift_rows (gpointer queue, const ClikaView *table, ClikaSieve *sieves)
{
  const int shape[] = {(int) table->shape[0], (int) table->shape[1], (int) table->shape[2]};

  clika_cuda->sift_rows (queue, table->data, shape, sieves);
}

static void
cuda_record_begin (gpointer queue)
{
  clika_cuda->record_begin (queue);
}

static void
cuda_record_step (gpointer queue, const guint *after, guint n_after)
{
  clika_cuda->record_step (queue, after, n_after);
}

static gpointer
cuda_record_end (gpointer queue, GError **error)
{
  ClikaCudaRecording *recording;
  return check (clika_cuda->record_end (queue, &recording), error) ? recording : NULL;
}

static void
cuda_replay (gpointer queue, gconstpointer recording)
{
  clika_cuda->replay (queue, recording);
}

static void
cuda_recording_free (gpointer recording)
{
  clika_cuda->recording_free (recording);
}

static gboolean
transfer (const ClikaCall *call, ClikaCopyKind kind)
{
  const ClikaView *from = &call->inputs[0];

  clika_cuda->copy (call->queue,
                    &(ClikaRowCopy){.to = call->outputs[0].data,
                                    .from = from->data,
                                    .width = clika_view_count (from) * clika_type_size (from->type),
                                    .height = 1},
                    kind);
  return TRUE;
}

static gboolean
run_upload (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  return transfer (call, CLIKA_COPY_UPLOAD);
}

static gboolean
run_download (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  return transfer (call, CLIKA_COPY_DOWNLOAD);
}

#define TRANSFER(function)                                                   \
  {                                                                          \
    .label = "transfer", .input_rule = clika_inputs_dense, .run = (function) \
  }

static const ClikaKernel upload = TRANSFER (run_upload), download = TRANSFER (run_download);

static const ClikaAccelerator accelerator = {
    .is_proven = FALSE,
    /* One being uploaded, one downloaded, and two that fill each other's gaps. */
    .useful_runs = 4,
    .upload = &upload,
    .download = &download,
    .upload_frames = &clika_cuda_frame_transfer,
    .holds = clika_cuda_holds,
    .narrow = clika_cuda_narrow,
    .allocate = cuda_allocate,
    .free = cuda_free,
    .allocate_pinned = cuda_allocate_pinned,
    .free_pinned = cuda_free_pinned,
    .copy_now = cuda_copy_now,
    .measure_memory = cuda_measure_memory,
    .reset_peaks = cuda_reset_peaks,
    .empty_cache = cuda_empty_cache,
    .queue_new = cuda_queue_new,
    .queue_free = cuda_queue_free,
    .wait = cuda_wait,
    .copy = cuda_copy,
    .sift_rows = cuda_sift_rows,
    .record_begin = cuda_record_begin,
    .record_step = cuda_record_step,
    .record_end = cuda_record_end,
    .replay = cuda_replay,
    .recording_free = cuda_recording_free,
};

const ClikaDeviceClass clika_cuda_class = {
    .name = "cuda",
    .kernels = clika_cuda_kernel_tables,
    .accelerator = &accelerator,
    .describe = cuda_describe,
    .open = cuda_open,
    .count = cuda_count,
};
