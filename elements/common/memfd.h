/* Memory that another process can map: a sealed memfd, mapped once and with its pages in place. */
#pragma once

#include <gst/allocators/allocators.h>

#define CLIKA_TYPE_MEMFD_ALLOCATOR (clika_memfd_allocator_get_type ())
G_DECLARE_FINAL_TYPE (ClikaMemfdAllocator, clika_memfd_allocator, CLIKA, MEMFD_ALLOCATOR,
                      GstFdAllocator)

/* It leaves most of the process's descriptors to others, and then gives ordinary memory. */
GstAllocator *clika_memfd_allocator_new (void);
