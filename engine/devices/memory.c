/* Each device's memory, and its statistics. */
#include <unistd.h>

#include "engine/core/allocator.h"
#include "engine/core/cores.h"
#include "engine/core/error.h"
#include "engine/devices/device.h"

gpointer
clika_device_allocate (const ClikaDevice *device, const ClikaAllocator *allocator, gsize size,
                       GError **error)
{
  if (!device->klass->accelerator)
    return clika_allocator_allocate (allocator, size, error);

  gpointer memory = device->klass->accelerator->allocate (device, size, error);
  if (memory)
    clika_ledger_add (device->ledger, size, size);
  else
    device->ledger->out_of_memory_events++;
  return memory;
}

void
clika_device_free (const ClikaDevice *device, const ClikaAllocator *allocator, gpointer memory,
                   gsize size)
{
  if (!device->klass->accelerator) {
    clika_allocator_free (allocator, memory, size);
  } else if (memory) {
    device->klass->accelerator->free (device, memory);
    clika_ledger_remove (device->ledger, size, size);
  }
}

static gboolean
copy_now (const ClikaDevice *device, gpointer to, gconstpointer from, gsize size, GError **error)
{
  return device->klass->accelerator->copy_now (
      device, &(ClikaRowCopy){.to = to, .from = from, .width = size, .height = 1}, error);
}

gboolean
clika_device_download (const ClikaDevice *device, gpointer to, gconstpointer from, gsize size,
                       GError **error)
{
  return copy_now (device, to, from, size, error);
}

gpointer
clika_device_upload (const ClikaDevice *device, gconstpointer from, gsize size, GError **error)
{
  gpointer copy = clika_device_allocate (device, NULL, size, error);

  if (copy && !copy_now (device, copy, from, size, error))
    clika_device_free (device, NULL, g_steal_pointer (&copy), size);
  return copy;
}

gboolean
clika_device_get_memory_stats (const ClikaDevice *device, ClikaMemoryStats *stats, GError **error)
{
  if (!CLIKA_GIVEN (device, error) || !CLIKA_GIVEN (stats, error))
    return FALSE;

  clika_ledger_read (device->ledger, stats);
  if (device->klass->accelerator)
    return device->klass->accelerator->measure_memory (device, stats, error);
  stats->total = (guint64) sysconf (_SC_PHYS_PAGES) * (guint64) sysconf (_SC_PAGESIZE);
  stats->free = (guint64) clika_measure_available_memory ();
  return TRUE;
}

void
clika_device_reset_peaks (const ClikaDevice *device)
{
  if (device)
    clika_ledger_reset_peaks (device->ledger);
  if (device && device->klass->accelerator)
    device->klass->accelerator->reset_peaks (device);
}

void
clika_device_empty_cache (const ClikaDevice *device)
{
  if (device && device->klass->accelerator)
    device->klass->accelerator->empty_cache (device);
  else if (device)
    clika_cache_empty ();
}
