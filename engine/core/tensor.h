/* What the engine knows of tensors beyond the public API. */
#pragma once

#include <clika/tensor.h>
#include <xxhash.h>

/* clika_tensor_new() from a context's allocator, which may be NULL. */
ClikaTensor *clika_tensor_new_in (ClikaAllocator *allocator, ClikaType type, guint rank,
                                  const gint64 *shape, GError **error);
/* The same, but cheaper to make and free again and again. It cannot be resized. */
ClikaTensor *clika_tensor_new_result (ClikaAllocator *allocator, ClikaType type, guint rank,
                                      const gint64 *shape, GError **error);

/* clika_tensor_cast() with no kernel, for a dense tensor of numbers in system memory. */
ClikaTensor *clika_tensor_cast_plainly (ClikaTensor *tensor, ClikaType type, GError **error);

/* Whether the caller's reference is the only one, so that the elements may be overwritten. */
gboolean clika_tensor_is_exclusive (const ClikaTensor *tensor);

/* Points a tensor that wraps memory without a release, and that no run is reading, at other memory.
 */
void clika_tensor_move (ClikaTensor *tensor, gpointer data);

gboolean clika_tensor_has_shape (const ClikaTensor *tensor, guint rank, const gint64 *shape);

/* Gives a tensor from clika_tensor_new(), which nobody else is using, another type and shape, and
 * keeps its first @kept_bytes. It allocates only to grow, and then leaves room to grow further. */
gboolean clika_tensor_resize (ClikaTensor *tensor, ClikaType type, guint rank, const gint64 *shape,
                              gsize kept_bytes, GError **error);

#define CLIKA_MAX_SEQUENCE 1000000

/* A new sequence, in constant time on average. */
ClikaTensor *clika_sequence_append (const ClikaTensor *sequence, ClikaTensor *item, GError **error);

/* Whether it has its own memory, aligned and no larger than it needs. */
gboolean clika_tensor_is_tight (const ClikaTensor *tensor);

/* Where the elements of a deferred tensor are kept. It starts an atomic GRcBox. */
typedef struct ClikaTensorStore ClikaTensorStore;
struct ClikaTensorStore {
  /* May also give a @hash that stands for the elements. */
  gboolean (*load) (ClikaTensorStore *store, gpointer data, XXH128_hash_t *hash, GError **error);
  GDestroyNotify clear;
};

/* A tensor whose elements are loaded by the first clika_tensor_get_data(). Until then it belongs to
 * one thread. Takes @store. */
ClikaTensor *clika_tensor_new_deferred (ClikaType type, guint rank, const gint64 *shape,
                                        ClikaTensorStore *store, GError **error);

/* A new reference or, if @tensor is not loaded, a twin that can be loaded without it. */
ClikaTensor *clika_tensor_share (ClikaTensor *tensor);

/* Allocates a deferred tensor's memory and leaves it untouched, so that loading cannot lack it. */
gboolean clika_tensor_reserve (ClikaTensor *tensor, GError **error);

/* Of the elements. Equal tensors that were stored differently may differ in it. */
XXH128_hash_t clika_tensor_hash (const ClikaTensor *tensor);

/* A span in which one thread loads deferred tensors. Elements that cannot be loaded are zeros, and
 * its end reports that. Within it, a loaded tensor that is freed leaves its memory to the next, so
 * that weights pass through the same few pages on their way to being packed. */
typedef struct {
  GError *failure;
  gpointer spare;
  gsize spare_size;
} ClikaLoading;

void clika_loading_begin (ClikaLoading *loading);
/* A failure replaces any @error that the zeros have led to. */
gboolean clika_loading_end (ClikaLoading *loading, GError **error);
