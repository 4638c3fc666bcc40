/* A binary heap in the caller's memory, since a kernel may not allocate and qsort() does. */
#pragma once

#include <glib.h>

typedef struct {
  gint64 *slots;
  gint64 size;
  /* Whether item @a belongs nearer to the root than item @b. */
  gboolean (*outranks) (gconstpointer context, gint64 a, gint64 b);
  gconstpointer context;
} ClikaHeap;

/* Puts @item at @slot or below it. */
static inline void
clika_heap_sift (const ClikaHeap *heap, gint64 slot, gint64 item)
{
  gint64 *slots = heap->slots;

  for (gint64 child = 2 * slot + 1; child < heap->size; slot = child, child = 2 * slot + 1) {
    child +=
        child + 1 < heap->size && heap->outranks (heap->context, slots[child + 1], slots[child]);
    if (!heap->outranks (heap->context, slots[child], item))
      break;
    slots[slot] = slots[child];
  }
  slots[slot] = item;
}

/* Makes a heap of slots in any order. */
static inline void
clika_heap_build (const ClikaHeap *heap)
{
  for (gint64 slot = heap->size / 2; slot-- > 0;)
    clika_heap_sift (heap, slot, heap->slots[slot]);
}

/* Takes out the root, which also stays in the slot that this frees. */
static inline gint64
clika_heap_pop (ClikaHeap *heap)
{
  gint64 root = heap->slots[0];

  heap->size--;
  clika_heap_sift (heap, 0, heap->slots[heap->size]);
  return heap->slots[heap->size] = root;
}

/* Leaves the items of a heap in order, with the root last. */
static inline void
clika_heap_sort (ClikaHeap heap)
{
  while (heap.size > 1)
    clika_heap_pop (&heap);
}
