/* Sequences of tensors. One that is made by appending shares its list with the shorter ones before
 * it, so that a loop builds it in linear time. */
#include <clika/queue.h>
#include <clika/views.h>
#include <stdlib.h>

#include "engine/core/error.h"
#include "engine/core/memory.h"
#include "engine/core/tensor-parts.h"

/* An atomic GRcBox. Each sequence is some of its first items. */
typedef struct {
  ClikaTensor **items;
  gint length; /* atomic */
  gsize capacity;
} List;

static void
list_clear (gpointer data)
{
  List *list = data;

  for (gint i = 0; i < list->length; i++)
    clika_tensor_unref (list->items[i]);
  free (list->items);
}

static void
list_unref (gpointer list)
{
  g_atomic_rc_box_release_full (list, list_clear);
}

static List *
list_new (ClikaTensor *const *items, gint length, gsize capacity, GError **error)
{
  ClikaTensor **kept = clika_memory_allocate (capacity * sizeof (gpointer), error);

  if (!kept)
    return NULL;
  for (gint i = 0; i < length; i++)
    kept[i] = clika_tensor_ref (items[i]);

  List *list = g_atomic_rc_box_new (List);
  *list = (List){kept, length, capacity};
  return list;
}

/* Takes @list, which may be NULL. */
static ClikaTensor *
wrap_list (List *list, gint64 count)
{
  ClikaTensor *sequence =
      list ? clika_tensor_wrap (CLIKA_TYPE_UINT8, 1, &count, list->items, list_unref, list, NULL)
           : NULL;

  if (sequence)
    sequence->type = CLIKA_TYPE_SEQUENCE;
  return sequence;
}

static gboolean
check_item (const ClikaTensor *item, const ClikaTensor *first, guint index, GError **error)
{
  if (index >= CLIKA_MAX_SEQUENCE)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "a sequence has more than %d items",
                       CLIKA_MAX_SEQUENCE);
  return (clika_type_size (clika_tensor_get_element_type (item)) > 0 &&
          item->type == first->type) ||
         CLIKA_FAIL (error, TYPE_MISMATCH,
                     "a sequence holds tensors of one type, and item %u does not fit", index);
}

ClikaTensor *
clika_tensor_new_sequence (ClikaTensor *const *items, guint count, GError **error)
{
  if (count > 0 && !CLIKA_GIVEN (items, error))
    return NULL;
  for (guint i = 0; i < count; i++)
    if (!clika_tensor_wait (items[i], error) || !check_item (items[i], items[0], i, error))
      return NULL;

  g_autoptr (ClikaTensor) sequence =
      wrap_list (list_new (items, (gint) count, count, error), count);
  for (guint i = 0; sequence && i < count; i++) {
    ClikaTensor **item = (ClikaTensor **) sequence->data + i;
    g_autoptr (ClikaTensor) given = *item;

    if (!(*item = clika_tensor_to_dense (given, error)))
      return NULL;
  }
  return g_steal_pointer (&sequence);
}

ClikaTensor *
clika_sequence_append (const ClikaTensor *sequence, ClikaTensor *item, GError **error)
{
  List *list = sequence->user_data;
  gint count = (gint) sequence->count;

  if (!check_item (item, count > 0 ? list->items[0] : item, count, error))
    return NULL;
  if ((gsize) count < list->capacity &&
      g_atomic_int_compare_and_exchange (&list->length, count, count + 1))
    list = g_atomic_rc_box_acquire (list);
  else if ((list = list_new (list->items, count, 2 * (gsize) count + 1, error)))
    list->length++;
  else
    return NULL;
  list->items[count] = clika_tensor_ref (item);
  return wrap_list (list, count + 1);
}

ClikaTensor *
clika_tensor_get_item (const ClikaTensor *sequence, gint64 index)
{
  return clika_tensor_get_element_type (sequence) == CLIKA_TYPE_SEQUENCE && index >= 0 &&
                 index < sequence->count
             ? ((ClikaTensor **) sequence->data)[index]
             : NULL;
}
