/* For kernels that sweep large images, whose several streams the CPU follows too timidly. */
#pragma once

#include <stdint.h>

#define CLIKA_PREFETCH_BYTES 4096

/* Starts to fetch what lies a little after @place, which need not be valid memory. */
static inline void
clika_prefetch_ahead (const void *place)
{
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  __builtin_prefetch ((const void *) ((uintptr_t) place + CLIKA_PREFETCH_BYTES));
}
