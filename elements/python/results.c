#include <math.h>
#include <string.h>

#include "elements/common/json.h"
#include "elements/python/binding.h"

G_DEFINE_BOXED_TYPE (ClikaResults, clika_results, clika_results_ref, clika_results_unref)
G_DEFINE_BOXED_TYPE (ClikaTensor, clika_tensor, clika_tensor_ref, clika_tensor_unref)

const char *
clika_tensor_get_layout (ClikaTensor *tensor, guint64 *address, gint64 **layout, guint *length)
{
  const ClikaType type = clika_tensor_get_element_type (tensor);
  const guint rank = clika_tensor_get_rank (tensor);

  *address = GPOINTER_TO_SIZE (clika_tensor_get_data (tensor));
  *length = 2 * rank;
  *layout = g_new (gint64, *length);
  for (guint axis = 0; axis < rank; axis++) {
    (*layout)[axis] = clika_tensor_get_shape (tensor)[axis];
    (*layout)[rank + axis] =
        clika_tensor_get_strides (tensor)[axis] * (gint64) clika_type_size (type);
  }
  return clika_type_name (type);
}

ClikaTensor *
clika_results_gather_numbers (ClikaResults *results, GError **error)
{
  const guint count = clika_results_get_n_objects (results);
  ClikaTensor *tensor = clika_tensor_new (CLIKA_TYPE_FLOAT32, 2, (gint64[]){count, 5}, error);

  for (guint i = 0; tensor && i < count; i++) {
    const ClikaObject *object = clika_results_get_object (results, i);
    const float row[] = {object->box.x, object->box.y, object->box.width, object->box.height,
                         object->category.score};

    memcpy ((char *) clika_tensor_get_data (tensor) + i * sizeof row, row, sizeof row);
  }
  return tensor;
}

ClikaTensor *
clika_results_gather_ids (ClikaResults *results, GError **error)
{
  const guint count = clika_results_get_n_objects (results);
  ClikaTensor *tensor = clika_tensor_new (CLIKA_TYPE_INT64, 2, (gint64[]){count, 3}, error);

  for (guint i = 0; tensor && i < count; i++) {
    const ClikaObject *object = clika_results_get_object (results, i);
    const gint64 row[] = {object->category.index, (gint64) object->track,
                          clika_results_find_object (results, object->parent)};

    memcpy ((char *) clika_tensor_get_data (tensor) + i * sizeof row, row, sizeof row);
  }
  return tensor;
}

const char **
clika_results_gather_labels (ClikaResults *results)
{
  const char **labels = g_new0 (const char *, clika_results_get_n_objects (results) + 1);

  for (guint i = 0; i < clika_results_get_n_objects (results); i++)
    labels[i] = clika_results_get_object (results, i)->category.label;
  return labels;
}

static const ClikaObject *
find_object (ClikaResults *results, guint index, GError **error)
{
  const ClikaObject *object = clika_results_get_object (results, index);

  if (!object)
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_INVALID_ARGUMENT,
                 "there is no object %u among %u", index, clika_results_get_n_objects (results));
  return object;
}

static ClikaTensor *
wrap_floats (ClikaResults *results, gconstpointer values, guint rank, const gint64 *shape,
             GError **error)
{
  return clika_tensor_wrap (CLIKA_TYPE_FLOAT32, rank, shape, (gpointer) values,
                            (GDestroyNotify) clika_results_unref, clika_results_ref (results),
                            error);
}

ClikaTensor *
clika_results_ref_keypoints (ClikaResults *results, guint index, GError **error)
{
  const ClikaObject *object = find_object (results, index, error);

  return object ? wrap_floats (results, object->keypoints, 2, (gint64[]){object->n_keypoints, 3},
                               error)
                : NULL;
}

ClikaResults *
clika_results_ref_findings (ClikaResults *results, guint index, GError **error)
{
  const ClikaObject *object = find_object (results, index, error);

  return object && object->findings ? clika_results_ref (object->findings) : NULL;
}

/* Outside @box it is zero. */
static ClikaTensor *
draw (ClikaResults *results, const ClikaMap *map, const ClikaBox *box, GError **error)
{
  const int width = clika_results_get_width (results), height = clika_results_get_height (results);
  const int left = (int) box->x, right = MIN ((int) ceilf (box->x + box->width), width);
  const int top = (int) box->y, bottom = MIN ((int) ceilf (box->y + box->height), height);
  ClikaTensor *tensor = clika_tensor_new (CLIKA_TYPE_UINT8, 2, (gint64[]){height, width}, error);

  if (tensor) {
    guint8 *pixels = memset (clika_tensor_get_data (tensor), 0, clika_tensor_get_size (tensor));
    clika_map_sample (map, left, top, right - left, bottom - top,
                      pixels + (gsize) top * width + left, width);
  }
  return tensor;
}

ClikaTensor *
clika_results_draw_mask (ClikaResults *results, guint index, GError **error)
{
  const ClikaObject *object = find_object (results, index, error);

  return object && object->mask ? draw (results, object->mask, &object->box, error) : NULL;
}

ClikaTensor *
clika_results_draw_map (ClikaResults *results, GError **error)
{
  const ClikaBox whole = {0, 0, (float) clika_results_get_width (results),
                          (float) clika_results_get_height (results)};

  for (guint i = clika_results_get_n_maps (results); i-- > 0;) {
    const ClikaMap *map = clika_results_get_map (results, i);

    if (map->kind == CLIKA_MAP_MATTE || map->kind == CLIKA_MAP_CLASSES)
      return draw (results, map, &whole, error);
  }
  return NULL;
}

ClikaTensor *
clika_results_ref_embedding (ClikaResults *results, GError **error)
{
  guint length;
  const float *values = clika_results_get_embedding (results, &length);

  return values ? wrap_floats (results, values, 1, (gint64[]){length}, error) : NULL;
}

ClikaTensor *
clika_results_ref_tensor (ClikaResults *results, guint index, const char **name)
{
  const ClikaNamedTensor *output = clika_results_get_tensor (results, index);

  *name = output ? output->name : NULL;
  return output ? clika_tensor_ref (output->tensor) : NULL;
}

char *
clika_results_to_json (ClikaResults *results)
{
  GString *json = g_string_new (NULL);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  clika_json_append_line (json, &(ClikaFrameStamp){.segment = &segment, .pts = GST_CLOCK_TIME_NONE},
                          results);
  return g_string_free (json, FALSE);
}
