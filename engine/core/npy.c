#include <clika/npy.h>
#include <clika/views.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/core/error.h"
#include "engine/core/view.h"

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE 6
/* The magic, the version and the header's length, in version 1. */
#define PREFIX_SIZE 10
#define MAX_HEADER_SIZE 65535
#define DATA_ALIGNMENT 64

static const struct {
  ClikaType type;
  const char *code;
} codes[] = {
    {CLIKA_TYPE_FLOAT16, "f2"}, {CLIKA_TYPE_FLOAT32, "f4"}, {CLIKA_TYPE_FLOAT64, "f8"},
    {CLIKA_TYPE_INT8, "i1"},    {CLIKA_TYPE_INT16, "i2"},   {CLIKA_TYPE_INT32, "i4"},
    {CLIKA_TYPE_INT64, "i8"},   {CLIKA_TYPE_UINT8, "u1"},   {CLIKA_TYPE_UINT16, "u2"},
    {CLIKA_TYPE_UINT32, "u4"},  {CLIKA_TYPE_UINT64, "u8"},  {CLIKA_TYPE_BOOL, "b1"},
};

typedef struct {
  ClikaType type;
  gboolean big_endian, fortran_order;
  guint rank;
  gint64 shape[CLIKA_MAX_RANK];
  gsize size; /* of the data, in bytes */
} Header;

static gboolean
fail_with_errno (GError **error)
{
  return errno == ENOENT ? CLIKA_FAIL (error, NOT_FOUND, "%s", g_strerror (errno))
                         : CLIKA_FAIL (error, IO_ERROR, "%s", g_strerror (errno));
}

static gboolean
read_bytes (FILE *file, gpointer data, gsize size, GError **error)
{
  if (size == 0 || fread (data, size, 1, file) == 1)
    return TRUE;
  return ferror (file) ? fail_with_errno (error)
                       : CLIKA_FAIL (error, INVALID_ARGUMENT, "the .npy file is truncated");
}

/* The header is a Python dictionary. Returns the first group of @pattern in it, or NULL. */
static char *
find_field (const char *text, const char *pattern)
{
  g_auto (GStrv) parts = g_regex_split_simple (pattern, text, G_REGEX_RAW, 0);

  return parts[0] && parts[1] ? g_strdup (parts[1]) : NULL;
}

static gboolean
parse_shape (const char *text, Header *header, GError **error)
{
  g_auto (GStrv) sizes = g_strsplit_set (text, ", ", -1);

  header->size = clika_type_size (header->type);
  for (char **size = sizes; *size; size++) {
    if (!**size)
      continue;
    if (header->rank == CLIKA_MAX_RANK)
      return CLIKA_FAIL (error, LIMIT_EXCEEDED, "the array's rank is over %d", CLIKA_MAX_RANK);

    gint64 *dim = &header->shape[header->rank++];
    if (!g_ascii_string_to_signed (*size, 10, 0, G_MAXINT64, dim, NULL) ||
        !g_size_checked_mul (&header->size, header->size, *dim))
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "the array's shape overflows");
  }
  return TRUE;
}

static gboolean
parse_header (const char *text, Header *header, GError **error)
{
  g_autofree char *descr = find_field (text, "'descr': *'([<>|=]\\w+)");
  g_autofree char *order = find_field (text, "'fortran_order': *(True|False)");
  g_autofree char *shape = find_field (text, "'shape': *\\(([0-9, ]*+)\\)");

  if (!order || !shape)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the .npy header is damaged");
  for (guint i = 0; descr && i < G_N_ELEMENTS (codes); i++)
    if (g_str_equal (descr + 1, codes[i].code))
      header->type = codes[i].type;
  if (!descr || header->type == CLIKA_TYPE_NONE)
    return CLIKA_FAIL (error, UNSUPPORTED, "the array's type (%s) is not a real number or bool",
                       descr ? descr : "a structure");
  header->big_endian = descr[0] == '>';
  header->fortran_order = order[0] == 'T';
  return parse_shape (shape, header, error);
}

static gboolean
read_header (FILE *file, Header *header, GError **error)
{
  guint8 start[MAGIC_SIZE + 2];
  guint32 length = 0;
  struct stat status;

  if (fread (start, sizeof start, 1, file) != 1 || memcmp (start, MAGIC, MAGIC_SIZE) != 0)
    return ferror (file) ? fail_with_errno (error)
                         : CLIKA_FAIL (error, INVALID_ARGUMENT, "not a .npy file");
  if (!read_bytes (file, &length, start[MAGIC_SIZE] == 1 ? 2 : 4, error))
    return FALSE;
  if (length > MAX_HEADER_SIZE)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "the .npy header is over %d bytes", MAX_HEADER_SIZE);

  g_autofree char *text = g_malloc0 (length + 1);
  if (!read_bytes (file, text, length, error) || !parse_header (text, header, error))
    return FALSE;
  if (fstat (fileno (file), &status) == 0 && S_ISREG (status.st_mode) &&
      (guint64) status.st_size < header->size)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the .npy file is truncated");
  return TRUE;
}

static void
swap_bytes (const ClikaTensor *tensor)
{
  gsize size = clika_type_size (clika_tensor_get_element_type (tensor));
  guint8 *element = clika_tensor_get_data (tensor);

  for (gint64 i = 0; i < clika_tensor_get_count (tensor); i++, element += size)
    for (gsize low = 0, high = size - 1; low < high; low++, high--) {
      guint8 byte = element[low];

      element[low] = element[high];
      element[high] = byte;
    }
}

static ClikaTensor *
from_fortran_order (const ClikaTensor *stored, const Header *header, GError **error)
{
  ClikaTensor *tensor = clika_tensor_new (header->type, header->rank, header->shape, error);

  if (!tensor)
    return NULL;

  ClikaView to = clika_view_of_tensor (tensor), from = clika_view_of_tensor (stored);
  for (guint axis = 0; axis < from.rank; axis++)
    from.strides[axis] = axis == 0 ? 1 : from.strides[axis - 1] * from.shape[axis - 1];
  clika_view_copy (&to, &from);
  return tensor;
}

static ClikaTensor *
read_array (FILE *file, GError **error)
{
  Header header = {0};

  if (!read_header (file, &header, error))
    return NULL;

  g_autoptr (ClikaTensor) tensor = clika_tensor_new (header.type, header.rank, header.shape, error);
  if (!tensor || !read_bytes (file, clika_tensor_get_data (tensor), header.size, error))
    return NULL;
  if (header.big_endian)
    swap_bytes (tensor);
  return header.fortran_order && header.size > 0 ? from_fortran_order (tensor, &header, error)
                                                 : g_steal_pointer (&tensor);
}

static void
blame_file (const char *path, GError **error)
{
  g_autofree char *name = g_filename_display_name (path);

  g_prefix_error (error, "%s: ", name);
}

ClikaTensor *
clika_tensor_load_npy (const char *path, GError **error)
{
  if (!CLIKA_GIVEN (path, error))
    return NULL;

  FILE *file = fopen (path, "rbe");
  ClikaTensor *tensor = NULL;

  if (file) {
    tensor = read_array (file, error);
    (void) fclose (file);
  } else
    fail_with_errno (error);
  if (!tensor)
    blame_file (path, error);
  return tensor;
}

static GString *
format_header (const ClikaTensor *tensor, const char *code)
{
  GString *text = g_string_new_len (MAGIC "\1\0\0\0", PREFIX_SIZE);

  g_string_append_printf (text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                          code[1] == '1' ? '|' : '<', code);
  for (guint axis = 0; axis < clika_tensor_get_rank (tensor); axis++)
    g_string_append_printf (text, "%" G_GINT64_FORMAT ",", clika_tensor_get_shape (tensor)[axis]);
  g_string_append (text, ")}");
  while ((text->len + 1) % DATA_ALIGNMENT != 0)
    g_string_append_c (text, ' ');
  g_string_append_c (text, '\n');

  guint16 length = GUINT16_TO_LE (text->len - PREFIX_SIZE);
  memcpy (text->str + PREFIX_SIZE - sizeof length, &length, sizeof length);
  return text;
}

static gboolean
write_array (const ClikaTensor *tensor, const char *code, const char *path, GError **error)
{
  g_autoptr (GString) header = format_header (tensor, code);
  gsize size = clika_tensor_get_size (tensor);
  FILE *file = fopen (path, "wbe");

  if (!file)
    return fail_with_errno (error);

  gboolean written = fwrite (header->str, header->len, 1, file) == 1 &&
                     (size == 0 || fwrite (clika_tensor_get_data (tensor), size, 1, file) == 1);
  return (fclose (file) == 0 && written) || fail_with_errno (error);
}

gboolean
clika_tensor_save_npy (const ClikaTensor *tensor, const char *path, GError **error)
{
  g_autoptr (ClikaTensor) dense = clika_tensor_to_dense ((ClikaTensor *) tensor, error);
  ClikaType type = clika_tensor_get_element_type (dense);
  const char *code = NULL;

  if (!dense || !CLIKA_GIVEN (path, error))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (codes); i++)
    if (codes[i].type == type)
      code = codes[i].code;

  gboolean saved = code
                       ? write_array (dense, code, path, error)
                       : CLIKA_FAIL (error, UNSUPPORTED, "NumPy has no %s", clika_type_name (type));
  if (!saved)
    blame_file (path, error);
  return saved;
}
