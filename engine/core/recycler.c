#include "engine/core/recycler.h"

#include "engine/core/tensor.h"

/* More than a pipeline's queues hold by default; past it, tensors are allocated and freed. */
#define MAX_TENSORS 256

ClikaTensor *
clika_recycler_take (ClikaRecycler *recycler, ClikaType type, guint rank, const gint64 *shape,
                     GError **error)
{
  if (!recycler->tensors)
    recycler->tensors = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_tensor_unref);
  for (guint i = 0; i < recycler->tensors->len; i++) {
    ClikaTensor *tensor = recycler->tensors->pdata[i];

    if (clika_tensor_is_exclusive (tensor))
      return clika_tensor_resize (tensor, type, rank, shape, 0, error) ? clika_tensor_ref (tensor)
                                                                       : NULL;
  }

  ClikaTensor *fresh = clika_tensor_new_in (recycler->allocator, type, rank, shape, error);
  if (fresh && recycler->tensors->len < MAX_TENSORS)
    g_ptr_array_add (recycler->tensors, clika_tensor_ref (fresh));
  return fresh;
}

void
clika_recycler_clear (ClikaRecycler *recycler)
{
  g_clear_pointer (&recycler->tensors, g_ptr_array_unref);
}
