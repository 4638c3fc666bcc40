/* Tensors whose elements stay in a file, the model's own or another, until a plan needs them. */
#include <string.h>

#include "engine/core/element.h"
#include "engine/core/tensor.h"
#include "engine/onnx/parts.h"

#define WIDENING_BLOCK 2048

typedef struct {
  ClikaTensorStore store;
  ClikaOnnxFile *file;
  guint64 offset, size;
  gboolean widens;
  gpointer hash; /* atomic: of the bytes, once they have been read */
} Range;

/* The halves are in the second half of @data, and each block is read before it is overwritten. */
static void
widen_in_place (float *data, gsize count)
{
  const guint16 *halves = (const guint16 *) data + count;

  for (gsize done = 0; done < count; done += WIDENING_BLOCK) {
    guint16 block[WIDENING_BLOCK];
    gsize length = MIN (WIDENING_BLOCK, count - done);

    memcpy (block, halves + done, length * sizeof *block);
    clika_elements_convert (CLIKA_TYPE_FLOAT32, data + done, CLIKA_TYPE_FLOAT16, block,
                            (gint64) length);
  }
}

/* What has been read before is judged by its hash, and the rest by the file's date. */
static gboolean
load_range (ClikaTensorStore *store, gpointer data, XXH128_hash_t *hash, GError **error)
{
  Range *range = (Range *) store;
  char *bytes = (char *) data + (range->widens ? range->size : 0);
  g_autoptr (GError) cause = NULL;
  gboolean is_same = FALSE;

  if (clika_onnx_file_read (range->file, bytes, range->size, range->offset, &is_same, &cause)) {
    *hash = XXH3_128bits_withSeed (bytes, range->size, range->widens);

    gpointer digest = GSIZE_TO_POINTER (hash->low64 | 1);
    if (is_same)
      g_atomic_pointer_compare_and_exchange (&range->hash, NULL, digest);
    is_same = g_atomic_pointer_get (&range->hash) == digest;
  }
  if (!is_same)
    return CLIKA_FAIL (error, IO_ERROR,
                       "the file has changed since it was loaded%s%s, and inputs of a new shape "
                       "need its weights; load it again",
                       cause ? ": " : "", cause ? cause->message : "");
  if (range->widens)
    widen_in_place (data, range->size / sizeof (guint16));
  return TRUE;
}

static void
range_clear (gpointer data)
{
  clika_onnx_file_unref (((Range *) data)->file);
}

ClikaTensor *
clika_onnx_defer_tensor (const Clika__Onnx__Tensor *tensor, ClikaOnnxFile *file, guint64 offset,
                         gsize size, GError **error)
{
  guint64 file_size = clika_onnx_file_get_size (file);
  ClikaType type = clika_type_widen (tensor->data_type);

  if (offset > file_size || size > file_size - offset) {
    (void) CLIKA_FAIL (error, INVALID_MODEL,
                       "the file is truncated: it has %" G_GUINT64_FORMAT " bytes, and %zu are "
                       "needed from offset %" G_GUINT64_FORMAT,
                       file_size, size, offset);
    return NULL;
  }

  Range *range = g_atomic_rc_box_new (Range);
  *range = (Range){{load_range, range_clear},
                   g_atomic_rc_box_acquire (file),
                   offset,
                   size,
                   .widens = type != (ClikaType) tensor->data_type};
  return clika_tensor_new_deferred (type, tensor->n_dims, tensor->dims, &range->store, error);
}

static const char *
find_entry (const Clika__Onnx__Tensor *tensor, const char *key)
{
  for (gsize i = 0; i < tensor->n_external_data; i++)
    if (g_strcmp0 (tensor->external_data[i]->key, key) == 0)
      return tensor->external_data[i]->value;
  return NULL;
}

/* Leaves @number as it is when the entry is absent. */
static gboolean
read_number_entry (const Clika__Onnx__Tensor *tensor, const char *key, guint64 *number,
                   GError **error)
{
  const char *text = find_entry (tensor, key);

  if (text && !g_ascii_string_to_unsigned (text, 10, 0, G_MAXINT64, number, NULL))
    return CLIKA_FAIL (error, INVALID_MODEL, "the %s is not a number of bytes", key);
  return TRUE;
}

static ClikaTensor *
defer_to_location (ClikaOnnxReader *reader, const Clika__Onnx__Tensor *tensor, const char *location,
                   gsize size, GError **error)
{
  ClikaOnnxFile *file = g_hash_table_lookup (reader->external_files, location);
  guint64 offset = 0, length = size;

  if (!read_number_entry (tensor, "offset", &offset, error) ||
      !read_number_entry (tensor, "length", &length, error))
    return NULL;
  if (length != size) {
    (void) CLIKA_FAIL (error, INVALID_MODEL,
                       "the length is %" G_GUINT64_FORMAT " bytes, and the shape needs %zu", length,
                       size);
    return NULL;
  }
  if (!file) {
    file = clika_onnx_file_open_beside (reader->file, location, error);
    if (!file)
      return NULL;
    g_hash_table_insert (reader->external_files, g_strdup (location), file);
  }
  return clika_onnx_defer_tensor (tensor, file, offset, size, error);
}

ClikaTensor *
clika_onnx_defer_external (ClikaOnnxReader *reader, const Clika__Onnx__Tensor *tensor, gsize size,
                           GError **error)
{
  const char *location = find_entry (tensor, "location");

  if (!location) {
    (void) CLIKA_FAIL (error, INVALID_MODEL, "its external data has no location");
    return NULL;
  }

  ClikaTensor *result = defer_to_location (reader, tensor, location, size, error);
  if (!result)
    g_prefix_error (error, "external data \"%s\": ", location);
  return result;
}
