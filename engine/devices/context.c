#include "engine/devices/context.h"

#include "engine/core/pool.h"

static const ClikaCpuKernels *
find_cpu_kernels (const char *instruction_set, GError **error)
{
  const char *name = instruction_set ? instruction_set : g_getenv ("CLIKA_ISA");
  const ClikaCpuKernels *kernels = clika_cpu_kernels_find (name && *name ? name : NULL);
  if (!kernels)
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_DEVICE_UNAVAILABLE,
                 "this CPU has no instruction set \"%s\"; its widest is %s", name,
                 clika_cpu_kernels_find (NULL)->name);
  return kernels;
}

ClikaContext *
clika_context_new (const ClikaContextOptions *options, GError **error)
{
  ClikaContextOptions wanted = options ? *options : (ClikaContextOptions){0};
  guint cores = clika_pool_get_size ();
  ClikaContext context = {
      .precision = wanted.precision,
      .threads = wanted.threads ? MIN (wanted.threads, cores) : cores,
      .cpu_kernels = find_cpu_kernels (wanted.instruction_set, error),
  };

  if (!context.cpu_kernels)
    return NULL;
  context.device = clika_device_open (wanted.device ? wanted.device : "auto", error);
  return context.device ? g_atomic_rc_box_dup (sizeof context, &context) : NULL;
}

ClikaContext *
clika_context_ref (ClikaContext *context)
{
  return g_atomic_rc_box_acquire (context);
}

void
clika_context_unref (ClikaContext *context)
{
  if (context)
    g_atomic_rc_box_release (context);
}

const char *
clika_context_get_device (const ClikaContext *context)
{
  return context->device->name;
}

const char *
clika_context_get_instruction_set (const ClikaContext *context)
{
  return context->cpu_kernels->name;
}

guint
clika_context_get_threads (const ClikaContext *context)
{
  return context->threads;
}

double
clika_context_measure_peak (ClikaContext *context)
{
  const ClikaDeviceClass *klass = context->device->klass;
  return klass->measure_peak ? klass->measure_peak (context) : 0;
}
