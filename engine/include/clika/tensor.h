/* A tensor is a reference-counted array. Its type and shape never change, and references may be
 * taken and dropped on any thread. A function that returns one gives the caller a reference, unless
 * it is a getter. It is dense, row-major and in system memory, unless it comes from views.h. */
#pragma once

#include <clika/device.h>

G_BEGIN_DECLS

#define CLIKA_MAX_RANK 8

/* The numbers are those of ONNX. */
typedef enum {
  CLIKA_TYPE_NONE = 0,
  CLIKA_TYPE_FLOAT32 = 1,
  CLIKA_TYPE_UINT8 = 2,
  CLIKA_TYPE_INT8 = 3,
  CLIKA_TYPE_UINT16 = 4,
  CLIKA_TYPE_INT16 = 5,
  CLIKA_TYPE_INT32 = 6,
  CLIKA_TYPE_INT64 = 7,
  CLIKA_TYPE_BOOL = 9,
  CLIKA_TYPE_FLOAT16 = 10,
  CLIKA_TYPE_FLOAT64 = 11,
  CLIKA_TYPE_UINT32 = 12,
  CLIKA_TYPE_UINT64 = 13,
  CLIKA_TYPE_BFLOAT16 = 16,
  CLIKA_TYPE_SEQUENCE = 256, /* not ONNX's: see clika_tensor_new_sequence() */
} ClikaType;

/* Bytes in one element; 0 for a sequence, or a number that is not a ClikaType. */
CLIKA_API gsize clika_type_size (ClikaType type);
/* NumPy's name for the type, such as "float32". */
CLIKA_API const char *clika_type_name (ClikaType type);

typedef struct ClikaTensor ClikaTensor;

/* The elements are not initialised. Fails on a negative or overflowing shape, or for lack of
 * memory. */
CLIKA_API ClikaTensor *clika_tensor_new (ClikaType type, guint rank, const gint64 *shape,
                                         GError **error);

/* Uses the caller's memory. @release, which may be NULL, gets @user_data exactly once: when the
 * last reference goes, on the thread that drops it, or before this call fails. */
CLIKA_API ClikaTensor *clika_tensor_wrap (ClikaType type, guint rank, const gint64 *shape,
                                          gpointer data, GDestroyNotify release, gpointer user_data,
                                          GError **error);

/* An ONNX sequence: a tensor of rank 1 whose elements are pointers to tensors of one type. It keeps
 * a reference to each of @items. */
CLIKA_API ClikaTensor *clika_tensor_new_sequence (ClikaTensor *const *items, guint count,
                                                  GError **error);
/* NULL unless @sequence is one and has that item. */
CLIKA_API ClikaTensor *clika_tensor_get_item (const ClikaTensor *sequence, gint64 index);

/* Returns a new reference: to @tensor itself when it has that type already, or else to a dense one
 * on its device. */
CLIKA_API ClikaTensor *clika_tensor_cast (ClikaTensor *tensor, ClikaType type, GError **error);

CLIKA_API ClikaTensor *clika_tensor_ref (ClikaTensor *tensor);
CLIKA_API void clika_tensor_unref (ClikaTensor *tensor);

/* What these return belongs to the tensor. For NULL they give 0 or NULL. */
CLIKA_API ClikaType clika_tensor_get_element_type (const ClikaTensor *tensor);
CLIKA_API guint clika_tensor_get_rank (const ClikaTensor *tensor);
CLIKA_API const gint64 *clika_tensor_get_shape (const ClikaTensor *tensor);
CLIKA_API gint64 clika_tensor_get_count (const ClikaTensor *tensor);
CLIKA_API gsize clika_tensor_get_size (const ClikaTensor *tensor);
/* The address of element [0, 0, ...], on the tensor's device. */
CLIKA_API gpointer clika_tensor_get_data (const ClikaTensor *tensor);
/* In elements. They may be 0 or negative. */
CLIKA_API const gint64 *clika_tensor_get_strides (const ClikaTensor *tensor);
/* Whether the elements lie in row-major order, with no gaps. */
CLIKA_API gboolean clika_tensor_is_dense (const ClikaTensor *tensor);
CLIKA_API const ClikaDevice *clika_tensor_get_device (const ClikaTensor *tensor);

/* "[1,3,640,640]", with "?" for a negative size. Free with g_free(). */
CLIKA_API char *clika_format_shape (guint rank, const gint64 *shape);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaTensor, clika_tensor_unref)

G_END_DECLS
