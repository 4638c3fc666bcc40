/* System memory for tensors, arenas and packed weights. */
#pragma once

#include <glib.h>

#define CLIKA_ALIGNMENT 64

static inline gsize
clika_align (gsize size)
{
  return (size + CLIKA_ALIGNMENT - 1) / CLIKA_ALIGNMENT * CLIKA_ALIGNMENT;
}

/* Aligned to CLIKA_ALIGNMENT. Free with free(). */
gpointer clika_memory_allocate (gsize size, GError **error);
