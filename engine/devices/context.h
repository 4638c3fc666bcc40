/* What the engine knows of a context beyond the public API. */
#pragma once

#include <clika/context.h>

#include "engine/devices/device.h"
#include "kernels/cpu/kernels.h"

struct ClikaContext {
  const ClikaDevice *device;
  const ClikaDevice *host; /* runs what @device cannot; for the CPU, @device itself */
  ClikaPrecision precision;
  guint threads, asked_threads;
  gboolean may_offload; /* the device was left to "auto", and each model may get another */
  const ClikaCpuKernels *cpu_kernels;
  ClikaAllocator *allocator; /* or NULL */
  ClikaFavour favour;
  ClikaTuning tuning;
  const char *tuning_cache; /* interned */

  /* For a queue: its thread, and the context that the work runs in. */
  GThreadPool *queue;
  ClikaContext *direct;
};

/* A context like @context, and no queue, for the caller to change before anybody else sees it. */
ClikaContext *clika_context_copy (const ClikaContext *context);

/* A new reference to a context like @context, with exact precision. */
ClikaContext *clika_context_widen (ClikaContext *context);

/* A context like @context for another device. */
ClikaContext *clika_context_move (const ClikaContext *context, const ClikaDevice *device);
