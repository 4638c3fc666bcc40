#include "engine/core/allocator.h"

#include <stdlib.h>
#include <string.h>

#include "engine/core/error.h"
#include "engine/core/memory.h"

#define MAX_CACHED_BLOCKS 16
#define MAX_CACHED_BYTES ((gsize) 256 << 20)

typedef struct {
  gpointer memory;
  gsize size;
} Block;

/* The oldest comes first. Allocating and freeing only try the lock, so neither ever waits, nor
 * hangs in the child of a fork(). */
G_LOCK_DEFINE_STATIC (cache);
static Block cache[MAX_CACHED_BLOCKS];
static guint n_cached;

ClikaAllocator *
clika_allocator_copy (const ClikaAllocator *callers)
{
  return callers ? g_atomic_rc_box_dup (sizeof *callers, (ClikaAllocator *) callers) : NULL;
}

ClikaAllocator *
clika_allocator_ref (ClikaAllocator *allocator)
{
  return allocator ? g_atomic_rc_box_acquire (allocator) : NULL;
}

static void
allocator_clear (gpointer data)
{
  ClikaAllocator *allocator = data;

  if (allocator->destroy)
    allocator->destroy (allocator->user_data);
}

void
clika_allocator_unref (ClikaAllocator *allocator)
{
  if (allocator)
    g_atomic_rc_box_release_full (allocator, allocator_clear);
}

static gpointer
ask_caller (const ClikaAllocator *allocator, gsize size, GError **error)
{
  gpointer memory = allocator->allocate (size, CLIKA_ALIGNMENT, allocator->user_data);

  if (!memory) {
    g_autofree char *amount = g_format_size (size);
    (void) CLIKA_FAIL (error, OUT_OF_MEMORY, "the context's allocator refused %s", amount);
  } else if (GPOINTER_TO_SIZE (memory) % CLIKA_ALIGNMENT != 0) {
    allocator->free (g_steal_pointer (&memory), size, allocator->user_data);
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "the context's allocator gave memory that is not aligned to %d bytes",
                       CLIKA_ALIGNMENT);
  }
  return memory;
}

static gpointer
count (gpointer memory, gsize requested, gsize size)
{
  if (memory)
    clika_ledger_add (&clika_system_ledger, requested, size);
  else
    clika_system_ledger.out_of_memory_events++;
  return memory;
}

static gsize
round_to_lines (gsize size)
{
  return clika_align (MAX (size, 1));
}

gpointer
clika_allocator_allocate (const ClikaAllocator *allocator, gsize size, GError **error)
{
  return count (allocator ? ask_caller (allocator, round_to_lines (size), error)
                          : clika_memory_allocate (size, error),
                size, round_to_lines (size));
}

void
clika_allocator_free (const ClikaAllocator *allocator, gpointer memory, gsize size)
{
  if (!memory)
    return;
  clika_ledger_remove (&clika_system_ledger, size, round_to_lines (size));
  if (allocator)
    allocator->free (memory, round_to_lines (size), allocator->user_data);
  else
    free (memory);
}

/* By at most an eighth, so that sizes that are close share their blocks. */
static gsize
round_to_class (gsize size)
{
  gsize unit = (gsize) 1 << (MAX (g_bit_storage (size), 10) - 4);

  return (size + unit - 1) / unit * unit;
}

static gpointer
take_out (guint index)
{
  Block block = cache[index];

  memmove (&cache[index], &cache[index + 1], (--n_cached - index) * sizeof block);
  clika_system_ledger.cached -= block.size;
  return block.memory;
}

gpointer
clika_cache_allocate (gsize size, GError **error)
{
  gsize rounded = round_to_class (size);
  gpointer memory = NULL;

  if (G_TRYLOCK (cache)) {
    for (guint i = n_cached; !memory && i-- > 0;)
      if (cache[i].size == rounded)
        memory = take_out (i);
    G_UNLOCK (cache);
  }
  return count (memory ? memory : clika_memory_allocate (rounded, error), size, rounded);
}

void
clika_cache_free (gpointer memory, gsize size)
{
  gsize rounded = round_to_class (size);

  clika_ledger_remove (&clika_system_ledger, size, rounded);
  if (rounded > MAX_CACHED_BYTES || !G_TRYLOCK (cache)) {
    free (memory);
    return;
  }
  while (n_cached == MAX_CACHED_BLOCKS || clika_system_ledger.cached + rounded > MAX_CACHED_BYTES)
    free (take_out (0));
  cache[n_cached++] = (Block){memory, rounded};
  clika_system_ledger.cached += rounded;
  G_UNLOCK (cache);
}

void
clika_cache_empty (void)
{
  G_LOCK (cache);
  while (n_cached > 0)
    free (take_out (n_cached - 1));
  G_UNLOCK (cache);
}
