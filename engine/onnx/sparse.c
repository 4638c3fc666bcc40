/* Sparse tensors. They are deferred, and become dense when a plan needs them. */
#include <string.h>

#include "engine/core/tensor.h"
#include "engine/onnx/parts.h"

typedef struct {
  ClikaTensorStore store;
  ClikaTensor *values, *offsets; /* the second is int64, into the dense elements */
  gsize size;
} Scatter;

static gboolean
load_dense (ClikaTensorStore *store, gpointer data, XXH128_hash_t *hash G_GNUC_UNUSED,
            GError **error G_GNUC_UNUSED)
{
  const Scatter *scatter = (const Scatter *) store;
  const gint64 *offsets = clika_tensor_get_data (scatter->offsets);
  const char *values = clika_tensor_get_data (scatter->values);
  gsize element_size = clika_type_size (clika_tensor_get_element_type (scatter->values));

  memset (data, 0, scatter->size);
  for (gint64 i = 0; i < clika_tensor_get_count (scatter->values); i++)
    memcpy ((char *) data + offsets[i] * element_size, values + i * element_size, element_size);
  return TRUE;
}

static void
scatter_clear (gpointer data)
{
  clika_tensor_unref (((Scatter *) data)->values);
  clika_tensor_unref (((Scatter *) data)->offsets);
}

/* The indices are an offset for each value, or a row with its position along each axis. */
static gboolean
find_offsets (Scatter *scatter, const ClikaTensor *indices, const ClikaTensor *dense,
              GError **error)
{
  gint64 count = clika_tensor_get_count (scatter->values), total = clika_tensor_get_count (dense);
  gboolean is_flat = clika_tensor_get_rank (indices) == 1;
  gint64 depth = is_flat ? 1 : clika_tensor_get_rank (dense);
  const gint64 *sizes = is_flat ? &total : clika_tensor_get_shape (dense);

  if (clika_tensor_get_element_type (indices) != CLIKA_TYPE_INT64 ||
      clika_tensor_get_count (indices) != count * depth)
    return CLIKA_FAIL (error, INVALID_MODEL, "it must have an int64 index for each value");
  scatter->offsets = clika_tensor_new (CLIKA_TYPE_INT64, 1, &count, error);

  const gint64 *index = clika_tensor_get_data (indices);
  if (!scatter->offsets || !index || !clika_tensor_get_data (scatter->values))
    return FALSE;

  gint64 *offsets = clika_tensor_get_data (scatter->offsets);
  for (gint64 i = 0; i < count; i++) {
    offsets[i] = 0;
    for (gint64 axis = 0; axis < depth; axis++, index++) {
      if (*index < 0 || *index >= sizes[axis])
        return CLIKA_FAIL (error, INVALID_MODEL, "index %" G_GINT64_FORMAT " is out of range",
                           *index);
      offsets[i] = offsets[i] * sizes[axis] + *index;
    }
  }
  return TRUE;
}

ClikaTensor *
clika_onnx_read_sparse (ClikaOnnxReader *reader, const Clika__Onnx__SparseTensor *sparse,
                        GError **error)
{
  if (sparse->n_values != 1 || sparse->n_indices != 1) {
    (void) CLIKA_FAIL (error, INVALID_MODEL, "a sparse tensor must have values and indices");
    return NULL;
  }

  g_autoptr (ClikaTensor) indices = clika_onnx_read_tensor (reader, sparse->indices[0], error);
  ClikaTensor *values = indices ? clika_onnx_read_tensor (reader, sparse->values[0], error) : NULL;
  if (!values)
    return NULL;

  Scatter *scatter = g_atomic_rc_box_new (Scatter);
  *scatter = (Scatter){{load_dense, scatter_clear}, .values = values};
  g_autoptr (ClikaTensor) dense = clika_tensor_new_deferred (
      clika_tensor_get_element_type (values), sparse->n_dims, sparse->dims, &scatter->store, error);
  if (!dense || !find_offsets (scatter, indices, dense, error))
    return NULL;
  scatter->size = clika_tensor_get_size (dense);
  return g_steal_pointer (&dense);
}
