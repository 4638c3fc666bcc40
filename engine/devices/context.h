/* What the engine knows of a context beyond the public API. */
#pragma once

#include <clika/context.h>

#include "engine/devices/device.h"
#include "kernels/cpu/kernels.h"

struct ClikaContext {
  const ClikaDevice *device;
  ClikaPrecision precision;
  guint threads;
  const ClikaCpuKernels *cpu_kernels;
};
