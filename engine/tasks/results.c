#include "engine/tasks/results.h"

#include <math.h>

/* Results that nobody refers to wait here, with the room that their arrays have grown to. */
#define POOL_SIZE 256
#define INITIAL_OBJECTS 64
#define INITIAL_KEYPOINTS 320
#define INITIAL_OTHERS 16

struct ClikaResults {
  gatomicrefcount references;
  ClikaResultsFlags flags;
  int width, height;
  GArray *objects;   /* ClikaObject */
  GArray *keypoints; /* ClikaKeypoint, in the order of the objects that point to them */
  GArray *classes;   /* ClikaClass */
  GArray *tensors;   /* ClikaNamedTensor */
  GPtrArray *labels; /* ClikaLabels */
};

static struct {
  GMutex lock;
  ClikaResults *idle[POOL_SIZE];
  guint n_idle;
} pool;

static void
clear_tensor (gpointer data)
{
  clika_tensor_unref (((ClikaNamedTensor *) data)->tensor);
}

static ClikaResults *
allocate (void)
{
  ClikaResults *results = g_new0 (ClikaResults, 1);

  results->objects = g_array_sized_new (FALSE, FALSE, sizeof (ClikaObject), INITIAL_OBJECTS);
  results->keypoints = g_array_sized_new (FALSE, FALSE, sizeof (ClikaKeypoint), INITIAL_KEYPOINTS);
  results->classes = g_array_sized_new (FALSE, FALSE, sizeof (ClikaClass), INITIAL_OTHERS);
  results->tensors = g_array_sized_new (FALSE, FALSE, sizeof (ClikaNamedTensor), INITIAL_OTHERS);
  g_array_set_clear_func (results->tensors, clear_tensor);
  results->labels = g_ptr_array_new_full (INITIAL_OTHERS, (GDestroyNotify) clika_labels_unref);
  return results;
}

static void
destroy (ClikaResults *results)
{
  g_array_unref (results->objects);
  g_array_unref (results->keypoints);
  g_array_unref (results->classes);
  g_array_unref (results->tensors);
  g_ptr_array_unref (results->labels);
  g_free (results);
}

ClikaResults *
clika_results_new (int width, int height, ClikaResultsFlags flags)
{
  g_mutex_lock (&pool.lock);
  ClikaResults *results = pool.n_idle ? g_steal_pointer (&pool.idle[--pool.n_idle]) : NULL;
  g_mutex_unlock (&pool.lock);

  if (!results)
    results = allocate ();
  g_atomic_ref_count_init (&results->references);
  results->flags = flags;
  results->width = width;
  results->height = height;
  return results;
}

ClikaResults *
clika_results_new_skipped (int width, int height)
{
  return clika_results_new (width, height, CLIKA_RESULTS_SKIPPED);
}

ClikaResults *
clika_results_ref (ClikaResults *results)
{
  g_atomic_ref_count_inc (&results->references);
  return results;
}

void
clika_results_unref (ClikaResults *results)
{
  if (!g_atomic_ref_count_dec (&results->references))
    return;

  g_array_set_size (results->objects, 0);
  g_array_set_size (results->keypoints, 0);
  g_array_set_size (results->classes, 0);
  g_array_set_size (results->tensors, 0);
  g_ptr_array_set_size (results->labels, 0);

  g_mutex_lock (&pool.lock);
  if (pool.n_idle < POOL_SIZE)
    pool.idle[pool.n_idle++] = g_steal_pointer (&results);
  g_mutex_unlock (&pool.lock);
  g_clear_pointer (&results, destroy);
}

void
clika_results_add_flags (ClikaResults *results, ClikaResultsFlags flags)
{
  results->flags |= flags;
}

void
clika_results_hold_labels (ClikaResults *results, ClikaLabels *labels)
{
  g_ptr_array_add (results->labels, clika_labels_ref (labels));
}

/* Returns whether the new position is finite. */
static gboolean
move_point (const ClikaAffine *affine, float *x, float *y)
{
  const float new_x = affine->xx * *x + affine->xy * *y + affine->x0;
  const float new_y = affine->yx * *x + affine->yy * *y + affine->y0;

  *x = new_x;
  *y = new_y;
  return isfinite (new_x) && isfinite (new_y);
}

static gboolean
clip_span (float one_end, float other_end, int limit, float *start, float *length)
{
  *start = MAX (MIN (one_end, other_end), 0.0f);
  *length = MIN (MAX (one_end, other_end), (float) limit) - *start;
  return *length > 0;
}

/* Returns the room for @count more keypoints. Growing may move those of the earlier objects. */
static ClikaKeypoint *
grow_keypoints (ClikaResults *results, guint count)
{
  const guint used = results->keypoints->len;
  const guintptr before = (guintptr) results->keypoints->data;

  g_array_set_size (results->keypoints, used + count);
  ClikaKeypoint *first = &g_array_index (results->keypoints, ClikaKeypoint, 0);
  if ((guintptr) first != before)
    for (guint i = 0, offset = 0; i < results->objects->len; i++) {
      ClikaObject *object = &g_array_index (results->objects, ClikaObject, i);
      object->keypoints = object->n_keypoints ? first + offset : NULL;
      offset += object->n_keypoints;
    }
  return first + used;
}

void
clika_results_add_object (ClikaResults *results, const ClikaObject *object,
                          const ClikaAffine *affine)
{
  ClikaObject moved = *object;
  float x1 = object->box.x, x2 = x1 + object->box.width;
  float y1 = object->box.y, y2 = y1 + object->box.height;
  gboolean finite = move_point (affine, &x1, &y1) && move_point (affine, &x2, &y2);

  ClikaKeypoint *keypoints = grow_keypoints (results, object->n_keypoints);
  for (guint i = 0; i < object->n_keypoints; i++) {
    keypoints[i] = object->keypoints[i];
    finite = finite && move_point (affine, &keypoints[i].x, &keypoints[i].y);
  }
  moved.keypoints = object->n_keypoints ? keypoints : NULL;

  if (!finite)
    results->flags |= CLIKA_RESULTS_NON_FINITE;
  if (finite && clip_span (x1, x2, results->width, &moved.box.x, &moved.box.width) &&
      clip_span (y1, y2, results->height, &moved.box.y, &moved.box.height))
    g_array_append_val (results->objects, moved);
  else
    g_array_set_size (results->keypoints, results->keypoints->len - object->n_keypoints);
}

void
clika_results_add_class (ClikaResults *results, const ClikaClass *category)
{
  g_array_append_vals (results->classes, category, 1);
}

void
clika_results_add_tensor (ClikaResults *results, const char *name, ClikaTensor *tensor)
{
  const ClikaNamedTensor named = {name, tensor};

  g_array_append_val (results->tensors, named);
}

static void
append_results (ClikaResults *to, const ClikaResults *from, const ClikaAffine *affine)
{
  to->flags |= from->flags;
  for (guint i = 0; i < from->labels->len; i++)
    clika_results_hold_labels (to, from->labels->pdata[i]);
  for (guint i = 0; i < from->objects->len; i++)
    clika_results_add_object (to, clika_results_get_object (from, i), affine);
  g_array_append_vals (to->classes, from->classes->data, from->classes->len);
  for (guint i = 0; i < from->tensors->len; i++) {
    const ClikaNamedTensor *named = clika_results_get_tensor (from, i);
    clika_results_add_tensor (to, named->name, clika_tensor_ref (named->tensor));
  }
}

static ClikaAffine
stretch (const ClikaResults *results, int width, int height)
{
  return (ClikaAffine){.xx = (float) width / (float) MAX (results->width, 1),
                       .yy = (float) height / (float) MAX (results->height, 1),
                       .width = width,
                       .height = height};
}

ClikaResults *
clika_results_transform (ClikaResults *results, const ClikaAffine *affine)
{
  ClikaResults *moved = clika_results_new (affine->width, affine->height, 0);

  append_results (moved, results, affine);
  return moved;
}

ClikaResults *
clika_results_scale (ClikaResults *results, int width, int height)
{
  if (results->width == width && results->height == height)
    return clika_results_ref (results);

  const ClikaAffine affine = stretch (results, width, height);
  return clika_results_transform (results, &affine);
}

ClikaResults *
clika_results_merge (ClikaResults *earlier, ClikaResults *later)
{
  if (!earlier)
    return clika_results_ref (later);

  const ClikaAffine to_later = stretch (earlier, later->width, later->height);
  const ClikaAffine unchanged = {.xx = 1, .yy = 1};
  ClikaResults *merged = clika_results_transform (earlier, &to_later);
  append_results (merged, later, &unchanged);
  return merged;
}

ClikaResultsFlags
clika_results_get_flags (const ClikaResults *results)
{
  return results->flags;
}

int
clika_results_get_width (const ClikaResults *results)
{
  return results->width;
}

int
clika_results_get_height (const ClikaResults *results)
{
  return results->height;
}

guint
clika_results_get_n_objects (const ClikaResults *results)
{
  return results->objects->len;
}

const ClikaObject *
clika_results_get_object (const ClikaResults *results, guint index)
{
  return index < results->objects->len ? &g_array_index (results->objects, ClikaObject, index)
                                       : NULL;
}

guint
clika_results_get_n_classes (const ClikaResults *results)
{
  return results->classes->len;
}

const ClikaClass *
clika_results_get_class (const ClikaResults *results, guint index)
{
  return index < results->classes->len ? &g_array_index (results->classes, ClikaClass, index)
                                       : NULL;
}

guint
clika_results_get_n_tensors (const ClikaResults *results)
{
  return results->tensors->len;
}

const ClikaNamedTensor *
clika_results_get_tensor (const ClikaResults *results, guint index)
{
  return index < results->tensors->len ? &g_array_index (results->tensors, ClikaNamedTensor, index)
                                       : NULL;
}
