#include "engine/plan/arena.h"

#include <string.h>

#include "engine/core/memory.h"

/* Steps that share memory cannot overlap in time, so an accelerator's first values get their own.
 */
#define UNSHARED_BYTES ((gsize) 128 << 20)
#define UNSHARED_STORAGES 1024
/* Past it, the smallest gap is forgotten. */
#define MAX_GAPS 64

typedef struct {
  ClikaExtent gaps[MAX_GAPS + 1]; /* by address; the last is all that lies above what is in use */
  guint n_gaps;
} FreeList;

static void
remove_gap (FreeList *list, guint at)
{
  memmove (&list->gaps[at], &list->gaps[at + 1], (--list->n_gaps - at) * sizeof (ClikaExtent));
}

static gsize
get_size (ClikaExtent extent)
{
  return extent.end - extent.start;
}

/* Takes the lowest gap that fits: it was used last, and is the likeliest to be in the cache. */
static ClikaExtent
take (FreeList *list, gsize size)
{
  guint at = 0;

  while (at + 1 < list->n_gaps && get_size (list->gaps[at]) < size)
    at++;

  ClikaExtent taken = {list->gaps[at].start, list->gaps[at].start + size};
  list->gaps[at].start = taken.end;
  if (get_size (list->gaps[at]) == 0)
    remove_gap (list, at);
  return taken;
}

static void
give_back (FreeList *list, ClikaExtent extent)
{
  ClikaExtent *gaps = list->gaps;
  guint at = 0, smallest = 0;

  if (get_size (extent) == 0)
    return;
  while (gaps[at].start < extent.end)
    at++;
  if (at > 0 && gaps[at - 1].end == extent.start) {
    extent.start = gaps[--at].start;
    remove_gap (list, at);
  }
  if (gaps[at].start == extent.end) {
    gaps[at].start = extent.start;
    return;
  }
  memmove (&gaps[at + 1], &gaps[at], (list->n_gaps++ - at) * sizeof (ClikaExtent));
  gaps[at] = extent;
  if (list->n_gaps <= MAX_GAPS)
    return;
  for (guint i = 1; i < MAX_GAPS; i++)
    if (get_size (gaps[i]) < get_size (gaps[smallest]))
      smallest = i;
  remove_gap (list, smallest);
}

/* A storage that is kept lives from before the first step until after the last. */
static gint64
get_birth (const ClikaStorage *storage)
{
  return storage->is_kept ? -1 : (gint64) storage->first;
}

static gint64
get_death (const ClikaStorage *storage)
{
  return storage->is_kept ? G_MAXUINT : storage->last;
}

static int
compare_by (gconstpointer first, gconstpointer second, gpointer is_birth)
{
  gint64 (*get_time) (const ClikaStorage *) = is_birth ? get_birth : get_death;
  gint64 a = get_time (*(ClikaStorage *const *) first),
         b = get_time (*(ClikaStorage *const *) second);

  return (a > b) - (a < b);
}

void
clika_plan_list_lifetimes (ClikaPlan *plan)
{
  for (guint i = 0; i < plan->storages->len; i++) {
    ClikaStorage *storage = plan->storages->pdata[i];

    if (storage->kind == CLIKA_STORAGE_ARENA && storage->first != G_MAXUINT) {
      g_ptr_array_add (plan->by_birth, storage);
      g_ptr_array_add (plan->by_death, storage);
    }
  }
  g_ptr_array_sort_with_data (plan->by_birth, compare_by, GINT_TO_POINTER (TRUE));
  g_ptr_array_sort_with_data (plan->by_death, compare_by, GINT_TO_POINTER (FALSE));
}

gsize
clika_arena_lay_out (const ClikaPlan *plan, ClikaSide side, const gint64 *dim_values,
                     ClikaExtent *extents)
{
  FreeList list = {{{0, G_MAXSIZE}}, 1};
  ClikaStorage **dying = (ClikaStorage **) plan->by_death->pdata;
  gsize size = 0;

  for (guint i = 0, n_placed = 0; i < plan->by_birth->len; i++) {
    const ClikaStorage *storage = plan->by_birth->pdata[i];
    gboolean shares =
        side == CLIKA_ON_HOST || size >= UNSHARED_BYTES || n_placed >= UNSHARED_STORAGES;

    if (storage->side != side)
      continue;
    /* The storage itself ends this. */
    for (; shares && get_death (*dying) < get_birth (storage); dying++)
      if ((*dying)->side == side)
        give_back (&list, extents[(*dying)->index]);
    extents[storage->index] =
        take (&list, clika_align (clika_storage_get_size (storage, dim_values)));
    size = MAX (size, extents[storage->index].end);
    n_placed++;
  }
  return size;
}
