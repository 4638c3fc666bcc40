#include "elements/interop/nnstreamer.h"

#include <string.h>

#define FAIL(error, ...) \
  (g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, __VA_ARGS__), FALSE)

/* The header of a flexible tensor, in 32-bit words. */
#define HEADER_MAGIC 0xfeedcced
enum {
  HEADER_SIZE = 128,
  HEADER_TYPE = 2,
  HEADER_DIMENSIONS = 3,
  MOST_DIMENSIONS = 16,
};

/* In NNStreamer's order. */
static const ClikaType types[] = {
    CLIKA_TYPE_INT32, CLIKA_TYPE_UINT32, CLIKA_TYPE_INT16,   CLIKA_TYPE_UINT16,
    CLIKA_TYPE_INT8,  CLIKA_TYPE_UINT8,  CLIKA_TYPE_FLOAT64, CLIKA_TYPE_FLOAT32,
    CLIKA_TYPE_INT64, CLIKA_TYPE_UINT64, CLIKA_TYPE_FLOAT16,
};

static ClikaType
find_type (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if (g_ascii_strcasecmp (name, clika_type_name (types[i])) == 0)
      return types[i];
  return CLIKA_TYPE_NONE;
}

/* @dimensions end at the first 0. */
static gboolean
set_shape (ClikaTensorForm *form, const guint32 dimensions[MOST_DIMENSIONS], GError **error)
{
  form->rank = 0;
  for (guint i = 0; i < MOST_DIMENSIONS && dimensions[i] > 0; i++)
    if (dimensions[i] > 1)
      form->rank = i + 1;
  if (dimensions[0] == 0 || form->rank > CLIKA_MAX_RANK)
    return FAIL (error, "A tensor of the stream is empty, or has more than %d dimensions",
                 CLIKA_MAX_RANK);
  for (guint axis = 0; axis < form->rank; axis++)
    form->shape[axis] = dimensions[form->rank - 1 - axis];
  return TRUE;
}

static gboolean
parse_form (ClikaTensorForm *form, char *type, const char *text, GError **error)
{
  g_auto (GStrv) numbers = g_strsplit (text, ":", MOST_DIMENSIONS);
  guint32 dimensions[MOST_DIMENSIONS] = {0};

  form->type = find_type (g_strstrip (type));
  if (!form->type)
    return FAIL (error, "The stream has tensors of the unknown type '%s'", type);
  for (guint i = 0; numbers[i]; i++) {
    guint64 number;

    if (!g_ascii_string_to_unsigned (g_strstrip (numbers[i]), 10, 0, G_MAXUINT32, &number, NULL))
      return FAIL (error, "The stream's dimensions '%s' are not of the form 3:224:224:1", text);
    dimensions[i] = number;
  }
  return set_shape (form, dimensions, error);
}

gboolean
clika_tensors_info_from_structure (ClikaTensorsInfo *info, const GstStructure *structure,
                                   GError **error)
{
  const char *type_list = gst_structure_get_string (structure, "types");
  const char *dimension_list = gst_structure_get_string (structure, "dimensions");

  *info = (ClikaTensorsInfo){
      .flexible = g_strcmp0 (gst_structure_get_string (structure, "format"), "flexible") == 0};
  if (info->flexible)
    return TRUE;
  if (!type_list || !dimension_list)
    return FAIL (error, "The caps of " CLIKA_TENSORS_TYPE " need types and dimensions, as strings");

  /* NNStreamer takes a full stop for a comma, which gst-launch-1.0 would need escaped. */
  g_auto (GStrv) type_names = g_strsplit_set (type_list, ",.", -1);
  g_auto (GStrv) dimensions = g_strsplit_set (dimension_list, ",.", -1);
  info->count = g_strv_length (type_names);
  if (info->count != g_strv_length (dimensions) || info->count - 1 >= CLIKA_MAX_STREAM_TENSORS)
    return FAIL (
        error,
        "The stream has %u types and %u dimensions; there must be as many of each, from 1 to %d",
        info->count, g_strv_length (dimensions), CLIKA_MAX_STREAM_TENSORS);
  for (guint i = 0; i < info->count; i++)
    if (!parse_form (&info->forms[i], type_names[i], dimensions[i], error))
      return FALSE;
  return TRUE;
}

static GstCaps *
ask_peer (GstPad *src_pad)
{
  static GstStaticCaps any_tensors = GST_STATIC_CAPS (CLIKA_TENSORS_OUT_CAPS);
  g_autoptr (GstCaps) filter = gst_static_caps_get (&any_tensors);

  return gst_pad_peer_query_caps (src_pad, filter);
}

gboolean
clika_pad_needs_tensors (GstPad *src_pad, GstCaps *media)
{
  g_autoptr (GstCaps) possible = gst_pad_peer_query_caps (src_pad, media);
  g_autoptr (GstCaps) tensors = gst_caps_is_empty (possible) ? ask_peer (src_pad) : NULL;

  return tensors && !gst_caps_is_empty (tensors);
}

/* Takes over the types and dimensions of the peer, if they mean the same as those of @caps. */
static void
spell_as_peer (GstCaps *caps, GstPad *src_pad)
{
  g_autoptr (GstCaps) asked = ask_peer (src_pad);
  ClikaTensorsInfo own, theirs;

  if (gst_caps_get_size (asked) == 0)
    return;
  g_autoptr (GstStructure) wish = gst_structure_copy (gst_caps_get_structure (asked, 0));
  gst_structure_fixate (wish);
  if (!gst_structure_has_field (wish, "types"))
    gst_structure_set_value (wish, "types",
                             gst_structure_get_value (gst_caps_get_structure (caps, 0), "types"));
  if (clika_tensors_info_from_structure (&own, gst_caps_get_structure (caps, 0), NULL) &&
      clika_tensors_info_from_structure (&theirs, wish, NULL) &&
      clika_tensors_info_equal (&own, &theirs)) {
    gst_caps_set_value (caps, "types", gst_structure_get_value (wish, "types"));
    gst_caps_set_value (caps, "dimensions", gst_structure_get_value (wish, "dimensions"));
  }
}

gboolean
clika_tensors_info_from_wish (ClikaTensorsInfo *info, const GstStructure *wish, const char *type)
{
  g_autoptr (GstStructure) asked = gst_structure_copy (wish);

  if (!gst_structure_has_field (asked, "types"))
    gst_structure_set (asked, "types", G_TYPE_STRING, type, NULL);
  gst_structure_fixate (asked);
  return clika_tensors_info_from_structure (info, asked, NULL) && !info->flexible;
}

gboolean
clika_tensors_info_equal (const ClikaTensorsInfo *a, const ClikaTensorsInfo *b)
{
  return a->count == b->count && memcmp (a->forms, b->forms, a->count * sizeof *a->forms) == 0;
}

GstCaps *
clika_tensors_info_to_caps (const ClikaTensorsInfo *info, int rate_n, int rate_d, GstPad *src_pad,
                            GError **error)
{
  g_autoptr (GString) type_list = g_string_new (NULL), dimensions = g_string_new (NULL);

  for (guint i = 0; i < info->count; i++) {
    const ClikaTensorForm *form = &info->forms[i];
    const char *type =
        clika_type_name (form->type == CLIKA_TYPE_BOOL ? CLIKA_TYPE_UINT8 : form->type);

    if (!find_type (type)) {
      (void) FAIL (error, CLIKA_TENSORS_TYPE " cannot carry %s", type);
      return NULL;
    }
    g_string_append_printf (type_list, ",%s", type);
    for (guint axis = MAX (form->rank, 1); axis-- > 0;)
      g_string_append_printf (dimensions, "%c%" G_GINT64_FORMAT, axis + 1 >= form->rank ? ',' : ':',
                              form->rank > 0 ? form->shape[axis] : 1);
  }
  GstCaps *caps = gst_caps_new_simple (
      CLIKA_TENSORS_TYPE, "format", G_TYPE_STRING, "static", "num_tensors", G_TYPE_INT,
      (int) info->count, "types", G_TYPE_STRING, type_list->str + 1, "dimensions", G_TYPE_STRING,
      dimensions->str + 1, "framerate", GST_TYPE_FRACTION, rate_n, rate_d, NULL);
  spell_as_peer (caps, src_pad);
  return caps;
}

ClikaTensorForm
clika_tensor_get_form (const ClikaTensor *tensor)
{
  ClikaTensorForm form = {
      clika_tensor_get_element_type (tensor), clika_tensor_get_rank (tensor), {0}};

  memcpy (form.shape, clika_tensor_get_shape (tensor), form.rank * sizeof *form.shape);
  return form;
}

static gboolean
read_header (const GstMapInfo *map, ClikaTensorForm *form, GError **error)
{
  guint32 words[HEADER_SIZE / sizeof (guint32)] = {0};

  if (map->size >= HEADER_SIZE)
    memcpy (words, map->data, HEADER_SIZE);
  if (words[0] != HEADER_MAGIC || words[HEADER_TYPE] >= G_N_ELEMENTS (types))
    return FAIL (error, "A flexible tensor has no valid header");
  form->type = types[words[HEADER_TYPE]];
  return set_shape (form, &words[HEADER_DIMENSIONS], error);
}

static void
release_map (gpointer data)
{
  GstMapInfo *map = data;

  gst_memory_unmap (map->memory, map);
  gst_memory_unref (map->memory);
  g_free (map);
}

ClikaTensor *
clika_tensors_wrap (const ClikaTensorsInfo *info, GstBuffer *buffer, guint index, guint rank,
                    GError **error)
{
  /* A lone tensor may come in pieces. */
  GstMemory *memory = index >= gst_buffer_n_memory (buffer) ? NULL
                      : info->count == 1                    ? gst_buffer_get_all_memory (buffer)
                                                            : gst_buffer_get_memory (buffer, index);
  ClikaTensorForm form = info->forms[index];
  GstMapInfo map;

  if (!memory || !gst_memory_make_mapped (memory, &map, GST_MAP_READ)) {
    (void) FAIL (error, "A buffer lacks its tensor number %u, or that cannot be mapped", index);
    return NULL;
  }
  GstMapInfo *held = g_memdup2 (&map, sizeof map);
  if (info->flexible && !read_header (&map, &form, error)) {
    release_map (held);
    return NULL;
  }

  const gsize skipped = info->flexible ? HEADER_SIZE : 0;
  gint64 shape[CLIKA_MAX_RANK];
  rank = CLAMP (rank, form.rank, CLIKA_MAX_RANK);
  for (guint axis = 0; axis < rank; axis++)
    shape[axis] = axis + form.rank < rank ? 1 : form.shape[axis + form.rank - rank];
  g_autoptr (ClikaTensor) tensor =
      clika_tensor_wrap (form.type, rank, shape, map.data + skipped, release_map, held, error);
  if (tensor && clika_tensor_get_size (tensor) != map.size - skipped) {
    (void) FAIL (error,
                 "Tensor number %u has %" G_GSIZE_FORMAT
                 " bytes, and its dimensions need %" G_GSIZE_FORMAT,
                 index, map.size - skipped, clika_tensor_get_size (tensor));
    return NULL;
  }
  return g_steal_pointer (&tensor);
}

GstMemory *
clika_tensor_to_memory (ClikaTensor *tensor)
{
  const gsize size = clika_tensor_get_size (tensor);

  if (size == 0)
    return gst_allocator_alloc (NULL, 0, NULL);
  return gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, clika_tensor_get_data (tensor), size, 0,
                                 size, clika_tensor_ref (tensor),
                                 (GDestroyNotify) clika_tensor_unref);
}
