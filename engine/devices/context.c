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

static const char *
get_device_name (const char *asked)
{
  const char *name = asked && !g_str_equal (asked, "auto") ? asked : g_getenv ("CLIKA_DEVICE");
  return name && (*name || name == asked) ? name : "auto";
}

ClikaContext *
clika_context_new (const ClikaContextOptions *options, GError **error)
{
  ClikaContextOptions wanted = options ? *options : (ClikaContextOptions){0};
  const char *device_name = get_device_name (wanted.device);
  ClikaContext context = {
      .precision = wanted.precision,

      .cpu_kernels = find_cpu_kernels (wanted.instruction_set, error),
  };

  if (!context.cpu_kernels || !(context.device = clika_device_open (device_name, error)))
    return NULL;

  const ClikaAccelerator *accelerator = context.device->klass->accelerator;
  guint useful = accelerator ? accelerator->useful_runs : G_MAXUINT;
  context.host = accelerator ? clika_device_open ("cpu", NULL) : context.device;
  context.threads = MIN (wanted.threads ? wanted.threads : useful, clika_pool_get_size ());
  return g_atomic_rc_box_dup (sizeof context, &context);
}

ClikaContext *
clika_context_widen (ClikaContext *context)
{
  if (context->precision == CLIKA_PRECISION_EXACT)
    return clika_context_ref (context);

  ClikaContext *wider = g_atomic_rc_box_dup (sizeof *context, context);
  wider->precision = CLIKA_PRECISION_EXACT;
  return wider;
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
