/* System memory that is counted: that of tensors, arenas and packed weights. All of it is aligned
 * to CLIKA_ALIGNMENT, and is given back with the size that it was asked for. */
#pragma once

#include "engine/core/ledger.h"

/* An allocator is a reference-counted copy of a caller's, or NULL for the C library's. */
ClikaAllocator *clika_allocator_copy (const ClikaAllocator *callers);
ClikaAllocator *clika_allocator_ref (ClikaAllocator *allocator);
void clika_allocator_unref (ClikaAllocator *allocator);

gpointer clika_allocator_allocate (const ClikaAllocator *allocator, gsize size, GError **error);
/* @memory may be NULL. */
void clika_allocator_free (const ClikaAllocator *allocator, gpointer memory, gsize size);

/* For large results of eager operations, which come and go at one size. A freed block is kept for
 * the next, since fresh pages cost more than most arithmetic on them. */
gpointer clika_cache_allocate (gsize size, GError **error);
void clika_cache_free (gpointer memory, gsize size);
void clika_cache_empty (void);
