#include <dlfcn.h>
#include <stdlib.h>

#include "engine/core/error.h"
#include "engine/devices/cuda/cuda.h"

#define MAX_DEVICES 64

typedef struct {
  ClikaDevice device;
  ClikaLedger ledger;
} CudaDevice;

const ClikaCudaKernels *clika_cuda;

static CudaDevice devices[MAX_DEVICES];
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
  n_devices = MIN (n_devices, MAX_DEVICES);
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

static gboolean
cuda_upload (const ClikaDevice *device, gpointer to, gconstpointer from, gsize size, GError **error)
{
  return check (clika_cuda->upload (index_of (device), to, from, size), error);
}

static guint64
cuda_get_memory_size (const ClikaDevice *device)
{
  ClikaCudaProperties properties;

  return check (clika_cuda->get_properties (index_of (device), &properties), NULL)
             ? properties.memory
             : 0;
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
cuda_wait (gpointer queue, gboolean *overflowed, GError **error)
{
  bool has_overflowed;
  ClikaCudaStatus status = clika_cuda->wait (queue, &has_overflowed);

  *overflowed |= has_overflowed;
  return check (status, error);
}

static gboolean
cuda_download (const ClikaDevice *device, gpointer to, gconstpointer from, gsize size,
               GError **error)
{
  gpointer queue = cuda_queue_new (device, error);

  if (!queue)
    return FALSE;
  clika_cuda->transfer (queue, to, from, size);

  gboolean done = cuda_wait (queue, &(gboolean){FALSE}, error);
  cuda_queue_free (queue);
  return done;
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
run_transfer (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaView *from = &call->inputs[0];

  clika_cuda->transfer (call->queue, call->outputs[0].data, from->data,
                        clika_view_count (from) * clika_type_size (from->type));
  return TRUE;
}

static const ClikaKernel transfer = {
    .label = "transfer",
    .input_rule = clika_inputs_dense,
    .output_rule = CLIKA_LAYOUT_DENSE,
    .run = run_transfer,
};

static const ClikaAccelerator accelerator = {
    /* One being uploaded, one downloaded, and two that fill each other's gaps. */
    .useful_runs = 4,
    .transfer = &transfer,
    .holds = clika_cuda_holds,
    .narrow = clika_cuda_narrow,
    .allocate = cuda_allocate,
    .free = cuda_free,
    .upload = cuda_upload,
    .download = cuda_download,
    .get_memory_size = cuda_get_memory_size,
    .queue_new = cuda_queue_new,
    .queue_free = cuda_queue_free,
    .wait = cuda_wait,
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
