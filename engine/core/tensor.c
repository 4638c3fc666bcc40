#include "engine/core/tensor.h"

#include <stdlib.h>
#include <string.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/core/memory.h"
#include "engine/core/tensor-parts.h"

char *
clika_format_shape (guint rank, const gint64 *shape)
{
  GString *text = g_string_new ("[");
  for (guint axis = 0; axis < rank; axis++) {
    if (axis > 0)
      g_string_append_c (text, ',');
    if (shape[axis] < 0)
      g_string_append_c (text, '?');
    else
      g_string_append_printf (text, "%" G_GINT64_FORMAT, shape[axis]);
  }
  return g_string_free (g_string_append_c (text, ']'), FALSE);
}

static gboolean
count_elements (ClikaType type, guint rank, const gint64 *shape, gint64 *count, GError **error)
{
  gint64 bytes = (gint64) clika_type_size (type);

  if (bytes == 0)
    return CLIKA_FAIL (error, UNSUPPORTED, "element type %d is not supported", type);
  if (rank > CLIKA_MAX_RANK)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "a tensor has %u axes; the limit is %d", rank,
                       CLIKA_MAX_RANK);

  /* An empty axis counts as 1 here, so that the strides of an empty tensor fit as well. */
  *count = 1;
  for (guint axis = 0; axis < rank; axis++) {
    if (shape[axis] < 0)
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "axis %u has the size %" G_GINT64_FORMAT, axis,
                         shape[axis]);
    if (__builtin_mul_overflow (bytes, MAX (shape[axis], 1), &bytes)) {
      g_autofree char *text = clika_format_shape (rank, shape);
      return CLIKA_FAIL (error, LIMIT_EXCEEDED, "a tensor of shape %s is too large", text);
    }
    *count *= shape[axis];
  }
  return TRUE;
}

ClikaTensor *
clika_tensor_wrap (ClikaType type, guint rank, const gint64 *shape, gpointer data,
                   GDestroyNotify release, gpointer user_data, GError **error)
{
  gint64 count;
  if (!count_elements (type, rank, shape, &count, error)) {
    if (release)
      release (user_data);
    return NULL;
  }

  ClikaTensor *tensor = g_new (ClikaTensor, 1);
  *tensor = (ClikaTensor){.type = type,
                          .rank = rank,
                          .count = count,
                          .data = data,
                          .release = release,
                          .user_data = user_data};
  g_atomic_ref_count_init (&tensor->references);
  for (guint axis = 0; axis < rank; axis++)
    tensor->shape[axis] = shape[axis];
  return tensor;
}

ClikaTensor *
clika_tensor_new (ClikaType type, guint rank, const gint64 *shape, GError **error)
{
  g_autoptr (ClikaTensor) tensor = clika_tensor_wrap (type, rank, shape, NULL, free, NULL, error);
  return tensor && clika_tensor_reserve (tensor, error) ? g_steal_pointer (&tensor) : NULL;
}

gboolean
clika_tensor_reserve (ClikaTensor *tensor, GError **error)
{
  if (!tensor->data && tensor->release == free) {
    tensor->capacity = clika_tensor_get_size (tensor);
    tensor->data = tensor->user_data = clika_memory_allocate (tensor->capacity, error);
    return tensor->data != NULL;
  }
  return TRUE;
}

gboolean
clika_tensor_resize (ClikaTensor *tensor, ClikaType type, guint rank, const gint64 *shape,
                     gsize kept_bytes, GError **error)
{
  gint64 count;

  if (!count_elements (type, rank, shape, &count, error))
    return FALSE;

  gsize size = count * clika_type_size (type);
  if (size > tensor->capacity) {
    gsize capacity = clika_memory_grow (tensor->capacity, size);
    gpointer data = clika_memory_allocate (capacity, error);

    if (!data)
      return FALSE;
    memcpy (data, tensor->data, kept_bytes);
    free (tensor->data);
    tensor->data = tensor->user_data = data;
    tensor->capacity = capacity;
  }
  tensor->type = type;
  tensor->rank = rank;
  tensor->count = count;
  for (guint axis = 0; axis < rank; axis++)
    tensor->shape[axis] = shape[axis];
  return TRUE;
}

ClikaTensor *
clika_tensor_cast (ClikaTensor *tensor, ClikaType type, GError **error)
{
  if (tensor->type == type)
    return clika_tensor_ref (tensor);
  if (tensor->type == CLIKA_TYPE_SEQUENCE) {
    (void) CLIKA_FAIL (error, TYPE_MISMATCH, "a sequence cannot be cast");
    return NULL;
  }

  ClikaTensor *result = clika_tensor_new (type, tensor->rank, tensor->shape, error);
  if (result)
    clika_elements_convert (type, result->data, tensor->type, clika_tensor_get_data (tensor),
                            tensor->count);
  return result;
}

ClikaTensor *
clika_tensor_ref (ClikaTensor *tensor)
{
  g_atomic_ref_count_inc (&tensor->references);
  return tensor;
}

void
clika_tensor_unref (ClikaTensor *tensor)
{
  if (!tensor || !g_atomic_ref_count_dec (&tensor->references))
    return;
  if (tensor->store || tensor->was_deferred)
    clika_tensor_unload (tensor);
  if (tensor->release)
    tensor->release (tensor->user_data);
  g_free (tensor);
}

gboolean
clika_tensor_is_exclusive (const ClikaTensor *tensor)
{
  return g_atomic_ref_count_compare ((gatomicrefcount *) &tensor->references, 1);
}

void
clika_tensor_move (ClikaTensor *tensor, gpointer data)
{
  tensor->data = data;
}

gboolean
clika_tensor_is_tight (const ClikaTensor *tensor)
{
  return tensor->capacity > 0 && tensor->capacity == clika_tensor_get_size (tensor);
}

gboolean
clika_tensor_has_shape (const ClikaTensor *tensor, guint rank, const gint64 *shape)
{
  return tensor->rank == rank && memcmp (tensor->shape, shape, rank * sizeof *shape) == 0;
}

ClikaType
clika_tensor_get_element_type (const ClikaTensor *tensor)
{
  return tensor->type;
}

guint
clika_tensor_get_rank (const ClikaTensor *tensor)
{
  return tensor->rank;
}

const gint64 *
clika_tensor_get_shape (const ClikaTensor *tensor)
{
  return tensor->shape;
}

gint64
clika_tensor_get_count (const ClikaTensor *tensor)
{
  return tensor->count;
}

gsize
clika_tensor_get_size (const ClikaTensor *tensor)
{
  return tensor->count * clika_type_size (tensor->type);
}

gpointer
clika_tensor_get_data (const ClikaTensor *tensor)
{
  if (G_UNLIKELY (tensor->store))
    clika_tensor_load ((ClikaTensor *) tensor);
  return tensor->data;
}
