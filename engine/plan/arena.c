#include "engine/plan/arena.h"

#include <string.h>

#include "engine/core/memory.h"

/* Steps that share memory cannot overlap in time, so an accelerator's first values get their own.
 */
#define UNSHARED_BYTES ((gsize) 128 << 20)
#define UNSHARED_STORAGES 1024

/* Takes the lowest gap that fits: it was used last, and is the likeliest to be in the cache. @live
 * is sorted by address. */
static void
place (const ClikaStorage *storage, gsize size, ClikaExtent *extents, const ClikaStorage **live,
       guint *n_live)
{
  gsize start = 0;
  guint at = 0;

  for (; at < *n_live && extents[live[at]->index].start - start < size; at++)
    start = extents[live[at]->index].end;
  memmove (live + at + 1, live + at, (*n_live - at) * sizeof (gpointer));
  live[at] = storage;
  ++*n_live;
  extents[storage->index] = (ClikaExtent){start, start + size};
}

gsize
clika_arena_lay_out (const ClikaPlan *plan, ClikaSide side, const gint64 *dim_values,
                     ClikaExtent *extents, const ClikaStorage **live)
{
  gsize size = 0;
  guint n_live = 0;

  for (guint step = 0; step < plan->steps->len; step++) {
    const ClikaNode *node = g_array_index (plan->steps, ClikaStep, step).node;

    for (guint i = 0; i < node->n_outputs; i++) {
      const ClikaStorage *storage = node->outputs[i] ? node->outputs[i]->layout.storage : NULL;
      if (!storage || storage->kind != CLIKA_STORAGE_ARENA || storage->side != side ||
          storage->first != step || storage->is_kept)
        continue;
      /* Two outputs of one step may share a storage. */
      gboolean placed = FALSE;
      for (guint j = 0; j < i; j++)
        placed |= node->outputs[j] && node->outputs[j]->layout.storage == storage;
      if (placed)
        continue;
      place (storage, clika_align (clika_storage_get_size (storage, dim_values)), extents, live,
             &n_live);
      size = MAX (size, extents[storage->index].end);
    }

    if (side == CLIKA_ON_ACCELERATOR && size < UNSHARED_BYTES && n_live < UNSHARED_STORAGES)
      continue;
    guint kept = 0;
    for (guint i = 0; i < n_live; i++)
      if (live[i]->last > step)
        live[kept++] = live[i];
    n_live = kept;
  }

  for (guint i = 0; i < plan->storages->len; i++) {
    const ClikaStorage *storage = plan->storages->pdata[i];

    if (storage->is_kept && storage->side == side) {
      extents[i] =
          (ClikaExtent){size, size + clika_align (clika_storage_get_size (storage, dim_values))};
      size = extents[i].end;
    }
  }
  return size;
}
