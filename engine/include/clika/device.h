/* Devices, and the memory that Clika holds on each. A device lives as long as the process, and all
 * of this is thread-safe. */
#pragma once

#include <clika/status.h>

G_BEGIN_DECLS

typedef struct ClikaDevice ClikaDevice;

/* @name is "cpu", "cuda" or "cuda:N". Asking does not start the device. */
CLIKA_API gboolean clika_device_is_present (const char *name);
/* Starts the device, unless it is running. */
CLIKA_API const ClikaDevice *clika_device_start (const char *name, GError **error);
/* "cpu", "cuda:0". It belongs to the device. */
CLIKA_API const char *clika_device_get_name (const ClikaDevice *device);
/* Its configuration, as one line. Free with g_free(). */
CLIKA_API char *clika_device_describe (const ClikaDevice *device);

/* Of tensors, arenas and packed weights, in bytes or events since the process began. Each figure
 * is exact when no other thread is allocating. */
typedef struct {
  guint64 free, total; /* of the device, whoever uses it */
  guint64 active;      /* in use, with the rounding of each block */
  guint64 requested;   /* in use, as it was asked for */
  guint64 reserved;    /* active and cached together */
  guint64 cached;      /* freed, and kept for later results */
  guint64 peak_active, peak_reserved;
  guint64 allocations, frees, out_of_memory_events;
  guint64 wrapped_bytes, wrapped_allocations; /* callers' memory that tensors hold now */
} ClikaMemoryStats;

CLIKA_API gboolean clika_device_get_memory_stats (const ClikaDevice *device,
                                                  ClikaMemoryStats *stats, GError **error);
/* Lowers the two peaks to what is held now. */
CLIKA_API void clika_device_reset_peaks (const ClikaDevice *device);
/* Gives what is cached back to the system. */
CLIKA_API void clika_device_empty_cache (const ClikaDevice *device);

/* A caller's source of system memory. Its functions are called on any thread, several at once. */
typedef struct {
  /* @size is not 0. Returns NULL when it has no memory. */
  gpointer (*allocate) (gsize size, gsize alignment, gpointer user_data);
  void (*free) (gpointer memory, gsize size, gpointer user_data);
  gpointer user_data;
  /* Optional. Gets @user_data once the context is gone and every block is back. */
  GDestroyNotify destroy;
} ClikaAllocator;

G_END_DECLS
