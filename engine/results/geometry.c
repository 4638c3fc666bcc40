/* Adding what has a position, which is taken from one frame to another on the way. */
#include <math.h>
#include <string.h>

#include "engine/results/private.h"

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

/* Replaces @points, structures of @size bytes that begin with x and y, by a moved copy. */
static gboolean
move_points (ClikaResults *results, const ClikaAffine *affine, gconstpointer *points, guint count,
             gsize size)
{
  guint8 *copy = clika_results_duplicate (results, *points, count * size);
  gboolean finite = copy || count == 0;

  for (guint i = 0; finite && i < count; i++) {
    float *position = (float *) (copy + i * size);
    finite = move_point (affine, &position[0], &position[1]);
  }
  *points = copy;
  return finite;
}

static void
move_map (const ClikaResults *results, const ClikaAffine *affine, ClikaMap *map)
{
  const ClikaAffine linear = {
      .xx = affine->xx, .xy = affine->xy, .yx = affine->yx, .yy = affine->yy};
  ClikaAffine *own = &map->to_frame;

  move_point (&linear, &own->xx, &own->yx);
  move_point (&linear, &own->xy, &own->yy);
  move_point (affine, &own->x0, &own->y0);
  own->width = results->width;
  own->height = results->height;
}

static const ClikaMap *
copy_mask (ClikaResults *results, const ClikaMap *mask, const ClikaAffine *affine)
{
  ClikaMap *copy = mask ? clika_results_duplicate (results, mask, sizeof *mask) : NULL;

  if (copy) {
    move_map (results, affine, copy);
    copy->first_class = copy->n_classes = 0;
  }
  return copy;
}

static void
find_corners (const ClikaObject *object, ClikaPoint corners[4])
{
  const ClikaBox *box = &object->unturned;
  const float cosine = cosf (object->angle), sine = sinf (object->angle);

  for (int i = 0; i < 4; i++) {
    const float x = (i == 1 || i == 2 ? 0.5f : -0.5f) * box->width;
    const float y = (i >= 2 ? 0.5f : -0.5f) * box->height;

    corners[i].x = box->x + box->width / 2 + cosine * x - sine * y;
    corners[i].y = box->y + box->height / 2 + sine * x + cosine * y;
  }
}

/* Unequal scaling shears a turned box. Its first side keeps the direction, and it keeps its area.
 */
static void
fit_to_corners (ClikaObject *object, const ClikaPoint corners[4])
{
  const ClikaPoint along = {corners[1].x - corners[0].x, corners[1].y - corners[0].y};
  const ClikaPoint across = {corners[3].x - corners[0].x, corners[3].y - corners[0].y};
  const float width = hypotf (along.x, along.y);
  const float height = width > 0 ? fabsf (along.x * across.y - along.y * across.x) / width : 0;

  object->angle = atan2f (along.y, along.x);
  object->unturned = (ClikaBox){(corners[0].x + corners[2].x - width) / 2,
                                (corners[0].y + corners[2].y - height) / 2, width, height};
}

/* The upright box around @points, clipped to the frame. Returns whether anything is left. */
static gboolean
enclose (const ClikaResults *results, const ClikaPoint *points, guint count, ClikaBox *box)
{
  ClikaPoint least = points[0], most = points[0];

  for (guint i = 1; i < count; i++) {
    least = (ClikaPoint){MIN (least.x, points[i].x), MIN (least.y, points[i].y)};
    most = (ClikaPoint){MAX (most.x, points[i].x), MAX (most.y, points[i].y)};
  }
  box->x = MAX (least.x, 0.0f);
  box->y = MAX (least.y, 0.0f);
  box->width = MIN (most.x, (float) results->width) - box->x;
  box->height = MIN (most.y, (float) results->height) - box->y;
  return box->width > 0 && box->height > 0;
}

/* It becomes empty if nothing of it is left. */
static void
move_seen_box (const ClikaResults *results, const ClikaAffine *affine, ClikaBox *box)
{
  ClikaPoint corners[2] = {{box->x, box->y}, {box->x + box->width, box->y + box->height}};

  if (!move_point (affine, &corners[0].x, &corners[0].y) ||
      !move_point (affine, &corners[1].x, &corners[1].y) || !enclose (results, corners, 2, box))
    *box = (ClikaBox){0};
}

static ClikaObject *
add_object_as (ClikaResults *results, ClikaObject object, guint id, const ClikaAffine *affine)
{
  const ClikaBox box = object.box;
  ClikaPoint corners[4] = {{box.x, box.y}, {box.x + box.width, box.y + box.height}};
  const guint n_corners = object.oriented ? 4 : 2;
  gboolean finite = TRUE;

  if (object.oriented) {
    find_corners (&object, corners);
    if (object.n_polygon == 0) {
      object.polygon = corners;
      object.n_polygon = 4;
    }
  }
  finite &= move_points (results, affine, (gconstpointer *) &object.polygon, object.n_polygon,
                         sizeof (ClikaPoint));
  finite &= move_points (results, affine, (gconstpointer *) &object.keypoints, object.n_keypoints,
                         sizeof (ClikaKeypoint));
  for (guint i = 0; i < n_corners; i++)
    finite &= move_point (affine, &corners[i].x, &corners[i].y);
  if (object.oriented)
    fit_to_corners (&object, corners);

  if (!finite || !isfinite (object.unturned.x + object.unturned.y)) {
    results->flags |= CLIKA_RESULTS_NON_FINITE;
    return NULL;
  }
  if (!enclose (results, corners, n_corners, &object.box))
    return NULL;

  if (object.seen.width > 0)
    move_seen_box (results, affine, &object.seen);
  object.id = results->last_id = id;
  object.mask = copy_mask (results, object.mask, affine);
  if (object.parent && clika_results_find_object (results, object.parent) < 0)
    object.parent = 0;
  g_array_append_val (results->objects, object);
  return clika_results_edit_object (results, results->objects->len - 1);
}

ClikaObject *
clika_results_add_object (ClikaResults *results, const ClikaObject *object,
                          const ClikaAffine *affine)
{
  return add_object_as (results, *object, results->last_id + 1, affine);
}

ClikaObject *
clika_results_edit_object (ClikaResults *results, guint index)
{
  return &g_array_index (results->objects, ClikaObject, index);
}

ClikaMap *
clika_results_add_map (ClikaResults *results, const ClikaMap *map, const ClikaAffine *affine)
{
  ClikaMap moved = *map;

  move_map (results, affine, &moved);
  g_array_append_val (results->maps, moved);
  return &g_array_index (results->maps, ClikaMap, results->maps->len - 1);
}

void
clika_results_add_counter (ClikaResults *results, const ClikaCounter *counter,
                           const ClikaAffine *affine)
{
  ClikaCounter moved = *counter;

  if (move_points (results, affine, (gconstpointer *) &moved.points, moved.n_points,
                   sizeof (ClikaPoint)))
    g_array_append_val (results->counters, moved);
}

/* Their ids follow those in use. The ones without a parent get @parent. */
static void
add_objects_of (ClikaResults *results, const ClikaResults *other, guint parent,
                const ClikaAffine *affine)
{
  const guint first = results->last_id;

  for (guint i = 0; i < other->objects->len; i++) {
    ClikaObject object = *clika_results_get_object (other, i);

    object.parent = object.parent ? first + object.parent : parent;
    add_object_as (results, object, first + object.id, affine);
  }
}

void
clika_results_add_all (ClikaResults *results, ClikaResults *other, const ClikaAffine *affine)
{
  const guint n_classes = results->classes->len;

  clika_results_add_unplaced (results, other);
  add_objects_of (results, other, 0, affine);
  for (guint i = 0; i < other->maps->len; i++)
    clika_results_add_map (results, clika_results_get_map (other, i), affine)->first_class +=
        n_classes;
  for (guint i = 0; i < other->counters->len; i++)
    clika_results_add_counter (results, clika_results_get_counter (other, i), affine);
}

void
clika_results_add_findings (ClikaResults *results, guint index, ClikaResults *findings,
                            const ClikaAffine *affine)
{
  ClikaObject *object = clika_results_edit_object (results, index);
  g_autoptr (ClikaResults) all = clika_results_new (0, 0, 0);

  if (object->findings)
    clika_results_add_unplaced (all, object->findings);
  clika_results_add_unplaced (all, findings);
  all->flags &= CLIKA_RESULTS_CLASSES | CLIKA_RESULTS_TENSORS;
  object->findings = all;
  clika_results_hold (results, all);

  for (guint i = 0; i < findings->maps->len; i++)
    if (clika_results_get_map (findings, i)->kind == CLIKA_MAP_MATTE)
      object->mask = copy_mask (results, clika_results_get_map (findings, i), affine);
  if (findings->flags & CLIKA_RESULTS_OBJECTS)
    clika_results_hold_labels_of (results, findings);
  results->flags |= findings->flags & CLIKA_RESULTS_NON_FINITE;
  add_objects_of (results, findings, object->id, affine);
}

ClikaResults *
clika_results_new_imported (int width, int height, const ClikaObject *objects, guint n_objects)
{
  if (n_objects > 0 && !objects)
    return NULL;

  ClikaResults *results =
      clika_results_new (width, height, CLIKA_RESULTS_OBJECTS | CLIKA_RESULTS_IMPORTED);

  for (guint i = 0; i < n_objects; i++) {
    ClikaObject object = objects[i];
    const char *label = object.category.label;

    if (!label || !g_utf8_validate (label, -1, NULL))
      label = "object";
    object.category.label = clika_results_duplicate (results, label, strlen (label) + 1);
    object.mask = NULL;
    object.findings = NULL;
    object.seen = (ClikaBox){0};
    object.n_polygon = 0;
    if (object.category.label && isfinite (object.category.score))
      add_object_as (results, object, i + 1, &CLIKA_AFFINE_UNCHANGED);
  }
  return results;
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
  if (!results || !affine)
    return NULL;

  ClikaResults *moved = clika_results_new (affine->width, affine->height, 0);

  clika_results_add_all (moved, results, affine);
  return moved;
}

ClikaResults *
clika_results_copy (ClikaResults *results)
{
  const ClikaAffine affine = stretch (results, results->width, results->height);

  return clika_results_transform (results, &affine);
}

ClikaResults *
clika_results_add_tracks (ClikaResults *results, const guint64 *tracks)
{
  if (!results)
    return NULL;
  if (!tracks)
    return results->objects->len > 0 ? NULL : clika_results_ref (results);

  ClikaResults *copy = clika_results_copy (results);

  for (guint i = 0; i < copy->objects->len; i++) {
    ClikaObject *object = clika_results_edit_object (copy, i);

    if (!object->track)
      object->track = tracks[clika_results_find_object (results, object->id)];
  }
  return copy;
}

ClikaResults *
clika_results_scale (ClikaResults *results, int width, int height)
{
  if (!results || (results->width == width && results->height == height))
    return clika_results_ref (results);

  const ClikaAffine affine = stretch (results, width, height);
  return clika_results_transform (results, &affine);
}

ClikaResults *
clika_results_merge (ClikaResults *earlier, ClikaResults *later)
{
  if (!earlier || !later)
    return clika_results_ref (later);

  const ClikaAffine to_later = stretch (earlier, later->width, later->height);
  ClikaResults *merged = clika_results_transform (earlier, &to_later);
  clika_results_add_all (merged, later, &CLIKA_AFFINE_UNCHANGED);
  return merged;
}
