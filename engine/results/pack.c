/* Results as bytes, for another process on the same machine. One walk serves both ways: each step
 * writes a field, or reads it. */
#include <math.h>
#include <string.h>

#include "engine/core/error.h"
#include "engine/results/private.h"

/* Changes whenever the walk does. */
#define MAGIC 0x324b4c43u

typedef struct {
  GByteArray *written; /* NULL when reading */
  const guint8 *next, *end;
  ClikaResults *results;
  gboolean failed;
} Walk;

#define FIELD(walk, field) pass_bytes (walk, &(field), sizeof (field))
/* @count elements that @pointer leads to. */
#define BLOCK(walk, pointer, count) \
  pass_block (walk, (gconstpointer *) &(pointer), (gsize) (count) * sizeof *(pointer))

static gboolean
require (Walk *walk, gboolean condition)
{
  walk->failed |= !condition;
  return !walk->failed;
}

/* NULL if there are not @size more bytes. */
static gconstpointer
take (Walk *walk, gsize size)
{
  if (!require (walk, size <= (gsize) (walk->end - walk->next)))
    return NULL;
  walk->next += size;
  return walk->next - size;
}

static void
pass_bytes (Walk *walk, gpointer data, gsize size)
{
  if (walk->written && require (walk, size < G_MAXINT - walk->written->len))
    g_byte_array_append (walk->written, data, size);
  else if (data && size > 0 && take (walk, size))
    memcpy (data, walk->next - size, size);
}

static void
pass_block (Walk *walk, gconstpointer *data, gsize size)
{
  if (walk->written) {
    pass_bytes (walk, (gpointer) *data, size);
    return;
  }
  gconstpointer bytes = take (walk, size);
  *data = bytes ? clika_results_duplicate (walk->results, bytes, size) : NULL;
  require (walk, *data || size == 0);
}

/* Returns the count that was written or read. Each thing counted takes a byte at least. */
static guint
pass_count (Walk *walk, guint count)
{
  FIELD (walk, count);
  return require (walk, walk->written || count <= (gsize) (walk->end - walk->next)) ? count : 0;
}

static void
pass_text (Walk *walk, const char **text)
{
  const guint size = pass_count (walk, walk->written && *text ? strlen (*text) + 1 : 0);

  BLOCK (walk, *text, size);
  if (!walk->written &&
      !require (walk, *text && !(*text)[size - 1] && g_utf8_validate (*text, -1, NULL)))
    *text = "";
}

static void
pass_class (Walk *walk, gpointer data)
{
  ClikaClass *category = data;

  pass_text (walk, &category->label);
  FIELD (walk, category->index);
  FIELD (walk, category->score);
  require (walk, isfinite (category->score));
}

/* The elements from the map's first to its last. */
static guint64
measure_map (Walk *walk, const ClikaMap *map)
{
  const gint64 counts[] = {map->width, map->height, MAX (map->channels, 1)};
  const gint64 strides[] = {map->column_stride, map->row_stride, map->channel_stride};
  guint64 last = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++)
    if (require (walk, counts[i] > 0 && counts[i] <= CLIKA_FRAME_MAX_SIZE &&
                           (guint64) strides[i] <= G_MAXUINT32))
      last += (counts[i] - 1) * strides[i];
  return last + 1;
}

static void
pass_map (Walk *walk, gpointer data)
{
  ClikaMap *map = data;

  FIELD (walk, map->kind);
  FIELD (walk, map->type);
  pass_bytes (walk, &map->width, sizeof *map - offsetof (ClikaMap, width));
  require (walk, map->kind == CLIKA_MAP_PICTURE
                     ? map->type == CLIKA_TYPE_UINT8 || map->type == CLIKA_TYPE_FLOAT32
                     : map->type ==
                           (map->kind == CLIKA_MAP_DEPTH ? CLIKA_TYPE_FLOAT32 : CLIKA_TYPE_UINT8));
  require (walk, (guint64) map->first_class + map->n_classes <= walk->results->classes->len);
  pass_block (walk, &map->data, measure_map (walk, map) * clika_type_size (map->type));
}

/* A damaged shape must not cost more memory than the bytes that are left. */
static ClikaTensor *
make_room (Walk *walk, ClikaType type, guint rank, const gint64 *shape)
{
  double size = (double) clika_type_size (type);

  for (guint axis = 0; axis < rank; axis++)
    size *= (double) shape[axis];
  ClikaTensor *tensor =
      size <= (double) (walk->end - walk->next) ? clika_tensor_new (type, rank, shape, NULL) : NULL;
  if (require (walk, tensor != NULL))
    g_ptr_array_add (walk->results->held_tensors, tensor);
  return tensor;
}

static void
pass_tensor (Walk *walk, gpointer data)
{
  ClikaNamedTensor *named = data;
  ClikaType type = walk->written ? clika_tensor_get_element_type (named->tensor) : CLIKA_TYPE_NONE;
  const gint64 *shape = walk->written ? clika_tensor_get_shape (named->tensor) : NULL;
  const guint rank = pass_count (walk, walk->written ? clika_tensor_get_rank (named->tensor) : 0);

  pass_text (walk, &named->name);
  FIELD (walk, type);
  BLOCK (walk, shape, rank);
  if (!walk->written && !walk->failed)
    named->tensor = make_room (walk, type, rank, shape);
  if (!walk->failed)
    pass_bytes (walk, clika_tensor_get_data (named->tensor), clika_tensor_get_size (named->tensor));
}

static void
pass_counter (Walk *walk, gpointer data)
{
  ClikaCounter *counter = data;

  pass_text (walk, &counter->name);
  FIELD (walk, counter->is_zone);
  FIELD (walk, counter->n_points);
  require (walk, counter->n_points >= 2);
  BLOCK (walk, counter->points, counter->n_points);
  FIELD (walk, counter->in);
  FIELD (walk, counter->out);
  FIELD (walk, counter->occupancy);
}

static void
pass_event (Walk *walk, gpointer data)
{
  ClikaEvent *event = data;

  FIELD (walk, event->type);
  require (walk, event->type <= CLIKA_EVENT_LEAVE);
  pass_text (walk, &event->name);
  pass_text (walk, &event->label);
  FIELD (walk, event->track);
  FIELD (walk, event->inwards);
  FIELD (walk, event->dwell);
}

/* Writing changes nothing, and reading appends zeroed elements and fills them. */
static void
pass_array (Walk *walk, GArray *array, void (*pass) (Walk *, gpointer))
{
  const guint size = g_array_get_element_size (array);

  for (guint i = 0, count = pass_count (walk, array->len); i < count && !walk->failed; i++) {
    if (!walk->written)
      memset (g_array_set_size (array, i + 1)->data + (gsize) i * size, 0, size);
    pass (walk, array->data + (gsize) i * size);
  }
}

static void
pass_findings (Walk *walk, ClikaResults *results)
{
  ClikaResults *outer = walk->results;

  walk->results = results;
  FIELD (walk, results->flags);
  pass_array (walk, results->classes, pass_class);
  pass_array (walk, results->tensors, pass_tensor);
  if (pass_count (walk, results->single.text != NULL))
    pass_text (walk, &results->single.text);
  FIELD (walk, results->single.embedding_length);
  BLOCK (walk, results->single.embedding, results->single.embedding_length);
  walk->results = outer;
}

static void
pass_object (Walk *walk, gpointer data)
{
  ClikaObject *object = data;

  pass_class (walk, &object->category);
  FIELD (walk, object->box);
  FIELD (walk, object->id);
  FIELD (walk, object->parent);
  FIELD (walk, object->n_keypoints);
  BLOCK (walk, object->keypoints, object->n_keypoints);
  FIELD (walk, object->n_polygon);
  BLOCK (walk, object->polygon, object->n_polygon);
  FIELD (walk, object->oriented);
  FIELD (walk, object->unturned);
  FIELD (walk, object->angle);
  FIELD (walk, object->track);
  FIELD (walk, object->predicted);
  FIELD (walk, object->seen);

  if (pass_count (walk, object->mask != NULL)) {
    if (!walk->written)
      object->mask = clika_results_duplicate (walk->results, &(ClikaMap){0}, sizeof (ClikaMap));
    if (require (walk, object->mask != NULL))
      pass_map (walk, (gpointer) object->mask);
    require (walk, walk->failed || object->mask->kind == CLIKA_MAP_MATTE);
  }
  if (pass_count (walk, object->findings != NULL)) {
    if (!walk->written) {
      object->findings = clika_results_new (0, 0, 0);
      g_ptr_array_add (walk->results->held_results, object->findings);
    }
    if (require (walk, object->findings != NULL))
      pass_findings (walk, object->findings);
  }
  if (!walk->written &&
      require (walk, object->id > walk->results->last_id && object->id < G_MAXINT))
    walk->results->last_id = object->id;
}

static void
pass_choice (Walk *walk, ClikaLabels *labels)
{
  if (!pass_count (walk, labels->wanted != NULL))
    return;
  if (!walk->written)
    labels->wanted = g_new0 (guint8, labels->count);
  pass_bytes (walk, labels->wanted, labels->count);
}

/* They tell the other process what was looked for. */
static void
pass_labels (Walk *walk)
{
  guint n_tables = 0;

  while (walk->written && clika_results_get_labels (walk->results, n_tables))
    n_tables++;
  n_tables = pass_count (walk, n_tables);
  for (guint table = 0; table < n_tables && !walk->failed; table++) {
    const ClikaLabels *labels =
        walk->written ? clika_results_get_labels (walk->results, table) : NULL;
    GPtrArray *names = labels ? NULL : g_ptr_array_new ();

    for (guint i = 0, count = pass_count (walk, labels ? labels->count : 0);
         i < count && !walk->failed; i++) {
      const char *name = labels ? labels->names[i] : NULL;

      pass_text (walk, &name);
      if (names)
        g_ptr_array_add (names, g_strdup (name));
    }
    if (names)
      g_ptr_array_add (walk->results->labels, clika_labels_new (names));
    pass_choice (walk, walk->results->labels->pdata[table]);
  }
}

static void
pass_results (Walk *walk)
{
  ClikaResults *results = walk->results;
  guint32 magic = MAGIC;

  FIELD (walk, magic);
  FIELD (walk, results->width);
  FIELD (walk, results->height);
  require (walk, magic == MAGIC && results->width >= 0 && results->height >= 0);
  pass_findings (walk, results);
  pass_array (walk, results->objects, pass_object);
  pass_array (walk, results->maps, pass_map);
  pass_array (walk, results->counters, pass_counter);
  pass_array (walk, results->events, pass_event);
  pass_labels (walk);

  BLOCK (walk, results->single.span, pass_count (walk, results->single.span != NULL));
  if (pass_count (walk, results->single.segment != NULL)) {
    ClikaSegment segment = walk->written ? *results->single.segment : (ClikaSegment){0};

    pass_class (walk, &segment.category);
    FIELD (walk, segment.span);
    FIELD (walk, segment.open);
    if (!walk->written)
      clika_results_set_segment (results, &segment);
  }
}

GBytes *
clika_results_pack (ClikaResults *results)
{
  if (!results)
    return NULL;

  Walk walk = {.written = g_byte_array_new (), .results = results};

  pass_results (&walk);
  g_autoptr (GBytes) bytes = g_byte_array_free_to_bytes (walk.written);
  return walk.failed ? NULL : g_steal_pointer (&bytes);
}

ClikaResults *
clika_results_unpack (gconstpointer data, gsize size, GError **error)
{
  if (!CLIKA_GIVEN (data, error))
    return NULL;

  g_autoptr (ClikaResults) read = clika_results_new (0, 0, 0);
  Walk walk = {.next = data, .end = (const guint8 *) data + size, .results = read};

  pass_results (&walk);
  if (walk.failed || walk.next != walk.end) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "the results are damaged, or from another version of Clika");
    return NULL;
  }
  /* Copying checks every position. */
  return clika_results_copy (read);
}
