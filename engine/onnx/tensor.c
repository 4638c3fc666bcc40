/* Tensors, from any of the three places where a file can keep their elements. */
#include <string.h>

#include "engine/core/tensor.h"
#include "engine/onnx/parts.h"

G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define DATA_LOCATION_EXTERNAL 1

/* The repeated field for a type. Narrower elements are in the low bytes of its entries. */
typedef struct {
  gconstpointer entries;
  gsize count, entry_size;
} Field;

gboolean
clika_onnx_check_type (gint32 type, GError **error)
{
  if (type <= 0)
    return CLIKA_FAIL (error, INVALID_MODEL, "it has no element type");
  if (clika_type_size (type) == 0)
    return CLIKA_FAIL (error, UNSUPPORTED,
                       "ONNX element type %d is not supported: Clika has no strings, complex "
                       "numbers, floats under 16 bits or integers under 8",
                       type);
  return TRUE;
}

gboolean
clika_onnx_check_rank (gsize rank, GError **error)
{
  return rank <= CLIKA_MAX_RANK ||
         CLIKA_FAIL (error, LIMIT_EXCEEDED, "its rank is %zu, and the limit is %d", rank,
                     CLIKA_MAX_RANK);
}

static Field
typed_field (const Clika__Onnx__Tensor *tensor)
{
  switch (tensor->data_type) {
  case CLIKA_TYPE_FLOAT32:
    return (Field){tensor->float_data, tensor->n_float_data, sizeof (float)};
  case CLIKA_TYPE_FLOAT64:
    return (Field){tensor->double_data, tensor->n_double_data, sizeof (double)};
  case CLIKA_TYPE_INT64:
    return (Field){tensor->int64_data, tensor->n_int64_data, sizeof (gint64)};
  case CLIKA_TYPE_UINT32:
  case CLIKA_TYPE_UINT64:
    return (Field){tensor->uint64_data, tensor->n_uint64_data, sizeof (guint64)};
  default:
    return (Field){tensor->int32_data, tensor->n_int32_data, sizeof (gint32)};
  }
}

/* Finds the tensor's size in bytes, and checks that the file has that much for it. */
static gboolean
check_size (const Clika__Onnx__Tensor *tensor, gsize *size, GError **error)
{
  if (!clika_onnx_check_type (tensor->data_type, error))
    return FALSE;
  if (!clika_onnx_check_rank (tensor->n_dims, error))
    return FALSE;

  gsize element_size = clika_type_size (tensor->data_type);
  *size = element_size;
  for (gsize i = 0; i < tensor->n_dims; i++)
    if (tensor->dims[i] < 0 || !g_size_checked_mul (size, *size, tensor->dims[i]))
      return CLIKA_FAIL (error, INVALID_MODEL, "its shape is negative or overflows");

  if (tensor->data_location == DATA_LOCATION_EXTERNAL)
    return TRUE;

  gsize present = tensor->has_left_size      ? tensor->left_size
                  : tensor->raw_data.len > 0 ? tensor->raw_data.len
                                             : typed_field (tensor).count * element_size;
  if (present != *size) {
    g_autofree char *shape = clika_format_shape (tensor->n_dims, tensor->dims);
    return CLIKA_FAIL (error, INVALID_MODEL, "it has %zu bytes of data, and %s%s needs %zu",
                       present, clika_type_name (tensor->data_type), shape, *size);
  }
  return TRUE;
}

static ClikaTensor *
read_as_stored (const Clika__Onnx__Tensor *tensor, gsize size, GError **error)
{
  g_autoptr (ClikaTensor) result =
      clika_tensor_new (tensor->data_type, tensor->n_dims, tensor->dims, error);
  if (!result)
    return NULL;

  guint8 *data = clika_tensor_get_data (result);
  if (tensor->raw_data.len > 0) {
    memcpy (data, tensor->raw_data.data, size);
    return g_steal_pointer (&result);
  }

  Field field = typed_field (tensor);
  gsize element_size = clika_type_size (tensor->data_type);
  for (gsize i = 0; i < field.count; i++)
    memcpy (data + i * element_size, (const guint8 *) field.entries + i * field.entry_size,
            element_size);
  return g_steal_pointer (&result);
}

ClikaTensor *
clika_onnx_read_tensor (ClikaOnnxReader *reader, const Clika__Onnx__Tensor *tensor, GError **error)
{
  gsize size = 0;

  if (!check_size (tensor, &size, error))
    return NULL;
  if (tensor->data_location == DATA_LOCATION_EXTERNAL)
    return clika_onnx_defer_external (reader, tensor, size, error);
  if (tensor->has_left_size)
    return clika_onnx_defer_tensor (tensor, reader->file, tensor->left_offset, size, error);

  g_autoptr (ClikaTensor) stored = read_as_stored (tensor, size, error);
  return stored ? clika_tensor_cast_plainly (stored, clika_type_widen (tensor->data_type), error)
                : NULL;
}
