#include "engine/core/tensor.h"

#include <clika/queue.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/core/memory.h"
#include "engine/core/tensor-parts.h"

/* A result up to this size shares one block with its tensor. */
#define MAX_INLINE_BYTES ((gsize) 64 << 10)

char *
clika_format_shape (guint rank, const gint64 *shape)
{
  GString *text = g_string_new ("[");
  for (guint axis = 0; shape && axis < rank; axis++) {
    if (axis > 0)
      g_string_append_c (text, ',');
    if (shape[axis] < 0)
      g_string_append_c (text, '?');
    else
      g_string_append_printf (text, "%" G_GINT64_FORMAT, shape[axis]);
  }
  return g_string_free (g_string_append_c (text, ']'), FALSE);
}

gboolean
clika_count_elements (ClikaType type, guint rank, const gint64 *shape, gint64 *count,
                      GError **error)
{
  gint64 bytes = (gint64) clika_type_size (type);

  if (bytes == 0)
    return CLIKA_FAIL (error, UNSUPPORTED, "element type %d is not supported", type);
  if (rank > CLIKA_MAX_RANK)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "a tensor has %u axes; the limit is %d", rank,
                       CLIKA_MAX_RANK);

  if (rank > 0 && !CLIKA_GIVEN (shape, error))
    return FALSE;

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

static void
set_shape (ClikaTensor *tensor, ClikaType type, guint rank, const gint64 *shape)
{
  gint64 count = 1;

  for (guint axis = rank; axis-- > 0;) {
    tensor->strides[axis] = count;
    count *= tensor->shape[axis] = shape[axis];
  }
  tensor->type = type;
  tensor->rank = rank;
  tensor->count = count;
}

void
clika_tensor_init (ClikaTensor *tensor, ClikaType type, guint rank, const gint64 *shape)
{
  static const ClikaTensor blank = {.references = 1};

  memcpy (tensor, &blank, sizeof blank);
  set_shape (tensor, type, rank, shape);
}

ClikaTensor *
clika_tensor_new_bare (ClikaType type, guint rank, const gint64 *shape, GError **error)
{
  gint64 count;

  if (!clika_count_elements (type, rank, shape, &count, error))
    return NULL;

  ClikaTensor *tensor = g_new (ClikaTensor, 1);
  clika_tensor_init (tensor, type, rank, shape);
  return tensor;
}

void
clika_tensor_set_strides (ClikaTensor *tensor, const gint64 *strides)
{
  gint64 dense = 1;

  for (guint axis = tensor->rank; axis-- > 0; dense *= tensor->shape[axis]) {
    gboolean matters = tensor->count > 0 && tensor->shape[axis] > 1;

    tensor->strides[axis] = matters ? strides[axis] : dense;
    tensor->is_strided |= tensor->strides[axis] != dense;
  }
}

void
clika_tensor_set_base (ClikaTensor *tensor, ClikaTensor *source)
{
  tensor->is_read_only = source->is_read_only;
  tensor->holding = CLIKA_HELD_BY_BASE;
  tensor->base = clika_tensor_ref (source->holding == CLIKA_HELD_BY_BASE ? source->base : source);
}

void
clika_tensor_set_wrapped (ClikaTensor *tensor, ClikaLedger *ledger, gsize size)
{
  tensor->holding = CLIKA_HELD_BY_CALLER;
  tensor->ledger = ledger;
  tensor->capacity = size;
  ledger->wrapped_bytes += size;
  ledger->wrapped_allocations++;
}

ClikaTensor *
clika_tensor_new_borrowed (ClikaType type, guint rank, const gint64 *shape, gpointer data,
                           GDestroyNotify release, gpointer user_data, GError **error)
{
  ClikaTensor *tensor = clika_tensor_new_bare (type, rank, shape, error);

  if (!tensor) {
    if (release)
      release (user_data);
    return NULL;
  }
  tensor->data = data;
  tensor->release = release;
  tensor->user_data = user_data;
  return tensor;
}

ClikaTensor *
clika_tensor_wrap (ClikaType type, guint rank, const gint64 *shape, gpointer data,
                   GDestroyNotify release, gpointer user_data, GError **error)
{
  ClikaTensor *tensor =
      clika_tensor_new_borrowed (type, rank, shape, data, release, user_data, error);

  if (tensor)
    clika_tensor_set_wrapped (tensor, &clika_system_ledger, clika_tensor_get_size (tensor));
  return tensor;
}

ClikaTensor *
clika_tensor_new_in (ClikaAllocator *allocator, ClikaType type, guint rank, const gint64 *shape,
                     GError **error)
{
  g_autoptr (ClikaTensor) tensor = clika_tensor_new_bare (type, rank, shape, error);

  if (!tensor)
    return NULL;
  tensor->holding = CLIKA_HELD_BY_ALLOCATOR;
  tensor->allocator = clika_allocator_ref (allocator);
  return clika_tensor_reserve (tensor, error) ? g_steal_pointer (&tensor) : NULL;
}

ClikaTensor *
clika_tensor_new (ClikaType type, guint rank, const gint64 *shape, GError **error)
{
  return clika_tensor_new_in (NULL, type, rank, shape, error);
}

ClikaTensor *
clika_tensor_new_result (ClikaAllocator *allocator, ClikaType type, guint rank, const gint64 *shape,
                         GError **error)
{
  gint64 count;

  if (allocator)
    return clika_tensor_new_in (allocator, type, rank, shape, error);
  if (!clika_count_elements (type, rank, shape, &count, error))
    return NULL;

  gsize size = count * clika_type_size (type);
  gboolean is_inline = size <= MAX_INLINE_BYTES;
  char *data = is_inline ? NULL : clika_cache_allocate (size, error);
  if (!is_inline && !data)
    return NULL;

  ClikaTensor *tensor = g_malloc (sizeof *tensor + (is_inline ? size + CLIKA_ALIGNMENT : 0));
  clika_tensor_init (tensor, type, rank, shape);
  if (is_inline) {
    data = (char *) (tensor + 1);
    data += -GPOINTER_TO_SIZE (data) % CLIKA_ALIGNMENT;
    clika_ledger_add (&clika_system_ledger, size, size);
  }
  tensor->holding = is_inline ? CLIKA_HELD_INLINE : CLIKA_HELD_BY_CACHE;
  tensor->data = data;
  tensor->capacity = size;
  return tensor;
}

gboolean
clika_tensor_reserve (ClikaTensor *tensor, GError **error)
{
  if (!tensor->data && tensor->holding == CLIKA_HELD_BY_ALLOCATOR) {
    tensor->capacity = clika_tensor_get_size (tensor);
    tensor->data = clika_allocator_allocate (tensor->allocator, tensor->capacity, error);
    return tensor->data != NULL;
  }
  return TRUE;
}

gboolean
clika_tensor_resize (ClikaTensor *tensor, ClikaType type, guint rank, const gint64 *shape,
                     gsize kept_bytes, GError **error)
{
  gint64 count;

  if (!clika_count_elements (type, rank, shape, &count, error))
    return FALSE;

  gsize size = count * clika_type_size (type);
  if (size > tensor->capacity) {
    gsize capacity = clika_memory_grow (tensor->capacity, size);
    gpointer data = clika_allocator_allocate (tensor->allocator, capacity, error);

    if (!data)
      return FALSE;
    memcpy (data, tensor->data, kept_bytes);
    clika_allocator_free (tensor->allocator, tensor->data, tensor->capacity);
    tensor->data = data;
    tensor->capacity = capacity;
  }
  set_shape (tensor, type, rank, shape);
  return TRUE;
}

/* Whether there is a tensor, once any work on it has ended. */
static inline gboolean
await (const ClikaTensor *tensor)
{
  if (G_UNLIKELY (tensor && tensor->promise))
    clika_tensor_wait (tensor, NULL);
  return tensor != NULL;
}

ClikaTensor *
clika_tensor_cast_plainly (ClikaTensor *tensor, ClikaType type, GError **error)
{
  if (tensor->type == type)
    return clika_tensor_ref (tensor);

  ClikaTensor *result = clika_tensor_new (type, tensor->rank, tensor->shape, error);
  if (result)
    clika_elements_convert (type, result->data, tensor->type, clika_tensor_get_data (tensor),
                            tensor->count);
  return result;
}

ClikaTensor *
clika_tensor_ref (ClikaTensor *tensor)
{
  if (tensor)
    tensor->references++;
  return tensor;
}

static void
free_elements (ClikaTensor *tensor)
{
  switch (tensor->holding) {
  case CLIKA_HELD_BY_ALLOCATOR:
    clika_allocator_free (tensor->allocator, tensor->data, tensor->capacity);
    clika_allocator_unref (tensor->allocator);
    break;
  case CLIKA_HELD_BY_CACHE:
    clika_cache_free (tensor->data, tensor->capacity);
    break;
  case CLIKA_HELD_INLINE:
    clika_ledger_remove (&clika_system_ledger, tensor->capacity, tensor->capacity);
    break;
  case CLIKA_HELD_BY_CALLER:
    tensor->ledger->wrapped_bytes -= tensor->capacity;
    tensor->ledger->wrapped_allocations--;
    break;
  case CLIKA_HELD_BY_BASE:
    clika_tensor_unref (tensor->base);
    break;
  case CLIKA_HELD_BY_DEVICE:
  case CLIKA_HELD_OTHERWISE:
    break;
  }
  if (tensor->release)
    tensor->release (tensor->user_data);
}

void
clika_tensor_unref (ClikaTensor *tensor)
{
  /* Nobody can take a reference while the last one is being dropped. */
  if (!tensor || (tensor->references > 1 && --tensor->references > 0))
    return;
  if (tensor->store || tensor->was_deferred)
    clika_tensor_unload (tensor);
  free_elements (tensor);
  g_clear_pointer (&tensor->promise, clika_promise_free);
  g_free (tensor);
}

gboolean
clika_tensor_is_exclusive (const ClikaTensor *tensor)
{
  return tensor->references == 1;
}

void
clika_tensor_move (ClikaTensor *tensor, gpointer data)
{
  tensor->data = data;
}

gboolean
clika_tensor_is_tight (const ClikaTensor *tensor)
{
  return tensor->holding != CLIKA_HELD_BY_CALLER && tensor->capacity > 0 &&
         tensor->capacity == clika_tensor_get_size (tensor);
}

gboolean
clika_tensor_has_shape (const ClikaTensor *tensor, guint rank, const gint64 *shape)
{
  return tensor->rank == rank && memcmp (tensor->shape, shape, rank * sizeof *shape) == 0;
}

ClikaType
clika_tensor_get_element_type (const ClikaTensor *tensor)
{
  return await (tensor) ? tensor->type : CLIKA_TYPE_NONE;
}

guint
clika_tensor_get_rank (const ClikaTensor *tensor)
{
  return await (tensor) ? tensor->rank : 0;
}

const gint64 *
clika_tensor_get_shape (const ClikaTensor *tensor)
{
  return await (tensor) ? tensor->shape : NULL;
}

gint64
clika_tensor_get_count (const ClikaTensor *tensor)
{
  return await (tensor) ? tensor->count : 0;
}

gsize
clika_tensor_get_size (const ClikaTensor *tensor)
{
  return await (tensor) ? tensor->count * clika_type_size (tensor->type) : 0;
}

gpointer
clika_tensor_get_data (const ClikaTensor *tensor)
{
  if (!await (tensor))
    return NULL;
  if (G_UNLIKELY (tensor->store))
    clika_tensor_load ((ClikaTensor *) tensor);
  return tensor->data;
}

const gint64 *
clika_tensor_get_strides (const ClikaTensor *tensor)
{
  return await (tensor) ? tensor->strides : NULL;
}

gboolean
clika_tensor_is_dense (const ClikaTensor *tensor)
{
  return await (tensor) && !tensor->is_strided;
}
