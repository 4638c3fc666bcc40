#include "engine/plan/arena.h"

#include <string.h>

#include "engine/core/memory.h"
#include "engine/devices/context.h"

/* Steps that share memory cannot overlap in time, so an accelerator's first values get their own.
 */
#define UNSHARED_BYTES ((gsize) 128 << 20)
#define UNSHARED_STORAGES 1024
/* Past it, the smallest gap is forgotten. */
#define MAX_GAPS 64
/* A team cuts every map into the same shares, so each core writes its own lines again if a map
 * takes the place of one of its size. That is worth this much more memory, unless all are tiny. */
#define MAX_TEAM_BYTES ((gsize) 4 << 20)
#define MIN_TEAM_ARENA ((gsize) 128 << 10)
#define MAX_RESTING 32
/* Packing is for arenas that outgrow a core's cache, whose runs take far longer than it does. */
#define MIN_PACKED_ARENA ((gsize) 1 << 20)
#define MAX_PACKED_STORAGES 512

typedef struct {
  ClikaExtent gaps[MAX_GAPS + 1]; /* by address; the last is all that lies above what is in use */
  guint n_gaps;
  /* Not in use, but kept for their own size, oldest first, while all else fits below @limit. */
  ClikaExtent resting[MAX_RESTING];
  guint n_resting;
  gsize limit;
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

static ClikaExtent
remove_resting (FreeList *list, guint at)
{
  ClikaExtent extent = list->resting[at];

  memmove (&list->resting[at], &list->resting[at + 1], (--list->n_resting - at) * sizeof extent);
  return extent;
}

static ClikaExtent
take_same_size (FreeList *list, gsize size)
{
  for (guint at = list->n_resting; at-- > 0;)
    if (get_size (list->resting[at]) == size)
      return remove_resting (list, at);

  ClikaExtent extent = take (list, size);
  while (extent.end > list->limit && list->n_resting > 0) {
    give_back (list, extent);
    give_back (list, remove_resting (list, 0));
    extent = take (list, size);
  }
  return extent;
}

static void
put_to_rest (FreeList *list, ClikaExtent extent)
{
  list->resting[list->n_resting++] = extent;
  if (list->n_resting == MAX_RESTING || list->limit == 0)
    give_back (list, remove_resting (list, 0));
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

static gsize
lay_out (const ClikaPlan *plan, ClikaSide side, const gint64 *dim_values, gsize limit,
         ClikaExtent *extents)
{
  FreeList list = {{{0, G_MAXSIZE}}, 1, .limit = limit};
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
        put_to_rest (&list, extents[(*dying)->index]);
    extents[storage->index] =
        take_same_size (&list, clika_align (clika_storage_get_size (storage, dim_values)));
    size = MAX (size, extents[storage->index].end);
    n_placed++;
  }
  return size;
}

static gboolean
live_together (const ClikaStorage *a, const ClikaStorage *b)
{
  return get_birth (a) <= get_death (b) && get_birth (b) <= get_death (a);
}

/* Gives the largest storages their places first, each the lowest that is free for all its life.
 * That leaves hardly any gaps, but takes quadratic time. It keeps the sizes in @extents. */
static gsize
pack_by_size (const ClikaPlan *plan, ClikaExtent *extents)
{
  const ClikaStorage *list[MAX_PACKED_STORAGES];
  guint count = plan->by_birth->len;
  gsize size = 0;

  memcpy (list, plan->by_birth->pdata, count * sizeof (gpointer));
  /* Those that are placed come first, by address. */
  for (guint n_placed = 0; n_placed < count; n_placed++) {
    guint at = n_placed;

    for (guint i = n_placed + 1; i < count; i++)
      if (get_size (extents[list[i]->index]) > get_size (extents[list[at]->index]))
        at = i;

    const ClikaStorage *storage = list[at];
    gsize start = 0, length = get_size (extents[storage->index]);
    for (guint i = 0; i < n_placed && extents[list[i]->index].start < start + length; i++)
      if (live_together (storage, list[i]))
        start = MAX (start, extents[list[i]->index].end);
    for (; at > n_placed || (at > 0 && extents[list[at - 1]->index].start > start); at--)
      list[at] = list[at - 1];
    list[at] = storage;
    extents[storage->index] = (ClikaExtent){start, start + length};
    size = MAX (size, start + length);
  }
  return size;
}

gsize
clika_arena_lay_out (const ClikaPlan *plan, ClikaSide side, const gint64 *dim_values,
                     ClikaExtent *extents)
{
  gsize size = lay_out (plan, side, dim_values, 0, extents);

  if (side != CLIKA_ON_HOST || size < MIN_TEAM_ARENA)
    return size;

  gboolean packs =
      size >= MIN_PACKED_ARENA && !plan->accelerator && plan->by_birth->len <= MAX_PACKED_STORAGES;
  if (packs)
    size = pack_by_size (plan, extents);
  if (plan->context->threads == 1)
    return size;

  gsize limit = size + MAX_TEAM_BYTES;
  size = lay_out (plan, side, dim_values, limit, extents);
  return packs && size > limit ? pack_by_size (plan, extents) : size;
}
