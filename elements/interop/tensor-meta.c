#include "elements/interop/tensor-meta.h"

#include "elements/interop/analytics.h"
#include "elements/interop/nnstreamer.h"

enum {
  MOST_IN_GROUP = 2,
};

struct ClikaTensorGroup {
  const char *name;
  /* The decoders of these read row-major data, and call it column-major. */
  gboolean called_column_major;
  gboolean has_boxes_in_pixels; /* in the first four rows: the decoder does not scale them */
  struct {
    const char *id;
    guint rank;
    gint64 last; /* the last dimension, or 0 for any */
  } tensors[MOST_IN_GROUP];
};

#define SEGMENTATION "yolo-v8-segmentation-out"
#define ULTRAFACE "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out"

static const ClikaTensorGroup groups[] = {
    {"yolo-v8-out", TRUE, TRUE, {{"yolo-v8-out", 3, 0}}},
    {SEGMENTATION,
     TRUE,
     FALSE,
     {{SEGMENTATION "-detections", 3, 0}, {SEGMENTATION "-protos", 4, 0}}},
    {ULTRAFACE,
     FALSE,
     FALSE,
     {{"ssd-mobilenet-v1-variant-1-out-boxes", 3, 4}, {ULTRAFACE "-scores", 3, 2}}},
    {"classification-generic-out", FALSE, FALSE, {{"classification-generic-out", 2, 0}}},
};

/* GstTensorDataType, less its first member, which Clika lacks. */
static const int type_numbers[] = {
    [CLIKA_TYPE_INT8] = 1,     [CLIKA_TYPE_INT16] = 2,    [CLIKA_TYPE_INT32] = 3,
    [CLIKA_TYPE_INT64] = 4,    [CLIKA_TYPE_UINT8] = 6,    [CLIKA_TYPE_UINT16] = 7,
    [CLIKA_TYPE_UINT32] = 8,   [CLIKA_TYPE_UINT64] = 9,   [CLIKA_TYPE_FLOAT16] = 10,
    [CLIKA_TYPE_FLOAT32] = 11, [CLIKA_TYPE_FLOAT64] = 12, [CLIKA_TYPE_BFLOAT16] = 13,
    [CLIKA_TYPE_BOOL] = 15,
};

/* The last tensor of @results that can be member @index of @group, or NULL. */
static ClikaTensor *
find_member (const ClikaTensorGroup *group, guint index, const ClikaResults *results)
{
  for (guint i = clika_results_get_n_tensors (results); i-- > 0;) {
    ClikaTensor *tensor = clika_results_get_tensor (results, i)->tensor;
    const ClikaTensorForm form = clika_tensor_get_form (tensor);
    const gint64 last = group->tensors[index].last;

    if (form.type == CLIKA_TYPE_FLOAT32 && form.rank == group->tensors[index].rank &&
        form.shape[0] == 1 && (!last || form.shape[form.rank - 1] == last) &&
        (!group->has_boxes_in_pixels || form.shape[1] > 4))
      return tensor;
  }
  return NULL;
}

static GstCaps *
describe_group (const ClikaTensorGroup *group, const ClikaResults *results)
{
  g_autoptr (GString) text = g_string_new (NULL);

  g_string_printf (
      text, "video/x-raw, " CLIKA_TENSORS_FIELD "=(structure)[tensorgroups, %s=(/uniquelist){",
      group->name);
  for (guint i = 0; i < MOST_IN_GROUP && group->tensors[i].id; i++) {
    const ClikaTensor *tensor = find_member (group, i, results);

    if (!tensor)
      return NULL;
    g_string_append_printf (text,
                            "%s(GstCaps)[tensor/strided, tensor-id=(string)%s, "
                            "type=(string)float32, dims-order=(string)%s-major, dims=<",
                            i ? "," : "", group->tensors[i].id,
                            group->called_column_major ? "col" : "row");
    for (guint axis = 0; axis < clika_tensor_get_rank (tensor); axis++)
      g_string_append_printf (text, "%s(int)%" G_GINT64_FORMAT, axis ? "," : "",
                              clika_tensor_get_shape (tensor)[axis]);
    g_string_append (text, ">]");
  }
  return gst_caps_from_string (g_string_append (text, "}]")->str);
}

static gboolean
asks_for (GstCaps *wanted, const ClikaTensorGroup *group)
{
  for (guint i = 0; i < gst_caps_get_size (wanted); i++) {
    const GValue *field =
        gst_structure_get_value (gst_caps_get_structure (wanted, i), CLIKA_TENSORS_FIELD);

    if (field && GST_VALUE_HOLDS_STRUCTURE (field) &&
        gst_structure_has_field (gst_value_get_structure (field), group->name))
      return TRUE;
  }
  return FALSE;
}

GstCaps *
clika_tensor_group_choose (const ClikaResults *results, GstCaps *frame_caps, GstCaps *wanted,
                           const ClikaTensorGroup **group)
{
  for (*group = groups; *group < groups + G_N_ELEMENTS (groups); ++*group) {
    g_autoptr (GstCaps) described =
        asks_for (wanted, *group) ? describe_group (*group, results) : NULL;

    if (described) {
      GstCaps *caps = gst_caps_copy (frame_caps);

      gst_caps_set_value (
          caps, CLIKA_TENSORS_FIELD,
          gst_structure_get_value (gst_caps_get_structure (described, 0), CLIKA_TENSORS_FIELD));
      return caps;
    }
  }
  *group = NULL;
  return NULL;
}

/* Mapping for writing copies the data, which the results share. */
static void
move_boxes (GstBuffer *data, gsize n_boxes, const ClikaFrameMapping *mapping)
{
  const float scales[] = {mapping->scale_x, mapping->scale_y, mapping->scale_x, mapping->scale_y};
  const float offsets[] = {mapping->offset_x, mapping->offset_y, 0, 0};
  GstMapInfo map;

  if ((scales[0] == 1 && scales[1] == 1 && offsets[0] == 0 && offsets[1] == 0) ||
      !gst_buffer_map (data, &map, GST_MAP_READWRITE))
    return;
  for (gsize row = 0; row < G_N_ELEMENTS (scales); row++)
    for (float *value = (float *) map.data + row * n_boxes, *end = value + n_boxes; value < end;
         value++)
      *value = *value * scales[row] + offsets[row];
  gst_buffer_unmap (data, &map);
}

static gpointer
wrap_tensor (const char *id, ClikaTensor *tensor, const ClikaTensorGroup *group,
             const ClikaFrameMapping *mapping)
{
  const ClikaTensorForm form = clika_tensor_get_form (tensor);
  GstBuffer *data = gst_buffer_new ();
  gsize shape[CLIKA_MAX_RANK] = {1};

  for (guint axis = 0; axis < form.rank; axis++)
    shape[axis] = form.shape[axis];
  gst_buffer_append_memory (data, clika_tensor_to_memory (tensor));
  if (group && group->has_boxes_in_pixels)
    move_boxes (data, shape[2], mapping);
  return clika_analytics_get ()->new_tensor (g_quark_from_string (id), type_numbers[form.type],
                                             data, group && group->called_column_major,
                                             MAX (form.rank, 1), shape);
}

void
clika_tensor_meta_add (GstBuffer *buffer, const ClikaResults *results,
                       const ClikaTensorGroup *group, const ClikaFrameMapping *mapping)
{
  const ClikaAnalytics *analytics =
      clika_results_get_n_tensors (results) > 0 ? clika_analytics_get () : NULL;
  if (!analytics || !analytics->new_tensor)
    return;

  GPtrArray *tensors = g_ptr_array_new ();
  for (guint i = 0; group && i < MOST_IN_GROUP && group->tensors[i].id; i++) {
    ClikaTensor *member = find_member (group, i, results);

    if (member)
      g_ptr_array_add (tensors, wrap_tensor (group->tensors[i].id, member, group, mapping));
  }
  for (guint i = 0; !group && i < clika_results_get_n_tensors (results); i++) {
    const ClikaNamedTensor *output = clika_results_get_tensor (results, i);

    if (clika_tensor_get_count (output->tensor) > 0)
      g_ptr_array_add (tensors, wrap_tensor (output->name, output->tensor, NULL, mapping));
  }
  const guint count = tensors->len;
  analytics->set_tensors (analytics->add_tensor_meta (buffer), count,
                          g_ptr_array_free (tensors, FALSE));
}
