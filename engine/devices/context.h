/* What the engine knows of a context beyond the public API. */
#pragma once

#include <clika/context.h>

#include "engine/devices/device.h"
#include "kernels/cpu/kernels.h"

struct ClikaContext {
  const ClikaDevice *device;
  const ClikaDevice *host; /* runs what @device cannot; for the CPU, @device itself */
  ClikaPrecision precision;
  guint threads;
  const ClikaCpuKernels *cpu_kernels;
};

/* A new reference to a context like @context, with exact precision. */
ClikaContext *clika_context_widen (ClikaContext *context);
