/* System memory for tensors, arenas and packed weights. */
#pragma once

#include <glib.h>

#define CLIKA_ALIGNMENT 64

static inline gsize
clika_align (gsize size)
{
  return (size + CLIKA_ALIGNMENT - 1) / CLIKA_ALIGNMENT * CLIKA_ALIGNMENT;
}

/* The size for a block of @old bytes that has to hold @needed. What grows a little at a time is
 * then allocated only now and again. */
static inline gsize
clika_memory_grow (gsize old, gsize needed)
{
  return MAX (needed, old + old / 2);
}

/* Aligned to CLIKA_ALIGNMENT. Free with free(). */
gpointer clika_memory_allocate (gsize size, GError **error);

/* Gives the memory its pages now, where Linux can, and leaves its contents. */
void clika_memory_fault_in (gpointer memory, gsize size);
