/* The life of results, and the memory that they keep from one use to the next. */
#include <string.h>

#include "engine/results/private.h"

enum {
  POOL_SIZE = 1024,
  INITIAL_OBJECTS = 16,
  INITIAL_OTHERS = 16,
  FIRST_CHUNK_SIZE = 2048,
  ALIGNMENT = 16,
};

struct ClikaResultsChunk {
  ClikaResultsChunk *smaller;
  gsize size, used;
  _Alignas(ALIGNMENT) guint8 bytes[];
};

static struct {
  GMutex lock;
  ClikaResults *idle[POOL_SIZE];
  guint n_idle;
} pool;

static void
free_chunks (ClikaResultsChunk *chunk)
{
  while (chunk) {
    ClikaResultsChunk *smaller = chunk->smaller;

    g_free (chunk);
    chunk = smaller;
  }
}

gpointer
clika_results_allocate (ClikaResults *results, gsize size)
{
  ClikaResultsChunk *chunk = results->chunks;

  if (size > G_MAXSIZE / 8)
    return NULL;
  size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!chunk || chunk->size - chunk->used < size) {
    /* Large enough for all so far, so that it is the only one next time. */
    const gsize room = MAX (chunk ? 2 * chunk->size + size : size, FIRST_CHUNK_SIZE);

    chunk = g_try_malloc (sizeof *chunk + room);
    if (!chunk)
      return NULL;
    *chunk = (ClikaResultsChunk){.smaller = results->chunks, .size = room};
    results->chunks = chunk;
  }
  chunk->used += size;
  return chunk->bytes + chunk->used - size;
}

gpointer
clika_results_duplicate (ClikaResults *results, gconstpointer data, gsize size)
{
  gpointer copy = size > 0 ? clika_results_allocate (results, size) : NULL;

  return copy ? memcpy (copy, data, size) : NULL;
}

static GArray *
new_array (guint element_size, guint room)
{
  return g_array_sized_new (FALSE, FALSE, element_size, room);
}

static ClikaResults *
create (void)
{
  ClikaResults *results = g_new0 (ClikaResults, 1);

  results->objects = new_array (sizeof (ClikaObject), INITIAL_OBJECTS);
  results->classes = new_array (sizeof (ClikaClass), INITIAL_OBJECTS);
  results->tensors = new_array (sizeof (ClikaNamedTensor), INITIAL_OTHERS);
  results->maps = new_array (sizeof (ClikaMap), 1);
  results->counters = new_array (sizeof (ClikaCounter), 0);
  results->events = new_array (sizeof (ClikaEvent), 0);
  results->labels = g_ptr_array_new_full (INITIAL_OTHERS, (GDestroyNotify) clika_labels_unref);
  results->held_tensors =
      g_ptr_array_new_full (INITIAL_OTHERS, (GDestroyNotify) clika_tensor_unref);
  results->held_results =
      g_ptr_array_new_full (INITIAL_OTHERS, (GDestroyNotify) clika_results_unref);
  /* Results change roles from use to use, so each starts with some memory. */
  clika_results_allocate (results, 0);
  return results;
}

static void
destroy (ClikaResults *results)
{
  g_array_unref (results->objects);
  g_array_unref (results->classes);
  g_array_unref (results->tensors);
  g_array_unref (results->maps);
  g_array_unref (results->counters);
  g_array_unref (results->events);
  g_ptr_array_unref (results->labels);
  g_ptr_array_unref (results->held_tensors);
  g_ptr_array_unref (results->held_results);
  free_chunks (results->chunks);
  g_free (results);
}

static void
empty (ClikaResults *results)
{
  GArray *arrays[] = {results->objects, results->classes,  results->tensors,
                      results->maps,    results->counters, results->events};

  for (gsize i = 0; i < G_N_ELEMENTS (arrays); i++)
    g_array_set_size (arrays[i], 0);
  g_ptr_array_set_size (results->labels, 0);
  g_ptr_array_set_size (results->held_tensors, 0);
  g_ptr_array_set_size (results->held_results, 0);
  memset (&results->single, 0, sizeof results->single);
  results->last_id = 0;
  if (results->chunks) {
    free_chunks (g_steal_pointer (&results->chunks->smaller));
    results->chunks->used = 0;
  }
}

ClikaResults *
clika_results_new (int width, int height, ClikaResultsFlags flags)
{
  g_mutex_lock (&pool.lock);
  ClikaResults *results = pool.n_idle ? g_steal_pointer (&pool.idle[--pool.n_idle]) : NULL;
  g_mutex_unlock (&pool.lock);

  if (!results)
    results = create ();
  g_atomic_ref_count_init (&results->references);
  results->flags = flags;
  results->width = width;
  results->height = height;
  return results;
}

ClikaResults *
clika_results_ref (ClikaResults *results)
{
  if (results)
    g_atomic_ref_count_inc (&results->references);
  return results;
}

void
clika_results_unref (ClikaResults *results)
{
  if (!results || !g_atomic_ref_count_dec (&results->references))
    return;

  empty (results);
  g_mutex_lock (&pool.lock);
  if (pool.n_idle < POOL_SIZE)
    pool.idle[pool.n_idle++] = g_steal_pointer (&results);
  g_mutex_unlock (&pool.lock);
  g_clear_pointer (&results, destroy);
}
