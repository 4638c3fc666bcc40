/* Tensors whose elements are loaded when they are first asked for. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/tensor-parts.h"

/* A smaller tensor would keep the spare memory from one that needs it. */
#define MIN_SPARE_BYTES ((gsize) 32 << 10)

/* Loading less leaves too few gaps in the heap to be worth a walk through it. */
#define MIN_TRIMMED_BYTES ((gsize) 2 << 20)

static _Thread_local ClikaLoading *current;
static _Thread_local gsize loaded_bytes; /* in the current span */

static void
release_store (ClikaTensorStore *store)
{
  g_atomic_rc_box_release_full (store, store->clear);
}

ClikaTensor *
clika_tensor_new_deferred (ClikaType type, guint rank, const gint64 *shape, ClikaTensorStore *store,
                           GError **error)
{
  ClikaTensor *tensor = clika_tensor_new_bare (type, rank, shape, error);

  if (tensor) {
    tensor->holding = CLIKA_HELD_BY_ALLOCATOR;
    tensor->store = store;
  } else {
    release_store (store);
  }
  return tensor;
}

ClikaTensor *
clika_tensor_share (ClikaTensor *tensor)
{
  if (!tensor->store)
    return clika_tensor_ref (tensor);
  return clika_tensor_new_deferred (tensor->type, tensor->rank, tensor->shape,
                                    g_atomic_rc_box_acquire (tensor->store), NULL);
}

static void
swap_with_spare (ClikaTensor *tensor)
{
  gpointer data = tensor->data;
  gsize capacity = tensor->capacity;

  tensor->data = current->spare;
  tensor->capacity = current->spare_size;
  current->spare = data;
  current->spare_size = capacity;
}

static void
drop_spare (ClikaLoading *loading)
{
  clika_allocator_free (NULL, g_steal_pointer (&loading->spare), loading->spare_size);
  loading->spare_size = 0;
}

void
clika_tensor_load (ClikaTensor *tensor)
{
  gsize size = clika_tensor_get_size (tensor);
  g_autoptr (GError) error = NULL;

  if (current && size >= MIN_SPARE_BYTES) {
    if (current->spare_size >= size)
      swap_with_spare (tensor);
    drop_spare (current);
  }
  if (clika_tensor_reserve (tensor, &error) &&
      !tensor->store->load (tensor->store, tensor->data, &tensor->hash, &error)) {
    memset (tensor->data, 0, size);
    tensor->hash = (XXH128_hash_t){0};
  }
  loaded_bytes += size;
  if (current && !current->failure)
    current->failure = g_steal_pointer (&error);
  g_clear_pointer (&tensor->store, release_store);
  tensor->was_deferred = TRUE;
}

void
clika_tensor_unload (ClikaTensor *tensor)
{
  if (tensor->was_deferred && current && tensor->capacity > current->spare_size)
    swap_with_spare (tensor);
  g_clear_pointer (&tensor->store, release_store);
}

XXH128_hash_t
clika_tensor_hash (const ClikaTensor *tensor)
{
  gconstpointer data = clika_tensor_get_data (tensor);

  return tensor->hash.low64 ? tensor->hash : XXH3_128bits (data, clika_tensor_get_size (tensor));
}

void
clika_loading_begin (ClikaLoading *loading)
{
  *loading = (ClikaLoading){0};
  current = loading;
  loaded_bytes = 0;
}

gboolean
clika_loading_end (ClikaLoading *loading, GError **error)
{
  current = NULL;
  drop_spare (loading);
#ifdef __GLIBC__
  /* The originals lay between the packed weights, where their pages would stay resident. */
  if (loaded_bytes >= MIN_TRIMMED_BYTES)
    malloc_trim (0);
#endif
  if (!loading->failure)
    return TRUE;
  g_clear_error (error);
  g_propagate_error (error, loading->failure);
  return FALSE;
}
