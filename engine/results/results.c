/* Reading results. */
#include "engine/results/private.h"

ClikaResultsFlags
clika_results_get_flags (const ClikaResults *results)
{
  return results ? results->flags : 0;
}

int
clika_results_get_width (const ClikaResults *results)
{
  return results ? results->width : 0;
}

int
clika_results_get_height (const ClikaResults *results)
{
  return results ? results->height : 0;
}

gboolean
clika_results_have_news (const ClikaResults *results)
{
  return results && (results->events->len > 0 || (results->single.text && *results->single.text) ||
                     (results->single.segment && !results->single.segment->open));
}

gboolean
clika_results_found_something (const ClikaResults *results)
{
  if (!results)
    return FALSE;

  const guint n_classes =
      results->flags & CLIKA_RESULTS_BELOW_THRESHOLD ? 0 : results->classes->len;

  return results->objects->len + n_classes + results->tensors->len > 0 || results->maps->len > 0 ||
         results->single.embedding || clika_results_have_news (results);
}

gboolean
clika_results_have_class_map (const ClikaResults *results)
{
  for (guint i = 0; i < results->maps->len; i++)
    if (clika_results_get_map (results, i)->kind == CLIKA_MAP_CLASSES)
      return TRUE;
  return FALSE;
}

ClikaLabels *
clika_results_get_labels (const ClikaResults *results, guint index)
{
  const gboolean locate = results->flags & CLIKA_RESULTS_OBJECTS || results->single.span ||
                          clika_results_have_class_map (results);

  return locate && index < results->labels->len ? results->labels->pdata[index] : NULL;
}

gboolean
clika_results_has_labels (const ClikaResults *results, const ClikaLabels *labels)
{
  return g_ptr_array_find (results->labels, labels, NULL);
}

const ClikaLabels *
clika_results_find_labels (const ClikaResults *results, const ClikaClass *category)
{
  for (guint i = 0; i < results->labels->len; i++) {
    const ClikaLabels *labels = results->labels->pdata[i];

    if ((guint) category->index < labels->count &&
        labels->names[category->index] == category->label)
      return labels;
  }
  return NULL;
}

#define DEFINE_LIST(Type, one, many)                                                           \
  guint clika_results_get_n_##many (const ClikaResults *results)                               \
  {                                                                                            \
    return results ? results->many->len : 0;                                                   \
  }                                                                                            \
  const Type *clika_results_get_##one (const ClikaResults *results, guint index)               \
  {                                                                                            \
    return results && index < results->many->len ? &g_array_index (results->many, Type, index) \
                                                 : NULL;                                       \
  }

DEFINE_LIST (ClikaObject, object, objects)
DEFINE_LIST (ClikaClass, class, classes)
DEFINE_LIST (ClikaNamedTensor, tensor, tensors)
DEFINE_LIST (ClikaMap, map, maps)
DEFINE_LIST (ClikaCounter, counter, counters)
DEFINE_LIST (ClikaEvent, event, events)

static int
compare_ids (gconstpointer a, gconstpointer b)
{
  const guint first = ((const ClikaObject *) a)->id, second = ((const ClikaObject *) b)->id;

  return (first > second) - (first < second);
}

int
clika_results_find_object (const ClikaResults *results, guint id)
{
  guint index;

  return results && g_array_binary_search (results->objects, &(ClikaObject){.id = id}, compare_ids,
                                           &index)
             ? (int) index
             : -1;
}

const float *
clika_results_get_embedding (const ClikaResults *results, guint *length)
{
  if (length)
    *length = results ? results->single.embedding_length : 0;
  return results ? results->single.embedding : NULL;
}

const char *
clika_results_get_text (const ClikaResults *results)
{
  return results ? results->single.text : NULL;
}

const ClikaSpan *
clika_results_get_span (const ClikaResults *results)
{
  return results ? results->single.span : NULL;
}

const ClikaSegment *
clika_results_get_segment (const ClikaResults *results)
{
  return results ? results->single.segment : NULL;
}

const ClikaSound *
clika_results_get_sound (const ClikaResults *results)
{
  return results ? results->single.sound : NULL;
}
