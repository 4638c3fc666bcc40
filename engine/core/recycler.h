/* Tensors that are handed out again once their last user has let them go, so that a run in the
 * steady state allocates nothing even though its results may be kept. */
#pragma once

#include <clika/tensor.h>

/* Starts as zeros. */
typedef struct {
  GPtrArray *tensors;
  ClikaAllocator *allocator; /* optional, and not owned */
} ClikaRecycler;

/* A new reference to a tensor that only the recycler shares, and that clika_tensor_resize() takes.
 */
ClikaTensor *clika_recycler_take (ClikaRecycler *recycler, ClikaType type, guint rank,
                                  const gint64 *shape, GError **error);
void clika_recycler_clear (ClikaRecycler *recycler);
