/* What the engine knows of a context beyond the public API. */
#pragma once

#include <clika/context.h>

#include "engine/devices/device.h"
#include "kernels/cpu/kernels.h"

struct ClikaContext {
  const ClikaDevice *device;
  const ClikaDevice *host;    /* runs what @device cannot; for the CPU, @device itself */
  gboolean device_was_chosen; /* by "auto", not by name */
  ClikaPrecision precision;
  guint threads;
  const ClikaCpuKernels *cpu_kernels;
};

/* A context like @context for where that has failed: with exact precision, or on the CPU. The
 * latter is NULL unless the device is an accelerator that "auto" chose. */
ClikaContext *clika_context_widen (const ClikaContext *context);
ClikaContext *clika_context_retreat (const ClikaContext *context);
