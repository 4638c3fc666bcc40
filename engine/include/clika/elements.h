/* Making tensors of given numbers, and reading numbers back. A tensor that is returned is the
 * caller's. Reading is thread-safe, takes any strides and any device, and waits for a queue. */
#pragma once

#include <clika/context.h>
#include <clika/tensor.h>

G_BEGIN_DECLS

/* These are dense and in system memory, from the allocator of @context, which may be NULL. They
 * refuse a number that an integer type cannot hold. */
CLIKA_API ClikaTensor *clika_tensor_new_full (ClikaContext *context, ClikaType type, guint rank,
                                              const gint64 *shape, double value, GError **error);
/* Copies @size bytes, which must be those of all the elements. */
CLIKA_API ClikaTensor *clika_tensor_new_from_data (ClikaContext *context, ClikaType type,
                                                   guint rank, const gint64 *shape,
                                                   gconstpointer data, gsize size, GError **error);
/* @count numbers: @start, @start + @step, and so on. */
CLIKA_API ClikaTensor *clika_tensor_new_range (ClikaContext *context, ClikaType type, gint64 count,
                                               double start, double step, GError **error);
/* Floats, uniform from @low to @high. One @seed always gives the same. */
CLIKA_API ClikaTensor *clika_tensor_new_random (ClikaContext *context, ClikaType type, guint rank,
                                                const gint64 *shape, double low, double high,
                                                guint32 seed, GError **error);

static inline ClikaTensor *
clika_tensor_new_zeros (ClikaContext *context, ClikaType type, guint rank, const gint64 *shape,
                        GError **error)
{
  return clika_tensor_new_full (context, type, rank, shape, 0, error);
}

static inline ClikaTensor *
clika_tensor_new_ones (ClikaContext *context, ClikaType type, guint rank, const gint64 *shape,
                       GError **error)
{
  return clika_tensor_new_full (context, type, rank, shape, 1, error);
}

/* Copies all elements, in row-major order. @type and @size must be the tensor's. */
CLIKA_API gboolean clika_tensor_read (ClikaTensor *tensor, ClikaType type, gpointer elements,
                                      gsize size, GError **error);
/* One element, of the tensor's @type. @index has a position for each axis, which counts from the
 * end when negative, or is NULL for a tensor that has only one element. */
CLIKA_API gboolean clika_tensor_read_element (ClikaTensor *tensor, const gint64 *index,
                                              ClikaType type, gpointer element, GError **error);

/* "float32[2,2] on cpu: [[1, 2], [3, 4]]", with the middle of long axes left out. Free with
 * g_free(). */
CLIKA_API char *clika_tensor_to_string (ClikaTensor *tensor);

G_END_DECLS
