/* A device is a table of functions. Nothing outside its folder knows which one it is using. */
#pragma once

#include "engine/core/ledger.h"
#include "engine/devices/kernel.h"
#include "kernels/common/row-copy.h"
#include "kernels/common/sieve.h"

typedef struct ClikaDeviceClass ClikaDeviceClass;

/* One for each piece of hardware, alive for as long as the process. */
struct ClikaDevice {
  const ClikaDeviceClass *klass;
  char name[16]; /* "cpu", "cuda:0" */
  guint index;
  ClikaLedger *ledger;
};

/* The bytes that have crossed the bus. */
typedef struct {
  guint64 uploaded, downloaded;
} ClikaTraffic;

/* What has happened on a queue. Each wait adds to it. */
typedef struct {
  gboolean overflowed; /* a narrowed value did not fit its type, so the outputs are wrong */
  ClikaTraffic traffic;
} ClikaQueueOutcome;

/* What a device with memory of its own adds. Its kernels put their work on ClikaCall.queue and
 * return, and use no scratch. A node that it has no kernel for runs on the CPU. */
typedef struct {
  /* Whether "auto" may choose it: that is for one that has passed its tests on hardware. The
   * environment variable CLIKA_TRUSTED_DEVICE names a class that counts as such all the same. */
  gboolean is_proven;
  /* The runs that keep it busy, as the default of ClikaContextOptions.threads. */
  guint useful_runs;
  /* They copy dense input 0 to dense output 0: from system memory, and to it. The last is for the
   * input of clika.FrameToInput, and also brings whatever that points to. */
  const ClikaKernel *upload, *download, *upload_frames;
  /* Whether its kernels can address @value. */
  gboolean (*holds) (const ClikaValue *value);
  /* For CLIKA_PRECISION_AUTO, once the nodes have their sides: gives values a narrower type. What
   * the host reads stays as it is. */
  void (*narrow) (ClikaGraph *graph);

  gpointer (*allocate) (const ClikaDevice *device, gsize size, GError **error);
  void (*free) (const ClikaDevice *device, gpointer memory);
  /* System memory that its kernels can write to. */
  gpointer (*allocate_pinned) (const ClikaDevice *device, gsize size, GError **error);
  void (*free_pinned) (const ClikaDevice *device, gpointer memory);
  /* From system memory, or to it. It returns when it is done. */
  gboolean (*copy_now) (const ClikaDevice *device, const ClikaRowCopy *rows, GError **error);
  /* Adds to what the ledger has filled in. */
  gboolean (*measure_memory) (const ClikaDevice *device, ClikaMemoryStats *stats, GError **error);
  void (*reset_peaks) (const ClikaDevice *device);
  void (*empty_cache) (const ClikaDevice *device);

  gpointer (*queue_new) (const ClikaDevice *device, GError **error);
  void (*queue_free) (gpointer queue);
  /* Returns when the queue is empty. */
  gboolean (*wait) (gpointer queue, ClikaQueueOutcome *outcome, GError **error);
  /* An upload has read its source when it returns, and a download is there after the next wait. */
  void (*copy) (gpointer queue, const ClikaRowCopy *rows, ClikaCopyKind kind);
  /* A kernel. @table is dense, and has a sieve in the device's memory for each of its pictures. */
  void (*sift_rows) (gpointer queue, const ClikaView *table, ClikaSieve *sieves);

  /* Between begin and end, kernels that stay in the device's memory are recorded and not run. Each
   * step names the earlier ones, counted from 0, that it must follow. */
  void (*record_begin) (gpointer queue);
  void (*record_step) (gpointer queue, const guint *after, guint n_after);
  gpointer (*record_end) (gpointer queue, GError **error);
  void (*replay) (gpointer queue, gconstpointer recording);
  void (*recording_free) (gpointer recording);
} ClikaAccelerator;

struct ClikaDeviceClass {
  const char *name;
  /* Its kernels: tables that end with a zeroed entry, in a list that ends with NULL. With no list
   * at all, the graph runs as it is written, on the reference kernels. */
  const ClikaKernel *const *kernels;
  const ClikaAccelerator *accelerator; /* NULL for a device that works in system memory */

  /* Appends a line for each device of this class that is present. */
  void (*describe) (GString *lines);
  /* Optional: how many there are, if not one. It starts none. */
  guint (*count) (void);
  /* Starts the device, unless it is running. */
  const ClikaDevice *(*open) (guint index, GError **error);
  /* Optional. See clika_context_measure_peak(). */
  double (*measure_peak) (ClikaContext *context);
};

/* @name is "auto", or a class's name with an optional ":INDEX". */
const ClikaDevice *clika_device_open (const char *name, GError **error);

/* Whether there is any class of accelerator that "auto" may choose. It starts nothing. */
gboolean clika_device_any_is_trusted (void);
/* The first such device that works and has @size bytes free, or NULL. */
const ClikaDevice *clika_device_find_room (guint64 size);

/* The first of the device's kernels that can run @node, or NULL. */
const ClikaKernel *clika_device_find_kernel (const ClikaDevice *device, const ClikaNode *node);

/* Counted memory on @device. @allocator, which may be NULL, serves one that works in system memory.
 */
gpointer clika_device_allocate (const ClikaDevice *device, const ClikaAllocator *allocator,
                                gsize size, GError **error);
void clika_device_free (const ClikaDevice *device, const ClikaAllocator *allocator, gpointer memory,
                        gsize size);
/* New memory on an accelerator, with a copy of @size bytes of system memory. */
gpointer clika_device_upload (const ClikaDevice *device, gconstpointer from, gsize size,
                              GError **error);
gboolean clika_device_download (const ClikaDevice *device, gpointer to, gconstpointer from,
                                gsize size, GError **error);
