#include "engine/core/sort.h"

static void
swap (guint8 *restrict a, guint8 *restrict b, gsize size)
{
  for (gsize i = 0; i < size; i++) {
    const guint8 moved = a[i];

    a[i] = b[i];
    b[i] = moved;
  }
}

static void
sift (guint8 *heap, gsize count, gsize size, GCompareFunc compare, gsize node)
{
  for (gsize child = 2 * node + 1; child < count; node = child, child = 2 * child + 1) {
    if (child + 1 < count && compare (heap + child * size, heap + (child + 1) * size) < 0)
      child++;
    if (compare (heap + node * size, heap + child * size) >= 0)
      return;
    swap (heap + node * size, heap + child * size, size);
  }
}

void
clika_sort (gpointer elements, gsize count, gsize size, GCompareFunc compare)
{
  guint8 *heap = elements;

  for (gsize node = count / 2; node > 0; node--)
    sift (heap, count, size, compare, node - 1);
  for (; count > 1; count--) {
    swap (heap, heap + (count - 1) * size, size);
    sift (heap, count - 1, size, compare, 0);
  }
}
